"""The parents' effects along known paths, and their derivatives."""

from math import exp

from monro.model.arrays import Floats, Ints
from monro.model.inference.compiled import inner, kernel
from monro.model.levels.tables import INITIAL_ACTIVATION, LOG_GAIN, OFFSET_RATE, ONSET_RATE, SHIFT, Channels
from monro.model.levels.timeline import Steps

# Where a path is itself hidden, the activation is the active share of UNIT_COUNT units, each of which switches on and
# off at the channel's rates. That makes it a Markov chain with the same mean. A phase is 0 if no unit is active, and
# otherwise (state - 1) * UNIT_COUNT + active units.
UNIT_COUNT = 2
NO_PHASE = -1
_MIN_ACTIVATION = 1e-9


@inner
def count_active_units(phase: int) -> int:
    return (phase - 1) % UNIT_COUNT + 1 if phase else 0


@kernel
def accumulate_effects(
    channels: Channels, steps: Steps, states: Ints, phases: Ints, effects: Floats, gradient: Floats, scores: Floats
) -> None:
    """Add (e0, e1) at the start of each step to `effects[step, 2]`.

    If `gradient[step, 2]` is not empty, add its product with the derivative of `effects` with respect to
    `channels.values` to `scores[patient, channel, column]`. `states` and `phases` are `[step, variable]`.
    """
    for patient in range(len(steps.first) - 1):
        first, end = steps.first[patient], steps.first[patient + 1]
        for c in range(len(channels.variable)):
            v, state, values = channels.variable[c], channels.state[c], channels.values[c]
            is_solved = values[ONSET_RATE] > 0 and phases[first, v] == NO_PHASE
            d_initial = 1.0 if is_solved and states[first, v] == state else 0.0
            activation, d_onset, d_offset = d_initial * values[INITIAL_ACTIVATION], 0.0, 0.0
            for n in range(first, end):
                is_on = states[n, v] == state
                if not is_solved:
                    units = phases[n, v] - (state - 1) * UNIT_COUNT
                    activation = 1.0 * is_on if values[ONSET_RATE] == 0 else (units <= UNIT_COUNT) * units / UNIT_COUNT
                if activation > _MIN_ACTIVATION:
                    effects[n, 0] += activation * values[SHIFT]
                    effects[n, 1] += activation * values[LOG_GAIN]
                    if len(gradient):
                        d_activation = gradient[n, 0] * values[SHIFT] + gradient[n, 1] * values[LOG_GAIN]
                        scores[patient, c, SHIFT] += gradient[n, 0] * activation
                        scores[patient, c, LOG_GAIN] += gradient[n, 1] * activation
                        scores[patient, c, ONSET_RATE] += d_activation * d_onset
                        scores[patient, c, OFFSET_RATE] += d_activation * d_offset
                        scores[patient, c, INITIAL_ACTIVATION] += d_activation * d_initial
                if is_solved and (is_on or activation > _MIN_ACTIVATION):
                    decay = exp(-steps.duration[n] * values[ONSET_RATE if is_on else OFFSET_RATE])
                    d_rate = steps.duration[n] * (is_on - activation)
                    d_onset, d_offset = decay * (d_onset + is_on * d_rate), decay * (d_offset + (not is_on) * d_rate)
                    activation, d_initial = is_on + (activation - is_on) * decay, d_initial * decay
