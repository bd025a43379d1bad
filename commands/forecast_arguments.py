"""The arguments that `monro forecast` and `monro predict` share: values, thresholds and plans."""

import re
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from monro.model.errors import InputError, located
from monro.model.forecast.scenario import Order, Plan, Value, check_single_state, is_bound, state_of
from monro.model.model import Model
from monro.model.study import Study
from monro.model.variable import Variable

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_TIMED = re.compile(r"(?P<setting>.+?)(?:@(?P<time>\d*\.?\d+)(?:\+(?P<length>\d*\.?\d+))?)?")


def add_forecast_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a Monro or causal-hub model, or a rates table")
    add("--above", metavar="X", help="the threshold: a number, or the last state below it (default: the middle edge)")
    add("--plan", action="append", default=[], nargs="+", metavar="V=x[@AFTER[+FOR]]", help="orders to compare")
    add("--others", choices=("usual", "held"), default="usual", help="what therapies do outside a plan's orders")


def parse_above(target: Variable, arguments: Namespace) -> Value | None:
    with located("--above"):
        return None if arguments.above is None else parse_typed_value(target, arguments.above)


def parse_plans(study: Study, arguments: Namespace) -> tuple[Plan, ...]:
    def parse_order(text: str) -> Order:
        name, value, after, duration = parse_timed_assignment(study, text)
        return Order(name, find_state_name(study[name], value), after or 0.0, duration)

    with located("--plan"):
        return tuple(Plan(tuple(map(parse_order, texts)), arguments.others) for texts in arguments.plan)


def parse_timed_assignment(study: Study, text: str) -> tuple[str, Value, float | None, float | None]:
    """Parse `V=x[@TIME[+LENGTH]]`."""
    match = _TIMED.fullmatch(text)
    assignment, time, length = match.groups() if match else (text, None, None)
    return *parse_assignment(study, assignment), float(time) if time else None, float(length) if length else None


def parse_assignment(study: Study, text: str) -> tuple[str, Value]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"'{text}' has no '='. Write VARIABLE=STATE.")
    return name, parse_typed_value(study[name], value)


def parse_typed_value(variable: Variable, text: str) -> Value:
    """Return `text` if it is a state or a bound; otherwise, for a variable with cuts, the number that it spells."""
    if variable.cuts and text not in variable.states and _NUMBER.fullmatch(text):
        return float(text)
    return text if is_bound(variable, text) else find_state_name(variable, text)


def find_state_name(variable: Variable, value: Value) -> str:
    check_single_state(variable, value)
    return variable.states[state_of(variable, value)]


def warn_if_synthetic(model: Model) -> None:
    if model.synthetic:
        print("This model is synthetic: its numbers are invented, and are not for a real patient.", file=sys.stderr)
