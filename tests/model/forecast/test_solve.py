from math import inf, isnan

import numpy as np
import pytest
from networks import dense_generator, dense_initial, joint_states, random_network
from scipy.integrate import quad_vec
from scipy.linalg import expm
from scipy.optimize import brentq

from monro.model.forecast import krylov
from monro.model.forecast.backward import solve_backward_equation
from monro.model.forecast.holds import Hold
from monro.model.forecast.mixture import Mixture
from monro.model.forecast.question import Question
from monro.model.forecast.sampled import sampled_forecast
from monro.model.forecast.solve import DISPLAY, forecast
from monro.model.forecast.threshold import Threshold

PLAN = (Hold(1, 1, 0.4, 1.3), Hold(1, 0, 1.3, 1.3), Hold(2, None, 0, 2.2))


def start_of(network):
    return Mixture(joint_states(network), dense_initial(network))


def dense(network, first, time, planned, kept=True):
    """The distribution at `time`, with or without `PLAN`, of the courses that stay in the `kept` joint states."""
    states = joint_states(network)
    stages = [(0, 0.4, None, [2]), (0.4, 1.3, 1, [1, 2]), (1.3, 2.2, 0, [2]), (2.2, inf, None, [])]
    distribution = first * kept
    for start, end, therapy, held in stages if planned else [(0, inf, None, [])]:
        if start < time:
            if therapy is not None:
                moved = np.where(np.arange(states.shape[1]) == 1, therapy, states)
                distribution = distribution @ (moved[:, None] == states).all(axis=-1)
            distribution = distribution @ expm((min(end, time) - start) * dense_generator(network, held) * kept) * kept
    return distribution


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("planned", [False, True])
def test_every_answer_matches_the_dense_exponential(seed, planned):
    network = random_network(seed, [(4, 2, 3), (3, 3, 2, 2)][seed % 2])
    first, outcome = dense_initial(network), joint_states(network)[:, 0]
    above = outcome >= 2
    result = forecast(network, start_of(network), Question(0, Threshold(2), 3.0, 40.0), PLAN * planned)
    for k in (0, 7, 30, -1):
        expected = np.bincount(outcome, dense(network, first, result.times[k], planned))
        assert result.probabilities[k] == pytest.approx(expected, abs=1e-8)
    assert result.times[-1] == pytest.approx(3)
    assert result.answers.at == pytest.approx(dense(network, first, 3, planned)[above].sum(), abs=1e-8)
    assert result.answers.ever == pytest.approx(1 - dense(network, first, 3, planned, ~above).sum(), abs=1e-8)
    median = brentq(lambda t: dense(network, first, t, planned, above).sum() - first[above].sum() / 2, 1e-6, 40)
    assert result.answers.recovery == pytest.approx(median, rel=2e-3)
    if seed < 2:
        time, _ = quad_vec(lambda t: dense(network, first, t, planned)[above].sum(), 0, 3, points=[0.4, 1.3, 2.2])
        assert result.answers.time_above == pytest.approx(time, abs=1e-8)


@pytest.mark.parametrize("scale", [1e-4, 0.5, 30, 1000])
@pytest.mark.parametrize("sizes", [(2, 2), (3, 2, 2), (4, 3, 3, 2, 2, 2)])
def test_slow_and_stiff_rates_are_exact(scale, sizes):
    network = random_network(1, sizes, scale=scale)
    result = forecast(network, start_of(network), Question(len(sizes) - 1, Threshold(1), 48.0))
    expected = dense_initial(network) @ expm(48 * dense_generator(network))
    assert result.courses == 0
    assert result.probabilities[-1] == pytest.approx(np.bincount(joint_states(network)[:, -1], expected), abs=1e-8)


def test_the_display_tolerance_is_met_with_room_to_spare():
    network, question = random_network(2, (4, 2, 3, 3, 2, 2, 3)), Question(0, Threshold(2), 24.0)
    fine, coarse = (forecast(network, start_of(network), question, PLAN, *extra) for extra in ((), (DISPLAY,)))
    assert coarse.probabilities == pytest.approx(fine.probabilities, abs=1e-4)
    assert coarse.answers == pytest.approx(fine.answers, abs=1e-3)


@pytest.mark.parametrize("planned", [False, True])
def test_simulation_agrees_with_the_exact_forecast(planned):
    network, question = random_network(3, (4, 2, 3), scale=0.2), Question(0, Threshold(1), 2.0, 40.0)
    exact = forecast(network, start_of(network), question, PLAN * planned)
    sampled = sampled_forecast(network, start_of(network), question, PLAN * planned)
    assert exact.answers.recovery > question.horizon
    assert sampled.answers == pytest.approx(exact.answers, rel=0.03)
    curves = [np.interp(sampled.times, exact.times, curve) for curve in exact.probabilities.T]
    assert sampled.probabilities == pytest.approx(np.transpose(curves), abs=0.01)


@pytest.mark.parametrize("planned", [False, True])
def test_backward_equation_matches_dense_exponential_from_every_state(planned):
    network, horizons, values = random_network(5, (2, 3, 4)), [0, 0.4, 1.0, 1.3, 2.0, 3.0, 5.0], np.array([0.1, 0.7])
    states = joint_states(network)
    expected = [dense(network, np.eye(len(states)), time, planned) @ values[states[:, 0]] for time in horizons]
    solved = solve_backward_equation(network, 0, values, horizons, PLAN * planned, 1e-11)
    assert solved.reshape(len(horizons), -1) == pytest.approx(np.array(expected), abs=1e-8)


def test_nobody_recovers_who_is_not_above_or_is_held_there():
    network, question = random_network(0), Question(0, Threshold(1), 2.0)
    below = Mixture(np.zeros((1, 3), int), np.ones(1))
    assert isnan(forecast(network, below, question).answers.recovery)
    assert forecast(network, below, question, [Hold(0, 2)]).answers == pytest.approx((1, 1, 2, inf))
    assert forecast(network, below, question._replace(horizon=0.0)).probabilities[-1].tolist() == [1, 0, 0]


def test_too_much_work_or_too_many_states_fall_back_on_simulation(monkeypatch):
    large = random_network(0, (3,) * 30)
    assert forecast(large, Mixture(np.zeros((1, 30), int), np.ones(1)), Question(0, Threshold(1), 2.0)).courses > 5000
    monkeypatch.setattr(krylov, "MOST_WORK", 0)
    assert forecast(random_network(0), start_of(random_network(0)), Question(0, Threshold(1), 2.0)).courses > 5000
