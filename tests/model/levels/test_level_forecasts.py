import numpy as np
import pandas as pd
import pytest
from levels_oracle import DRUG, DenseModel, build_tiny_model, compile_batches, list_rows

from monro.model.forecast.holds import Hold
from monro.model.learning.parameters import blank_parameters
from monro.model.levels.filtering import RecordFilter
from monro.model.levels.prediction import predict_from_records
from monro.model.levels.simulation import BIN_VALUES, Simulator
from monro.model.levels.tables import compute_exceedance
from monro.model.records.observations import from_rows

NOW, SWITCH_TIMES = 3.0, (0.6, 1.4)
READINGS = {0.0: "22", 1.0: ">20", 2.0: "mid", 3.0: "24"}
INTERVALS = {0.0: (21.5, 22.5), 1.0: (20.5, np.inf), 2.0: (15.5, 20.5), 3.0: (23.5, 24.5)}
CUTS = np.array([15.0, 22.0, 30.0])
MODEL = build_tiny_model()
DENSE = DenseModel(MODEL)


@pytest.fixture(scope="module")
def record_filter():
    observations = from_rows(list_rows(READINGS, SWITCH_TIMES, NOW + 1))
    network = blank_parameters(compile_batches(MODEL, observations)[0], flat=False).network()
    return RecordFilter(MODEL, network, observations, pd.DataFrame({"patient": ["p"], "time": [NOW]}))


def test_filter_matches_dense_matrices(record_filter):
    _, posterior, _ = DENSE.run_filter(INTERVALS, SWITCH_TIMES, NOW)
    particles = record_filter.filter_patient(0)[0].particles
    assert particles.weights.sum(axis=0) == pytest.approx(posterior, abs=1e-3)


@pytest.mark.parametrize(("horizon", "dose_duration"), [(0.0, 0.0), (2.5, 0.0), (2.5, 1 / 3), (6.0, 6.0)])
def test_forecast_of_held_therapy_matches_dense_matrices(record_filter, horizon, dose_duration):
    _, posterior, activations = DENSE.run_filter(INTERVALS, SWITCH_TIMES, NOW)
    activations = DENSE.advance_activations(activations, True, dose_duration)
    activations = DENSE.advance_activations(activations, False, horizon - dose_duration)
    values = DENSE.compute_values(NOW + horizon, activations, DENSE.points)
    later = posterior @ DENSE.compute_transitions(horizon)
    expected = [later @ (1 - DENSE.compute_cdf(cut + 0.5, values)) for cut in CUTS]

    holds = [Hold(DRUG, 1, 0.0, dose_duration), Hold(DRUG, 0, dose_duration)]
    requests = pd.DataFrame({"horizon": [horizon], "plan": [0]})
    assert predict_from_records(record_filter, requests, CUTS, [holds])[0] == pytest.approx(expected, abs=2e-3)


def simulate_usual_care(horizon, sample_count, steps_per_lag):
    """Return the underlying values at `horizon`, by Euler steps with a reading every lag."""
    rng, step = np.random.default_rng(0), 1 / steps_per_lag
    _, posterior, activations = DENSE.run_filter(INTERVALS, SWITCH_TIMES, NOW)
    states, cumulative = (
        rng.choice(len(posterior), sample_count, p=posterior),
        DENSE.compute_transitions(step).cumsum(1),
    )
    activations, is_on = np.tile(activations, (sample_count, 1)), np.zeros(sample_count, bool)
    last_reading = MODEL.standardize(np.array(24.0))
    for index in range(round(horizon * steps_per_lag)):
        values = DENSE.compute_values(NOW + index * step, activations, DENSE.points[states])
        if index and index % steps_per_lag == 0:
            last_reading = rng.normal(values, DENSE.compute_noise_sd(values))
        rates = DENSE.compute_switch_rate(is_on, values, last_reading, index % steps_per_lag * step)
        activations = DENSE.advance_activations(activations, is_on[:, None], step / 2)
        is_on ^= rng.random(sample_count) < -np.expm1(-rates * step)
        activations = DENSE.advance_activations(activations, is_on[:, None], step / 2)
        states = (cumulative[states] < rng.random((sample_count, 1))).sum(axis=1)
    return DENSE.compute_values(NOW + horizon, activations, DENSE.points[states])


def test_usual_care_forecast_matches_independent_simulation(record_filter):
    values = simulate_usual_care(3.0, 20_000, 24)
    expected = [1 - DENSE.compute_cdf(cut + 0.5, values).mean() for cut in CUTS]
    moments, _ = record_filter.filter_patient(0)

    def forecast_exceedance(holds):
        histogram = Simulator(MODEL, 3.0, holds).run(moments, np.zeros(1, int), 20_000).histograms[0, 0]
        return histogram @ compute_exceedance(MODEL, BIN_VALUES, CUTS)

    assert forecast_exceedance([]) == pytest.approx(expected, abs=0.015)
    assert forecast_exceedance([Hold(DRUG, 0)])[1] > expected[1] + 0.1  # so the comparison depends on the jumps
