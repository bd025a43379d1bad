"""`monro rates`: a model's rates table."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from monro.commands.model_warnings import print_warnings
from monro.model.files.causal_hub import format_causal_hub
from monro.model.files.load import load_model
from monro.model.files.model_file import format_model
from monro.model.files.rates_table import rates_table
from monro.model.files.study_file import read_study
from monro.model.reading.substitution import explain_placeholders
from monro.model.records.tables import format_csv
from monro.model.study import HOURS_PER


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a Monro or causal-hub model, or a rates table")
    parser.add_argument("--time-unit", choices=HOURS_PER, help="of a file that states none (default: hours)")
    parser.add_argument("--study", type=Path, metavar="S", help="gives labels and the order of states to such a file")
    parser.add_argument("--support", action="store_true", help="add the time and the jumps behind each rate")
    parser.add_argument("--format", choices=["table", "causal-hub", "monro"], default="table", help="what to print")


def run(arguments: Namespace) -> None:
    model = load_model(arguments.model, arguments.time_unit, read_study(arguments.study) if arguments.study else None)
    if arguments.format != "monro":
        print_warnings(*explain_placeholders(model))
    if arguments.format == "table":
        sys.stdout.write(format_csv(rates_table(model, arguments.support)))
    else:
        print((format_model if arguments.format == "monro" else format_causal_hub)(model).decode())
