"""A numeric outcome's underlying value, without reading noise: now, along simulated paths, and along a record."""

import numpy as np
import pandas as pd

from monro.model.arrays import Floats
from monro.model.levels.bedside import BedsidePatient
from monro.model.levels.filtering import RecordFilter
from monro.model.levels.simulation import BIN_VALUES, Simulator
from monro.model.levels.tables import compute_band_probabilities
from monro.model.model import Model
from monro.model.records.observations import Observations

MIN_PATH_STEP_COUNT = 12
_FIRST_MOMENT = np.zeros(1, int)


def compute_present_quantiles(patient: BedsidePatient, probabilities: list[float]) -> Floats:
    """Return quantiles of the present underlying value, in the outcome's unit."""
    levels = patient.levels
    histogram = Simulator(levels, 0.0).run(patient.now, _FIRST_MOMENT, 0).histograms[0, 0]
    quantiles = np.interp(probabilities, (histogram.cumsum() - histogram / 2) / histogram.sum(), BIN_VALUES)
    return levels.design.scale.restore(quantiles, levels.curvature)


def estimate_tendency(patient: BedsidePatient) -> float | None:
    """Return the posterior mean tendency less the cohort's, in the outcome's unit at its median; None without one."""
    levels, weights = patient.levels, patient.now.particles.weights.sum(axis=0)
    if levels.design.grid.tendency_count == 1 or levels.occupancy is None:
        return None
    difference = (weights / weights.sum() - levels.occupancy.shares) @ levels.design.grid.coordinates[:, 1]
    return float(levels.design.scale.restore(difference, levels.curvature)) - levels.design.scale.center


def simulate_paths(patient: BedsidePatient, horizon: float, count: int) -> tuple[Floats, Floats]:
    """Return times, and `count` paths `[path, time]` of the underlying value under usual care, in its unit."""
    levels, simulator = patient.levels, Simulator(patient.levels, horizon, report_count=MIN_PATH_STEP_COUNT)
    values = simulator.run(patient.now, _FIRST_MOMENT, count, with_paths=True).values
    return simulator.times, levels.design.scale.restore(values, levels.curvature)


def filter_band_probabilities(model: Model, rows: Observations, times: Floats) -> Floats:
    """Return `[time, band]`: where a reading at each of `times` would fall, given one patient's `rows` up to then."""
    assert model.levels
    requests = pd.DataFrame({"patient": rows["patient"].iloc[0], "time": times})
    record_filter = RecordFilter(model.levels, model.network, rows, requests)
    moments, steps = record_filter.filter_patient(0)
    histograms = Simulator(model.levels, 0.0).run(moments, np.arange(len(steps)), 0).histograms[:, 0]
    probabilities = histograms @ compute_band_probabilities(model.levels, BIN_VALUES)
    return np.asarray(probabilities[np.searchsorted(steps, record_filter.moment_step)])
