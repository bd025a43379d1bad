"""A spike-and-slab prior for effects that the shared patterns do not describe, as extra prior covariance.

The widths of the patterns are shared by a family's terms, so they shrink a term that acts on one jump alone, or in
opposite ways at the two ends of a scale, towards the others. Each term may therefore deviate in such a direction.
Estimates admit a deviation only on strong evidence. Intervals admit any that the data do not rule out.
"""

from typing import NamedTuple

import numpy as np

from monro.model.arrays import Floats
from monro.model.learning.design import tilt
from monro.model.variable import Variable

SLAB_WIDTH = 0.8  # standard deviation of a deviation, in log rate
ESTIMATE_PRIOR_ODDS = 0.01  # of a deviation in each direction
INTERVAL_PRIOR_ODDS = 0.5
_VARIANCE_GRID = SLAB_WIDTH**2 * np.linspace(0, 1, 65) ** 2


class Deviation(NamedTuple):
    """Covariances `[jump, jump]` to add to the prior of each feature of one term."""

    for_estimates: Floats
    for_intervals: Floats


def build_deviation_directions(variable: Variable) -> Floats:
    """Return `[direction, jump]`: each jump alone and, on a scale, the patterns with a sign that reverses along it."""
    sign, position = tilt(variable), np.sum(variable.jump_pairs, axis=1, dtype=float)
    if not variable.ordered or not np.ptp(position):
        return np.eye(len(sign))
    position = 2 * (position - position.min()) / np.ptp(position) - 1
    return np.vstack([np.eye(len(sign)), position * sign, position])


def estimate_deviation(variable: Variable, score: Floats, information: Floats, precision: Floats) -> Deviation:
    """Return normal priors that approximate the spike-and-slab prior of one term, given the data.

    `score` `[feature, jump]` and `information` `[feature, jump, feature, jump]` are the derivatives of the log marginal
    likelihood with respect to the term's prior mean, and `precision` is that prior's, over its flattened values. Each
    direction gets the variance that reproduces the mixture's posterior mean (for estimates) or second moment (for
    intervals).
    """
    directions = build_deviation_directions(variable)
    curvatures, axes = np.linalg.eigh(np.einsum("di,figj,dj->dfg", directions, information, directions))
    squared_scores = np.einsum("dfk,fi,di->dk", axes, score, directions) ** 2
    grid = _VARIANCE_GRID[:, None, None]
    inflation = 1 + grid * curvatures.clip(0)  # [variance, direction, axis]
    posterior_variances = grid / inflation
    squared_means = (posterior_variances**2 * squared_scores).sum(axis=2)
    log_bayes_factors = (posterior_variances[-1] * squared_scores - np.log(inflation[-1])).sum(axis=1) / 2
    log_bayes_factors = np.logaddexp(
        log_bayes_factors, _score_sparse_effects(directions, score, information, precision)
    )

    def match_moments(moments: Floats, probabilities: Floats) -> Floats:
        pairs = zip(probabilities, moments.T, strict=True)
        variances = np.array(
            [np.interp(probability * curve[-1], curve, _VARIANCE_GRID) for probability, curve in pairs]
        )
        return np.asarray(directions.T * variances @ directions)

    estimate_odds, interval_odds = (log_bayes_factors + np.log(x) for x in (ESTIMATE_PRIOR_ODDS, INTERVAL_PRIOR_ODDS))
    exclusive_probabilities = np.exp(estimate_odds - np.logaddexp.reduce(np.r_[0, estimate_odds]))
    independent_probabilities = np.exp(interval_odds - np.logaddexp(0, interval_odds))
    return Deviation(
        match_moments(np.sqrt(squared_means), exclusive_probabilities),
        match_moments(squared_means + posterior_variances.sum(axis=2), independent_probabilities),
    )


def _score_sparse_effects(directions: Floats, score: Floats, information: Floats, precision: Floats) -> Floats:
    """Return the log Bayes factor of an effect in each direction alone, against one made of the shared patterns."""
    flat_information = information.reshape(score.size, score.size)
    # Remove the term's own prior from the derivatives, which leaves its likelihood with other terms integrated out.
    deflation = np.eye(score.size) - flat_information @ np.linalg.inv(precision)
    gradient, curvature = np.linalg.solve(deflation, score.ravel()), np.linalg.solve(deflation, flat_information)

    def compute_log_evidence(basis: Floats) -> float:
        """For an effect of `basis` times standard normal coefficients, against no effect."""
        pull, posterior = basis.T @ gradient, np.eye(basis.shape[1]) + basis.T @ curvature @ basis
        return float(pull @ np.linalg.solve(posterior, pull) - np.linalg.slogdet(posterior)[1]) / 2

    sparse = [compute_log_evidence(np.kron(np.eye(len(score)), SLAB_WIDTH * d[:, None])) for d in directions]
    return np.asarray(np.array(sparse) - compute_log_evidence(np.linalg.inv(np.linalg.cholesky(precision)).T))
