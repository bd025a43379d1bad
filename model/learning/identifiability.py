"""Find the states whose effects the observations do not identify."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from monro.model.arrays import Bools, Ints
from monro.model.inference.evidence import Evidence
from monro.model.inference.paths import Paths, spells
from monro.model.inference.statements import bits
from monro.model.model import Unidentified
from monro.model.variable import Variable

MIN_OVERLAP_SHARE = 0.5  # of a variable's records at which the other is recorded too, for a pair to be judged


class _RecordedStates(NamedTuple):
    """Bit masks of the states that the rows assert for one variable, or 0, at each distinct instant of the cohort."""

    at_instant: Ints
    until_next: Ints

    @property
    def masks(self) -> Ints:
        return np.concatenate(self)


def find_unidentified(evidence: Evidence, paths: Paths) -> tuple[Unidentified, ...]:
    """Return the states that no row asserts, and those that are collinear with another variable's states.

    `paths` only removes states with zero exposure time: a state that a sampler imputed does not count as recorded.
    """
    study = evidence.study
    recorded = _compute_recorded_states(evidence)
    findings = []
    for v, states in recorded.items():
        variable, visits = study.variables[v], spells(paths, evidence.start, evidence.marks.end, [v])
        exposed = np.bincount(visits.states[:, 0], visits.end - visits.start, variable.size) > 0
        if variable.name == study.outcome.name:  # follow-up ends on entry to an absorbing state
            exposed |= ~np.isin(range(variable.size), [origin for origin, _ in variable.jump_pairs])
        asserted = _unpack_masks(np.unique(states.masks), variable.size).any(axis=0)
        if not asserted.any():  # without rows, a therapy was never given, and any other variable is latent
            asserted[: 1 if variable.role == "therapy" else None] = True
        findings += [
            Unidentified.for_unrecorded_state(variable, x) for x in np.flatnonzero(~(asserted & exposed)).tolist()
        ]
    covariates = [v for v in recorded if study.names[v] != study.outcome.name]
    for a, b in combinations(covariates, 2):
        first, second = study.variables[a], study.variables[b]
        together = _compute_cooccurrence(recorded[a].masks, recorded[b].masks, (first.size, second.size))
        findings += _find_inseparable(first, second, together) + _find_inseparable(second, first, together.T)
    return tuple(findings)


def _compute_recorded_states(evidence: Evidence) -> dict[int, _RecordedStates]:
    """Return the asserted states of each variable that is not hidden. A window asserts its value over its length."""
    marks = evidence.marks
    is_new = np.r_[True, (np.diff(marks.time) != 0) | (np.diff(evidence.patient) != 0)]
    instant = np.cumsum(is_new) - 1
    layout_masks, value_masks = _compute_layout_masks(evidence), np.r_[evidence.values.named, 0]
    has_duration = marks.time[is_new] < marks.end[evidence.patient[is_new]]
    recorded = {}
    for v, variable in enumerate(evidence.study.variables):
        if variable.tendency_of or variable.measurements:
            continue
        mark_indices, all_states = np.flatnonzero(marks.variable == v), (1 << variable.size) - 1
        latest = mark_indices[np.searchsorted(instant[mark_indices], np.arange(len(has_duration)), "right") - 1]
        spans, points = layout_masks[marks.layout[latest]], value_masks[marks.value[mark_indices]]
        spans = np.where((spans == all_states) & (variable.size > 1), 0, spans)
        at_instant = np.zeros_like(spans)
        np.bitwise_or.at(at_instant, instant[mark_indices], np.where(points == all_states, 0, points))
        until_next = np.where(has_duration | (not variable.jump_pairs), spans, 0)
        recorded[v] = _RecordedStates(np.where(at_instant > 0, at_instant, until_next), until_next)
    return recorded


def _compute_layout_masks(evidence: Evidence) -> Ints:
    """Return, for each layout, the open states that would satisfy its window alone; failing that, all open states."""
    layouts = evidence.layouts
    entry = layouts.find[:, 0]  # [layout, state] the local state on arrival with an empty memory
    is_open = entry >= 0
    satisfies = is_open & (np.take_along_axis(layouts.closing, entry.clip(0).astype(int), axis=1) > 0)
    return np.where(satisfies.any(axis=1), bits(satisfies), bits(is_open))


def _compute_cooccurrence(first: Ints, second: Ints, shape: tuple[int, int]) -> Bools:
    """Return which states of two variables are recorded together; all true if their records seldom coincide."""
    overlaps = (first > 0) & (second > 0)
    if overlaps.sum() < MIN_OVERLAP_SHARE * min(np.count_nonzero(first), np.count_nonzero(second)):
        return np.ones(shape, bool)
    pairs = np.unique(first[overlaps].astype(np.uint64) << np.uint64(32) | second[overlaps].astype(np.uint64))
    first_masks, second_masks = (masks.astype(int) for masks in np.divmod(pairs, np.uint64(1 << 32)))
    return np.asarray(_unpack_masks(first_masks, shape[0]).T @ _unpack_masks(second_masks, shape[1]))


def _find_inseparable(variable: Variable, other: Variable, together: Bools) -> list[Unidentified]:
    """Return the states outside the first recorded state's connected component of the bipartite graph `together`.

    With additive effects, a contrast between two states is estimable if and only if they share a component.
    """
    reachable = np.linalg.matrix_power(together @ together.T, variable.size) @ together
    states = np.flatnonzero(together.any(axis=1)).tolist()
    return [
        Unidentified(variable.name, variable.states[x], "inseparable", other.name, other_states)
        for x in states
        if (reachable[x] != reachable[states[0]]).any()
        for other_states in [tuple(other.states[y] for y in np.flatnonzero(reachable[x]))]
    ]


def _unpack_masks(masks: Ints, state_count: int) -> Bools:
    return np.asarray(masks[:, None] >> np.arange(state_count) & 1 == 1)
