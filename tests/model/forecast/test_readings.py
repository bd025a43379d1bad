"""Typed values are readings, and the answers are about later readings."""

from math import isnan

import numpy as np
import pytest
from networks import dense_generator, joint_states, random_network
from scipy.integrate import quad_vec
from scipy.linalg import expm

from monro.components.forecast_words import above_words
from monro.model.demo.severity import severity_network
from monro.model.errors import InputError
from monro.model.forecast import generator
from monro.model.forecast.draws import draw
from monro.model.forecast.drivers import drivers
from monro.model.forecast.occupancy import occupancy
from monro.model.forecast.outlook import outlook
from monro.model.forecast.ranges import estimate_ranges, ranges
from monro.model.forecast.scenario import Entry, Scenario
from monro.model.forecast.threshold import Threshold, check_band_edge, resolve_threshold
from monro.model.model import Model
from monro.model.variable import Variable

NETWORK = random_network(1, misread=0.15)
MODEL, STATES, GENERATOR = Model(NETWORK), joint_states(NETWORK), dense_generator(NETWORK)
EMISSION = NETWORK.misread[0][STATES[:, 0]]
PRESSURE = Variable("ICP", ("low", "middle", "high"), unit="mmHg", cuts=(15, 25))


@pytest.mark.parametrize(("is_simulated", "tolerance"), [(False, 1e-7), (True, 0.012)])
def test_answers_match_dense_posterior_and_emission(is_simulated, tolerance, monkeypatch):
    belief = occupancy(MODEL).mixture.weights * EMISSION[:, 1]
    belief, is_below = belief / belief.sum(), STATES[:, 0] < 2
    if is_simulated:
        monkeypatch.setattr(generator, "MOST_ENTRIES", 0)
    usual = outlook(Model(NETWORK), Scenario({"V0": "s1"}, above="s1")).usual
    expected = belief @ expm(2 * GENERATOR) @ EMISSION
    never = (belief * is_below) @ expm(2 * GENERATOR * is_below) * is_below @ (1 - EMISSION[:, 2])
    time_above = quad_vec(lambda time: belief @ expm(time * GENERATOR) @ EMISSION[:, 2], 0, 2)[0]
    assert usual.probabilities[-1] == pytest.approx(expected, abs=tolerance)
    assert usual.answers[:3] == pytest.approx((expected[2], 1 - never, time_above), abs=tolerance)
    assert isnan(usual.answers.recovery)


def test_present_reading_above_threshold_counts_as_ever_above():
    result = outlook(Model(random_network(1, misread=0.15, spread=0.1)), Scenario({"V0": "s2"}, above="s1"))
    assert (result.above_now, result.usual.answers.ever) == (1, 1)
    assert ranges(result).answers[0, 1].tolist() == [1, 1]


@pytest.mark.parametrize("is_earlier", [False, True])
def test_measurement_weights_hidden_variable_by_its_table(is_earlier):
    model = Model(severity_network())
    study, (hidden,) = model.study, model.study.hidden
    measurement, scope = hidden.measurements[0], (study.index(hidden.name),)
    prior = occupancy(model).mixture.to_array(study.shape, scope)
    expected = prior * model.network.measured[measurement.name][:, 0]
    value = measurement.name, measurement.states[0]
    result = outlook(model, Scenario(earlier=(Entry(*value, 0),)) if is_earlier else Scenario(dict([value])))
    assert result.start.mixture.to_array(study.shape, scope) == pytest.approx(expected / expected.sum())
    change = result.usual.answers.at - outlook(model, Scenario()).usual.answers.at
    assert [driver.change for driver in drivers(result)[0]] == pytest.approx([change], abs=1e-3)


@pytest.mark.parametrize(
    ("above", "expected"), [(None, (1, 15)), ("middle", (2, 25)), (25, (2, 25)), (22.0, (2, 22)), (40, (3, 40))]
)
def test_resolve_threshold_keeps_number_and_first_state_above(above, expected):
    assert resolve_threshold(PRESSURE, above) == expected


def test_threshold_inside_band_is_worded_but_refused_by_banded_model():
    assert above_words(PRESSURE, Threshold(2, 22)) == "above 22 mmHg"
    with pytest.raises(InputError, match=r"fitted to bands\. Use one of: 15, 25"):
        check_band_edge(PRESSURE, Threshold(2, 22))


def test_long_horizon_interval_matches_solving_each_draw():
    network = random_network(0, scale=1.5, spread=0.05)
    is_above = joint_states(network)[:, 0] >= 1
    risks = [expm(400 * dense_generator(draw(network, index)))[0] @ is_above for index in range(200)]
    bounds = ranges(outlook(Model(network), Scenario({"V0": "s2"}, horizon=400)))
    assert bounds.answers[0, 0] == pytest.approx(np.quantile(risks, [0.025, 0.975]), abs=0.005)


@pytest.mark.parametrize(
    ("options", "reason"), [({}, "no uncertainty"), ({"scale": 1000, "spread": 0.1}, "changes state too often")]
)
def test_missing_ranges_have_reason(options, reason):
    assert reason in estimate_ranges(outlook(Model(random_network(0, **options)), Scenario({"V0": "s2"}))).reason
