"""When each row of an export happened."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from monro.model.arrays import Floats
from monro.model.errors import InputError
from monro.model.records.cells import DAY, Answers, Question, distinct, read_times
from monro.model.records.mapping import Source
from monro.model.records.tables import Table
from monro.model.study import HOURS_PER, Study

_SERIAL_1970 = 25569  # the number that spreadsheets give to 1970-01-01


class Times(NamedTuple):
    """Seconds since 1970 if `dated`, and otherwise the study's unit. NaN where a row has no time that can be read."""

    date: Floats  # before the time of day is added
    start: Floats
    end: Floats
    dated: bool
    hour: float  # the length of one


def read_clock(table: Table, source: Source, study: Study, answers: Answers) -> Times:
    unknown = np.full(len(table.cells), np.nan)
    if not source.time:
        return Times(unknown, unknown, unknown, False, 1 / study.hours_per_unit)
    cells = pd.concat([table[column] for column in (source.time, source.end) if column])
    times, dated = read_times(cells, table.name, answers)
    if not dated and np.isfinite(times).any():
        times, dated = _in_units(times, source.time_unit or _asked(table, source, answers), study)
    hour = 3600 if dated else 1 / study.hours_per_unit
    date, end = np.split(times, 2) if source.end else (times, unknown)

    def on(day: Floats, clock: str) -> Floats:
        if not clock:
            return day
        return (np.floor(day / DAY) * DAY if dated else day) + _hours_of_day(table[clock]) * hour

    return Times(date, on(date, source.clock), on(end, source.end_clock), dated, hour)


def _asked(table: Table, source: Source, answers: Answers) -> str:
    if not answers.time_unit:
        text = f"{table.name}: the times in '{source.time}' are numbers, and their unit is not stated."
        raise Question(text, "time_unit", {unit: unit.capitalize() for unit in HOURS_PER})
    if answers.time_unit not in HOURS_PER:
        raise InputError(f"'{answers.time_unit}' is not a unit of time. Use one of: {', '.join(HOURS_PER)}.")
    return answers.time_unit


def _in_units(numbers: Floats, unit: str, study: Study) -> tuple[Floats, bool]:
    if unit == "serial days":
        return np.round((numbers - _SERIAL_1970) * DAY), True
    if unit == "day number":
        numbers, unit = numbers - 1, "days"
    return numbers * (HOURS_PER[unit] / study.hours_per_unit), False


def _hours_of_day(cells: pd.Series[str]) -> Floats:
    """Of 14:30, 2:30 PM, 24:00:00, 1430 or a whole hour. A spreadsheet may have put a date or `1 day,` in front."""
    codes, texts = distinct(cells)
    numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce")
    if numbers.max() <= 1 and (numbers % 1 > 0).any():  # a spreadsheet's fractions of a day
        return np.asarray((numbers.where(numbers >= 0) * 1440).round().to_numpy()[codes] / 60)
    if (numbers % 1 > 0.595).sum() * 10 > numbers.count():  # 14.75 is no time on a clock, so 14.25 is a quarter past
        return np.asarray(numbers.where(numbers.between(0, 24)).to_numpy()[codes])
    texts = texts.str.lower().str.replace(r"^(\d\d?)(\d\d)$", r"\1:\2", regex=True)
    texts = texts.str.replace(r"^(?:1 day,|1900-01-01) 0?0:", "24:", regex=True)
    parts = texts.str.extract(
        r"^(?:\d{4}-\d\d-\d\d[ t])?(\d\d?)(?:\.0|[:.h]([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)? ?([ap]m)?$"
    )
    hour, minute, second = (parts[k].astype(float) for k in range(3))
    hour = hour.where(parts[3].isna(), hour % 12 + 12 * (parts[3] == "pm"))
    hours = hour + minute.fillna(0) / 60 + second.fillna(0) / 3600
    return np.asarray(hours.where(hours <= 24).to_numpy()[codes])
