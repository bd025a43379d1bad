"""Columns of numbers and bounds as canonical `value` texts, and those texts as bands."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from monro.model.arrays import Floats, Ints
from monro.model.records.observations import Observations, parse_numeric_value, parse_value
from monro.model.variable import Variable

RELATION_PREFIXES = ("", "<", "<=", ">", ">=")  # indexed by relation code; 0 is an exact number
SIGNIFICANT_DIGITS = 6
CONVERTED_SIGNIFICANT_DIGITS = 4  # after a unit conversion

_NOISE_FREE_DIGITS = 12
_RELATION_SPELLINGS = {"<": 1, "<=": 2, "=<": 2, "≤": 2, ">": 3, ">=": 4, "=>": 4, "≥": 4}
_BOUND_PATTERN = r"^(<=|=<|>=|=>|[<>≤≥])\s*"
_DECIMAL_PATTERN = r"-?[0-9]+(\.[0-9]+)?"


def split_relations(texts: pd.Series[str]) -> tuple[Ints, pd.Series[str]]:
    """Return each text's index in `RELATION_PREFIXES`, and the text without its relation."""
    relations = np.zeros(len(texts), np.int8)
    is_bound = texts.str.contains("^[<>≤≥=]").to_numpy()
    if not is_bound.any():
        return relations, texts
    symbols = texts[is_bound].str.extract(_BOUND_PATTERN, expand=False)
    relations[is_bound] = symbols.map(_RELATION_SPELLINGS).fillna(0).to_numpy(np.int8)
    return relations, texts.str.replace(_BOUND_PATTERN, "", regex=True)


def format_numeric_values(
    variable: Variable, numbers: Floats, relations: Ints, digits: int = SIGNIFICANT_DIGITS
) -> pd.Categorical[str]:
    """Return finite `numbers` as canonical texts, such as `17.5` and `>40`.

    A number is rounded to `digits` significant digits, or to more where rounding would change its band.
    """
    number_codes, unique_numbers = pd.factorize(numbers)
    rounded_codes, rounded = pd.factorize(_round_within_band(variable, unique_numbers, digits))
    codes, keys = pd.factorize(rounded_codes[number_codes] * len(RELATION_PREFIXES) + relations)
    rounded, relations = rounded[keys // len(RELATION_PREFIXES)], keys % len(RELATION_PREFIXES)
    texts = pd.Series(pa.array(rounded).cast(pa.string()).to_pandas(), dtype="str")
    if relations.any():
        texts = pd.Series(RELATION_PREFIXES, dtype="str").take(relations).reset_index(drop=True) + texts
    for index in np.flatnonzero(texts.isin(variable.states) & (relations == 0)).tolist():
        text = texts.iloc[index]
        if variable.index(text) != variable.find_band(rounded[index]):  # would be parsed as another band's name
            texts.iloc[index] = text + ("0" if "." in text else ".0")
    return pd.Categorical.from_codes(codes, pd.Index(texts))


def _round_within_band(variable: Variable, numbers: Floats, digits: int) -> Floats:
    exact = rounded = _round_significant(numbers, _NOISE_FREE_DIGITS)
    bands = variable.find_band(exact)
    for digit_count in sorted({SIGNIFICANT_DIGITS, digits}, reverse=True):
        candidates = _round_significant(exact, digit_count)
        rounded = np.where(variable.find_band(candidates) == bands, candidates, rounded)
    return rounded + 0.0  # -0.0 becomes 0.0


def _round_significant(numbers: Floats, digits: int) -> Floats:
    """Round to `digits` significant digits and at most 15 decimals, without dropping a digit of the integer part."""
    magnitudes = np.floor(np.log10(np.maximum(np.abs(numbers), 1e-300)))
    scales = 10.0 ** np.clip(digits - 1 - magnitudes, 0, 15)
    return np.asarray(np.rint(numbers * scales) / scales)


def convert_to_bands(variable: Variable, values: pd.Series[str] | pd.Categorical[str]) -> pd.Categorical[str]:
    """Replace each number with its band's name, and each bound with the `a|b` that it overlaps. Other texts stay."""
    categorical: pd.Categorical[Any] = pd.Categorical(values)
    if not variable.cuts or not len(categorical):
        return categorical
    is_used = np.bincount(categorical.codes, minlength=len(categorical.categories)) > 0
    texts = pd.Series(categorical.categories[is_used], dtype="str")
    is_number = (texts.str.fullmatch(_DECIMAL_PATTERN) & ~texts.isin(variable.states)).to_numpy()
    other_names = [_format_bands(variable, text) for text in texts[~is_number]]
    names = pd.Index([*variable.states, *other_names], dtype="str").unique()
    name_codes = np.zeros(len(texts), int)
    name_codes[is_number] = variable.find_band(np.asarray(pa.array(texts[is_number]).cast(pa.float64())))
    name_codes[~is_number] = names.get_indexer(pd.Index(other_names, dtype="str"))
    return pd.Categorical.from_codes(name_codes[is_used.cumsum() - 1][categorical.codes], names)


def _format_bands(variable: Variable, text: str) -> str:
    if parse_numeric_value(variable, text) is None:
        return text
    weights = parse_value(variable, text).weights
    return "|".join(state for state, weight in zip(variable.states, weights, strict=True) if weight)


def convert_observations_to_bands(variables: Iterable[Variable], observations: Observations) -> Observations:
    """Return `observations` with `convert_to_bands` applied to the rows of `variables`. `value` becomes categorical."""
    values = pd.Categorical(observations["value"])
    codes, categories = values.codes.astype(np.int32), values.categories.astype("str")
    for variable in variables:
        if variable.cuts and (is_selected := (observations["variable"] == variable.name).to_numpy()).any():
            bands = convert_to_bands(variable, values[is_selected])
            codes[is_selected] = len(categories) + bands.codes.astype(np.int32)
            categories = categories.append(bands.categories)
    is_used = np.bincount(codes, minlength=len(categories)) > 0
    name_codes, names = pd.factorize(categories[is_used], sort=True)
    return observations.assign(value=pd.Categorical.from_codes(name_codes[is_used.cumsum() - 1][codes], names))
