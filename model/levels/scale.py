"""The map between an outcome's own unit and the standardized scale on which its levels are evenly spaced."""

from math import asinh, hypot
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from monro.model.arrays import Floats

Positive = Annotated[float, Meta(gt=0)]
MAX_STANDARD_VALUE = 1e6  # replaces an infinite bound
_POLE_WIDTH = 0.1  # the logarithm becomes linear within this distance of its pole


class Scale(Struct, frozen=True):
    """z = log(1 + k w) / k, where w = (value - center) / spread and k is the learned `curvature`.

    k = 0 is linear, k > 0 suits a right skew and k < 0 a left skew. asinh replaces the logarithm, so that every real
    value has an image.
    """

    center: float
    spread: Positive
    resolution: Positive  # readings are rounded to multiples of this

    def standardize(self, values: Floats, curvature: float) -> Floats:
        """Return z for `values` in the outcome's unit."""
        k, w = _replace_zero(curvature), np.clip((values - self.center) / self.spread, -1e100, 1e100)
        z = (np.arcsinh((1 + k * w) / _POLE_WIDTH) - asinh(1 / _POLE_WIDTH)) * hypot(1, _POLE_WIDTH) / k
        return np.where(np.isinf(values), np.sign(values) * MAX_STANDARD_VALUE, z)

    def restore(self, z: Floats, curvature: float) -> Floats:
        """Invert `standardize`."""
        k = _replace_zero(curvature)
        w = (_POLE_WIDTH * np.sinh(k * z / hypot(1, _POLE_WIDTH) + asinh(1 / _POLE_WIDTH)) - 1) / k
        return np.asarray(self.center + self.spread * w)

    def compute_artefact_cdf(self, values: Floats, parameters: Floats) -> Floats:
        """Return P(an artefact <= values), from the model's `artefact` block. It does not depend on the level."""
        location, log_width = parameters
        return np.asarray(
            0.5 + np.arctan(((values - self.center) / self.spread - location) / np.exp(log_width)) / np.pi
        )

    def find_boundary(self, cuts: Floats) -> Floats:
        """Return the unrounded values above which a rounded reading is above `cuts`."""
        return np.asarray((np.floor(cuts / self.resolution + 1e-9) + 0.5) * self.resolution)


def _replace_zero(curvature: float) -> float:
    return curvature if abs(curvature) > 1e-7 else 1e-7
