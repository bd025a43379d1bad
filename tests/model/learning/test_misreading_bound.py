"""The bound that keeps a misreading table from relabelling states."""

from dataclasses import replace

import numpy as np
import pytest
from networks import cohort, random_network
from scipy.optimize import minimize

from monro.model.forecast.record import Readings
from monro.model.inference.evidence import compile_evidence
from monro.model.learning.parameters import blank_parameters
from monro.model.learning.train import train
from monro.model.model import Model
from monro.model.reading.misreading import MAX_MISREADING_ODDS, explain_bounded_misreading, explain_relabelling
from monro.model.settings import Settings

RELABELLING = np.array([[0.98, 0.02, 0], [0.03, 0.94, 0.03], [0, 0.7, 0.3]])
TRUTH = replace(random_network(1, sizes=(3, 2), parents=1, scale=0.1, misread=0.1), misread={0: RELABELLING})


@pytest.fixture(scope="module")
def observations():
    return cohort(TRUTH, 100, 40, {"V0": Readings(1, misread=RELABELLING)})


@pytest.mark.parametrize("method", ["exact", "gibbs"])
def test_fit_converges_at_bound_when_likelihood_favours_relabelling(observations, method):
    model = train(TRUTH.study, observations, Settings(graph="keep", tendency="off", method=method))
    table = model.network.misread[0]
    assert model.fit.converged
    assert table[2, 1] / table[2, 2] == pytest.approx(MAX_MISREADING_ODDS, abs=0.01)
    assert table.argmax(axis=1).tolist() == [0, 1, 2]
    assert explain_relabelling(model) is None
    assert "V0 that is truly s2 is read as s1 in 44% of readings" in explain_bounded_misreading(model)


@pytest.mark.parametrize("row", [(10, 80, 10), (70, 20, 10), (50, 5, 45), (60, 30, 28)])
def test_m_step_matches_constrained_optimiser(observations, row):
    (misreading,) = blank_parameters(compile_evidence(TRUTH.study, observations), flat=True).misreadings
    odds = misreading._constrain_counts(np.array([(9, 1, 0), row, (0, 1, 9)], float))[1]

    def compute_loss(log_odds):
        logits = np.insert(log_odds, 1, 0)
        return -np.dot(row, logits - np.logaddexp.reduce(logits))

    expected = minimize(compute_loss, [-1, -1], bounds=[(None, np.log(MAX_MISREADING_ODDS))] * 2, tol=1e-12).x
    np.testing.assert_allclose(np.log(odds[[0, 2]] / odds[1]), expected, atol=1e-4)


def test_relabelling_is_reported_with_its_worst_entry():
    assert "V0 that is truly s2 is read as s1 in 70% of readings" in explain_relabelling(Model(TRUTH))
    assert explain_relabelling(Model(random_network(1, misread=0.3))) is None
