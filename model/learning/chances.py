"""Tables of probabilities: the state at the first instant, and what is read of a true state."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.inference.statements import Values
from monro.model.inference.statistics import Statistics
from monro.model.learning.design import Scope, cells
from monro.model.learning.parts import SmoothPart
from monro.model.network import Initial
from monro.model.reading.misreading import MAX_MISREADING_ODDS


@dataclass(frozen=True, eq=False)
class Chances(SmoothPart):
    """`values` is `[row, column]` of log odds, with a Dirichlet prior."""

    prior: Floats  # [row, column] pseudo-counts; 0 where the probability is 0

    def counts(self, statistics: Statistics) -> Floats:
        raise NotImplementedError

    @cached_property
    def probabilities(self) -> Floats:
        odds = np.exp(self.values - self.values.max(axis=1, keepdims=True)) * (self.prior > 0)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def with_odds(self, odds: Floats) -> Self:
        return replace(self, values=self._log(odds / odds.sum(axis=1, keepdims=True)))

    def maximised(self, statistics: Statistics) -> tuple[Self, float]:
        counts = self.counts(statistics) + self.prior
        fitted = self.with_odds(self._constrain_counts(counts))
        return fitted, float(2 * (counts * (fitted.values - self._log(self.probabilities))).sum())

    def _constrain_counts(self, counts: Floats) -> Floats:
        """Return odds that maximise the multinomial likelihood of `counts` within the table's bounds."""
        return counts

    def build_bounds(self) -> tuple[Floats, Floats]:
        """Return `limits` and `origin`, such that the flattened values must have `limits @ (values - origin) <= 0`."""
        return np.zeros((0, self.values.size)), np.zeros(self.values.size)

    def log_prior(self) -> float:
        return float((self.prior * self._log(self.probabilities)).sum())

    def score(self, counts: Floats) -> Floats:
        """The gradient for counts `[..., row, column]`, as `[..., flattened value]`."""
        surplus = counts - counts.sum(axis=-1, keepdims=True) * self.probabilities
        return np.asarray(surplus.reshape(*counts.shape[:-2], -1))

    def derivatives(self, statistics: Statistics) -> tuple[Floats, Floats]:
        return self._derivatives(self.counts(statistics))

    def prior_derivatives(self) -> tuple[Floats, Floats]:
        return self._derivatives(self.prior)

    def _derivatives(self, counts: Floats) -> tuple[Floats, Floats]:
        p, (rows, columns) = self.probabilities, self.values.shape
        blocks = counts.sum(axis=1)[:, None, None] * p[:, :, None] * (np.eye(columns) - p[:, None, :])
        information = np.einsum("rs,rij->risj", np.eye(rows), blocks)
        return self.score(counts), information.reshape(p.size, p.size)

    def _log(self, probabilities: Floats) -> Floats:
        return np.log(np.where(self.prior > 0, probabilities, 1))


@dataclass(frozen=True, eq=False)
class Start(Chances):
    """A variable's first state, with a row for each configuration of some others then."""

    parents: Scope

    def counts(self, statistics: Statistics) -> Floats:
        return statistics.first(self.study, (*self.parents, self.variable)).reshape(self.values.shape)

    def counts_by_patient(self, initial: Ints) -> Floats:
        cell = cells(self.study, (*self.parents, self.variable), initial)
        return np.eye(self.values.size)[cell].reshape(-1, *self.values.shape)

    def initial(self) -> Initial:
        return Initial(self.parents, self.probabilities.reshape(*(self.study.shape[p] for p in self.parents), -1))


@dataclass(frozen=True, eq=False)
class Misreading(Chances):
    """P(read | true) as `[true, read]`. No wrong reading has odds above `MAX_MISREADING_ODDS` against the right one."""

    said: Values
    absent: bool = False

    def as_absent(self) -> Self:
        """With a prior so strong that a reading is wrong only where nothing else is possible."""
        if self.absent:
            return self
        prior = np.where(np.eye(len(self.prior)), 1e7, np.sign(self.prior))
        return replace(self, prior=prior, absent=True).with_odds(prior)

    def _get_bounded_pairs(self) -> tuple[tuple[int, int], ...]:
        """Return the (true, read) entries whose odds against (true, true) are bounded."""
        return self.study.variables[self.variable].misread_pairs

    def _constrain_counts(self, counts: Floats) -> Floats:
        """Pool each row's violating entries with its diagonal, the largest first, as in isotonic regression."""
        odds = counts.copy()
        for true in range(len(counts)):
            bounded, pooled = [read for row, read in self._get_bounded_pairs() if row == true], list[int]()
            for read in sorted(bounded, key=lambda read: -counts[true, read]):
                if counts[true, read] > MAX_MISREADING_ODDS * odds[true, true]:
                    pooled.append(read)
                    odds[true, true] = counts[true, [true, *pooled]].sum() / (1 + MAX_MISREADING_ODDS * len(pooled))
                    odds[true, pooled] = MAX_MISREADING_ODDS * odds[true, true]
        return odds

    def build_bounds(self) -> tuple[Floats, Floats]:
        pairs = self._get_bounded_pairs()
        limits = np.zeros((len(pairs), *self.values.shape))
        for index, (true, read) in enumerate(pairs):
            limits[index, true, [read, true]] = 1, -1
        origin = -np.log(MAX_MISREADING_ODDS) * np.eye(*self.values.shape)
        return limits.reshape(len(pairs), self.values.size), origin.ravel()

    def clip_to_bounds(self) -> Self:
        values = self.values.copy()
        for true, read in self._get_bounded_pairs():
            values[true, read] = min(values[true, read], values[true, true] + np.log(MAX_MISREADING_ODDS))
        return replace(self, values=values)

    def counts(self, statistics: Statistics) -> Floats:
        return self.counts_of(statistics.readings)

    def counts_of(self, readings: Floats) -> Floats:
        """From `[..., value, true]`. A reading of "a or b" is shared out between them."""
        size, (chosen, weights) = len(self.values), self._read()
        shares = weights[:, None] * self.probabilities
        shares /= np.maximum(shares.sum(axis=2, keepdims=True), 1e-300)
        return np.asarray(np.einsum("...vt,vtr->...tr", readings[..., chosen, :size], shares))

    def _read(self) -> tuple[Ints, Floats]:
        """The values that this table explains, and what each says was read, as `[value, read]`."""
        chosen = np.flatnonzero(self.said.misread & (self.said.variable == self.variable))
        return chosen, self.said.weights[chosen, : len(self.values)]


@dataclass(frozen=True, eq=False)
class Measuring(Misreading):
    """P(read | hidden state) for one measurement of a hidden variable."""

    name: str = ""

    def _get_bounded_pairs(self) -> tuple[tuple[int, int], ...]:
        return ()

    def _read(self) -> tuple[Ints, Floats]:
        read = self.said.measured.get(self.name, {})
        return np.array(list(read), int), np.reshape(list(read.values()), (len(read), self.values.shape[1]))
