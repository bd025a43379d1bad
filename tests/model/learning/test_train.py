"""Rates on a given graph."""

import numba
import numpy as np
import oracle
import pandas as pd
import pytest
from msgspec.structs import replace
from networks import cohort, dense_initial, joint_states, random_network
from scipy.optimize import minimize

from monro.model.errors import InputError
from monro.model.files.model_file import format_model, parse_model
from monro.model.files.study_file import parse_study, read_study
from monro.model.forecast.record import Peaks, Readings
from monro.model.inference import compiled, sweeper
from monro.model.inference.estep import Gibbs
from monro.model.inference.evidence import compile_evidence
from monro.model.learning import information
from monro.model.learning.ascent import Monitor
from monro.model.learning.parameters import blank_parameters
from monro.model.learning.train import train
from monro.model.network import Family, Network, Term
from monro.model.records.long_table import read_observations
from monro.model.records.observations import from_rows
from monro.model.settings import Settings

KEEP = Settings(graph="keep")
TRUTH = random_network(1)
N = None


def fit(observations, study=TRUTH.study, **settings):
    return train(study, observations, replace(KEEP, **settings))


def log_rates(network, truth=TRUTH):
    return np.log(np.hstack([family.rates(joint_states(truth)) for family in network.families]))


def widths(network):
    return np.hstack([np.log(np.divide(*f.interval(joint_states(TRUTH))[::-1])) for f in network.families])


@pytest.fixture(scope="module")
def readings():
    return cohort(TRUTH, 200, 20, {"V0": Readings(1), "V2": Readings(1.5)})


@pytest.fixture(scope="module")
def exact(readings):
    return fit(readings, method="exact")


@pytest.mark.parametrize(
    ("name", "log_likelihood"), [("panel", -1993.0435), ("death", -1984.3989), ("misread", -1966.869)]
)
def test_maximum_likelihood_matches_msm(reference, name, log_likelihood):
    folder = reference / "msm" / f"cav-{name}"
    study, expected = read_study(folder / "study.toml"), pd.read_csv(folder / "expected.csv")
    model = train(study, read_observations([folder / "observations.csv"], study), Settings(prior="none"))
    family, nothing = model.network.families[0], np.zeros(1, int)
    assert model.fit.converged
    assert model.fit.log_likelihood == pytest.approx(log_likelihood, abs=0.01)
    assert model.fit.parameters == len(expected) + (4 if name == "misread" else 0)
    assert model.fit.aic == pytest.approx(2 * (model.fit.parameters - log_likelihood), abs=0.02)
    np.testing.assert_allclose(family.rates(nothing), expected["rate"], rtol=0.01)
    np.testing.assert_allclose(family.interval(nothing), expected[["lower", "upper"]].T, rtol=0.01)
    if name == "misread":
        found = model.network.misread[0][[0, 1, 1, 2], [1, 0, 2, 1]]
        np.testing.assert_allclose(found, [0.0269, 0.1749, 0.0632, 0.1151], atol=0.005)


def test_maximum_likelihood_matches_a_general_optimiser():
    truth = random_network(2, sizes=(2,), parents=0)
    observations = cohort(truth, 15, 6, {"V0": Readings(1)})
    patients = [
        [(r.variable, r.value, r.start, N, "") for r in rows.itertuples()]
        for _, rows in observations.groupby("patient")
    ]

    def loss(log_rates):
        network = Network(truth.study, (Family((Term((), np.exp(log_rates)),)),))
        return -sum(
            np.log(oracle.likelihood(network, rows) / oracle.likelihood(network, rows[:1])) for rows in patients
        )

    best, model = minimize(loss, np.zeros(2)), fit(observations, truth.study, prior="none")
    assert model.fit.log_likelihood == pytest.approx(-best.fun, abs=1e-5)
    np.testing.assert_allclose(log_rates(model.network, truth)[0], best.x, atol=1e-3)


def test_a_full_table_of_complete_data_is_jumps_over_time():
    truth = random_network(2, sizes=(2, 2), parents=1)
    rows = [("V0", "s0", 0, 3), ("V0", "s1", 3, 4), ("V0", "s0", 4, 9), ("V0", "s1", 9, 10)]
    rows += [("V1", "s0", 0, 5), ("V1", "s1", 5, 10)]
    model = fit(from_rows(("p", *row, "") for row in rows), truth.study, rates="table", prior="none")
    np.testing.assert_allclose(model.network.families[0].terms[0].factors, [[1 / 4, 1], [1 / 4, 0]], atol=1e-6)


@pytest.mark.parametrize("rates", ["pooled", "table"])
def test_intervals_cover_the_true_rates(readings, rates):
    model = fit(readings, rates=rates)
    error = abs(log_rates(model.network) - log_rates(TRUTH))
    assert model.fit.converged
    assert error.mean() < 0.2
    assert (error < widths(model.network) / 2).mean() > 0.85 and (error < widths(model.network) / 8).mean() < 0.6


@pytest.mark.parametrize("method", ["gibbs", "importance"])
def test_samplers_find_the_exact_fit(method):
    observations = cohort(TRUTH, 80, 10, {"V0": Readings(0.5), "V2": Readings(0.5)})
    exact, sampled = fit(observations, method="exact"), fit(observations, method=method)
    apart = (log_rates(sampled.network) - log_rates(exact.network)) / (widths(exact.network) / 3.92)
    assert (sampled.fit.method, sampled.fit.converged, sampled.fit.log_likelihood) == (method, True, None)
    assert np.sqrt(np.mean(apart**2)) < 0.4
    np.testing.assert_allclose(widths(sampled.network), widths(exact.network), rtol=0.2)
    assert (sampled.fit.effective_sample_size is not None) == (method == "importance")


def test_intervals_count_the_missing_information(exact):
    complete = fit(cohort(TRUTH, 200, 20))
    assert widths(exact.network).mean() > 1.25 * widths(complete.network).mean()


def test_the_initial_distribution_is_learned():
    model = fit(cohort(TRUTH, 3000, 0.5))
    np.testing.assert_allclose(dense_initial(model.network), dense_initial(TRUTH), atol=0.025)


def test_swapping_a_therapys_states_reverses_its_effect(readings, exact):
    swapped = (
        readings["value"]
        .astype(str)
        .where(readings["variable"] != "V1", readings["value"].map({"s0": "s1", "s1": "s0"}))
    )
    model, off, on = fit(readings.assign(value=swapped), method="exact"), np.array([0, 0, 0]), np.array([0, 1, 0])
    before, after = exact.network.families[0], model.network.families[0]
    np.testing.assert_allclose(after.rates(on) / after.rates(off), before.rates(off) / before.rates(on), rtol=0.02)


@pytest.mark.parametrize("method", ["exact", "gibbs"])
def test_the_time_unit_does_not_affect_the_fit(readings, method):
    minutes = readings.assign(start=readings["start"] * 60, end=readings["end"] * 60)
    rescaled = log_rates(fit(minutes, replace(TRUTH.study, time_unit="minutes"), method=method).network) + np.log(60)
    np.testing.assert_allclose(rescaled, log_rates(fit(readings, method=method).network), atol=1e-4)


def test_one_seed_gives_one_result_on_any_number_of_cores(readings, monkeypatch):
    monkeypatch.setattr(sweeper, "_MARKS_A_BATCH", 2000)
    files = []
    for cores, rows in ((1, readings), (3, readings.sample(frac=1, random_state=0))):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", cores)
        compiled._pool.cache_clear()
        files.append(format_model(fit(rows, method="gibbs")))
    assert files[0] == files[1] != format_model(fit(readings, method="gibbs", seed=1))


@pytest.mark.parametrize("method", ["exact", "gibbs"])
def test_stopping_at_the_limit_is_not_converging(readings, method):
    seen = []
    model = train(TRUTH.study, readings, replace(KEEP, method=method, max_iterations=3), seen.append)
    assert not model.fit.converged
    assert [progress.iteration for progress in seen] == list(range(1, model.fit.iterations + 1))


def test_support_is_the_data_behind_each_rate_from_five_patients_up():
    rows = [(f"p{k}", "V0", *span, "") for k in range(6) for span in (("s0", 0, 2), ("s1", 2, 3))]
    truth = random_network(0, sizes=(3,), parents=0)
    support = fit(from_rows([*rows, ("rare", "V0", "s2", 0, 7, "")]), truth.study).support[0]
    assert (support.state.tolist(), support.patients.tolist()) == ([0, 1], [6, 6])
    np.testing.assert_allclose(support.time, [12, 6])
    np.testing.assert_allclose(support.jumps, [[0, 6, 0], [0, 0, 0]])


def test_a_model_survives_its_file(exact):
    loaded = parse_model(format_model(exact))
    assert loaded.fit == exact.fit
    np.testing.assert_array_equal(log_rates(loaded.network), log_rates(exact.network))
    np.testing.assert_allclose(widths(loaded.network), widths(exact.network), atol=1e-3)


def test_misreading_is_learned():
    truth = random_network(4, scale=0.1, misread=0.08)
    model = fit(cohort(truth, 300, 40, {"V0": Readings(1, misread=truth.misread[0])}), truth.study)
    np.testing.assert_allclose(model.network.misread[0], truth.misread[0], atol=0.025)
    assert abs(log_rates(model.network, truth) - log_rates(truth, truth)).mean() < 0.15


def test_daily_answers_are_not_read_as_all_day_exposure():
    truth = random_network(6, sizes=(3, 2), parents=1, scale=0.2)
    rows = cohort(truth, 400, 40, {"V0": Readings(1), "V1": Peaks(4)})

    def covered(observations):
        lower, upper = fit(observations, truth.study, prior="none").network.families[0].interval(joint_states(truth))
        rates = truth.families[0].rates(joint_states(truth))
        return ((lower < rates) & (rates < upper)).mean()

    assert covered(rows) > 0.8 > covered(rows.assign(kind=""))


ODD = parse_study("""
[variables.stage]
role = "outcome"
states = ["well", "ill", "unvisited", "dead"]
jumps = [["well", "ill"], ["ill", "well"], ["ill", "dead"], ["unvisited", "dead"]]
[variables.drug]
role = "therapy"
states = ["off", "on"]
[variables.unrecorded]
states = ["a", "b"]
[variables.constant]
states = ["only"]
[graph]
edges = [["drug", "stage"], ["stage", "drug"], ["unrecorded", "stage"], ["constant", "stage"]]
""")


@pytest.mark.parametrize(
    "settings", [{}, {"method": "gibbs"}, {"prior": "none"}, {"rates": "table"}, {"graph": "learn"}], ids=str
)
def test_untidy_charts_give_finite_rates(settings):
    rows = [
        ("together", "stage", "well", 0, 2, ""),
        ("together", "stage", "ill", 2, 5, ""),
        ("together", "drug", "off", 0, 2, ""),
        ("together", "drug", "on", 2, 5, ""),
        ("disagree", "stage", "well", 0, N, ""),
        ("disagree", "stage", "ill", 0, N, ""),
        ("disagree", "stage", "well", 3, N, ""),
        ("dies", "stage", "ill", 0, N, ""),
        ("dies", "stage", "dead", 4, N, "entered"),
        ("dies", "drug", "off", 6, N, ""),
        ("single", "stage", "well", 7, N, ""),
    ]
    model = parse_model(format_model(fit(from_rows(rows), ODD, max_iterations=150, **settings)))
    for family in model.network.families:
        assert np.isfinite(family.interval(joint_states(model.network))).all()
    assert model.network.matrix("stage", {}).mean_sojourn[3] == np.inf


def test_a_variable_recorded_on_admission_only_is_taken_as_fixed():
    rows = cohort(TRUTH, 30, 10, {"V0": Readings(1), "V2": Readings(100)})
    study = fit(rows).study
    assert (study["V2"].role, study.parents(2)) == ("baseline", ())
    assert study.parents(0) == TRUTH.study.parents(0)
    assert fit(cohort(TRUTH, 30, 10, {"V0": Readings(1), "V2": Readings(5)})).study["V2"].role == "condition"


def test_drawn_paths_give_the_gradient_where_statistics_are_too_many_to_average(monkeypatch):
    evidence = compile_evidence(TRUTH.study, cohort(TRUTH, 50, 10))
    start, gibbs = blank_parameters(evidence, flat=False), Gibbs(evidence, np.random.default_rng(0))
    averaged = information.survey(start, start, gibbs, Monitor(9), 4).whole.gradients
    monkeypatch.setattr(information, "_MOST_ENTRIES", 0)
    drawn = information.survey(start, start, gibbs, Monitor(9), 4).whole.gradients
    assert not np.array_equal(drawn, averaged)
    np.testing.assert_allclose(drawn, averaged, atol=1e-3)


def test_no_follow_up_is_refused():
    with pytest.raises(InputError, match="two different times"):
        fit(from_rows([("p", "V0", "s0", 0, N, "")]))
