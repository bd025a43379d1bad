"""Coverage of the intervals of effects that the priors' main patterns do not describe."""

import numpy as np
import pytest
from networks import cohort

from monro.model.knowledge import Graph
from monro.model.learning.train import train
from monro.model.network import Family, Network, Term
from monro.model.settings import Settings
from monro.model.study import Study
from monro.model.variable import Variable

THERAPIES = ("A", "B", "C", "D")
STUDY = Study(
    (
        Variable("ICP", ("1", "2", "3", "4"), role="outcome", jumps="adjacent"),
        *(Variable(name, ("0", "1"), role="therapy") for name in THERAPIES),
    ),
    graph=Graph(edges=tuple((name, "ICP") for name in THERAPIES)),
)
# Jumps are in the order 1→2, 2→1, 2→3, 3→2, 3→4, 4→3.
BASE_RATES = np.array([0.1, 0.3, 0.1, 0.35, 0.15, 0.3])
TILT = np.array([1.0, -1, 1, -1, 1, -1])
LOG_EFFECTS = {
    "tilt": -0.4 * TILT,
    "one common jump": np.array([0, 0, -0.8, 0, 0, 0]),
    "one rare jump": np.array([0, 0, 0, 0, 0, 1.0]),
    "opposite at low and high": 0.5 * TILT * np.array([1, 1, 0, 0, -1, -1]),
}


def build_network(log_effect):
    """Therapy A has `log_effect`. The others are pure tilts, which pull the shared widths of the prior down."""
    effects = (log_effect, -0.4 * TILT, -0.25 * TILT, 0.2 * TILT)
    terms = [Term((p,), np.exp([np.zeros(6), effect])) for p, effect in enumerate(effects, 1)]
    therapy = Family((Term((), np.array([0.04, 0.1])),))
    return Network(STUDY, (Family((Term((), BASE_RATES), *terms)), *[therapy] * len(THERAPIES)))


def compute_log_errors(log_effect, seed, patient_count=60, records=None):
    """Return the error of A's log rate ratios, and the half-widths of their 95% intervals."""
    observations = cohort(build_network(log_effect), patient_count, 72, records, seed)
    network = train(STUDY, observations, Settings(graph="keep", tendency="off")).network
    lower, upper = np.log(network.families[0].interval(network.joint({"A": "1"}), network.joint({})))
    return (lower + upper) / 2 - log_effect, (upper - lower) / 2


@pytest.mark.parametrize("name", LOG_EFFECTS)
def test_intervals_cover_affected_jumps(name):
    log_effect = LOG_EFFECTS[name]
    errors, half_widths = np.stack([compute_log_errors(log_effect, seed) for seed in range(20)], axis=1)
    is_covered = abs(errors) < half_widths
    assert is_covered[:, log_effect != 0].mean() >= 0.8
    assert is_covered.mean() >= 0.92
    assert half_widths.mean() < 0.55
