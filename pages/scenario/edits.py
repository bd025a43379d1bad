"""Changes to a scenario's shape: adding and removing its parts, and carrying it over to another model."""

from functools import reduce
from operator import getitem
from typing import Any

import msgspec
from msgspec.structs import replace

from monro.model.errors import InputError
from monro.model.forecast.cautions import typical_run
from monro.model.forecast.outlook import LONGEST_HORIZON, bedside_unit
from monro.model.forecast.scenario import MOST_PLANS, Entry, Moment, Order, Plan, Scenario, Value, treatments
from monro.model.model import Model
from monro.model.reading.effects import find_dose_duration
from monro.model.variable import Variable
from monro.pages.scenario.form import is_modelled_as_number, takes_number


def parsed(data: Any) -> Scenario:
    try:
        return msgspec.convert(data, Scenario)
    except msgspec.ValidationError:
        raise InputError("one of the fields does not hold a number. Correct it, or press Next patient.") from None


def checked(data: Any) -> Scenario:
    scenario = parsed(data)
    if "horizon" not in data or not 1 <= scenario.horizon <= LONGEST_HORIZON:
        raise InputError(f"give a horizon of 1 to {LONGEST_HORIZON} {scenario.time_unit}.")
    return scenario


def fitted_to(model: Model, scenario: Scenario | None) -> Scenario:
    """As much of a scenario as applies to this model."""
    study, unit = model.study, bedside_unit(model)
    if scenario is None or scenario.time_unit != unit:
        return Scenario(time_unit=unit)

    def applies(name: str, value: Value | None) -> bool:
        if name not in study.names or study[name].tendency_of:
            return False
        return value is None or (isinstance(value, float) if takes_number(study[name]) else value in study[name].states)

    scenario = replace(scenario, target=scenario.target if scenario.target in study.names else None)
    target = scenario.variable(study)
    offered = {(variable.name, state) for variable in treatments(study, target) for state in variable.states}
    return replace(
        scenario,
        now={name: value for name, value in scenario.now.items() if applies(name, value)},
        earlier=tuple(entry for entry in scenario.earlier if applies(entry.variable, entry.value)),
        above=_adapt_threshold(model, target, scenario.above),
        plans=tuple(plan for plan in scenario.plans if all((o.variable, o.state) in offered for o in plan.orders)),
    )


def _adapt_threshold(model: Model, target: Variable, above: Value | None) -> Value | None:
    """Return `above` as the form's value, or None if it does not apply.

    That is a number for a numeric outcome, and otherwise the name of the last state below a band edge.
    """
    if is_modelled_as_number(model, target):
        return dict(zip(target.states, target.cuts, strict=False)).get(above) if isinstance(above, str) else above
    if isinstance(above, float) and above in target.cuts:
        return target.states[target.find_band(above)]
    return above if above in target.states[:-1] else None


def edited(model: Model, scenario: Scenario, edit: dict[str, Any]) -> Scenario:
    match edit:
        case {"remove": [*parents, key]}:
            data = msgspec.json.decode(msgspec.json.encode(scenario))
            del reduce(getitem, parents, data)[key]
            return parsed(data)
        case {"target": name}:
            return fitted_to(model, replace(scenario, target=name, above=None))
        case {"add": "moment", "cohort": cohort}:
            return replace(scenario, moment=Moment(cohort))
        case {"add": "entry", "variable": name}:
            return replace(scenario, earlier=(*scenario.earlier, _next_entry(model, scenario, name)))
        case {"add": "order", "plan": k, "variable": name, "state": state} if k < MOST_PLANS:
            plans = [*scenario.plans, Plan()][: max(k + 1, len(scenario.plans))]
            plans[k] = replace(plans[k], orders=(*plans[k].orders, _next_order(model, scenario, plans[k], name, state)))
            return replace(scenario, plans=tuple(plans))
    return scenario


def _next_entry(model: Model, scenario: Scenario, name: str) -> Entry:
    """It starts one usual gap before the earliest so far, and says nothing until it is given a value."""
    gap = (model.fit and model.fit.cohort.reading_gap) or 2 * scenario.scale(model.study)
    earliest = max((entry.ago or 0 for entry in scenario.earlier if entry.variable == name), default=0)
    return Entry(name, ago=earliest + _rounded(gap / scenario.scale(model.study)))


def _next_order(model: Model, scenario: Scenario, plan: Plan, name: str, state: str) -> Order:
    """It lasts for the typical run in the data, and follows any order that the plan has for the same therapy."""
    run = typical_run(model, name, state)
    ends = [order.end for order in plan.orders if order.variable == name and order.duration]
    dose_duration = find_dose_duration(model, model.study.index(name), model.study[name].index(state))
    duration = _rounded(min(run.median, dose_duration) / scenario.scale(model.study)) if run else None
    return Order(name, state, max(ends, default=0.0), duration)


def _rounded(time: float) -> float:
    """To two decimals below 1, to halves below 6, and to whole numbers from there."""
    return float(round(time) if time >= 6 else round(2 * time) / 2 if time >= 1 else round(time, 2) or 0.01)
