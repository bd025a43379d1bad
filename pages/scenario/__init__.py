"""Scenario: what happens next to one patient, and what if we act.

The inputs travel only in the bodies of callbacks. They reach no URL, no log and, unless saved, no disk.
"""

import time
from typing import Any

import msgspec
from dash import (
    ALL,
    MATCH,
    ClientsideFunction,
    Input,
    Output,
    State,
    clientside_callback,
    dcc,
    html,
    no_update,
    set_props,
)
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate
from msgspec.structs import replace

from monro.components.forecast_words import Telling, entered, length
from monro.components.widgets import card, empty, print_button, send_button
from monro.model.forecast.outlook import Outlook, outlook
from monro.model.forecast.ranges import estimate_ranges
from monro.model.forecast.scenario import Scenario
from monro.model.forecast.solve import DISPLAY
from monro.model.model import Model
from monro.pages.scenario import answer, records, saved
from monro.pages.scenario.edits import checked, edited, fitted_to, parsed
from monro.pages.scenario.form import EDIT, build_band_labels, moment_form, patient_form, plans_form, question_form
from monro.pages.shell import Page, Role, action, arrival, go_to, in_use, me, notify, view
from monro.pages.shell.paths import LEARN, SCENARIO
from monro.pages.shell.tab import KEPT
from monro.pages.shell.turns import turn
from monro.workspace import cohorts, documents

DOING = (
    "A plan is something you do: it sets a therapy, and cuts it off from whatever normally triggers it. "
    "A therapy seen running is only evidence about the patient, and usual care may stop it at any time."
)
LIMITS = "Effects assume that nothing unrecorded drives both treatment and outcome. Harms are not modelled."


def layout() -> Component:
    model, given = in_use().model, arrival().get("scenario")
    scenario = fitted_to(model, given and parsed(given))
    if given and replace(parsed(given), above=None) != replace(scenario, above=None) and _has_patient(parsed(given)):
        notify("Some entries do not apply to this model, and were left out.", "caution")
    elif given and isinstance(above := parsed(given).above, float) and scenario.above is None:
        notify(f"This model takes only a band edge as its threshold, so {above:g} was replaced.", "caution")
    shape, patient, question, plans = _forms(model, scenario)
    top = [html.H2("This patient", className="grow"), send_button("Next patient", "scenario-clear", {})]
    tools = [_part("saves", saved.saved_menu(me().id)), print_button()]
    bar = html.Div([_part("question", question), html.Div(tools, className="row")], className="scenario-bar no-print")
    acting = html.Div([html.H2("What if we act?"), html.P(DOING, className="small muted")])
    compared = html.Div([_part("comparison"), _part("curves")], className="scenario-compared")
    main = [
        _part("sheet", className="print-only"),
        card(
            None, bar, _part("words", role="status"), _part("pictures"), _part("tiles"), className="scenario-forecast"
        ),
        card(
            None,
            acting,
            _part("plans", plans, className="no-print"),
            compared,
            html.P(LIMITS, className="small muted"),
            className="scenario-acting",
        ),
        html.Div([_part("courses", className="card"), _part("why", className="card")], className="scenario-pair"),
    ]
    inputs = card(
        None,
        html.Div(top, className="row"),
        _part("patient", patient),
        _part("inferred"),
        className="scenario-inputs no-print",
    )
    stores = [dcc.Store(id=name) for name in ("scenario", "scenario-shown", "scenario-clear", EDIT, saved.STORE)]
    stores += [
        dcc.Store(id="scenario-busy"),
        dcc.Store(id="scenario-bands"),
        dcc.Store(id="scenario-shape", data=shape),
    ]
    return html.Div([inputs, html.Div(main, className="stack"), *stores], className="split scenario")


def _part(name: str, children: Any = None, className: str = "", **props: Any) -> Component:
    return html.Div(children, id=f"scenario-{name}", className=className or f"forecast-{name}", **props)


def _forms(model: Model, scenario: Scenario) -> tuple[Any, ...]:
    """The scenario as data, over which the browser lays the fields' values, and the three groups of fields."""
    study, usable = model.study, records.usable(me().id, model)
    cohort = next((one for one in usable if scenario.moment and one.id == scenario.moment.cohort), None)
    if cohort and scenario.moment:
        patients = records.patients(cohort)
        scenario = replace(scenario, moment=replace(scenario.moment, patient=scenario.moment.patient or patients[0]))
        patient = moment_form(scenario, cohort.name, patients)
    else:
        scenario = replace(scenario, moment=None)
        patient = patient_form(model, scenario, [(one.id, one.name) for one in usable])
    return msgspec.to_builtins(scenario), patient, question_form(model, scenario), plans_form(study, scenario)


def _has_patient(scenario: Scenario) -> bool:
    return bool(scenario.now or scenario.history() or scenario.moment or scenario.plans)


def _outlook(model: Model, scenario: Scenario) -> Outlook:
    return outlook(model, scenario, records.record_of(me().id, model, scenario), DISPLAY)


def _children(*names: str, **options: Any) -> list[Output]:
    return [Output(f"scenario-{name}", "children", **options) for name in names]


@view(
    Role.VIEWER,
    *_children("words", "tiles", "comparison", "why", "pictures", "curves", "courses", "inferred", "sheet"),
    Output("scenario-shown", "data"),
    Input("scenario", "data"),
    prevent_initial_call=True,
)
def show(data: dict[str, Any]) -> tuple[Any, ...]:
    """All that is quick. `show_ranges` then fills in the rest.

    Keep wildcards out of their outputs: with them, Dash lets a late answer overwrite a newer one.
    """
    model, scenario = in_use().model, checked(data)
    if not _has_patient(scenario):
        hint = "Anything left at “?” is unknown, which is not “no”: Monro infers it from the rest."
        return empty("Enter what you know of the patient", hint), *[None] * 8, False
    result = _outlook(model, scenario)
    telling = Telling(result, pending=True)
    return (
        answer.words(telling),
        answer.tiles(telling),
        answer.comparison(telling),
        [html.H2("What moves this forecast"), html.Span(className="spinner")],
        answer.pictures(telling),
        answer.plan_curves(telling),
        answer.some_courses(result),
        answer.inferred(result) if result.inferred else None,
        _sheet(result),
        True,
    )


@view(
    Role.VIEWER,
    *_children("words", "tiles", "comparison", "why", allow_duplicate=True),
    Output("scenario-busy", "data"),  # the page then asks again
    Input("scenario", "data"),
    Input("scenario-shown", "data"),  # so that it waits for `show`
    prevent_initial_call=True,
)
def show_ranges(data: dict[str, Any], _: bool) -> tuple[Any, ...]:
    scenario = checked(data)
    if not _has_patient(scenario):
        raise PreventUpdate
    with turn() as granted:
        if not granted:
            return *[no_update] * 4, time.time()
        result = _outlook(in_use().model, scenario)
        telling = Telling.from_estimate(result, estimate_ranges(result))
        return answer.words(telling), answer.tiles(telling), answer.comparison(telling), answer.why(telling), no_update


@view(Role.VIEWER, Output("scenario-bands", "data"), Input("scenario", "data"), prevent_initial_call=True)
def label_bands(data: dict[str, Any]) -> dict[str, tuple[str, str]]:
    return build_band_labels(in_use().model.study, parsed({"now": data.get("now", {})}))


def _sheet(result: Outlook) -> list[Component]:
    """The head of the printed page. The frame prints the model's name, and the browser fills in its own date."""
    scenario = result.scenario
    lines: list[Any] = entered(result.model.study, scenario)
    if moment := scenario.moment:
        cohort = cohorts.get(me().id, moment.cohort).name
        lines = [f"Patient {moment.patient} of “{cohort}”, {length(moment.time, scenario.time_unit)} into the record"]
    lines += answer.inferred(result) if result.inferred else []
    top = html.Div(
        [html.H2("This patient", className="grow"), html.Span(className="scenario-date muted")], className="row"
    )
    return [top, html.Ul([html.Li(line) for line in lines])]


@action(
    Role.VIEWER,
    Output("scenario-shape", "data"),
    *_children("patient", "question", "plans"),
    Input(EDIT, "data"),
    State("scenario", "data"),
)
def reshape(edit: dict[str, Any], data: dict[str, Any]) -> tuple[Any, ...]:
    model = in_use().model
    return _forms(model, edited(model, parsed(data), edit))


@action(Role.VIEWER, Input("scenario-clear", "data"))
def next_patient(_: object) -> None:
    """Other pages may have been opened with this patient's states, so they forget too."""
    set_props(KEPT, {"data": {}})
    go_to(SCENARIO, scenario=None)


@action(Role.VIEWER, *_children("saves"), Input(saved.STORE, "data"), State("scenario", "data"))
def use_saved(wish: dict[str, str], data: dict[str, Any]) -> Any:
    owner = me().id
    if "open" in wish:
        go_to(SCENARIO, scenario=msgspec.to_builtins(saved.load(owner, wish["open"])))
    elif "teach" in wish:
        go_to(LEARN, draft={"scenario": data})
    elif "delete" in wish:
        documents.delete(owner, saved.KIND, wish["delete"])
        notify(f"Deleted “{wish['delete']}”.")
    else:
        notify(f"Saved as “{saved.save(owner, wish['name'], checked(data))}”.")
    return saved.saved_menu(owner)


clientside_callback(
    ClientsideFunction("scenario", "gather"),
    Output("scenario", "data"),
    Input({"scenario": ALL, "number": ALL}, "value"),
    Input("scenario-shape", "data"),
    State("scenario", "data"),
    State(KEPT, "data"),
)
clientside_callback(
    ClientsideFunction("scenario", "echoBand"),
    Output({"scenario-band": MATCH}, "children"),
    Output({"scenario-band": MATCH}, "style"),
    Input("scenario-bands", "data"),
    Input({"scenario-band": MATCH}, "data-name"),
)
clientside_callback(
    ClientsideFunction("scenario", "askAgain"), Input("scenario-busy", "data"), prevent_initial_call=True
)
clientside_callback(
    ClientsideFunction("scenario", "pickHorizon"), Input("scenario-horizons", "value"), prevent_initial_call=True
)

PAGE = Page(SCENARIO, "Scenario", layout)
