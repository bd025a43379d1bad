import numpy as np
import pytest
from networks import cohort, dense_generator, random_network
from scipy.linalg import expm

from monro.model.errors import InputError
from monro.model.evaluation.pair import score_pair
from monro.model.forecast.record import Readings
from monro.model.model import Model

NETWORKS = [random_network(seed, (3,), parents=0) for seed in (0, 1)]


def test_scores_are_the_chains_transition_probabilities():
    rows = cohort(NETWORKS[0], 12, 6.0, {"V0": Readings(2)})
    scores = score_pair(list(map(Model, NETWORKS)), NETWORKS[0].study, rows)
    states = rows["value"].str[1].astype(int).to_numpy().reshape(12, 4)
    logs = [np.log(expm(2 * dense_generator(network))[states[:, :-1], states[:, 1:]]) for network in NETWORKS]
    assert scores.readings == 36
    assert scores.models == pytest.approx(np.mean(logs, axis=(1, 2)), abs=1e-4)
    assert scores.margin == pytest.approx(1.96 * (logs[0] - logs[1]).mean(axis=1).std() / np.sqrt(12), rel=0.15)
    assert scores.baseline == pytest.approx(np.log(np.bincount(states.ravel()) / 48)[states[:, 1:]].mean())


def test_a_cohort_without_repeated_readings_is_refused():
    with pytest.raises(InputError, match="too few repeated readings"):
        score_pair(list(map(Model, NETWORKS)), NETWORKS[0].study, cohort(NETWORKS[0], 9, 6.0))
