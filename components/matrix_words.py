"""A row of an intensity matrix, and the reasons to doubt it, in words."""

import numpy as np
from dash import html
from dash.development.base_component import Component

from monro.components.widgets import badge, notice
from monro.components.words import count, duration, exact, listing, number, per, percent, state_name
from monro.model.intensity import IntensityMatrix
from monro.model.model import FEWEST_PATIENTS, Fit, Model
from monro.model.reading.configurations import Coverage
from monro.model.reading.estimates import Estimate
from monro.model.reading.plausibility import fleeting, leaps
from monro.model.study import HOURS_PER, Study
from monro.model.variable import Variable

USUALLY = 0.6


def headline(study: Study, matrix: IntensityMatrix, state: int, fit: Fit | None = None) -> str:
    """ "Stays at 20–25 mmHg for about 1 h 40 min, then usually falls to 15–20 mmHg." """
    variable, chance = matrix.variable, matrix.next_state[state]
    if matrix.exit_rates[state] == 0:
        return f"Once {at(variable, state)}, it never changes."
    if fit and (leaving := -np.expm1(-matrix.exit_rates[state] * fit.cohort.typical_stay)) < 1 / 3:
        # A mean stay far beyond the records is no time that anyone was watched for.
        followed = duration(fit.cohort.typical_stay * study.hours_per_unit)
        return (
            f"Mostly stays {at(variable, state)}: {percent(leaving)} change within a typical follow-up of {followed}."
        )
    target = int(chance.argmax())
    how = "" if chance[target] > 0.995 else "usually " if chance[target] >= USUALLY else "most often "
    verb = ("rises" if target > state else "falls") if variable.cuts else "changes"
    stay = duration(matrix.mean_sojourn[state] * study.hours_per_unit)
    return f"Stays {at(variable, state)} for about {stay}, then {how}{verb} to {_quoted(variable, target)}."


def particulars(study: Study, estimate: Estimate, state: int) -> str:
    """The numbers behind the headline: to four digits for exact rates, and with intervals for learned ones."""
    matrix, hours = estimate.matrix, study.hours_per_unit
    if (rate := matrix.exit_rates[state]) == 0:
        return "No jump leads out of this state."
    chance, mean = matrix.next_state[state], hours / rate
    targets = [int(j) for j in np.argsort(-chance, kind="stable")[:3] if chance[j] > 0.001]
    half = f"Half end within {duration(matrix.median_sojourn[state] * hours)}."
    if estimate.rates:
        lower, upper = (duration(hours / bound[state, state]) for bound in estimate.rates[::-1])
        nexts = [f"{percent(chance[j])} go to {state_name(matrix.variable, j)}" for j in targets]
        after = f" Then {listing(nexts)}." if len(targets) > 1 else ""
        return f"Mean stay {duration(mean)} (95% interval {lower} to {upper}). {half}{after}"
    unit = next((unit for unit in ("years", "days", "hours", "minutes") if mean >= HOURS_PER[unit]), "seconds")
    nexts = [f"{state_name(matrix.variable, j)} with probability {number(chance[j], 3)}" for j in targets]
    return (
        f"It leaves at a rate of {exact(rate)} {per(study.time_unit)}, so the mean stay is "
        f"{exact(mean / HOURS_PER[unit])} {unit}. {half} The next state is {listing(nexts, 'or')}."
    )


def provenance(model: Model, variable: Variable, seen: Coverage | None, state: int) -> Component:
    """What stands behind one row."""
    if is_stated(model, variable):
        return _line(badge("Stated, not learned", "caution"), "An expert gave these rates. No data stand behind them.")
    if seen is None:
        return _line(badge("Support unknown"), "This model does not say how much data stands behind its rates.")
    unit = f"patient-{model.study.time_unit.removesuffix('s')}"
    if not seen.patients.any():
        text = f"This configuration was never or hardly seen: fewer than {FEWEST_PATIENTS} patients in any state."
    elif not seen.patients[state]:
        text = f"Fewer than {FEWEST_PATIENTS} patients were ever in this state, in this configuration."
    else:
        behind = [
            count(seen.patients[state], "patient"),
            count(seen.time[state], unit),
            count(seen.jumps[state].sum(), "jump"),
        ]
        text = f"This row has {listing(behind)}; the configuration, {count(float(seen.time.sum()), unit)}."
    if not seen.extrapolated[state]:
        others = [variable.state_title(int(s)) for s in np.flatnonzero(seen.extrapolated)]
        return _line(
            badge("Seen in the data", "good"), text + (f" Extrapolated rows: {', '.join(others)}." if others else "")
        )
    pooled = not model.fit or model.fit.settings.rates == "pooled"
    source = "other configurations" if pooled else "assumptions"
    return notice([html.Strong("Extrapolated. "), f"{text} It rests mostly on {source}."], "caution")


def is_stated(model: Model, variable: Variable) -> bool:
    return model.origin == "stated" or variable.name in model.stated


def doubts(model: Model, matrix: IntensityMatrix) -> list[Component]:
    """Implausible rates, and whatever the fit flagged about this variable."""
    study, variable = model.study, matrix.variable
    found = []
    if states := fleeting(study, matrix):
        stays = [
            f"{duration(matrix.mean_sojourn[s] * study.hours_per_unit)} at {state_name(variable, s)}"
            for s in states[:4]
        ]
        text = f"Stays of {listing(stays)} are too short to be real. Too few data or a wrong time unit give such rates."
        found.append(notice([html.Strong("Implausible. "), text], "danger"))
    if jumps := leaps(matrix):
        names = listing([f"from {state_name(variable, i)} to {state_name(variable, j)}" for i, j in jumps])
        text = f"It usually jumps {names}, without passing the bands between."
        found.append(notice([html.Strong("Implausible. "), text], "danger"))
    return found + fit_flags(model, variable.name)


def fit_flags(model: Model, child: str, parent: str | None = None) -> list[Component]:
    """What the fit flagged about a variable's rates, or about one parent's effect on them."""
    study, fit = model.study, model.fit
    if fit is None or is_stated(model, study[child]):
        return []

    def cause(name: str, state: str) -> str:
        return f"{study[name].title} ({state_name(study[name], study[name].index(state))})"

    found = []
    if not fit.converged and parent is None:
        found.append(
            ("Not converged. ", f"The fit stopped at its limit of {fit.iterations:,} steps, so its rates may be off.")
        )
    if against := [c for c in fit.contradictions if c.child == child and parent in (None, c.parent)]:
        causes = listing(
            [f"{cause(c.parent, c.state)}, expected to {c.expected.removesuffix('s')} it," for c in against]
        )
        text = f"In this fit {causes} did the opposite. These records may not tell that effect reliably."
        found.append(("Against expectation. ", text))
    if held := dict.fromkeys(
        cause(o.parent, o.state) for o in fit.overrides if o.child == child and parent in (None, o.parent)
    ):
        found.append(
            (
                "Set by a constraint. ",
                f"An expert's constraint overrode the data on the effect of {listing(list(held))}.",
            )
        )
    return [notice([html.Strong(title), text], "caution") for title, text in found]


def _line(mark: Component, text: str) -> Component:
    return html.P([mark, " ", text], className="small muted")


def at(variable: Variable, state: int) -> str:
    """A state after its variable: "at 20–25 mmHg", but "on"."""
    name = state_name(variable, state)
    return name.lower() if name.lower() in ("on", "off") else f"at {_quoted(variable, state)}"


def _quoted(variable: Variable, state: int) -> str:
    """Words need quotation marks to read as a state; amounts do not."""
    name = state_name(variable, state)
    return name.lower() if name.lower() in ("on", "off") else f"“{name}”" if name[0].isalpha() else name
