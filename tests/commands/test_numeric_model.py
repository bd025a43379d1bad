"""The commands on a model of a numeric outcome."""

import io
import json

import pandas as pd
import pytest
from numeric_cohort import STUDY_TOML, fit_numeric_model, fit_rows, simulate_rows

from monro.cli import main
from monro.model.files.model_file import format_model
from monro.model.records.long_table import format_observations
from monro.model.records.observations import from_rows

NEW_ROWS = simulate_rows(2, 16, seed=1)
FORECAST = "forecast model.json --target ICP --horizon 3 "


def write_rows(directory, rows):
    (directory / "rows.csv").write_text(format_observations(from_rows(rows)), "utf-8")


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    """Run a command line beside model.json and rows.csv. Return its output, or its error if it `fails`."""
    (tmp_path / "model.json").write_bytes(format_model(fit_numeric_model()))
    write_rows(tmp_path, NEW_ROWS)
    monkeypatch.chdir(tmp_path)

    def run(line, *, fails=False):
        status, (output, error) = main(line.split()), capsys.readouterr()
        assert status == fails, error
        if fails:
            return error
        return json.loads(output) if output.startswith("{") else pd.read_csv(io.StringIO(output))

    return run


@pytest.fixture
def forecast_risk(run_command):
    return lambda arguments: run_command(FORECAST + arguments)["above"]["at_horizon"]


def test_train_summary_describes_numeric_fit(run_command, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY_TOML)
    summary = run_command("train rows.csv --study study.toml --out new.json")
    assert (summary["outcome"], summary["lag"], summary["method"], summary["patients"]) == ("numbers", 1, "exact", 2)


def test_forecast_distinguishes_readings_within_one_band(forecast_risk):
    lowest, band, highest = (forecast_risk(f"--state ICP={value}") for value in ("21", "20-25", "25"))
    assert lowest < band < highest
    assert highest - lowest > 0.1


def test_forecast_takes_threshold_within_one_band(forecast_risk):
    at_20, at_22, at_25 = (forecast_risk(f"--state ICP=24 --above {cut}") for cut in (20, 22, 25))
    assert at_20 > at_22 + 0.05 > at_25 + 0.1


def test_typed_bound_is_a_reading(forecast_risk):
    assert forecast_risk("--state ICP=>=26") == forecast_risk("--state ICP=>25")
    assert forecast_risk("--state ICP=>17") < forecast_risk("--state ICP=>22") < forecast_risk("--state ICP=>25")
    assert forecast_risk("--earlier ICP=<12@1") < forecast_risk("") < forecast_risk("--earlier ICP=>26@1")


@pytest.mark.parametrize(("reading", "expected"), [("26", False), (">25", False), ("90", True), (">90", True)])
def test_reading_far_beyond_cohort_has_caution(run_command, reading, expected):
    assert run_command(f"{FORECAST} --state ICP={reading}")["cautions"]["reading_taken_for_an_artefact"] is expected


def test_contradictory_history_is_refused(run_command):
    assert "contradict" in run_command(FORECAST + "--earlier Drug=1@3 --earlier Drug=0@2", fails=True)


def test_banded_model_takes_only_bound_within_one_band(run_command, forecast_risk, tmp_path):
    (tmp_path / "model.json").write_bytes(format_model(fit_rows(simulate_rows(5), outcome="bands", graph="keep")))
    assert forecast_risk("--state ICP=>40") == forecast_risk("--state ICP=>25")
    assert "overlaps several states" in run_command(FORECAST + "--state ICP=>17", fails=True)


@pytest.mark.parametrize("horizon", [0, 100])
def test_intervals_contain_estimate(run_command, horizon):
    above = run_command(f"{FORECAST} --horizon {horizon} --state ICP=22 --intervals")["above"]
    lower, upper = above["intervals"]["at_horizon"]
    assert 0 < lower < above["at_horizon"] < upper < 1


@pytest.mark.parametrize("line", [FORECAST, "predict model.json rows.csv"])
def test_horizon_too_long_to_simulate_is_refused(run_command, line):
    assert "at most 5000" in run_command(f"{line} --horizon 1e6", fails=True)


@pytest.mark.parametrize("omitted_variable", [None, "Drug"])
def test_forecast_from_record_equals_predict(run_command, tmp_path, omitted_variable):
    write_rows(tmp_path, [row for row in NEW_ROWS if row[1] != omitted_variable])
    question = "--above 18 --plan Drug=1@0+0.33"
    table = run_command(f"predict model.json rows.csv --horizon 3 {question}").query("patient == 'p01' and time == 9")
    document = run_command(f"{FORECAST} --record rows.csv p01 9 {question}")
    risks = [arm["above"]["at_horizon"] for arm in (document, *document["plans"])]
    assert table["probability"].tolist() == pytest.approx(risks, abs=1e-6)


@pytest.mark.parametrize("omitted_variable", [None, "Drug"])
def test_predict_ignores_later_rows(run_command, tmp_path, omitted_variable):
    rows, line = [row for row in NEW_ROWS if row[1] != omitted_variable], "predict model.json rows.csv --horizon 3"
    write_rows(tmp_path, rows)
    expected = run_command(line).query("time <= 9")
    write_rows(tmp_path, [(*row[:4], row[4] and min(row[4], 9.05), "") for row in rows if row[3] <= 9])
    assert run_command(line)["probability"].tolist() == pytest.approx(expected["probability"].tolist(), abs=1e-9)


def test_causal_hub_export_has_same_rates(run_command, tmp_path):
    (tmp_path / "hub.json").write_text(json.dumps(run_command("rates model.json --format causal-hub")))
    keys = ["variable", "from", "to", "ICP", "Drug", "Inert"]
    exported, original = (run_command(f"rates {name}").sort_values(keys) for name in ("hub.json", "model.json"))
    assert set(original.columns) == {*keys, "rate", "lower", "upper"}
    assert exported["rate"].tolist() == pytest.approx(original["rate"].tolist(), rel=1e-4)


def test_validate_finds_skill_on_new_patients(run_command, tmp_path):
    write_rows(tmp_path, simulate_rows(20, 24, seed=2))
    (horizon,) = run_command("validate rows.csv --model model.json --horizon 1")["horizons"]
    assert horizon["brier_skill"]["value"] > 0.25
