"""Where the mode lies, by a survey of the likelihood, and how sure that is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monro.model.arrays import Floats
from monro.model.learning.chances import Measuring, Misreading
from monro.model.learning.constraints import project
from monro.model.learning.information import Survey, block_diagonal, prior_derivatives
from monro.model.learning.parameters import Parameters
from monro.model.learning.regression import Regression

_TRUSTED = 0.05  # a step assumes that at least this share of the information is observed
_RELIABLE = 0.7  # the share of a step that is taken to be right
_NEAR = 0.1  # squared standard errors from the mode, beside an allowance for Monte Carlo error
_MANY_JUMPS = 200  # behind a parameter that is judged on its own: with few, the likelihood is far from quadratic
_LITTLE_MISREADING = 0.015  # of all readings


@dataclass(frozen=True, eq=False)
class Newton:
    """`parameters` has the surveyed terms and values, and may have other priors."""

    parameters: Parameters[Regression]
    survey: Survey

    @cached_property
    def _prior(self) -> tuple[Floats, Floats]:
        return prior_derivatives(self.parameters)

    @cached_property
    def _curvature(self) -> Floats:
        return self.survey.whole.observed() + self._prior[1]

    @cached_property
    def _covariance(self) -> Floats:
        return np.linalg.inv(self._curvature)

    @cached_property
    def _steps(self) -> Floats:
        """To the mode, by each of the two independent gradients."""
        return np.array([self._step(gradient, self._curvature) for gradient in self.survey.whole.gradients])

    def _step(self, gradient: Floats, curvature: Floats) -> Floats:
        (limits, origin), vector = self._bounds, self.parameters.vector
        mode = vector + np.linalg.solve(curvature, gradient + self._prior[0])
        return project(mode - origin, curvature, limits) + origin - vector

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        """The order constraints and the misreading bounds, as `limits @ (vector - origin) <= 0`."""
        bounds: list[tuple[Floats, Floats]] = [(f.limits, np.zeros(f.values.size)) for f in self.parameters.families]
        bounds += [table.build_bounds() for table in (*self.parameters.starts, *self.parameters.misreadings)]
        return block_diagonal([limits for limits, _ in bounds]), np.concatenate([origin for _, origin in bounds])

    def _mean_product(self, one: Floats, other: Floats) -> float:
        """In squared standard errors, for each parameter that the data inform."""
        informed = len(one) - (self._covariance * self._prior[1]).sum()
        return float(one @ self._curvature @ other / max(informed, 10))

    @property
    def noise(self) -> float:
        """The Monte Carlo variance of the mode, as a share of the posterior's."""
        half_gap = (self._steps[0] - self._steps[1]) / 2
        return self._mean_product(half_gap, half_gap)

    @cached_property
    def _cautious_steps(self) -> Floats:
        curvature = self.survey.whole.observed(_TRUSTED) + self._prior[1]
        steps = np.array([self._step(gradient, curvature) for gradient in self.survey.whole.gradients])
        return np.hstack([own.T / abs(own.mean(axis=1)).max(initial=1) for own in self.parameters.split(steps.T)])

    def stepped(self) -> Parameters[Regression]:
        return self.parameters.with_vector(self.parameters.vector + self._cautious_steps.mean(axis=0))

    @cached_property
    def near(self) -> bool:
        """Whether the step ends close to the mode: on average, and in each of the outcome's rates with many jumps."""
        left, study = self._steps - _RELIABLE * self._cautious_steps, self.parameters.study
        own = self.parameters.places[study.index(study.outcome.name)]
        errors, firm = np.sqrt(np.diag(self._covariance))[own], np.diag(self.survey.whole.complete)[own] > _MANY_JUMPS
        (one, other), gaps = left[:, own] / errors, (self._steps[0] - self._steps[1])[own] / errors / 2
        each = not firm.any() or (one * other)[firm].max() < _NEAR + 20 * np.mean(gaps**2)
        return bool(each and self._mean_product(*left) < _NEAR + self.noise)

    def misreadings(self) -> tuple[Misreading, ...]:
        """Misreading is taken as absent where the data show none, and would have shown even a little.

        An estimate cannot fall below zero, so on clean readings its noise alone would slow all the fitted rates.
        """
        places = self.parameters.places[2 * len(self.parameters.families) :]
        result: list[Misreading] = []
        for table, own in zip(self.parameters.misreadings, places, strict=True):
            if isinstance(table, Measuring):
                result.append(table)
                continue
            counts = table.counts(self.survey.statistics)
            wrong = counts - np.diag(np.diag(counts))
            # The gradient of the log of the share that is misread.
            slope = (wrong - np.diag(wrong.sum(axis=1))).ravel() / np.maximum(wrong.sum(), 1e-9)
            now, step = wrong.sum() / np.maximum(counts.sum(), 1), slope @ self._steps.mean(axis=0)[own]
            flatter = max(1 + min(step, 0), 0.5)  # the likelihood is quadratic in the share, not in its log
            share = now * (1 + step / flatter)
            error = now * np.sqrt(slope @ self._covariance[np.ix_(own, own)] @ slope / flatter)
            clean = counts.sum() > 5 / _LITTLE_MISREADING and share < min(3 * error, _LITTLE_MISREADING - 2 * error)
            result.append(table.as_absent() if clean and not self.parameters.families[0].prior.flat else table)
        return tuple(result)
