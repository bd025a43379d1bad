"""The Scenario page's inputs. Each field's id is the path of its value in the `Scenario`."""

import json
from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component

from monro.components.forecast_plots import ARM_COLOURS
from monro.components.forecast_words import action_words, plan_name, short_unit
from monro.components.theme import state_colours
from monro.components.widgets import icon, send_button
from monro.components.words import state_name
from monro.model.forecast.holds import uses_levels
from monro.model.forecast.outlook import LONGEST_HORIZON
from monro.model.forecast.scenario import MOST_PLANS, Entry, Order, Plan, Scenario, is_start, treatments
from monro.model.forecast.threshold import resolve_threshold
from monro.model.model import Model
from monro.model.study import Study
from monro.model.variable import Variable

EDIT = "scenario-edit"
HORIZONS = (1, 2, 6, 12, 24, 48)
MOST_TAPS = 7  # states shown side by side; more go in a list
Path = Sequence[str | int]


def patient_form(model: Model, scenario: Scenario, cohorts: Sequence[tuple[str, str]]) -> list[Any]:
    """`cohorts` are the ids and names of those from which a patient can be taken."""
    study, target = model.study, scenario.variable(model.study)
    recorded = sorted((v for v in study.variables if not v.tendency_of), key=lambda variable: variable != target)
    therapies = [_now(model, v, scenario) for v in recorded if v.role == "therapy"]
    earlier = [_earlier(study, k, entry, scenario.time_unit) for k, entry in enumerate(scenario.earlier)]
    changing = [_edit(v.title, "menu-item", add="entry", variable=v.name) for v in recorded if v.jump_pairs]
    sources = [_edit(name, "menu-item", add="moment", cohort=cohort) for cohort, name in cohorts]
    return [
        _group(None, *(_now(model, v, scenario, v == target) for v in recorded if v.role != "therapy")),
        _group("Therapies seen running now", *therapies) if therapies else None,
        _group("Earlier", *earlier) if earlier else None,
        html.Div(
            [
                menu([icon("plus"), "Earlier reading or therapy"], changing, "button quiet"),
                menu([icon("arrow"), "Take a patient from a cohort"], sources, "button quiet") if sources else None,
            ],
            className="scenario-more",
        ),
    ]


def moment_form(scenario: Scenario, cohort: str, patients: list[str]) -> list[Any]:
    moment, unit = scenario.moment, scenario.time_unit
    patient = dmc.Select(
        id=field("moment", "patient"),
        label=f"Patient in “{cohort}”",
        data=patients,
        value=moment and moment.patient,
        searchable=True,
        limit=60,
        allowDeselect=False,
    )
    time = _number(("moment", "time"), moment and moment.time, f"{unit.capitalize()} into the record", min=0)
    slider = html.Div(["At", time, f"{unit} into the record"], className="scenario-phrase")
    return [
        _group(None, patient, slider),
        _edit([icon("undo"), "Enter a patient by hand"], "button", remove=["moment"]),
    ]


def question_form(model: Model, scenario: Scenario) -> list[Any]:
    study, target, unit = model.study, scenario.variable(model.study), scenario.time_unit
    horizon = _number(("horizon",), scenario.horizon, f"Horizon in {unit}", min=1, max=LONGEST_HORIZON)
    presets = dmc.SegmentedControl(
        id="scenario-horizons",
        data=list(map(str, HORIZONS)),
        value=f"{scenario.horizon:g}",
        **{"aria-label": f"Common horizons in {unit}"},
    )
    above = _render_threshold_field(model, scenario)
    candidates = study.with_role("outcome") or [variable for variable in study.variables if variable.jump_pairs]
    others = [_edit(variable.title, "menu-item", target=variable.name) for variable in candidates]
    return [
        menu([target.title, icon("down")], others) if len(others) > 1 else None,
        html.Div([html.H3("In"), presets, horizon, html.H3(unit)], className="scenario-phrase"),
        html.Div([html.H3("Above"), above, html.H3(target.unit)], className="scenario-phrase")
        if above is not None
        else None,
    ]


def plans_form(study: Study, scenario: Scenario) -> list[Any]:
    plans = [_plan(study, scenario, k, plan) for k, plan in enumerate(scenario.plans)]
    label = [icon("plus"), "Another plan" if plans else "Compare a plan"]
    orders = _orders(study, scenario, len(plans))
    adding = menu(label, orders, "button" if plans else "button primary")
    return [*plans, html.Div(adding) if orders and len(plans) < MOST_PLANS else None]


def field(*path: str | int, number: bool = False) -> dict[str, Any]:
    """The path is in hex, because Dash's ids cannot hold every character."""
    return {"scenario": json.dumps(path).encode().hex(), "number": number}


def takes_number(variable: Variable) -> bool:
    return bool(variable.cuts) and variable.role != "therapy"


def is_modelled_as_number(model: Model, variable: Variable) -> bool:
    """Whether forecasts of `variable` use its readings as numbers, and not only their bands."""
    return uses_levels(model, model.study.index(variable.name), ())


def build_band_labels(study: Study, scenario: Scenario) -> dict[str, tuple[str, str]]:
    """Return the name and colour of the band of each number in `scenario.now`, by variable name."""
    numbers = {name: x for name, x in scenario.now.items() if isinstance(x, float) and name in study.names}
    bands = {name: study[name].find_band(number) for name, number in numbers.items()}
    return {name: (state_name(study[name], band), state_colours(study[name])[band]) for name, band in bands.items()}


def menu(label: Any, items: Any, className: str = "button", position: Any = "bottom-start") -> Any:
    """Mantine would put its roles on a wrapper around the button, where they are not allowed."""
    popup: dict[str, Any] = {"aria-haspopup": "true"}
    target = dmc.PopoverTarget(html.Button(label, className=className, **popup))
    dropdown = dmc.PopoverDropdown(items, className="scenario-menu")
    return dmc.Popover(
        [target, dropdown], position=position, shadow="md", trapFocus=True, returnFocus=True, withRoles=False
    )


def _render_threshold_field(model: Model, scenario: Scenario) -> Any:
    """Return a number field for a numeric outcome, else a choice of band edges, or None if there is only one."""
    target, threshold = scenario.variable(model.study), scenario.threshold(model.study)
    if is_modelled_as_number(model, target):
        default = resolve_threshold(target, None).cut
        return _number(("above",), threshold.cut, "Threshold", placeholder=f"{default:g}")
    edges = [f"{cut:g}" for cut in target.cuts] or [target.state_title(s) for s in range(target.size - 1)]
    choices = dict(zip(target.states, edges, strict=False))
    return _choice(("above",), choices, target.states[threshold.state - 1], "Threshold") if edges[1:] else None


def _now(model: Model, variable: Variable, scenario: Scenario, leading: bool = False) -> Component:
    control = _value(("now", variable.name), variable, scenario.now.get(variable.name))
    unit = html.Small(f" {variable.unit}", className="muted") if variable.unit and not takes_number(variable) else None
    label = html.Span([variable.title, " now" if leading else None, unit], title=variable.description)
    if not takes_number(variable):
        return html.Div([label, control], className="scenario-field")
    props: dict[str, Any] = {"id": {"scenario-band": model.study.index(variable.name)}, "data-name": variable.name}
    is_banded = not is_modelled_as_number(model, variable)
    echo = html.Span(className="scenario-band", role="status", **props) if is_banded else None
    reading = html.Div([control, echo], className="scenario-reading")
    return html.Div([label, reading], className="scenario-field leading" if leading else "scenario-field")


def _earlier(study: Study, k: int, entry: Entry, unit: str) -> Component:
    variable, short = study[entry.variable], short_unit(unit)
    value = _value(("earlier", k, "value"), variable, entry.value, earlier=True)
    ago = _number(("earlier", k, "ago"), entry.ago, f"{variable.title}: {unit} ago", min=0)
    when: list[Any] = [value, ago, f"{short} ago"]
    if variable.role == "therapy":
        name = f"{variable.title}: lasted, in {unit}"
        lasted = _number(("earlier", k, "lasted"), entry.lasted, name, min=0, placeholder="so far")
        when = [value, html.Div(["from", ago, f"{short} ago, for", lasted, short], className="scenario-phrase")]
    top = html.Div(
        [html.Span(variable.title, className="grow"), _remove(variable.title, "earlier", k)], className="row"
    )
    return html.Div([top, html.Div(when, className="scenario-phrase")], className="scenario-entry")


def _plan(study: Study, scenario: Scenario, k: int, plan: Plan) -> Component:
    name = plan_name(k + 1)
    title = html.Div([html.H2(name, className="grow"), _remove(name, "plans", k)], className="row")
    orders = [_order(study, ("plans", k, "orders", j), one, scenario.time_unit) for j, one in enumerate(plan.orders)]
    choices = {"usual": "follow usual care", "held": "are held"}
    others = _choice(("plans", k, "others"), choices, plan.others, f"{name}: other therapies")
    rest = html.Div([html.Span("Other therapies", className="muted"), others], className="scenario-phrase")
    more = html.Div(menu([icon("plus"), "Start or stop another"], _orders(study, scenario, k), "button quiet"))
    style = {"--arm": ARM_COLOURS[k + 1]}
    return html.Div([title, *orders, more, rest], className="scenario-plan", style=style)


def _order(study: Study, path: Path, order: Order, unit: str) -> Component:
    action, short = action_words(study, order), short_unit(unit)
    after = _number((*path, "after"), order.after, f"{action}: in how many {unit}", min=0)
    lasting = _number((*path, "duration"), order.duration, f"{action}: for how many {unit}", min=0, placeholder="∞")
    ending = f"{short}, then off" if is_start(study, order) else short
    when = html.Div(["in", after, f"{short}, for", lasting, ending], className="scenario-phrase muted")
    top = html.Div([html.Strong(action, className="grow"), _remove(action, *path)], className="row")
    return html.Div([top, when], className="scenario-entry")


def _orders(study: Study, scenario: Scenario, plan: int) -> list[Component]:
    """What a plan can do, in the study's order: a row for each therapy."""

    def row(variable: Variable) -> Component:
        def button(state: int) -> Component:
            order, title = Order(variable.name, variable.states[state]), variable.state_title(state)
            if variable.role == "therapy":
                title = "Stop" if state == 0 else "Start" if variable.size == 2 else f"Start {title}"
            edit = {"add": "order", "plan": plan, "variable": order.variable, "state": order.state}
            named: dict[str, Any] = {"aria-label": action_words(study, order)}
            return send_button(title, EDIT, edit, **named)

        buttons = [button(state) for state in (*range(1, variable.size), 0)]
        return html.Div([html.Span(variable.title, className="grow"), *buttons], className="row scenario-offer")

    return [row(variable) for variable in treatments(study, scenario.variable(study))]


def _value(path: Path, variable: Variable, value: str | float | None, earlier: bool = False) -> Any:
    label = f"Earlier: {variable.title}" if earlier else variable.title
    if takes_number(variable):
        unit = html.Span(variable.unit, className="muted small")
        return _number(
            path,
            value,
            label,
            placeholder="?",
            rightSection=unit,
            rightSectionWidth=56,
            rightSectionPointerEvents="none",
            className="scenario-value",
        )
    states = {state: variable.state_title(s) for s, state in enumerate(variable.states)}
    return _choice(path, states if earlier else {"": "?"} | states, str(value or ""), label)


def _choice(path: Path, choices: dict[str, str], value: str, name: str) -> Any:
    data: Any = [{"value": key, "label": label} for key, label in choices.items()]
    named: dict[str, Any] = {"id": field(*path), "data": data, "value": value, "aria-label": name}
    return dmc.SegmentedControl(**named) if len(data) <= MOST_TAPS else dmc.Select(allowDeselect=False, **named)


def _number(path: Path, value: Any, name: str, className: str = "scenario-number", **props: Any) -> Any:
    props |= {"aria-label": name, "allowNegative": props.get("min") is None, "allowedDecimalSeparators": [".", ","]}
    return dmc.NumberInput(
        id=field(*path, number=True), value=value, hideControls=True, debounce=150, className=className, **props
    )


def _edit(label: Any, className: str, **edit: Any) -> Component:
    return send_button(label, EDIT, edit, className)


def _remove(name: str, *path: str | int) -> Component:
    named: dict[str, Any] = {"aria-label": f"Remove: {name}"}
    return send_button(None, EDIT, {"remove": path}, "tool icon-close", **named)


def _group(title: str | None, *fields: Any) -> Component:
    return html.Div([html.H3(title) if title else None, *fields], className="scenario-group")
