"""The Scenario page's answers: the forecast, the plans beside usual care, some courses, and why."""

from contextlib import suppress
from math import ceil, log10
from typing import Any

import numpy as np
from dash import html
from dash.development.base_component import Component

from monro.components.explore_link import explore_link
from monro.components.forecast_plots import (
    ARM_COLOURS,
    Curve,
    band_keys,
    bands_plot,
    curves_plot,
    icon_array,
    render_paths_plot,
)
from monro.components.forecast_words import (
    AT,
    EVER,
    RECOVERY,
    Telling,
    effect_words,
    forecast_doubts,
    headline,
    in_sentence,
    method_words,
    plan_doubts,
    plan_name,
    plan_words,
    short_unit,
    signed,
)
from monro.components.strips import strips_of, strips_plot
from monro.components.widgets import folded, icon, notice, table
from monro.components.words import listing, percent, state_name
from monro.model.forecast.cautions import contradictions
from monro.model.forecast.drivers import Driver, drivers
from monro.model.forecast.outlook import Outlook
from monro.model.forecast.simulate import TooManyJumpsError, simulate
lazy from monro.model.forecast.underlying import compute_present_quantiles, estimate_tendency, simulate_paths

COURSES, MOST_JUMPS = 6, 500
DRIVERS = 4
UNRELIABLE = "Not reliably estimable from these records"
NOT_ESTIMABLE = "Not estimable from these records"


def words(telling: Telling) -> list[Component]:
    if reasons := telling.outlook.arms[0].unidentified:
        return [html.H1(f"{NOT_ESTIMABLE}."), notice(" ".join(reasons), "caution")]
    return [headline(telling), *forecast_doubts(telling)]


def pictures(telling: Telling) -> list[Component]:
    outlook, usual = telling.outlook, telling.outlook.usual
    if outlook.arms[0].unidentified:
        return []
    times, first_above = usual.times / outlook.scenario.scale(outlook.model.study), outlook.question.threshold.state
    return [
        icon_array(outlook.target, usual.probabilities[-1], first_above, telling.above, usual.answers.at),
        bands_plot(outlook.target, times, usual.probabilities, outlook.scenario.time_unit),
    ]


def tiles(telling: Telling) -> list[Component]:
    """The four answers, under usual care."""
    if telling.outlook.arms[0].unidentified:
        return []
    now = telling.outlook.above_now
    so = "above" if telling.outlook.target.cuts else "so"
    notes = {
        EVER: f"already {so} now" if now > 0.995 else "",
        RECOVERY: "" if now > 0.995 else f"if {so} now" if now > 1e-9 else f"not {so} now",
    }

    def tile(answer: int, title: str) -> Component:
        value = [html.Strong(telling.value(0, answer)), " of 100" if answer in (AT, EVER) else None]
        note = ", ".join(filter(None, (notes.get(answer), telling.range(0, answer))))
        return html.Div([html.H3(title), html.Div(value), html.Div(note, className="small muted")])

    answers = html.Div([tile(*title) for title in enumerate(_titles(telling))], className="scenario-tiles")
    return [answers, html.P(method_words(telling), className="small muted")]


def comparison(telling: Telling) -> list[Component]:
    """Plans stay in the order in which they were entered."""
    outlook, found = telling.outlook, []
    shown = _list_shown_arms(outlook)
    for k, arm in enumerate(outlook.arms[1:], 1):
        name, study = f"{plan_name(k)}: ", outlook.model.study
        reasons = arm.unidentified or outlook.arms[0].unidentified
        effect = effect_words(telling, k) if k in shown else [f"{(NOT_ESTIMABLE if reasons else UNRELIABLE).lower()}."]
        orders = html.P(plan_words(study, arm.plan, outlook.scenario.time_unit), className="small muted")
        doubts = [notice(" ".join(reasons), "caution")] if reasons else plan_doubts(outlook, k)
        parts = [html.P([name, *effect], className="scenario-effect"), orders, *doubts]
        if not reasons and (names := listing([in_sentence(study[name]) for name in arm.cautions.contradicted])):
            why = f"The effect of {names} came out against the expected direction, as when the sicker get treated."
            parts += [notice(why, "caution"), folded("Show its numbers anyway", _numbers(telling, [0, k]))]
        found.append(html.Div(parts, className="scenario-result", style={"--arm": ARM_COLOURS[k]}))
    results = html.Div(found, className="scenario-results")
    return [results, _numbers(telling, shown)] if shown[1:] else [results] * bool(found)


def plan_curves(telling: Telling) -> Component | None:
    outlook = telling.outlook
    scale = outlook.scenario.scale(outlook.model.study)
    forecasts = {k: outlook.arms[k].forecast for k in _list_shown_arms(outlook)}
    curves = [Curve(plan_name(k), k, forecast.times / scale, forecast.exceedance) for k, forecast in forecasts.items()]
    title = f"{_capital(telling.above)}, by plan"
    return curves_plot(curves, title, outlook.scenario.time_unit) if curves[1:] else None


def some_courses(outlook: Outlook) -> list[Component]:
    if outlook.arms[0].unidentified:
        return [html.H2("Possible courses"), html.P(f"{NOT_ESTIMABLE}.", className="muted")]
    rng, question = np.random.default_rng(0), outlook.question
    if outlook.patient and question.threshold.cut is not None:
        times, paths = simulate_paths(outlook.patient, question.horizon, COURSES)
        times = times / outlook.scenario.scale(outlook.model.study)
        return [render_paths_plot(outlook.target, times, paths, question.threshold.cut, outlook.scenario.time_unit)]
    first = outlook.start.mixture.sample(COURSES, rng)
    with suppress(TooManyJumpsError):
        courses = simulate(outlook.model.network, first, question.horizon, rng, most_jumps=MOST_JUMPS)
        strips = strips_of(courses, question.target, outlook.target, outlook.scenario.scale(outlook.model.study))
        note = "Simulated under usual care. Each is one way in which this patient could go"
        drawn = strips_plot(strips, "Possible courses", outlook.scenario.time_unit, 220, note)
        return [drawn, band_keys(outlook.target)]
    return [html.H2("Possible courses"), html.P("They change state too often to be drawn.", className="muted")]


def why(telling: Telling) -> list[Component]:
    if telling.outlook.arms[0].unidentified:
        return [html.H2("What moves this forecast"), html.P(f"{NOT_ESTIMABLE}.", className="muted")]
    outlook, (known, unknown) = telling.outlook, drivers(telling.outlook)
    reach = max([0.05, *(abs(driver.change) for driver in known)])
    rows = [_driver(outlook, driver, reach) for driver in known[:DRIVERS]]
    note = f"Change in the number {telling.above}, against not knowing it. This is evidence, not effect."
    parts = [html.Div([html.H2("What moves this forecast"), html.P(note, className="small muted")]), *rows]
    for v, lowest, highest in (one for one in unknown[:1] if one.highest - one.lowest >= 0.02):
        variable = outlook.model.study.variables[v]
        if not any(parent == variable.name for parent, _ in contradictions(outlook.model, outlook.target.name)):
            text = (
                f" is unknown. Knowing it could put the number anywhere from {100 * lowest:.0f} to {100 * highest:.0f}."
            )
            parts.append(html.P([_link(outlook, v, variable.title), text], className="small muted"))
    return parts


def inferred(outlook: Outlook) -> list[Component]:
    """What a history says of the present, where that is not simply what was entered."""
    study, rows = outlook.model.study, []
    for v, variable in enumerate(study.variables):
        if outlook.patient and v == outlook.question.target:
            rows += _render_level_estimates(outlook)
        elif outlook.scenario.moment or variable.tendency_of or v == outlook.question.target:
            chances = outlook.start.mixture.to_array(study.shape, (v,))
            likely = [state for state in np.argsort(-chances)[:3].tolist() if chances[state] >= 0.05]
            parts = [f"{state_name(variable, state)} ({percent(chances[state])})" for state in likely]
            text = state_name(variable, likely[0]) if chances.max() >= 0.99 else listing(parts, "or")
            rows.append(_render_estimate(variable.title, text or "unclear"))
    title = "Inferred for now, allowing for misreading" if outlook.model.network.misread else "Inferred for now"
    return [html.H3(title), *rows]


def _render_level_estimates(outlook: Outlook) -> list[Component]:
    """Return the underlying value of a numeric outcome and, if the model has one, the patient's tendency."""
    assert outlook.patient
    target, unit, scale = outlook.target, outlook.target.unit, outlook.patient.levels.design.scale
    decimals = max(ceil(-log10(max(scale.resolution, scale.spread / 4))), 0)
    median, lower, upper = (
        f"{x:z.{decimals}f}" for x in compute_present_quantiles(outlook.patient, [0.5, 0.025, 0.975])
    )
    value = f"about {median} {unit}".rstrip() + f" ({lower} to {upper})"
    rows = [_render_estimate(f"{target.title}, without reading noise", value)]
    if (tendency := estimate_tendency(outlook.patient)) is not None:
        size = f"{abs(tendency):.{decimals}f}"
        difference = f"about {size} {unit}".rstrip() + (" above" if tendency > 0 else " below")
        rows.append(
            _render_estimate("Own tendency", f"{difference if float(size) else 'close to'} the cohort's average")
        )
    return rows


def _render_estimate(title: str, text: str) -> Component:
    return html.Div([html.Span(f"{title}: ", className="muted"), text])


def _list_shown_arms(outlook: Outlook) -> list[int]:
    """Return the indices of the arms whose numbers are shown. A plan needs usual care as its reference."""
    if outlook.arms[0].unidentified:
        return []
    return [k for k, arm in enumerate(outlook.arms) if not (arm.cautions.contradicted or arm.unidentified)]


def _titles(telling: Telling) -> list[str]:
    scenario = telling.outlook.scenario
    above, horizon = _capital(telling.above), f"{scenario.horizon:g} {short_unit(scenario.time_unit)}"
    if telling.outlook.target.cuts:
        return [f"Above at {horizon}", f"Ever above in {horizon}", "Expected time above", "Median until below"]
    return [f"{above} in {horizon}", f"Ever so within {horizon}", "Expected time so", "Median time to leave"]


def _numbers(telling: Telling, arms: list[int]) -> Component:
    def cell(arm: int, answer: int) -> list[Any]:
        value = telling.value(arm, answer) + (" of 100" if answer in (AT, EVER) else "")
        return [
            html.Strong(value),
            html.Div(telling.change(arm, answer) if arm else telling.range(0, answer), className="small muted"),
        ]

    def name(arm: int) -> list[Any]:
        mark = html.Span(className="swatch", style={"background": ARM_COLOURS[arm]})
        return [
            mark,
            f" {plan_name(arm)}",
            html.Div("difference" if arm else "range" if telling.ranges else "", className="small muted"),
        ]

    return table(["", *_titles(telling)], [[name(arm), *(cell(arm, a) for a in range(4))] for arm in arms])


def _driver(outlook: Outlook, driver: Driver, reach: float) -> Component:
    amount, v = signed(str(round(100 * driver.change))), driver.variable
    if v is None:
        label = _link(outlook, outlook.question.target, "The earlier course")
    else:
        variable = outlook.model.study.variables[v]
        values = outlook.patient.get_present_values(outlook.scenario) if outlook.patient else {}
        value = values.get(variable.name) if v == outlook.question.target else None
        is_number = value is not None and not isinstance(value, str)
        text = f"{value:g} {variable.unit}".rstrip() if is_number else state_name(variable, outlook.stated[v])
        label = _link(outlook, v, f"{variable.title}: {text}")
        if any(parent == variable.name for parent, _ in contradictions(outlook.model, outlook.target.name)):
            return html.Div([label, folded(UNRELIABLE, html.Span(amount))], className="scenario-driver doubted")
    half = 50 * driver.change / reach
    bar = html.Span(style={"left": f"{50 + min(half, 0):.1f}%", "width": f"{abs(half):.1f}%"})
    return html.Div([label, html.Div(bar, className="bar"), html.Strong(amount)], className="scenario-driver")


def _link(outlook: Outlook, v: int, label: str) -> Component:
    """To the target's matrix for this patient, beside the one with this input changed; or to the input's own."""
    study, start, target = outlook.model.study, outlook.start.mixture, outlook.question.target
    likeliest = [
        outlook.stated.get(u, int(start.to_array(study.shape, (u,)).argmax())) for u in range(len(study.names))
    ]
    states = {variable.name: variable.states[x] for variable, x in zip(study.variables, likeliest, strict=True)}
    variable, is_parent = study.variables[v], v in study.parents(target)
    shown = outlook.target.name if is_parent else variable.name
    other = variable.states[0 if likeliest[v] else min(1, variable.size - 1)]
    return explore_link(
        [label, icon("arrow")], shown, states, states[shown], states | {variable.name: other} if is_parent else None
    )


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
