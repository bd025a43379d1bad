"""Batch forecasts of later readings, from patients' records. `monro predict` and Validation both call this."""

from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from monro.model.arrays import Floats, Ints
from monro.model.evaluation.filtering import Beliefs, Filter
from monro.model.forecast.backward import solve_backward_equation
from monro.model.forecast.emission import compute_exceedance_by_state
from monro.model.forecast.generator import enumerable
from monro.model.forecast.holds import Hold, uses_levels
from monro.model.forecast.krylov import TooStiffError
from monro.model.forecast.simulate import simulate
from monro.model.forecast.threshold import Threshold, check_band_edge
from monro.model.inference.compiled import in_parallel
from monro.model.model import Model
from monro.model.network import Network
from monro.model.records.observations import Observations, from_rows
from monro.model.variable import Variable
lazy from monro.model.levels.filtering import RecordFilter
lazy from monro.model.levels.prediction import predict_from_records

Plans = Sequence[Sequence[Hold]]
_TRAJECTORY_COUNT = 200  # per origin and plan, for a network that is too large to enumerate, or too stiff
_TOLERANCE = 1e-9


def predict_exceedance(
    model: Model,
    observations: Observations,
    requests: pd.DataFrame,
    thresholds: Sequence[Threshold],
    plans: Plans,
    target: int,
) -> Floats:
    """Return P(the reading of `target` at `time + horizon` is above each threshold), as `[request, threshold]`.

    `requests` has the columns `patient`, `time` (on the clock of `observations`), `horizon` and `plan`, in any row
    order. `plan` indexes `plans`, whose times count from `time`. An optional Boolean column `exact` marks later
    readings that are verified, and so free of misreading. Each forecast uses that patient's rows up to `time` alone.
    """
    network, variable = model.network, model.study.variables[target]
    if model.levels and uses_levels(model, target, plans):
        cuts = np.array([threshold.cut for threshold in thresholds])
        return predict_from_records(RecordFilter(model.levels, network, observations, requests), requests, cuts, plans)
    for threshold in thresholds:
        check_band_edge(variable, threshold)
    distributions = _predict_states(network, observations, requests, plans, target)
    by_state = [compute_exceedance_by_state(network, target, threshold) for threshold in thresholds]
    as_read = np.reshape(by_state, (len(thresholds), variable.size)).T
    as_verified = np.arange(variable.size)[:, None] >= [threshold.state for threshold in thresholds]
    is_exact = np.asarray(requests.get("exact", False), bool).reshape(-1, 1)
    return np.where(is_exact, distributions @ as_verified, distributions @ as_read).clip(0, 1)


def _predict_states(
    network: Network, observations: Observations, requests: pd.DataFrame, plans: Plans, target: int
) -> Floats:
    """Return the distribution of the target's true state at each request's horizon, as `[request, state]`."""
    study = network.study
    run_filter = Filter(network, _add_query_rows(study.variables[target], observations, requests))
    horizons, horizon_index = np.unique(requests["horizon"].to_numpy(float), return_inverse=True)
    times, plan_index = requests["time"].to_numpy(float), requests["plan"].to_numpy(int)
    table = _solve_from_every_state(network, target, horizons, plans)
    distributions = np.empty((len(requests), study.shape[target]))

    def predict_patient(group: tuple[object, Ints]) -> None:
        patient, rows = group
        origins, origin_index = np.unique(times[rows], return_inverse=True)
        beliefs = run_filter(str(patient), origins)
        if table is None:
            by_origin = np.stack([_simulate_states(network, target, beliefs, horizons, holds) for holds in plans], 1)
        else:
            columns = np.ravel_multi_index(tuple(beliefs.states.T), study.shape)
            weights = csr_array((beliefs.weights, columns, beliefs.first), (len(origins), len(table)))
            by_origin = (weights @ table).reshape(len(origins), len(plans), len(horizons), -1)
        distributions[rows] = by_origin[origin_index, plan_index[rows], horizon_index[rows]].clip(0)

    in_parallel(predict_patient, [(key, np.asarray(rows)) for key, rows in requests.groupby("patient").indices.items()])
    return np.asarray(distributions / distributions.sum(axis=1, keepdims=True))


def _add_query_rows(variable: Variable, observations: Observations, requests: pd.DataFrame) -> Observations:
    """Add an uninformative row at each request time without a reading: the filter reports only at row times."""
    readings = observations[(observations["variable"] == variable.name) & observations["end"].isna()]
    origins = pd.MultiIndex.from_frame(requests[["patient", "time"]].drop_duplicates())
    missing = origins[~origins.isin(pd.MultiIndex.from_frame(readings[["patient", "start"]]))]
    if missing.empty:
        return observations
    any_state = "|".join(f"{state}:1" for state in variable.states)
    rows = from_rows((patient, variable.name, any_state, time, None, "") for patient, time in missing)
    return pd.concat([observations, rows], ignore_index=True)


def _solve_from_every_state(network: Network, target: int, horizons: Floats, plans: Plans) -> Floats | None:
    """Return `[joint state, plan × horizon × target state]`, or None if the network must be simulated."""
    if not enumerable(network):
        return None
    state_count = network.study.shape[target]

    def solve_indicator(task: tuple[Sequence[Hold], Floats]) -> Floats:
        holds, indicator = task
        return solve_backward_equation(network, target, indicator, horizons.tolist(), holds, _TOLERANCE)

    try:
        solutions = np.array(in_parallel(solve_indicator, product(plans, np.eye(state_count))))
    except TooStiffError:
        return None
    table = solutions.reshape(len(plans), state_count, len(horizons), -1).transpose(3, 0, 2, 1)
    return np.ascontiguousarray(table).reshape(len(table), -1)


def _simulate_states(
    network: Network, target: int, beliefs: Beliefs, horizons: Floats, holds: Sequence[Hold]
) -> Floats:
    """Return `[origin, horizon, state]`. Each origin has its own generator, so later origins cannot affect it."""

    def simulate_origin(start: int, stop: int) -> Ints:
        rng = np.random.default_rng(0)
        first = beliefs.states[start + rng.choice(stop - start, _TRAJECTORY_COUNT, p=beliefs.weights[start:stop])]
        courses = simulate(network, first, horizons[-1], rng, holds)
        return np.asarray(courses.states[courses.segment_at(np.arange(_TRAJECTORY_COUNT), horizons[:, None]), target])

    state_count = network.study.shape[target]
    states = np.array([simulate_origin(start, stop) for start, stop in pairwise(beliefs.first)])
    counts = (states[..., None] == np.arange(state_count)).sum(axis=2)
    return np.asarray((counts + 1 / state_count) / (_TRAJECTORY_COUNT + 1))
