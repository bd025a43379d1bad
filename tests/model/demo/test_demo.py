import numpy as np
import pytest

from monro.model.demo import demo_cohort, demo_model
from monro.model.demo.assumed import DRAINAGE, HYPEROSMOLAR, MANNITOL, SEDATION, assumed_network
from monro.model.demo.physiology import EFFECTS, KNEE_MMHG, compute_icp
from monro.model.files.study_file import builtin_study
from monro.model.forecast.occupancy import occupancy
from monro.model.levels.cohort import prepare_cohort
from monro.model.levels.effect_curves import compute_effect_curve
from monro.model.levels.train import compute_fingerprint
from monro.model.model import Model

REMEDY = "Run `python -m monro.model.demo`."


def test_the_model_was_fitted_to_the_cohort_as_it_is_drawn_today():
    model = demo_model()
    assert (model.origin, model.synthetic, model.fit.converged) == ("learned", True, True)
    assert model.study.without_tendencies().with_edges(()) == builtin_study(), REMEDY
    assert model.fit.cohort.fingerprint == compute_fingerprint(prepare_cohort(builtin_study(), demo_cohort())), REMEDY


@pytest.mark.parametrize("name", [DRAINAGE, HYPEROSMOLAR, MANNITOL, SEDATION])
def test_fitted_therapy_effect_matches_physiology(name):
    model, (mmhg, onset_hours, washout_hours, dose_minutes) = demo_model(), EFFECTS[name]
    times, load, duration = np.array([2.0, 4.0]), np.array(KNEE_MMHG + 5), dose_minutes / 60 or np.inf
    shares = np.exp((duration / 2 - times) / washout_hours) if dose_minutes else 1 - np.exp(-times / onset_hours)
    expected = compute_icp(load + mmhg[1] * shares) - compute_icp(load)
    curve = compute_effect_curve(model.levels, model.study.index(name), 1, float(compute_icp(load)), times, duration)
    assert curve.estimate == pytest.approx(expected, rel=0.25, abs=0.5)


def test_the_assumed_rates_give_the_documented_time_in_each_band():
    network = assumed_network()
    shares = occupancy(Model(network)).mixture.to_array(network.study.shape, (0,))
    assert shares == pytest.approx([0.76, 0.14, 0.05, 0.05], abs=0.015)
