"""Pooled rates: each log rate is a sum of effects, fitted by Poisson regression on the statistics."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.inference.statistics import FamilyStatistics, Statistics
from monro.model.learning.constraints import constraint_rows, project
from monro.model.learning.design import Scope, coding, features, width
from monro.model.learning.parts import SmoothPart
from monro.model.learning.prior import Prior
from monro.model.network import Family, Term

_LONGEST_RISE = 1.5  # of any log rate in one Newton step


@dataclass(frozen=True, eq=False)
class Regression(SmoothPart):
    """`values` is `[feature, jump]`, term after term. The first term is the base rates."""

    scopes: tuple[Scope, ...]
    prior: Prior

    @property
    def parents(self) -> tuple[int, ...]:
        return tuple(sorted({parent for scope in self.scopes for parent in scope}))

    @cached_property
    def rows(self) -> dict[Scope, slice]:
        """Each term's features."""
        bounds = accumulate((width(self.study, scope) for scope in self.scopes), initial=0)
        return {scope: slice(a, b) for scope, (a, b) in zip(self.scopes, pairwise(bounds), strict=True)}

    def places(self, scopes: tuple[Scope, ...]) -> Ints:
        """Where these terms are in the flattened values."""
        index = np.arange(self.values.size).reshape(self.values.shape)
        return np.concatenate([index[self.rows[scope]].ravel() for scope in scopes])

    def with_scopes(self, scopes: tuple[Scope, ...]) -> Self:
        """New terms start without an effect."""
        blocks = [
            self.values[self.rows[s]] if s in self.rows else np.zeros((width(self.study, s), self.values.shape[1]))
            for s in scopes
        ]
        return replace(self, scopes=scopes, values=np.vstack(blocks))

    def family(self, loadings: Floats | None = None) -> Family:
        """`loadings` is `[flattened value, component]`."""

        def per_state(scope: Scope, array: Floats) -> Floats:
            expanded = np.tensordot(coding(self.study, scope), array[self.rows[scope]], 1)
            return expanded.reshape(*(self.study.shape[parent] for parent in scope), *array.shape[1:])

        errors = None if loadings is None else loadings.reshape(*self.values.shape, loadings.shape[-1])
        return Family(
            tuple(
                Term(scope, np.exp(per_state(scope, self.values)), None if errors is None else per_state(scope, errors))
                for scope in self.scopes
            )
        )

    @cached_property
    def centre(self) -> Floats:
        """The prior's mean."""
        centre = np.zeros_like(self.values)
        centre[0] = self.prior.centre
        return centre.ravel()

    @cached_property
    def precision(self) -> Floats:
        count, jumps = self.values.shape
        blocks, diagonal = np.zeros((count, jumps, count, jumps)), np.arange(count)
        for scope, rows in self.rows.items():
            blocks[diagonal[rows], :, diagonal[rows]] = self.prior.precision(self.study.variables[self.variable], scope)
        return blocks.reshape(self.values.size, self.values.size)

    @property
    def usual_precision(self) -> Floats:
        """The prior's precision under the usual widths."""
        return replace(self, prior=Prior(self.prior.centre)).precision

    def log_prior(self) -> float:
        offset = self.values.ravel() - self.centre
        return float(-offset @ self.precision @ offset / 2)

    def prior_derivatives(self) -> tuple[Floats, Floats]:
        return self.precision @ (self.centre - self.values.ravel()), self.precision

    def derivatives(self, statistics: Statistics) -> tuple[Floats, Floats]:
        data = statistics.family(self.study, self.variable, self.parents)
        design = features(self.study, self.scopes, data.joint)
        return _derivatives(design, data, data.exposure * np.exp(design @ self.values))

    @cached_property
    def limits(self) -> Floats:
        """The order constraints, as `limits @ flattened values <= 0`."""
        rows = [row for _, _, row in constraint_rows(self.study, self.variable, self.rows, self.values.shape)]
        return np.reshape(rows, (len(rows), self.values.size))

    def newton_step(self, gradient: Floats, information: Floats, start: Floats) -> Floats:
        """From flattened values `start` to the mode under a quadratic likelihood, within the order constraints."""
        curvature = information + self.precision
        mode = start + np.linalg.solve(curvature, gradient + self.precision @ (self.centre - start))
        return project(mode, curvature, self.limits) - start

    def maximised(self, statistics: Statistics) -> tuple[Self, float]:
        if not self.values.size:
            return self, 0.0
        data = statistics.family(self.study, self.variable, self.parents)
        design, values = features(self.study, self.scopes, data.joint), self.values
        for _ in range(50):
            expected = data.exposure * np.exp(design @ values)
            gradient, information = _derivatives(design, data, expected)
            step = self.newton_step(gradient, information, values.ravel()).reshape(values.shape)
            change = design @ step
            share = _LONGEST_RISE / change.max(where=expected > 0, initial=_LONGEST_RISE)
            values = values + share * step
            if share == 1 and (expected * (change * change) ** 2).sum() < 0.1:  # what is left, to fourth order
                break
        moved = (values - self.values).ravel()
        return replace(self, values=values), float(moved @ (information + self.precision) @ moved)


def _derivatives(design: Floats, data: FamilyStatistics, expected: Floats) -> tuple[Floats, Floats]:
    count, jumps = design.shape[1], expected.shape[1]
    information = np.zeros((count, jumps, count, jumps))
    for jump in range(jumps):
        exposed = np.flatnonzero(expected[:, jump])
        weighted = design.T.take(exposed, axis=1)
        weighted *= np.sqrt(expected[exposed, jump])
        information[:, jump, :, jump] = weighted @ weighted.T
    return (design.T @ (data.jumps - expected)).ravel(), information.reshape(count * jumps, count * jumps)
