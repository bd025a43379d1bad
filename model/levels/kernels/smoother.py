"""The forward-backward algorithm over level and tendency, given the paths of all other variables.

For each step n, with x the lattice point of a joint state,

    potential(x) = P(readings | values[n] @ (1, x)) * P(other variables' path | triggers[n] @ (1, x))
    alpha[n] ~ (alpha[n - 1] @ move[n - 1]) * potential

The backward pass returns the derivative of the log-likelihood with respect to every input, which is the posterior
mean of the derivative of the log potential (Fisher's identity).
"""

from math import exp, expm1, log, pi, sqrt
from typing import NamedTuple

from monro.model.arrays import Floats, Ints
from monro.model.inference.compiled import inner, vector_kernel
from monro.model.inference.kernels.basics import choose, uniform
from monro.model.levels.kernels.potentials import (
    MAX_DEVIATION,
    POINTS_PER_UNIT,
    Emission,
    Events,
    clip_value,
    compute_artefact_share,
    compute_path_likelihood,
    compute_precision,
    compute_reading_likelihood,
    find_events,
    interpolate_table,
    locate_rate_point,
)
from monro.model.levels.tables import MAX_RATE_POINT
from monro.model.levels.timeline import NO_MOVE, Steps

_NORMAL_PEAK = 1 / sqrt(2 * pi)
_MIN_POTENTIAL = 1e-200  # keeps the likelihood finite where an optimizer tries extreme rates
_MIN_POSTERIOR = 1e-11


class Lattice(NamedTuple):
    points: Floats  # [point]
    point_index: Ints  # [joint state]
    move_offsets: Ints  # [chain, diagonal]


class Inputs(NamedTuple):
    """A spell is a run of steps in one configuration of the other variables. The gradient has the same fields."""

    initial: Floats  # [patient, joint state]
    moves: Floats  # [chain, diagonal, joint state]; in the gradient, the first axis is (patient, chain)
    values: Floats  # [step, (intercept, slope)] of the underlying value
    triggers: Floats  # [step, (intercept, slope)] of the value that other variables' rates depend on
    hazards: Floats  # [spell, rate point] the total rate of the other variables
    events: Events


class Outputs(NamedTuple):
    log_likelihood: Floats  # [patient, (first step, later steps)]
    d_intervals: Floats  # [interval, (low, high, artefact)]
    d_noise: Floats  # [patient, entry of `Emission.noise`]
    sampled_states: Ints  # [step] a draw of the joint states; skipped if empty
    occupancy: Floats  # [spell, joint state] expected time; skipped if empty


class Buffers(NamedTuple):
    alpha: Floats  # [step of one patient, joint state]
    potentials: Floats  # [step of one patient, point], divided by the step's normalizer
    likelihoods: Floats  # [step of one patient, point] of the readings
    vectors: Floats  # [2, joint state]
    posterior: Floats  # [point]


@inner
def apply_move(weights: Floats, offsets: Ints, vector: Floats, out: Floats) -> None:
    """`out = vector @ M`, where M[s, s + offsets[d]] = weights[d, s]."""
    for s in range(len(out)):
        out[s] = 0.0
    for d in range(len(offsets)):
        low, high = max(0, -offsets[d]), len(out) - max(0, offsets[d])
        if low < high:
            source, weight, target = vector[low:high], weights[d, low:high], out[low + offsets[d] : high + offsets[d]]
            for s in range(len(target)):
                target[s] += source[s] * weight[s]


@inner
def _reverse_move(weights: Floats, offsets: Ints, alpha: Floats, beta: Floats, out: Floats, d_weights: Floats) -> None:
    """`out = M @ beta`, and add the derivative with respect to `weights`."""
    for s in range(len(out)):
        out[s] = 0.0
    for d in range(len(offsets)):
        low, high = max(0, -offsets[d]), len(out) - max(0, offsets[d])
        if low < high:
            later, weight, result = beta[low + offsets[d] : high + offsets[d]], weights[d, low:high], out[low:high]
            earlier, d_weight = alpha[low:high], d_weights[d, low:high]
            for s in range(len(later)):
                result[s] += weight[s] * later[s]
                d_weight[s] += earlier[s] * later[s]


@inner
def sample_move_origin(weights: Floats, offsets: Ints, alpha: Floats, target: int, stream: Ints) -> int:
    """Draw the state before a move that ended in `target`."""
    total, chosen = 0.0, target
    for d in range(len(offsets)):
        origin = target - offsets[d]
        if 0 <= origin < len(alpha):
            weight = alpha[origin] * weights[d, origin]
            total += weight
            if weight > 1e-6 * total and uniform(stream) * total < weight:
                chosen = origin
    return chosen


@inner
def _run_forward(
    lattice: Lattice, steps: Steps, spell: Ints, emission: Emission, inputs: Inputs, patient: int, buffers: Buffers
) -> tuple[float, float]:
    first, end = steps.first[patient], steps.first[patient + 1]
    predicted, first_term, later_terms = inputs.initial[patient], 0.0, 0.0
    for n in range(first, end):
        alpha, potential = buffers.alpha[n - first], buffers.potentials[n - first]
        hazard = inputs.hazards[spell[n]]
        first_event, end_event = find_events(inputs.events, spell, n)
        for k in range(len(potential)):
            index, fraction = locate_rate_point(inputs.triggers[n, 0] + inputs.triggers[n, 1] * lattice.points[k])
            weight = compute_path_likelihood(
                hazard, steps.duration[n], inputs.events, first_event, end_event, index, fraction
            )
            if steps.first_reading[n + 1] > steps.first_reading[n]:
                value = inputs.values[n, 0] + inputs.values[n, 1] * lattice.points[k]
                likelihood = compute_reading_likelihood(
                    emission, steps.first_reading[n], steps.first_reading[n + 1], value
                )
                buffers.likelihoods[n - first, k] = likelihood
                weight *= likelihood
            potential[k] = max(weight, _MIN_POTENTIAL)
        total = 0.0
        for s in range(len(alpha)):
            alpha[s] = predicted[s] * potential[lattice.point_index[s]]
            total += alpha[s]
        inverse = 1 / total
        for s in range(len(alpha)):
            alpha[s] *= inverse
        for k in range(len(potential)):
            potential[k] *= inverse
        if n == first:
            first_term = log(total)
        else:
            later_terms += log(total)
        predicted, move = alpha, steps.move[n]
        if move != NO_MOVE:
            predicted = buffers.vectors[0]
            apply_move(inputs.moves[move], lattice.move_offsets[move], alpha, predicted)
    return first_term, later_terms


@inner
def _differentiate_table(table: Floats, d_table: Floats, index: int, fraction: float, d_value: float) -> float:
    """Add the derivative through `interpolate_table`, and return that with respect to the fraction."""
    d_table[index] += d_value * (1 - fraction)
    d_table[index + 1] += d_value * fraction
    return float(d_value * (table[index + 1] - table[index]))


@inner
def _differentiate_rates(
    points: Floats, posterior: Floats, duration: float, n: int, spell: Ints, inputs: Inputs, gradient: Inputs
) -> None:
    hazard, d_hazard, events = inputs.hazards[spell[n]], gradient.hazards[spell[n]], inputs.events
    first_event, end_event = find_events(events, spell, n)
    d_intercept = d_slope = 0.0
    for k in range(len(points)):
        if posterior[k] < _MIN_POSTERIOR:
            continue
        trigger = inputs.triggers[n, 0] + inputs.triggers[n, 1] * points[k]
        index, fraction = locate_rate_point(trigger)
        d_position = _differentiate_table(hazard, d_hazard, index, fraction, -posterior[k] * duration)
        for event in range(first_event, end_event):
            table, d_table, t = events.tables[event], gradient.events.tables[event], events.durations[event]
            d_rate = posterior[k] / interpolate_table(table[0], index, fraction)
            d_position += _differentiate_table(table[0], d_table[0], index, fraction, d_rate)
            if t > 0:
                total = interpolate_table(table[1], index, fraction)
                d_total = posterior[k] * (t / 2 if total * t < 1e-5 else -t / expm1(-total * t) - 1 / total)
                d_position += _differentiate_table(table[1], d_table[1], index, fraction, d_total)
        if abs(trigger) < MAX_RATE_POINT:
            d_intercept, d_slope = d_intercept + d_position, d_slope + d_position * points[k]
    gradient.triggers[n, 0], gradient.triggers[n, 1] = d_intercept * POINTS_PER_UNIT, d_slope * POINTS_PER_UNIT


@inner
def _differentiate_reading(
    emission: Emission,
    first: int,
    end: int,
    value: float,
    posterior: float,
    likelihood: float,
    d_intervals: Floats,
    d_noise: Floats,
) -> float:
    """Add the derivatives through one reading at one underlying value, and return that with respect to the value."""
    precision, share = compute_precision(emission, value), compute_artefact_share(emission, value)
    d_likelihood, d_log_odds, d_log_sd, d_value = posterior / likelihood, -posterior * share, 0.0, 0.0
    for k in range(first, end):
        d_intervals[k, 2] += d_likelihood * share
        d_log_odds += d_likelihood * share * emission.artefact[k]
        lower, upper = (emission.low[k] - value) * precision, (emission.high[k] - value) * precision
        if lower <= MAX_DEVIATION and upper >= -MAX_DEVIATION:
            d_mass = d_likelihood * (1 - share) * emission.weight[k] * _NORMAL_PEAK
            d_lower, d_upper = -d_mass * exp(-lower * lower / 2), d_mass * exp(-upper * upper / 2)
            d_intervals[k, 0] += d_lower * precision
            d_intervals[k, 1] += d_upper * precision
            d_log_sd -= d_lower * lower + d_upper * upper
            d_value -= (d_lower + d_upper) * precision
    d_noise[0] += d_log_sd
    d_noise[1] += d_log_sd * clip_value(value)
    d_noise[2] += d_log_odds
    d_noise[3] += d_log_odds * clip_value(value)
    d_slopes = d_log_sd * emission.noise[1] + d_log_odds * emission.noise[3]
    return float(d_value + (abs(value) < MAX_RATE_POINT) * d_slopes)


@vector_kernel
def smooth_levels(
    lattice: Lattice,
    steps: Steps,
    spell: Ints,
    emission: Emission,
    inputs: Inputs,
    streams: Ints,
    buffers: Buffers,
    gradient: Inputs,
    outputs: Outputs,
) -> None:
    """Fill `gradient` and `outputs`, which start as zeros. `spell` is `[step]`, and `streams` `[patient]`."""
    posterior, points = buffers.posterior, lattice.points
    for patient in range(len(steps.first) - 1):
        first, end, stream = steps.first[patient], steps.first[patient + 1], streams[patient : patient + 1]
        terms = _run_forward(lattice, steps, spell, emission, inputs, patient, buffers)
        outputs.log_likelihood[patient, 0], outputs.log_likelihood[patient, 1] = terms
        beta, spare = buffers.vectors[0], buffers.vectors[1]
        for s in range(len(beta)):
            beta[s] = 1.0
        sampled = choose(buffers.alpha[end - 1 - first], stream)
        for n in range(end - 1, first - 1, -1):
            alpha, potential, move = buffers.alpha[n - first], buffers.potentials[n - first], steps.move[n]
            if move != NO_MOVE:
                weights, offsets = inputs.moves[move], lattice.move_offsets[move]
                _reverse_move(weights, offsets, alpha, beta, spare, gradient.moves[2 * patient + move])
                beta, spare = spare, beta
                if len(outputs.sampled_states):
                    sampled = sample_move_origin(weights, offsets, alpha, sampled, stream)
            if len(outputs.sampled_states):
                outputs.sampled_states[n] = sampled
            for s in range(len(beta) if len(outputs.occupancy) else 0):
                outputs.occupancy[spell[n], s] += steps.duration[n] * alpha[s] * beta[s]
            for k in range(len(points)):
                posterior[k] = 0.0
            for s in range(len(beta)):
                posterior[lattice.point_index[s]] += alpha[s] * beta[s]
                beta[s] *= potential[lattice.point_index[s]]

            _differentiate_rates(points, posterior, steps.duration[n], n, spell, inputs, gradient)
            first_reading, end_reading = steps.first_reading[n], steps.first_reading[n + 1]
            for k in range(len(points) if end_reading > first_reading else 0):
                if posterior[k] >= _MIN_POSTERIOR:
                    d_value = _differentiate_reading(
                        emission,
                        first_reading,
                        end_reading,
                        inputs.values[n, 0] + inputs.values[n, 1] * points[k],
                        posterior[k],
                        buffers.likelihoods[n - first, k],
                        outputs.d_intervals,
                        outputs.d_noise[patient],
                    )
                    gradient.values[n, 0] += d_value
                    gradient.values[n, 1] += d_value * points[k]
        for s in range(len(beta)):
            gradient.initial[patient, s] = beta[s]
