"""The long table, which needs no mapping. Unlike an export, it is refused at its first faulty row."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from monro.model.arrays import Bools, Floats
from monro.model.errors import InputError
from monro.model.records.assemble import Piece, join, read_patients, settle
from monro.model.records.cells import Answers, distinct, is_missing, quote, read_times
from monro.model.records.ledger import Ledger
from monro.model.records.observations import COLUMNS, POINT_KINDS, SPAN_KINDS, Observations
from monro.model.records.tables import Table, format_csv, plain, read_tables
from monro.model.records.values import ABSENT, UNREADABLE, advice, read_states
from monro.model.study import Study


def read_observations(paths: Sequence[Path], study: Study) -> Observations:
    """The observations in these long tables."""
    ledger, answers, study = Ledger(), Answers(), study.recorded
    tables = [table for path in paths for table in read_tables(path)]
    pieces = [piece for table in tables for piece in long_pieces(table, study, answers, ledger)]
    if not any(len(piece.rows) for piece in pieces):
        raise InputError(f"{', '.join(path.name for path in paths)}: there are no observations. Add rows with values.")
    return settle(join(pieces, study, answers, ledger), ledger)


def format_observations(observations: Observations) -> str:
    return format_csv(observations[list(COLUMNS)])


def is_long_table(table: Table) -> bool:
    """Also true of one that has lost a column, which is then refused and not read as some other layout."""
    found = [bool(table.find(name)) for name in COLUMNS]
    return all(found[:4]) or (sum(found[:4]) == 3 and any(found[4:]) and found[1])


def long_pieces(table: Table, study: Study, answers: Answers, ledger: Ledger) -> Iterator[Piece]:
    if not table.find("end") and (other := table.find("stop", "end_time", "stop_time", "until", "finish")):
        raise InputError(f"{table.name} has the column '{other}', but no 'end'. Rename it, or remove it.")
    blank = pd.Series("", table.cells.index, "str")
    cells = {name: table[name] if name in COLUMNS[:4] or table.find(name) else blank for name in COLUMNS}
    _refuse(table, cells["patient"], (cells["patient"] == "").to_numpy(), "is no patient. Name one in every row.")
    start, end, dated = _times(table, cells["start"], cells["end"], answers)
    rows = pd.DataFrame(
        {"patient": read_patients(cells["patient"]), "start": start, "end": end, "row": table.cells.index}
    ).assign(kind=_kinds(table, cells["kind"], np.isnan(end)))
    variables = _variables(table, cells["variable"], study)
    for v in np.unique(variables):
        variable, at = study.variables[v], np.flatnonzero(variables == v)
        texts = cells["value"].iloc[at]
        values = read_states(variable, texts, table.name, answers)
        _refuse(table, texts, values == UNREADABLE, f"is not a state of {variable.name}. {advice(variable)}")
        ledger.note(table.name, variable.name, "set aside", "no value", texts.index[values == ABSENT])
        piece = rows.iloc[at].assign(variable=variable.name, value=values, file=table.name)[values != ABSENT]
        if variable.role == "baseline":
            piece = piece.fillna({"start": -np.inf})
        if (untimed := piece["row"][piece["start"].isna()]).size:
            raise InputError(f"{table.name}, row {untimed.iloc[0]}: there is no start. Give it a time.")
        yield Piece(piece, dated)


def _refuse(table: Table, cells: pd.Series[str], faulty: Bools, complaint: str) -> None:
    if faulty.any():
        others = f" ({faulty.sum():,} rows are like this.)" if faulty.sum() > 1 else ""
        raise InputError(f"{quote(table.name, cells[faulty])} {complaint}{others}")


def _times(table: Table, starts: pd.Series[str], ends: pd.Series[str], answers: Answers) -> tuple[Floats, Floats, bool]:
    cells = pd.concat([starts, ends])  # one column can settle how the other is written
    times, dated = read_times(cells, table.name, answers)
    unread = np.isnan(times) & (cells != "").to_numpy()
    unread[unread] = ~is_missing(cells[unread])
    remedy = "Use numbers in every row, or timestamps such as 2026-04-03 14:30 in every row."
    _refuse(table, cells, unread, f"is not a time like the others. {remedy}")
    start, end = np.split(times, 2)
    _refuse(table, ends, end <= start, "is an end that is not after its start. Correct it, or leave it empty.")
    return start, end, dated


def _kinds(table: Table, cells: pd.Series[str], point: Bools) -> pd.Categorical[str]:
    codes, texts = distinct(cells)
    kinds = pd.Categorical(texts.str.lower().mask(is_missing(texts), "")).take(codes)
    fits = np.where(point, kinds.isin(POINT_KINDS), kinds.isin(SPAN_KINDS))
    remedy = "Without an end, use verified or entered; with one, peak or sometime; or leave it empty."
    _refuse(table, cells, ~fits, f"is not a kind that fits this row. {remedy}")
    return kinds


def _variables(table: Table, cells: pd.Series[str], study: Study) -> np.ndarray:
    """Each row's place in the study."""
    codes, texts = distinct(cells)
    known = {plain(v.label): k for k, v in enumerate(study.variables) if v.label}
    known |= {plain(name): k for k, name in enumerate(study.names)}
    places = np.array([study.index(text) if text in study.names else known.get(plain(text), -1) for text in texts], int)
    remedy = f"Use one of: {', '.join(study.names)}; or give a study that has it."
    _refuse(table, cells, places[codes] < 0, f"is not a variable of the study. {remedy}")
    return np.asarray(places[codes])
