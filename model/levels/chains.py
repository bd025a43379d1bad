"""The birth-death chains of the level and the tendency, from their `Block` of parameters."""

import numpy as np
from scipy.linalg import expm
from scipy.special import expit, softmax

from monro.model.arrays import Floats, Ints
from monro.model.levels.model import Block, Grid, LevelModel

CHAINS = (Block("level"), Block("tendency"))
_MAX_SLOPE = 0.6  # of the log variance rate; a steeper chain would outrun `MAX_MOVE` at one end of its grid
MAX_MOVE = 4  # grid points that a chain can move at one instant of a fit


def build_generator(parameters: Floats, points: Floats) -> Floats:
    """Return the tridiagonal generator `[from, to]` of a chain on the even grid `points`.

    With u = x / sd, its stationary distribution is p(x) ~ exp(-u^2 / 2 + skew u^3 / 6), and the rate from x to a
    neighbor y is v / h^2 * p(y) / (p(x) + p(y)), where h is the spacing and v the variance per unit of time. Without
    skew or slope this tends to an Ornstein-Uhlenbeck process as h tends to 0.
    """
    log_variance_rate, slope, log_sd, skew = parameters[:4]
    u = points / np.exp(log_sd)
    log_ratios = np.diff(-(u**2) / 2 + skew * u**3 / 6)
    totals = (
        np.exp(log_variance_rate + _MAX_SLOPE * np.tanh(slope / _MAX_SLOPE) * (points[1:] + points[:-1]) / 2)
        / np.diff(points) ** 2
    )
    rates = np.diag(totals * expit(log_ratios), 1) + np.diag(totals * expit(-log_ratios), -1)
    return np.asarray(rates - np.diag(rates.sum(axis=1)))


def compute_transitions(parameters: Floats, points: Floats, durations: Floats | float) -> Floats:
    """Return exp(Q t) as `[*durations, from, to]`."""
    return np.asarray(expm(np.multiply.outer(durations, build_generator(parameters, points)))).clip(0)


def compute_initial(parameters: Floats, points: Floats) -> Floats:
    """Return the chain's distribution at a patient's first instant: a discretized normal."""
    mean, log_sd = parameters[4:]
    return np.asarray(softmax(-(((points - mean) / np.exp(log_sd)) ** 2) / 2))


def compute_diagonals(parameters: Floats, points: Floats, duration: float) -> Floats:
    """Return exp(Q duration) as `[move + MAX_MOVE, from]`. Longer moves count as moves of `MAX_MOVE`."""
    origin, target = np.indices((len(points), len(points)))
    diagonals = np.zeros((2 * MAX_MOVE + 1, len(points)))
    moves = np.clip(target - origin, -MAX_MOVE, MAX_MOVE) + MAX_MOVE
    np.add.at(diagonals, (moves, origin), compute_transitions(parameters, points, duration))
    return diagonals


def compute_move_offsets(grid: Grid) -> Ints:
    """Return `[(level, tendency), diagonal]`: how far each move shifts the index of a joint state."""
    return np.outer([grid.tendency_count, 1], np.arange(-MAX_MOVE, MAX_MOVE + 1))


def compute_point_transitions(model: LevelModel, durations: Floats) -> Floats:
    """Return P(level + tendency after each duration | joint state now) as `[duration, joint state, point]`."""
    grid, count = model.design.grid, len(durations)
    levels, tendencies = (
        compute_transitions(values, points, durations) for values, points, _ in list_chain_axes(model)
    )
    points = np.eye(len(grid.points))[grid.point_index].reshape(grid.level_count, grid.tendency_count, -1)
    moved = levels @ (tendencies[:, None] @ points).reshape(count, grid.level_count, -1)
    return np.asarray(moved.reshape(count, len(grid.point_index), -1))


def list_chain_axes(model: LevelModel) -> list[tuple[Floats, Floats, float]]:
    """Return the parameters, the grid points and the time between moves of the level, then of the tendency."""
    design, (level, tendency) = model.design, (model.parameters[block] for block in CHAINS)
    return [
        (level, design.grid.levels, design.lag / design.moves_per_lag),
        (tendency, design.grid.tendencies, design.lag),
    ]


def build_moves(model: LevelModel) -> Floats:
    """Return `compute_diagonals` of both chains over joint states, as `[chain, diagonal, joint state]`."""
    grid, (level, tendency) = model.design.grid, (compute_diagonals(*axis) for axis in list_chain_axes(model))
    return np.array([level.repeat(grid.tendency_count, axis=1), np.tile(tendency, grid.level_count)])


def compute_joint_initial(model: LevelModel) -> Floats:
    """Return the distribution `[joint state]` at a patient's first instant."""
    return np.outer(*(compute_initial(parameters, points) for parameters, points, _ in list_chain_axes(model))).ravel()
