"""Explore's answer: words first, then the three figures, then the comparison with a pinned configuration."""

from dataclasses import replace

import pandas as pd
from dash import html
from dash.development.base_component import Component

from monro.components.forest import forest_plot, jump_name
from monro.components.matrix_plots import Rows, next_plot, rates_plot, stays_plot
from monro.components.matrix_words import doubts, headline, is_stated, particulars, provenance
from monro.components.unidentified import render_unidentified_notice
from monro.components.widgets import card, notice
from monro.components.words import duration
from monro.model.errors import InputError
from monro.model.model import Model, Unidentified
from monro.model.reading.configurations import coverage
from monro.model.reading.estimates import estimate, ratios
from monro.model.unidentified import (
    find_unidentified_configuration,
    find_unidentified_effect,
    format_findings,
    get_unidentified,
)
from monro.pages.explore.controls import described
from monro.pages.explore.selection import Selection

SLOW = 0.02  # rates all below this are given per 1,000 units of time
MOST_RATIOS = 12  # with more jumps than this, only those from the selected state are compared


def answer(model: Model, selection: Selection) -> tuple[list[Component], Component | None]:
    """The reading of the selected configuration, and its comparison with the pinned one."""
    study, network = model.study, model.network
    v, variable = study.index(selection.variable), study[selection.variable]
    joint, state = network.joint(selection.parents), variable.index(str(selection.state))
    context = html.P(f"{variable.title}. {described(study, selection.parents)}", className="print-only context")
    if findings := _find_unidentified_row(model, selection):
        explanation = [
            context,
            html.H1("The data cannot say what happens here."),
            render_unidentified_notice(study, findings),
        ]
        return [html.Div(explanation, className="explore-words", role="status")], None
    found = estimate(network, v, joint)
    flags = doubts(model, found.matrix) + _render_therapy_notices(model, selection)
    rows = Rows(study, found, state, height=440 - 48 * len(flags), scale=1000 if 0 < found.values.max() < SLOW else 1)
    pinned_findings = _find_unidentified_comparison(model, selection)
    if selection.pinned and not pinned_findings:
        rows = replace(rows, pinned=estimate(network, v, network.joint(selection.pinned)), height=224)
    words = [
        context,
        html.H1(headline(study, rows.estimate.matrix, state, model.fit)),
        html.P(particulars(study, rows.estimate, state), className="muted"),
        provenance(model, variable, coverage(model, v, joint), state),
        *flags,
    ]
    figures = [draw(rows, id={"explore-plot": k}) for k, draw in enumerate((rates_plot, stays_plot, next_plot))]
    crowd = "many" if variable.size > 6 else "few" if variable.size <= 4 else ""
    reading: list[Component] = [
        html.Div(words, className="explore-words", role="status"),
        html.Div(figures, className=f"explore-figures {crowd}"),
    ]
    if model.levels and v == model.levels.outcome:
        lag = duration(model.levels.design.lag * study.hours_per_unit)
        summary = f"This model is of numbers. The matrix summarizes its readings {lag} apart, with all patients pooled."
        reading.append(html.P(summary, className="small muted"))
    if pinned_findings:
        return reading, card("Pinned comparison", render_unidentified_notice(study, pinned_findings))
    return reading, _comparison(model, selection, rows)


def _find_unidentified_row(model: Model, selection: Selection) -> list[Unidentified]:
    """Return the findings about the selected configuration and, for a therapy, about the selected state."""
    name = selection.variable
    is_therapy = model.study[name].role == "therapy"
    state_findings = find_unidentified_configuration(model, name, {name: str(selection.state)}) if is_therapy else []
    return find_unidentified_configuration(model, name, selection.parents) + state_findings


def _find_unidentified_comparison(model: Model, selection: Selection) -> list[Unidentified]:
    """Return the findings about the pinned configuration, or about a difference that a non-parent confounds."""
    pinned, child = selection.pinned or {}, selection.variable
    effects = (find_unidentified_effect(model, name, selection.parents[name], pinned[name], child) for name in pinned)
    confounded = [finding for finding in effects if finding and finding.other not in pinned]
    return find_unidentified_configuration(model, child, pinned) + confounded


def _render_therapy_notices(model: Model, selection: Selection) -> list[Component]:
    """Return one notice if the variable itself, or a parent, is a therapy with an unidentified effect."""
    study, shown = model.study, {selection.variable, *selection.parents}
    findings = get_unidentified(model, selection.variable)
    findings = tuple(f for f in findings if f.variable in shown and study[f.variable].role == "therapy")
    return [notice(" ".join(format_findings(study, findings)), "caution")] if findings else []


def _comparison(model: Model, selection: Selection, rows: Rows) -> Component | None:
    if not (selection.pinned and rows.pinned):
        return None
    study, network, variable = model.study, model.network, rows.variable
    differences = dict(item for item in selection.pinned.items() if item not in selection.parents.items())
    if not differences:
        return notice([html.Strong("Pinned. "), "Now change a parent, to compare the two configurations."])
    v, against = study.index(variable.name), network.joint(selection.pinned)
    found = ratios(network, v, network.joint(selection.parents), against)
    shown = [(jump_name(variable, r), r) for r in found if len(found) <= MOST_RATIOS or r.origin == rows.selected]
    words = [
        html.H2(f"Pinned, with {described(study, differences)}", className="context"),
        html.P(headline(study, rows.pinned.matrix, rows.selected, model.fit)),
        provenance(model, variable, coverage(model, v, against), rows.selected),
        html.P("Above, it is the dotted curves and the small arrows.", className="small muted"),
        *doubts(replace(model, fit=None), rows.pinned.matrix),
    ]
    return card(
        None,
        rates_plot(replace(rows, estimate=rows.pinned, height=168, least=42), "Pinned matrix"),
        forest_plot(shown, "Rate ratios", "Selected over pinned"),
        html.Div(words, className="explore-words"),
        className="explore-figures explore-pinned",
    )


def matrix_table(model: Model, selection: Selection) -> pd.DataFrame:
    """The matrix, a row for each state, with all that is needed to read it away from the page."""
    variable = model.study[selection.variable]
    if findings := find_unidentified_configuration(model, variable.name, selection.parents):
        raise InputError(
            " ".join(["there is no matrix for this configuration.", *format_findings(model.study, findings)])
        )
    values = model.network.matrix(variable.name, selection.parents).values
    table = pd.DataFrame(values, columns=[f"to {state}" for state in variable.states])
    table.insert(0, "from", list(variable.states))
    table.insert(0, "variable", variable.name)
    given = {f"given {name}": state for name, state in selection.parents.items()}
    stated = is_stated(model, variable)
    source = ("synthetic, " if model.synthetic else "") + ("stated" if stated else model.origin)
    return table.assign(**given, time_unit=model.study.time_unit, source=source)
