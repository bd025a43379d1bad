"""What the verdict says, and when there is none."""

import msgspec
import numpy as np
import pytest
from scipy.special import expit

from monro.model.evaluation.scores import score_horizon
from monro.model.evaluation.verdict import verdict


def score_forecasts(patient_count=200, reading_count=30, mean_logit=0.0, bias=0.0, noise=0.0):
    """Score a model whose log odds are the truth plus `bias` and `noise`, against a regression that is the truth."""
    rng, size = np.random.default_rng(0), patient_count * reading_count
    log_odds = rng.normal(mean_logit, 1.5, size)
    read = (rng.random(size) < expit(log_odds)).astype(int)
    risks = {"model": expit(log_odds + bias + noise * rng.normal(size=size)), "regression": expit(log_odds)}
    risks |= dict.fromkeys(("outcome_alone", "persistence", "frequency"), np.full(size, expit(mean_logit)))
    forecasts = {name: np.c_[1 - risk, risk] for name, risk in risks.items()}
    horizon = score_horizon(2, np.arange(size) // reading_count, read, forecasts, 1)
    return horizon, verdict([horizon], [], "hours", alone=False)


def test_model_that_ties_with_regression_is_good():
    horizon, result = score_forecasts()
    assert result.grade == "good"
    assert "beats the three simple baselines 2 hours ahead, with no clear miscalibration" in result.headline
    assert "does not clearly beat “a regression on recent readings”" in result.details[0]
    assert horizon.overall.observed.lower < horizon.overall.expected < horizon.overall.observed.upper


def test_headline_reports_loss_to_regression():
    _, result = score_forecasts(noise=0.5)
    assert result.grade == "mixed"
    assert "A regression on recent readings forecasts better 2 hours ahead" in result.headline


@pytest.mark.parametrize(("mean_logit", "bias", "fault"), [(0, 0.4, "high"), (0, -0.4, "low"), (-4, 0.5, "high")])
def test_overall_bias_is_reported_despite_unit_slope(mean_logit, bias, fault):
    horizon, result = score_forecasts(mean_logit=mean_logit, bias=bias)
    assert horizon.calibration_slope.value == pytest.approx(1, abs=0.1)
    assert f"too {fault} overall" in result.details[0]
    assert "no clear miscalibration" not in result.headline


@pytest.mark.parametrize("patient_count", [1, 9])
def test_too_few_patients_give_no_interval_or_verdict(patient_count):
    horizon, result = score_forecasts(patient_count, 200)
    assert result.grade == "insufficient"
    assert f"only {patient_count} patient" in result.details[0]
    assert msgspec.json.encode(horizon).count(b'"lower":null') == msgspec.json.encode(horizon).count(b'"lower"') > 0


@pytest.mark.parametrize(("mean_logit", "side"), [(-30, "above"), (-8, "above"), (30, "not above")])
def test_too_few_events_give_no_verdict(mean_logit, side):
    horizon, result = score_forecasts(mean_logit=mean_logit)
    assert (result.grade, horizon.scores["model"].auc, horizon.calibration_slope) == ("insufficient", None, None)
    assert f"too few readings are {side} the threshold" in result.details[0]
