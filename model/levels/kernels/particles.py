"""A particle is one path of the other variables. The filter and the simulator advance it with these functions."""

from math import exp
from typing import NamedTuple

import numpy as np

from monro.model.arrays import Bools, Floats, Ints
from monro.model.inference.compiled import inner
from monro.model.inference.kernels.basics import choose
from monro.model.levels.kernels.potentials import locate_rate_point
from monro.model.levels.kernels.smoother import Lattice
from monro.model.levels.tables import LOG_GAIN, OFFSET_RATE, ONSET_RATE, SHIFT, Channels, Rates

MAX_JUMPS_PER_STEP = 50


class Dynamics(NamedTuple):
    lattice: Lattice
    moves: Floats  # [chain, diagonal, joint state]
    channels: Channels
    rates: Rates


class Particles(NamedTuple):
    states: Ints  # [particle, variable]
    activations: Floats  # [particle, channel]
    weights: Floats  # [particle, joint state], which sum to 1 over the particles of one moment

    def select(self, rows: slice | Ints | Bools) -> Particles:
        return Particles(self.states[rows], self.activations[rows], self.weights[rows])

    def allocate(self, count: int) -> Particles:
        """Return `count` uninitialized particles of the same shape."""
        states = np.empty((count, self.states.shape[1]), np.int8)
        return Particles(states, np.empty((count, self.activations.shape[1])), np.empty((count, self.weights.shape[1])))


@inner
def fill_factors(rates: Rates, states: Ints, masks: Ints, factors: Floats) -> None:
    """Fill `factors[(allowed, barred), jump]` for one joint state."""
    for jump in range(len(rates.variable)):
        factor = 1.0
        for v in range(len(states)):
            factor *= rates.factors[rates.state_offsets[v] + states[v], jump]
        is_allowed = masks[rates.variable[jump]] >> rates.target[jump] & 1
        factors[0, jump], factors[1, jump] = factor * is_allowed, factor * (1 - is_allowed)


@inner
def compute_rate(rates: Rates, jump: int, trigger: float) -> float:
    index, fraction = locate_rate_point(trigger)
    return float(rates.curves[index, jump] + fraction * (rates.curves[index + 1, jump] - rates.curves[index, jump]))


@inner
def compute_hazard(rates: Rates, factors: Floats, trigger: float) -> float:
    index, fraction = locate_rate_point(trigger)
    below = above = 0.0
    for jump in range(len(factors)):
        below += factors[jump] * rates.curves[index, jump]
        above += factors[jump] * rates.curves[index + 1, jump]
    return below + fraction * (above - below)


@inner
def sample_jump(rates: Rates, factors: Floats, trigger: float, options: Floats, stream: Ints) -> int:
    for jump in range(len(factors)):
        options[jump] = factors[jump] * compute_rate(rates, jump, trigger)
    return choose(options[: len(factors)], stream)


@inner
def fill_decays(channels: Channels, duration: float, decays: Floats) -> None:
    for c in range(len(decays)):
        decays[c, 0] = exp(-duration * channels.values[c, OFFSET_RATE])
        decays[c, 1] = exp(-duration * channels.values[c, ONSET_RATE])


@inner
def relax_activations(channels: Channels, decays: Floats, states: Ints, activations: Floats) -> None:
    for c in range(len(activations)):
        is_on = int(states[channels.variable[c]] == channels.state[c])
        activations[c] = is_on + (activations[c] - is_on) * decays[c, is_on]


@inner
def sum_effects(channels: Channels, states: Ints, activations: Floats) -> tuple[float, float]:
    """Return e0 and exp(e1)."""
    shift = log_gain = 0.0
    for c in range(len(activations)):
        is_on = states[channels.variable[c]] == channels.state[c]
        activation = activations[c] if channels.values[c, ONSET_RATE] > 0 else 1.0 * is_on
        shift += activation * channels.values[c, SHIFT]
        log_gain += activation * channels.values[c, LOG_GAIN]
    return shift, exp(log_gain)
