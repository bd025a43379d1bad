"""A scenario, as a person enters it: what is known of a patient, the question, and plans to compare.

It names variables and states, so it can be saved and put to another model.
"""

from collections.abc import Sequence
from itertools import combinations
from math import inf, isfinite
from typing import Literal

from msgspec import Struct

from monro.model.errors import InputError
from monro.model.forecast.holds import Hold
from monro.model.forecast.threshold import Threshold, resolve_threshold
from monro.model.study import HOURS_PER, Study
from monro.model.variable import Variable
lazy from monro.model.records.observations import parse_numeric_value, parse_value  # loads pandas

Value = str | float  # a state's name, a number in the variable's unit, or for a reading a bound such as ">40"
MOST_PLANS = 3


class Entry(Struct, frozen=True):
    """An earlier reading, or an earlier run of a therapy. One without a value or a time says nothing yet."""

    variable: str
    value: Value | None = None
    ago: float | None = None
    lasted: float | None = None  # of a therapy; until now, if not given


class Order(Struct, frozen=True):
    """A variable is set and held. A therapy that was started is then stopped; anything else is just let go."""

    variable: str
    state: str
    after: float = 0.0
    duration: float | None = None  # for good, if not given

    @property
    def end(self) -> float:
        return inf if self.duration is None else self.after + self.duration


class Plan(Struct, frozen=True):
    orders: tuple[Order, ...] = ()
    others: Literal["usual", "held"] = "usual"  # what a therapy does while no order holds it


class Moment(Struct, frozen=True):
    """A moment of a patient in a stored cohort, counted from that patient's first row."""

    cohort: str
    patient: str | None = None
    time: float = 0.0


class Scenario(Struct, frozen=True, omit_defaults=True):
    """Times are in `time_unit`, which need not be the model's."""

    now: dict[str, Value] = {}  # readings; a measurement of a hidden variable may have one
    earlier: tuple[Entry, ...] = ()
    moment: Moment | None = None
    target: str | None = None  # the study's outcome, if not given
    above: Value | None = None  # the threshold, or the last state below it; the middle edge, if not given
    horizon: float = 2.0
    plans: tuple[Plan, ...] = ()
    held: dict[str, str] = {}  # set and kept, under usual care and every plan
    time_unit: str = "hours"

    def scale(self, study: Study) -> float:
        """The study's units of time in one of this scenario's."""
        return HOURS_PER[self.time_unit] / study.hours_per_unit

    def variable(self, study: Study) -> Variable:
        return study[self.target] if self.target else study.outcome

    def threshold(self, study: Study) -> Threshold:
        return resolve_threshold(self.variable(study), self.above)

    def stated(self, study: Study) -> dict[int, int]:
        """Return the state of each present reading, by its variable's index in `Study.recorded`."""
        study = study.recorded
        stated = {study.index(name): state_of(study[name], value) for name, value in self.now.items()}
        if study.rules_out({study.names[v]: study.variables[v].states[state] for v, state in stated.items()}):
            raise InputError("the study says that these states cannot occur together. Change one of them.")
        return stated

    def history(self) -> list[Entry]:
        """The earlier entries that are complete."""
        return [entry for entry in self.earlier if entry.value is not None and entry.ago is not None]

    def holds(self, study: Study, plan: Plan) -> list[Hold]:
        """A plan as interventions, in the study's unit."""
        _check(study, plan.orders)
        frozen = treatments(study, self.variable(study)) if plan.others == "held" else ()
        scale, kept, stops, starts = self.scale(study), study.encode(self.held), [], []
        for order in plan.orders:
            v, state = study.index(order.variable), study[order.variable].index(order.state)
            if v in kept:
                raise InputError(
                    f"{order.variable} is held throughout, so no plan can change it. Remove one of the two."
                )
            start, end = round(order.after * scale, 12), round(order.end * scale, 12)
            starts.append(Hold(v, state, start, end))
            if is_start(study, order):
                stops.append(Hold(v, 0, end, end))
        as_they_are = [Hold(study.index(variable.name), None) for variable in frozen]
        return [*as_they_are, *(Hold(v, state) for v, state in kept.items()), *stops, *starts]


def check_horizon(horizon: float) -> None:
    if not 0 <= horizon < inf:
        raise InputError(f"the horizon is {horizon:g}. Give a time of 0 or more.")


def is_bound(variable: Variable, value: Value | None) -> bool:
    """Whether `value` is a bound, such as ">40", and not the name of a state."""
    is_candidate = isinstance(value, str) and value.startswith(("<", ">")) and value not in variable.states
    return is_candidate and parse_numeric_value(variable, str(value)) is not None


def check_single_state(variable: Variable, value: Value | None) -> None:
    """Raise `InputError` if `value` is a bound that overlaps several bands."""
    if is_bound(variable, value) and sum(parse_value(variable, str(value)).weights) > 1:
        raise InputError(
            f"'{value}' overlaps several states of {variable.name}. Use a number, or one of: "
            f"{', '.join(variable.states)}."
        )


def state_of(variable: Variable, value: Value) -> int:
    """Return the state of `value`; for a bound, the overlapped band that is nearest to its number."""
    if is_bound(variable, value):
        states = [state for state, weight in enumerate(parse_value(variable, str(value)).weights) if weight]
        return states[0 if str(value).startswith(">") else -1]
    if isinstance(value, str):
        return variable.index(value)
    if not variable.cuts or not isfinite(value):
        raise InputError(f"{variable.title} cannot be {value:g}. Choose one of its states.")
    return variable.find_band(value)


def treatments(study: Study, target: Variable) -> tuple[Variable, ...]:
    """What a plan can set: the therapies or, in a study that names none, whatever else can change."""
    candidates = study.with_role("therapy") or study.with_role("condition")
    return tuple(variable for variable in candidates if variable != target)


def is_start(study: Study, order: Order) -> bool:
    """A therapy's first state is taken to be "off"."""
    return study[order.variable].role == "therapy" and order.state != study[order.variable].states[0]


def _check(study: Study, orders: Sequence[Order]) -> None:
    for order in orders:
        if not 0 <= order.after < order.end:
            title = study[order.variable].title
            raise InputError(f"{title} must start now or later, and last longer than 0. Change its times.")
    for a, b in combinations(orders, 2):
        if a.variable == b.variable and round(min(a.end, b.end) - max(a.after, b.after), 9) > 0:
            raise InputError(f"one plan sets {study[a.variable].title} twice at once. Change the times, or remove one.")
