"""A causal filter, Rao-Blackwellized over the level and the tendency.

Each particle is a path of the other variables, with the exact distribution of level and tendency along it. While the
rows leave no choice of path there is one particle, and the filter is exact.
"""

from math import exp, inf, log
from typing import NamedTuple

import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.inference.compiled import inner, vector_kernel
from monro.model.inference.kernels.basics import choose, uniform
from monro.model.levels.kernels.particles import (
    MAX_JUMPS_PER_STEP,
    Dynamics,
    Particles,
    compute_hazard,
    compute_rate,
    fill_decays,
    fill_factors,
    relax_activations,
    sample_jump,
    sum_effects,
)
from monro.model.levels.kernels.potentials import Emission, compute_reading_likelihood, sum_vector
from monro.model.levels.kernels.smoother import Lattice, apply_move
from monro.model.levels.timeline import NO_MOVE, Steps

CLOSE_PEAK, CLOSE_SOMETIME, MARK, FORCED_JUMP, OPEN_WINDOW, REPORT = range(6)  # at one instant, in this order
EVENT = np.dtype([("step", "i8"), ("kind", "i8"), ("variable", "i8"), ("mask", "i8"), ("value", "i8")])
MISFIT_WEIGHT = 0.02  # of a particle that contradicts a row, so that a few particles never all die


class History(NamedTuple):
    """One patient's rows. Arrays over steps and intervals are those of the whole cohort."""

    steps: Steps
    emission: Emission
    reading_weights: Floats  # [step] the exponent of its reading's likelihood
    clock: Floats  # [step]
    last_readings: Floats  # [step, (weight, value)]
    likelihoods: Floats  # [value, state]


class FilterBuffers(NamedTuple):
    particles: Particles
    visited: Ints  # [particle, variable] bit mask of the states since a window opened
    copies: Ints  # [particle]
    masks: Ints  # [variable] the states that the rows allow
    factors: Floats  # [(allowed, barred), jump]
    points: Floats  # [3, point]
    vector: Floats  # [joint state]
    options: Floats  # [state or jump]
    decays: Floats  # [channel, (off, on)]


@inner
def _multiply_points(lattice: Lattice, potential: Floats, weights: Floats) -> float:
    """Multiply `weights[joint state]` by `potential[point]`, and return their sum."""
    total = 0.0
    for s in range(len(weights)):
        weights[s] *= potential[lattice.point_index[s]]
        total += weights[s]
    return total


@inner
def _scale_weights(weights: Floats, factor: float) -> None:
    for s in range(len(weights)):
        weights[s] *= factor


@inner
def _normalize_particles(weights: Floats, count: int) -> float:
    """Make the first `count` rows sum to 1, and return their effective sample size."""
    total = squares = 0.0
    for k in range(count):
        mass = sum_vector(weights[k])
        total, squares = total + mass, squares + mass * mass
    for k in range(count):
        _scale_weights(weights[k], 1 / total)
    return total * total / squares


@inner
def _copy_particle(source: Particles, k: int, target: Particles, m: int) -> None:
    for v in range(source.states.shape[1]):
        target.states[m, v] = source.states[k, v]
    for c in range(source.activations.shape[1]):
        target.activations[m, c] = source.activations[k, c]
    for s in range(source.weights.shape[1]):
        target.weights[m, s] = source.weights[k, s]


@inner
def _resample_particles(buffers: FilterBuffers, count: int, stream: Ints) -> None:
    """Fill all particles by systematic resampling from the first `count`, in place."""
    particles, copies = buffers.particles, buffers.copies
    reach, assigned = uniform(stream), 0
    for k in range(len(copies)):
        mass = sum_vector(particles.weights[k]) if k < count else 0.0
        reach += mass * len(copies)
        copies[k] = min(int(reach), len(copies)) - assigned
        assigned += copies[k]
        if copies[k]:
            _scale_weights(particles.weights[k], 1 / (mass * len(copies)))
    source = 0
    for k in range(len(copies)):
        while source < len(copies) - 1 and copies[source] < 2:
            source += 1
        if copies[k] == 0:
            copies[source] -= 1
            _copy_particle(particles, source, particles, k)
            for v in range(len(buffers.masks)):
                buffers.visited[k, v] = buffers.visited[source, v]


@inner
def _fill_triggers(dynamics: Dynamics, history: History, n: int, particles: Particles, k: int, out: Floats) -> None:
    shift, gain = sum_effects(dynamics.channels, particles.states[k], particles.activations[k])
    for x in range(len(out)):
        value = history.clock[n] + shift + gain * dynamics.lattice.points[x]
        out[x] = value + history.last_readings[n, 0] * (history.last_readings[n, 1] - value)


@inner
def _apply_reading(
    dynamics: Dynamics, history: History, n: int, exponent: float, particles: Particles, k: int, potential: Floats
) -> None:
    first, end = history.steps.first_reading[n], history.steps.first_reading[n + 1]
    shift, gain = sum_effects(dynamics.channels, particles.states[k], particles.activations[k])
    for x in range(len(potential)):
        value = history.clock[n] + shift + gain * dynamics.lattice.points[x]
        likelihood = compute_reading_likelihood(history.emission, first, end, value)
        potential[x] = likelihood if exponent == 1 else likelihood**exponent
    _multiply_points(dynamics.lattice, potential, particles.weights[k])


@inner
def _apply_event(
    dynamics: Dynamics, history: History, event: np.void, buffers: FilterBuffers, k: int, stream: Ints
) -> None:
    particles, rates, v, kind = buffers.particles, dynamics.rates, event["variable"], event["kind"]
    state, state_count = particles.states[k, v], rates.state_offsets[v + 1] - rates.state_offsets[v]
    likelihood, options, weight = history.likelihoods[event["value"]], buffers.options[:state_count], 0.0
    if kind == OPEN_WINDOW:
        buffers.visited[k, v], weight = 1 << state, 1.0
    elif kind < MARK:
        for s in range(state_count):
            if buffers.visited[k, v] >> s & 1:
                weight = likelihood[s] if kind == CLOSE_PEAK else max(weight, likelihood[s])
    elif kind == MARK and event["mask"] >> state & 1 and likelihood[state] > 0:
        weight = likelihood[state]
    else:
        for s in range(state_count):
            options[s] = likelihood[s] * (event["mask"] >> s & 1)
        target = choose(options, stream)
        fill_factors(rates, particles.states[k], buffers.masks, buffers.factors)
        for jump in range(len(rates.variable) if kind == FORCED_JUMP else 0):
            factor = buffers.factors[0, jump] + buffers.factors[1, jump]
            if rates.variable[jump] == v and rates.target[jump] == target and factor > 0:
                _fill_triggers(dynamics, history, event["step"], particles, k, buffers.points[0])
                for x in range(len(buffers.points[0])):
                    buffers.points[1, x] = factor * compute_rate(rates, jump, buffers.points[0, x])
                _multiply_points(dynamics.lattice, buffers.points[1], particles.weights[k])
                weight = 1.0
        particles.states[k, v] = target
        buffers.visited[k, v] |= 1 << target
    _scale_weights(particles.weights[k], weight if weight > 0 else MISFIT_WEIGHT)


@inner
def _advance_particle(
    dynamics: Dynamics, history: History, n: int, buffers: FilterBuffers, k: int, is_open: bool, stream: Ints
) -> None:
    """Let step `n` pass. Allowed jumps are drawn from their predictive distribution, and barred ones cost weight."""
    particles, rates, lattice, factors = buffers.particles, dynamics.rates, dynamics.lattice, buffers.factors
    states, weights, remaining = particles.states[k], particles.weights[k], history.steps.duration[n]
    triggers, drawn, barred = buffers.points[0], buffers.points[1], buffers.points[2]
    _fill_triggers(dynamics, history, n, particles, k, triggers)
    trigger = triggers[lattice.point_index[choose(weights, stream)]] if is_open else 0.0
    for x in range(len(triggers)):
        drawn[x] = barred[x] = 0.0  # log-likelihoods of the drawn path, and of the absence of barred jumps
    for jump_count in range(MAX_JUMPS_PER_STEP + 1):
        fill_factors(rates, states, buffers.masks, factors)
        can_jump = is_open and jump_count < MAX_JUMPS_PER_STEP
        wait = -log(uniform(stream)) / compute_hazard(rates, factors[0], trigger) if can_jump else inf
        duration = min(wait, remaining)
        for x in range(len(triggers)):
            drawn[x] -= duration * compute_hazard(rates, factors[0], triggers[x]) if is_open else 0.0
            barred[x] -= duration * compute_hazard(rates, factors[1], triggers[x])
        fill_decays(dynamics.channels, duration, buffers.decays)
        relax_activations(dynamics.channels, buffers.decays, states, particles.activations[k])
        if wait >= remaining:
            break
        remaining, jump = remaining - wait, sample_jump(rates, factors[0], trigger, buffers.options, stream)
        for x in range(len(triggers)):
            drawn[x] += log(compute_rate(rates, jump, triggers[x]) / compute_rate(rates, jump, trigger))
        states[rates.variable[jump]] = rates.target[jump]
        buffers.visited[k, rates.variable[jump]] |= 1 << rates.target[jump]
    for x in range(len(triggers)):
        drawn[x], barred[x] = exp(min(max(drawn[x], -100.0), 100.0)), exp(max(barred[x], -100.0))
    mass, move = sum_vector(weights), history.steps.move[n]
    if is_open and mass > 1e-150:
        _scale_weights(weights, mass / _multiply_points(lattice, drawn, weights))
    _multiply_points(lattice, barred, weights)
    if move != NO_MOVE:
        apply_move(dynamics.moves[move], lattice.move_offsets[move], weights, buffers.vector)
        for s in range(len(weights)):
            weights[s] = buffers.vector[s]


@vector_kernel
def filter_particles(
    dynamics: Dynamics,
    history: History,
    first_step: int,
    events: np.ndarray,
    count: int,
    buffers: FilterBuffers,
    stream: Ints,
    reports: Particles,
    first_report: Ints,
) -> None:
    """Filter from the first `count` of `buffers.particles` at `first_step`, up to the last of the sorted `events`.

    The m-th REPORT writes rows `first_report[m]:first_report[m + 1]` of `reports`. In it, that instant's reading counts
    in full, however close it is to the one before.
    """
    particles, capacity, next_event, report_count = buffers.particles, len(buffers.copies), 0, 0
    for n in range(first_step, events[len(events) - 1].step + 1):
        has_reading = history.steps.first_reading[n + 1] > history.steps.first_reading[n]
        for k in range(count if has_reading else 0):
            _apply_reading(dynamics, history, n, history.reading_weights[n], particles, k, buffers.points[0])
        while next_event < len(events) and events[next_event].step == n:
            event, next_event = events[next_event], next_event + 1
            if event.kind != REPORT:
                for k in range(count):
                    _apply_event(dynamics, history, event, buffers, k, stream)
                if event.kind == MARK or event.kind == FORCED_JUMP:
                    buffers.masks[event.variable] = event.mask
                continue
            first, reading_step = first_report[report_count], event.value
            exponent = 1 - history.reading_weights[reading_step] if reading_step >= 0 else 0.0
            for k in range(count):
                _copy_particle(particles, k, reports, first + k)
                if exponent > 0:
                    _apply_reading(dynamics, history, reading_step, exponent, reports, first + k, buffers.points[0])
            _normalize_particles(reports.weights[first : first + count], count)
            report_count += 1
            first_report[report_count] = first + count
        is_open = False
        for mask in buffers.masks:
            is_open |= mask & (mask - 1) != 0
        effective_count = _normalize_particles(particles.weights, count)
        if history.steps.duration[n] > 0 and is_open and effective_count < capacity / 2:
            _resample_particles(buffers, count, stream)
            count = capacity
        for k in range(count):
            _advance_particle(dynamics, history, n, buffers, k, is_open, stream)
