"""Forecasts of the underlying value from filtered particles, under a schedule of interventions."""

from math import ceil, log, sqrt
from typing import NamedTuple

import numpy as np

from monro.model.arrays import Bools, Floats, Ints
from monro.model.inference.compiled import inner, vector_kernel
from monro.model.inference.kernels.basics import scramble, uniform
from monro.model.levels.kernels.particles import (
    MAX_JUMPS_PER_STEP,
    Dynamics,
    Particles,
    compute_hazard,
    fill_decays,
    fill_factors,
    relax_activations,
    sample_jump,
    sum_effects,
)
from monro.model.levels.kernels.potentials import Emission, compute_precision, sum_vector

# Forecast values are binned linearly on this grid of the standardized scale.
BIN_COUNT, MAX_BIN = 320, 7.0
_GOLDEN_RATIO, _SILVER_RATIO = (sqrt(5) - 1) / 2, sqrt(2) - 1  # steps of low-discrepancy sequences


class Schedule(NamedTuple):
    """The steps of a forecast. Interventions act at a step's start, and the chains move at its end."""

    durations: Floats  # [step]
    assigned: Ints  # [step, variable] the state that it is set to, or -1
    masks: Ints  # [step, variable] the states that it may jump to
    changes: Bools  # [step] whether it differs from the step before in either
    decays: Floats  # [step, channel, (off, on)]
    level_moves: Floats  # [step, from, to + 1] cumulative probabilities, from 0
    tendency_moves: Floats
    reports: Ints  # [step + 1] the index of the report at its start, or -1
    quantiles: Floats  # of the standard normal, evenly spaced in probability


class Origins(NamedTuple):
    """The moments from which a forecast is made."""

    first: Ints  # [origin] its first particle
    end: Ints
    seeds: Ints
    clock: Floats  # [origin, step + 1]
    reading_weights: Floats  # [origin, step] of the last reading in the rates
    is_read: Bools  # [origin, step] a new reading is taken at its start
    last_values: Floats  # [origin]


class SimulationBuffers(NamedTuple):
    particle: Particles  # one, with no weights
    factors: Floats  # [(allowed, barred), jump]
    options: Floats  # [jump]
    decays: Floats  # [channel, (off, on)]
    held_effects: Floats  # [step + 1, (e0, exp(e1))] if nothing jumps
    held_activations: Floats  # [step + 1, channel]
    streams: Ints  # [(chains, jumps)]


@inner
def _add_to_bins(histogram: Floats, value: float, weight: float) -> None:
    position = min(max(0.0, (value + MAX_BIN) * ((BIN_COUNT - 1) / (2 * MAX_BIN))), BIN_COUNT - 1.000001)
    index = int(position)
    histogram[index] += weight * (index + 1 - position)
    histogram[index + 1] += weight * (position - index)


@inner
def _move_chain(cumulative: Floats, state: int, stream: Ints) -> int:
    u, target = uniform(stream), state
    while u < cumulative[state, target]:
        target -= 1
    while u >= cumulative[state, target + 1]:
        target += 1
    return target


@inner
def _assign_states(assigned: Ints, states: Ints) -> None:
    for v in range(len(states)):
        if assigned[v] >= 0:
            states[v] = assigned[v]


@inner
def _simulate_step(
    dynamics: Dynamics, schedule: Schedule, n: int, trigger: float, budget: float, buffers: SimulationBuffers
) -> float:
    """Let step `n` pass. A jump happens when the integrated hazard reaches `budget`; return what is left of that."""
    rates, channels, factors, stream = dynamics.rates, dynamics.channels, buffers.factors, buffers.streams[1:]
    states, activations = buffers.particle.states[0], buffers.particle.activations[0]
    remaining, decays = schedule.durations[n], schedule.decays[n]
    for _ in range(MAX_JUMPS_PER_STEP):
        hazard = compute_hazard(rates, factors[0], trigger)
        if hazard * remaining <= budget:
            budget -= hazard * remaining
            break
        decays, remaining = buffers.decays, remaining - budget / hazard
        fill_decays(channels, budget / hazard, decays)
        relax_activations(channels, decays, states, activations)
        jump = sample_jump(rates, factors[0], trigger, buffers.options, stream)
        states[rates.variable[jump]], budget = rates.target[jump], -log(uniform(stream))
        fill_factors(rates, states, schedule.masks[n], factors)
        fill_decays(channels, remaining, decays)
    relax_activations(channels, decays, states, activations)
    return budget


@inner
def _solve_without_jumps(
    dynamics: Dynamics,
    schedule: Schedule,
    clock: Floats,
    marginals: Floats,
    buffers: SimulationBuffers,
    histograms: Floats,
) -> None:
    """Fill the held effects and activations from `buffers.particle`, and add its exact distribution to `histograms`."""
    channels, points, held = dynamics.channels, dynamics.lattice.points, buffers.held_effects
    states, activations = buffers.particle.states[0], buffers.particle.activations[0]
    for n in range(len(clock)):
        held[n, 0], held[n, 1] = sum_effects(channels, states, activations)
        for c in range(len(activations)):
            buffers.held_activations[n, c] = activations[c]
        report = schedule.reports[n]
        for x in range(len(points) if report >= 0 else 0):
            _add_to_bins(histograms[report], clock[n] + held[n, 0] + held[n, 1] * points[x], marginals[report, x])
        if n < len(clock) - 1:
            _assign_states(schedule.assigned[n], states)
            relax_activations(channels, schedule.decays[n], states, activations)


@inner
def _simulate_path(
    dynamics: Dynamics,
    emission: Emission,
    schedule: Schedule,
    origins: Origins,
    origin: int,
    start: int,
    budget: float,
    buffers: SimulationBuffers,
    weight: float,
    histograms: Floats,
    path_values: Floats,
    path_states: Ints,
) -> None:
    """Simulate from the joint state `start`. Until the first jump, the effects are the held ones."""
    lattice, held, clock, stream = dynamics.lattice, buffers.held_effects, origins.clock[origin], buffers.streams[:1]
    states, activations, factors = buffers.particle.states[0], buffers.particle.activations[0], buffers.factors[0]
    tendency_count, last_value, has_jumped = schedule.tendency_moves.shape[1], origins.last_values[origin], False
    level, tendency = start // tendency_count, start % tendency_count
    for n in range(len(clock)):
        point = lattice.points[lattice.point_index[level * tendency_count + tendency]]
        value = control = clock[n] + held[n, 0] + held[n, 1] * point
        if has_jumped:
            shift, gain = sum_effects(dynamics.channels, states, activations)
            value = clock[n] + shift + gain * point
            if schedule.reports[n] >= 0:
                _add_to_bins(histograms[schedule.reports[n]], value, weight)
                _add_to_bins(histograms[schedule.reports[n]], control, -weight)
        if len(path_values):
            path_values[n] = value
        if n == len(clock) - 1:
            break
        if schedule.changes[n]:
            _assign_states(schedule.assigned[n], states)
            fill_factors(dynamics.rates, states, schedule.masks[n], buffers.factors)
        for v in range(len(states) if len(path_states) else 0):
            path_states[n, v] = states[v]
        if origins.is_read[origin, n]:
            quantile = schedule.quantiles[int(uniform(stream) * len(schedule.quantiles))]
            last_value = value + quantile / compute_precision(emission, value)
        trigger = value + origins.reading_weights[origin, n] * (last_value - value)
        exposure = 0.0 if has_jumped else compute_hazard(dynamics.rates, factors, trigger) * schedule.durations[n]
        if exposure > budget:
            has_jumped = True
            for c in range(len(activations)):
                activations[c] = buffers.held_activations[n, c]
        budget = _simulate_step(dynamics, schedule, n, trigger, budget, buffers) if has_jumped else budget - exposure
        level = _move_chain(schedule.level_moves[n], level, stream)
        tendency = _move_chain(schedule.tendency_moves[n], tendency, stream)


@vector_kernel
def simulate_forecasts(
    dynamics: Dynamics,
    emission: Emission,
    schedule: Schedule,
    origins: Origins,
    particles: Particles,
    marginals: Floats,
    sample_count: int,
    buffers: SimulationBuffers,
    histograms: Floats,
    sampled_values: Floats,
    sampled_states: Ints,
) -> None:
    """Add the distribution of the underlying value to `histograms[origin, report, bin]`.

    It is the exact distribution if no variable jumps, from `marginals[particle, report, point]` of level + tendency,
    plus the mean change that jumps make in `sample_count` simulated paths: a control variate. If they have steps,
    `sampled_values[sample, step + 1]` and `sampled_states[sample, step, variable]` get the paths of the last origin.
    """
    for origin in range(len(origins.first)):
        buffers.streams[0], sample, cumulative = scramble(origins.seeds[origin]), 0, 0.0
        offset, budget_offset = uniform(buffers.streams), uniform(buffers.streams)
        for k in range(origins.first[origin], origins.end[origin]):
            _load_particle(particles, k, buffers.particle)
            _solve_without_jumps(dynamics, schedule, origins.clock[origin], marginals[k], buffers, histograms[origin])

            # Sample the particle, then its joint state, systematically: close weights give mostly the same samples.
            mass, first_sample, share = sum_vector(particles.weights[k]), sample, 0.0
            cumulative += mass
            end_sample = min(ceil(cumulative * sample_count - offset), sample_count)
            inner_offset = (offset + (k - origins.first[origin]) * _SILVER_RATIO) % 1
            for s in range(particles.weights.shape[1] if end_sample > sample else 0):
                share += particles.weights[k, s] / mass * (end_sample - first_sample)
                while sample < end_sample and sample - first_sample + inner_offset < share:
                    buffers.streams[1] = scramble(origins.seeds[origin] + np.uint64(sample + 1))
                    _load_particle(particles, k, buffers.particle)
                    _simulate_path(
                        dynamics,
                        emission,
                        schedule,
                        origins,
                        origin,
                        s,
                        -log(1 - (budget_offset + sample * _GOLDEN_RATIO) % 1),
                        buffers,
                        1 / sample_count,
                        histograms[origin],
                        sampled_values[sample],
                        sampled_states[sample],
                    )
                    sample += 1


@inner
def _load_particle(particles: Particles, k: int, target: Particles) -> None:
    for v in range(particles.states.shape[1]):
        target.states[0, v] = particles.states[k, v]
    for c in range(particles.activations.shape[1]):
        target.activations[0, c] = particles.activations[k, c]
