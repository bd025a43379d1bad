import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numeric_cohort import (
    DRUG_EFFECT_MMHG,
    DRUG_TIME_CONSTANT_HOURS,
    STUDY_TOML,
    fit_numeric_model,
    fit_rows,
    simulate_rows,
)

from monro.model.errors import InputError, ModelWarning
from monro.model.files.model_file import format_model
from monro.model.forecast.outlook import outlook
from monro.model.forecast.scenario import Order, Plan, Scenario
from monro.model.learning.preview import preview
from monro.model.learning.resurvey import cohort_statistics
from monro.model.levels.effect_curves import compute_effect_curve
from monro.model.records.observations import from_rows
from monro.model.unidentified import explain_all_unidentified

ROWS = simulate_rows(12, 24)
PATIENTS = sorted({row[0] for row in ROWS})


def forecast_risk(model, reading=24.0):
    return outlook(model, Scenario({"ICP": reading}, horizon=4)).usual.answers.at


def drop_variable(rows, name):
    return [row for row in rows if row[1] != name]


def convert_readings(rows, convert):
    return [(*row[:2], convert(float(row[2])), *row[3:]) if row[1] == "ICP" else row for row in rows]


def list_drug_readings(rows):
    """Return `rows` with the drug's intervals replaced by readings every 2 hours, which leave its path open."""
    return drop_variable(rows, "Drug") + [
        (patient, name, state, time, None, "")
        for patient, name, state, start, end, _ in rows
        for time in range(0, 24, 2)
        if name == "Drug" and start <= time < end
    ]


@pytest.fixture(scope="module")
def small_model():
    return fit_rows(ROWS)


@pytest.mark.parametrize(("name", "full_effect"), [("Drug", DRUG_EFFECT_MMHG), ("Inert", 0.0)])
def test_fit_recovers_effect_curve(name, full_effect):
    model, times = fit_numeric_model(), np.array([1.0, 4.0])
    curve = compute_effect_curve(model.levels, model.study.index(name), 1, 21.0, times)
    expected = full_effect * -np.expm1(-times / DRUG_TIME_CONSTANT_HOURS)
    assert model.fit.converged
    assert curve.estimate == pytest.approx(expected, abs=0.8)
    assert (curve.lower < expected).all() and (expected < curve.upper).all()


def test_graph_search_adds_no_edge_between_independent_therapies():
    assert set(fit_numeric_model().study.graph.present) == set(fit_numeric_model().study.graph.required)


def test_preview_favors_true_edge_and_not_inert_one():
    edges = [("ICP", "Drug"), ("Drug", "ICP"), ("ICP", "Inert"), ("Inert", "ICP")]
    model = fit_rows(simulate_rows(), STUDY_TOML.replace("required", "edges"), graph="keep")
    statistics = cohort_statistics(model, from_rows(simulate_rows()))
    without_drug, without_inert = (
        preview(model, statistics, model.study.with_edges([edge for edge in edges if edge != (name, "ICP")]))
        for name in ("Drug", "Inert")
    )
    assert without_drug.log_bayes_factor < -10 < 0 < without_inert.log_bayes_factor
    off, on = (without_drug.network.matrix("ICP", {"Inert": state}).values for state in "01")
    assert on == pytest.approx(off, rel=0.5)


@pytest.mark.parametrize(("factor", "offset"), [(1e-3, 0), (1e6, 0), (0.01, 7.2), (1, -100)])
def test_forecast_is_invariant_to_unit_of_outcome(small_model, factor, offset):
    def convert_unit(value):
        return f"{offset + factor * value:.10g}"

    study = STUDY_TOML.replace("15, 20, 25", ", ".join(map(convert_unit, (15, 20, 25))))
    model = fit_rows(convert_readings(ROWS, convert_unit), study)
    assert forecast_risk(model, float(convert_unit(24))) == pytest.approx(forecast_risk(small_model), abs=0.005)


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param(convert_readings(ROWS, lambda x: ">24" if x > 24 else "<=15" if x < 16 else str(x)), id="bounds"),
        pytest.param(ROWS + [(patient, "ICP", "1e9", 25.0, None, "") for patient in PATIENTS[:3]], id="artefacts"),
        pytest.param(ROWS + convert_readings(ROWS, lambda x: f"{x + 1:g}")[:48], id="two probes"),
        pytest.param([*ROWS, ("y", "ICP", "12", 0.0, None, ""), ("z", "Drug", "1", 3.0, None, "")], id="single rows"),
        pytest.param(list_drug_readings(ROWS), id="therapy readings"),
    ],
)
def test_forecast_is_robust_to_form_of_rows(small_model, rows):
    assert forecast_risk(fit_rows(rows)) == pytest.approx(forecast_risk(small_model), abs=0.08)


def test_fit_ignores_row_dated_a_year_late(small_model):
    with pytest.warns(ModelWarning, match="patient p03"):
        model = fit_rows([*ROWS, ("p03", "ICP", "15", 8766.0, None, "")])
    assert model.levels.vector == pytest.approx(small_model.levels.vector)


def test_interval_ending_months_late_does_not_define_typical_patient(small_model):
    rows = [("z", "ICP", str(28 + time % 3), time, None, "") for time in range(25)]
    rows += [("z", name, "0", 0.0, 2000.0, "") for name in ("Drug", "Inert")]
    model = fit_rows(ROWS + rows, graph="keep")
    risk, expected = (outlook(one, Scenario(horizon=0)).usual.answers.at for one in (model, small_model))
    assert risk == pytest.approx(expected, abs=0.15)


def test_fit_raises_without_two_readings_of_one_patient():
    with pytest.raises(InputError, match="no patient has two readings of ICP"):
        fit_rows([row for row in ROWS if row[1] != "ICP" or row[3] == 0])


def test_fit_separates_misreading_from_jumps():
    rng, switch_probability, misread_probability = np.random.default_rng(0), 0.05, 0.12
    states = (rng.random((30, 37)) < switch_probability).cumsum(axis=1) + rng.integers(2, size=(30, 1))
    readings = (states + (rng.random(states.shape) < misread_probability)) % 2
    rows = [(f"p{k:02}", "Pupils", "ab"[state], time, None, "") for (k, time), state in np.ndenumerate(readings)]
    pupils_toml = '[variables.Pupils]\nstates = ["a", "b"]\nmisread = "adjacent"'
    model = fit_rows(simulate_rows() + rows, STUDY_TOML + pupils_toml, graph="keep")
    assert -model.network.matrix("Pupils", {}).values.diagonal() == pytest.approx(switch_probability, abs=0.025)
    exact = fit_rows(rows, pupils_toml, method="exact", tendency="off")
    assert model.network.misread[3] == pytest.approx(exact.network.misread[0], abs=0.03)


def test_sampled_fit_at_iteration_limit_is_not_converged():
    assert not fit_rows(list_drug_readings(ROWS), max_iterations=3).fit.converged


@pytest.mark.parametrize(
    ("drug_rows", "reason"),
    [
        ([(patient, "Drug", "0", 0.0, 24.0, "") for patient in PATIENTS], "never given"),
        ([(patient, "Drug", "1", 0.0, 24.0, "") for patient in PATIENTS], "never stopped"),
        ([(row[0], "Drug", *row[2:]) for row in ROWS if row[1] == "Inert"], "cannot be told apart"),
    ],
)
def test_unidentified_therapy_is_reported_and_has_bounded_rates(drug_rows, reason):
    model = fit_rows(drop_variable(ROWS, "Drug") + drug_rows)
    plans = tuple(Plan((Order("Drug", state),)) for state in "01")
    assert reason in " ".join(explain_all_unidentified(model))
    assert any(arm.unidentified for arm in outlook(model, Scenario({"ICP": 24.0}, plans=plans)).arms)
    assert abs(model.network.matrix("Drug", {"ICP": "20-25"}).values).max() < 2


def test_constraint_against_true_effect_removes_it_and_is_reported():
    constraint = 'constraints = [{ parent = "Drug", state = "1", child = "ICP", never = "lowers", jumps = "up" }]'
    model = fit_rows(ROWS, constraint + STUDY_TOML)
    assert compute_effect_curve(model.levels, 1, 1, 20.0, np.array([1.0, 4.0])).estimate.min() > -0.05
    assert {(override.parent, override.child) for override in model.fit.overrides} == {("Drug", "ICP")}


@pytest.mark.parametrize("settings", [{"outcome": "bands"}, {"rates": "table"}])
def test_settings_for_bands_give_no_levels(settings):
    assert fit_rows(ROWS, max_iterations=3, **settings).levels is None


def test_sampled_fit_is_independent_of_row_order_and_thread_count(tmp_path):
    rows = list_drug_readings(simulate_rows(30, 24))  # enough steps for two batches
    from_rows(rows).sample(frac=1, random_state=0).to_parquet(tmp_path / "rows.parquet")
    script = (
        "import sys, pandas, numeric_cohort; from monro.model.files.model_file import format_model;"
        "rows = pandas.read_parquet(sys.argv[1]).iloc[:, :6].itertuples(index=False);"
        "sys.stdout.buffer.write(format_model(numeric_cohort.fit_rows(rows)))"
    )
    environment = os.environ | {"NUMBA_NUM_THREADS": "1", "PYTHONPATH": str(Path(__file__).parents[2])}
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "rows.parquet"], env=environment)
    assert output == format_model(fit_rows(rows))
