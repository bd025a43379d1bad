import json

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from msgspec.structs import replace
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

from monro.cli import main
from monro.model.demo.severity import severity_cohort, severity_network
from monro.model.errors import InputError
from monro.model.evaluation import validate
from monro.model.evaluation.report import Plan
from monro.model.evaluation.scores import score_horizon
from monro.model.evaluation.validate import cross_validate, recurrence, validate_on
from monro.model.evaluation.verdict import departs
from monro.model.files.study_file import format_study
from monro.model.knowledge import Graph
from monro.model.model import Model
from monro.model.records.long_table import format_observations
from monro.model.records.observations import from_rows
from monro.model.records.studies import restricted
from monro.model.settings import Settings
from monro.model.variable import Variable

STUDY, ROWS, _ = severity_cohort(120)
PLAIN = restricted(STUDY, STUDY.names[:2])
FEW = ROWS[ROWS["variable"].isin(PLAIN.names) & (ROWS["patient"] <= "P0030")]
QUICK = Settings(graph="keep", tendency="off", max_iterations=30)


def test_scores_match_scikit_learn():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.ones(4), 3000)
    read = (rng.random((3000, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    others = {"outcome_alone": np.full_like(chances, 0.25), "persistence": np.eye(4)[chances.argmax(axis=1)]}
    found = score_horizon(2, np.arange(3000) // 20, read, others | {"model": chances, "frequency": chances}, 2)
    risk, scores = chances[:, 2:].sum(axis=1), found.scores["model"]
    assert scores.log.value == pytest.approx(-log_loss(read, chances))
    assert scores.brier.value == pytest.approx(brier_score_loss(read, chances))
    assert scores.auc.value == pytest.approx(roc_auc_score(read >= 2, risk))
    assert found.scores["frequency"].auc.value == 0.5
    assert found.scores["persistence"].auc.value == pytest.approx(roc_auc_score(read >= 2, chances.argmax(axis=1) >= 2))
    fit = LogisticRegression(C=1e12, tol=1e-10).fit(np.log(risk / (1 - risk))[:, None], read >= 2)
    assert found.calibration_slope.value == pytest.approx(fit.coef_[0, 0], abs=1e-4)
    assert found.scores["persistence"].log is None
    by_patient = np.log(chances[np.arange(3000), read]).reshape(-1, 20).mean(axis=1)
    assert scores.log.upper - scores.log.lower == pytest.approx(3.92 * by_patient.std() / 150**0.5, rel=0.15)


def test_the_true_model_passes_on_a_held_out_cohort():
    report = validate_on(Model(severity_network()), None, severity_cohort(400, seed=2).observations, Plan())
    assert report.verdict.grade == "good"
    assert all(0.9 < horizon.calibration_slope.value < 1.1 for horizon in report.horizons)
    assert not any(map(departs, report.memory))
    assert abs(np.array([np.subtract(s.observed, s.expected) for s in report.shares])).mean() < 0.03
    assert report.time_above[0].expected == pytest.approx(report.time_above[0].observed.value, abs=0.04)
    assert report.subgroups
    assert all(miss.forecast != miss.read for miss in report.misses)


def test_a_model_of_one_variable_need_not_beat_itself():
    rows = ROWS[ROWS["variable"] == STUDY.outcome.name]
    report = cross_validate(restricted(STUDY, [STUDY.outcome.name]), rows, QUICK, Plan(2, horizons=(2,)))
    assert report.horizons[0].gain["outcome_alone"].value == 0
    assert "beats the three other baselines 2 hours ahead" in report.verdict.headline


def test_permuted_values_leave_no_skill():
    rows = ROWS[ROWS["variable"].isin(PLAIN.names)].copy()
    own = rows["variable"] == STUDY.outcome.name
    rows.loc[own, "value"] = np.random.default_rng(0).permutation(rows.loc[own, "value"])
    report = cross_validate(PLAIN, rows, QUICK, Plan(2))
    assert all(horizon.brier_skill.value < 0.01 for horizon in report.horizons)
    assert "no forecasting skill" in report.verdict.headline


def test_sites_are_held_out_whole_and_never_trained_on(monkeypatch):
    study = replace(PLAIN, variables=(*PLAIN.variables, Variable("Site", ("a", "b"), role="baseline")))
    names = sorted(set(FEW["patient"]))
    sites = from_rows((name, "Site", "ab"[k >= 10], 0, None, "") for k, name in enumerate(names))
    seen, train = [], validate.train
    monkeypatch.setattr(
        validate, "train", lambda *given: seen.append(sorted(set(given[1]["patient"]))) or train(*given)
    )
    report = cross_validate(study, pd.concat([FEW, sites]), QUICK, Plan(site="Site"))
    assert seen == [names[10:]] * 2 + [names[:10]] * 2
    assert (report.design, report.patients) == ("sites", 30)


def test_a_dask_cluster_gives_the_same_result(monkeypatch):
    plan = Plan(2, resamples=2)
    here = cross_validate(PLAIN, FEW, QUICK, plan)
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        monkeypatch.setenv("MONRO_DASK", cluster.scheduler_address)
        monkeypatch.setattr(validate, "train", None)  # so it cannot have run here
        there = cross_validate(PLAIN, FEW, QUICK, plan)
    assert there.horizons[0].brier_skill.value == pytest.approx(here.horizons[0].brier_skill.value)
    assert there.edges == here.edges


def test_a_strong_edge_recurs():
    unlinked = replace(PLAIN, graph=Graph())
    found = recurrence(unlinked, ROWS[ROWS["variable"].isin(PLAIN.names)], Settings(tendency="off"), 3)
    assert {(edge.parent, edge.child): edge.share for edge in found}[PLAIN.names] == 1


@pytest.mark.parametrize(
    "plan",
    [Plan(1), Plan(31), Plan(horizons=(-1,)), Plan(horizons=(900,)), Plan(site=PLAIN.names[1]), Plan(resamples=-1)],
)
def test_bad_plans_are_refused(plan):
    with pytest.raises(InputError):
        cross_validate(PLAIN, FEW, QUICK, plan)


def test_the_command_prints_json(tmp_path, capsys):
    (tmp_path / "study.toml").write_text(format_study(STUDY), "utf-8")
    (tmp_path / "rows.csv").write_text(format_observations(ROWS[ROWS["patient"] <= "P0030"]), "utf-8")
    given = [str(tmp_path / "rows.csv"), "--study", str(tmp_path / "study.toml")]
    assert main(["check", *given]) == 0
    assert "Motor" in capsys.readouterr().out
    assert main(["validate", *given, "--folds", "2", "--max-iterations", "20"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [horizon["horizon"] for horizon in report["horizons"]] == [2, 6, 24]
    assert set(report["horizons"][0]["scores"]) == {"model", "regression", "outcome_alone", "persistence", "frequency"}
