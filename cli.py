"""The `monro` command."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from monro import __version__
from monro.commands.model_warnings import report_model_warnings
from monro.model.errors import InputError

COMMANDS = {
    "serve": "Serve the dashboard",
    "check": "Print observations as Monro understands them",
    "train": "Fit a model to observations",
    "rates": "Print a model's rates table",
    "forecast": "Forecast one variable from a model",
    "predict": "Forecast from every reading of a cohort",
    "validate": "Cross-validate a model of observations",
    "user": "Add, list and change accounts",
    "audit": "Print the audit log",
    "backup": "Write the workspace to one file",
    "restore": "Put a backup in the workspace's place",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="monro", description="Continuous-time Bayesian networks for clinicians.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary}.")
        if argv and argv[0] == name:  # only the chosen command pays for its imports
            module = import_module(f"monro.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    atexit.register(gc.freeze)  # collecting the libraries' objects on the way out takes a third of a second
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # results are files, whatever the locale
    try:
        with report_model_warnings():
            arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except InputError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except KeyboardInterrupt:
        return 130
    return 0


def _fail(message: str) -> int:
    print(f"monro: {message}", file=sys.stderr)
    return 1
