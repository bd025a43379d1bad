"""Simulated replicates of a cohort's readings, for posterior predictive checks."""

import numpy as np
import pandas as pd

from monro.model.arrays import Ints
from monro.model.forecast.emission import get_emission_matrix
from monro.model.forecast.simulate import choose, draw_initial, simulate
from monro.model.levels.prediction import simulate_bands
from monro.model.model import Model

REPLICATE_COUNT = 10


def simulate_replicates(model: Model, readings: pd.DataFrame, target: int) -> Ints:
    """Return the bands `[replicate, reading]` of simulated patients who share only the real ones' reading times.

    `readings` has the columns `patient`, `elapsed` (since that patient's first row) and `exact` (not misread).
    """
    network, rng = model.network, np.random.default_rng(0)
    patient, names = pd.factorize(readings["patient"])
    course = np.arange(REPLICATE_COUNT)[:, None] * len(names) + patient
    if model.levels and target == model.levels.outcome:
        return simulate_bands(model.levels, course, readings["elapsed"].to_numpy(), rng)
    stays = np.tile(readings.groupby(patient)["elapsed"].max(), REPLICATE_COUNT)
    courses = simulate(network, draw_initial(network, len(stays), rng), stays, rng)
    true = courses.states[courses.segment_at(course, readings["elapsed"].to_numpy()), target]
    read = choose(get_emission_matrix(network, target)[true.ravel()].T, rng).reshape(true.shape)
    return np.where(readings["exact"].to_numpy(), true, read)
