"""Cells as states, numbers and bounds, however people spell them."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from monro.model.arrays import Floats, Ints
from monro.model.errors import InputError
from monro.model.records.cells import MISSING, Answers, distinct, read_numbers
from monro.model.records.numeric import SIGNIFICANT_DIGITS, format_numeric_values, split_relations
from monro.model.records.observations import parse_value
from monro.model.variable import Variable

NO = ("0", "no", "n", "false", "off")
YES = ("1", "yes", "y", "true", "on")
ABSENT, UNREADABLE = ":missing", ":unreadable"  # no value can start with a colon


class ParsedCells(NamedTuple):
    """The two readings of each cell: as a name, and as a number or a bound."""

    names: np.ndarray  # a value that names states, `ABSENT`, or `UNREADABLE` (also for a number that names no state)
    numbers: Floats  # NaN unless the cell is a number or a bound
    relations: Ints  # an index into `RELATION_PREFIXES`


def read_states(variable: Variable, cells: pd.Series[str], file: str, answers: Answers) -> pd.Categorical[str]:
    """Return each cell as a canonical `value` of the long table, or as `ABSENT` or `UNREADABLE`."""
    codes, texts = distinct(cells)
    names, numbers, relations = parse_cells(variable, texts, file, answers)
    numbers = np.where((names == UNREADABLE) & bool(variable.cuts), numbers, np.nan)
    return format_values(variable, ParsedCells(names, numbers, relations)).take(codes)


def parse_cells(variable: Variable, texts: pd.Series[str], file: str, answers: Answers) -> ParsedCells:
    """Parse distinct `texts`. Only a variable with `cuts` has bounds, and a state's name, such as `>25`, is not one."""
    spellings, names = _spellings(variable), np.full(len(texts), UNREADABLE, object)
    relations, number_texts = split_relations(texts) if variable.cuts else (np.zeros(len(texts), np.int8), texts)
    if name_indices := [index for index in np.flatnonzero(relations).tolist() if _key(texts.iloc[index]) in spellings]:
        relations[name_indices] = 0
        number_texts.iloc[name_indices] = ""
    numbers = read_numbers(number_texts, file, answers)
    for spelling, value in reversed(spellings.items()):
        with suppress(ValueError):
            names[(numbers == float(spelling)) & (relations == 0)] = value
    is_word = np.isnan(numbers) | texts.isin(variable.states).to_numpy()
    names[is_word] = [_value(variable, spellings, text) for text in texts[is_word]]
    return ParsedCells(names, numbers, relations)


def format_values(variable: Variable, cells: ParsedCells, digits: int = SIGNIFICANT_DIGITS) -> pd.Categorical[str]:
    """Return each cell's number or bound, rounded to `digits` significant digits, or its name if it has no number."""
    is_numeric = np.isfinite(cells.numbers)
    numeric = format_numeric_values(variable, cells.numbers[is_numeric], cells.relations[is_numeric], digits)
    categories = numeric.categories.append(pd.Index(pd.unique(cells.names[~is_numeric]), dtype="str")).unique()
    codes = np.empty(len(is_numeric), int)
    codes[is_numeric], codes[~is_numeric] = numeric.codes, categories.get_indexer(pd.Index(cells.names[~is_numeric]))
    return pd.Categorical.from_codes(codes, categories)


def any_but_first(variable: Variable) -> str:
    """The value that says "yes" without saying how much."""
    return "|".join(variable.states[1:])


def advice(variable: Variable) -> str:
    return f"Use one of: {', '.join(variable.states)}{', a number, or a bound such as >40' if variable.cuts else ''}."


def _key(text: str) -> str:
    return "".join(text.casefold().replace("≤", "<=").replace("≥", ">=").replace("–", "-").split())


def _spellings(variable: Variable) -> dict[str, str]:
    """What else stands for a state, the surest first. A word for "missing" never does, unless it is a state's name."""
    keys = [_key(state) for state in variable.states]
    known = {key: state for key, state in zip(keys, variable.states, strict=True) if keys.count(key) == 1}
    for word in MISSING:
        known.setdefault(word, ABSENT)
    for label, state in zip(variable.state_labels, variable.states, strict=False):
        if variable.state_labels.count(label) == 1 and not (variable.cuts and _key(label).replace(".", "").isdigit()):
            known.setdefault(_key(label), state)
    if variable.size == 2 and not variable.cuts:
        for words in (NO, YES) if set(keys) & set(NO) and set(keys) & set(YES) else ():
            known = known | {word: known[next(key for key in keys if key in words)] for word in words}
    if keys[0] in NO and variable.size > 1 and variable.role != "outcome":
        known = known | {word: known.get(word, variable.states[0]) for word in NO[1:]}
        known = known | {word: known.get(word, any_but_first(variable)) for word in YES[1:]}
    return known


def _value(variable: Variable, spellings: dict[str, str], text: str) -> str:
    if text in variable.states:
        return text
    if "|" not in text and ":" not in text:
        return spellings.get(_key(text), UNREADABLE)
    parts = [(name.strip(), colon + weight) for name, colon, weight in (p.partition(":") for p in text.split("|"))]
    named = "|".join(
        (name if name in variable.states else spellings.get(_key(name), name)) + weight.replace(",", ".")
        for name, weight in parts
    )
    try:
        weights, weighted = parse_value(variable, named)
    except InputError:
        return UNREADABLE
    pairs = zip(variable.states, weights, strict=True)
    return "|".join(f"{state}:{weight:.12g}" if weighted else state for state, weight in pairs if weight)
