"""Normal priors on the blocks of a `LevelModel`, and the study's order constraints as linear bounds.

Values are on the standardized scale, where the readings have a spread of about 1. Times are relative to the lag.
"""

from math import log
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from monro.model.arrays import Floats
from monro.model.knowledge import OrderConstraint
from monro.model.learning.design import contrasts
from monro.model.learning.prior import BASE_WIDTH, Prior
from monro.model.levels.model import RAMP_CENTERS, Block, LevelModel
from monro.model.levels.tables import compute_ramps
from monro.model.variable import Variable

EFFECT_SDS = ((0.7, 0.12), (0.3, 0.03), (0.15, 0.03))  # [component, (e0, e1)]: the others correct the first's shape
UNTIMED_EFFECT_SDS = (0.7, 0.03)  # with e1 free, a hidden therapy serves as the readings' upper tail
UNTIMED_ONSET, DOSE_ONSET = (1 / 3, 0.3), (1 / 100, 1e-6)  # (lags, log sd), assumed where no times are recorded
CLOCK_STEP_SD = 0.3
RAMP_SDS = (0.5, 0.8, 0.4)  # of a ramp's height: common to all, shared with its neighbors, and its own
_ZERO_VARIANCE = 1e-12
FLAT_VARIANCE_FACTOR = 1e4  # widens the priors of effects and rates where the settings ask for none


class NormalPrior(NamedTuple):
    mean: Floats
    precision: Floats

    def compute_gradient(self, vector: Floats) -> Floats:
        return self.precision @ (self.mean - vector)

    def compute_log_density(self, vector: Floats) -> float:
        """Up to a constant."""
        return float(self.compute_gradient(vector) @ (vector - self.mean) / 2)


def build_prior(model: LevelModel, typical_stay: float, *, flat: bool = False) -> NormalPrior:
    means, precisions = [], []
    for block in model.parameters:
        mean, covariance = compute_block_prior(model, block, typical_stay)
        means.append(mean)
        precisions.append(np.linalg.inv(covariance) / (FLAT_VARIANCE_FACTOR if flat and block.parent >= 0 else 1))
    return NormalPrior(np.concatenate(means), block_diag(*precisions))


def compute_block_prior(model: LevelModel, block: Block, typical_stay: float) -> tuple[Floats, Floats]:
    """Return the mean and the covariance of a flattened block."""
    values, variables, log_lag = model.parameters[block], model.study.variables, log(model.design.lag)
    zeros = np.zeros(values.size)
    match block.kind:
        case "effect":
            is_untimed = block.parent in model.design.untimed_therapies
            variances = np.square(UNTIMED_EFFECT_SDS if is_untimed else EFFECT_SDS[: values.shape[1]]).ravel()
            return zeros, np.kron(_compute_state_covariance(variables[block.parent]), np.diag(variances))
        case "rate" if block.parent < 0:
            return zeros - log(typical_stay), BASE_WIDTH**2 * np.eye(values.size)
        case "rate" if block.parent == model.outcome:
            distances = np.subtract.outer(RAMP_CENTERS, RAMP_CENTERS)
            patterns = [np.ones(distances.shape), np.exp(-(distances**2) / 2), np.eye(len(distances))]
            origins = [(block.variable, origin) for origin, _ in variables[block.variable].jump_pairs]
            scales = [_ZERO_VARIANCE if origin in model.design.scheduled_states else 1 for origin in origins]
            return zeros, np.kron(np.tensordot(np.square(RAMP_SDS), patterns, 1), np.diag(scales))
        case "rate":
            jump_covariance = np.linalg.inv(Prior(0.0).precision(variables[block.variable], (block.parent,)))
            return zeros, np.kron(_compute_state_covariance(variables[block.parent]), jump_covariance)
        case "initial":
            return zeros, np.diag(np.repeat([2.5**2, 1.0][: len(values)], values.shape[1]))
        case "clock":
            index = np.arange(values.size)
            return zeros, 1 + CLOCK_STEP_SD**2 * np.minimum.outer(index, index)
    means_and_sds: dict[str, list[tuple[float, float]]] = {
        "curvature": [(0, 0.3)],
        "level": [(-log_lag - 2, 2), (0, 0.3), (-0.5, 0.7), (0, 0.1), (0, 0.5), (-0.5, 0.7)],
        "tendency": [(-log(typical_stay) - 2, 2), (0, 0.3), (-0.3, 0.5), (0, 0.1), (0, 0.01), (-0.5, 1)],
        "noise": [(-1.2, 1), (0, 0.2), (-5, 1.5), (0, 0.5)],
        "artefact": [(0, 2), (0.7, 0.4)],
        "trigger": [(-1, 1.5), (log_lag - 1, 1.5)],
        "time_constants": [(log_lag - 0.3, 1.3), (log_lag, 1.3), (log_lag - 1, 0.3), (log_lag + 1.7, 0.5)],
    }
    if block.kind == "time_constants" and block.variable in model.design.untimed_therapies:
        lags, log_sd = DOSE_ONSET if block.variable in model.design.untimed_doses else UNTIMED_ONSET
        means_and_sds[block.kind][0] = (log_lag + log(lags), log_sd)
    means, sds = np.array(means_and_sds[block.kind], float).T
    return means, np.diag(sds**2)


def list_constraint_rows(model: LevelModel) -> list[tuple[OrderConstraint, int, Floats]]:
    """Return, for each constrained jump, rows `r` such that `r @ model.vector <= 0`.

    A parent that must not raise the outcome's rate upward across a cut, or lower its rate downward, must not raise
    its value there.
    """
    study = model.study
    rows: list[tuple[OrderConstraint, int, Floats]] = []
    cuts = model.standardize(np.array(study.outcome.cuts))
    band_centers = np.convolve(np.r_[cuts[0] - 1, cuts, cuts[-1] + 1], [0.5, 0.5], "valid")
    for constraint in study.constraints:
        parent, child = study.index(constraint.parent), study.index(constraint.child)
        if (block := model.get_edge_block(parent, child)) not in model.parameters:
            continue
        shape, variable = model.parameters[block].shape, study.variables[parent]
        features = compute_ramps(band_centers) if parent == model.outcome else np.eye(variable.size)[:, 1:]
        state, against = features[list(constraint.states(variable))]
        difference = state - against if constraint.never == "raises" else against - state
        for jump in constraint.jump_indices(study.variables[child]):
            origin, target = study.variables[child].jump_pairs[jump]
            for component in range(shape[1] if child == model.outcome else 1):
                row, weights = np.zeros(len(model.vector)), np.zeros(shape)
                if child == model.outcome:
                    edge = cuts[origin if target > origin else origin - 1]
                    weights[:, component] = np.outer(difference * np.sign(target - origin), [1, edge])
                else:
                    weights[:, jump] = difference
                row[model.slices[block]] = weights.ravel()
                rows.append((constraint, jump, row))
    return rows


def _compute_state_covariance(parent: Variable) -> Floats:
    """Return the prior covariance of a parent's later states against its first, as for banded fits."""
    differences = contrasts(parent)[1:] - contrasts(parent)[0]
    return np.asarray(differences @ differences.T)
