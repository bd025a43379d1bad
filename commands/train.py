"""`monro train`: fit a model, write its file, and print a summary."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args, get_type_hints

import msgspec
from tqdm import tqdm

from monro.commands.inputs import add_data_arguments, check_destination, read_data
from monro.commands.model_warnings import print_warnings
from monro.model.files.model_file import format_model
from monro.model.model import Fit, Model
from monro.model.reading.misreading import explain_bounded_misreading
from monro.model.settings import Progress, Settings
from monro.model.unidentified import explain_all_unidentified
lazy from monro.model.learning.train import get_evidence, prepare_training_data, train_on
lazy from monro.workspace.storage import write_file

_CHOICES = {
    "outcome": "fit the outcome's readings themselves, where they are numbers, or only their bands",
    "graph": "search for edges within the study's constraints, or keep its edges as they are",
    "search": "score-based, or by tests of independence",
    "rates": "log rates as sums of effects, or every configuration on its own",
    "prior": "none is maximum likelihood",
    "method": "the E-step",
    "tendency": "let each patient have a tendency of their own",
}


def add_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL.json", help="the model file to write")
    parser.add_argument("--synthetic", action="store_true", help="mark the model as made from synthetic data")
    add_settings(parser)


def add_settings(parser: ArgumentParser) -> None:
    group, defaults = parser.add_argument_group("settings", "The first of each choice is the default."), Settings()
    group.add_argument("--seed", type=int, default=defaults.seed, metavar="N", help="one seed gives one result")
    for name, meaning in _CHOICES.items():
        choices = get_args(get_type_hints(Settings)[name])
        group.add_argument(f"--{name}", choices=choices, default=getattr(defaults, name), help=meaning)
    group.add_argument(
        "--max-iterations", type=int, default=defaults.max_iterations, metavar="N", help="the limit on E-steps"
    )


def read_settings(arguments: Namespace) -> Settings:
    return Settings(**{name: getattr(arguments, name) for name in Settings.__struct_fields__})


def run(arguments: Namespace) -> None:
    check_destination(arguments.out, *arguments.data, arguments.study, arguments.mapping)
    study, observations = read_data(arguments)
    settings = read_settings(arguments)
    data = prepare_training_data(study, observations, settings)
    evidence = get_evidence(data)
    fixed = [v.name for v in evidence.study.variables if v.role != study[v.name].role]
    print_warnings(*(f"{name} is recorded on admission only, so it is taken as fixed." for name in fixed))
    print_warnings(*evidence.disagreements())
    shape = "{desc}: step {n} [{elapsed}]"
    with tqdm(desc="Starting (the first fit compiles first)", bar_format=shape, disable=None, leave=False) as bar:

        def show(progress: Progress) -> None:
            bar.set_description_str(progress.stage, refresh=False)
            bar.update()

        model = replace(train_on(data, settings, show), synthetic=arguments.synthetic)
    write_file(arguments.out, format_model(model))
    assert model.fit
    print_warnings(*_cautions(model.fit), *explain_all_unidentified(model), explain_bounded_misreading(model))
    print(json.dumps(_summary(model, model.fit), indent=2))


def _cautions(fit: Fit) -> list[str]:
    stopped = f"The fit stopped at the limit, after {fit.iterations} steps, and has not converged."
    return [stopped] * (not fit.converged) + [
        f"The study expects that {c.parent} {c.expected} {c.child}, but the fit of its state {c.state} says otherwise."
        for c in fit.contradictions
    ]


def _summary(model: Model, fit: Fit) -> dict[str, Any]:
    study = model.study
    misread = {
        variable.name: {
            true: {read: table[i, j] for j, read in enumerate(variable.states) if (i, j) in variable.misread_pairs}
            for i, true in enumerate(variable.states)
        }
        for v, table in model.network.misread.items()
        for variable in [study.variables[v]]
    }
    summary = {
        "outcome": "numbers" if model.levels else "bands",
        "levels": model.levels and model.levels.design.grid.level_count,
        "lag": model.levels and model.levels.design.lag,
        "converged": fit.converged,
        "iterations": fit.iterations,
        "method": fit.method,
        "log_likelihood": fit.log_likelihood,
        "parameters": fit.parameters,
        "aic": fit.aic,
        "effective_sample_size": fit.effective_sample_size,
        "patients": fit.cohort.patients,
        "misread": misread,
        "measured": {name: table.tolist() for name, table in model.network.measured.items()} or None,
        "tendency": {variable.tendency_of: variable.states for variable in study.variables if variable.tendency_of},
        "edges": [f"{parent} -> {child}" for parent, child in study.graph.present],
        "overrides": msgspec.to_builtins(fit.overrides),
        "contradictions": msgspec.to_builtins(fit.contradictions),
        "unidentified": msgspec.to_builtins(fit.unidentified),
    }
    return {key: value for key, value in summary.items() if value is not None}
