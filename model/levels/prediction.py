"""Forecasts of later readings from patients' records."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from monro.model.arrays import Floats, Ints
from monro.model.errors import InputError
from monro.model.forecast.holds import Hold
from monro.model.forecast.simulate import choose
from monro.model.inference.compiled import in_parallel
from monro.model.levels.filtering import RECORD_PARTICLE_COUNT, Moments, RecordFilter, sample_first_particles
from monro.model.levels.model import LevelModel
from monro.model.levels.simulation import BIN_VALUES, Simulator
from monro.model.levels.tables import compute_band_probabilities, compute_exceedance

RECORD_SAMPLE_COUNT = 256  # simulated paths from each moment of a record
MAX_HORIZON_LAGS = 5000  # beyond it, a step is too long for the rates to follow the outcome
_MAX_SIMULATED_PATIENTS = 4000


def check_horizon_lags(model: LevelModel, horizon: float) -> None:
    """Raise `InputError` if `horizon`, in the study's unit, is too long to simulate."""
    if horizon > (limit := MAX_HORIZON_LAGS * model.design.lag):
        raise InputError(
            f"the horizon is {horizon:g} {model.study.time_unit}. This model forecasts at most {limit:g}, which is "
            f"{MAX_HORIZON_LAGS:,} times the usual gap between its readings."
        )


def predict_from_records(
    record_filter: RecordFilter, requests: pd.DataFrame, cuts: Floats, plans: Sequence[Sequence[Hold]]
) -> Floats:
    """Return `[request, cut]`: P(the reading `horizon` after the request's moment is above the cut).

    `requests` are the filter's moments, with a `horizon` and a `plan`, which is an index into `plans`.
    """
    model = record_filter.model
    check_horizon_lags(model, requests["horizon"].max())
    query, queries = pd.factorize(pd.MultiIndex.from_frame(requests[["horizon", "plan"]]))
    simulators = [Simulator(model, horizon, plans[plan]) for horizon, plan in queries]
    exceedance, result = compute_exceedance(model, BIN_VALUES, cuts), np.zeros((len(requests), len(cuts)))
    patient = np.searchsorted(record_filter.steps.first, record_filter.moment_step, "right") - 1

    def predict_patient(rows: Ints) -> None:
        moments, steps = record_filter.filter_patient(patient[rows[0]])
        for k in np.unique(query[rows]):
            query_rows = rows[query[rows] == k]
            chosen = np.searchsorted(steps, record_filter.moment_step[query_rows])
            result[query_rows] = simulators[k].run(moments, chosen, RECORD_SAMPLE_COUNT).histograms[:, 0] @ exceedance

    in_parallel(predict_patient, map(np.asarray, pd.Series(patient).groupby(patient).indices.values()))
    return np.minimum.accumulate(result.clip(0, 1), axis=1) if (np.diff(cuts) > 0).all() else result.clip(0, 1)


def simulate_bands(model: LevelModel, patient: Ints, elapsed: Floats, rng: np.random.Generator) -> Ints:
    """Return the bands read in simulated stays: that of number `patient`, at the time `elapsed` since its start."""
    is_allowed = np.ones((len(model.study.shape), max(model.study.shape)), bool)
    particles = sample_first_particles(model, is_allowed, 8 * RECORD_PARTICLE_COUNT)
    start = Moments(
        particles, np.array([0, len(particles.states)]), np.zeros(1), np.full(1, np.inf), np.full(1, np.nan)
    )
    simulator, count = Simulator(model, float(elapsed.max())), min(int(patient.max()) + 1, _MAX_SIMULATED_PATIENTS)
    paths = simulator.run(start, np.zeros(1, int), count, with_paths=True).values
    values = paths[rng.permutation(count)[patient % count], simulator.find_steps(elapsed)]
    return choose(compute_band_probabilities(model, values.ravel()).T, rng).reshape(values.shape)
