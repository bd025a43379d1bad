"""The expert settings of a fit, as fields of a form."""

from dash.development.base_component import Component

from monro.components.forms import field, select

EXPERT = {
    "outcome": ("Fit the outcome as", {"numbers": "Numbers, where it has them", "bands": "Bands only"}),
    "search": ("Graph search", {"score": "By score", "ctpc": "By independence tests"}),
    "rates": ("Rates", {"pooled": "Pooled over configurations", "table": "One for each configuration (bands)"}),
    "prior": ("Prior", {"default": "Default", "none": "None: maximum likelihood"}),
    "tendency": ("Patient's own tendency", {"auto": "If the data show one", "off": "Off"}),
    "method": (
        "Inference",
        {"auto": "Automatic", "exact": "Exact", "gibbs": "Gibbs", "importance": "Importance (bands)"},
    ),
}


def setting_field(key: str, value: str | None) -> Component:
    label, choices = EXPERT[key]
    return field(label, select(key, choices, value))
