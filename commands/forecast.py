"""`monro forecast`: a scenario's answers, as JSON."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from math import isfinite, nan, sqrt
from pathlib import Path
from typing import Any

from monro.commands.forecast_arguments import (
    add_forecast_arguments,
    find_state_name,
    parse_above,
    parse_assignment,
    parse_plans,
    parse_timed_assignment,
    warn_if_synthetic,
)
from monro.commands.model_warnings import print_warnings
from monro.model.errors import InputError, located
from monro.model.files.load import load_model
from monro.model.files.study_file import read_study
from monro.model.forecast.drivers import drivers
from monro.model.forecast.outlook import Arm, Outlook, outlook
from monro.model.forecast.ranges import NoRanges, estimate_ranges
from monro.model.forecast.scenario import Entry, Scenario, Value
from monro.model.study import HOURS_PER, Study
lazy from monro.model.forecast.history import Record
lazy from monro.model.records.long_table import read_observations

ANSWERS = ("at_horizon", "ever", "expected_time", "median_time_until_below")


def add_arguments(parser: ArgumentParser) -> None:
    add_forecast_arguments(parser)
    add = parser.add_argument
    add("--target", required=True, metavar="V", help="the variable to forecast")
    add("--horizon", required=True, type=float, metavar="T", help="how far ahead; all times are in the model's unit")
    add("--state", action="append", default=[], metavar="V=x", help="a reading now: a number, a bound or a state")
    add("--hold", action="append", default=[], metavar="V=x", help="set now and kept")
    add("--earlier", action="append", default=[], metavar="V=x@AGO[+FOR]", help="an earlier reading or therapy")
    add("--record", nargs=3, metavar=("DATA", "PATIENT", "TIME"), help="start this long into a patient's rows")
    add("--intervals", action="store_true", help="add 95%% intervals from paired draws of the rates")
    add("--why", action="store_true", help="add how far each input moves the forecast")
    add("--time-unit", choices=HOURS_PER, help="of a file that states none (default: hours)")
    add("--study", type=Path, metavar="S", help="gives roles and the order of states to such a file")


def run(arguments: Namespace) -> None:
    model = load_model(arguments.model, arguments.time_unit, read_study(arguments.study) if arguments.study else None)
    result = outlook(model, _scenario(model.study, arguments), _record(model.study, arguments))
    arms = [_arm(result, arm) for arm in result.arms]
    if arguments.intervals:
        _add_intervals(result, arms)
    heading = {"target": result.target.name, "horizon": arguments.horizon, "time_unit": model.study.time_unit}
    document = heading | {"synthetic": model.synthetic} | arms[0]
    if arguments.plan:
        document["plans"] = [{"orders": orders} | arm for orders, arm in zip(arguments.plan, arms[1:], strict=True)]
    if arguments.why:
        document["why"] = None if result.arms[0].unidentified else _why(result)
    discounted = result.explain_discounted_reading()
    arms[0]["cautions"]["reading_taken_for_an_artefact"] = discounted is not None
    print(json.dumps(document, indent=2))
    print_warnings(discounted)
    for reason in dict.fromkeys(reason for arm in result.arms for reason in arm.unidentified):
        print(reason, file=sys.stderr)
    warn_if_synthetic(model)


def _scenario(study: Study, arguments: Namespace) -> Scenario:
    with located("--target"):
        target = study[arguments.target]
    with located("--state"):
        now = _parse_assignments(study.recorded, arguments.state)
    with located("--hold"):
        held = {name: find_state_name(study[name], x) for name, x in _parse_assignments(study, arguments.hold).items()}
    with located("--earlier"):
        earlier = tuple(Entry(*parse_timed_assignment(study.recorded, text)) for text in arguments.earlier)
        if any(entry.ago is None for entry in earlier):
            raise InputError("say how long ago, as in V=x@2.")
    above, plans = parse_above(target, arguments), parse_plans(study, arguments)
    return Scenario(now, earlier, None, target.name, above, arguments.horizon, plans, held, study.time_unit)


def _record(study: Study, arguments: Namespace) -> Record | None:
    if arguments.record is None:
        return None
    path, patient, time = arguments.record
    if arguments.state or arguments.earlier:
        raise InputError("--record gives the patient's state. Leave out --state and --earlier.")
    with located("--record"):
        return Record(read_observations([Path(path)], study.without_tendencies()), patient, _number(time))


def _parse_assignments(study: Study, texts: Iterable[str]) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for name, value in (parse_assignment(study, text) for text in texts):
        if values.setdefault(name, value) != value:
            raise InputError(f"{name} is given as both '{values[name]}' and '{value}'. Keep one.")
    return values


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"the time is '{text}'. Give a number.") from None


def _arm(result: Outlook, arm: Arm) -> dict[str, Any]:
    forecast, cautions, names = arm.forecast, arm.cautions, result.model.study.names
    threshold, probabilities = result.question.threshold, forecast.probabilities[-1].tolist()
    answers = _mask_answers(arm)
    document: dict[str, Any] = {
        "probabilities": None if arm.unidentified else dict(zip(result.target.states, probabilities, strict=True)),
        "method": "simulation" if forecast.courses else "exact",
        **({"courses": forecast.courses, "standard_error": 0.5 / sqrt(forecast.courses)} if forecast.courses else {}),
        "above": {"threshold": threshold.cut, "states": result.target.states[threshold.state :]} | _answers(answers),
        "cautions": {
            "not_estimable": arm.unidentified,
            "share_of_time_hardly_covered": cautions.thin,
            "held_longer_than_in_the_data": [run.variable for run in cautions.overlong],
            "set_by_a_constraint": cautions.constrained,
            "against_the_expected_direction": cautions.contradicted,
            "too_rare_to_inform_the_unknown": [names[v] for v in result.start.unused],
        },
    }
    if arm is not result.arms[0]:
        document["difference"] = _answers(a - b for a, b in zip(answers, _mask_answers(result.arms[0]), strict=True))
    return document


def _mask_answers(arm: Arm) -> list[float]:
    """Return the arm's answers, or NaNs if they depend on an unidentified effect."""
    return [nan if arm.unidentified else answer for answer in arm.forecast.answers]


def _add_intervals(result: Outlook, documents: list[dict[str, Any]]) -> None:
    """Add `intervals` to each group of answers; where it is null, `no_intervals_reason` says why."""
    bounds = estimate_ranges(result)
    for index, (arm, document) in enumerate(zip(result.arms, documents, strict=True)):
        unidentified = {"above": arm.unidentified, "difference": arm.unidentified or result.arms[0].unidentified}
        for part, (key, reasons) in enumerate(unidentified.items()):
            if key not in document:
                continue
            if reasons:
                document[key] |= {"intervals": None, "no_intervals_reason": " ".join(reasons)}
            elif isinstance(bounds, NoRanges):
                document[key] |= {"intervals": None, "no_intervals_reason": bounds.reason}
            else:
                pairs = [list(map(_finite, pair)) for pair in bounds[part][index]]
                document[key]["intervals"] = dict(zip(ANSWERS, pairs, strict=True))


def _why(result: Outlook) -> dict[str, Any]:
    (known, unknown), names = drivers(result), result.model.study.recorded.names
    return {
        "known": [{"input": "history" if v is None else names[v], "change": change} for v, change in known],
        "unknown": [{"input": names[v], "lowest": lowest, "highest": highest} for v, lowest, highest in unknown],
    }


def _answers(values: Iterable[float]) -> dict[str, float | None]:
    return dict(zip(ANSWERS, map(_finite, values), strict=True))


def _finite(value: float) -> float | None:
    return float(value) if isfinite(value) else None
