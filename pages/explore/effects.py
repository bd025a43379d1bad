"""Explore's card of what each parent does to a numeric outcome. It is computed only when it is requested."""

from dash import Input, Output, dcc, html
from dash.development.base_component import Component

from monro.components.effect_curves import EffectFormatter
from monro.components.forecast_words import in_sentence
from monro.components.matrix_words import fit_flags
from monro.components.widgets import card, notice, send_button
from monro.components.words import state_name
from monro.model.errors import InputError
from monro.model.forecast.outlook import bedside_unit
from monro.model.model import Model
from monro.model.reading.effects import ParentEffects, compute_parent_effects, get_reference_value
from monro.pages.explore.selection import Selection
from monro.pages.shell import Role, in_use, view

REQUEST_STORE = "explore-effects-request"


def render_effects_card(model: Model, selection: Selection) -> Component | None:
    """Return the closed card, or None unless the selected variable is a numeric outcome with parents."""
    outcome = model.study.outcome
    if model.levels is None or selection.variable != outcome.name or not selection.parents:
        return None
    title = "What each parent does" + (f", in {outcome.unit}" if outcome.unit else "")
    button = html.Div(send_button("Show the effects over time", REQUEST_STORE, {}), className="no-print")
    body = html.Div(button, id="explore-effects", className="stack", role="status")
    return card(title, body, dcc.Store(id=REQUEST_STORE), className="explore-effects")


@view(Role.VIEWER, Output("explore-effects", "children"), Input(REQUEST_STORE, "data"), prevent_initial_call=True)
def show_effects(_: object) -> list[Component]:
    model = in_use().model
    if model.levels is None:
        raise InputError("the model in use was fitted to bands, so it has no effect curves. Reload the page.")
    outcome, parents = model.study.outcome, compute_parent_effects(model)
    formatter = EffectFormatter(model.study, parents, bedside_unit(model))
    reference = f"{get_reference_value(model):g} {outcome.unit}".rstrip()
    introduction = (
        f"For a patient whose {in_sentence(outcome)} would otherwise be {reference}, with the other parents unchanged. "
        "Brackets and shading are 95% intervals. An effect is causal only if nothing unrecorded drives both."
    )
    panels = [_render_parent(model, entry, formatter) for entry in parents]
    return [html.P(introduction, className="muted"), html.Div(panels, className="explore-effect-grid")]


def _render_parent(model: Model, entry: ParentEffects, formatter: EffectFormatter) -> Component:
    parent = entry.parent
    baseline = "" if parent.role == "therapy" else f" against {state_name(parent, 0)}"
    words = [
        html.H3([parent.title, html.Span(baseline, className="muted")]),
        *(formatter.render_sentence(entry, effect) for effect in entry.effects),
        *(notice(reason, "caution") for reason in entry.unidentified),
        *fit_flags(model, model.study.outcome.name, parent.name),
    ]
    curves = formatter.render_plot(entry) if entry.effects and not entry.is_immediate else None
    return html.Div([html.Div(words), curves], className="explore-effect")
