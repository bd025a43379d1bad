"""The values of one feed: its codes, missing codes, unit and ladder applied."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace

from monro.model.arrays import Bools, Floats
from monro.model.errors import InputError
from monro.model.records.cells import Answers, Question, distinct, is_missing, quote
from monro.model.records.mapping import Feed
from monro.model.records.numeric import CONVERTED_SIGNIFICANT_DIGITS, SIGNIFICANT_DIGITS, convert_to_bands
from monro.model.records.observations import parse_value
from monro.model.records.tables import Table, plain
from monro.model.records.values import (
    ABSENT,
    UNREADABLE,
    ParsedCells,
    advice,
    any_but_first,
    format_values,
    parse_cells,
    read_states,
)
from monro.model.variable import Variable

IMPLAUSIBLE, UNWEIGHED, UNCONVERTED = ":implausible", ":unweighed", ":unconverted"
FAULTS = {
    ABSENT: "no value",
    UNREADABLE: "the value is not a state or a number",
    IMPLAUSIBLE: "the number is outside the valid range",
    UNWEIGHED: "the patient has no weight",
    UNCONVERTED: "the row's unit cannot be turned into the variable's",
}
# For a variable's unit, the factor from each other unit. A mass is also divided by the patient's weight.
UNITS: dict[str, dict[str, float]] = {
    "mmHg": {"mmHg": 1, "cmH2O": 0.735559, "kPa": 7.500616},
    "kPa": {"kPa": 1, "mmHg": 1 / 7.500616},
    "g/kg": {"g/kg": 1, "mg/kg": 0.001, "g": 1, "mg": 0.001},
    "mg/kg": {"mg/kg": 1, "g/kg": 1000, "mg": 1, "g": 1000},
}
type Weights = Callable[[], pd.Series[float]]  # by row number, the patient's weight in kg; called only if it is needed


class Values(NamedTuple):
    values: pd.Categorical[str]  # a value of the long table, or one of `FAULTS`
    numbers: Floats  # in the variable's unit; NaN where the value is not a number or a bound


def units_of(variable: Variable) -> dict[str, float]:
    return UNITS.get(variable.unit.partition(" ")[0], {})


def read_values(table: Table, feed: Feed, variable: Variable, answers: Answers, weights: Weights) -> Values:
    if not feed.column:
        count = len(table.cells)
        return Values(pd.Categorical([any_but_first(variable)]).take(np.zeros(count, int)), np.full(count, np.nan))
    if feed.unit_column:
        return _by_unit(table, feed, variable, answers, weights)
    rungs = [_column(table[name], table.name, feed, variable, answers, weights) for name in (feed.column, *feed.also)]
    return _highest(rungs, variable) if feed.also else rungs[0]


def _by_unit(table: Table, feed: Feed, variable: Variable, answers: Answers, weights: Weights) -> Values:
    """Each row in the unit that it states."""
    stated = table[feed.unit_column]
    places, units = distinct(stated.mask(is_missing(stated), feed.unit))
    values, numbers = np.full(len(places), UNCONVERTED, object), np.full(len(places), np.nan)
    for k, unit in enumerate(units):
        if not unit or _unit_named(variable, unit):
            at = places == k
            part, own = Table(table.name, table.cells[at]), replace(feed, unit=unit, unit_column="")
            values[at], numbers[at] = read_values(part, own, variable, answers, weights)
    return Values(pd.Categorical(values), numbers)


def _unit_named(variable: Variable, text: str) -> str | None:
    text = re.sub("^(milli|m)?(?:grams?|gm)", lambda match: "mg" if match[1] else "g", plain(text))
    return next((name for name in units_of(variable) if plain(name) == text), None)


def rank(variable: Variable, values: pd.Categorical[str]) -> Floats:
    """The mean place of each value's states in the variable's order; -1 for a fault."""

    def place(value: str) -> float:
        return -1 if value in FAULTS else float(np.flatnonzero(parse_value(variable, value).weights).mean())

    values = convert_to_bands(variable, values).remove_unused_categories()
    return np.array([place(value) for value in values.categories], float).take(values.codes)


def is_among(cells: pd.Series[str], codes: tuple[str, ...]) -> Bools:
    """Whatever the case, and with 88.0 for 88."""
    places, texts = distinct(cells)
    return np.asarray(_keys(texts).isin(_keys(pd.Series(codes, dtype="str"))).to_numpy()[places])


def _keys(texts: pd.Series[str]) -> pd.Series[str]:
    return texts.str.strip().str.lower().str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)


def _column(
    cells: pd.Series[str], file: str, feed: Feed, variable: Variable, answers: Answers, weights: Weights
) -> Values:
    codes, texts = distinct(cells)
    if (unit := feed.unit or variable.unit) and texts.str.lower().str.endswith(unit.lower()).any():
        texts = texts.str.replace(rf"(?i)(\d) ?{re.escape(unit)}$", r"\1", regex=True)
    names, numbers, relations = _parse_coded_cells(texts, file, feed, variable, answers)
    if not variable.cuts:
        return Values(pd.Categorical(names).take(codes), np.full(len(codes), np.nan))
    factor, by_weight = _conversion(texts[numbers > 0], file, feed, variable, answers)
    amounts = numbers * factor
    if by_weight:  # rows with the same text then differ
        names, amounts, relations, codes = names[codes], amounts[codes], relations[codes], np.arange(len(codes))
        kilograms = weights().loc[cells.index].to_numpy()
        names[(np.abs(amounts) > 0) & np.isnan(kilograms)] = UNWEIGHED
        amounts = np.where(amounts == 0, 0, amounts / kilograms)
    low, high = feed.valid or (0 if feed.meaning in ("dose", "daily total") else -np.inf, np.inf)
    is_outside = (amounts < low) | (amounts > high)
    names[is_outside], amounts[is_outside] = IMPLAUSIBLE, np.nan
    digits = CONVERTED_SIGNIFICANT_DIGITS if by_weight or factor != 1 else SIGNIFICANT_DIGITS
    return Values(format_values(variable, ParsedCells(names, amounts, relations), digits).take(codes), amounts[codes])


def _parse_coded_cells(
    texts: pd.Series[str], file: str, feed: Feed, variable: Variable, answers: Answers
) -> ParsedCells:
    """Parse `texts`. One that is in `feed.codes` or `feed.missing` gets the code's value as its name, and no number."""
    values, numbers, relations = parse_cells(variable, texts, file, answers)
    if not variable.cuts and variable.role == "therapy" and feed.meaning in ("span", "dose", "daily total"):
        values[(values == UNREADABLE) & (numbers > 0)] = any_but_first(variable)  # an amount, of something on or off
        values[(values == UNREADABLE) & (numbers == 0)] = variable.states[0]
    meant = read_states(variable, pd.Series(list(feed.codes.values())), file, answers).tolist() if feed.codes else []
    for (code, text), value in zip(feed.codes.items(), meant, strict=True):
        if value == UNREADABLE:
            raise InputError(
                f"the code '{code}' stands for '{text}', which is not a state of {variable.name}. {advice(variable)}"
            )
    for code, value in (*zip(feed.codes, meant, strict=True), *((code, ABSENT) for code in feed.missing)):
        at = is_among(texts, (code,))
        values[at], numbers[at] = value, np.nan
    return ParsedCells(values, numbers, relations)


def _conversion(
    amounts: pd.Series[str], file: str, feed: Feed, variable: Variable, answers: Answers
) -> tuple[float, bool]:
    """The factor to the variable's unit, and whether to divide by the weight."""
    factors = units_of(variable)
    per_kg = "g/kg" in factors
    unit = feed.unit or (answers.dose_unit if per_kg else "")
    if per_kg and not unit and len(amounts):
        text = f"{quote(file, amounts)} in '{feed.column}' could be for the whole patient, or for each kilogram."
        own = variable.unit.partition(" ")[0]
        mass = own.removesuffix("/kg")
        raise Question(text, "dose_unit", {mass: f"For the patient ({mass})", own: f"Per kilogram ({own})"})
    if plain(unit) in ("", plain(variable.unit)):
        return 1, False
    name = _unit_named(variable, unit)
    if name is None:
        known = ", ".join(factors) or variable.unit or "no unit"
        raise InputError(f"{file}: Monro cannot turn '{unit}' into the unit of {variable.name}. Use: {known}.")
    return factors[name], per_kg and "/" not in name


def _highest(rungs: list[Values], variable: Variable) -> Values:
    """A ladder says "no" only if every rung does."""
    ranks = np.array([rank(variable, rung.values) for rung in rungs])
    highest = np.lexsort((np.nan_to_num([rung.numbers for rung in rungs], nan=-np.inf), ranks), axis=0)[-1]
    chosen = np.where((ranks.max(axis=0) <= 0) & (ranks.min(axis=0) < 0), ranks.argmin(axis=0), highest)
    values = np.array([np.array(rung.values, object) for rung in rungs])[chosen, np.arange(len(chosen))]
    return Values(pd.Categorical(values), np.full(len(chosen), np.nan))
