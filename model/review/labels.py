"""Cases, their labels by rules, the queue for review, and the final labels as evidence."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Literal

import numpy as np
import pandas as pd
from msgspec import Struct

from monro.model.arrays import Ints
from monro.model.errors import InputError
from monro.model.evaluation.readings import states_of
from monro.model.records.observations import Observations, from_rows
from monro.model.study import Study
from monro.model.variable import Variable
lazy from monro.model.review.clusters import cluster  # the first page need not wait for scipy's optimisers

NONE = -1  # no label, or no reading
Comparison = Literal["at most", "at least", "exactly"]
_CONTROLS, _FEWEST_CONTROLS = 0.25, 10  # agreeing cases in the queue, for each disputed one
_DOUBT = 0.05  # the likelihood that a label leaves to each other state


class Condition(Struct, frozen=True):
    measurement: str
    comparison: Comparison
    state: int


class Rule(Struct, frozen=True):
    """The label of a case that meets all the conditions."""

    label: int
    conditions: tuple[Condition, ...]


class Case(Struct, frozen=True):
    """A patient; or, if the hidden variable can change, a patient's day."""

    patient: str
    day: int | None  # from 1
    time: float  # of its first measurement
    read: tuple[int, ...]  # [measurement] the median state, or NONE
    rules: int
    clusters: int

    @property
    def agreed(self) -> bool:
        return self.rules == self.clusters


def label_cases(study: Study, observations: Observations, hidden: Variable, rules: Sequence[Rule]) -> list[Case]:
    keys, times, counts = _cases(study, observations, hidden)
    read = np.column_stack([_median(own) for own in counts])
    ruled = by_rules(hidden, read, rules)
    clustered = cluster(hidden, counts, ruled)
    columns = zip(keys, times, read.tolist(), ruled.tolist(), clustered.tolist(), strict=True)
    return [Case(patient, day or None, time, tuple(row), a, b) for (patient, day), time, row, a, b in columns]


def _cases(
    study: Study, observations: Observations, hidden: Variable
) -> tuple[list[tuple[str, int]], list[float], list[Ints]]:
    """Each case's patient and day, its time, and for each measurement its readings as `[case, state]`."""
    names = [one.name for one in hidden.measurements]
    rows = observations[observations["variable"].isin(names)]
    if rows.empty:
        raise InputError(f"the cohort has no rows of {', '.join(names)}, so there is nothing to label. Import them.")
    elapsed = rows["start"] - rows["patient"].map(observations.groupby("patient")["start"].min()).astype(float)
    day = (elapsed * study.hours_per_unit // 24 + 1).astype(int) * (hidden.role != "baseline")
    groups = rows.assign(patient=rows["patient"].astype(str), day=day).groupby(["patient", "day"])
    case, times = groups.ngroup().to_numpy(), groups["start"].min()
    counts = []
    for one in hidden.measurements:
        own, table = (rows["variable"] == one.name).to_numpy(), np.zeros((len(times), one.size + 1), int)
        np.add.at(table, (case[own], states_of(one, rows[own])), 1)
        counts.append(table[:, :-1])  # the last column took the readings that name no single state
    return times.index.tolist(), times.tolist(), counts


def _median(counts: Ints) -> Ints:
    total = counts.sum(axis=1)
    return np.where(total > 0, (2 * counts.cumsum(axis=1) >= total[:, None]).argmax(axis=1), NONE)


def by_rules(hidden: Variable, read: Ints, rules: Sequence[Rule]) -> Ints:
    """The first rule that a case meets labels it. If it meets none, the rules abstain."""
    names, labels = [one.name for one in hidden.measurements], np.full(len(read), NONE)
    compare = {"at most": np.less_equal, "at least": np.greater_equal, "exactly": np.equal}
    for rule in rules:
        met = labels == NONE
        for condition in rule.conditions:
            states = read[:, names.index(condition.measurement)]
            met &= (states != NONE) & compare[condition.comparison](states, condition.state)
        labels[met] = rule.label
    return labels


def queue(cases: Sequence[Case], rng: np.random.Generator) -> list[int]:
    """The cases to review: all that are disputed, shuffled with a sample of those that are not."""
    agreed = np.array([case.agreed for case in cases])
    controls = max(ceil(_CONTROLS * (~agreed).sum()), _FEWEST_CONTROLS)
    chosen = np.r_[np.flatnonzero(~agreed), rng.permutation(np.flatnonzero(agreed))[:controls]]
    return list(rng.permutation(chosen).tolist())


def final_labels(cases: Sequence[Case], reviewed: Mapping[int, int]) -> list[int]:
    """The reviewer's label; else the one on which rules and clusters agree; else none."""
    return [reviewed.get(k, case.rules if case.agreed else NONE) for k, case in enumerate(cases)]


def with_labels(
    observations: Observations, hidden: Variable, cases: Sequence[Case], labels: Sequence[int]
) -> Observations:
    """Labels become the hidden variable's only rows. They are strong evidence, but can be wrong."""
    values = [
        "|".join(f"{state}:{1 if k == label else _DOUBT}" for k, state in enumerate(hidden.states))
        for label in range(hidden.size)
    ]
    rows = [
        (case.patient, hidden.name, values[label], case.time, None, "")
        for case, label in zip(cases, labels, strict=True)
        if label != NONE
    ]
    kept = observations[observations["variable"] != hidden.name]
    return pd.concat([kept, from_rows(rows, "labels")], ignore_index=True) if rows else kept
