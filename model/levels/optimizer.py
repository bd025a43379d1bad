"""Maximization of the posterior: quasi-Newton where the likelihood is exact, and stochastic where paths are sampled.

Both are preconditioned by the scatter of the patients' scores, which estimates the information (Berndt, Hall, Hall and
Hausman 1974).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.learning.ascent import Monitor
from monro.model.learning.constraints import project
from monro.model.levels.likelihood import Evaluation
from monro.model.levels.priors import NormalPrior

MAX_STEP = 1.0  # of any parameter
_MAX_HALVINGS, _MAX_DAMPINGS = 8, 6
_FEW_PATIENTS = 20
_MIN_BFGS_CURVATURE = 0.2  # Powell's damping, as a share of the present approximation's
_SCATTER_MEMORY = 0.7  # the weight of earlier sweeps in a stochastic fit's preconditioner

type Evaluate = Callable[[Floats], Evaluation]


@dataclass(frozen=True, eq=False)
class Problem:
    """Only the `free` entries of a vector vary. `prior` and `limits` cover just those."""

    free: Ints
    prior: NormalPrior
    limits: Floats  # the order constraints, as `limits @ vector[free] <= 0`
    monitor: Monitor

    def compute_log_posterior(self, vector: Floats, evaluation: Evaluation) -> float:
        return float(evaluation.log_likelihood.sum()) + self.prior.compute_log_density(vector[self.free])

    def compute_gradient(self, vector: Floats, evaluation: Evaluation) -> Floats:
        return np.asarray(evaluation.scores.sum(axis=0)[self.free] + self.prior.compute_gradient(vector[self.free]))

    def estimate_curvature(self, evaluation: Evaluation) -> Floats:
        """Return the prior's precision plus the scatter of the scores, whose diagonal grows if patients are few."""
        scores = evaluation.scores[:, self.free]
        scores -= scores.mean(axis=0) * (1 - 1 / len(scores))
        scatter = scores.T @ scores
        scatter += compute_shortfall(scatter, evaluation.rate_information[np.ix_(self.free, self.free)])
        return self.prior.precision + scatter + np.diag(np.diag(scatter)) * min(_FEW_PATIENTS / len(scores), 1) ** 2

    def solve_step(self, vector: Floats, gradient: Floats, curvature: Floats, max_step: float) -> Floats:
        """Return the Newton step within the order constraints, with the entries that exceed `max_step` damped."""
        for _ in range(_MAX_DAMPINGS):
            inverse = np.linalg.inv(curvature)
            step = project(vector[self.free] + inverse @ gradient, curvature, self.limits) - vector[self.free]
            if (excess := abs(step) / max_step - 1).max() < 0.2:
                break
            curvature = curvature + np.diag(excess.clip(0) / np.diag(inverse))
        return step

    def apply_step(self, vector: Floats, step: Floats) -> Floats:
        moved = vector.copy()
        moved[self.free] += step
        return moved


def compute_shortfall(scatter: Floats, rate_information: Floats) -> Floats:
    """Return what the scatter of scores lacks as an estimate of the information.

    The scores of a jump that is rare, or that comes after a fixed time, hardly scatter. Where they have under half of
    the rates' Poisson information, that makes up the difference.
    """
    poisson = np.diag(rate_information)
    roots = np.sqrt(((poisson - 2 * np.diag(scatter)) / (poisson + 1e-12)).clip(0, 1))
    return np.asarray(rate_information * np.outer(roots, roots))


def run_quasi_newton(problem: Problem, evaluate: Evaluate, vector: Floats, tolerance: float) -> tuple[Floats, bool]:
    """Return the mode by BFGS, and whether the predicted gain in log posterior fell below `tolerance`."""
    evaluation = evaluate(vector)
    height, curvature = problem.compute_log_posterior(vector, evaluation), problem.estimate_curvature(evaluation)
    gradient = problem.compute_gradient(vector, evaluation)
    while not problem.monitor.spent:
        step = problem.solve_step(vector, gradient, curvature, MAX_STEP)
        if (gain := gradient @ step / 2) < tolerance:
            return problem.apply_step(vector, step), True
        for _ in range(_MAX_HALVINGS):
            candidate = problem.apply_step(vector, step)
            evaluation = evaluate(candidate)
            next_height = problem.compute_log_posterior(candidate, evaluation)
            problem.monitor.tick(float(step @ curvature @ step))
            if next_height > height or problem.monitor.spent:
                break
            step = step / 3
        if not next_height > height:
            return vector, bool(gain < 1)
        vector, height = candidate, next_height
        previous_gradient, gradient = gradient, problem.compute_gradient(vector, evaluation)
        if gain > len(step):  # far from the mode, the curvature changes faster than BFGS learns it
            curvature = problem.estimate_curvature(evaluation)
        else:
            curvature = _update_curvature(curvature, step, previous_gradient - gradient)
    return vector, False


def run_stochastic_ascent(problem: Problem, sweep: Evaluate, vector: Floats, momentum: float, count: int) -> Floats:
    """Return `count` iterates `[iterate, parameter]` of preconditioned ascent with heavy-ball momentum.

    `sweep` draws new paths and returns their scores. The scatter of those estimates the information of complete data,
    so that without momentum each step is about half of an EM step.
    """
    iterates, curvature = [], None
    velocity: Floats = np.zeros(len(problem.free))
    for _ in range(min(count, max(problem.monitor.limit - problem.monitor.iterations, 2))):
        evaluation = sweep(vector)
        latest = problem.estimate_curvature(evaluation)
        curvature = latest if curvature is None else latest + _SCATTER_MEMORY * (curvature - latest)
        force = problem.compute_gradient(vector, evaluation) / 2 + momentum * curvature @ velocity
        velocity = problem.solve_step(vector, force, curvature, MAX_STEP / 4)
        problem.monitor.tick(float(velocity @ curvature @ velocity))
        vector = problem.apply_step(vector, velocity)
        iterates.append(vector)
    return np.array(iterates)


def _update_curvature(curvature: Floats, step: Floats, gradient_decrease: Floats) -> Floats:
    """Return the damped BFGS update (Nocedal and Wright, Numerical Optimization, procedure 18.2)."""
    predicted = curvature @ step
    expected, observed = step @ predicted, step @ gradient_decrease
    if observed < _MIN_BFGS_CURVATURE * expected:
        weight = (1 - _MIN_BFGS_CURVATURE) * expected / (expected - observed)
        gradient_decrease = weight * gradient_decrease + (1 - weight) * predicted
    gained = np.outer(gradient_decrease, gradient_decrease) / (step @ gradient_decrease)
    return np.asarray(curvature + gained - np.outer(predicted, predicted) / expected)
