"""The state of the draft: what has changed, whether the data favour it, and what to do with it."""

from dash import html
from dash.development.base_component import Component

from monro.components.fit_settings import setting_field
from monro.components.forms import field, form, text
from monro.components.job_status import job_status
from monro.components.widgets import Tone, badge, folded, notice, page_button, send_button
from monro.components.words import count, listing, sentence
from monro.model.editing.edges import edge_name
from monro.model.editing.stated import stated_model, unstated
from monro.model.editing.structure import SOME, STRONG, recorded_gain
from monro.model.settings import Settings
from monro.pages.graph.desk import Desk
from monro.pages.graph.parts import command, edge_link, odds, pick
from monro.pages.shell import Role, me
from monro.pages.shell.paths import EXPLORE
from monro.workspace.jobs import Job

FIT = "graph-fit-asked"
LISTED = 6
BANDED_CONSEQUENCES = (
    "Only the band matrices are kept: a number will count as its band, a threshold must be a band edge, and the "
    "patient's own tendency and the time course of effects are lost. The model of numbers stays in your library."
)


def status(desk: Desk) -> list[Component | None]:
    title = desk.study.name if desk.sketch.fresh else "Your draft" if desk.edited else desk.stored.name
    marks = (
        [
            badge("New, unsaved" if desk.sketch.fresh else "Unsaved draft", "caution"),
            command("Discard", "discard", "link small"),
        ]
        if desk.edited
        else []
    )
    top = html.Div([html.H2(title, className="grow"), *marks], className="row")
    return [top, _changes(desk), _verdict(desk), _saving(desk) if desk.by_hand else _fitting(desk)]


def progress(job: Job | None) -> Component | None:
    if job is None or job.state == "cancelled":
        return None
    if job.active:
        return job_status(job.title, job.history(), job.ahead(), send_button("Cancel", "graph-cancel", {}))
    if job.state == "done":
        return notice([f"“{job.title}” is ready. ", use_result()], "good")
    return notice([html.Strong("The fit failed. "), sentence(job.message)], "danger")


def use_result() -> Component:
    return send_button("Use it", "graph-adopt", {}, "link")


def _changes(desk: Desk) -> Component:
    study, known = desk.study, desk.study.without_tendencies()
    size = f"{count(len(known.variables), 'variable')} and {count(len(known.graph.present), 'edge')}"
    size += "." if known == study else ", plus a hidden tendency."
    if desk.before is None:
        return html.P(size, className="muted")
    name, before = desk.before
    items = [[badge("Added", "good"), edge_link(desk, edge)] for edge in desk.difference.added]
    for edge in desk.difference.removed:
        link = edge_link(desk, edge) if edge in desk.shown_edges else html.Span(edge_name(before, edge))
        items.append([badge("Removed", "danger"), link])
    moved = [[badge("Added", "good"), pick(v.title, v.name)] for v in study.variables if v.name not in before.names]
    moved += [[badge("Removed", "danger"), html.Span(v.title)] for v in before.variables if v.name not in study.names]
    rows = [html.Div(item, className="graph-change") for item in moved + items]
    lead = f"Compared with {name}:" if rows else f"{size} The edges are those of {name}."
    more = folded(f"{len(rows) - LISTED} more", *rows[LISTED:]) if len(rows) > LISTED else None
    onward = None if desk.edited else page_button("Open in Explore", EXPLORE)
    return html.Div([html.P(lead, className="muted"), *rows[:LISTED], more, onward], className="graph-section")


def _verdict(desk: Desk) -> Component | None:
    if isinstance(desk.preview, str):
        score = recorded_gain(desk.difference, desk.evidence) if desk.edited else None
    else:
        score = desk.preview.log_bayes_factor
    if score is None:
        return notice(desk.preview) if desk.preview else None
    if not any(desk.difference):
        return notice([html.Strong("Preview. "), "The edges are unchanged. Select one to see its rates in your draft."])
    if abs(score) < SOME:
        return notice([html.Strong("Preview: no clear change. "), "The data fit both graphs about as well."])
    tone: Tone = "good" if score > 0 else "danger" if score < -STRONG else "caution"
    verdict, favoured = ("better", "your draft") if score > 0 else ("worse", "the saved graph")
    return notice([html.Strong(f"Preview: {verdict}. "), f"The data favour {favoured} by {odds(score)}."], tone)


def _fitting(desk: Desk) -> Component:
    if me().role < Role.MODELLER:
        return html.P("A modeller can refit this graph.", className="muted small")
    busy = bool(desk.job and desk.job.active)
    used = desk.model.fit.settings if desk.model.fit else Settings()
    buttons = [
        send_button(["Refit", html.Small("Keep my graph")], FIT, {"graph": "keep"}, "button primary", disabled=busy),
        send_button(["Discover", html.Small("Within my constraints")], FIT, {"graph": "learn"}, disabled=busy),
    ]
    settings = folded(
        "Expert settings",
        field("Name of the new model", text("name", placeholder="Automatic")),
        *(setting_field(key, getattr(used, key)) for key in ("outcome", "search", "tendency")),
    )
    notes_only = desk.edited and not desk.reshaped and desk.study.expected == desk.model.study.expected
    save = send_button("Save without refitting", "graph-save", {}, "link") if notes_only else None
    return form(html.Div(buttons, className="graph-actions"), save, settings)


def _saving(desk: Desk) -> Component:
    if desk.unrecorded and desk.cohort:
        why = f"The cohort has no rows of {listing(desk.unrecorded)}, so this draft cannot be refitted."
    elif desk.cohort:
        why = "You have stated rates. Undo that to refit from data."
    else:
        why = "There are no data here to refit from."
    parts: list[Component] = [
        html.P(f"{why} Select a variable or an edge to state its rates.", className="muted small")
    ]
    if missing := unstated(desk.model, desk.sketch):
        links = [html.Div(pick(variable.title, variable.name)) for variable in missing]
        parts.append(notice([html.Strong("State the typical stays of:"), *links], "caution"))
    elif desk.edited:
        name = desk.study.name if desk.sketch.fresh else f"{desk.stored.name.removesuffix(', edited')}, edited"
        save = send_button("Save as a new model", "graph-save", {}, "button primary")
        if desk.model.levels and not desk.sketch.fresh and stated_model(desk.model, desk.sketch).levels is None:
            parts.append(notice([html.Strong("It will be a model of bands. "), BANDED_CONSEQUENCES], "caution"))
        parts.append(form(field("Name of the new model", text("name", name)), save, className="row"))
    return html.Div(parts, className="stack")
