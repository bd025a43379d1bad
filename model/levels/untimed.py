"""Therapies without recorded times, such as those known only from daily answers.

Readings show that such a therapy acts, and roughly for how long. They say next to nothing of how fast it sets in, and
cannot tell a slow infusion from a bolus that goes on acting. Monro assumes a quick onset and, for short runs, a bolus.
It widens the intervals by what these assumptions leave open.
"""

from collections.abc import Sequence
from math import exp, log

import numpy as np

from monro.model.arrays import Floats
from monro.model.levels.batches import Batch
from monro.model.levels.model import Block, LevelModel

MAX_DOSE_LAGS = 2.0  # the mean sampled run of a therapy that counts as a dose
BOLUS_LAGS = 1 / 6  # its assumed duration
ONSET_LOG_SD, OFFSET_LOG_SD, SIZE_RELATIVE_SD = 1.1, 0.6, 0.25  # the assumptions' uncertainty


def find_untimed_doses(model: LevelModel, batches: Sequence[Batch]) -> tuple[int, ...]:
    design = model.design
    return tuple(v for v in design.untimed_therapies if _compute_mean_run(batches, v) < MAX_DOSE_LAGS * design.lag)


def apply_timing_assumptions(
    model: LevelModel, covariance: Floats, batches: Sequence[Batch]
) -> tuple[LevelModel, Floats]:
    """Widen `covariance`, and count all but a bolus of each untimed dose's sampled run as wearing off."""
    model, covariance = model.with_vector(model.vector.copy()), covariance.copy()
    duration = BOLUS_LAGS * model.design.lag
    onsets = [model.slices[Block("time_constants", v)].start for v in model.design.untimed_therapies]
    covariance[onsets, onsets] += ONSET_LOG_SD**2
    for v in model.design.untimed_doses:
        times, onset = model.parameters[Block("time_constants", v)], model.slices[Block("time_constants", v)].start
        times[1] = log(exp(times[1]) + max(_compute_mean_run(batches, v) - duration, 0))
        covariance[onset + 1, onset + 1] += OFFSET_LOG_SD**2
        if (block := model.get_edge_block(v, model.outcome)) in model.parameters:
            effect, indices = model.parameters[block], model.slices[block]
            covariance[indices, indices] += SIZE_RELATIVE_SD**2 * np.outer(effect, effect)
    return model, covariance


def _compute_mean_run(batches: Sequence[Batch], v: int) -> float:
    time_on = run_count = 0.0
    for batch in batches:
        is_on = batch.states[:, v] > 0
        time_on += float(batch.steps.duration[is_on].sum())
        run_count += is_on[batch.find_spells(is_on[:, None])[1]].sum()
    return time_on / run_count if run_count else np.inf
