"""What a parent does to a numeric outcome, in the outcome's unit, over the time since it started."""

from typing import NamedTuple

import numpy as np

from monro.model.arrays import Floats
from monro.model.levels.model import LevelModel
from monro.model.levels.tables import LOG_GAIN, SHIFT, build_channels, compute_activations, compute_clock

DRAW_COUNT = 200


class EffectCurve(NamedTuple):
    """The change in the underlying value against the parent's first state, with a 95% interval if the model has one."""

    estimate: Floats  # [time]
    lower: Floats | None
    upper: Floats | None


def compute_effect_curve(
    model: LevelModel, parent: int, state: int, reference: float, times: Floats, duration: float = np.inf
) -> EffectCurve:
    """Return the effect of `state`, held from time 0 for `duration`, on a patient otherwise at `reference`.

    `reference` is in the outcome's unit, and times are in the study's. A variable that is no parent has no effect.
    """

    def compute_changes(one: LevelModel) -> Floats:
        channels, clock = build_channels(one), compute_clock(one, one.design.typical_elapsed)
        is_selected = (channels.variable == parent) & (channels.state == state)
        activations = compute_activations(channels, np.zeros(len(is_selected)), duration, times[:, None]) * is_selected
        shift, log_gain = (activations @ channels.values[:, [SHIFT, LOG_GAIN]]).T
        values = clock + shift + np.exp(log_gain) * (one.standardize(np.array(reference)) - clock)
        return one.design.scale.restore(values, one.curvature) - reference

    if model.loadings is None:
        return EffectCurve(compute_changes(model), None, None)
    lower, upper = np.quantile(list(map(compute_changes, model.draw_models(DRAW_COUNT))), [0.025, 0.975], axis=0)
    return EffectCurve(compute_changes(model), lower, upper)
