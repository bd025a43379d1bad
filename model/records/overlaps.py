"""Rows of one variable that cover the same time, made into rows that do not."""

import numpy as np
import pandas as pd

from monro.model.records.amounts import rank
from monro.model.records.ledger import Ledger
from monro.model.records.numeric import convert_to_bands
from monro.model.records.values import ABSENT
from monro.model.variable import Variable


def overlay(table: pd.DataFrame, variable: Variable, off_between: bool, ledger: Ledger) -> pd.DataFrame:
    """Where a therapy's intervals overlap, the highest band counts. An interval with no value hides only "off".

    The intervals that result have bands as values: overlapping doses have no single amount.
    """
    own = (table["variable"] == variable.name) & table["end"].notna() & (table["kind"] == "")
    spans = table[own].assign(value=convert_to_bands(variable, table["value"][own]))
    if off_between and len(spans):
        patients = table.assign(end=table["end"].fillna(table["start"])).groupby("patient")
        stays = patients.agg(start=("start", "min"), end=("end", "max")).reset_index()
        off = stays.assign(variable=variable.name, value=variable.states[0], kind="", file=spans["file"].iloc[0], row=0)
        spans = pd.concat([spans, off.astype({"patient": table["patient"].dtype})], ignore_index=True)
    segments = _highest(spans, variable)
    given = spans[(spans["row"] > 0) & (spans["value"] != ABSENT)]
    shown = pd.MultiIndex.from_frame(given[["file", "row"]]).isin(pd.MultiIndex.from_frame(segments[["file", "row"]]))
    ledger.note_all(given[~shown], "merged", "overlaps or continues another row")
    return _with(table[~own], segments)


def _highest(spans: pd.DataFrame, variable: Variable) -> pd.DataFrame:
    count, patients = len(spans), spans["patient"].cat.codes.to_numpy()
    level = np.where(spans["value"] == ABSENT, 1e-3, rank(variable, pd.Categorical(spans["value"])))
    patient, time = np.tile(patients, 2), np.r_[spans["start"], spans["end"]]
    order = np.lexsort((time, patient))
    patient, time, span, opens = patient[order], time[order], order % max(count, 1), order < count
    top = np.full(2 * count, -1)  # after each event, the latest span to have opened at the highest level now running
    for height in np.unique(level):
        here = level[span] == height
        latest = np.maximum.accumulate(np.where(here & opens, np.arange(2 * count), 0))
        top = np.where(np.cumsum(np.where(opens, 1, -1) * here) > 0, span[latest], top)
    lasting = np.flatnonzero((top[:-1] >= 0) & (np.diff(time) > 0))
    parts = spans.iloc[top[lasting]].assign(start=time[lasting], end=time[lasting + 1]).reset_index(drop=True)
    before = parts.shift()
    begins = (
        (parts["patient"] != before["patient"])
        | (parts["value"] != before["value"])
        | (parts["start"] != before["end"])
    )
    return parts[begins].assign(end=parts["end"].groupby(begins.cumsum()).transform("max"))


def merge_windows(table: pd.DataFrame, variable: Variable, ledger: Ledger) -> pd.DataFrame:
    """Of several answers for one window, the highest counts; states seen in it become "one of"."""
    keys = ["patient", "start", "end"]
    windows = table[(table["variable"] == variable.name) & table["kind"].isin(["peak", "sometime"])]
    windows = windows[windows.groupby(keys)["value"].transform("nunique") > 1]
    if windows.empty:
        return table
    numbers = pd.to_numeric(windows["value"].astype("str").str.lstrip("<=>"), errors="coerce").to_numpy()
    windows = windows.iloc[np.lexsort((-numbers, -rank(variable, pd.Categorical(windows["value"]))))]
    kept = ~windows.duplicated(keys)
    bands = pd.Series(convert_to_bands(variable, windows["value"]), windows.index)
    seen = bands.astype("str").where(windows["kind"] == "sometime", "")

    def either(values: pd.Series[str]) -> str:
        named = {part.partition(":")[0] for value in values for part in value.split("|")}
        return "|".join(state for state in variable.states if state in named)

    union = seen.groupby([windows[key] for key in keys]).transform(either)
    merged = windows.assign(value=union.where(windows["kind"] == "sometime", windows["value"].astype("str")))[kept]
    ledger.note_all(windows[~kept], "merged", "another row answers for the same window")
    return _with(table.drop(windows.index), merged)


def _with(table: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Both, with the table's categories kept and widened."""
    for name in table.select_dtypes("category").columns:
        texts = rows[name].astype("str")
        column = table[name].cat.add_categories(sorted(set(texts.unique()) - set(table[name].cat.categories)))
        table, rows = table.assign(**{name: column}), rows.assign(**{name: texts.astype(column.dtype)})
    return pd.concat([table, rows], ignore_index=True)
