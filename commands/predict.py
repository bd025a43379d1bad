"""`monro predict`: the probability of a later reading above a threshold, from every reading of a cohort, as CSV."""

import sys
from argparse import ArgumentParser, Namespace

import numpy as np
import pandas as pd

from monro.commands.forecast_arguments import add_forecast_arguments, parse_above, parse_plans, warn_if_synthetic
from monro.commands.inputs import add_data_arguments
from monro.commands.model_inputs import read_model_and_data
from monro.model.arrays import Ints
from monro.model.errors import InputError, located
from monro.model.evaluation.readings import find_recorded_states
from monro.model.forecast.estimability import explain_unidentified_holds
from monro.model.forecast.scenario import Plan, Scenario, check_horizon
from monro.model.model import Model
from monro.model.records.observations import Observations
from monro.model.records.tables import format_csv
from monro.model.unidentified import get_unidentified
lazy from monro.model.forecast.exceedance import predict_exceedance  # loads numba


def add_arguments(parser: ArgumentParser) -> None:
    add_forecast_arguments(parser)
    add = parser.add_argument
    add("--horizon", required=True, type=float, action="append", metavar="T", help="in the model's unit; repeatable")
    add("--target", metavar="V", help="the variable to forecast (default: the outcome)")
    add_data_arguments(parser)


def run(arguments: Namespace) -> None:
    horizons = list(dict.fromkeys(arguments.horizon))
    for horizon in horizons:
        check_horizon(horizon)
    model, observations = read_model_and_data(arguments)
    study = model.study
    with located("--target"):
        variable = study[arguments.target] if arguments.target else study.outcome
    scenario = Scenario(target=variable.name, above=parse_above(variable, arguments), time_unit=study.time_unit)
    target, threshold = study.index(variable.name), scenario.threshold(study)
    plans = [scenario.holds(study, plan) for plan in (Plan(), *parse_plans(study, arguments))]
    queries = pd.MultiIndex.from_product([horizons, range(len(plans))], names=["horizon", "plan"]).to_frame(index=False)
    origins = _list_origins(observations, variable.name)
    requests = origins.merge(queries, how="cross")
    probabilities = predict_exceedance(model, observations, requests, [threshold], plans, target)[:, 0]
    by_origin = probabilities.reshape(len(origins), len(queries))
    warnings: dict[str, None] = {}
    for stated, rows in _group_origins_by_state(model, observations, origins):
        for column, (horizon, plan) in enumerate(queries.itertuples(index=False)):
            if reasons := explain_unidentified_holds(model, target, plans[plan], horizon, stated):
                by_origin[rows, column] = np.nan
                warnings[f"Plan {plan} has rows without a probability. {' '.join(reasons)}"] = None
    for warning in warnings:
        print(warning, file=sys.stderr)
    warn_if_synthetic(model)
    sys.stdout.write(format_csv(requests.assign(probability=by_origin.ravel())))


def _list_origins(observations: Observations, name: str) -> pd.DataFrame:
    """Return the sorted `patient` and `time` of each reading of `name`. An interval counts at its start."""
    rows = observations[(observations["variable"] == name) & ~observations["kind"].isin(["peak", "sometime"])]
    if rows.empty:
        raise InputError(f"the data have no reading of {name} to forecast from. Check the files, or --target.")
    origins = pd.DataFrame({"patient": rows["patient"].astype(str), "time": rows["start"]})
    return origins.drop_duplicates().sort_values(["patient", "time"], ignore_index=True)


def _group_origins_by_state(
    model: Model, observations: Observations, origins: pd.DataFrame
) -> list[tuple[dict[int, int], Ints]]:
    """Group the positions in `origins` by the recorded states of the variables with unidentified effects."""
    study = model.study
    names = sorted({name for finding in get_unidentified(model) for name in (finding.variable, finding.other) if name})
    states = np.reshape(
        [find_recorded_states(study[name], observations, origins) for name in names], (-1, len(origins))
    )
    distinct, group = np.unique(states.T, axis=0, return_inverse=True)
    return [
        ({study.index(name): x for name, x in zip(names, row, strict=True) if x >= 0}, np.flatnonzero(group == index))
        for index, row in enumerate(distinct.tolist())
    ]
