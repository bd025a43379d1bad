"""A validation's report, as words, figures and tables."""

from collections.abc import Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from monro.components.forecast_words import above_words, length
from monro.components.plots import figure, plain, plot
from monro.components.theme import ACCENT, MUTED, state_colours
from monro.components.widgets import Tone, badge, table
from monro.components.words import count, number, percent, state_name
from monro.model.evaluation.report import FORECASTERS, MIN_PATIENTS, Check, Estimate, Horizon, Report
from monro.model.evaluation.verdict import departs, explain_insufficient_data, list_better_baselines, unbeaten
from monro.model.forecast.threshold import build_edge_threshold
from monro.model.study import Study

GRADES: dict[str, tuple[str, Tone]] = {
    "good": ("Beats the simple baselines", "good"),
    "mixed": ("Mixed", "caution"),
    "none": ("No skill", "danger"),
    "insufficient": ("No verdict", "caution"),
}
_LEGEND = {"orientation": "h", "y": 1, "yanchor": "bottom", "x": 0}


def how_tested(report: Report, cohort: str) -> str:
    patients = f"{count(report.patients, 'patient')} of “{cohort}”"
    words = {
        "folds": f"{patients} in {report.folds} folds, with all learning redone in each.",
        "sites": f"{patients}, holding out each of {report.folds} sites in turn.",
        "held-out": f"{patients}, as a held-out cohort.",
    }
    stopped = f" {count(report.unconverged, 'fit')} did not converge." if report.unconverged else ""
    return words[report.design] + stopped


def format_threshold(report: Report) -> str:
    return above_words(report.outcome, build_edge_threshold(report.outcome, report.threshold))


def ranged(estimate: Estimate | None, form: str = ".2f") -> Component | str:
    if estimate is None:
        return "–"
    value, lower, upper = (_format_bound(x, form) for x in (estimate.value, estimate.lower, estimate.upper))
    if estimate.lower is None:
        return value
    return html.Span([value, " ", html.Span(f"({lower} to {upper})", className="muted small")])


def _format_bound(value: float | None, form: str) -> str:
    return "–" if value is None else f"{value:{form}}".replace("-", "−")


def scores_table(horizon: Horizon) -> Component:
    def standing(name: str) -> Component | str:
        if name == "model" or explain_insufficient_data(horizon):
            return ""
        if name not in unbeaten(horizon):
            return badge("Beaten", "good")
        return badge("Better", "danger") if name in list_better_baselines(horizon) else badge("Too close", "caution")

    rows = [
        ([f"{FORECASTERS[name]} ", standing(name)], ranged(s.brier, ".3f"), ranged(s.log, ".3f"), ranged(s.auc))
        for name, s in horizon.scores.items()
    ]
    return table(("", "Brier score", "Log score", "AUC"), rows)


def summary_table(report: Report) -> Component:
    rows = [(length(h.horizon, report.time_unit), *_summary(h)) for h in report.horizons]
    return table(("Ahead", *_SUMMARY), rows)


def subgroup_table(report: Report, study: Study, horizon: float) -> Component:
    rows = [
        (f"{variable.title}: {state_name(variable, variable.index(group.state))}", f"{h.patients:,}", *_summary(h))
        for group in report.subgroups
        for variable in [study[group.variable]]
        for h in group.horizons
        if h.horizon == horizon
    ]
    return table(("At the first instant", "Patients", *_SUMMARY), rows)


_SUMMARY = ("Brier skill", "AUC", "Calibration slope", "Baselines beaten")


def _summary(horizon: Horizon) -> tuple[Any, ...]:
    beaten = f"{len(horizon.gain) - len(unbeaten(horizon))} of {len(horizon.gain)}"
    return (
        ranged(horizon.brier_skill, ".1%"),
        ranged(horizon.scores["model"].auc),
        ranged(horizon.calibration_slope),
        "Too few to tell" if explain_insufficient_data(horizon) else beaten,
    )


def calibration_plot(report: Report, horizon: Horizon) -> Component:
    checks, slope = horizon.calibration, horizon.calibration_slope
    if not checks:
        return _render_empty_plot("Calibration")
    diagonal = {"x": [0, 1], "y": [0, 1], "mode": "lines", "line": {"color": MUTED, "dash": "dot"}, "hoverinfo": "skip"}
    axis = {"range": [-0.02, 1.02], "tickformat": ".0%"}
    drawing = figure(
        [diagonal, _observed([check.expected for check in checks], checks)],
        xaxis=axis | {"title": {"text": "Forecast"}},
        yaxis=axis | {"title": {"text": "Happened"}},
    )
    note = f"Of a reading {format_threshold(report)}."
    if overall := horizon.overall:
        note += f" Overall, {percent(overall.expected)} forecast and {percent(overall.observed.value)} observed."
    if slope:
        bounds = "" if slope.lower is None else f" ({slope.lower:.2f} to {slope.upper:.2f})"
        note += f" Slope {slope.value:.2f}{bounds}; 1 is ideal."
    return plot(drawing, "Calibration", *_numbers("Forecast", checks), 250, note)


def shares_plot(report: Report) -> Component:
    if not report.shares:
        return _render_empty_plot("Each state over time")
    outcome, times = report.outcome, [shares.time for shares in report.shares]
    traces: list[dict[str, Any]] = []
    for k, colour in enumerate(state_colours(outcome)):
        common = {"x": times, "name": plain(state_name(outcome, k)), "marker": {"color": colour}}
        traces.append(common | {"y": [s.expected[k] for s in report.shares], "mode": "lines", "showlegend": False})
        traces.append(common | {"y": [s.observed[k] for s in report.shares], "mode": "markers"})
    xaxis, yaxis = {"title": {"text": f"{report.time_unit.capitalize()} into the record"}}, {"tickformat": ".0%"}
    rows = [
        (number(s.time), state_name(outcome, k), percent(s.observed[k]), percent(s.expected[k]))
        for s in report.shares
        for k in range(outcome.size)
    ]
    drawing = figure(traces, xaxis=xaxis, yaxis=yaxis, showlegend=True, legend=_LEGEND)
    note = "Dots are observed; lines are expected, from the start of a record."
    return plot(drawing, "Each state over time", ("Time", "State", "Observed", "Expected"), rows, 260, note)


def time_above_plot(report: Report) -> Component:
    mean, *bands = report.time_above
    note = f"On average {percent(mean.observed.value)} of a patient's readings; {percent(mean.expected)} expected."
    title = f"Time {format_threshold(report)}"
    if report.patients < MIN_PATIENTS:
        return _render_empty_plot(title)
    return _checks_plot(bands, title, "Share of a patient's readings", "Patients", note)


def memory_plot(report: Report) -> Component:
    note = (
        "Not quite: how long a state has lasted tells more than the model knows."
        if any(map(departs, report.memory))
        else "The forecasts hold however long a state has lasted."
        if sum(check.observed.lower is not None for check in report.memory) > 1
        else "There are too few readings to tell."
    )
    return _checks_plot(report.memory, "Is it memoryless?", "Alike readings in a row", "The next is alike", note)


def _checks_plot(checks: Sequence[Check], title: str, across: str, up: str, note: str) -> Component:
    if not checks:
        return _render_empty_plot(title)
    labels = [check.label for check in checks]
    bars = {"type": "bar", "x": labels, "y": [c.expected for c in checks], "name": "Expected"}
    drawing = figure(
        [bars | {"marker": {"color": MUTED, "opacity": 0.35}}, _observed(labels, checks)],
        xaxis={"title": {"text": across}, "type": "category"},
        yaxis={"title": {"text": up}, "tickformat": ".0%"},
        showlegend=True,
        legend=_LEGEND,
    )
    return plot(drawing, title, *_numbers(across, checks), 260, note)


def _render_empty_plot(title: str) -> Component:
    return html.Div([html.H2(title), html.P("There are too few patients or readings to show.", className="muted")])


def _observed(places: Sequence[Any], checks: Sequence[Check]) -> dict[str, Any]:
    seen = [check.observed for check in checks]
    bars = {
        "array": [None if e.upper is None else e.upper - e.value for e in seen],
        "arrayminus": [None if e.lower is None else e.value - e.lower for e in seen],
        "width": 0,
    }
    marker = {"color": ACCENT, "size": 8}
    return {
        "x": places,
        "y": [e.value for e in seen],
        "mode": "markers",
        "marker": marker,
        "error_y": bars,
        "name": "Observed",
    }


def _numbers(first: str, checks: Sequence[Check]) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    rows: list[tuple[str, ...]] = [
        (
            c.label,
            f"{c.count:,}",
            *(_format_bound(x, ".1%") for x in (c.expected, c.observed.value, c.observed.lower, c.observed.upper)),
        )
        for c in checks
    ]
    return (first, "Count", "Expected", "Observed", "95% from", "to"), rows
