"""One family's marginal likelihood, by Laplace's method: it scores sets of terms, and chooses the prior's widths."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
lazy from scipy.special import chdtrc  # slow to import, and only CTPC needs it

from monro.model.arrays import Floats, Ints
from monro.model.learning.design import Scope
from monro.model.learning.deviations import Deviation, estimate_deviation
from monro.model.learning.prior import SCALES_VARY, USUAL_WIDTHS, WIDTHS_VARY, Prior, patterns, usual_scale
from monro.model.learning.regression import Regression
from monro.model.study import Study

_LIFT = 1.0  # raises each log width by about its posterior variance: a width in doubt must not narrow the intervals


class TermFamily(Protocol):
    """One variable's parameters, grouped by term, under a normal prior."""

    @property
    def study(self) -> Study: ...
    @property
    def variable(self) -> int: ...
    @property
    def scopes(self) -> tuple[Scope, ...]: ...
    @property
    def parents(self) -> tuple[int, ...]: ...
    @property
    def values(self) -> Floats: ...
    @property
    def centre(self) -> Floats: ...
    @property
    def usual_precision(self) -> Floats: ...
    def places(self, scopes: tuple[Scope, ...]) -> Ints: ...


@dataclass(frozen=True, eq=False)
class Marginal[Wide: TermFamily = Regression]:
    """A quadratic log-likelihood around `wide`, which holds every term that may be asked about."""

    wide: Wide
    gradients: Floats  # [2, parameter] two independent estimates
    information: Floats  # as observed

    @cached_property
    def _pull(self) -> Floats:
        """The gradients at the prior's mean, where no term has an effect."""
        return self.gradients + self.information @ (self.wide.values.ravel() - self.wide.centre)

    @cached_property
    def _usual_precision(self) -> Floats:
        return self.wide.usual_precision

    def log_evidence(self, scopes: tuple[Scope, ...]) -> float:
        """Up to a constant, and under the usual widths, so that all edges are judged alike.

        The product of the two gradients, unlike the square of their mean, is not inflated by Monte Carlo error.
        """
        places = self.wide.places(scopes)
        both, (one, other) = np.ix_(places, places), self._pull[:, places]
        precision = self._usual_precision[both]
        curvature = self.information[both] + precision
        occam = np.linalg.slogdet(precision)[1] - np.linalg.slogdet(curvature)[1]
        return float(one @ np.linalg.solve(curvature, other) + occam) / 2

    @cached_property
    def noise(self) -> float:
        """The Monte Carlo variance of the coefficients, as a share of their posterior variance."""
        half_gap, curvature = (self.gradients[0] - self.gradients[1]) / 2, self.information + self._usual_precision
        informed = np.trace(np.linalg.solve(curvature, self.information))
        return float(abs(half_gap @ np.linalg.solve(curvature, half_gap)) / max(informed, 1))

    def p_value(self, given: tuple[Scope, ...], term: Scope) -> float:
        """A score test that a term has no effect beside the given ones.

        Directions count as far as the data inform them, and the sum is matched to a scaled chi-squared.
        """
        known, own = self.wide.places(given), self.wide.places((term,))
        across = self.information[np.ix_(own, known)]
        explained = np.linalg.solve((self.information + self._usual_precision)[np.ix_(known, known)], across.T)
        one, other = self._pull[:, own] - self._pull[:, known] @ explained
        variance = self.information[np.ix_(own, own)] - across @ explained
        weight = np.linalg.inv(variance + self._usual_precision[np.ix_(own, own)])
        mean, spread = np.trace(weight @ variance), np.trace(np.linalg.matrix_power(weight @ variance, 2))
        if spread <= 0:
            return 1.0
        return float(chdtrc(max(mean**2 / spread, 1), max(one @ weight @ other, 0) * mean / spread))

    def best_prior(self: Marginal, scopes: tuple[Scope, ...]) -> Prior:
        """The widths that the data favour, by damped Newton steps on their logs; then each parent's deviations."""
        prior, effects = replace(self.wide.prior, deviations={}), scopes[1:]
        if prior.flat or not effects:
            return prior
        usual = np.log([*USUAL_WIDTHS, *map(usual_scale, effects)])
        firmness = np.r_[[WIDTHS_VARY] * len(USUAL_WIDTHS), [SCALES_VARY] * len(effects)] ** -2
        for _ in range(40):
            logs = np.log([*prior.widths, *map(prior.scale, effects)])
            found, expected = self._spread(replace(self.wide, prior=prior).with_scopes(scopes))
            step = (found - expected + _LIFT - firmness * (logs - usual)) / (1.5 * (found + expected) + firmness)
            widths, scales = np.split(np.exp(logs + step), [len(USUAL_WIDTHS)])
            prior = replace(prior, widths=tuple(widths), scales=dict(zip(effects, scales, strict=True)))
            if abs(step).max() < 0.02:
                break
        return replace(prior, deviations=self._estimate_deviations(replace(self.wide, prior=prior).with_scopes(scopes)))

    def _estimate_deviations(self: Marginal, family: Regression) -> dict[Scope, Deviation]:
        """Return the deviation of each main effect of `family`, whose prior has none."""
        variable, shape = family.study.variables[family.variable], family.values.shape
        indices = self.wide.places(family.scopes)
        gain = np.linalg.solve(self.information[np.ix_(indices, indices)] + family.precision, family.precision).T
        score = (gain @ self._pull.mean(axis=0)[indices]).reshape(shape)
        information = (family.precision - gain @ family.precision).reshape(*shape, *shape)
        return {
            scope: estimate_deviation(
                variable, score[rows], information[rows, :, rows], family.precision[np.ix_(own, own)]
            )
            for scope, rows in family.rows.items()
            if len(scope) == 1 and score[rows].size
            for own in [family.places((scope,))]
        }

    def _spread(self: Marginal, family: Regression) -> tuple[Floats, Floats]:
        """For each pattern, then each term: the squared size of its fitted effects, and what the prior expects."""
        variable, (count, jumps) = family.study.variables[family.variable], family.values.shape
        places = self.wide.places(family.scopes)
        covariance = np.linalg.inv(self.information[np.ix_(places, places)] + family.precision)
        slope = (family.precision @ covariance @ self._pull.mean(axis=0)[places]).reshape(count, jumps)
        precisions = np.einsum("fifj->fij", family.precision.reshape(count, jumps, count, jumps))
        learned = (
            precisions
            - precisions @ np.einsum("fifj->fij", covariance.reshape(count, jumps, count, jumps)) @ precisions
        )
        shapes = np.square(family.prior.widths)[:, None, None] * patterns(variable)
        by_feature = np.array(
            [np.einsum("fi,pij,fj->fp", slope, shapes, slope), np.einsum("fij,pij->fp", learned, shapes)]
        )
        by_term = np.stack(
            [by_feature[:, family.rows[s]].sum(axis=1) * family.prior.scale(s) ** 2 for s in family.scopes[1:]], axis=1
        )
        found, expected = np.hstack([by_term.sum(axis=1), by_term.sum(axis=2)])
        return found, expected
