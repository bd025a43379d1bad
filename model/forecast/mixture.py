"""Weighted joint states: the one form in which a start, an occupancy or a forecast's exposure is passed around."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod

import numpy as np

from monro.model.arrays import Bools, Floats, Ints
from monro.model.network import configurations


@dataclass(frozen=True, eq=False)
class Mixture:
    """Either every joint state with its weight, or a sample, in which states may repeat."""

    states: Ints  # [n, variable]
    weights: Floats  # [n]

    @staticmethod
    def from_array(array: Floats) -> Mixture:
        """From an array with one axis for each variable."""
        return Mixture(_every_state(array.shape), np.maximum(array, 0).ravel())

    def to_array(self, shape: tuple[int, ...], scope: tuple[int, ...] | None = None) -> Floats:
        """The total weight of each state of the variables in `scope`, or of all, with an axis for each."""
        scope = tuple(range(len(shape))) if scope is None else scope
        sizes = [shape[v] for v in scope]
        return np.bincount(cells(shape, scope, self.states), self.weights, prod(sizes)).astype(float).reshape(sizes)

    def where(self, kept: Bools) -> Mixture:
        """The distribution given that the state is one of these."""
        return Mixture(self.states.compress(kept, axis=0), self.weights[kept] / self.weights[kept].sum())

    def assigned(self, values: Mapping[int, int]) -> Mixture:
        states = self.states.copy()
        states[:, list(values)] = list(values.values())
        return Mixture(states, self.weights)

    def sample(self, count: int, rng: np.random.Generator) -> Ints:
        """Joint states `[count, variable]`, by systematic sampling."""
        cumulative = np.cumsum(self.weights)
        points = (np.arange(count) + rng.random()) / count * cumulative[-1]
        return np.asarray(self.states[np.searchsorted(cumulative, points)])


def cells(shape: tuple[int, ...], scope: Sequence[int], joint: Ints) -> Ints:
    """One number for each combination of the states of the variables in `scope`, the last varying fastest."""
    numbers = np.zeros(len(joint), int)
    for v in scope:
        numbers *= shape[v]
        numbers += joint[:, v]
    return numbers


@lru_cache(maxsize=4)
def _every_state(shape: tuple[int, ...]) -> Ints:
    return configurations(shape, tuple(range(len(shape))))
