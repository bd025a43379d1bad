"""What the kernels share: the likelihood of a step's readings, and rates between the points of their tables."""

from math import erfc, exp, expm1, sqrt
from typing import NamedTuple

from monro.model.arrays import Floats, Ints
from monro.model.inference.compiled import inner
from monro.model.levels.tables import MAX_RATE_POINT, RATE_POINT_COUNT

MAX_DEVIATION = 6.5  # standard deviations beyond which only an artefact explains a reading
POINTS_PER_UNIT = (RATE_POINT_COUNT - 1) / (2 * MAX_RATE_POINT)
_SQRT_HALF = sqrt(0.5)


class Emission(NamedTuple):
    """P(reading | value) = sum over its intervals of (1 - e) weight P(low < N(value, sd^2) <= high) + e artefact.

    log sd and the log odds of e are linear in the value. Bounds are on the standardized scale.
    """

    low: Floats  # [interval]
    high: Floats
    weight: Floats
    artefact: Floats  # weight times the probability that an artefact is in the interval
    noise: Floats  # the model's block: [log sd, its slope, log odds of an artefact, their slope]


class Events(NamedTuple):
    """The other variables' jumps, by the spell that they end. Tables are over rate points.

    A recorded jump has the density r, its rate. A hidden one has the probability (1 - exp(-R t)) r / R of happening in
    its step, where R is its variable's total rate and t the step's duration.
    """

    first: Ints  # [spell + 1]
    durations: Floats  # [event] t; 0 for a recorded jump
    tables: Floats  # [event, (r, R), rate point]


@inner
def clip_value(value: float) -> float:
    """Slopes act only within the range of the rate points."""
    return min(max(value, -MAX_RATE_POINT), MAX_RATE_POINT)


@inner
def compute_precision(emission: Emission, value: float) -> float:
    """Return 1 / sd at an underlying value."""
    return exp(-emission.noise[0] - emission.noise[1] * clip_value(value))


@inner
def compute_artefact_share(emission: Emission, value: float) -> float:
    return 1 / (1 + exp(-emission.noise[2] - emission.noise[3] * clip_value(value)))


@inner
def compute_normal_mass(lower: float, upper: float) -> float:
    """Return P(lower < Z <= upper) for a standard normal Z."""
    if lower > MAX_DEVIATION or upper < -MAX_DEVIATION:
        return 0.0
    return 0.5 * (erfc(lower * _SQRT_HALF) - erfc(upper * _SQRT_HALF))


@inner
def compute_reading_likelihood(emission: Emission, first: int, end: int, value: float) -> float:
    """Return the likelihood of the reading whose intervals are `first:end`."""
    precision, share, likelihood = compute_precision(emission, value), compute_artefact_share(emission, value), 0.0
    for k in range(first, end):
        mass = compute_normal_mass((emission.low[k] - value) * precision, (emission.high[k] - value) * precision)
        likelihood += (1 - share) * emission.weight[k] * mass + share * emission.artefact[k]
    return likelihood


@inner
def locate_rate_point(value: float) -> tuple[int, float]:
    """Return the rate point at or below `value`, and the fraction of the way to the next."""
    position = min(max(0.0, (value + MAX_RATE_POINT) * POINTS_PER_UNIT), RATE_POINT_COUNT - 1.000001)
    index = int(position)
    return index, position - index


@inner
def interpolate_table(table: Floats, index: int, fraction: float) -> float:
    return float(table[index] + fraction * (table[index + 1] - table[index]))


@inner
def compute_path_likelihood(
    hazard: Floats, duration: float, events: Events, first: int, end: int, index: int, fraction: float
) -> float:
    """Return the likelihood that nothing jumps in a step but the events `first:end`, between two rate points."""
    exposure, weight = duration * interpolate_table(hazard, index, fraction), 1.0
    for event in range(first, end):
        weight *= interpolate_table(events.tables[event, 0], index, fraction)
        if events.durations[event] > 0:
            total = interpolate_table(events.tables[event, 1], index, fraction)
            weight *= -expm1(-total * events.durations[event]) / total
            exposure -= total * events.durations[event]
    return weight * exp(-min(max(exposure, 0.0), 200.0))


@inner
def find_events(events: Events, spell: Ints, n: int) -> tuple[int, int]:
    """Return the range of the events at the end of step `n`."""
    return events.first[spell[n]], events.first[spell[min(n + 1, len(spell) - 1)]]


@inner
def sum_vector(vector: Floats) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += vector[i]
    return total
