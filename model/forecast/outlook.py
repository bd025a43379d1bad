"""A scenario's answers: usual care and each plan, from one start. The page and the command both end here."""

from dataclasses import dataclass, replace
from math import nan
from typing import NamedTuple

from monro.model.errors import InputError
from monro.model.forecast.blas import one_blas_thread
from monro.model.forecast.cautions import Cautions, cautions
from monro.model.forecast.estimability import explain_unidentified_holds
from monro.model.forecast.holds import Hold, uses_levels
from monro.model.forecast.mixture import Mixture
from monro.model.forecast.occupancy import Start, condition_on_readings
from monro.model.forecast.question import Forecast, Question
from monro.model.forecast.scenario import MOST_PLANS, Plan, Scenario, check_horizon, check_single_state
from monro.model.forecast.solve import FINE, forecast
from monro.model.forecast.threshold import check_band_edge
from monro.model.model import Model
from monro.model.study import HOURS_PER
from monro.model.variable import Variable
lazy from monro.model.forecast import history  # loads pandas, which only a history needs
lazy from monro.model.forecast.history import Record
lazy from monro.model.inference.compiled import in_parallel
lazy from monro.model.levels.bedside import BedsidePatient  # loads numba
lazy from monro.model.records.observations import parse_value

LONGEST_HORIZON = 48  # in the unit that `bedside_unit` gives
CERTAIN = 0.99

type _LazyPatient = BedsidePatient  # a field's annotation would resolve the lazy import; an alias does not


class Arm(NamedTuple):
    plan: Plan
    holds: list[Hold]
    forecast: Forecast
    cautions: Cautions
    unidentified: tuple[str, ...] = ()  # reasons why `forecast` comes from the prior, and must not be shown


@dataclass(frozen=True, eq=False)
class Outlook:
    model: Model
    scenario: Scenario
    question: Question
    stated: dict[int, int]  # by index in `Study.recorded`: the readings entered, or the states that a record shows
    start: Start
    inferred: bool  # whether the start comes from a history
    arms: tuple[Arm, ...]  # usual care, and then each plan
    above_now: float  # the probability that the present reading is above the threshold: 0 or 1 if there is one
    patient: _LazyPatient | None = None  # where the forecast comes from the model's levels

    @property
    def target(self) -> Variable:
        return self.model.study.variables[self.question.target]

    @property
    def usual(self) -> Forecast:
        return self.arms[0].forecast

    def explain_discounted_reading(self) -> str | None:
        """Return a caution if the forecast all but ignores the target's present reading."""
        if not (self.patient and self.patient.is_reading_discounted()):
            return None
        return (
            f"This reading of {self.target.title} is far from what the model expects, and counts only in part. "
            "If it is no artefact, this forecast does not apply."
        )


def outlook(model: Model, scenario: Scenario, record: Record | None = None, tolerance: float = FINE) -> Outlook:
    """With a `record`, the patient is the one in it, and the scenario's own entries are not read."""
    study = model.study
    check_horizon(scenario.horizon)
    if len(scenario.plans) > MOST_PLANS:
        raise InputError(f"there are {len(scenario.plans)} plans. Compare at most {MOST_PLANS} at a time.")
    look_ahead = LONGEST_HORIZON * HOURS_PER[bedside_unit(model)] / study.hours_per_unit
    target = study.index(scenario.variable(study).name)
    question = Question(target, scenario.threshold(study), scenario.horizon * scenario.scale(study), look_ahead)
    if uses_levels(model, target, [scenario.holds(study, plan) for plan in (Plan(), *scenario.plans)]):
        return _build_numeric_outlook(model, scenario, question, record)
    return _build_banded_outlook(model, scenario, question, record, tolerance)


def build_arm(
    model: Model, scenario: Scenario, question: Question, stated: dict[int, int], plan: Plan, result: Forecast
) -> Arm:
    """Return the forecast `result` of `plan` with its cautions. `stated` is `Outlook.stated`."""
    holds = scenario.holds(model.study, plan)
    states = {v: state for v, state in stated.items() if v < len(model.study.variables)}
    unidentified = explain_unidentified_holds(model, question.target, holds, question.horizon, states)
    return Arm(plan, holds, result, cautions(model, scenario, plan, states, result.exposure), unidentified)


def _build_numeric_outlook(model: Model, scenario: Scenario, question: Question, record: Record | None) -> Outlook:
    assert question.threshold.cut is not None
    one_blas_thread()
    study, patient = model.study, BedsidePatient(model, scenario, record)
    start = Start(patient.build_mixture(), patient.unused)
    stated = _shown(model, start.mixture, question.target) if record else scenario.stated(study)
    plans = (Plan(), *scenario.plans)
    forecasts = in_parallel(lambda plan: patient.forecast(question, scenario.holds(study, plan)), plans)
    arms = tuple(build_arm(model, scenario, question, stated, *pair) for pair in zip(plans, forecasts, strict=True))
    is_above = patient.compare_present_reading(question.threshold.cut)
    above_now = float(arms[0].forecast.exceedance[0] if is_above is None else is_above)
    inferred = record is not None or bool(scenario.history())
    return Outlook(model, scenario, question, stated, start, inferred, arms, above_now, patient)


def _build_banded_outlook(
    model: Model, scenario: Scenario, question: Question, record: Record | None, tolerance: float
) -> Outlook:
    study, target = model.study, question.target
    check_band_edge(study.variables[target], question.threshold)
    for name, value in (*scenario.now.items(), *((entry.variable, entry.value) for entry in scenario.history())):
        check_single_state(study.recorded[name], value)
    inferred = record is not None or bool(scenario.history())
    readings = {} if record else scenario.stated(study)
    start = Start(_inferred(model, scenario, record)) if inferred else condition_on_readings(model, readings)
    stated = _shown(model, start.mixture, target) if record else readings
    is_above = _compare_present_reading(model, scenario, question, record) if target in model.network.misread else None

    def solve_plan(plan: Plan) -> Arm:
        result = forecast(model.network, start.mixture, question, scenario.holds(study, plan), tolerance)
        if is_above is not None:  # the present reading is known, even though the true state is not
            answers = result.answers._replace(ever=1.0) if is_above else result.answers._replace(recovery=nan)
            result = replace(result, answers=answers)
        return build_arm(model, scenario, question, stated, plan, result)

    arms = tuple(map(solve_plan, (Plan(), *scenario.plans)))
    above_now = float(arms[0].forecast.exceedance[0] if is_above is None else is_above)
    return Outlook(model, scenario, question, stated, start, inferred, arms, above_now)


def _compare_present_reading(
    model: Model, scenario: Scenario, question: Question, record: Record | None
) -> bool | None:
    """Return whether the target's present reading is above the threshold, or None if no reading settles that."""
    variable, first_above = model.study.variables[question.target], question.threshold.state
    if record is None:
        state = scenario.stated(model.study).get(question.target)
        return None if state is None else state >= first_above
    text = history.find_record_reading(model.study, record, variable.name)
    weights = () if text is None else parse_value(variable, text).weights
    sides = {state >= first_above for state, weight in enumerate(weights) if weight}
    return sides.pop() if len(sides) == 1 else None


def bedside_unit(model: Model) -> str:
    """The unit of time in which this model's horizons are best counted: hours, unless patients stay for months."""
    study = model.study
    if model.fit is None:
        return study.time_unit if study.hours_per_unit > 1 else "hours"
    stay = model.fit.cohort.typical_stay * study.hours_per_unit
    return next((unit for unit in ("hours", "days", "months") if stay <= 600 * HOURS_PER[unit]), "years")


def _inferred(model: Model, scenario: Scenario, record: Record | None) -> Mixture:
    return history.from_record(model, record) if record else history.from_entries(model, scenario)


def _shown(model: Model, start: Mixture, target: int) -> dict[int, int]:
    """The target's likeliest state, and the states of the other recorded variables that are all but certain."""
    study = model.study
    chances = {v: start.to_array(study.shape, (v,)) for v, one in enumerate(study.variables) if not one.tendency_of}
    return {v: int(chance.argmax()) for v, chance in chances.items() if v == target or chance.max() >= CERTAIN}
