"""Observations: the long table, checked against a study. Every reader ends here, and all inference starts here."""

from collections.abc import Iterable
from math import inf, isfinite, nextafter
from typing import Literal, NamedTuple

import pandas as pd

from monro.model.errors import InputError
from monro.model.variable import Variable

COLUMNS = ("patient", "variable", "value", "start", "end", "kind")
POINT_KINDS = ("", "verified", "entered")
SPAN_KINDS = ("", "peak", "sometime")

Observations = pd.DataFrame
"""`COLUMNS`, and the `file` and `row` that each came from, in any order of rows.

`start` and `end` are floats in the study's unit; `end` is NaN for a point, and otherwise after `start`.
`row` is an integer. The others are text or categorical, and never missing. `parse_value` reads every `value`.
For a variable with `cuts`, a `value` can be a number or a bound, such as `17.5` or `>40`: see `parse_numeric_value`.
"""


class Value(NamedTuple):
    """What a row says of a state."""

    weights: tuple[float, ...]  # [state]
    weighted: bool  # relative likelihoods, which take no misreading on top


class NumericValue(NamedTuple):
    """A number, or a bound on one: the value stands in `relation` to `number`."""

    relation: Literal["=", "<", "<=", ">", ">="]
    number: float


def parse_numeric_value(variable: Variable, text: str) -> NumericValue | None:
    """Parse a number or a bound. Return None for a state's name, any other text, or a variable without `cuts`."""
    if not variable.cuts or text in variable.states:
        return None
    for relation in ("<=", ">=", "<", ">"):
        if text.startswith(relation) and (number := _number(text.removeprefix(relation))) is not None:
            return NumericValue(relation, number)
    return None if (number := _number(text)) is None else NumericValue("=", number)


def parse_value(variable: Variable, text: str) -> Value:
    """Parse a state's name, a number, a bound, `a|b` or `a:0.7|b:0.3`. A bound gives every band that it overlaps."""
    parts = [part.partition(":") for part in text.split("|")]
    weighted = {bool(colon) for _, colon, _ in parts}
    if len(weighted) > 1:
        raise InputError(f"'{text}' weights only some of its states. Write a|b, or a:0.7|b:0.3.")
    weights = [0.0] * variable.size
    for name, colon, weight in parts:
        states, number = _parse_states(variable, name.strip()), _number(weight) if colon else 1.0
        if number is None or number < 0:
            raise InputError(f"'{text}' has the weight '{weight}'. Use a number that is 0 or more.")
        for state in states:
            weights[state] = max(weights[state], number)
    if not any(weights):
        raise InputError(f"'{text}' gives every state the weight 0. Make one positive.")
    return Value(tuple(weights), weighted == {True})


def _parse_states(variable: Variable, text: str) -> Iterable[int]:
    if (value := parse_numeric_value(variable, text)) is None:
        return [variable.index(text)]
    band = variable.find_band(nextafter(value.number, inf) if value.relation == ">" else value.number)
    return range(0 if "<" in value.relation else band, variable.size if ">" in value.relation else band + 1)


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if isfinite(number) else None


def from_rows(rows: Iterable[tuple[str, str, str, float, float | None, str]], source: str = "rows") -> Observations:
    """Observations from clean rows in the order of `COLUMNS`, numbered from 1."""
    table = pd.DataFrame(list(rows), columns=list(COLUMNS)).astype({"start": float, "end": float})
    return table.assign(file=source, row=range(1, len(table) + 1))
