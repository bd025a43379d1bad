"""Two models side by side: their edges, their rate ratios, and how well each fits."""

from collections.abc import Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from monro.components.fit_summary import describe_outcome_model
from monro.components.forecast_words import length
from monro.components.forest import forest_plot, jump_name
from monro.components.forms import field, select
from monro.components.library import figures
from monro.components.unidentified import render_unidentified_notice
from monro.components.validation import ranged
from monro.components.widgets import table
from monro.components.words import count, duration, listing, state_name
from monro.model.evaluation.report import Report
from monro.model.knowledge import Edge
from monro.model.model import Model
from monro.model.reading.configurations import completed
from monro.model.reading.estimates import ratios
from monro.model.unidentified import find_unidentified_effect

Named = tuple[str, Model]
_Contrast = tuple[str, str, str]  # parent, its state, child


def comparison(
    pair: Sequence[Named], reports: Sequence[Report | None], chosen: int, prefix: str
) -> list[Component | None]:
    """The list of contrasts to choose from is a field whose values are `prefix` and a number."""
    edges = [set(model.study.without_tendencies().graph.present) for _, model in pair]
    only = [sorted(edges[k] - edges[1 - k]) for k in (0, 1)]
    facts = [_facts(model, only[k]) | _validated(reports[k]) for k, (_, model) in enumerate(pair)]
    rows = [(html.Span(name, className="muted"), *(column[name] for column in facts)) for name in facts[0]]
    same = "The graphs are the same." if not any(only) else f"They share {count(len(edges[0] & edges[1]), 'edge')}."
    parts: list[Component | None] = [
        html.P(same),
        html.Div(table(("", *(name for name, _ in pair)), rows), className="keep-pair"),
    ]
    if (pair[0][1].levels is None) != (pair[1][1].levels is None):
        caveat = "One model is of numbers and one is not, so their log-likelihoods cannot be compared."
        parts.append(html.P(caveat, className="small muted"))
    if contrasts := _contrasts(pair[0][1], pair[1][1]):
        chosen = min(chosen, len(contrasts) - 1)
        choices = {f"{prefix}{k}": words for k, words in enumerate(contrasts.values())}
        plots = [_forest(name, model, list(contrasts)[chosen]) for name, model in pair]
        parts += [
            html.Div(field("Rate ratios of", select("contrast", choices, f"{prefix}{chosen}")), className="add"),
            html.Div(plots, className="keep-two even"),
        ]
    return parts


def _facts(model: Model, only: list[Edge]) -> dict[str, Any]:
    study, fit = model.study, model.fit
    arrows = [f"{study[parent].title} → {study[child].title}" for parent, child in only]
    return {
        "Edges only here": html.Div([html.Div(arrow) for arrow in arrows]) if arrows else "None",
        "Outcome modelled as": "{} ({})".format(*describe_outcome_model(model)),
        "Cohort": f"{count(fit.cohort.patients, 'patient')}, fingerprint {fit.cohort.fingerprint[:8]}"
        if fit
        else "Not known",
        "Outcome read every": duration(fit.cohort.reading_gap * study.hours_per_unit)
        if fit and fit.cohort.reading_gap
        else "Not known",
        "Log-likelihood": f"{fit.log_likelihood:,.1f}".replace("-", "−")
        if fit and fit.log_likelihood is not None
        else "Not exact"
        if fit
        else "Not known",
        "Effects against expectation": listing(list(dict.fromkeys(study[c.parent].title for c in fit.contradictions)))
        or "None"
        if fit
        else "Not known",
    }


def _validated(report: Report | None) -> dict[str, Any]:
    if report is None:
        return {"Validation": "Not validated", "Brier skill": "Not known"}
    skills = [
        html.Div([f"{length(h.horizon, report.time_unit)}: ", ranged(h.brier_skill, ".1%")]) for h in report.horizons
    ]
    return {"Validation": f"{report.verdict.headline} ({count(report.patients, 'patient')})", "Brier skill": skills}


def _contrasts(one: Model, other: Model) -> dict[_Contrast, str]:
    """Each state of a parent against its first, for edges between variables that both have; therapies first."""
    study = one.study.without_tendencies()
    alike = {v.name for v in study.variables if v.name in other.study.names and other.study[v.name].states == v.states}
    edges = [edge for edge in dict.fromkeys(study.graph.present + other.study.graph.present) if set(edge) <= alike]
    edges.sort(key=lambda edge: (edge[1] != study.outcome.name, study[edge[0]].role != "therapy"))
    return {
        (
            parent.name,
            parent.states[k],
            child.name,
        ): f"{child.title}, with {parent.title} {state_name(parent, k)} against {state_name(parent, 0)}"
        for parent, child in ((study[a], study[b]) for a, b in edges)
        for k in range(1, parent.size)
    }


def _forest(name: str, model: Model, contrast: _Contrast) -> Component:
    parent, state, child = contrast
    network, v = model.network, model.study.index(child)
    if finding := find_unidentified_effect(model, parent, state, child=child):
        return html.Div([html.Strong(name), render_unidentified_notice(model.study, [finding])])
    if (parent, child) not in model.study.graph.present:
        return html.Div([html.Strong(name), html.P("It has no such edge, so every ratio is 1.", className="muted")])
    usual = completed(model, v, {})
    found = ratios(network, v, *(network.joint({**usual, parent: x}) for x in (state, model.study[parent].states[0])))
    return forest_plot(
        [(jump_name(model.study[child], ratio), ratio) for ratio in found],
        name,
        "Its other parents are in their commonest states",
    )


def trial_result(
    title: str, names: Sequence[str], readings: int, models: Sequence[float], baseline: float, margin: float
) -> list[Component]:
    """The scores of `monro.model.evaluation.pair`."""
    gap = abs(models[0] - models[1])
    better = f"“{names[int(models[1] > models[0])]}” foresees the readings better."
    verdict = better if gap > max(margin, 0.0005) else "This test cannot tell the two apart."
    scores = zip((*names, "Overall frequency"), (*models, baseline), strict=True)
    how = f"{title}: {count(readings, 'reading')}, each forecast from what was known at an earlier one."
    return [
        html.P([html.Strong(verdict), f" They differ by {gap:.3f} ± {margin:.3f} (95%). {how}"]),
        figures((name, f"{score:.3f}".replace("-", "−"), "Log score; nearer 0 is better") for name, score in scores),
    ]
