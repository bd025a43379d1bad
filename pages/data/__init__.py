"""Data: from a unit's export to a cohort, and what the cohort holds."""

import io
import shutil
import zipfile
from typing import Any
from urllib.parse import unquote

from dash import Input, dcc, html
from dash.development.base_component import Component
from flask import Blueprint, Response, request

from monro.components.library import drop_zone, entry
from monro.components.widgets import badge, card, icon, notice, page_button, send_button
from monro.components.words import count, sentence
from monro.model.errors import InputError
from monro.model.records.limits import MAX_BYTES
from monro.pages.data import importing, report
from monro.pages.shell import Page, Role, action, arrival, go_to, me, route
from monro.pages.shell.paths import DATA
from monro.pages.shell.tab import keep
from monro.workspace import cohorts, imports
from monro.workspace.storage import new_id
lazy from monro.model.demo.export import example_export

ROUTES = Blueprint("data", __name__)
_STEPS = (
    ("Drop the files", "As they are: long or wide, one file or several, joined by patient."),
    ("Check the mapping", "Monro proposes what each column means, and asks where a file could be read in two ways."),
    ("Read the report", "Every row is accounted for: kept, merged or set aside, with the reason."),
)


def layout() -> Component:
    owner, handed = me().id, arrival()
    draft, cohort = imports.draft(owner), cohorts.find(owner, handed.get("cohort"))
    keep(DATA, {"cohort": cohort.id} if cohort else {})
    stores = [dcc.Store(id=f"data-{name}") for name in ("dropped", "example")]
    problem = notice(handed["problem"], "danger") if handed.get("problem") else None
    if draft and not cohort:
        return html.Div([problem, importing.layout(draft), *stores], className="stack")
    entries = [
        entry(
            c.name,
            count(c.patients, "patient"),
            [badge("Synthetic", "caution")] * c.synthetic,
            DATA,
            c == cohort,
            cohort=c.id,
        )
        for c in cohorts.visible(owner)
    ]
    begin = page_button(
        [icon("upload"), "Go on with the import" if draft else "Import files"], DATA, "button", new=True
    )
    side = card(None, begin, html.Div([html.H3("Cohorts"), *entries]), className="keep-list no-print")
    main = report.layout(cohort) if cohort else _welcome(problem)
    return html.Div([side, main, *stores], className="split keep")


def _welcome(problem: Component | None) -> Component:
    hint = f"CSV, TSV, Excel or Parquet, up to {MAX_BYTES // 10**6:,} MB each, with a saved mapping if you have one"
    steps = html.Ol(
        [html.Li([html.Strong(title), html.Span(text, className="muted")]) for title, text in _STEPS],
        className="keep-steps",
    )
    example = [
        html.Span("No export to hand? There is a synthetic one in CENTER-TBI's layout.", className="grow muted"),
        send_button("Try the example", "data-example", {}),
        html.A([icon("download"), "Download it"], href="/example.zip", className="button"),
    ]
    known = "Monro knows the layouts of CENTER-TBI, MIMIC, eICU, monitors and causal-hub. Files stay on this server."
    return card(
        None,
        html.Div([html.H1("Bring your unit's export"), html.P(known, className="muted")]),
        problem,
        drop_zone("data-dropped", "Drop files here, or choose them", hint, "drop large"),
        steps,
        html.Div(example, className="row keep-foot"),
    )


@route(Role.MODELLER, ROUTES, "/upload/<batch>", methods=["PUT"])
def upload(batch: str) -> tuple[str, int]:
    if request.content_length is None:
        raise InputError("the upload does not state its size. Choose the file again.")
    imports.receive(
        me().id, batch, unquote(request.headers.get("X-File-Name", "")), request.content_length, request.stream
    )
    return "", 204


@route(Role.VIEWER, ROUTES, "/example.zip")
def download_example() -> Response:
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in example_export().items():
            archive.writestr(name, content)
    headers = {"Content-Disposition": "attachment; filename=synthetic-export.zip"}
    return Response(data.getvalue(), mimetype="application/zip", headers=headers)


@action(Role.MODELLER, Input("data-dropped", "data"))
def take_files(dropped: dict[str, Any]) -> None:
    try:
        if "error" in dropped:
            shutil.rmtree(imports.batch_folder(me().id, dropped.get("batch") or new_id()))
            raise InputError(dropped["error"])
        imports.take(me().id, dropped["batch"])
    except InputError as error:
        return go_to(DATA, problem=sentence(str(error)))
    return go_to(DATA, new=True)


@action(Role.MODELLER, Input("data-example", "data"))
def take_example(_: object) -> None:
    batch = new_id()
    for name, content in example_export().items():
        imports.receive(me().id, batch, name, len(content), io.BytesIO(content))
    take_files({"batch": batch})


PAGE = Page(DATA, "Data", layout, Role.MODELLER, ROUTES)
