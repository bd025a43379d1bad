"""What a table's columns hold, going by their names and their cells."""

import re
from collections.abc import Collection, Sequence

import pandas as pd
from msgspec.structs import replace

from monro.model.records.mapping import Source
from monro.model.records.tables import Table, plain
from monro.model.study import HOURS_PER

_STAY = ("stay_id", "icustay_id", "patientunitstayid")
_PERSON = ("patient", "patient_id", "GUPI", "subject_id", "subject", "trajectory", "ptnum", "pid", "pat_id")
PATIENT = (*_STAY, *_PERSON, "record_id", "case_id", "participant", "mrn", "id")
_START = ("start", "start_time", "start_date", "started", "begin", "from")
_TIME = ("datetime", "timestamp", "charttime", "time", *HOURS_PER, "hour", "minute", "day", "offset", "t")
_END = ("end", "end_time", "end_date", "stop", "stop_time", "stop_date", "stopped", "until", "to")
ITEM = ("variable", "event", "parameter", "item", "label", "name", "drug", "therapy", "measurement", "code")
VALUE = ("value", "valuenum", "state", "result", "dose", "amount")
STATE = ("state", "stage", "status", "outcome")
WEIGHT = ("weight", "weight_kg", "patientweight", "body_weight", "admissionweight")
_UNIT_WORDS = {"s": "seconds", "sec": "seconds", "min": "minutes", "mins": "minutes", "h": "hours", "hr": "hours"}
_UNIT_WORDS |= {"hrs": "hours", "d": "days"} | {word: unit for unit in HOURS_PER for word in (unit, unit[:-1])}
_DATE, _CLOCK = r"(?:\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-]\d{4})", r"\d\d?:\d\d"
_NOT_A_ROWS_TIME = "(?i)birth|dob|death|end|stop|dis"
SAMPLE = 5000  # rows


def like(table: Table, *names: str) -> str:
    """The first of these columns, which may carry a prefix (`Imaging.`) or a unit (`[mmHg]`)."""
    bare = {plain(split_unit(column)[0].rpartition(".")[2]): column for column in reversed(table.columns)}
    return next(filter(None, (table.find(name) or bare.get(plain(name)) for name in names if name)), "")


def split_unit(column: str) -> tuple[str, str]:
    """A column's name and its unit."""
    units = "|".join(["mmhg", "cmh2o", "kpa", "g", "mg", *_UNIT_WORDS])
    match = re.fullmatch(r"(.+?)\s*[\[(](.+)[\])]", column) or re.fullmatch(rf"(?i)(.+?)[_ ]({units})", column)
    return (match[1], match[2]) if match else (column, "")


def patient_column(table: Table, shared: Sequence[str]) -> str:
    """`shared` are the names that every table has, and by which the tables can be joined."""
    identifiers = (column for column in table.columns if re.search(r"(?i)patient|subject|(\b|_)id$", column))
    return like(table, *shared, *PATIENT) or next(identifiers, "")


def may_name_patients(table: Table, source: Source) -> bool:
    """Whether a column that is not used could hold the patient. A monitor's other signals are numbers that wander."""

    def plausible(cells: pd.Series[str]) -> bool:
        in_blocks = (cells != cells.shift()).sum() <= cells.nunique()
        return bool((cells != "").all() and cells.nunique() > 1 and (in_blocks or cells.str.contains("[A-Za-z]").all()))

    spare = [table.cells[column] for column in table.columns if column not in source.columns]
    spare = [cells for cells in spare if not split_unit(str(cells.name))[1]]  # what has a unit is a measurement
    return not source.layout.startswith("causal-hub") and (any(map(plausible, spare)) if source.layout else bool(spare))


def unit_column(table: Table, units: Collection[str]) -> str:
    """A column named `unit` may as well name the ward, so it must hold one of these units."""
    column = like(table, "unit", "units")
    known = column and not set(map(plain, units)).isdisjoint(map(plain, table[column].unique()))
    return like(table, "valueuom", "amountuom", "uom") or (column if known else "")


def causal_hub_layout(table: Table) -> str:
    columns = [plain(column) for column in table.columns if plain(column) != "trajectory"]
    if set(columns) >= {"event", "state", "starttime", "endtime"}:
        return "causal-hub evidence"
    keyed = "time" in columns if table.find("trajectory") else columns[0] == "time" and not like(table, *PATIENT)
    if not keyed or len(columns) < 3:
        return ""
    states = table.cells.drop(columns=[table.find("time"), table.find("trajectory")], errors="ignore").head(SAMPLE)
    one_at_a_time = (states != states.shift()).sum(axis=1).eq(1).mean() > 0.8 and states.nunique().max() <= 32
    return "causal-hub trajectories" if one_at_a_time else ""


def with_times(table: Table, source: Source) -> Source:
    """The source, with the columns that hold its times."""

    def ending(word: str) -> str:
        return next((c for c in table.columns if plain(c).endswith(word) and not re.search(_NOT_A_ROWS_TIME, c)), "")

    date = like(table, "start_date", "date") or ending("date")
    clock = like(table, date[:-4] + "time", "time", "clock", "hour") if date else ""
    time = date if clock else like(table, *_START, *_TIME) or date or ending("time")
    time = time or _only_one_like(table, _DATE)
    if time and time == _only_one_like(table, f"{_DATE}$"):
        clock = clock or _only_one_like(table, _CLOCK)
    end_clock = like(table, "end_time", "stop_time") if like(table, "end_date", "stop_date") else ""
    end = like(table, "end_date", "stop_date") or like(table, *_END)
    name, unit = split_unit(time)
    return replace(
        source, time=time, clock=clock, end=end, end_clock=end_clock, time_unit=_UNIT_WORDS.get(plain(unit or name), "")
    )


def _only_one_like(table: Table, pattern: str) -> str:
    """The column whose cells mostly start like this, whatever its name and language, if there is just one."""
    found = [name for name, cells in table.cells.head(100).items() if cells.str.match(pattern).mean() > 0.5]
    return str(found[0]) if len(found) == 1 and not re.search(_NOT_A_ROWS_TIME, str(found[0])) else ""
