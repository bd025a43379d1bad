import numpy as np
import pytest
from networks import dense_initial, joint_states, random_network

from monro.model.forecast.draws import draw
from monro.model.forecast.holds import Hold
from monro.model.forecast.mixture import Mixture
from monro.model.forecast.outlook import outlook
from monro.model.forecast.question import Question
from monro.model.forecast.ranges import ranges
from monro.model.forecast.reweight import reweighted_answers
from monro.model.forecast.scenario import Order, Plan, Scenario
from monro.model.forecast.sensitivity import linear_answers
from monro.model.forecast.solve import forecast
from monro.model.forecast.threshold import Threshold
from monro.model.model import Model

PLANS = [(), (Hold(2, None, 0, 1), Hold(1, 1, 0.5, 2.5), Hold(1, 0, 2.5, 2.5))]


@pytest.mark.parametrize(("seed", "horizon"), [(0, 3.0), (1, 3.0), (2, 12.0)])
def test_both_methods_follow_solving_each_draw(seed, horizon):
    network, question = random_network(seed, (4, 2, 3), spread=0.05), Question(0, Threshold(2), horizon, 48.0)
    start = Mixture(joint_states(network), dense_initial(network))

    def solve(one):
        return [forecast(one, start, question, holds).answers for holds in PLANS]

    solved = np.array([solve(draw(network, k)) for k in range(15)]).transpose(1, 2, 0)
    for method, allowed in ((linear_answers, 0.1), (reweighted_answers, 0.35)):
        drawn = np.array([method(network, start, question, *plan) for plan in zip(PLANS, solve(network), strict=True)])
        assert ((drawn[..., :15] - solved).std(axis=-1) < allowed * solved.std(axis=-1) + 2e-4).all()


def test_a_plan_that_is_long_over_makes_no_difference_under_any_draw():
    scenario = Scenario({"V0": "s2"}, horizon=48, plans=(Plan((Order("V1", "s1", 0, 1),)),))
    bounds = ranges(outlook(Model(random_network(0, spread=0.1)), scenario))
    assert np.ptp(bounds.answers[0, 0]) > 0.05
    assert bounds.differences[1, 0] == pytest.approx([0, 0], abs=2e-3)


def test_very_uncertain_rates_give_wide_ranges_that_stay_within_bounds():
    lower, upper = ranges(outlook(Model(random_network(0, spread=5)), Scenario({"V0": "s2"}))).answers[0].T
    assert 0 <= lower[0] < 0.05
    assert 0.95 < upper[0] <= 1
    assert upper[2] <= 2


@pytest.mark.parametrize(
    "network",
    [random_network(0), random_network(0, scale=1000, spread=0.1), random_network(0, (3,) * 20, scale=0.02, spread=3)],
    ids=["certain", "flickering", "large and vague"],
)
def test_where_no_range_can_be_had_there_is_none(network):
    assert ranges(outlook(Model(network), Scenario({"V0": "s2"}))) is None
