"""What `train` and `rates` say of unidentified effects, and what commands say of a relabelling model."""

import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from networks import random_network
from unidentified_cohort import INSEPARABLE, NEVER_GIVEN, NEVER_STOPPED, STUDY, THERAPIES, draw_observations

from monro.cli import main
from monro.model.files.load import load_model
from monro.model.files.model_file import format_model
from monro.model.files.study_file import format_study
from monro.model.model import Model


def run_command(capsys, *arguments):
    assert main(list(map(str, arguments))) == 0
    return capsys.readouterr()


@pytest.fixture
def trained(tmp_path, capsys):
    """The path of a model of the unidentified cohort, and the output of `monro train`."""
    data, study, model = (tmp_path / name for name in ("rows.csv", "study.toml", "model.json"))
    draw_observations().drop(columns=["file", "row"]).to_csv(data, index=False)
    study.write_text(format_study(STUDY))
    return model, run_command(capsys, "train", data, "--study", study, "--out", model, "--tendency", "off")


def test_train_reports_each_finding(trained):
    _, output = trained
    assert output.err.splitlines() == [NEVER_GIVEN, NEVER_STOPPED, INSEPARABLE]
    assert [(entry["variable"], entry["reason"]) for entry in json.loads(output.out)["unidentified"]] == [
        ("Mannitol", "never given"),
        ("Fluids", "never stopped"),
        ("Sedation", "inseparable"),
        ("Ventilation", "inseparable"),
    ]


def test_rates_table_has_placeholders_without_effect(trained, capsys):
    output = run_command(capsys, "rates", trained[0])
    assert NEVER_GIVEN in output.err and "placeholders" in output.err
    table = pd.read_csv(io.StringIO(output.out)).query("variable == 'ICP' and `from` == 'low'")
    identified = table[table["not_estimable"].isna()]
    assert identified[list(THERAPIES)].to_numpy().tolist() == [
        [drain, pair, pair, "off", "on"] for drain in ("off", "on") for pair in ("off", "on")
    ]
    placeholders = table.drop(identified.index)
    assert set(placeholders["rate"]) == set(identified["rate"])
    assert (set(placeholders["lower"]), set(placeholders["upper"])) == ({0}, {np.inf})


@pytest.mark.parametrize(("file_format", "name"), [("table", "rates.csv"), ("causal-hub", "hub.json")])
def test_exports_load_with_identified_rates_unchanged(trained, capsys, tmp_path, file_format, name):
    (tmp_path / name).write_text(run_command(capsys, "rates", trained[0], "--format", file_format).out)
    parents = dict.fromkeys(THERAPIES, "on")
    expected = load_model(trained[0]).network.matrix("ICP", parents | {"Mannitol": "off"}).values
    for state in ("off", "on"):
        matrix = load_model(tmp_path / name, study=STUDY).network.matrix("ICP", parents | {"Mannitol": state})
        np.testing.assert_allclose(matrix.values, expected)


def test_train_summary_has_parameters_and_aic(reference, tmp_path, capsys):
    directory = reference / "msm" / "cav-death"
    options = ("--study", directory / "study.toml", "--prior", "none", "--out", tmp_path / "model.json")
    summary = json.loads(run_command(capsys, "train", directory / "observations.csv", *options).out)
    assert (summary["parameters"], summary["unidentified"]) == (7, [])
    assert summary["aic"] == pytest.approx(2 * 1984.3989 + 2 * 7, abs=0.02)


@pytest.mark.parametrize("arguments", [["rates"], ["forecast", "--target", "V0", "--horizon", "1"]])
def test_loading_a_relabelling_model_warns(tmp_path, capsys, arguments):
    table = np.array([[1, 0, 0], [0.85, 0.15, 0], [0, 0, 1]])
    path = tmp_path / "model.json"
    path.write_bytes(format_model(Model(replace(random_network(0, misread=0.1), misread={0: table}))))
    warning = run_command(capsys, arguments[0], path, *arguments[1:]).err.splitlines()[0]
    assert warning.startswith("This model's misreading table renames its states: V0 that is truly s1 is read as s0")
    assert warning.endswith("Train it again.")
