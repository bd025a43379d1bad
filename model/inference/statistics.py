"""Sufficient statistics: the expected time in each visited joint state, and the expected jumps out of it.

They add across patients, and those of any family are sums over them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
import pandas as pd

from monro.model.arrays import Bools, Floats, Ints
from monro.model.study import Study

TIME, FIRST = -1, -2  # events other than a jump: time spent in the state, and starting in it
STRIDE = 64  # a jump's event is `variable * STRIDE + target`


@dataclass(frozen=True, eq=False)
class FamilyStatistics:
    """One variable's statistics, for the visited configurations of some parents."""

    joint: Ints  # [configuration, variable]; only its parents' states mean anything
    time: Floats  # [configuration, state]
    exposure: Floats  # [configuration, jump] the time in the state that the jump leaves
    jumps: Floats  # [configuration, jump]


@dataclass(frozen=True, eq=False)
class Statistics:
    """Each entry says how much of an event befell a joint state."""

    states: Ints  # [entry, variable]
    event: Ints
    amount: Floats
    readings: Floats  # [value, true state]

    def where(self, chosen: Bools) -> Statistics:
        entries = np.flatnonzero(chosen)
        return Statistics(self.states.take(entries, axis=0), self.event[entries], self.amount[entries], self.readings)

    def family(self, study: Study, variable: int, parents: Sequence[int]) -> FamilyStatistics:
        own = self.where((self.event == TIME) | (self.event // STRIDE == variable))
        group, example = distinct([own.states[:, parent] for parent in parents], len(own.event))
        size = study.shape[variable]
        cell = (group * size + own.states[:, variable]) * (size + 1) + np.where(
            own.event == TIME, size, own.event % STRIDE
        )
        sums = _sums(cell, own.amount, len(example) * size * (size + 1)).reshape(-1, size, size + 1)
        origin, target = np.array(study.variables[variable].jump_pairs, int).reshape(-1, 2).T
        return FamilyStatistics(own.states[example], sums[:, :, size], sums[:, origin, size], sums[:, origin, target])

    def first(self, study: Study, scope: Sequence[int]) -> Floats:
        """The expected number of patients who begin in each state of these variables, as `[*their states]`."""
        chosen, sizes = np.flatnonzero(self.event == FIRST), [study.shape[v] for v in scope]
        cell = np.ravel_multi_index(tuple(self.states[chosen, v] for v in scope), sizes)
        return _sums(cell, self.amount[chosen], prod(sizes)).reshape(sizes)


def combine(parts: Sequence[Statistics], weights: Sequence[float]) -> Statistics:
    """The weighted sum, with no entry repeated."""
    states, event = np.concatenate([part.states for part in parts]), np.concatenate([part.event for part in parts])
    amount = np.concatenate([part.amount * weight for part, weight in zip(parts, weights, strict=True)])
    group, example = distinct([*states.T, event], len(event))
    readings = np.tensordot(weights, [part.readings for part in parts], 1)
    return Statistics(states.take(example, axis=0), event[example], _sums(group, amount, len(example)), readings)


def _sums(group: Ints, amount: Floats, groups: int) -> Floats:
    return np.asarray(np.bincount(group, amount, groups), float)


def distinct(columns: Sequence[Ints], length: int) -> tuple[Ints, Ints]:
    """A number for each row, equal for equal rows, and one row with each number. A 64-bit hash stands for a row."""
    key = np.zeros(length, np.int64)
    for column in columns:
        key *= 0x5851F42D4C957F2D
        key += column
    group, found = pd.factorize(key)
    example = np.empty(len(found), int)
    example[group] = np.arange(length)
    return group, example
