"""The virtual patient. The browser holds her seed, the clock and the learner's changes; the server draws the rest."""

from math import inf
from secrets import randbelow
from typing import Any

import dash_mantine_components as dmc
import numpy as np
from dash import ALL, ClientsideFunction, Input, Output, State, clientside_callback, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from monro.components.forecast_plots import ARM_COLOURS, band_keys, time_axis
from monro.components.forecast_words import INVENTED, above_words, length
from monro.components.plots import figure, plot
from monro.components.strips import floors, level, strips_of, strips_plot
from monro.components.theme import MUTED, state_colours, tint
from monro.components.widgets import card, empty, icon, send_button
from monro.components.words import duration, state_name
from monro.model.forecast.outlook import bedside_unit
from monro.model.reading.effects import find_dose_duration
from monro.model.study import HOURS_PER
from monro.model.teaching.patient import SHIFT, TICKS, Change, Debrief, VirtualPatient
from monro.pages.learn.parts import go, heading, within
from monro.pages.shell import Role, in_use, view

SEEDS = 10**6
TICK = 700  # milliseconds
BINS = 12


def patient_view(seed: Any) -> list[Any]:
    patient = VirtualPatient(in_use().model, within(seed, SEEDS))
    unit = bedside_unit(patient.model)
    if not patient.therapies:
        return [heading("Virtual patient"), empty("This model has no therapies", "Choose another model at the top.")]
    task = f"Keep her time {_above(patient)} short over {length(SHIFT, unit)}. Nothing is given unless you give it."
    clock = [
        html.Button("Start", id="patient-run", className="button primary grow"),
        send_button("Skip to the end", "patient-skip", {}),
    ]
    therapies = [_therapy(patient, v) for v in patient.therapies]
    talk = card(
        None, html.P(task), html.Div(clock, className="row"), *therapies, className="learn-talk patient-controls"
    )
    stage = card(
        None, html.Div(id="patient-debrief", className="stack"), html.Div(id="patient-monitor", className="stack")
    )
    link: dict[str, Any] = {"data-link": f"patient={patient.seed}&model={in_use().id}"}
    tools = [
        html.Button([icon("link"), "Copy link"], className="button", **link),
        go([icon("undo"), "Same patient again"], patient=patient.seed),
        go("Another patient", patient=randbelow(999) + 1),
    ]
    state = {"seed": patient.seed, "now": 0, "changes": [], "running": False, "ticks": TICKS}
    stores = [dcc.Store(id="patient-state", data=state), dcc.Store(id="patient-shown"), dcc.Store(id="patient-skip")]
    ticker = dcc.Interval(id="patient-clock", interval=TICK, disabled=True)
    return [
        heading(f"Virtual patient {patient.seed}", *tools),
        html.Div([talk, stage], className="learn-split"),
        *stores,
        ticker,
    ]


@view(
    Role.VIEWER,
    Output("patient-monitor", "children"),
    Output("patient-debrief", "children"),
    Output("patient-shown", "data"),
    Input("patient-state", "data"),
)
def show(state: dict[str, Any] | None) -> tuple[Any, ...]:
    if state is None:
        raise PreventUpdate
    patient, now = VirtualPatient(in_use().model, state["seed"]), min(state["now"], TICKS)
    changes = [Change(*change) for change in state["changes"]]
    return _monitor(patient, changes, now), _debrief(patient, patient.debrief(changes)) if now == TICKS else None, now


def _therapy(patient: VirtualPatient, v: int) -> Component:
    variable = patient.model.study.variables[v]
    data: Any = [{"value": str(state), "label": variable.state_title(state)} for state in range(variable.size)]
    picker = dmc.SegmentedControl(id={"patient-therapy": v}, data=data, value="0", **{"aria-label": variable.title})
    unit = html.Small(f" {variable.unit}", className="muted") if variable.unit else None
    dose_duration = min(find_dose_duration(patient.model, v, state) for state in range(variable.size))
    hint = (
        html.Div(f"One dose over {_time(patient, dose_duration)}", className="small muted")
        if dose_duration < inf
        else None
    )
    return html.Div([html.Div([variable.title, unit, hint]), picker], className="scenario-field")


def _monitor(patient: VirtualPatient, changes: list[Change], now: int) -> list[Any]:
    study, course, target = patient.model.study, patient.course(changes, now), patient.question.target
    outcome, unit, scale = study.variables[target], bedside_unit(patient.model), patient.time(TICKS) / SHIFT
    state = int(course.last[0, target])
    swatch = html.Span(className="swatch", style={"background": state_colours(outcome)[state]})
    readouts: list[tuple[str, Any]] = [
        (outcome.title, [swatch, state_name(outcome, state)]),
        ("Time gone", _time(patient, patient.time(now))),
        (f"Time {_above(patient)}", _time(patient, float(patient.time_above(course)[0]))),
    ]
    tiles = [html.Div([html.H3(title), html.Strong(value)]) for title, value in readouts]
    rows = [(target, outcome.title, 5.0), *((v, study.variables[v].title, 1.0) for v in patient.therapies)]
    strips = [strips_of(course, v, study.variables[v], scale)[0]._replace(name=name, height=h) for v, name, h in rows]
    height = 150 + 22 * len(strips) + (0 if now == TICKS else 90)
    edge = float(floors(strips)[0] + level(strips[0], patient.question.threshold.state - np.array([1, 0])).mean())
    line = {"x": [0, SHIFT], "y": [edge, edge], "mode": "lines", "line": {"color": MUTED, "width": 1, "dash": "dot"}}
    note = f"Over the dotted line is {_above(patient)}"
    note += ". These are readings, with their noise and artefacts" if patient.model.levels else ""
    drawn = strips_plot(
        strips, "Her course", unit, height, note, time_axis(SHIFT, unit, "{}"), [line | {"hoverinfo": "skip"}]
    )
    return [html.Div(tiles, className="patient-readouts"), drawn, band_keys(outcome)]


def _debrief(patient: VirtualPatient, found: Debrief) -> list[Any]:
    def changed(time: float) -> str:
        if abs(time) < patient.time(TICKS) / 72:  # less is within the simulation's own noise
            return "made almost no difference"
        return f"{'added' if time > 0 else 'saved'} about {_time(patient, abs(time))}"

    text: list[Any] = [
        html.Strong(f"Your orders {changed(found.effect)}"),
        ", on average over patients who start exactly as she did, against no treatment. ",
        html.Strong(f"Luck {changed(found.luck)}"),
        ": that is how far her result lies from the average under your orders.",
    ]
    marks = [html.Span(f" {INVENTED}", className="invented")] if patient.model.synthetic else []
    title = html.H1([f"She was {_above(patient)} for {_time(patient, found.own)}.", *marks])
    harms = html.P(
        "Harms are not modelled, so here more treatment always looks free. It is not.", className="small muted"
    )
    return [title, html.P(text), _spreads(patient, found), harms]


def _spreads(patient: VirtualPatient, found: Debrief) -> Component:
    unit, scale = bedside_unit(patient.model), patient.time(TICKS) / SHIFT
    groups = {"No treatment": found.untreated, "Usual care": found.usual_care, "Your orders": found.same_orders}
    counts = np.array([np.histogram(np.minimum(t / scale, SHIFT), BINS, (0, SHIFT))[0] for t in groups.values()])
    colours, width = (ARM_COLOURS[2], ARM_COLOURS[0], ARM_COLOURS[1]), SHIFT / BINS
    bars = [
        {"type": "bar", "x0": width / 2, "dx": width, "width": 0.9 * width, "base": k, "hoverinfo": "skip"}
        | {"y": (0.88 * counts[k] / counts.max()).round(3).tolist(), "marker": {"color": tint(colours[k], 0.75)}}
        for k in range(len(groups))
    ]
    own = found.own / scale
    labels = [f"<b>{name}</b> <br>mean {_time(patient, float(times.mean()))} " for name, times in groups.items()]
    drawing = figure(
        bars,
        barmode="overlay",
        xaxis=time_axis(SHIFT, unit, "{} above the threshold"),
        yaxis={"range": [0, 3.4], "tickvals": [0.3, 1.3, 2.3], "ticktext": labels, "showgrid": False},
        shapes=[
            {
                "type": "line",
                "x0": own,
                "x1": own,
                "y0": 0,
                "y1": 3,
                "line": {"color": state_colours(patient.model.study.outcome)[-1], "width": 3},
            }
        ],
        annotations=[
            {
                "x": own,
                "y": 3.2,
                "text": "<b>Your patient</b>",
                "showarrow": False,
                "xanchor": "left" if own < SHIFT / 2 else "right",
            }
        ],
    )
    rows = [
        (
            name,
            _time(patient, float(times.mean())),
            " to ".join(_time(patient, t) for t in np.quantile(times, [0.1, 0.9])),
        )
        for name, times in groups.items()
    ]
    return plot(drawing, "How patients like her fare", ("Under", "Mean time above", "8 of 10 lie within"), rows, 230)


def _above(patient: VirtualPatient) -> str:
    return above_words(patient.model.study.outcome, patient.question.threshold)


def _time(patient: VirtualPatient, time: float) -> str:
    return duration(time * HOURS_PER[patient.model.study.time_unit])


clientside_callback(
    ClientsideFunction("learn", "advance"),
    Output("patient-state", "data"),
    Output("patient-clock", "disabled"),
    Output("patient-run", "children"),
    Output("patient-run", "disabled"),
    Input("patient-clock", "n_intervals"),
    Input("patient-run", "n_clicks"),
    Input("patient-skip", "data"),
    Input({"patient-therapy": ALL}, "value"),
    State("patient-state", "data"),
    State("patient-shown", "data"),
    prevent_initial_call=True,
)
