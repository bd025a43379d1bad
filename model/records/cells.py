"""Columns of text as numbers and times. What could be read in two ways raises a `Question`."""

import re
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from monro.model.arrays import Bools, Floats
from monro.model.errors import InputError

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null", "missing", "unknown", "-", "--", ".", "?")
DAY = 86400.0

_PROBE = 50  # cells
_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?"
_DAY_MONTH = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d\d)\b"


class Answers(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a user has said. An answer applies only where the files leave the matter open."""

    dates: Literal["", "day-first", "month-first"] = ""
    decimal: Literal["", "comma", "point"] = ""
    patient_case: Literal["", "same", "different"] = ""
    time_unit: str = ""
    patient: str = ""  # a column, or "file" for the file's name
    dose_unit: str = ""
    weight: str = ""  # a column, or one weight in kg for everybody
    between: Literal["", "off", "unknown"] = ""
    contradictions: Literal["", "set-aside"] = ""


class Question(InputError):
    """Something that only the user can settle, by giving `key` one of the `choices` (answer: what it means)."""

    def __init__(self, text: str, key: str, choices: dict[str, str], remedy: str = "") -> None:
        option = f"Add --{key.replace('_', '-')} {' or '.join(choices) if len(choices) < 3 else '|'.join(choices)}"
        super().__init__(f"{text} {remedy or option}.")
        self.text, self.key, self.choices = text, key, choices


def is_missing(cells: pd.Series[str]) -> Bools:
    return cells.str.lower().isin(MISSING).to_numpy()


def quote(file: str, cells: pd.Series[str]) -> str:
    """Where the first of these cells is, and what it says."""
    return f"{file}, row {cells.index[0]}: '{cells.iloc[0][:60]}'"


def read_numbers(cells: pd.Series[str], file: str, answers: Answers) -> Floats:
    """NaN for a cell that is not a number."""
    probe = cells.array[:: len(cells) // _PROBE + 1].tolist()

    def some(pattern: str) -> bool:
        return any(re.fullmatch(pattern, cell) for cell in probe)

    commas = some(r"-?\d+,(\d\d?|\d{4,})")
    doubt = answers.decimal == "comma" or (some(r"[1-9]\d{0,2}\.\d\d0") and some(r"[1-9]\d{0,2}"))  # 2.400 beside 5
    if commas and not cells.str.contains(".", regex=False).any():
        numbers = _cast(cells.str.replace(",", "."), pa.float64())
    else:
        numbers = None if commas or doubt else _cast(cells, pa.float64())
    if numbers is not None:
        return np.where(np.isfinite(numbers), numbers, np.nan)
    cells = cells.str.replace("−", "-").str.replace("(\\d)[ '’\u00a0\u202f](\\d{3})\\b", r"\1\2", regex=True)
    if doubt or cells.str.contains(",", regex=False).any():
        cells = _with_points(cells, file, answers)
    return np.asarray(_cast(cells.where(cells.str.fullmatch(_NUMBER), ""), pa.float64()))


def _with_points(cells: pd.Series[str], file: str, answers: Answers) -> pd.Series[str]:
    """Numbers with a decimal point and no grouping. The rest of its column says what the mark in 1,234 is."""
    unclear = cells.str.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
    clear = cells[~unclear]
    marks = {
        name
        for name, mark in (("comma", ","), ("point", r"\."))
        if clear.str.fullmatch(rf"[+-]?[\d.,]*{mark}\d+").any()
    }
    decimal = marks.pop() if len(marks) == 1 else answers.decimal
    if not decimal and unclear.any():
        text = f"{quote(file, cells[unclear])} could have a decimal mark or a thousands separator."
        raise Question(text, "decimal", {"comma": "1,234 is a little over one", "point": "1,234 is over a thousand"})
    group, mark = (".", ",") if decimal == "comma" else (",", ".")
    grouped = cells.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}(\{group}\d{{3}})+(\{mark}\d+)?")
    cells = cells.mask(grouped, cells.str.replace(group, ""))
    return cells.str.replace(",", ".")


def read_times(cells: pd.Series[str], file: str, answers: Answers) -> tuple[Floats, bool]:
    """Timestamps or numbers, whichever most of the cells are, and whether they are timestamps."""
    filled = cells[cells != ""] if len(cells) < 2000 else cells.iloc[:: len(cells) // 1000]
    filled = filled[~is_missing(filled)]
    dated = bool(filled.str.contains(r"\d[-/]\d|\d:\d|[A-Za-z]{3}|^\d\d?\.\d\d?\.\d").sum() * 2 > len(filled))
    return (read_timestamps if dated else read_numbers)(cells, file, answers), dated


def read_timestamps(cells: pd.Series[str], file: str, answers: Answers) -> Floats:
    """Seconds since 1970, in UTC where a zone is given; NaN for a cell that is not a date."""
    if (stamps := _cast(cells, pa.timestamp("us"))) is not None:
        return _seconds(pd.Series(stamps))
    codes, texts = distinct(cells)
    zoned = texts.str.contains(r":\d\d(?:\.\d+)? ?(?:[zZ]|UTC|[+-]\d\d(?::?\d\d)?)$")
    if zoned.any() and (bare := ~zoned & texts.str.contains(r"\d:\d\d")).any():
        raise InputError(f"{quote(file, texts[bare])} has no time zone, but other rows do. Give it in all or none.")
    midnight = texts.str.contains(r"[ T]24:00(?::00)?(?:$|[ zZ+-])")
    texts = _year_first(texts.mask(midnight, texts.str.replace(r"([ T])24:", r"\g<1>00:", regex=True)), file, answers)
    dated = texts.str.contains(r"^\d{4}[./-]\d\d?[./-]\d|\d[ .-]*[A-Za-z]{3,9}[ .,-]+\d\d|[A-Za-z]{3}\.? \d\d?,? \d{4}")
    texts = texts.where(dated).str.upper()
    seconds = _seconds(pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True))
    rest = np.isnan(seconds) & ~texts.str.match(r"\d{4}\D(1[3-9]|[2-9]\d)").to_numpy()  # no month: not to be swapped
    seconds[rest] = _seconds(pd.to_datetime(texts[rest], format="mixed", errors="coerce", utc=True))
    return np.asarray((seconds + DAY * midnight.to_numpy())[codes])


def _year_first(texts: pd.Series[str], file: str, answers: Answers) -> pd.Series[str]:
    short = texts[texts.str.match(_DAY_MONTH)]
    if short.empty:
        return texts
    first, second = (short.str.replace(f"{_DAY_MONTH}.*", part, regex=True).astype(int) for part in (r"\1", r"\2"))
    orders = [order for order, month in (("day-first", second), ("month-first", first)) if month.max() <= 12]
    if not answers.dates and len(orders) != 1 and (first != second).any():
        text = f"{quote(file, short[first != second])} could have the day or the month first."
        raise Question(text, "dates", {"day-first": "03/04 is 3 April", "month-first": "03/04 is 4 March"})
    order = r"\3-\1-\2" if (orders[0] if len(orders) == 1 else answers.dates) == "month-first" else r"\3-\2-\1"
    texts = texts.str.replace(r"^(\d\d?[./-]\d\d?[./-])(\d\d)\b", r"\1~\2", regex=True)
    texts = texts.str.replace(r"~([0-5])", r"20\1", regex=True).str.replace("~", "19")
    return texts.str.replace(_DAY_MONTH, order, regex=True)


def distinct(cells: pd.Series[str]) -> tuple[np.ndarray, pd.Series[str]]:
    """Each cell's place among the distinct texts, and those texts, indexed by the first row that has them."""
    codes, texts = pd.factorize(cells)
    first = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    return codes, pd.Series(texts, cells.index[first])


def _cast(cells: pd.Series[str], kind: pa.DataType) -> np.ndarray | None:
    """The cells as this type, if every one that is not empty is written in the standard way."""
    try:
        texts = pa.array(cells)
        texts = pc.if_else(pc.equal(texts, ""), None, texts)
        texts[:_PROBE].cast(kind)  # a cast that fails still works through every cell, slowly
        return np.array(texts.cast(kind))
    except pa.ArrowInvalid:
        return None


def _seconds(stamps: pd.Series[pd.Timestamp]) -> Floats:
    return np.array((stamps.dt.tz_localize(None).dt.as_unit("us") - pd.Timestamp("1970-01-01")).dt.total_seconds())
