"""Forward filtering and backward sampling of one hidden variable's path, with the level summed out.

The paths of the tendency and of all other variables are given. The filter's state is (local state, phase, level),
where a local state includes the memory of an open window. A hidden variable jumps at most once in a step: it stays
with probability exp(-R t) and otherwise jumps in proportion to its rates, whose total is R.
"""

from math import exp, expm1
from typing import NamedTuple

from monro.model.arrays import Bools, Floats, Ints
from monro.model.inference.compiled import inner, kernel
from monro.model.inference.kernels.basics import choose, uniform
from monro.model.inference.layouts import Layouts
from monro.model.levels.kernels.effects import UNIT_COUNT, count_active_units
from monro.model.levels.kernels.potentials import (
    Emission,
    Events,
    compute_path_likelihood,
    compute_reading_likelihood,
    find_events,
    interpolate_table,
    locate_rate_point,
    sum_vector,
)
from monro.model.levels.kernels.smoother import apply_move, sample_move_origin
from monro.model.levels.timeline import LEVEL_MOVE, Steps

_MIN_FADING_SHARE = 1e-3  # an effect that has almost surely worn off is dropped


class Conditions(NamedTuple):
    """All that the sampled variable does not change."""

    levels: Floats  # [level]
    level_moves: Floats  # [diagonal, level]
    move_offsets: Ints  # [diagonal]
    tendencies: Floats  # [step]
    effects: Floats  # [step, (e0 with the clock, e1)] of the other variables
    last_readings: Floats  # [step, (weight, value)]
    spell: Ints  # [step]
    hazards: Floats  # [state, spell, rate point] of the other variables; one state if they do not depend on it
    events: Events  # of the other variables, with the tables of each state in turn


class HiddenVariable(NamedTuple):
    initial: Floats  # [patient, state, level]
    layout: Ints  # [step]
    closes: Bools  # [step] a window closes at its end
    is_forced: Bools  # [step] a jump is recorded at its end
    likelihoods: Floats  # [step, state] of the rows at its start
    effects: Floats  # [state, phase, (e0, e1)]
    phase_counts: Ints  # [patient] 1 where the effect has no phases
    unit_rates: Floats  # [(offset, onset)]
    first_jump: Ints  # [state + 1]
    target: Ints  # [jump]
    factors: Floats  # [spell, jump]
    curves: Floats  # [jump, rate point]


class SamplerBuffers(NamedTuple):
    alpha: Floats  # [step, local state, phase, level] with the step's potential, before its transitions
    arrivals: Floats  # the same after its transitions, before the level moves
    masses: Floats  # [step, local state, phase] of `alpha`
    predicted: Floats  # [local state, phase, level]
    jump_rates: Floats  # [jump, level] of one local state and phase, over the probability of staying
    phase_weights: Floats  # [active units afterwards]


@inner
def _compute_phase_weights(units: int, is_on: bool, switch_probability: float, out: Floats) -> None:
    """Fill `out[active units afterwards]` with the binomial probabilities of a step."""
    for k in range(UNIT_COUNT + 1):
        out[k] = 1.0 if k == units else 0.0
    for _ in range(UNIT_COUNT - units if is_on else units):
        for offset in range(UNIT_COUNT):
            source = UNIT_COUNT - 1 - offset if is_on else offset + 1
            switched = out[source] * switch_probability
            out[source] -= switched
            out[source + 1 if is_on else source - 1] += switched


@inner
def _find_next_phase(phase: int, state: int, units: int) -> int:
    """Active units belong to the present state, or while it is off to the last one."""
    return ((state - 1 if state else (phase - 1) // UNIT_COUNT) * UNIT_COUNT + units) if units else 0


@inner
def _apply_potential(
    steps: Steps,
    emission: Emission,
    given: Conditions,
    hidden: HiddenVariable,
    n: int,
    state: int,
    phase: int,
    predicted: Floats,
    alpha: Floats,
    jump_rates: Floats,
) -> float:
    """Set `alpha` to `predicted` times the step's potential, and fill `jump_rates`. Return the sum of `alpha`."""
    duration, spell, table = steps.duration[n], given.spell[n], min(state, len(given.hazards) - 1)
    gain = exp(given.effects[n, 1] + hidden.effects[state, phase, 1])
    intercept = given.effects[n, 0] + hidden.effects[state, phase, 0] + gain * given.tendencies[n]
    first_event, end_event = find_events(given.events, given.spell, n)
    offset, reading_weight = table * given.events.first[len(given.events.first) - 1], given.last_readings[n, 0]
    hazard, first_event, end_event = given.hazards[table, spell], first_event + offset, end_event + offset
    first_jump, end_jump, mass = hidden.first_jump[state], hidden.first_jump[state + 1], 0.0
    for i in range(len(alpha)):
        value, exit_rate = intercept + gain * given.levels[i], 0.0
        index, fraction = locate_rate_point(value + reading_weight * (given.last_readings[n, 1] - value))
        for jump in range(first_jump, end_jump):
            jump_rates[jump, i] = hidden.factors[spell, jump] * interpolate_table(hidden.curves[jump], index, fraction)
            exit_rate += jump_rates[jump, i]
        exposure = min(exit_rate * duration, 100.0)
        growth = exposure * (1 + exposure * (1 / 2 + exposure * (1 / 6 + exposure / 24)))
        growth = growth if exposure < 0.1 else expm1(exposure)
        weight = predicted[i] * hidden.likelihoods[n, state] / (1 + growth)
        weight *= compute_path_likelihood(hazard, duration, given.events, first_event, end_event, index, fraction)
        if not hidden.is_forced[n] and exit_rate > 0:
            factor = growth / exit_rate
            for jump in range(first_jump, end_jump):
                jump_rates[jump, i] *= factor
        if steps.first_reading[n + 1] > steps.first_reading[n]:
            weight *= compute_reading_likelihood(emission, steps.first_reading[n], steps.first_reading[n + 1], value)
        alpha[i] = weight
        mass += weight
    return mass


@inner
def _find_arrival(layouts: Layouts, hidden: HiddenVariable, n: int, local: int, target: int) -> tuple[int, float]:
    """Return the local state after step `n` on being in `target`, or -1, and the weight of a window that closes."""
    layout, closes = hidden.layout[n], hidden.closes[n]
    memory = 0 if closes else layouts.memory[layout, local]
    return layouts.find[hidden.layout[n + 1], memory, target], layouts.closing[layout, local] if closes else 1.0


@inner
def _run_forward(
    steps: Steps,
    emission: Emission,
    layouts: Layouts,
    given: Conditions,
    hidden: HiddenVariable,
    patient: int,
    buffers: SamplerBuffers,
) -> None:
    first, end, phase_count = steps.first[patient], steps.first[patient + 1], hidden.phase_counts[patient]
    predicted, level_count, layout = buffers.predicted, len(given.levels), hidden.layout[first]
    for local in range(layouts.size[layout]):
        state = layouts.state[layout, local]
        for phase in range(phase_count):
            is_start = layouts.find[layout, 0, state] == local and phase == (phase_count > 1) * state * UNIT_COUNT
            for i in range(level_count):
                predicted[local, phase, i] = is_start * hidden.initial[patient, state, i]

    for n in range(first, end):
        alpha, arrivals, masses = buffers.alpha[n - first], buffers.arrivals[n - first], buffers.masses[n - first]
        layout, is_last = hidden.layout[n], n + 1 == end
        next_size = 0 if is_last else layouts.size[hidden.layout[n + 1]]
        for local in range(next_size):
            for phase in range(phase_count):
                for i in range(level_count):
                    arrivals[local, phase, i] = 0.0
        switch_off = -expm1(-steps.duration[n] * hidden.unit_rates[0])
        switch_on = -expm1(-steps.duration[n] * hidden.unit_rates[1])
        for local in range(layouts.size[layout]):
            state, worn_off_mass = layouts.state[layout, local], 0.0
            for phase in range(phase_count):
                mass, masses[local, phase] = sum_vector(predicted[local, phase]), 0.0
                worn_off_mass = worn_off_mass if phase else mass
                if mass <= (_MIN_FADING_SHARE * worn_off_mass if phase and not state else 0.0):
                    continue
                source = alpha[local, phase]
                masses[local, phase] = _apply_potential(
                    steps, emission, given, hidden, n, state, phase, predicted[local, phase], source, buffers.jump_rates
                )
                switch_probability = (switch_on if state else switch_off) * (phase_count > 1)
                _compute_phase_weights(count_active_units(phase), state > 0, switch_probability, buffers.phase_weights)
                stay = hidden.first_jump[state] - 1  # the index that stands for no jump
                for jump in range(stay + hidden.is_forced[n], stay if is_last else hidden.first_jump[state + 1]):
                    target = state if jump == stay else hidden.target[jump]
                    arrival, closing = _find_arrival(layouts, hidden, n, local, target)
                    for units in range(UNIT_COUNT + 1 if arrival >= 0 else 0):
                        weight = closing * buffers.phase_weights[units]
                        if weight > 0:
                            row = arrivals[arrival, _find_next_phase(phase, state, units)]
                            for i in range(level_count):
                                row[i] += weight * source[i] * (1.0 if jump == stay else buffers.jump_rates[jump, i])

        total = 0.0
        for local in range(next_size):
            for phase in range(phase_count):
                total += sum_vector(arrivals[local, phase])
        for local in range(next_size):
            for phase in range(phase_count):
                row = predicted[local, phase]
                if steps.move[n] == LEVEL_MOVE and sum_vector(arrivals[local, phase]) > 0:
                    apply_move(given.level_moves, given.move_offsets, arrivals[local, phase], row)
                else:
                    for i in range(level_count):
                        row[i] = arrivals[local, phase, i]
                for i in range(level_count):  # rows that need two jumps in one step restart the filter
                    row[i] = row[i] * (1 / total) if total > 1e-300 else 1.0 * (phase == 0)


@inner
def _sample_unconditionally(
    buffers: SamplerBuffers, row: int, size: int, phase_count: int, stream: Ints
) -> tuple[int, int, int]:
    """Draw (local state, phase, level) from `buffers.alpha[row]`."""
    total, chosen_local, chosen_phase = 0.0, 0, 0
    for local in range(size):
        for phase in range(phase_count):
            total += buffers.masses[row, local, phase]
            if uniform(stream) * total < buffers.masses[row, local, phase]:
                chosen_local, chosen_phase = local, phase
    return chosen_local, chosen_phase, choose(buffers.alpha[row, chosen_local, chosen_phase], stream)


@inner
def _sample_origin(
    steps: Steps,
    emission: Emission,
    layouts: Layouts,
    given: Conditions,
    hidden: HiddenVariable,
    n: int,
    row: int,
    phase_count: int,
    later: tuple[int, int, int],
    buffers: SamplerBuffers,
    stream: Ints,
) -> tuple[int, int, int]:
    """Draw (local state, phase, level) in step `n`, given those in the next step."""
    arrival, next_phase, level = later
    layout, target = hidden.layout[n], layouts.state[hidden.layout[n + 1], arrival]
    arrivals, scratch = buffers.arrivals[row, arrival, next_phase], buffers.predicted[0, 0]
    if steps.move[n] == LEVEL_MOVE:
        level = sample_move_origin(given.level_moves, given.move_offsets, arrivals, level, stream)
    remaining, units = uniform(stream) * arrivals[level], count_active_units(next_phase)
    chosen = (-1, 0, level)
    for is_jump in range(hidden.is_forced[n], 2):  # staying comes first: it is likelier, and needs no rates
        for local in range(layouts.size[layout]):
            state = layouts.state[layout, local]
            reached, closing = _find_arrival(layouts, hidden, n, local, target)
            for phase in range(phase_count if (state != target) == is_jump and reached == arrival else 0):
                if buffers.masses[row, local, phase] == 0 or _find_next_phase(phase, state, units) != next_phase:
                    continue
                switch_probability = -expm1(-steps.duration[n] * hidden.unit_rates[min(state, 1)]) * (phase_count > 1)
                _compute_phase_weights(count_active_units(phase), state > 0, switch_probability, buffers.phase_weights)
                weight = buffers.alpha[row, local, phase, level] * closing * buffers.phase_weights[units]
                if is_jump:
                    _apply_potential(
                        steps, emission, given, hidden, n, state, phase, arrivals, scratch, buffers.jump_rates
                    )
                    rate = 0.0
                    for jump in range(hidden.first_jump[state], hidden.first_jump[state + 1]):
                        rate += buffers.jump_rates[jump, level] * (hidden.target[jump] == target)
                    weight *= rate
                if weight > 0:
                    chosen, remaining = (local, phase, level), remaining - weight
                    if remaining <= 0:
                        return chosen
    return (
        chosen if chosen[0] >= 0 else _sample_unconditionally(buffers, row, layouts.size[layout], phase_count, stream)
    )


@kernel
def sample_hidden_paths(
    steps: Steps,
    emission: Emission,
    layouts: Layouts,
    given: Conditions,
    hidden: HiddenVariable,
    patients: Ints,
    streams: Ints,
    buffers: SamplerBuffers,
    states: Ints,
    phases: Ints,
) -> None:
    """Write a draw of `states[step]`, and where it has phases of `phases[step]`, for each of `patients`."""
    for patient in patients:
        first, end, stream = steps.first[patient], steps.first[patient + 1], streams[patient : patient + 1]
        _run_forward(steps, emission, layouts, given, hidden, patient, buffers)
        phase_count, size = hidden.phase_counts[patient], layouts.size[hidden.layout[end - 1]]
        drawn = _sample_unconditionally(buffers, end - 1 - first, size, phase_count, stream)
        for n in range(end - 1, first - 1, -1):
            if n < end - 1:
                drawn = _sample_origin(
                    steps, emission, layouts, given, hidden, n, n - first, phase_count, drawn, buffers, stream
                )
            states[n] = layouts.state[hidden.layout[n], drawn[0]]
            if phase_count > 1:
                phases[n] = drawn[1]
