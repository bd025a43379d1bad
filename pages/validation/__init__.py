"""Validation: can the model in use be trusted?"""

from typing import Any

from dash import Input, Output, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from monro.components.forms import field, form, select
from monro.components.job_status import job_status
from monro.components.widgets import card, empty, notice, page_button, send_button
from monro.components.words import sentence
from monro.model.evaluation.report import Plan
from monro.pages.shell import Page, Role, action, arrival, go_to, in_use, me, view
from monro.pages.shell.paths import CARD, DATA, VALIDATION
from monro.pages.validation import results
from monro.workspace import jobs, validations
from monro.workspace.jobs import Job
from monro.workspace.models import StoredModel

_RESAMPLES = {"0": "Do not count", "20": "In 20 resamples", "100": "In 100 resamples"}


def layout() -> Component:
    owner, stored = me().id, in_use()
    found = list(validations.finished(owner, model=stored.id))
    job = validations.latest_job(owner, stored.id)
    shown = next((one for one in found if one.job.id == arrival().get("job")), found[0] if found else None)
    main = results.layout(stored, shown, arrival().get("horizon")) if shown else [_untested(stored)]
    side = [_choices(stored), results.earlier(found, shown) if len(found) > 1 else None]
    parts = [
        html.Div(side, className="stack no-print"),
        html.Div([html.Div(_status(job), id="validation-job"), *main], className="stack"),
        dcc.Interval(id="validation-poll", interval=1000, disabled=not (job and job.active)),
        dcc.Store(id="validation-do"),
    ]
    return html.Div(parts, className="split keep trust")


def _untested(stored: StoredModel) -> Component:
    why = "Validation forecasts patients that the model has not seen, and compares it with four baselines."
    theirs = page_button("Its card gives what its author found", CARD) if stored.owner not in ("", me().id) else None
    return card(None, empty(f"You have not validated “{stored.name}”", why, theirs))


def _choices(stored: StoredModel) -> Component:
    owner, tests = me().id, {}
    if own := validations.own_cohort(owner, stored):
        tests = {f"{own.id} {folds} ": f"{folds} folds of patients" for folds in (5, 10, 2)}
        baseline = [v for v in stored.model.study.with_role("baseline") if not v.tendency_of and not v.measurements]
        tests |= {f"{own.id} 5 {v.name}": f"Each {v.title} in turn, as a site" for v in baseline}
    tests |= {f"{c.id} 5 ": f"The cohort “{c.name}”" for c in validations.held_out_cohorts(owner, stored)}
    asking = form(
        field("Hold out", select("test", tests)),
        field("How often edges recur", select("resamples", _RESAMPLES)) if own else None,
        html.P("Each fold and each resample is a fit of its own.", className="muted small") if own else None,
        send_button("Validate", "validation-do", {"do": "start"}, "button primary"),
    )
    lacking = [html.P("You have no cohort to test this model on."), page_button("Import one", DATA, new=True)]
    return card(None, *([asking] if tests else lacking), page_button("Model card", CARD, "button"))


def _status(job: Job | None) -> Component | None:
    if job and job.active:
        cancel = send_button("Cancel", "validation-do", {"do": "cancel", "job": job.id})
        return card(None, job_status(job.title, job.history(), job.ahead(), cancel))
    return notice(sentence(job.message), "danger") if job and job.message else None


@action(Role.MODELLER, Input("validation-do", "data"))
def do(asked: dict[str, str]) -> None:
    if asked["do"] == "cancel":
        jobs.cancel(me().id, asked["job"])
    else:
        cohort, folds, site = asked["test"].split(" ", 2)
        validations.start(me().id, in_use(), cohort, Plan(int(folds), site, (), int(asked.get("resamples", 0))))
    go_to(VALIDATION)


@view(
    Role.MODELLER,
    Output("validation-job", "children"),
    Input("validation-poll", "n_intervals"),
    prevent_initial_call=True,
)
def follow(ticks: int | None) -> Any:
    if not ticks:
        raise PreventUpdate
    job = validations.latest_job(me().id, in_use().id)
    if not (job and job.active):
        go_to(VALIDATION)
    return _status(job)


PAGE = Page(VALIDATION, "Validation", layout, Role.MODELLER)
