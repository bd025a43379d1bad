"""All the parameters of a fit, as one value."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.inference.evidence import Evidence
from monro.model.inference.feasibility import even_misreading
from monro.model.inference.statistics import Statistics
from monro.model.learning.chances import Measuring, Misreading, Start
from monro.model.learning.design import Scope
from monro.model.learning.prior import Prior
from monro.model.learning.regression import Regression
from monro.model.learning.table import Table
from monro.model.measuring import guessed_table
from monro.model.network import Network
from monro.model.study import Study
from monro.model.variable import Variable

_NO_PSEUDO_COUNT = 1e-9
_MISREADING_PSEUDO_COUNTS = (0.05, 2.0)  # for a wrong reading, and a right one
_MEASURING_PSEUDO_COUNT = 3.0  # for each hidden state
_FIRST_MISREADING = 0.015


@dataclass(frozen=True, eq=False)
class Parameters[Rates: (Regression, Table)]:
    families: tuple[Rates, ...]
    starts: tuple[Start, ...]
    misreadings: tuple[Misreading, ...]

    @property
    def study(self) -> Study:
        """The variables; the families, and not its graph, say which edges there are."""
        return self.families[0].study

    @property
    def parts(self) -> tuple[Rates | Start | Misreading, ...]:
        parts: tuple[Any, ...] = self.families + self.starts + self.misreadings
        return parts

    def with_parts(self, parts: Sequence[Any]) -> Self:
        count = len(self.families)
        return type(self)(tuple(parts[:count]), tuple(parts[count : 2 * count]), tuple(parts[2 * count :]))

    @property
    def vector(self) -> Floats:
        return np.concatenate([part.values.ravel() for part in self.parts])

    def split(self, array: Floats) -> list[Floats]:
        """An array whose first axis follows `vector`, part by part."""
        return np.split(array, np.cumsum([part.values.size for part in self.parts])[:-1])

    @property
    def places(self) -> list[Ints]:
        """Where each part is in `vector`."""
        return [own.astype(int) for own in self.split(np.arange(len(self.vector), dtype=float))]

    def with_vector(self, vector: Floats) -> Self:
        return self.with_parts([p.with_values(v) for p, v in zip(self.parts, self.split(vector), strict=True)])

    def maximised(self, statistics: Statistics) -> tuple[Self, float]:
        """The M-step, and its squared length in the standard errors of complete data."""
        parts, lengths = zip(*(part.maximised(statistics) for part in self.parts), strict=True)
        return self.with_parts(parts), max(sum(lengths), 0.0)

    def log_prior(self) -> float:
        return sum(part.log_prior() for part in self.parts)

    def network(self) -> Network:
        families, initial = tuple(f.family() for f in self.families), tuple(s.initial() for s in self.starts)
        misread = {m.variable: m.probabilities for m in self.misreadings if not isinstance(m, Measuring)}
        measured = {m.name: m.probabilities for m in self.misreadings if isinstance(m, Measuring)}
        return Network(self.study, families, initial, misread, measured)


def count_parameters(parameters: Parameters[Regression], evidence: Evidence, full_tables: bool) -> int:
    """Return the number of free parameters of the likelihood given the rows at each patient's first instant.

    An initial distribution counts only if those rows leave its variable's state uncertain for some patient.
    """
    shape, marks = parameters.study.shape, evidence.marks
    rate_count = sum(
        prod(shape[parent] for parent in family.parents) * family.values.shape[1] if full_tables else family.values.size
        for family in parameters.families
    )
    is_first = marks.time == evidence.start[evidence.patient]
    uncertain = set(marks.variable[is_first & (np.bitwise_count(evidence.allowed) > 1)].tolist())
    tables = [start.prior for start in parameters.starts if start.variable in uncertain]
    tables += [table.prior for table in parameters.misreadings if not table.absent]
    return rate_count + sum(int(np.count_nonzero(prior)) - len(prior) for prior in tables)


def blank_parameters(evidence: Evidence, flat: bool) -> Parameters[Regression]:
    """The study's graph without any effects. The rates follow the length of a stay, and so the time unit."""
    study, prior = evidence.study, Prior(-np.log(evidence.stays.mean()), flat)
    variables = range(len(study.names))
    families = tuple(blank_regression(study, v, study.parents(v), prior) for v in variables)
    misreadings = tuple(_blank_misreading(evidence, v, flat) for v in variables if study.variables[v].misread_pairs)
    misreadings += tuple(
        _blank_measuring(evidence, v, one) for v in variables for one in study.variables[v].measurements
    )
    return Parameters(families, tuple(blank_start(study, v, (), flat) for v in variables), misreadings)


def blank_regression(study: Study, variable: int, parents: Sequence[int], prior: Prior) -> Regression:
    base = np.full((1, len(study.variables[variable].jump_pairs)), prior.centre)
    return Regression(study, variable, base, ((),), prior).with_scopes(((), *((parent,) for parent in parents)))


def blank_start(study: Study, variable: int, parents: Scope, flat: bool) -> Start:
    shape = (prod(study.shape[parent] for parent in parents), study.shape[variable])
    return Start(study, variable, np.zeros(shape), np.full(shape, _NO_PSEUDO_COUNT if flat else 1 / shape[1]), parents)


def _blank_measuring(evidence: Evidence, hidden: int, measurement: Variable) -> Measuring:
    """The guess takes the fit off the saddle on which all hidden states are alike, and ties each state to its name."""
    guess = guessed_table(evidence.study.variables[hidden], measurement)
    prior = _MEASURING_PSEUDO_COUNT * guess
    table = Measuring(evidence.study, hidden, np.zeros_like(guess), prior, evidence.values, name=measurement.name)
    return table.with_odds(guess)


def _blank_misreading(evidence: Evidence, variable: int, flat: bool) -> Misreading:
    odds = even_misreading(evidence.study.variables[variable], _FIRST_MISREADING)
    wrong, right = (_NO_PSEUDO_COUNT,) * 2 if flat else _MISREADING_PSEUDO_COUNTS
    prior = np.where(np.eye(len(odds)), right, wrong * (odds > 0))
    return Misreading(evidence.study, variable, np.zeros_like(odds), prior, evidence.values).with_odds(odds)
