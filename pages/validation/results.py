"""One validation: the verdict first, then the evidence for it."""

from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from monro.components import validation as drawn
from monro.components.forecast_words import length
from monro.components.library import day, entry
from monro.components.widgets import badge, card, folded, page_button, send_button, table
from monro.components.words import count, percent, state_name
from monro.model.editing.edges import edge_name
from monro.model.evaluation.report import MIN_PATIENTS, Report
from monro.model.study import Study
from monro.pages.shell.paths import GRAPH, REVIEW, VALIDATION
from monro.workspace.models import StoredModel
from monro.workspace.validations import Validation


def layout(stored: StoredModel, shown: Validation, wanted: float | None) -> list[Component | None]:
    report, study = shown.report, stored.model.study
    horizon = next((h for h in report.horizons if h.horizon == wanted), report.horizons[0])
    buttons = [
        send_button(
            length(h.horizon, report.time_unit),
            "destination",
            {"path": VALIDATION, "handed": {"job": shown.job.id, "horizon": h.horizon}},
            pressed=h is horizon,
        )
        for h in report.horizons
    ]
    key = (
        f"{count(horizon.forecasts, 'forecast')}. Nearer 0 is better for the Brier and log scores. AUC is of a reading "
        f"{drawn.format_threshold(report)}; 0.5 is chance. "
        f"In brackets are 95% intervals, from resampling patients; they need {MIN_PATIENTS} patients."
    )
    scores = html.Div([drawn.scores_table(horizon), html.P(key, className="muted small")], className="stack")
    checks = [drawn.shares_plot(report), drawn.time_above_plot(report), drawn.memory_plot(report)]
    return [
        _verdict(shown),
        card(
            None,
            html.Div(
                [
                    html.H2(f"Forecasts {length(horizon.horizon, report.time_unit)} ahead", className="grow"),
                    html.Div(buttons, className="row"),
                ],
                className="row",
            ),
            html.Div([scores, drawn.calibration_plot(report, horizon)], className="trust-scores"),
        ),
        card(None, html.Div(checks, className="trust-checks")),
        card("By subgroup", drawn.subgroup_table(report, study, horizon.horizon)) if report.subgroups else None,
        _recurrence(report, study) if report.resamples else None,
        _misses(shown) if report.misses else None,
    ]


def earlier(found: Sequence[Validation], shown: Validation | None) -> Component:
    names = {"folds": "Folds of", "sites": "Sites of", "held-out": "Held out:"}
    entries = [
        entry(
            f"{names[report.design]} {cohort.name}",
            day(job.created),
            [],
            VALIDATION,
            bool(shown and shown.job == job),
            job=job.id,
        )
        for job, cohort, report in found[:12]
    ]
    return card(None, html.Div([html.H3("Validations"), *entries]), className="keep-list")


def _verdict(shown: Validation) -> Component:
    verdict = shown.report.verdict
    marks = [
        badge(*drawn.GRADES[verdict.grade]),
        badge("Synthetic cohort", "caution") if shown.cohort.synthetic else None,
    ]
    return card(
        None,
        html.Div(
            [*marks, html.Span(drawn.how_tested(shown.report, shown.cohort.name), className="muted small")],
            className="row",
        ),
        html.H1(verdict.headline),
        html.Ul([html.Li(detail) for detail in verdict.details]),
    )


def _recurrence(report: Report, study: Study) -> Component:
    free = [e for e in report.edges if (e.parent, e.child) not in study.graph.required]
    rows = [
        (
            edge_name(study, (e.parent, e.child)),
            percent(e.share),
            "Yes" if (e.parent, e.child) in study.graph.present else "No",
        )
        for e in free
    ]
    listed = (
        table(("Edge", "Found in", "In this model"), rows)
        if rows
        else html.P("No edge beyond the required ones was found.")
    )
    return card(
        f"How often edges recur, in {report.resamples} resamples",
        listed,
        page_button("See them on the graph", GRAPH),
    )


def _misses(shown: Validation) -> Component:
    report = shown.report
    rows = [
        (
            miss.patient,
            length(round(miss.target_time, 2), report.time_unit),
            f"{state_name(report.outcome, miss.forecast)} ({percent(miss.confidence)})",
            state_name(report.outcome, miss.read),
        )
        for miss in report.misses
    ]
    top = [
        html.H2("The most confident misses", className="grow"),
        page_button("Review them", REVIEW, "button", cohort=shown.cohort.id, kind="miss"),
    ]
    listed = folded(f"List all {len(rows)}", table(("Patient", "At", "Forecast", "Read"), rows))
    return card(None, html.Div(top, className="row"), listed, className="no-print")
