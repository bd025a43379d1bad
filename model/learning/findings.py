"""Where a fit and the experts differ. Nothing here changes a rate."""

import numpy as np

from monro.model.inference.statistics import Statistics
from monro.model.learning.constraints import constraint_rows
from monro.model.learning.design import tilt
from monro.model.learning.regression import Regression
from monro.model.model import Contradiction, Override
from monro.model.network import Network

_NO_EFFECT = 1e-6


def overrides(family: Regression) -> list[Override]:
    """The rates that an order constraint holds at its bound."""
    child = family.study.variables[family.variable]
    return [
        Override(constraint.parent, constraint.state, child.name, (child.states[i], child.states[j]))
        for constraint, jump, row in constraint_rows(family.study, family.variable, family.rows, family.values.shape)
        for i, j in [child.jump_pairs[jump]]
        if row @ family.values.ravel() > -_NO_EFFECT
    ]


def contradictions(network: Network, statistics: Statistics) -> list[Contradiction]:
    """A parent's state raises a child if, against its first state, it favours upward jumps over downward ones.

    That is its log rate ratio, signed by direction and averaged over the jumps in the data.
    """
    study, found = network.study, []
    for expectation in study.expected:
        parent, child = study.index(expectation.parent), study.index(expectation.child)
        family = network.families[child]
        if parent not in family.parents:
            continue
        data = statistics.family(study, child, family.parents)
        weights = data.jumps * tilt(study.variables[child]) / max(float(data.jumps.sum()), 1)
        levels = []
        for state in range(study.shape[parent]):
            joint = np.where(np.arange(len(study.shape)) == parent, state, data.joint)
            levels.append((weights * np.log(family.rates(joint))).sum())
        against = 1 if expectation.direction == "lowers" else -1
        found += [
            Contradiction(expectation.parent, name, expectation.child, expectation.direction)
            for name, level in zip(study.variables[parent].states, levels, strict=True)
            if against * (level - levels[0]) > _NO_EFFECT
        ]
    return found
