"""`monro validate`: cross-validate, and print the result."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from monro.commands.inputs import add_data_arguments, read_data
from monro.commands.model_inputs import read_model_and_data
from monro.commands.train import add_settings, read_settings
from monro.model.errors import InputError
from monro.model.evaluation.report import Plan
lazy from monro.model.evaluation.validate import cross_validate, validate_on


def add_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser)
    split = parser.add_mutually_exclusive_group()
    split.add_argument("--folds", type=int, default=Plan().folds, metavar="K", help="split by patient (default: 5)")
    split.add_argument("--site", default="", metavar="V", help="hold out each state of this baseline variable in turn")
    split.add_argument("--model", type=Path, metavar="MODEL", help="test this model, with DATA as a held-out cohort")
    parser.add_argument(
        "--horizon", type=float, action="append", default=[], metavar="T", help="in the study's unit; may be repeated"
    )
    parser.add_argument("--resamples", type=int, default=0, metavar="N", help="count how often each edge recurs")
    add_settings(parser)


def run(arguments: Namespace) -> None:
    plan = Plan(arguments.folds, arguments.site, tuple(arguments.horizon), arguments.resamples)
    if arguments.model:
        if plan.resamples:
            raise InputError("--resamples needs a graph search, and --model fits nothing. Leave out one of them.")
        model, observations = read_model_and_data(arguments)
        report = validate_on(model, None, observations, plan)
    else:
        study, observations = read_data(arguments)
        report = cross_validate(
            study, observations, read_settings(arguments), plan, lambda step: print(step.stage, file=sys.stderr)
        )
    print(report.verdict.headline, file=sys.stderr)
    print(msgspec.json.format(msgspec.json.encode(report)).decode())
