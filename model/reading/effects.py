"""What each parent does to a numeric outcome, in the outcome's unit: the numbers behind Explore's effect curves."""

from functools import lru_cache
from math import inf
from typing import NamedTuple

import numpy as np

from monro.model.arrays import Floats
from monro.model.forecast.cautions import typical_run
from monro.model.forecast.outlook import bedside_unit
from monro.model.model import Model
from monro.model.study import HOURS_PER
from monro.model.unidentified import explain_unidentified_effect
from monro.model.variable import Variable
lazy from monro.model.levels.effect_curves import EffectCurve, compute_effect_curve  # loads scipy.special
lazy from monro.model.levels.untimed import BOLUS_LAGS

CURVE_LENGTH = 12  # in the unit that `bedside_unit` gives
TIME_COUNT = 73

type _LazyCurve = EffectCurve  # a field's annotation would resolve the lazy import; an alias does not


class StateEffect(NamedTuple):
    """The effect of one state against the parent's first. Times are in the study's unit."""

    state: int
    duration: float  # of one dose; infinite if the state is held
    times: Floats
    curve: _LazyCurve

    @property
    def quoted_index(self) -> int:
        """The index of a dose's largest effect, or of a held state's last."""
        return int(abs(self.curve.estimate).argmax()) if self.duration < inf else len(self.times) - 1

    @property
    def half_time(self) -> float | None:
        """When a held state first has half of the quoted effect, or a dose has lost half; None if it never does."""
        shares = self.curve.estimate / (self.curve.estimate[self.quoted_index] or 1)
        is_past_half = shares >= 0.5
        if self.duration < inf:
            is_past_half = ~is_past_half & (self.times > self.times[self.quoted_index])
        return float(self.times[is_past_half.argmax()]) if is_past_half.any() else None


class ParentEffects(NamedTuple):
    parent: Variable
    is_immediate: bool  # the effect has no time course
    effects: list[StateEffect]
    unidentified: list[str]  # the reasons why other states have no curve


def get_reference_value(model: Model) -> float:
    """Return the value at which effects are stated: the outcome's middle cut."""
    outcome = model.study.outcome
    return outcome.cuts[outcome.middle - 1]


def find_dose_duration(model: Model, v: int, state: int) -> float:
    """Return the usual duration of a therapy's state that a model of numbers treats as a dose, or else infinity."""
    if model.levels is None:
        return inf
    variable, design = model.study.variables[v], model.levels.design
    if state and v in design.untimed_doses:
        return BOLUS_LAGS * design.lag
    run = typical_run(model, variable.name, variable.states[state]) if state else None
    return run.median if run and (run.median < design.lag or (v, state) in design.scheduled_states) else inf


@lru_cache(maxsize=8)
def compute_parent_effects(model: Model) -> list[ParentEffects]:
    """Return the effects of each parent of a numeric outcome, with therapies first."""
    assert model.levels
    effects = [_compute_effects_of(model, v) for v in model.levels.get_parents(model.levels.outcome)]
    return sorted(effects, key=lambda entry: (entry.parent.role != "therapy", entry.is_immediate))


def _compute_effects_of(model: Model, v: int) -> ParentEffects:
    assert model.levels
    study, parent = model.study, model.study.variables[v]
    end = CURVE_LENGTH * HOURS_PER[bedside_unit(model)] / study.hours_per_unit
    effects, reasons = [], []
    for state in range(1, parent.size):
        if reason := explain_unidentified_effect(model, parent.name, parent.states[state], child=study.outcome.name):
            reasons.append(reason)
            continue
        duration = find_dose_duration(model, v, state)
        times = np.union1d(end * np.linspace(0, 1, TIME_COUNT) ** 2, min(duration, end))  # dense where curves bend
        curve = compute_effect_curve(model.levels, v, state, get_reference_value(model), times, duration)
        effects.append(StateEffect(state, duration, times, curve))
    return ParentEffects(parent, not model.levels.design.run_lengths[v], effects, list(dict.fromkeys(reasons)))
