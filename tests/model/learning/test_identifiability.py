"""States whose effects the rows do not identify."""

import json

import numpy as np
import pytest

from monro.model.editing.stated import Effect, Sketch, stated_model
from monro.model.files.model_file import format_model, parse_model
from monro.model.inference.estep import Gibbs
from monro.model.inference.evidence import compile_evidence
from monro.model.inference.feasibility import calm_network
from monro.model.knowledge import Graph
from monro.model.learning.identifiability import find_unidentified
from monro.model.learning.train import train
from monro.model.model import CohortSummary, Fit, Model, Unidentified
from monro.model.records.observations import from_rows
from monro.model.settings import Settings
from monro.model.study import Study
from monro.model.unidentified import explain_all_unidentified, explain_unidentified_effect, find_unidentified_states
from monro.model.variable import Variable

STUDY = Study(
    (
        Variable("ICP", ("low", "high"), role="outcome"),
        Variable("A", ("0", "1"), role="therapy"),
        Variable("B", ("0", "1", "2"), role="therapy"),
    ),
    graph=Graph(required=(("A", "ICP"), ("B", "ICP"))),
)
# The length of a row, and its kind. Rows start every 10 hours, so "gaps" leaves 4 hours for the sampler to fill.
RECORD_TYPES = {"intervals": (10, ""), "gaps": (6, ""), "daily": (10, "peak"), "points": (None, "")}


def build_observations(a_states, b_states, record_type="intervals"):
    length, kind = RECORD_TYPES[record_type]
    rows = []
    for patient in map(str, range(12)):
        rows += [(patient, "ICP", ("low", "high")[t // 5 % 2], t, None, "") for t in range(0, 41, 2)]
        for name, states in (("A", a_states), ("B", b_states)):
            rows += [(patient, name, x, 10 * k, length and 10 * k + length, kind) for k, x in enumerate(states)]
    return from_rows(rows)


def build_model(*arguments):
    evidence = compile_evidence(STUDY, build_observations(*arguments))
    network = calm_network(evidence)
    paths = Gibbs(evidence, np.random.default_rng(0))(network, draw=True).paths
    summary = CohortSummary(12, 1, 480.0, "")
    return Model(
        network, fit=Fit(Settings(), summary, "gibbs", True, 1, unidentified=find_unidentified(evidence, paths))
    )


@pytest.mark.parametrize("record_type", RECORD_TYPES)
@pytest.mark.parametrize(
    ("a_states", "b_states", "expected"),
    [
        ("0110", "0012", []),
        ("0000", "0120", [("A", "1", "never given")]),
        ("0110", "0011", [("B", "2", "never given")]),
        ("1111", "0120", [("A", "0", "never stopped")]),
        ("0110", "0120", [("A", "1", "inseparable"), ("B", "1", "inseparable"), ("B", "2", "inseparable")]),
    ],
)
def test_findings_follow_rows_for_every_record_type(a_states, b_states, expected, record_type):
    findings = build_model(a_states, b_states, record_type).fit.unidentified
    assert [(finding.variable, finding.state, finding.reason) for finding in findings] == expected


def test_always_on_therapy_has_rates_but_no_effect():
    model = build_model("1111", "0120")
    expected = "A was never stopped in the data, so its effect cannot be estimated."
    assert explain_unidentified_effect(model, "A", "1") == expected
    assert explain_unidentified_effect(model, "B", "1") is None
    assert not find_unidentified_states(model, {"A": "1", "B": "2"})
    assert find_unidentified_states(model, {"A": "0", "B": "2"}) == [Unidentified("A", "0", "never stopped")]


def test_inseparable_pair_keeps_joint_configurations_and_dose_contrast():
    model = build_model("0110", "0120")
    expected = "A and B were always given together in the data, so their effects cannot be told apart."
    assert explain_all_unidentified(model) == [expected]
    assert explain_unidentified_effect(model, "B", "2") == expected
    assert explain_unidentified_effect(model, "B", "2", reference="1") is None
    identified = [a + b for a in "01" for b in "012" if not find_unidentified_states(model, {"A": a, "B": b})]
    assert identified == ["00", "11", "12"]


def test_version_1_file_derives_findings_from_support():
    model = train(STUDY, build_observations("1111", "0110"), Settings(graph="keep", tendency="off"))
    expected = (Unidentified("A", "0", "never stopped"), Unidentified("B", "2", "never given"))
    document = json.loads(format_model(model))
    assert document["version"] == 2
    assert parse_model(json.dumps(document)).fit.unidentified == expected
    del document["fit"]["unidentified"]
    assert parse_model(json.dumps(document | {"version": 1})).fit.unidentified == expected
    document["fit"]["cohort"]["time"] += 1  # one hour in groups too small for a support row
    assert parse_model(json.dumps(document | {"version": 1})).fit.unidentified == ()


def test_stating_one_effect_keeps_other_findings():
    model = train(STUDY, build_observations("1111", "0110"), Settings(graph="keep", tendency="off"))
    effect = Effect(parent="A", state="1", child="ICP", jump=("low", "high"), ratio=0.5)
    stated = stated_model(model, Sketch(model.study, effects=(effect,)))
    assert explain_unidentified_effect(stated, "A", "1", child="ICP") is None
    assert "B (2) was never given" in explain_unidentified_effect(stated, "B", "2", child="ICP")
