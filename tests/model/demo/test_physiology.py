"""The synthetic physiology, and the cohort and export that are drawn from it."""

import numpy as np
import pandas as pd
import pytest
from exports import imported, write

from monro.model.demo import demo_cohort, physiology
from monro.model.demo.assumed import HYPEROSMOLAR, ICP, MANNITOL, SEDATION
from monro.model.demo.export import example_export
from monro.model.files.study_file import builtin_study
from monro.model.inference.evidence import compile_evidence
from monro.model.inference.feasibility import check_possible

STUDY = builtin_study()


@pytest.fixture(scope="module")
def cohort():
    return demo_cohort()


def test_cohort_is_reproducible_and_consistent(cohort):
    pd.testing.assert_frame_equal(cohort, demo_cohort())
    assert cohort["patient"].nunique() == 873 and set(cohort["variable"]) == set(STUDY.names)
    evidence = compile_evidence(STUDY, cohort)
    check_possible(evidence)
    assert evidence.disagreements() == []


def test_readings_are_whole_numbers_with_the_documented_band_shares(cohort):
    readings = cohort[cohort["variable"] == ICP]
    assert (readings["start"] % 2 == 0).all()
    shares = np.bincount(STUDY[ICP].find_band(readings["value"].astype(int).to_numpy())) / len(readings)
    assert shares == pytest.approx([0.64, 0.27, 0.07, 0.02], abs=0.01)


@pytest.mark.parametrize(("name", "expected_minutes"), [(MANNITOL, 20), (HYPEROSMOLAR, 30)])
def test_short_doses_last_their_stated_duration(cohort, name, expected_minutes):
    doses = cohort[(cohort["variable"] == name) & (cohort["value"] != "0")]
    minutes = 60 * (doses["end"] - doses["start"])
    assert minutes.median() == pytest.approx(expected_minutes, abs=0.1)
    assert minutes.max() < expected_minutes + physiology.STEP_MINUTES


def test_high_readings_trigger_doses(cohort):
    readings = cohort[cohort["variable"] == ICP].sort_values("start")
    doses = cohort[(cohort["variable"] == MANNITOL) & (cohort["value"] != "0")].sort_values("start")
    preceding = pd.merge_asof(doses[["patient", "start"]], readings, on="start", by="patient")
    assert preceding["value"].astype(int).mean() > readings["value"].astype(int).mean() + 3


def test_effects_follow_their_time_constants():
    table, states = physiology._EffectTable(STUDY), np.zeros((1, len(STUDY.names)), int)
    mannitol, sedation = STUDY.index(MANNITOL), STUDY.index(SEDATION)
    history = [table.get_initial(states)]
    for step in range(40):  # a dose of 20 minutes, then 3 hours; sedation throughout
        states[0, [mannitol, sedation]] = step < 4, 1
        history.append(table.advance_effects(history[-1], states))
    assert history[4][0, mannitol] == pytest.approx(-4.5, rel=0.05)
    assert history[40][0, mannitol] == pytest.approx(history[4][0, mannitol] / np.e)
    assert history[9][0, sedation] == pytest.approx(-2.5 * (1 - 1 / np.e))  # after 45 minutes


def test_example_export_imports_as_numbers_and_daily_answers(tmp_path):
    files = {name.removesuffix(".csv"): content for name, content in example_export(20).items()}
    rows = imported(write(tmp_path, **files), dose_unit="g").observations
    assert 10 < rows[rows["variable"] == ICP]["value"].astype(str).astype(int).mean() < 18
    assert set(rows[rows["variable"] == SEDATION]["kind"]) == {"peak"}
