from itertools import product

import numpy as np
import pytest
from levels_oracle import DRUG, DenseModel, build_tiny_model, compile_batches, list_rows
from scipy.special import comb

from monro.model.inference.tables import likelihoods
from monro.model.learning.parameters import blank_parameters
from monro.model.levels.hidden_paths import sample_paths
from monro.model.levels.kernels.effects import UNIT_COUNT
from monro.model.levels.likelihood import evaluate_likelihood
from monro.model.levels.model import Grid
from monro.model.records.observations import from_rows

SWITCH_TIMES = (0.6, 2.4, 3.1)
READINGS = {0.0: "22", 1.0: ">24", 2.0: "mid", 2.9: "95", 4.0: "13"}
INTERVALS = {0.0: (21.5, 22.5), 1.0: (24.5, np.inf), 2.0: (15.5, 20.5), 2.9: (94.5, 95.5), 4.0: (12.5, 13.5)}


def list_point_rows(patient, readings, states):
    """Return rows for {time: reading} and for point readings {time: state} of the drug."""
    series = {"ICP": readings, "Drug": states}.items()
    return [(patient, name, text, time, None, "") for name, values in series for time, text in values.items()]


def draw_paths(model, evidence, batches):
    tables = likelihoods(blank_parameters(evidence, flat=False).network(), evidence.values)
    sample_paths(model, batches, evidence.layouts, tables, np.random.default_rng(0))


def test_log_likelihood_matches_dense_matrices():
    model = build_tiny_model()
    rows = list_rows(READINGS, SWITCH_TIMES, 4.0, "a") + list_rows({0.0: "9", 1.5: "<12"}, (), 2.0, "b")
    expected = [
        DenseModel(model).run_filter(INTERVALS, SWITCH_TIMES, 4.0, is_fit=True)[0],
        DenseModel(model).run_filter({0.0: (8.5, 9.5), 1.5: (-np.inf, 11.5)}, (), 2.0, is_fit=True)[0],
    ]
    evaluation = evaluate_likelihood(model, compile_batches(model, from_rows(rows))[1])
    assert evaluation.log_likelihood.sum(axis=1) == pytest.approx(expected, abs=0.01)  # rates are interpolated


def test_likelihoods_of_exclusive_readings_sum_to_that_of_any_reading():
    model, texts = build_tiny_model(), ("<=12", "13", "14", "15", "mid", "high", "low|mid|high")
    rows = [row for k, text in enumerate(texts) for row in list_rows({0.0: "22", 2.0: text}, (0.6,), 2.0, str(k))]
    evaluation = evaluate_likelihood(model, compile_batches(model, from_rows(rows))[1])
    *parts, total = np.exp(evaluation.log_likelihood.sum(axis=1))
    assert sum(parts) == pytest.approx(total, rel=1e-6)


@pytest.mark.parametrize("is_timed", [True, False])
def test_scores_match_finite_differences(is_timed):
    model = build_tiny_model(component_count=3 if is_timed else 1)
    rows = list_point_rows("a", READINGS, {0.0: "0", 2.0: "1", 4.0: "0"})
    rows = list_rows(READINGS, SWITCH_TIMES, 4.0, "a") if is_timed else rows
    rows += [("b", "Drug", "1", 0.0, 1.0, ""), ("b", "Drug", "0", 1.0, 2.0, "")]
    evidence, batches = compile_batches(model, from_rows(rows + list_point_rows("b", {0.0: "27", 1.0: "19"}, {})))
    draw_paths(model, evidence, batches)

    def compute_log_likelihood(step):
        return evaluate_likelihood(model.with_vector(model.vector + step), batches).log_likelihood.sum(axis=1)

    steps = 1e-6 * np.eye(len(model.vector))
    expected = np.transpose([compute_log_likelihood(step) - compute_log_likelihood(-step) for step in steps]) / 2e-6
    assert evaluate_likelihood(model, batches).scores == pytest.approx(expected, abs=1e-5)


def enumerate_paths(step_count, has_phases):
    """Yield the (states, phases, multiplicity) that start in state 0 and end in state 1."""
    for states in ((0, *middle, 1) for middle in product((0, 1), repeat=step_count - 2)):
        if not has_phases:
            yield states, (-1,) * step_count, 1
            continue
        for later_units in product(range(UNIT_COUNT + 1), repeat=step_count - 1):
            units, is_on = np.array([0, *later_units]), np.array(states[:-1]) == 1
            switchable = np.where(is_on, UNIT_COUNT - units[:-1], units[:-1])
            if multiplicity := comb(switchable, np.where(is_on, 1, -1) * np.diff(units)).prod():
                yield states, tuple(units), multiplicity


@pytest.mark.parametrize("has_phases", [False, True])
def test_sampled_path_frequencies_match_enumeration(has_phases):
    model = build_tiny_model(grid=Grid(0.6, 5, 1, 1), run_length=1.0 * has_phases, component_count=1)
    step_count, sample_count = 5, 4000  # steps begin at 0, 0.25, 0.5, 0.75 and 1

    def compile_copies(count):
        readings, states = {0.0: "23", 0.5: "17", 1.0: "15"}, {0.0: "0", 1.0: "1"}
        rows = [row for k in range(count) for row in list_point_rows(f"{k:04}", readings, states)]
        return compile_batches(model, from_rows(rows))

    states, phases, multiplicities = map(np.array, zip(*enumerate_paths(step_count, has_phases), strict=True))
    _, (batch,) = compile_copies(len(states))
    batch.states[:, DRUG], batch.phases[:, DRUG] = states.ravel(), phases.ravel()
    weights = multiplicities * np.exp(evaluate_likelihood(model, [batch]).log_likelihood.sum(axis=1))

    evidence, batches = compile_copies(sample_count)
    draw_paths(model, evidence, batches)
    drawn = np.vstack([np.column_stack([one.states[:, DRUG], one.phases[:, DRUG]]) for one in batches])
    paths = np.stack([states, phases], axis=-1)
    counts = (drawn.reshape(sample_count, 1, step_count, 2) == paths).all(axis=(2, 3)).sum(axis=0)
    expected = sample_count * weights / weights.sum()
    assert counts.sum() == sample_count
    assert (abs(counts - expected) < 4 * np.sqrt(expected) + 1).all()
