"""The threshold that a forecast compares readings with."""

from math import isfinite
from typing import NamedTuple

from monro.model.errors import InputError
from monro.model.variable import Variable


class Threshold(NamedTuple):
    state: int  # the first state that lies wholly above; the state count if `cut` is inside the top band
    cut: float | None = None  # in the variable's unit, for a variable with cuts; a reading equal to it is not above


def build_edge_threshold(variable: Variable, state: int) -> Threshold:
    """Return the threshold at the lower edge of `state`."""
    return Threshold(state, variable.cuts[state - 1] if variable.cuts else None)


def resolve_threshold(variable: Variable, above: str | float | None) -> Threshold:
    """Return the threshold for a number, for the name of the last state below it, or, for None, the middle edge."""
    if above is None:
        return build_edge_threshold(variable, variable.middle)
    if isinstance(above, str):
        if above == variable.states[-1]:
            raise build_edge_error(variable, above)
        return build_edge_threshold(variable, variable.index(above) + 1)
    if not variable.cuts or not isfinite(above):
        raise build_edge_error(variable, f"{above:g}")
    return Threshold(variable.find_band(above) + 1, float(above))


def check_band_edge(variable: Variable, threshold: Threshold) -> None:
    """Raise `InputError` if `threshold` is inside a band, where a banded model has no resolution."""
    if threshold.cut is not None and threshold.cut not in variable.cuts:
        raise build_edge_error(variable, f"{threshold.cut:g}", ", and this model was fitted to bands")


def build_edge_error(variable: Variable, text: str, cause: str = "") -> InputError:
    edges = ", ".join([f"{cut:g}" for cut in variable.cuts] or variable.states[:-1])
    return InputError(
        f"the threshold '{text}' is not an edge between states of {variable.name}{cause}. Use one of: {edges}."
    )
