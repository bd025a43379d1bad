"""What all the groups of parameters have in common."""

from dataclasses import dataclass, replace
from typing import Self

from monro.model.arrays import Floats
from monro.model.inference.statistics import Statistics
from monro.model.study import Study


@dataclass(frozen=True, eq=False)
class Part:
    """Parameters of one variable, on a log scale, that an M-step fits apart from all others."""

    study: Study
    variable: int
    values: Floats

    def with_values(self, flat: Floats) -> Self:
        return replace(self, values=flat.reshape(self.values.shape))

    def clip_to_bounds(self) -> Self:
        """Return the part with its values moved inside its bounds, if it has any."""
        return self

    def maximised(self, statistics: Statistics) -> tuple[Self, float]:
        """The M-step, and its squared length in the standard errors of complete data."""
        raise NotImplementedError

    def log_prior(self) -> float:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class SmoothPart(Part):
    """A part that is small enough for second derivatives. Vectors and matrices follow the flattened `values`."""

    def derivatives(self, statistics: Statistics) -> tuple[Floats, Floats]:
        """The gradient of the log-likelihood, and the information that complete data would hold."""
        raise NotImplementedError

    def prior_derivatives(self) -> tuple[Floats, Floats]:
        """The gradient of the log prior, and its precision."""
        raise NotImplementedError
