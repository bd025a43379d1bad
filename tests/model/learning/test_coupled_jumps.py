"""Fits to records in which one therapy starts and stops with another."""

import numpy as np
import pandas as pd
import pytest
from networks import cohort

from monro.model.forecast.record import Readings
from monro.model.inference.coupling import find_following_jumps
from monro.model.inference.evidence import compile_evidence
from monro.model.knowledge import Graph
from monro.model.learning.train import train
from monro.model.network import Family, Network, Term
from monro.model.settings import Settings
from monro.model.study import Study
from monro.model.variable import Variable

ICP = Variable("ICP", ("1", "2", "3"), role="outcome", jumps="adjacent", misread="adjacent")
STUDY = Study(
    (ICP, Variable("A", ("0", "1"), role="therapy"), Variable("B", ("0", "1"), role="therapy")),
    graph=Graph(edges=(("ICP", "A"), ("ICP", "B"), ("A", "ICP"), ("B", "ICP"))),
)
THERAPY = Family((Term((0,), np.array([[0.01, 0.1], [0.08, 0.05], [0.3, 0.02]])),))
NO_EFFECT = Term((2,), np.ones((2, 4)))
ICP_RATES = Term((1,), np.array([[0.1, 0.3, 0.12, 0.3], [0.07, 0.4, 0.08, 0.4]]))
TRUTH = Network(STUDY, (Family((ICP_RATES, NO_EFFECT)), THERAPY, THERAPY))
DURATION_HOURS = 96


@pytest.fixture(scope="module")
def observations():
    return cohort(TRUTH, 100, DURATION_HOURS, {"ICP": Readings(2)})


def copy_therapy(observations, lag_hours=0.0, patient_share=1.0):
    """Return the observations with B replaced by A, `lag_hours` later, in a share of the patients."""
    is_copied = pd.factorize(observations["patient"])[0] < 100 * patient_share
    copied = observations[is_copied & (observations["variable"] == "A")].assign(variable="B")
    for column in ("start", "end"):
        copied[column] = np.minimum(copied[column] + lag_hours * (copied[column] > 0), DURATION_HOURS)
    unchanged = observations[~is_copied | (observations["variable"] != "B")]
    return pd.concat([unchanged, copied[copied["end"] > copied["start"]]], ignore_index=True)


def test_independent_therapies_have_no_following_jumps(observations):
    assert not find_following_jumps(compile_evidence(STUDY, observations)).any()


@pytest.mark.parametrize(
    ("lag_hours", "patient_share", "method"),
    [(0, 1, "exact"), (0, 1, "gibbs"), (0, 0.7, "exact"), (1 / 60, 1, "exact"), (0.75, 1, "exact")],
)
def test_copied_therapy_leaves_rates_near_truth(observations, lag_hours, patient_share, method):
    settings = Settings(graph="keep", tendency="off", method=method, max_iterations=300)
    model = train(STUDY, copy_therapy(observations, lag_hours, patient_share), settings)
    assert model.fit.converged
    assert model.fit.log_likelihood is None
    for state in "01":
        joint = TRUTH.joint({"A": state, "B": state})
        log_ratios = np.log(model.network.families[0].rates(joint) / TRUTH.families[0].rates(joint))
        assert abs(log_ratios).max() < 0.5
    assert model.network.matrix("A", {"ICP": "3"}).values[0, 1] == pytest.approx(0.3, rel=0.3)
    expected = [("A", "B"), ("B", "A")] if (lag_hours, patient_share) == (0, 1) else []
    assert [(finding.variable, finding.other) for finding in model.fit.unidentified] == expected
