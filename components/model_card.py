"""The model card: what a model is for, what it assumes, and how it performed."""

from collections.abc import Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component
from msgspec import Struct

from monro.components.forecast_words import in_sentence
from monro.components.validation import how_tested, summary_table
from monro.components.widgets import table
from monro.components.words import count, duration, listing, state_name
from monro.model.evaluation.report import Report
from monro.model.knowledge import Edge, Omission
from monro.model.model import Model
from monro.model.study import Study
from monro.model.unidentified import explain_all_unidentified
from monro.model.variable import Variable


class Statement(Struct, frozen=True):
    """The parts of a card that only its author can know."""

    use: str = ""
    population: str = ""
    differences: str = ""


def model_card(
    model: Model,
    said: Statement,
    tested: Sequence[tuple[Report, str]],
    scope: Sequence[str],
    left_out: Sequence[Omission],
) -> Component:
    """`tested` pairs each report with its cohort's name, and `scope` holds the notes from reviews."""
    study = model.study
    use = (
        f"Research and teaching: to explore how {in_sentence(study.outcome)} and the other variables move together "
        "over hours to days. It is not a medical device, and not a basis for treating a patient."
    )
    variables = [(v.title, _role(v), ", ".join(state_name(v, k) for k in range(v.size))) for v in study.variables]
    limits = ["Long-term outcome is not predicted: the model covers only the time that its records cover."]
    limits += explain_all_unidentified(model)
    limits += [f"Out of scope, by review: {note}" for note in scope]
    limits += [f"Left out: {omission.factor}. {omission.reason}" for omission in left_out]
    sections: dict[str, Any] = {
        "Intended use": said.use or use,
        "Performance": [_performance(*one) for one in tested] or "Not validated. Nothing is known of its accuracy.",
        "Target population": said.population or "Not stated by the author.",
        "The cohort": _cohort(model),
        "How it differs from the target": said.differences or "Not stated by the author.",
        "Variables": table(("Variable", "Role", "States"), variables),
        "Assumptions": _bullets(_assumptions(model)),
        "Constraints": _bullets(_constraints(study)) or "None.",
        "Scope": _bullets(limits),
    }
    parts = [part for name, body in sections.items() for part in (html.Dt(name), html.Dd(body))]
    return html.Dl(parts, className="model-card")


def _bullets(items: Sequence[str]) -> Component | None:
    return html.Ul([html.Li(item) for item in items]) if items else None


def _role(variable: Variable) -> str:
    if variable.measurements:
        return f"Hidden; measured by {listing([one.title for one in variable.measurements])}"
    return "Hidden" if variable.tendency_of else variable.role.capitalize()


def _cohort(model: Model) -> str:
    text = "Synthetic: no real patient is in it, so it says nothing of real ones. " * model.synthetic
    if not model.fit:
        return text + f"This model was {model.origin}, and nothing is known of the data behind it."
    cohort, hours = model.fit.cohort, model.study.hours_per_unit
    text += f"{count(cohort.patients, 'patient')}, followed for {duration(cohort.typical_stay * hours)} on average."
    return text + (f" The outcome was read every {duration(cohort.reading_gap * hours)}." if cohort.reading_gap else "")


def _assumptions(model: Model) -> list[str]:
    study, fit = model.study, model.fit
    misread = [in_sentence(study.variables[v]) for v in model.network.misread]
    optional = {
        f"A reading of {listing(misread)} can be wrong, at rates that the model holds.": misread,
        "Measurements are independent, given the hidden state that they measure.": study.hidden,
        "The graph was given, and not learned, so no validation has tested its choice.": fit
        and fit.settings.graph == "keep",
        f"An expert stated the rates of {listing([study[name].title for name in model.stated])}.": model.stated,
    }
    return [
        *_describe_dynamics(model),
        "When a reading is taken, and when a record ends, tell nothing beyond the recorded states.",
        "A therapy's effect is causal only if no cause of both it and the outcome is missing from the graph.",
        *(text for text, applies in optional.items() if applies),
    ]


def _describe_dynamics(model: Model) -> list[str]:
    """Return the assumptions that differ between a model of numbers and one of bands."""
    outcome = in_sentence(model.study.outcome)
    if model.levels is None:
        banding = [f"A model of bands: only the band of a reading of {outcome} counts."]
        return [
            *(banding if model.study.outcome.cuts else []),
            "Memoryless: the rate of a change depends on the present states alone, not on the time since admission.",
        ]
    has_tendency = model.levels.design.grid.tendency_count > 1
    return [
        f"A model of numbers: a reading of {outcome} is an underlying value plus noise, or now and then an artefact. "
        "Its band matrices are a summary, and its forecasts do not use them.",
        "The underlying value moves between fine hidden levels, around the cohort's average course since the first row"
        + (" and the patient's own tendency, which drifts slowly." if has_tendency else "."),
        "A therapy's effect sets in and wears off gradually, with a time course that is the same for every patient.",
    ]


def _constraints(study: Study) -> list[str]:
    graph = study.graph
    edges = {"Required": graph.required, "Forbidden": graph.forbidden}
    arrows = {kind: _arrows(study, own) for kind, own in edges.items() if own}
    tiers = " then ".join(f"({', '.join(study[name].title for name in tier)})" for tier in graph.tiers)
    return [
        *(f"{kind} edges: {'; '.join(own)}." for kind, own in arrows.items()),
        *([f"No edge runs back through these tiers: {tiers}."] if tiers else []),
        *([f"At most {count(graph.max_parents, 'parent')} each."] if graph.max_parents is not None else []),
        *(
            f"{study[c.parent].title} at {c.state} never {c.never} rates of {study[c.child].title}."
            for c in study.constraints
        ),
        *(f"Impossible: {listing([f'{study[n].title} {x}' for n, x in both.items()])}." for both in study.impossible),
    ]


def _arrows(study: Study, edges: Sequence[Edge]) -> list[str]:
    """Two opposed edges are named once."""
    firsts = [(a, b) for k, (a, b) in enumerate(edges) if (b, a) not in edges[:k]]
    return [f"{study[a].title} {'↔' if (b, a) in edges else '→'} {study[b].title}" for a, b in firsts]


def _performance(report: Report, cohort: str) -> Component:
    words = html.P([html.Strong(report.verdict.headline), " ", how_tested(report, cohort)])
    return html.Div([words, _bullets(report.verdict.details), summary_table(report)])
