"""The log-likelihood of a `LevelModel` to second order, from the moments of the patients' scores."""

from dataclasses import dataclass

import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.learning.information import Quadratic
from monro.model.learning.marginal import Marginal
from monro.model.learning.scores import ScoreMoments
from monro.model.levels.edges import BlockFamily
from monro.model.levels.likelihood import Evaluation
from monro.model.levels.model import LevelModel
from monro.model.levels.optimizer import compute_shortfall
from monro.model.levels.priors import NormalPrior

# Between these numbers of parameters for each patient, the scatter across variables goes from informative to noise.
CROSS_SCATTER_RANGE = (0.1, 0.3)


@dataclass(frozen=True, eq=False)
class Estimate:
    """The log-likelihood around `model`, to second order."""

    model: LevelModel
    information: Quadratic  # of the free parameters
    marginals: list[Marginal[BlockFamily]]  # [variable], with all its possible parents
    converged: bool = False
    sampling_error: Floats | float = 0.0  # [free parameter] half the difference between the halves of a stochastic run


class ScoreAccumulator:
    """Collects an even number `draw_count` of evaluations. `free` indexes the parameters that are fitted."""

    def __init__(self, model: LevelModel, prior: NormalPrior, free: Ints, draw_count: int) -> None:
        self.prior, self.draw_count, self.patient_count = prior, draw_count, 0
        self.groups = [*(BlockFamily(model, v, prior).indices for v in range(len(model.study.names))), free]
        self.moments, self.rate_information = ScoreMoments(self.groups, draw_count), np.zeros(prior.precision.shape)

    def add_evaluation(self, evaluation: Evaluation) -> None:
        self.patient_count = len(evaluation.scores)
        self.moments.add(evaluation.scores)
        self.rate_information += evaluation.rate_information / self.draw_count

    def build_estimate(self, model: LevelModel) -> Estimate:
        marginals = []
        for v in range(len(model.study.names)):
            quadratic = self._build_quadratic(v, 1.0, is_poisson=v != model.outcome)
            marginals.append(Marginal(BlockFamily(model, v, self.prior), quadratic.gradients, quadratic.observed()))
        owners = [block.variable if block.kind in ("rate", "initial") else model.outcome for block in model.parameters]
        owner = np.repeat(owners, [values.size for values in model.parameters.values()])[self.groups[-1]]
        cross_weight = np.interp(len(owner) / self.patient_count, CROSS_SCATTER_RANGE, [1, 0])
        taper = np.where(owner[:, None] == owner, 1, cross_weight)
        return Estimate(model, self._build_quadratic(len(marginals), taper, is_poisson=False), marginals)

    def _build_quadratic(self, group: int, taper: Floats | float, *, is_poisson: bool) -> Quadratic:
        """The information of complete data is the rates' Poisson information, or else the whole scatter of scores."""
        indices, (within, between) = self.groups[group], (taper * moment for moment in self.moments.moments(group))
        poisson = self.rate_information[np.ix_(indices, indices)]
        between = between + compute_shortfall(within + between, poisson)
        complete = poisson if is_poisson else clip_eigenvalues(within + between)
        return Quadratic(self.moments.totals[:, indices], complete, within, between, self.patient_count)


def clip_eigenvalues(matrix: Floats) -> Floats:
    """Return the positive semidefinite matrix nearest to the symmetric part of `matrix`."""
    eigenvalues, directions = np.linalg.eigh((matrix + matrix.T) / 2)
    return np.asarray(directions * eigenvalues.clip(0) @ directions.T)
