"""The importer's last stage: pieces of the long table, from any files, joined by patient."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from monro.model.errors import InputError
from monro.model.records.cells import Answers, Question, distinct
from monro.model.records.ledger import Ledger
from monro.model.records.observations import COLUMNS, Observations
from monro.model.records.values import ABSENT
from monro.model.study import Study

_TEXTS = ("patient", "variable", "value", "kind", "file")
_ORDER = ("patient", "start", "variable", "end", "kind", "value")


class Piece(NamedTuple):
    """Rows shaped like `Observations`. An infinite `start` or `end` stands for that end of the patient's stay.

    A negative `row` sums up several rows, from that one on, which are already in the ledger.
    """

    rows: pd.DataFrame
    dated: bool  # times are seconds since 1970, and not in the study's unit


def read_patients(cells: pd.Series[str]) -> pd.Categorical[str]:
    """Identifiers stay text. Only the `.0` that a program adds to a whole number is dropped."""
    codes, texts = distinct(cells)
    return pd.Categorical(texts.str.replace(r"^(\d+)\.0$", r"\1", regex=True)).take(codes)


def join(pieces: Sequence[Piece], study: Study, answers: Answers, ledger: Ledger) -> Observations:
    """All pieces on one clock: timestamps become the time since each patient's first row."""
    pieces = [piece for piece in pieces if len(piece.rows)]
    if not pieces:
        return pd.DataFrame({name: [] for name in (*COLUMNS, "file", "row")}).astype(dict.fromkeys(_TEXTS, "category"))
    table = pd.DataFrame({name: _joined([piece.rows[name] for piece in pieces]) for name in (*COLUMNS, "file", "row")})
    table["patient"] = _one_spelling(table, answers)
    table["variable"] = table["variable"].cat.set_categories(study.names)
    return _on_one_clock(table, np.repeat([p.dated for p in pieces], [len(p.rows) for p in pieces]), study, ledger)


def settle(table: Observations, ledger: Ledger) -> Observations:
    """Sorted, without repeats, and entered in the ledger."""
    keys = [np.asarray(table[name].cat.codes if name in _TEXTS else table[name].fillna(-np.inf)) for name in _ORDER]
    order = np.lexsort(keys[::-1])
    repeated = np.zeros(len(order), bool)
    repeated[1:] = np.all([key[order[1:]] == key[order[:-1]] for key in keys], axis=0)
    ledger.note_all(table.iloc[order[repeated]], "merged", "repeats another row")
    table = table.iloc[order[~repeated]].reset_index(drop=True)
    table["patient"] = table["patient"].cat.remove_unused_categories()
    ledger.note_all(table, "kept", "")
    return table.assign(row=table["row"].abs())


def _joined(columns: Sequence[pd.Series[Any]]) -> Any:
    if columns[0].name not in _TEXTS:
        return np.concatenate(columns)
    parts = [pd.Categorical(column) for column in columns]
    parts = [pd.Categorical.from_codes(part.codes, part.categories.astype("str")) for part in parts]
    return union_categoricals(parts, sort_categories=True).remove_unused_categories()


def _one_spelling(table: pd.DataFrame, answers: Answers) -> pd.Series[Any]:
    patients = table["patient"]
    names = patients.cat.categories.to_series()
    first = names.groupby(names.str.casefold()).transform("first")
    if answers.patient_case == "different" or first.equals(names):
        return patients
    if not answers.patient_case:
        row = table[patients == names[names != first].iloc[0]].iloc[0]
        text = f"{row.file}, row {row.row}: patients '{row.patient}' and '{first[row.patient]}' differ only in case."
        raise Question(text, "patient_case", {"same": "They are one patient", "different": "They are two patients"})
    return patients.map(first).astype("category")


def _on_one_clock(table: pd.DataFrame, dated: np.ndarray, study: Study, ledger: Ledger) -> pd.DataFrame:
    start, end, patient = table["start"].to_numpy(), table["end"].to_numpy(), table["patient"].cat.codes.to_numpy()
    timed = np.isfinite(start)
    if timed.all() and not dated.any() and not np.isinf(end).any():
        return table
    first, last = np.full((2, patient.max() + 1), np.nan)
    np.fmin.at(first, patient[timed], start[timed])
    np.fmax.at(last, patient[timed], np.where(np.isfinite(end), end, start)[timed])
    on_calendar = np.bincount(patient[timed & dated], minlength=len(first))[patient] > 0
    if (mixed := on_calendar & timed & ~dated).any():
        row = table[mixed].iloc[0]
        raise InputError(
            f"{row.file}, row {row.row}: patient {row.patient} has plain numbers for times here, and dates elsewhere. "
            "Give all of a patient's times in one way."
        )
    origin, unit = np.where(on_calendar, first[patient], 0), np.where(on_calendar, 3600 * study.hours_per_unit, 1)
    table["start"] = (np.where(timed, start, first[patient]) - origin) / unit
    table["end"] = (np.where(np.isinf(end), last[patient], end) - origin) / unit
    lost = table["start"].isna() | (table["end"] <= table["start"])
    ledger.note_all(
        table[lost & (table["value"] != ABSENT)], "set aside", "the patient has no other rows that span a time"
    )
    return table[~lost]
