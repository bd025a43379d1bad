"""The rows of observations as arrays of numbers, with the conflicts between sources at one moment settled."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from monro.model.arrays import Bools, Floats, Ints
from monro.model.errors import InputError
from monro.model.records.numeric import convert_observations_to_bands
from monro.model.records.observations import Observations, parse_value
from monro.model.study import Study

READ, VERIFIED, ENTERED, HELD, PEAK, SOMETIME = range(6)
_KINDS = {"": (READ, HELD), "verified": (VERIFIED,) * 2, "entered": (ENTERED,) * 2}
_KINDS |= {"peak": (VERIFIED, PEAK), "sometime": (VERIFIED, SOMETIME)}  # without and with a length
_SAME_INSTANT = 1e-10  # of the longest stay: rounding must not make touching intervals overlap


@dataclass(frozen=True, eq=False)
class Instants:
    """The distinct moments in the rows, sorted by patient and time."""

    patient: Ints
    time: Floats
    first: Ints  # [patient + 1] each patient's first instant


@dataclass(frozen=True, eq=False)
class Statements:
    """What distinct rows say, sorted by variable and start."""

    row: Ints  # position in the observations
    variable: Ints
    kind: Ints
    start: Ints  # an instant
    end: Ints  # an instant; the start, for a point
    value: Ints  # an index into `Values`

    def where(self, chosen: Bools | Ints) -> Statements:
        return Statements(*(getattr(self, field.name)[chosen] for field in fields(self)))


class Values:
    """The distinct things said of a state. Sets of states are bit masks."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._ids: dict[tuple[int, tuple[float, ...], bool, object], int] = {}
        self.measured: dict[str, dict[int, tuple[float, ...]]] = {}  # by measurement and value, what was read

    def add(self, variable: int, weights: tuple[float, ...], misread: bool, key: object = None) -> int:
        """`misread` says that the weights are of what was read, and not of the true state."""
        misread = misread and bool(self._study.variables[variable].misread_pairs)
        padded = weights + (0.0,) * (max(self._study.shape) - len(weights))
        return self._ids.setdefault((variable, padded, misread, key), len(self._ids))

    def add_measurement(self, hidden: int, name: str, weights: tuple[float, ...]) -> int:
        """A value that rules out no state of the hidden variable. A network's table gives its likelihood."""
        value = self.add(hidden, (1.0,) * self._study.shape[hidden], False, (name, weights))
        self.measured.setdefault(name, {})[value] = weights
        return value

    @property
    def variable(self) -> Ints:
        return np.array([variable for variable, *_ in self._ids])

    @property
    def weights(self) -> Floats:
        """`[value, state]`"""
        return np.array([weights for _, weights, *_ in self._ids])

    @property
    def misread(self) -> Bools:
        return np.array([misread for _, _, misread, _ in self._ids])

    @property
    def named(self) -> Ints:
        """The states that each value names."""
        return bits(self.weights > 0)

    @property
    def possible(self) -> Ints:
        """The true states that each value allows."""
        possible = self.weights > 0
        for k, (variable, weights, misread, _) in enumerate(self._ids):
            for true, read in self._study.variables[variable].misread_pairs if misread else ():
                possible[k, true] |= weights[read] > 0
        return bits(possible)


def bits(chosen: Bools) -> Ints:
    """Sets of states `[..., state]` as bit masks."""
    return np.asarray(chosen @ (1 << np.arange(chosen.shape[-1])))


def read_statements(study: Study, observations: Observations) -> tuple[tuple[str, ...], Instants, Statements, Values]:
    """The result does not depend on the order of the rows, or on repeats of them."""
    if observations.empty:
        raise InputError("there are no observations. Give at least one row.")
    patient, patients = _codes(observations["patient"])
    start = observations["start"].to_numpy(float)
    instants, first, last = _instants(patient, start, observations["end"].to_numpy(float))
    recorded, count = study.recorded, len(study.names)
    name, names = _codes(observations["variable"])
    variable = np.array([recorded.index(text) for text in names])[name]
    word, words = _codes(observations["kind"])
    kind = np.array([_KINDS[text] for text in words])[word, (last > first).astype(int)]
    kind[(kind == ENTERED) & (first == instants.first[patient])] = VERIFIED
    owner = np.array([*range(count), *(study.index(v.name) for v in study.hidden for _ in v.measurements)])
    measuring = variable >= count  # a reading, at the moment when it became known
    first[measuring] = last[measuring] = np.where(kind > HELD, last, first)[measuring]
    kind[measuring] = READ

    values = Values(study)
    text, texts = _codes(convert_observations_to_bands(recorded.variables, observations)["value"])
    said, distinct = pd.factorize((text * len(owner) + variable) * 2 + (kind == READ), sort=True)
    ids = []
    for code in distinct:
        t, v = divmod(code // 2, len(owner))
        weights, weighted = parse_value(recorded.variables[v], texts[t])
        if v < count:
            ids.append(values.add(int(v), weights, bool(code % 2) and not weighted))
        else:
            ids.append(values.add_measurement(int(owner[v]), recorded.names[v], weights))

    variable = owner[variable]
    rows = Statements(np.arange(len(kind)), variable, kind, first, last, np.array(ids)[said])
    place, content = variable * len(instants.time) + first, (last * len(ids) + rows.value) * 6 + kind
    order = np.lexsort((content, place))
    repeated = np.r_[False, (np.diff(place[order]) == 0) & (np.diff(content[order]) == 0)]
    return patients, instants, rows.where(order[~repeated]), values


def _codes(column: pd.Series) -> tuple[Ints, tuple[str, ...]]:
    """Indices into the column's sorted distinct texts."""
    codes, found = pd.factorize(column)
    texts, rank = np.unique(np.array([str(text) for text in found], object), return_inverse=True)
    return rank[codes], tuple(texts)


def _instants(patient: Ints, start: Floats, end: Floats) -> tuple[Instants, Ints, Ints]:
    """The instants, and those at which each row starts and ends."""
    spans = np.flatnonzero(~np.isnan(end))
    owner, time = np.r_[patient, patient[spans]], np.r_[start, end[spans]]
    order = np.lexsort((time, owner))
    owner, time = owner[order], time[order]
    opens = np.r_[True, np.diff(owner) > 0]
    longest = (time[np.r_[opens[1:], True]] - time[opens]).max()
    new = opens | np.r_[True, np.diff(time) > _SAME_INSTANT * longest]
    instant = np.empty(len(order), int)
    instant[order] = np.cumsum(new) - 1
    last = instant[: len(start)].copy()
    last[spans] = instant[len(start) :]
    return Instants(owner[new], time[new], np.flatnonzero(np.r_[opens[new], True])), instant[: len(start)], last


def reconcile(points: Statements, moment: Ints, allowed: Ints, values: Values) -> tuple[Statements, Bools, Ints]:
    """Where points of one moment cannot all be true, one of them is: they become a single "one of".

    `moment` is sorted, and indexes `allowed`, the states that other evidence leaves open.
    Returns the points, which of the given ones remain, and the rows that were merged.
    """
    if not len(moment):
        return points, np.zeros(0, bool), points.row
    opens = np.r_[True, np.diff(moment) > 0]
    heads, group = np.flatnonzero(opens), np.cumsum(opens) - 1
    agreed = np.bitwise_and.reduceat(values.possible[points.value], heads) & allowed[moment[heads]]
    clash = (agreed == 0) & (np.bincount(group) > 1)
    named = np.bitwise_or.reduceat(values.named[points.value], heads)[clash]
    misread = np.logical_or.reduceat(values.misread[points.value], heads)[clash]
    merged, which = np.unique(np.c_[points.variable[heads[clash]], named, misread], axis=0, return_inverse=True)
    width = values.weights.shape[1]
    ids = [values.add(int(v), tuple(float(mask >> x & 1) for x in range(width)), bool(m)) for v, mask, m in merged]
    value, kind = points.value.copy(), points.kind.copy()
    value[heads[clash]] = np.array(ids, int)[which]
    kind[heads[clash]] = np.minimum.reduceat(points.kind, heads)[clash]  # a jump only if all the sources say so
    kept = opens | ~clash[group]
    return replace(points, value=value, kind=kind).where(kept), kept, points.row[clash[group]]
