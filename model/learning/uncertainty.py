"""The joint uncertainty of the rates, from the information that was observed."""

from dataclasses import replace

import numpy as np

from monro.model.arrays import Floats
from monro.model.inference.estep import EStep, is_cheap
from monro.model.inference.statistics import Statistics
from monro.model.learning.information import prior_derivatives
from monro.model.learning.parameters import Parameters
from monro.model.learning.regression import Regression
from monro.model.learning.rounds import Learned
from monro.model.learning.table import Table
from monro.model.network import Network

_MOST_COMPONENTS = 400  # beyond this, a random projection keeps the model file small; widths then err by about 3%
_FEW_PARAMETERS = 40
_NUDGE = 1e-5


def with_uncertainty(learned: Learned) -> Network:
    parameters, count = learned.parameters, sum(family.values.size for family in learned.parameters.families)
    covariance = _compute_error_covariance(parameters, _information(learned))[:count, :count]
    variances, directions = np.linalg.eigh(covariance)
    root = directions * np.sqrt(variances.clip(0)) @ directions.T
    if count > _MOST_COMPONENTS:
        basis, _ = np.linalg.qr(np.random.default_rng(0).standard_normal((count, _MOST_COMPONENTS)))
        root = root @ basis * np.sqrt(count / _MOST_COMPONENTS)
    families = (family.family(own) for family, own in zip(parameters.families, parameters.split(root), strict=False))
    return replace(parameters.network(), families=tuple(families))


def _compute_error_covariance(parameters: Parameters[Regression], information: Floats) -> Floats:
    """Return the posterior second moment around `parameters` under the priors for intervals.

    Those priors are wider, so their posterior mean differs from the estimate, and the difference counts as error.
    """
    widened = tuple(replace(family, prior=family.prior.widen_for_intervals()) for family in parameters.families)
    gradient, precision = prior_derivatives(replace(parameters, families=widened))
    covariance = np.linalg.inv(information + precision)
    shift = covariance @ (gradient - prior_derivatives(parameters)[0])
    return np.asarray(covariance + np.outer(shift, shift))


def tables_with_uncertainty(tables: Parameters[Table], statistics: Statistics, learned: Learned) -> Network:
    """Each cell on its own. Its jumps count only for the share of their information that the pooled fit observed."""
    families = []
    for table, pooled in zip(tables.families, learned.parameters.families, strict=True):
        quadratic, places = (
            learned.survey.families[table.variable],
            learned.survey.wide.families[table.variable].places(pooled.scopes),
        )
        own, ridge = np.ix_(places, places), 0.1 * np.eye(len(places))
        complete, observed = (
            np.diag(np.linalg.inv(m[own] + ridge)) for m in (quadratic.complete, quadratic.observed())
        )
        share = (complete / observed).reshape(pooled.values.shape).min(axis=0).clip(max=1)
        jumps = table.totals(statistics)[0] - table.strength
        families.append(table.family((jumps.clip(0) * share + table.strength) ** -0.5))
    return replace(tables.network(), families=tuple(families))


def _information(learned: Learned) -> Floats:
    """A small exact fit is differentiated, which leaves no Monte Carlo error in its intervals."""
    estep, whole, vector = learned.estep, learned.survey.whole, learned.parameters.vector
    if not (estep.exact and learned.converged and len(vector) <= _FEW_PARAMETERS and is_cheap(estep.evidence)):
        return whole.observed()
    nudged = [learned.parameters.with_vector(vector + nudge) for nudge in _NUDGE * np.eye(len(vector))]
    slopes = (_gradient(learned.parameters, estep) - [_gradient(near, estep) for near in nudged]) / _NUDGE
    curvatures, directions = np.linalg.eigh((slopes + slopes.T) / 2)
    return np.asarray(directions * curvatures.clip(1e-4) @ directions.T)


def _gradient(parameters: Parameters[Regression], estep: EStep) -> Floats:
    statistics = estep(parameters.network()).statistics
    return np.concatenate([part.derivatives(statistics)[0] for part in parameters.parts])
