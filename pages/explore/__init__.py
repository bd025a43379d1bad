"""Explore: one variable's intensity matrix, under one configuration of its parents."""

from typing import Any

import msgspec
from dash import ALL, ClientsideFunction, Input, Output, State, clientside_callback, ctx, dcc, html, set_props
from dash.development.base_component import Component

from monro.components.widgets import card, icon, page_button, send_button
from monro.model.model import Model
from monro.model.records.tables import format_csv
from monro.pages.explore.answer import answer, matrix_table
from monro.pages.explore.controls import choices, controls, state_picker
from monro.pages.explore.effects import render_effects_card
from monro.pages.explore.selection import Selection, fitted_to
from monro.pages.shell import Page, Role, action, arrival, go_to, in_use, view
from monro.pages.shell.paths import EXPLORE, LEARN
from monro.pages.shell.tab import keep


def layout() -> Component:
    model = in_use().model
    selection = fitted_to(model, arrival())
    keep(EXPLORE, msgspec.to_builtins(selection))
    reading, comparison = answer(model, selection)
    top = html.Div(
        [state_picker(model.study, selection), html.Div(_tools(selection), id="explore-tools", className="row")],
        className="row explore-top no-print",
    )
    main = [
        card(None, top, html.Div(reading, id="explore-reading", className="stack")),
        html.Div(comparison, id="explore-comparison"),
        render_effects_card(model, selection),
    ]
    stores = [dcc.Store(id=f"explore-{name}") for name in ("start", "save")]
    pinned = dcc.Store(id="explore-pinned", data={"parents": selection.pinned})
    return html.Div(
        [controls(model, selection), html.Div(main, className="stack"), *stores, pinned], className="split explore"
    )


def _tools(selection: Selection) -> list[Component | None]:
    pin = {"parents": None if selection.pinned else selection.parents}
    link: dict[str, Any] = {"data-link": selection.fragment(in_use().id)}
    pin_label = [icon("pin"), "Unpin" if selection.pinned else "Pin to compare"]
    return [
        send_button(pin_label, "explore-pinned", pin) if selection.parents else None,
        html.Button([icon("link"), html.Span("Copy link")], className="button", title="Copy link", **link),
        send_button([icon("download"), "CSV"], "explore-save", msgspec.to_builtins(selection)),
        page_button(
            [icon("plus"), "Teaching case"], LEARN, "button", draft={"explore": msgspec.to_builtins(selection)}
        ),
    ]


@view(
    Role.VIEWER,
    Output("explore-reading", "children"),
    Output("explore-comparison", "children"),
    Output("explore-tools", "children"),
    Input("explore-state", "value"),
    Input({"explore-parent": ALL}, "value"),
    Input("explore-pinned", "data"),
    State("explore-variable", "value"),
    prevent_initial_call=True,
)
def show(state: str, states: list[str], pinned: dict[str, Any], variable: str) -> tuple[Any, ...]:
    model = in_use().model
    names = [model.study.names[control["id"]["explore-parent"]] for control in ctx.inputs_list[1]]
    wanted = {"variable": variable, "state": state, "parents": dict(zip(names, states, strict=True))}
    selection = fitted_to(model, wanted | {"pinned": pinned["parents"]})
    keep(EXPLORE, msgspec.to_builtins(selection))
    if model.study.impossible:
        _offer_possible(model, selection)
    return *answer(model, selection), _tools(selection)


def _offer_possible(model: Model, selection: Selection) -> None:
    study = model.study
    for name in selection.parents:
        set_props({"explore-parent": study.index(name)}, {"data": choices(study, study[name], selection.parents)})
    rows = choices(study, study[selection.variable], selection.parents)
    moved = {"value": selection.state} if selection.state != ctx.inputs["explore-state.value"] else {}
    set_props("explore-state", {"data": rows, **moved})


@action(Role.VIEWER, Input("explore-variable", "value"))
def change_variable(variable: str) -> None:
    go_to(EXPLORE, variable=variable)


@action(Role.VIEWER, Output({"explore-parent": ALL}, "value"), Input("explore-start", "data"))
def start_from(picked: dict[str, Any]) -> list[str]:
    names = in_use().model.study.names
    return [picked["parents"][names[control["id"]["explore-parent"]]] for control in ctx.outputs_list]


@action(Role.VIEWER, Input("explore-save", "data"))
def save_matrix(picked: dict[str, Any]) -> None:
    model = in_use().model
    text = format_csv(matrix_table(model, fitted_to(model, picked)))
    set_props("download", {"data": {"content": text, "filename": "intensity-matrix.csv", "type": "text/csv"}})


clientside_callback(
    ClientsideFunction("explore", "selectRow"),
    Input({"explore-plot": ALL}, "clickData"),
    State("explore-state", "data"),
    prevent_initial_call=True,
)

PAGE = Page(EXPLORE, "Explore", layout)
