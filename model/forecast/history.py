"""The present state of a patient, and the hidden tendency, inferred from a history."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monro.model.arrays import Floats
from monro.model.errors import InputError
from monro.model.forecast.emission import get_reading_likelihood
from monro.model.forecast.exact import assigned
from monro.model.forecast.generator import enumerable, forward_generator, moves, spread_out, whole
from monro.model.forecast.krylov import TooStiffError, evolved
from monro.model.forecast.mixture import Mixture
from monro.model.forecast.occupancy import as_initial, occupancy
from monro.model.forecast.scenario import Scenario, Value, state_of
from monro.model.forecast.solve import FINE
from monro.model.model import Model
from monro.model.network import Network
from monro.model.records.observations import Observations, from_rows
from monro.model.study import Study
lazy from monro.model.inference.beliefs import filtered  # loads numba, for which the server does not wait at its start

FURTHEST_BACK = 1000  # in the scenario's unit
_TIME_TOLERANCE = 1e-9  # in the study's unit: rounding must not put a reading after its own time
CONTRADICTION = (
    "these entries contradict one another, or need a change that this model rules out. "
    "Check the earlier values and their times against the present ones."
)


class Record(NamedTuple):
    """One patient's rows, and a moment counted from the first of them, in the study's unit."""

    observations: Observations
    patient: str
    time: float


class Seen(NamedTuple):
    """A reading, if `end` is `start`, or else a stay. Now is time 0."""

    variable: int  # an index into `Study.recorded`
    state: int
    start: float
    end: float
    value: Value  # as it was entered


def select_record_rows(study: Study, record: Record) -> tuple[Observations, float]:
    """Return the patient's rows without labels of hidden variables, and `record.time` on the clock of those rows."""
    rows = record.observations[record.observations["patient"] == record.patient]
    if rows.empty:
        raise InputError("that patient is not in these records. Choose another.")
    times = np.unique(np.r_[rows["start"], rows["end"].dropna()])
    if not 0 <= record.time <= times[-1] - times[0] + _TIME_TOLERANCE:
        followed = f"{times[-1] - times[0]:g} {study.time_unit}"
        raise InputError(f"this patient was followed for {followed}. Choose a moment within that time.")
    time = times[0] + record.time
    nearest = times[abs(times - time).argmin()]
    is_label = rows["variable"].isin([variable.name for variable in study.hidden])
    return rows[~is_label], float(nearest if abs(nearest - time) <= _TIME_TOLERANCE else time)


def from_record(model: Model, record: Record) -> Mixture:
    """Only what was known by that moment counts."""
    rows, time = select_record_rows(model.study, record)
    return _filtered(model.network, rows, record.patient, time)


def find_record_reading(study: Study, record: Record, name: str) -> str | None:
    """Return the value of the only reading of the variable `name` at the record's time, or None."""
    rows, time = select_record_rows(study, record)
    values = rows["value"][(rows["variable"] == name) & (rows["start"] == time) & rows["end"].isna()].unique()
    return str(values[0]) if len(values) == 1 else None


def from_entries(model: Model, scenario: Scenario) -> Mixture:
    """What is entered for now is one more reading. The history begins in the middle of a typical stay."""
    seen = _seen(model.study, scenario)
    if enumerable(model.network):
        with suppress(TooStiffError):
            prior = occupancy(model).mixture.to_array(model.study.shape)
            return Mixture.from_array(_carried(model.network, prior, seen))
    rows = list_entry_rows(model.study, scenario)
    try:
        return _filtered(replace(model.network, initial=as_initial(model)), from_rows(rows), "", 0.0)
    except InputError:
        raise InputError(CONTRADICTION) from None


def list_entry_rows(study: Study, scenario: Scenario) -> list[tuple[str, str, str, float, float | None, str]]:
    """Return the scenario's entries as rows of the long table, for an unnamed patient. Now is time 0."""
    seen = _seen(study, scenario)
    if any(a.variable == b.variable and a.state != b.state and a.start <= b.start < a.end for a in seen for b in seen):
        raise InputError(CONTRADICTION)
    return [
        (
            "",
            study.recorded.names[one.variable],
            str(one.value),
            one.start,
            one.end if one.end > one.start else None,
            "",
        )
        for one in seen
    ]


def _seen(model_study: Study, scenario: Scenario) -> list[Seen]:
    study, scale = model_study.recorded, scenario.scale(model_study)
    seen = [Seen(v, state, 0.0, 0.0, scenario.now[study.names[v]]) for v, state in scenario.stated(study).items()]
    for entry in scenario.history():
        variable, ago = study[entry.variable], entry.ago or 0.0
        if not 0 <= ago <= FURTHEST_BACK or (entry.lasted is not None and entry.lasted <= 0):
            limit = f"{FURTHEST_BACK:,} {scenario.time_unit}"
            raise InputError(f"an earlier {variable.title} must lie within {limit}, and last longer than 0. Change it.")
        is_interval = variable.role == "therapy" and variable.name in model_study.names
        end = min(0, (entry.lasted or ago) - ago) if is_interval else -ago
        value, times = entry.value or 0.0, (round(-ago * scale, 9), round(end * scale, 9))
        seen.append(Seen(study.index(variable.name), state_of(variable, value), *times, value))
    return seen


def _carried(network: Network, belief: Floats, seen: Sequence[Seen]) -> Floats:
    """The exact filter for a few entries that leave most variables open.

    That case suits the forecast's own generator, which is many times faster on it than the filter that is made for
    records, and waits for no compiler.
    """
    times = sorted({0.0, *(time for one in seen for time in (one.start, one.end))})
    for time, until in zip(times, [*times[1:], 0.0], strict=True):
        for one in (one for one in seen if one.start == time):
            belief = _noted(network, belief, one, [old for old in seen if old.start < old.end == time])
        box = list(whole(network))
        for v, state, *_ in (one for one in seen if one.start <= time < one.end):
            box[v] = slice(state, state + 1)
        if not (total := belief[tuple(box)].sum()) > 1e-14:
            raise InputError(CONTRADICTION)
        kept, belief = belief[tuple(box)] / total, np.zeros(belief.shape)
        if until > time:
            last = evolved(forward_generator(network, tuple(box)), kept.ravel(), until - time, 8, FINE)
            kept = np.maximum(last, 0).reshape(kept.shape)
        belief[tuple(box)] = kept / (kept.sum() or 1)
    return belief


def _noted(network: Network, belief: Floats, one: Seen, ended: Sequence[Seen]) -> Floats:
    """A stay that ends just as another state is seen ends with a jump to that state."""
    v, shape = one.variable, belief.shape
    for old in (old for old in ended if old.variable == v and old.state != one.state):
        rates = sum(rates for u, step, rates in moves(network) if (u, step) == (v, one.state - old.state))
        belief = assigned(belief * rates, {v: one.state})
    informed, likelihood = (
        get_reading_likelihood(network, v, one.state) if one.start == one.end else (v, np.eye(shape[v])[one.state])
    )
    return np.asarray(belief * spread_out(likelihood, (informed,), shape))


def _filtered(network: Network, rows: Observations, patient: str, time: float) -> Mixture:
    return Mixture(*filtered(network, rows, patient, time))
