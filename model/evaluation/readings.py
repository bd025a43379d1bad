"""The readings of the outcome, and the pairs of them between which forecasts are made."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from monro.model.errors import InputError
from monro.model.records.observations import Observations, parse_numeric_value, parse_value
from monro.model.study import Study
from monro.model.variable import Variable

HOURS = (2.0, 6.0, 24.0)
SLACK = 0.25  # a reading counts for a horizon if it is within this share of it
STEPS = 12  # and is forecast for its own time, to this fraction of the horizon


def states_of(variable: Variable, rows: Observations) -> np.ndarray:
    """The one state that each row names, or -1."""
    codes, texts = pd.factorize(rows["value"])
    named = [np.flatnonzero(parse_value(variable, str(text)).weights) for text in texts]
    return np.array([states[0] if len(states) == 1 else -1 for states in named], int)[codes]


def _parse_numbers(variable: Variable, rows: Observations) -> np.ndarray:
    """Return each row's number, or NaN where it names states. A bound gives the nearest number that satisfies it."""
    codes, texts = pd.factorize(rows["value"])
    values = (parse_numeric_value(variable, str(text)) for text in texts)
    direction = {">": np.inf, "<": -np.inf}
    numbers = [np.nextafter(v.number, direction.get(v.relation, v.number)) if v else np.nan for v in values]
    return np.array(numbers, float)[codes]


def readings_of(study: Study, observations: Observations) -> pd.DataFrame:
    """`patient`, `time`, `state`, `number` and `exact`, sorted. Sources in different bands at once give no reading."""
    rows = observations[(observations["variable"] == study.outcome.name) & observations["end"].isna()]
    columns = {"patient": rows["patient"].astype(str), "time": rows["start"], "exact": rows["kind"] != ""}
    table = pd.DataFrame({name: column.to_numpy() for name, column in columns.items()})
    table = table.assign(state=states_of(study.outcome, rows), number=_parse_numbers(study.outcome, rows))
    table = table.sort_values(["patient", "time", "exact", "number"], na_position="first")
    table = table[table["state"] >= 0].drop_duplicates(["patient", "time", "state"], keep="last")
    return table.drop_duplicates(["patient", "time"], keep=False).reset_index(drop=True)


def with_readings(study: Study, observations: Observations, horizons: Sequence[float]) -> Observations:
    """An outcome that is recorded as intervals is read off at regular times."""
    own = observations[(observations["variable"] == study.outcome.name) & (observations["kind"] == "")]
    spans = own[own["end"].notna()]
    if spans.empty:
        return observations
    every = min(horizons, default=HOURS[0] / study.hours_per_unit)
    if not horizons and study.hours_per_unit > 24:
        every = float((spans["end"] - spans["start"]).median()) / 4
    first, last = (np.ceil(spans[edge].to_numpy() / every).astype(int) for edge in ("start", "end"))
    row = np.repeat(np.arange(len(spans)), last - first)
    times = (first[row] + np.arange(len(row)) - np.searchsorted(row, row)) * every
    return pd.concat([observations, spans.iloc[row].assign(start=times, end=np.nan, kind="verified")])


def usual_horizons(study: Study, readings: pd.DataFrame) -> tuple[float, ...]:
    """2, 6 and 24 hours; for sparse readings, the same multiples of their spacing."""
    gap = readings.groupby("patient")["time"].diff().median()
    if not gap > 0:
        raise InputError(f"no patient has two readings of {study.outcome.name}, so there is nothing to forecast.")
    unit = 1 / study.hours_per_unit if gap * study.hours_per_unit <= HOURS[1] else float(f"{gap:.1g}") / HOURS[0]
    return tuple(hours * unit for hours in HOURS)


def pairs_of(readings: pd.DataFrame, horizons: Sequence[float]) -> pd.DataFrame:
    """`origin` and `target` are positions in the readings, and `ahead` the time between them. Sorted by origin."""
    targets = readings[["patient", "time"]].assign(target=np.arange(len(readings))).sort_values("time")
    parts = []
    for horizon in horizons:
        due = targets.rename(columns={"target": "origin"}).assign(time=targets["time"] + horizon)
        slack: Any = SLACK * horizon
        found = pd.merge_asof(due, targets, on="time", by="patient", direction="nearest", tolerance=slack)
        parts.append(found.dropna()[["origin", "target"]].astype(int).assign(horizon=horizon))
    pairs, time = pd.concat(parts).sort_values(["origin", "horizon"], ignore_index=True), readings["time"].to_numpy()
    steps = np.round((time[pairs["target"]] - time[pairs["origin"]]) / pairs["horizon"] * STEPS)
    return pairs.assign(ahead=steps / STEPS * pairs["horizon"])


def find_recorded_states(variable: Variable, observations: Observations, moments: pd.DataFrame) -> np.ndarray:
    """Return the state that a point or an interval records at each `patient` and `time` of `moments`, or -1."""
    rows = observations[(observations["variable"] == variable.name) & ~observations["kind"].isin(["peak", "sometime"])]
    end = rows["end"].fillna(rows["start"]) if variable.jump_pairs else np.inf
    columns = {"patient": rows["patient"].astype(str), "time": rows["start"], "end": end}
    records = pd.DataFrame(columns).assign(state=states_of(variable, rows)).sort_values("time")
    queries = moments[["patient", "time"]].assign(position=np.arange(len(moments))).sort_values("time")
    latest = pd.merge_asof(queries, records, on="time", by="patient").sort_values("position")
    return np.where(latest["time"] <= latest["end"], latest["state"], -1).astype(int)


def first_states(study: Study, observations: Observations, name: str) -> pd.Series[int]:
    """By patient, a variable's state where it was known at the first instant; a baseline variable's, at any time."""
    rows = observations[(observations["variable"] == name) & ~observations["kind"].isin(["peak", "sometime"])]
    if study[name].role != "baseline":
        rows = rows[rows["start"] == rows["patient"].map(observations.groupby("patient")["start"].min()).astype(float)]
    states = pd.Series(states_of(study[name], rows), rows["patient"].astype(str).to_numpy())
    states = states[states >= 0]
    return states[~states.index.duplicated()]
