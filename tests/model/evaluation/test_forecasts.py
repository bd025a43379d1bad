import numpy as np
import pandas as pd
import pytest
from networks import dense_generator, joint_states, random_network
from scipy.linalg import expm

from monro.model.demo.severity import SEVERITY, severity_cohort, severity_network
from monro.model.evaluation import filtering
from monro.model.evaluation.forecasts import predict_bands
from monro.model.evaluation.readings import pairs_of, readings_of, with_readings
from monro.model.forecast import exceedance, krylov
from monro.model.forecast.record import Peaks, Readings, record
from monro.model.forecast.simulate import draw_initial, simulate
from monro.model.inference.beliefs import filtered
from monro.model.model import Model
from monro.model.records.observations import from_rows

NETWORK = random_network(3, scale=0.15, misread=0.1)
READ = Readings(2, 0.1, NETWORK.misread[0])
RECORDS = {"chart": {"V0": READ, "V2": Readings(7)}, "daily": {"V0": READ, "V1": Peaks(12)}}


def cohort(kind, seed=0):
    rng = np.random.default_rng(seed)
    return record(NETWORK.study, simulate(NETWORK, draw_initial(NETWORK, 3, rng), 40.0, rng), RECORDS[kind], rng)


def forecasts_of(rows, network=NETWORK):
    readings = readings_of(network.study, rows)
    pairs = pairs_of(readings, (2, 6))
    origins = readings.iloc[pairs["origin"]]
    index = pd.MultiIndex.from_arrays([origins["patient"], origins["time"], pairs["ahead"].to_numpy()])
    return pd.DataFrame(predict_bands(Model(network), rows, readings, pairs, network.study.names[0]), index)


def one_at_a_time(rows, index):
    generator, joint = dense_generator(NETWORK), np.array(joint_states(NETWORK))
    for patient, time, ahead in index:
        states, chances = filtered(NETWORK, rows, patient, time)
        now = chances @ (states[:, None] == joint).all(axis=2)
        yield now @ expm(generator * ahead) @ NETWORK.misread[0][joint[:, 0]]


@pytest.mark.parametrize(
    ("kind", "way", "error"),
    [
        ("chart", "", 1e-8),
        ("chart", "particles", 0.015),
        ("daily", "", 0.015),
        ("chart", "simulated", 0.04),
        ("chart", "stiff", 0.04),
    ],
)
def test_one_pass_gives_what_filtering_each_past_gives(kind, way, error, monkeypatch):
    if way == "particles":
        monkeypatch.setattr(filtering, "_MOST_EXACT", 0)
    if way == "simulated":
        monkeypatch.setattr(exceedance, "enumerable", lambda _: False)
    if way == "stiff":
        monkeypatch.setattr(krylov, "MOST_WORK", 0)
    rows = cohort(kind)
    found = forecasts_of(rows).iloc[::4]
    assert abs(found.to_numpy() - list(one_at_a_time(rows, found.index))).mean() < error


@pytest.mark.parametrize("kind", RECORDS)
def test_changing_the_future_cannot_change_a_forecast(kind):
    """The answer for the window from 12 to 24 is future too, at 18."""
    rows, now = cohort(kind), 18
    running = (rows["start"] <= now) & (rows["end"] > now) & (rows["kind"] == "")
    rest = rows[running].assign(start=now + 0.01)
    changed = pd.concat([rows.assign(end=rows["end"].mask(running, now + 0.01)), rest], ignore_index=True)
    future = (changed["start"] > now) | ((changed["kind"] == "peak") & (changed["end"] > now))
    changed.loc[future, "value"] = changed["value"].map({"s0": "s1", "s1": "s0", "s2": "s1"})
    before, after = forecasts_of(rows), forecasts_of(changed)
    past = before.index.get_level_values(1) <= now
    np.testing.assert_allclose(before[past], after[past], atol=1e-12)
    assert abs(before[~past] - after[~past]).to_numpy().max() > 0.1


def test_labels_never_enter_a_forecast_but_measurements_do():
    network, rows = severity_network(), severity_cohort(3).observations
    labels = from_rows((patient, SEVERITY, "severe", 0, None, "verified") for patient in rows["patient"].unique())
    plain = forecasts_of(rows, network)
    assert forecasts_of(pd.concat([rows, labels]), network).equals(plain)
    assert not np.allclose(forecasts_of(rows[rows["variable"] != "Motor"], network), plain)


def test_a_target_is_the_nearest_reading_within_a_quarter_of_the_horizon():
    readings = pd.DataFrame({"patient": ["a"] * 4 + ["b"], "time": [0, 2.4, 6.5, 9.5, 2.0]})
    assert pairs_of(readings, (2, 6))[["origin", "target", "ahead"]].to_numpy().round(2).tolist() == [
        [0, 1, 2.33],
        [0, 2, 6.5],
        [1, 3, 7.0],
    ]


def test_an_outcome_in_intervals_is_read_off():
    rows = from_rows([("a", "V0", "s0", 0, 3, ""), ("a", "V0", "s1", 3, 6, "")])
    readings = readings_of(NETWORK.study, with_readings(NETWORK.study, rows, ()))
    assert readings[["time", "state"]].to_numpy().tolist() == [[0, 0], [2, 0], [4, 1]]
