"""Experts' order constraints, as linear bounds on a regression's coefficients."""

from collections.abc import Iterator, Mapping

import numpy as np
lazy from scipy.optimize import nnls  # slow to import, and few studies have constraints

from monro.model.arrays import Floats
from monro.model.knowledge import OrderConstraint
from monro.model.learning.design import Scope, contrasts
from monro.model.study import Study


def constrained_parents(study: Study, child: int) -> set[int]:
    """These take part in no interaction, so that their order holds in every configuration."""
    return {study.index(c.parent) for c in study.constraints if c.child == study.names[child]}


def constraint_rows(
    study: Study, child: int, terms: Mapping[Scope, slice], shape: tuple[int, ...]
) -> Iterator[tuple[OrderConstraint, int, Floats]]:
    """For each constrained jump, a row `r` such that `r @ coefficients <= 0`."""
    for constraint in study.constraints:
        parent, scope = study[constraint.parent], (study.index(constraint.parent),)
        if constraint.child == study.names[child] and scope in terms:
            state, against = contrasts(parent)[list(constraint.states(parent))]
            for jump in constraint.jump_indices(study.variables[child]):
                row = np.zeros(shape)
                row[terms[scope], jump] = state - against if constraint.never == "raises" else against - state
                yield constraint, jump, row.ravel()


def project(point: Floats, metric: Floats, limits: Floats) -> Floats:
    """The nearest point with `limits @ point <= 0`. The dual problem is non-negative least squares."""
    if not len(limits) or (limits @ point <= 0).all():
        return point
    root = np.linalg.cholesky(metric)
    multipliers, _ = nnls(np.linalg.solve(root, limits.T), root.T @ point)
    return np.asarray(point - np.linalg.solve(metric, limits.T @ multipliers))
