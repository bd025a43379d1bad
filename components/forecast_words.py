"""A forecast, its plans and the reasons to doubt it, in words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isfinite, isnan
from typing import Any, Self

from dash import html
from dash.development.base_component import Component

from monro.components.widgets import notice
from monro.components.words import count, duration, listing, percent, state_name
from monro.model.forecast.outlook import Arm, Outlook
from monro.model.forecast.ranges import NoRanges, Ranges
from monro.model.forecast.scenario import Order, Plan, Scenario, is_bound, is_start
from monro.model.forecast.threshold import Threshold
from monro.model.model import FEWEST_PATIENTS
from monro.model.reading.plausibility import fleeting
from monro.model.study import HOURS_PER, Study
from monro.model.variable import Variable

INVENTED = "These numbers are invented, and are not for a real patient."
AT, EVER, TIME, RECOVERY = range(4)  # the fields of `Answers`


@dataclass(frozen=True)
class Telling:
    """An outlook as it is told. Its ranges take longer, so it is told once while they are `pending`."""

    outlook: Outlook
    ranges: Ranges | None = None
    pending: bool = False
    no_ranges_reason: str = ""

    @classmethod
    def from_estimate(cls, outlook: Outlook, estimate: Ranges | NoRanges) -> Self:
        return (
            cls(outlook, estimate) if isinstance(estimate, Ranges) else cls(outlook, no_ranges_reason=estimate.reason)
        )

    @property
    def above(self) -> str:
        return above_words(self.outlook.target, self.outlook.question.threshold)

    @property
    def horizon(self) -> str:
        return length(self.outlook.scenario.horizon, self.outlook.scenario.time_unit)

    def value(self, arm: int, answer: int) -> str:
        """A count of 100, or a time."""
        return self._amount(self.outlook.arms[arm].forecast.answers[answer], answer)

    def range(self, arm: int, answer: int) -> str:
        """Empty where there is none, or where it is too narrow to show."""
        bounds = self.ranges.answers[arm, answer].tolist() if self.ranges else []
        ends = dict.fromkeys(self._amount(bound, answer) for bound in bounds)
        return " to ".join(ends) if len(ends) == 2 else ""

    def points(self, arm: int, answer: int) -> list[int]:
        """A count's difference from usual care, as the two are shown, and then its bounds if they are apart."""
        own, usual = (round(100 * self.outlook.arms[k].forecast.answers[answer]) for k in (arm, 0))
        bounds = [round(100 * bound) for bound in self.ranges.differences[arm, answer]] if self.ranges else []
        lower, upper = min([own - usual, *bounds]), max([own - usual, *bounds])
        return [own - usual, lower, upper] if lower < upper else [own - usual]

    def change(self, arm: int, answer: int) -> str:
        """From usual care, with its range: "−15 (−18 to −11)", "−40 min (−55 to −30)"."""
        if answer in (AT, EVER):
            (change, *bounds), unit = map(signed, map(str, self.points(arm, answer))), ""
        else:
            times = [self.outlook.arms[arm].forecast.answers[answer] - self.outlook.usual.answers[answer]]
            if not isfinite(times[0]):
                return ""
            drawn = self.ranges.differences[arm, answer].tolist() if self.ranges else []
            texts, unit = self._in_one_unit(times + drawn if all(map(isfinite, drawn)) else times)
            change, *bounds = map(signed, texts)
        return f"{change}{unit}" + (f" ({' to '.join(bounds)})" if len(set(bounds)) == 2 else "")

    def _amount(self, value: float, answer: int) -> str:
        if answer in (AT, EVER):
            return of_100(value)
        if not isfinite(value):
            return "–" if isnan(value) else f"over {duration(self._hours(self.outlook.question.reach))}"
        shortest = HOURS_PER[self.outlook.scenario.time_unit] / 60  # the data cannot carry seconds
        hours = round(self._hours(value) / shortest) * shortest
        return duration(hours) if hours or value < 1e-9 else f"under {duration(shortest)}"

    def _hours(self, time: float) -> float:
        return time * self.outlook.model.study.hours_per_unit

    def _in_one_unit(self, times: Sequence[float]) -> tuple[Iterable[str], str]:
        hours = [self._hours(time) for time in times]
        longest = max(map(abs, hours))
        unit = (
            "minutes" if longest < 2 and self.outlook.scenario.time_unit == "hours" else self.outlook.scenario.time_unit
        )
        digits = int(unit != "minutes" and longest < 10 * HOURS_PER[unit])
        return [f"{time / HOURS_PER[unit]:z.{digits}f}" for time in hours], f" {short_unit(unit)}"


def of_100(chance: float) -> str:
    return percent(chance if chance > 1e-9 else 0).removesuffix("%")


def signed(number: str) -> str:
    return number.replace("-", "−") if float(number) < 0 else f"+{number}" if float(number) else "0"


def short_unit(unit: str) -> str:
    return {"hours": "h", "minutes": "min"}.get(unit, unit)


def above_words(target: Variable, threshold: Threshold) -> str:
    if threshold.cut is not None:
        return f"above {threshold.cut:g} {target.unit}".rstrip()
    return "at " + listing([f"“{target.state_title(s)}”" for s in range(threshold.state, target.size)], "or")


def length(amount: float, unit: str) -> str:
    """A time as it was entered: "1 hour", "2.5 hours"."""
    return f"{amount:g} {unit.removesuffix('s') if amount == 1 else unit}"


def headline(telling: Telling) -> Component:
    number = telling.value(0, AT)
    amount = {"<1": "fewer than 1", ">99": "more than 99", "0": "none", "100": "all"}.get(number, f"about {number}")
    bounds = telling.range(0, AT)
    spread = html.Span(f" ({bounds})" if bounds else "", className="range pending" if telling.pending else "range")
    verb = "is" if number in ("1", "<1") else "are"
    words: list[Any] = [
        "Of 100 patients like this who are still monitored, ",
        html.Strong(amount),
        spread,
        f" {verb} {telling.above} in {telling.horizon}.",
    ]
    return html.H1(
        [*words, html.Span(f" {INVENTED}", className="invented")] if telling.outlook.model.synthetic else words
    )


def plan_name(arm: int) -> str:
    return f"Plan {'ABC'[arm - 1]}" if arm else "Usual care"


def action_words(study: Study, order: Order) -> str:
    """ "Start mannitol at ≤2 g/kg a day", "Stop sedation"."""
    variable = study[order.variable]
    state = state_name(variable, variable.index(order.state))
    if variable.role != "therapy":
        return f"Set {in_sentence(variable)} to {state}"
    if not is_start(study, order):
        return f"Stop {in_sentence(variable)}"
    return f"Start {in_sentence(variable)}" + (f" at {state}" if variable.size > 2 else "")


def plan_words(study: Study, plan: Plan, unit: str) -> str:
    def timed(order: Order) -> str:
        when = f"in {length(order.after, unit)}" if order.after else "now"
        lasting = f"for {length(order.duration, unit)}" if order.duration else "throughout"
        return f"{action_words(study, order)} {when}, {lasting}."

    others = "are held as they are" if plan.others == "held" else "follow usual care"
    return " ".join([*map(timed, plan.orders), f"{'Other' if plan.orders else 'All'} therapies {others}."])


def effect_words(telling: Telling, arm: int) -> list[Any]:
    def said(points: int) -> str:
        return f"{abs(points)} {'more' if points > 0 else 'fewer'}" if points else "as many"

    points, *bounds = telling.points(arm, AT)
    spread = " to ".join(map(said, sorted(bounds, key=abs)))
    if bounds and bounds[0] * bounds[1] > 0:
        spread = "{} to {}".format(*sorted(map(abs, bounds)))
    return [
        html.Strong(f"about {said(points)}"),
        html.Span(f" ({spread})" if bounds else "", className="muted"),
        f" of 100 are {telling.above} in {telling.horizon} {'than' if points else 'as'} under usual care.",
    ]


def entered(study: Study, scenario: Scenario) -> list[str]:
    """All that is known of the patient, and what is not."""
    unit = scenario.time_unit

    def value(name: str, given: str | float | None) -> str:
        variable = study[name]
        if isinstance(given, str):
            text = (
                f"{given} {variable.unit}" if is_bound(variable, given) else state_name(variable, variable.index(given))
            )
        else:
            text = f"{given:g} {variable.unit}"
        return f"{variable.title}: {text.rstrip()}"

    lines = [value(name, scenario.now[name]) for name in study.names if name in scenario.now]
    for entry in scenario.history():
        lasted = f" for {length(entry.lasted, unit)}" if entry.lasted else " until now"
        when = f"{length(entry.ago or 0, unit)} ago"
        when = f"from {when}{lasted}" if study[entry.variable].role == "therapy" else when
        lines.append(f"{value(entry.variable, entry.value)}, {when}")
    unknown = [v for v in study.variables if v.name not in scenario.now and not v.tendency_of]
    return lines + [f"Unknown: {', '.join(map(in_sentence, unknown))}"] * bool(unknown)


def in_sentence(variable: Variable) -> str:
    """A label without its opening capital, unless that belongs to an abbreviation or is a name's."""
    first, *rest = variable.title.split()
    common = variable.label and first.istitle() and first.isalpha() and all(word.islower() for word in rest)
    return variable.title.lower() if common and len(first) > 1 else variable.title


def forecast_doubts(telling: Telling) -> list[Component]:
    """About the forecast as a whole."""
    outlook, found = telling.outlook, []
    model, study = outlook.model, outlook.model.study
    joint = outlook.usual.exposure.states[outlook.usual.exposure.weights.argmax()]
    states = {name: variable.states[x] for name, variable, x in zip(study.names, study.variables, joint, strict=True)}
    if fleeting(study, model.network.matrix(outlook.target.name, states)):
        text = "This model's stays are too short to be real, so do not trust its forecast. Explore shows its rates."
        found.append(notice([html.Strong("Implausible. "), text], "danger"))
    if model.fit and not model.fit.converged:
        found.append(_caution("Not converged. ", "The fit stopped at its limit, so its forecasts may be off."))
    if discounted := outlook.explain_discounted_reading():
        found.append(_caution("A doubtful reading. ", discounted))
    if outlook.start.unused:
        names = listing([in_sentence(study.variables[v]) for v in outlook.start.unused])
        text = f"What is unknown was inferred without {names}, because so few patients are like this."
        found.append(_caution("A rare combination. ", text))
    return found + _thin(outlook.arms[0], "This forecast")


def plan_doubts(outlook: Outlook, number: int) -> list[Component]:
    arm, study, name = outlook.arms[number], outlook.model.study, plan_name(number)
    found, runs = [] if outlook.arms[0].cautions.mostly_thin else _thin(arm, name), []
    for run in arm.cautions.overlong:
        variable, longest = study[run.variable], duration(run.p95 * HOURS_PER[study.time_unit])
        runs.append(f"{in_sentence(variable)} {_held_at(variable, run.state)} beyond {longest}")
    if runs:
        found.append(_caution("Extrapolated. ", f"{name} keeps {listing(runs)}: longer than 95% of runs in the data."))
    if names := listing([in_sentence(study[name]) for name in arm.cautions.constrained]):
        text = f"{name} rests on the effect of {names}, on which a stated constraint overrode the data."
        found.append(_caution("Set by a constraint. ", text))
    if late := [order for order in arm.plan.orders if order.after >= outlook.scenario.horizon]:
        found.append(notice(f"{name}: “{action_words(study, late[0])}” begins after the horizon, so it cannot show."))
    return found


def method_words(telling: Telling) -> str:
    courses = min((arm.forecast.courses for arm in telling.outlook.arms if arm.forecast.courses), default=0)
    method = "Calculated exactly."
    if patient := telling.outlook.patient:
        lag = duration(patient.levels.design.lag * telling.outlook.model.study.hours_per_unit)
        method = f"Every answer is about readings, taken every {lag}; the curves start from a repeated reading now."
        method += f" Changes of therapy are simulated, in {count(courses, 'course')}." if courses else ""
    elif courses:
        error = max(1, round(100 / courses**0.5))
        method = (
            f"Simulated from {count(courses, 'course')}, because the model is too large or too fast to solve exactly; "
        )
        method += f"chance alone can move a count by {error}."
    if telling.outlook.question.target in telling.outlook.model.network.misread:
        method += " The first and third answers are of later readings; the others follow the state between readings."
    if telling.ranges or telling.pending:
        return f"{method} Ranges are 95% intervals from the uncertainty of the {'fit' if patient else 'rates'}."
    return f"{method} {telling.no_ranges_reason}".rstrip()


def _held_at(variable: Variable, state: str) -> str:
    name = state_name(variable, variable.index(state))
    return name.lower() if name in ("On", "Off") else f"at {name}"


def _thin(arm: Arm, subject: str) -> list[Component]:
    if not arm.cautions.mostly_thin:
        return []
    share = percent(arm.cautions.thin or 0)
    text = f"{subject} spends {share} of its time in configurations seen in under {FEWEST_PATIENTS} patients."
    return [_caution("Extrapolated. ", text)]


def _caution(title: str, text: str) -> Component:
    return notice([html.Strong(title), text], "caution")
