"""A `LevelModel` as the flat arrays that the kernels read."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from monro.model.arrays import Floats, Ints
from monro.model.levels.model import RAMP_CENTERS, Block, LevelModel

# Rates are tabulated at these standardized values, and interpolated linearly between them.
RATE_POINT_COUNT, MAX_RATE_POINT = 48, 4.0
RATE_POINTS = np.linspace(-MAX_RATE_POINT, MAX_RATE_POINT, RATE_POINT_COUNT)
MAX_LOG_RATE = 40.0
_RAMP_WIDTH = 0.25

SHIFT, LOG_GAIN, ONSET_RATE, OFFSET_RATE, INITIAL_ACTIVATION = range(5)  # columns of `Channels.values`


class Channels(NamedTuple):
    """One channel for each state of a parent after its first, and each component of its effect.

    A channel's activation a follows da/dt = onset_rate (1 - a) while the parent is in the state, and
    da/dt = -offset_rate a otherwise. It adds a * shift to e0, and a * log_gain to e1. Rates of 0 mean that a is 1 in
    the state and 0 outside it.
    """

    variable: Ints
    state: Ints
    values: Floats  # [channel, column]


class Rates(NamedTuple):
    """The jumps of all variables but the outcome. A rate is its curve times one factor for each variable's state."""

    variable: Ints  # [jump]
    target: Ints  # [jump]
    state_offsets: Ints  # [variable + 1]
    factors: Floats  # [state of any variable, jump]; 0 for the jumping variable's states other than the origin
    curves: Floats  # [rate point, jump]


def compute_ramps(values: Floats) -> Floats:
    """Return the basis `[value, ramp]` of log rates: logistic ramps, which level off outside the data."""
    return np.asarray(expit(np.subtract.outer(values, RAMP_CENTERS) / _RAMP_WIDTH) - expit(-RAMP_CENTERS / _RAMP_WIDTH))


def compute_channel_values(effect: Floats, time_constants: Floats | None, run_length: float) -> Floats:
    """Return `Channels.values` for one parent. `effect` is what it does `run_length` after its start."""
    values = np.zeros((*effect.shape[:2], 5))
    values[..., INITIAL_ACTIVATION] = 1
    if time_constants is not None:
        onset, offset, fast, slow = np.exp(-time_constants)
        values[..., [ONSET_RATE, OFFSET_RATE]] = [(onset, offset), (fast, fast), (slow, slow)][: effect.shape[1]]
        values[..., INITIAL_ACTIVATION] = -np.expm1(-run_length * values[..., ONSET_RATE])
    values[..., [SHIFT, LOG_GAIN]] = effect / values[..., [INITIAL_ACTIVATION]]
    return values.reshape(-1, 5)


def build_channels(model: LevelModel) -> Channels:
    variables, states = [], []
    values: list[Floats] = [np.zeros((0, 5))]
    for parent in model.get_parents(model.outcome):
        effect = model.parameters[model.get_edge_block(parent, model.outcome)]
        time_constants = model.parameters.get(Block("time_constants", parent))
        values.append(compute_channel_values(effect, time_constants, model.design.run_lengths[parent]))
        variables += [parent] * len(values[-1])
        states += np.arange(1, len(effect) + 1).repeat(effect.shape[1]).tolist()
    return Channels(np.array(variables, int), np.array(states, int), np.vstack(values))


def compute_activations(channels: Channels, first: Floats, durations: Floats | float, times: Floats | float) -> Floats:
    """Return the activations `[..., channel]` at `times`, of channels that are on for `durations` from time 0."""
    onset, offset = channels.values[:, ONSET_RATE], channels.values[:, OFFSET_RATE]
    time_on = np.minimum(times, durations)
    solved = (1 + (first - 1) * np.exp(-onset * time_on)) * np.exp(-offset * (times - time_on))
    return np.where(onset > 0, solved, np.less(times, durations))


def list_jumps(model: LevelModel) -> Ints:
    """Return `[(variable, origin, target), jump]` for all variables but the outcome."""
    variables = enumerate(model.study.variables)
    jumps = [(v, *pair) for v, variable in variables if v != model.outcome for pair in variable.jump_pairs]
    return np.array(jumps, int).reshape(-1, 3).T.copy()


def build_rates(model: LevelModel) -> Rates:
    (variable, origin, target), offsets = list_jumps(model), model.state_offsets
    log_factors, log_curves = np.zeros((offsets[-1], len(variable))), np.zeros((RATE_POINT_COUNT, len(variable)))
    for (kind, child, parent), values in model.parameters.items():
        if kind != "rate":
            continue
        if parent < 0 or parent == model.outcome:
            log_curves[:, variable == child] += values if parent < 0 else RATE_RAMPS @ values
        else:
            log_factors[offsets[parent] + 1 : offsets[parent + 1], variable == child] = values
    factors = np.exp(log_factors.clip(-MAX_LOG_RATE, MAX_LOG_RATE))
    owner = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    factors[(owner[:, None] == variable) & (np.arange(offsets[-1])[:, None] != offsets[variable] + origin)] = 0
    return Rates(variable, target, offsets, factors, np.exp(log_curves.clip(-MAX_LOG_RATE, MAX_LOG_RATE)))


def compute_rate_factors(rates: Rates, states: Ints) -> Floats:
    """Return `[row, jump]`, the multipliers of `rates.curves` in the joint states `[row, variable]`."""
    factors = np.ones((len(states), len(rates.variable)))
    for v, offset in enumerate(rates.state_offsets[:-1]):
        factors *= rates.factors[offset + states[:, v]]
    return factors


def compute_initial_tables(model: LevelModel) -> Floats:
    """Return P(state at the first instant | level + tendency) as `[state of any variable, point]`."""
    points, offsets = model.design.grid.points, model.state_offsets
    tables = np.ones((offsets[-1], len(points)))
    for (kind, v, _), values in model.parameters.items():
        if kind == "initial":
            log_odds = np.vstack([np.zeros(len(points)), values.T @ [np.ones(len(points)), points][: len(values)]])
            odds = np.exp(log_odds - log_odds.max(axis=0))
            tables[offsets[v] : offsets[v + 1]] = odds / odds.sum(axis=0)
    return tables


def compute_clock(model: LevelModel, elapsed: Floats | float) -> Floats:
    """Return the cohort's mean value at the times `elapsed` since a first row."""
    return np.asarray(np.interp(elapsed, model.design.clock_knots, model.parameters[Block("clock")]))


def compute_exceedance(model: LevelModel, values: Floats, cuts: Floats) -> Floats:
    """Return P(reading > cut) as `[*values, cut]`, at underlying values on the standardized scale."""
    log_sd, sd_slope, log_odds, odds_slope = model.parameters[Block("noise")]
    scale, values = model.design.scale, values[..., None]
    boundaries, clipped = scale.find_boundary(cuts), values.clip(-MAX_RATE_POINT, MAX_RATE_POINT)
    above = ndtr((values - model.standardize(boundaries)) / np.exp(log_sd + sd_slope * clipped))
    artefact_above = 1 - scale.compute_artefact_cdf(boundaries, model.parameters[Block("artefact")])
    return np.asarray(above + expit(log_odds + odds_slope * clipped) * (artefact_above - above))


def compute_band_probabilities(model: LevelModel, values: Floats) -> Floats:
    """Return P(a reading is in each band) as `[*values, band]`."""
    above = compute_exceedance(model, values, np.array(model.study.outcome.cuts))
    return np.asarray(-np.diff(above, prepend=1, append=0))


def compute_trigger(model: LevelModel) -> tuple[float, float]:
    """Return the weight that rates give to the last reading, against the underlying value, and its decay rate."""
    log_odds, log_decay_time = model.parameters[Block("trigger")]
    return float(expit(log_odds)), float(np.exp(-log_decay_time))


RATE_RAMPS = compute_ramps(RATE_POINTS)
