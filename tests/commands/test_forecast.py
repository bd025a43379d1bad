import json
from dataclasses import replace

import numpy as np
import pytest
from networks import dense_generator, joint_states, random_network
from scipy.linalg import expm

from monro.cli import main
from monro.model.demo.assumed import assumed_network
from monro.model.demo.severity import severity_network
from monro.model.files.model_file import format_model
from monro.model.model import Model


@pytest.fixture
def forecast(tmp_path, capsys):
    def run(network, *arguments):
        path = tmp_path / "model.json"
        path.write_bytes(format_model(Model(network)))
        status, printed = main(["forecast", str(path), *" ".join(arguments).split()]), capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return run


def test_a_state_is_true_now_and_a_hold_is_then_set_and_kept(forecast):
    network = random_network(0, initial=False)
    answer = forecast(network, "--target V0 --horizon 1.5 --state V0=s2 --state V1=s0 --hold V1=s1")
    first = (joint_states(network)[:, :2] == (2, 1)).all(axis=1) / 2
    expected = np.bincount(joint_states(network)[:, 0], first @ expm(1.5 * dense_generator(network, held=[1])))
    assert answer["probabilities"] == pytest.approx(dict(zip(("s0", "s1", "s2"), expected, strict=True)), abs=1e-8)
    assert answer["method"] == "exact"


def test_a_setting_splits_at_the_first_equals_sign_and_a_number_is_cut(forecast):
    for value in ("<=15", "15", "-2"):
        network = replace(assumed_network(), misread={})
        answer = forecast(network, "--target HVICP --horizon 0 --above 25 --state", f"HVICP={value}")
        assert answer["probabilities"] == {"<=15": 1, "15-20": 0, "20-25": 0, ">25": 0}
        assert (answer["above"]["threshold"], answer["above"]["states"]) == (25, [">25"])


def test_plans_come_with_differences_intervals_and_reasons(forecast):
    arguments = "--target V0 --horizon 3 --state V0=s2 --plan V1=s1@0.5+1 V1=s0@1.5 --plan V1=s0 --intervals --why"
    answer = forecast(random_network(0, spread=0.1), arguments)
    plan = answer["plans"][0]
    lower, upper = plan["difference"]["intervals"]["at_horizon"]
    assert len(answer["plans"]) == 2
    assert plan["difference"]["at_horizon"] == plan["above"]["at_horizon"] - answer["above"]["at_horizon"]
    assert lower < plan["difference"]["at_horizon"] < upper
    assert answer["why"]["known"][0]["input"] == "V0"


def test_a_history_can_be_typed_or_taken_from_a_record(forecast, tmp_path):
    network = random_network(0, initial=False, misread=0.1)
    (tmp_path / "rows.csv").write_text("patient,variable,value,start\nA,V0,s2,5\nA,V0,s1,7\nA,V0,s0,9\n")
    typed = forecast(network, "--target V0 --horizon 1 --earlier V0=s2@2 --state V0=s1")
    taken = forecast(network, f"--target V0 --horizon 1 --record {tmp_path}/rows.csv A 2")
    assert typed["probabilities"] == pytest.approx(taken["probabilities"], abs=1e-6)
    assert typed["probabilities"] != forecast(network, "--target V0 --horizon 1 --state V0=s1")["probabilities"]


def test_state_accepts_measurement_of_hidden_variable(forecast):
    network = severity_network()
    (hidden,) = network.study.hidden
    measurement = hidden.measurements[0]
    question = f"--target {hidden.name} --horizon 0"
    prior = list(forecast(network, question)["probabilities"].values())
    expected = prior * network.measured[measurement.name][:, 0]
    answer = forecast(network, question, f"--state {measurement.name}={measurement.states[0]}")
    assert list(answer["probabilities"].values()) == pytest.approx(expected / expected.sum())


def test_null_intervals_come_with_reason(forecast):
    above = forecast(random_network(0), "--target V0 --horizon 400 --intervals")["above"]
    assert above["intervals"] is None
    assert "no uncertainty" in above["no_intervals_reason"]


def test_a_large_network_is_simulated_and_says_so(forecast):
    stated = [f"--state V{v}=s1" for v in range(20)]
    answer = forecast(random_network(0, (3,) * 30, scale=0.05), "--target V0 --horizon 2", *stated)
    assert answer["method"] == "simulation"
    assert answer["cautions"]["too_rare_to_inform_the_unknown"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--target ICP", "--target: 'ICP' is not a variable"),
        ("--state HVICP", "Write VARIABLE=STATE"),
        ("--state HVICP=high", "Use one of: <=15"),
        ("--hold TILFever=1 --hold TILFever=0", "Keep one"),
        ("--above 22", "Use one of: 15, 20, 25"),
        ("--earlier HVICP=22", "how long ago"),
        ("--horizon -1", "0 or more"),
    ],
)
def test_bad_arguments_get_a_remedy(forecast, arguments, message):
    assert message in forecast(assumed_network(), "--target HVICP --horizon 1", arguments)


def test_marginals_match_pyagrum(reference, tmp_path, capsys):
    rows = [line.split(",") for line in (reference / "peers/expected.csv").read_text().splitlines()[1:]]
    table = ["variable,from,to,rate,X,Y,Z"]
    for variable, configuration, *jump in rows:
        parents = dict(pair.split("=") for pair in configuration.split(";") if pair)
        table.append(",".join([variable, *jump, *(parents.get(name, "") for name in "XYZ")]))
    (tmp_path / "rates.csv").write_text("\n".join(table))
    expected = json.loads((reference / "peers/pyagrum_exact_marginals_t1.json").read_text())["marginals"]
    for name, marginal in expected.items():
        assert main(["forecast", str(tmp_path / "rates.csv"), "--target", name, "--horizon", "1"]) == 0
        assert json.loads(capsys.readouterr().out)["probabilities"] == pytest.approx(marginal, abs=1e-8)


def test_a_large_network_keeps_its_precision_beside_fast_bystanders_and_many_stated_states(tmp_path, capsys):
    rows = ["variable,from,to,rate,B", "A,0,1,2,1", "A,0,1,0,0", "B,0,1,0,"]
    rows += [f"V{v},{jump},1000," for v in range(20) for jump in ("0,1", "1,0")]
    (tmp_path / "rates.csv").write_text("\n".join(rows))
    stated = [f"--state={name}=0" for name in ("A", *(f"V{v}" for v in range(10)))]
    assert main(["forecast", str(tmp_path / "rates.csv"), "--target=A", "--horizon=1", *stated]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["standard_error"] < 0.002
    assert answer["probabilities"]["1"] == pytest.approx((1 - np.exp(-2)) / 2, abs=0.006)
