"""The prior on a family's effects: centred on zero, with widths that the data choose."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from monro.model.arrays import Floats
from monro.model.learning.design import Scope, tilt
from monro.model.learning.deviations import Deviation
from monro.model.variable import Variable

BASE_WIDTH = 3.0  # of log base rates, around one jump a stay
FLAT = 1e-6  # the precision that stands for no prior: it only settles what the data leave open

# An effect on a variable's jumps is a sum of patterns. It may tilt them (up faster, down slower), speed all of them,
# act on the upward or the downward ones alone, or act on each in its own way. These are their usual widths.
USUAL_WIDTHS = (0.5, 0.2, 0.25, 0.25, 0.15)
WIDTHS_VARY = 1.0  # between families, as a standard deviation of logs
SCALES_VARY = 0.4  # between the terms of one family
INTERACTION_SCALE = 0.7


@dataclass(frozen=True, eq=False)
class Prior:
    centre: float  # of the log base rates
    flat: bool = False
    widths: tuple[float, ...] = USUAL_WIDTHS
    scales: Mapping[Scope, float] = field(default_factory=dict)
    deviations: Mapping[Scope, Deviation] = field(default_factory=dict)

    def scale(self, scope: Scope) -> float:
        return self.scales.get(scope, usual_scale(scope))

    def precision(self, variable: Variable, scope: Scope) -> Floats:
        """`[jump, jump]`, for each feature of a term."""
        identity = np.eye(len(variable.jump_pairs))
        if self.flat or not scope:
            return identity * (FLAT if self.flat else BASE_WIDTH**-2)
        precision = _precision(variable, self.widths) / self.scale(scope) ** 2
        if scope not in self.deviations:
            return precision
        return np.linalg.solve(identity + precision @ self.deviations[scope].for_estimates, precision)

    def widen_for_intervals(self) -> Prior:
        """Return the prior with the deviations that intervals must allow for."""
        deviations = {scope: Deviation(wider, wider) for scope, (_, wider) in self.deviations.items()}
        return replace(self, deviations=deviations)


def usual_scale(scope: Scope) -> float:
    return INTERACTION_SCALE ** (len(scope) - 1)


def patterns(variable: Variable) -> Floats:
    """The covariance of each pattern, as `[pattern, jump, jump]`."""
    sign = tilt(variable)
    shared = [np.outer(pattern, pattern) for pattern in (sign, abs(sign), sign > 0, sign < 0)]
    return np.array([*shared, np.eye(len(sign))])


@lru_cache(256)
def _precision(variable: Variable, widths: tuple[float, ...]) -> Floats:
    return np.linalg.inv(np.tensordot(np.square(widths), patterns(variable), 1))
