"""What a model is, and how its fit went."""

from dash.development.base_component import Component

from monro.components.library import figures
from monro.components.widgets import notice
from monro.components.words import count, duration, listing
from monro.model.model import Model
from monro.model.reading.misreading import explain_bounded_misreading, explain_relabelling
from monro.model.unidentified import explain_all_unidentified

_METHODS = {"exact": "exact inference", "gibbs": "Gibbs sampling", "importance": "importance sampling"}


def describe_outcome_model(model: Model) -> tuple[str, str]:
    """Return whether the outcome is modelled as numbers, bands or named states, and a short detail."""
    outcome = model.study.outcome
    if model.levels is None:
        return ("Bands", count(outcome.size, "band")) if outcome.cuts else ("States", count(outcome.size, "state"))
    grid = model.levels.design.grid
    return "Numbers", count(grid.level_count, "hidden level") + (", and a tendency" if grid.tendency_count > 1 else "")


def fit_figures(model: Model) -> list[Component]:
    study, fit = model.study, model.fit
    known = study.without_tendencies()
    edges, required = len(known.graph.present), len(known.graph.required)
    hidden = "Plus a hidden tendency" if known != study else f"Rates per {study.time_unit[:-1]}"
    items = [
        ("Variables", str(len(known.variables)), hidden),
        ("Edges", str(edges), f"{required} required" if required else ""),
    ]
    if study.outcome.cuts:
        items.append(("Outcome", *describe_outcome_model(model)))
    if fit is None:
        return [
            figures(items),
            notice("This model does not say what data it came from, so it has no support or intervals."),
        ]
    cohort = fit.cohort
    items.insert(0, ("Patients", f"{cohort.patients:,}", f"{cohort.time:,.0f} patient-{study.time_unit}"))
    if cohort.reading_gap:
        items.append(("Read every", duration(cohort.reading_gap * study.hours_per_unit), study.outcome.title))
    steps = f"{count(fit.iterations, 'step')} of {_METHODS.get(fit.method, fit.method)}"
    items.append(("Fit", "Converged" if fit.converged else "Not converged", steps))
    remedy = "use fewer variables" if fit.settings.graph == "keep" else "keep the study's graph"
    warnings = (
        [] if fit.converged else [f"The fit stopped at its limit, so its rates may be off. To help it, {remedy}."]
    )
    if against := list(dict.fromkeys(study[c.parent].title for c in fit.contradictions)):
        warnings.append(
            f"The fitted effect of {listing(against)} runs against what the study expects. Check the mapping."
        )
    warnings += filter(
        None, [explain_relabelling(model), explain_bounded_misreading(model), *explain_all_unidentified(model)]
    )
    return [figures(items), *(notice(warning, "caution") for warning in warnings)]
