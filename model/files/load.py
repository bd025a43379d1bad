"""Any file that holds a model. Nothing is ever unpickled."""

import warnings
from pathlib import Path

from monro.model.errors import InputError, ModelWarning, located
from monro.model.files.causal_hub import parse_causal_hub, stated_unit
from monro.model.files.model_file import FORMAT, parse_model
from monro.model.model import Model
from monro.model.reading.misreading import explain_relabelling
from monro.model.records.limits import check_size
from monro.model.study import Study
lazy from monro.model.files.rates_table import parse_rates  # only a table pays for importing pandas
lazy from monro.model.records.tables import read_tables


def load_model(path: Path, time_unit: str | None = None, study: Study | None = None) -> Model:
    """A file that states no time unit has `time_unit`, or else the study's, or else hours.

    Issues a `ModelWarning` if the model's misreading table relabels its states.
    """
    unit, text = time_unit or (study.time_unit if study else "hours"), _json(path)
    if text is None:
        return parse_rates(read_tables(path)[0], unit, study)
    with located(path.name):
        model = parse_causal_hub(text, stated_unit(text) or unit, study) if _is_foreign(text) else parse_model(text)
        if time_unit not in (None, model.study.time_unit):
            raise InputError(f"this model is in {model.study.time_unit}, not {time_unit}. Leave out the time unit.")
    if warning := explain_relabelling(model):
        warnings.warn(warning, ModelWarning, stacklevel=2)
    return model


def states_time_unit(path: Path) -> bool:
    text = _json(path)
    return text is not None and (not _is_foreign(text) or stated_unit(text) is not None)


def _json(path: Path) -> str | None:
    """The file's text, if it is JSON."""
    check_size(path, path.stat().st_size)
    with path.open("rb") as file:
        start = file.read(4096)
    if path.suffix.lower() in (".pkl", ".pickle", ".joblib") or start.startswith(b"\x80"):
        raise InputError(f"{path.name} is a pickle, which Monro never opens. Save the model as JSON or a rates table.")
    is_json = path.suffix.lower() == ".json" or start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    return path.read_text("utf-8-sig", "replace") if is_json else None


def _is_foreign(text: str) -> bool:
    return '"cims"' in text and f'"{FORMAT}"' not in text
