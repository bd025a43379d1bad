"""The regression baseline, against processes whose best forecast is known."""

import numpy as np
import pandas as pd
import pytest
from networks import cohort, dense_generator, random_network
from scipy.linalg import expm
from scipy.stats import norm

from monro.model.evaluation.readings import pairs_of, readings_of
from monro.model.evaluation.regression import predict_by_regression
from monro.model.files.study_file import read_study
from monro.model.forecast.record import Readings
from monro.model.records.long_table import read_observations
from monro.model.records.observations import from_rows
from monro.model.study import Study
from monro.model.variable import Variable

STUDY = Study((Variable("ICP", ("low", "middle", "high"), role="outcome", cuts=(15, 20)),))
UNIFORM = np.full(3, 1 / 3)


def build_pairs(study, rows, horizons=(1,)):
    readings = readings_of(study, rows)
    return readings, pairs_of(readings, horizons)


def simulate_autoregression(seed, patient_count):
    """Return whole-number readings of an AR(1) process with mean 17, coefficient 0.7 and innovation SD 3."""
    noise = np.random.default_rng(seed).normal(0, 3, (30, patient_count))
    for step in range(1, len(noise)):
        noise[step] += 0.7 * noise[step - 1]
    return from_rows((f"P{p}", "ICP", f"{17 + x:.0f}", step, None, "") for (step, p), x in np.ndenumerate(noise))


def test_numbers_give_gaussian_conditional_probabilities():
    training = simulate_autoregression(0, 600)
    training.loc[:5, "value"] = [">40", "high", "low", "<5", "300", "middle"]
    readings, pairs = build_pairs(STUDY, simulate_autoregression(1, 20))
    predicted = predict_by_regression(STUDY.outcome, build_pairs(STUDY, training), (readings, pairs), UNIFORM)
    means = 17 + 0.7 * (readings["number"].to_numpy()[pairs["origin"], None] - 17)
    assert abs(predicted - np.diff(norm.cdf([15.5, 20.5], means, 3), prepend=0, append=1)).mean() < 0.012


def test_bands_give_markov_transition_probabilities():
    network = random_network(0, (3,), parents=0)
    study = network.study
    training, held_out = (build_pairs(study, cohort(network, n, 20.0, {"V0": Readings(1)}, n)) for n in (800, 10))
    expected = expm(dense_generator(network))[held_out[0]["state"].to_numpy()[held_out[1]["origin"]]]
    assert abs(predict_by_regression(study.outcome, training, held_out, UNIFORM) - expected).mean() < 0.012


def test_forecast_ignores_later_readings_and_other_patients():
    training, rows = build_pairs(STUDY, simulate_autoregression(0, 20)), simulate_autoregression(1, 2)
    changed = rows.assign(value=rows["value"].mask((rows["start"] > 10) | (rows["patient"] == "P0"), "30"))
    before, after = (
        predict_by_regression(STUDY.outcome, training, build_pairs(STUDY, table), UNIFORM) for table in (rows, changed)
    )
    assert np.flatnonzero((before == after).all(axis=1)).tolist() == list(range(29, 40))


def test_lung_function_brier_scores_reach_reference(reference):
    study = read_study(reference / "msm/fev/study.toml")
    rows = read_observations([reference / "msm/fev/observations.csv"], study)
    fold, errors = rows["patient"].astype(str).astype(int) % 5, []
    for index in range(5):
        training, (readings, pairs) = (
            build_pairs(study, rows[m], (30, 90, 360)) for m in (fold != index, fold == index)
        )
        predicted = predict_by_regression(study.outcome, training, (readings, pairs), np.full(4, 0.25))
        truth = np.eye(4)[readings["state"].to_numpy()[pairs["target"]]]
        errors.append(pairs.assign(brier=((predicted - truth) ** 2).sum(axis=1)))
    scores = pd.concat(errors).groupby("horizon")["brier"].mean()
    assert scores.tolist() == pytest.approx([0.339, 0.338, 0.434], abs=0.012)
