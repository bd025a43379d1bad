"""`monro predict`, its agreement with `monro forecast`, and forecasts that depend on unidentified effects."""

import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from networks import cohort, dense_generator, dense_initial, joint_states, random_network
from scipy.linalg import expm

from monro.cli import main
from monro.model.demo.assumed import assumed_network
from monro.model.demo.severity import SEVERITY, severity_cohort, severity_network
from monro.model.files.model_file import format_model
from monro.model.forecast import exceedance
from monro.model.forecast.record import Peaks, Readings
from monro.model.model import CohortSummary, Fit, Model, Unidentified
from monro.model.records.long_table import format_observations
from monro.model.records.observations import from_rows
from monro.model.settings import Settings

NETWORK = random_network(3, scale=0.15, misread=0.1)
READINGS = Readings(2, 0.1, NETWORK.misread[0])
PLANS = "--plan V1=s1@0.5+1 V2=s0 --plan V1=s0 --plan V1=s1@2 --plan V2=s1"
NEVER_GIVEN = (Unidentified("V1", "s1", "never given"),)
NEVER_STOPPED = (Unidentified("V1", "s0", "never stopped"),)
INSEPARABLE = tuple(Unidentified(a, "s1", "inseparable", b, ("s1",)) for a, b in (("V1", "V2"), ("V2", "V1")))


@pytest.fixture
def run_command(tmp_path, capsys):
    """Run a command line in which DATA stands for a file of `rows`. Return the parsed output and standard error."""

    def run(model, rows, line):
        (tmp_path / "model.json").write_bytes(format_model(model))
        if rows is not None:
            (tmp_path / "rows.csv").write_text(format_observations(rows), "utf-8")
        command, *arguments = line.replace("DATA", str(tmp_path / "rows.csv")).split()
        status, printed = main([command, str(tmp_path / "model.json"), *arguments]), capsys.readouterr()
        if status:
            return None, printed.err
        return pd.read_csv(io.StringIO(printed.out)) if command == "predict" else json.loads(printed.out), printed.err

    return run


def build_fitted_model(findings):
    fit = Fit(Settings(), CohortSummary(10, 100, 50.0, ""), "exact", True, 1, unidentified=findings)
    return Model(random_network(3, scale=0.15, spread=0.05), "learned", fit=fit)


def test_predict_matches_dense_filter_and_exponential(run_command):
    rows = from_rows(("=A", "V0", state, time, None, "") for state, time in (("s0", 10.5), ("s2", 12.5), ("s1", 13)))
    table, _ = run_command(Model(NETWORK), rows, "predict DATA --horizon 3 --horizon 1 --above s1 --plan V1=s1")
    states, generator = joint_states(NETWORK), dense_generator(NETWORK)
    emission = NETWORK.misread[0][states[:, 0]]
    belief = (dense_initial(NETWORK) * emission[:, 0]) @ expm(2 * generator) * emission[:, 2]
    start_therapy = (np.c_[states[:, 0], np.ones(len(states)), states[:, 2]][:, None] == states).all(axis=2)
    transitions = [expm(3 * generator), start_therapy @ expm(3 * dense_generator(NETWORK, held=[1]))]
    assert list(table) == ["patient", "time", "horizon", "plan", "probability"]
    assert len(table) == 3 * 2 * 2
    assert set(table["patient"]) == {"'=A"}
    assert table.query("time == 12.5 and horizon == 3")["probability"].tolist() == pytest.approx(
        [belief / belief.sum() @ transition @ emission[:, 2] for transition in transitions], abs=1e-7
    )


@pytest.mark.parametrize(
    ("records", "is_enumerable", "tolerance"),
    [({"V2": Readings(7)}, True, 1e-6), ({"V1": Peaks(24)}, True, 0.02), ({}, False, 0.1)],
    ids=["intervals", "daily windows", "simulated"],
)
@pytest.mark.parametrize("others", ["usual", "held"])
def test_forecast_from_record_equals_predict(run_command, monkeypatch, records, is_enumerable, tolerance, others):
    monkeypatch.setattr(exceedance, "enumerable", lambda _: is_enumerable)
    rows = cohort(NETWORK, 2, 50.0, {"V0": READINGS} | records)
    rows[["start", "end"]] = (rows[["start", "end"]] + 0.1).round(6)
    table, _ = run_command(Model(NETWORK), rows, f"predict DATA --horizon 3 --others {others} {PLANS}")
    for (patient, time), predicted in list(table.groupby(["patient", "time"]))[::6]:
        line = f"forecast --target V0 --horizon 3 --others {others} --record DATA {patient} {time - 0.1:g}"
        answer, _ = run_command(Model(NETWORK), rows, f"{line} {PLANS.removesuffix('--plan V2=s1')}")
        expected = [arm["above"]["at_horizon"] for arm in (answer, *answer["plans"])]
        assert predicted["probability"].tolist()[:4] == pytest.approx(expected, abs=tolerance)


def test_forecast_from_record_ignores_labels_as_predict_does(run_command):
    model, rows = Model(severity_network()), severity_cohort(1).observations
    name, patient = model.study.outcome.name, rows["patient"].iloc[0]
    labelled = pd.concat([rows, from_rows([(patient, SEVERITY, "severe", 0, None, "verified")])])
    expected = run_command(model, rows, "predict DATA --horizon 6")[0]["probability"][0]
    answer, _ = run_command(model, labelled, f"forecast --target {name} --horizon 6 --record DATA {patient} 0")
    assert answer["above"]["at_horizon"] == pytest.approx(expected, abs=1e-6)


def test_predict_starts_from_each_interval_of_another_target(run_command):
    rows = from_rows([("A", "V1", "s0", 0, 2, ""), ("A", "V1", "s0", 2, 3, ""), ("A", "V1", "s1", 3, 5, "")])
    table, _ = run_command(Model(NETWORK), rows, "predict DATA --horizon 0 --target V1")
    assert table.set_index("time")["probability"][[0, 3]].tolist() == pytest.approx([0, 1])
    assert "no reading of V0" in run_command(Model(NETWORK), rows, "predict DATA --horizon 1")[1]
    assert "0 or more" in run_command(Model(NETWORK), rows, "predict DATA --horizon nan")[1]


@pytest.mark.parametrize(
    ("findings", "orders", "reason"),
    [
        (NEVER_GIVEN, "V1=s1@1+1", "never given"),
        (NEVER_GIVEN, "V1=s0", None),
        (NEVER_GIVEN, "V1=s1@4", None),
        (NEVER_STOPPED, "V1=s0", "never stopped"),
        (NEVER_STOPPED, "V1=s1@0+1", "never stopped"),
        (NEVER_STOPPED, "V1=s1", None),
        (INSEPARABLE, "V1=s1", "cannot be told apart"),
        (INSEPARABLE, "V1=s0", "cannot be told apart"),
        (INSEPARABLE, "V1=s1 V2=s0", "cannot be told apart"),
        (INSEPARABLE, "V1=s1 V2=s1@1", "cannot be told apart"),
        (INSEPARABLE, "V1=s1 V2=s1", None),
        (INSEPARABLE, "V1=s0 V2=s0", None),
    ],
)
def test_plan_with_unidentified_effect_has_reason_and_no_number(run_command, findings, orders, reason):
    model, rows = build_fitted_model(findings), from_rows([("A", "V0", "s1", 0, None, "")])
    answer, _ = run_command(model, None, f"forecast --target V0 --horizon 3 --intervals --plan {orders}")
    table, warnings = run_command(model, rows, f"predict DATA --horizon 3 --plan {orders}")
    (plan,) = answer["plans"]
    assert answer["above"]["at_horizon"] > 0
    assert table["probability"].isna().tolist() == [False, bool(reason)]
    numbers = plan["probabilities"], plan["above"]["ever"], plan["difference"]["at_horizon"], plan["above"]["intervals"]
    assert [number is None for number in numbers] == [bool(reason)] * 4
    if reason:
        assert reason in plan["cautions"]["not_estimable"][0]
        assert reason in warnings


@pytest.mark.parametrize("start", ["--hold V1=s1", "--state V1=s1", "--record DATA A 2"])
def test_running_never_given_therapy_has_no_number(run_command, start):
    readings = [("A", "V0", "s1", time, None, "") for time in (0, 2)]
    rows = from_rows([*readings, ("A", "V1", "s0", 0, 1, ""), ("A", "V1", "s1", 1, 3, "")])
    model = build_fitted_model(NEVER_GIVEN)
    answer, warnings = run_command(model, rows, f"forecast --target V0 --horizon 3 --why {start}")
    assert (answer["above"]["at_horizon"], answer["why"]) == (None, None)
    assert "never given" in warnings
    assert run_command(model, rows, "predict DATA --horizon 3")[0]["probability"].isna().tolist() == [False, True]


def test_predict_reads_export_as_it_reads_long_table(run_command, tmp_path):
    model = Model(assumed_network())
    rows = from_rows(("A", "HVICP", value, time, None, "") for value, time in (("12", 0), ("24", 2), ("31", 4)))
    export = tmp_path / "export.csv"
    export.write_text("patient,time,ICP\nA,2026-04-13 10:00,12\nA,2026-04-13 12:00,24\nA,2026-04-13 14:00,31\n")
    expected, _ = run_command(model, rows, "predict DATA --horizon 2 --above 25")
    for option in ("--save-mapping", "--mapping"):
        table, _ = run_command(model, None, f"predict {export} --horizon 2 --above 25 {option} {tmp_path}/map.toml")
        pd.testing.assert_frame_equal(table, expected)


def test_validate_reads_data_with_model_study(tmp_path, capsys):
    network = replace(NETWORK, study=NETWORK.study.__replace__(time_unit="days"))
    (tmp_path / "model.json").write_bytes(format_model(Model(network)))
    (tmp_path / "rows.csv").write_text(format_observations(cohort(network, 12, 10.0, {"V0": Readings(2)})), "utf-8")
    assert main(["validate", str(tmp_path / "rows.csv"), "--model", str(tmp_path / "model.json"), "--horizon=2"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["time_unit"], report["horizons"][0]["forecasts"]) == ("days", 12 * 5)
