import numpy as np
import pytest
from levels_oracle import DRUG, ICP, TINY_STUDY, build_tiny_model
from scipy.linalg import expm
from scipy.optimize import minimize

from monro.model.levels.effect_curves import compute_effect_curve
from monro.model.levels.model import Block
from monro.model.levels.scale import Scale
from monro.model.levels.summary import fit_generators


def compute_transitions(log_rates):
    generator = np.zeros((3, 3))
    generator[*np.transpose(TINY_STUDY.outcome.jump_pairs)] = np.exp(log_rates)
    return expm(generator - np.diag(generator.sum(axis=1)))


def test_fit_generators_recovers_known_generators():
    log_rates = np.log([[0.2, 0.7, 0.1, 1.5], [0.01, 2.0, 0.9, 0.05]])
    counts = np.array([np.diag([0.6, 0.3, 0.1]) @ compute_transitions(row) for row in log_rates])
    assert fit_generators(TINY_STUDY.outcome, counts) == pytest.approx(log_rates, abs=2e-3)


def test_fit_generators_matches_scipy_on_counts_without_exact_generator():
    counts = np.array([[50.0, 6, 4], [7, 15, 3], [4, 2, 9]]) / 100
    expected = minimize(lambda x: -(counts * np.log(compute_transitions(x))).sum(), np.zeros(4), tol=1e-9).x
    assert fit_generators(TINY_STUDY.outcome, counts[None])[0] == pytest.approx(expected, abs=5e-3)


def test_effect_curve_matches_closed_form():
    model = build_tiny_model(run_length=2.0, component_count=1)
    model.parameters[Block("curvature")][:] = 0
    model.parameters[Block("effect", ICP, DRUG)][:] = -0.8, 0  # -4 mmHg after the run length
    model.parameters[Block("time_constants", DRUG)][:2] = np.log([0.5, 3.0])
    times = np.array([0.0, 0.3, 2.0, 5.0, 20.0])
    expected = -4 * np.expm1(-times.clip(max=2) / 0.5) / np.expm1(-2 / 0.5) * np.exp(-(times - 2).clip(0) / 3)
    assert compute_effect_curve(model, DRUG, 1, 25.0, times, 2.0).estimate == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("curvature", [-0.6, 0.0, 0.3])
def test_scale_is_increasing_and_invertible(curvature):
    scale, values = Scale(12.0, 4.0, 1.0), np.array([-1e4, -30, 0, 11.9, 12, 40, 1e4])
    standardized = scale.standardize(values, curvature)
    assert (np.diff(standardized) > 0).all()
    assert standardized[4] == pytest.approx(0, abs=1e-8)
    assert scale.restore(standardized, curvature) == pytest.approx(values, rel=1e-6, abs=1e-6)


def test_scale_boundary_lies_between_rounded_readings():
    assert Scale(12.0, 4.0, 0.1).find_boundary(np.array([0.3, 0.34, -0.3])) == pytest.approx([0.35, 0.35, -0.25])
