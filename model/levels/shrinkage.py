"""Shrinkage of effects that the data can hardly tell from zero, by the positive-part James-Stein rule."""

import numpy as np

from monro.model.arrays import Floats
from monro.model.learning.constraints import project
from monro.model.levels.model import LevelModel
from monro.model.levels.priors import list_constraint_rows


def shrink_effects(model: LevelModel, covariance: Floats, prior_precision: Floats) -> tuple[LevelModel, Floats]:
    """Multiply each parent's effect m by max(0, 1 - k / W), and move the other parameters by their regression on it.

    W = m' C^-1 m is its Wald statistic, and k = trace(I - C prior_precision) is the mean of W if there is no effect.
    The covariance grows by the square of the shift, so that intervals still reach the unshrunk estimate's.
    """
    vector = model.vector
    for block in (model.slices[block] for block in model.parameters if block.kind == "effect"):
        solved = np.linalg.solve(covariance[block, block], vector[block])
        null_mean = len(solved) - (covariance[block, block] * prior_precision[block, block]).sum()
        vector = vector - np.clip(null_mean / (vector[block] @ solved + 1e-12), 0, 1) * covariance[:, block] @ solved
    limits = np.array([row for _, _, row in list_constraint_rows(model)])
    shift = project(vector, np.linalg.inv(covariance), limits) - model.vector
    return model.with_vector(model.vector + shift), covariance + np.outer(shift, shift)
