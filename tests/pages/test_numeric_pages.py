"""The numbers and sentences that pages show for a model of numbers, without a browser."""

from dataclasses import replace
from math import inf

import msgspec
import numpy as np
import pytest

from monro.components.effect_curves import EffectFormatter
from monro.components.forecast_words import entered
from monro.model.demo import demo_cohort, demo_model
from monro.model.demo.assumed import ICP, MANNITOL, SEDATION
from monro.model.forecast.history import Record
from monro.model.forecast.outlook import outlook
from monro.model.forecast.scenario import Scenario
from monro.model.forecast.underlying import filter_band_probabilities
from monro.model.levels.effect_curves import EffectCurve
from monro.model.model import Unidentified
from monro.model.reading.effects import ParentEffects, StateEffect, compute_parent_effects
from monro.model.teaching.patient import TICKS, Change, VirtualPatient
from monro.pages.scenario.edits import edited, fitted_to


def get_effects(model, name):
    return next(entry for entry in compute_parent_effects(model) if entry.parent.name == name)


def extract_text(node):
    if isinstance(node, str):
        return node.replace("\N{NO-BREAK SPACE}", " ")
    return "".join(map(extract_text, node)) if isinstance(node, list) else extract_text(node.children)


def test_dose_wears_off_and_held_therapy_persists():
    dose, held = (get_effects(demo_model(), name).effects[0] for name in (MANNITOL, SEDATION))
    assert dose.duration < 1 < dose.half_time
    assert dose.curve.estimate[dose.quoted_index] < -3 * abs(dose.curve.estimate[-1])
    assert held.duration == inf
    assert held.curve.lower[-1] < held.curve.estimate[-1] < held.curve.upper[-1] < 0


def test_unidentified_effect_has_a_reason_and_no_curve():
    fit = msgspec.structs.replace(demo_model().fit, unidentified=(Unidentified(MANNITOL, ">2", "never given"),))
    entry = get_effects(replace(demo_model(), fit=fit), MANNITOL)
    assert [effect.state for effect in entry.effects] == [1]
    assert "was never given" in entry.unidentified[0]


@pytest.mark.parametrize(
    ("duration", "changes", "margin", "expected"),
    [
        (inf, [0, -3, -4], 1, "Kept on: 4.0 mmHg lower (3.0 to 5.0) after 2 h, and half of that within 1 h."),
        (inf, [0, 1, 2], 3, "Kept on: no clear difference (−1.0 to +5.0 mmHg)."),
        (1, [0, -4, -1], 1, "One dose over 1 h: 4.0 mmHg lower (3.0 to 5.0) at its strongest, 1 h after it starts. "),
    ],
)
def test_effect_sentence(duration, changes, margin, expected):
    study, estimate = demo_model().study, np.array(changes, float)
    effect = StateEffect(1, duration, np.arange(3.0), EffectCurve(estimate, estimate - margin, estimate + margin))
    entry = ParentEffects(study[SEDATION], False, [effect], [])
    assert extract_text(EffectFormatter(study, [entry], "hours").render_sentence(entry, effect)).startswith(expected)


@pytest.mark.parametrize(
    ("above", "numeric_value", "banded_value"),
    [(22.0, 22.0, None), (25.0, 25.0, "20-25"), ("<=15", 15.0, "<=15"), (">25", None, None)],
)
def test_threshold_carries_over_between_numeric_and_banded_models(above, numeric_value, banded_value):
    assert fitted_to(demo_model(), Scenario(above=above)).above == numeric_value
    assert fitted_to(replace(demo_model(), levels=None), Scenario(above=above)).above == banded_value


def test_default_dose_is_not_an_extrapolation():
    edit = {"add": "order", "plan": 0, "variable": MANNITOL, "state": "0-2"}
    scenario = edited(demo_model(), Scenario({ICP: 24.0}), edit)
    assert not outlook(demo_model(), scenario).arms[1].cautions.overlong


def test_timeline_estimate_matches_the_start_of_a_forecast():
    rows = demo_cohort().query("patient == 'P0007'")
    probabilities = filter_band_probabilities(demo_model(), rows, np.array([0.0, 21.0, 30.0]))
    expected = outlook(demo_model(), Scenario(), Record(rows, "P0007", 21)).usual.probabilities[0]
    assert probabilities[1] == pytest.approx(expected, abs=0.03)


def test_virtual_patient_past_is_fixed_and_a_dose_stops():
    patient, mannitol = VirtualPatient(demo_model(), 3), demo_model().study.index(MANNITOL)
    changes = [Change(4, mannitol, 1)]
    paused, completed = patient.course(changes, 20), patient.course([*changes, Change(20, mannitol, 2)], TICKS)
    assert np.array_equal(completed.until(patient.time(20)).states, paused.states)
    assert completed.of(mannitol).states.ravel().tolist() == [0, 1, 0, 2, 0]
    assert not np.array_equal(VirtualPatient(demo_model(), 4).course(changes, 20).states, paused.states)


def test_virtual_patient_benefits_from_sedation():
    patients = [VirtualPatient(demo_model(), seed) for seed in range(4)]
    sedation = [Change(0, demo_model().study.index(SEDATION), 1)]
    effects = [patient.debrief(sedation).effect for patient in patients]
    assert patients[0].debrief([]).effect == 0
    assert max(effects) < 0 and np.mean(effects) < -1  # a patient far above the threshold gains few hours below it


def test_entered_bound_is_listed_with_its_unit():
    assert entered(demo_model().study, Scenario({"HVICP": ">40"}))[0] == "Intracranial pressure: >40 mmHg"
