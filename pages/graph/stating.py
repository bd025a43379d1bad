"""Rates in an expert's terms: the forms that state them, and the preview of those that an edit changes."""

import numpy as np
from dash import html
from dash.development.base_component import Component

from monro.components.forms import field, form, select, text
from monro.components.widgets import badge, table
from monro.components.words import duration, natural_unit, number, state_name
from monro.model.editing.stated import inherited, stated_model
from monro.model.intensity import IntensityMatrix
from monro.model.knowledge import Edge
from monro.model.network import Network
from monro.model.reading.configurations import completed
from monro.model.reading.estimates import ratios
from monro.model.study import HOURS_PER
from monro.model.unidentified import find_unidentified_effect
from monro.model.variable import Variable
from monro.pages.graph.desk import Desk
from monro.pages.graph.edits import NEVER
from monro.pages.graph.parts import command, section

_UNITS = {unit: unit for unit in HOURS_PER} | {NEVER: "never left"}


def stays_form(desk: Desk, variable: Variable) -> Component:
    """Fields show the present values in grey; only those that are typed in are stated."""
    study = desk.study
    matrix = stated_model(desk.model, desk.sketch).network.matrix(variable.name, {})
    parents = [study.variables[p] for p in study.parents(study.index(variable.name))]
    where = ", ".join(f"{parent.title} is {state_name(parent, 0)}" for parent in parents)
    leavable = sorted({i for i, _ in variable.jump_pairs})
    chances = [_odds(matrix, i) for i in range(variable.size)]
    means = [float(mean) if np.isfinite(mean) else None for mean in matrix.mean_sojourn]
    fields = form(
        *(_stay_fields(desk, matrix, i) for i in leavable),
        command("State these stays", "state stays", name=variable.name, means=means, chances=chances),
    )
    return section("Typical stays", html.P(f"While {where}.", className="small muted") if where else None, fields)


def _odds(matrix: IntensityMatrix, i: int) -> dict[str, float]:
    """The present odds of the next state; even, if there are none yet."""
    variable = matrix.variable
    chance = matrix.next_state[i] if matrix.exit_rates[i] else np.ones(variable.size)
    return {variable.states[j]: float(chance[j]) for a, j in variable.jump_pairs if a == i}


def _stay_fields(desk: Desk, matrix: IntensityMatrix, i: int) -> Component:
    variable, hours = matrix.variable, float(matrix.mean_sojourn[i]) * desk.study.hours_per_unit
    never = any((s.variable, s.state, s.mean) == (variable.name, variable.states[i], None) for s in desk.sketch.stays)
    unit = natural_unit(hours) if np.isfinite(hours) else desk.study.time_unit
    now = number(hours / HOURS_PER[unit], 3) if np.isfinite(hours) else ""
    name, odds = state_name(variable, i), _odds(matrix, i)
    stay = [
        field(f"Stay in {name}", text(f"mean {i}", placeholder=now)),
        field("Unit", select(f"unit {i}", _UNITS, NEVER if never else unit)),
    ]
    nexts = [
        field(
            f"Of 100, to {variable.state_title(j)}",
            text(f"odds {i} {j}", placeholder=f"{100 * share / sum(odds.values()):.0f}"),
        )
        for j, share in zip(map(variable.index, odds), odds.values(), strict=True)
    ]
    return html.Div(
        [html.Div(stay, className="row"), html.Div(nexts, className="row") if len(nexts) > 1 else None],
        className="graph-stay",
    )


def effects_form(desk: Desk, edge: Edge, state: int) -> Component:
    parent, child = desk.study[edge[0]], desk.study[edge[1]]
    model = stated_model(desk.model, desk.sketch)
    network = model.network
    found = ratios(
        network, desk.study.index(child.name), network.joint({parent.name: parent.states[state]}), network.joint({})
    )
    now = {(r.origin, r.target): number(r.value) for r in found}
    if find_unidentified_effect(model, parent.name, parent.states[state], child=child.name):
        now = dict.fromkeys(now, "")
    fields = [
        field(
            f"{child.state_title(i)} → {child.state_title(j)}", text(f"ratio {i} {j}", placeholder=now.get((i, j), "1"))
        )
        for i, j in child.jump_pairs
    ]
    given, first = state_name(parent, state), state_name(parent, 0)
    ask = f"How many times as fast is each change with {parent.title} at {given} as at {first}?"
    stating = command(
        "State these ratios", "state effects", parent=parent.name, child=child.name, state=parent.states[state]
    )
    return form(html.P(ask, className="small muted"), html.Div(fields, className="row"), stating)


def changed_stays(desk: Desk, variable: Variable) -> Component | None:
    """The mean stays before and after the edits, in the commonest configuration."""
    name, model = variable.name, desk.model
    if desk.as_saved(name) or name not in inherited(model, desk.sketch):
        return None
    if not desk.network:
        return html.P(str(desk.preview), className="muted")
    usual = completed(model, model.study.index(name), {})

    def stays(network: Network) -> list[str]:
        matrix = network.matrix(name, {parent: s for parent, s in usual.items() if parent in network.study.names})
        return [duration(mean * model.study.hours_per_unit) for mean in matrix.mean_sojourn]

    names = [state_name(variable, s) for s in range(variable.size)]
    rows = zip(names, stays(model.network), stays(desk.network), strict=True)
    header = ("Mean stay", "Saved", badge("Stated" if desk.by_hand else "Preview", "caution"))
    note = html.P("In the commonest configuration, with any new parent in its first state.", className="small muted")
    return section(f"What changes for {variable.title}", table(header, rows), note)
