"""Why a forecast is what it is: how far each input moves the chance of being above at the horizon.

These are the weights of evidence, not effects: a therapy that is seen running also says why it was started.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from monro.model.forecast.backward import solve_backward_equation
from monro.model.forecast.emission import compute_exceedance_by_state
from monro.model.forecast.generator import enumerable
from monro.model.forecast.krylov import TooStiffError
from monro.model.forecast.mixture import Mixture
from monro.model.forecast.occupancy import condition_on_readings
from monro.model.forecast.outlook import Outlook
from monro.model.forecast.sampled import outcomes, sample_courses
from monro.model.forecast.scenario import Scenario
from monro.model.forecast.solve import DISPLAY
lazy from monro.model.levels.bedside import BedsidePatient

SEGMENTS = 1_500_000  # simulated for all the comparisons together


class Driver(NamedTuple):
    variable: int | None  # an index into `Study.recorded`; None stands for the history
    change: float  # the chance as it is, less the chance had this not been known


class Unknown(NamedTuple):
    """How the chance could turn out, once a variable is known."""

    variable: int
    lowest: float
    highest: float


def drivers(outlook: Outlook) -> tuple[list[Driver], list[Unknown]]:
    """Each list has the weightiest first. Where the network must be simulated, only the target's parents count."""
    known, unknown = _compute_numeric_drivers(outlook) if outlook.patient else _compute_banded_drivers(outlook)
    return sorted(known, key=lambda one: -abs(one.change)), sorted(unknown, key=lambda one: one.lowest - one.highest)


def _compute_numeric_drivers(outlook: Outlook) -> tuple[list[Driver], list[Unknown]]:
    model, patient, question, holds = outlook.model, outlook.patient, outlook.question, outlook.arms[0].holds
    assert patient
    recorded = model.study.recorded
    entries = {recorded.names[v]: recorded.variables[v].states[state] for v, state in outlook.stated.items()}
    present = patient.get_present_values(outlook.scenario)

    def predict_without(name: str) -> float:
        now = {other: value for other, value in (entries | present).items() if other != name}
        return BedsidePatient(model, Scenario(now), None).predict(question, holds)

    risk = predict_without("")
    known = [Driver(v, risk - predict_without(recorded.names[v])) for v in outlook.stated]
    if outlook.inferred:
        known.append(Driver(None, outlook.usual.answers.at - risk))
    states, _, weights = patient.now.particles
    unknown = []
    for v in set(range(len(model.study.names))) - {question.target, *outlook.stated}:
        likely = np.flatnonzero(np.bincount(states[:, v], weights.sum(axis=1)) > 0.01)
        risks = [patient.predict(question, holds, states[:, v] == state) for state in likely]
        unknown.append(Unknown(v, min(risks), max(risks)))
    return known, unknown


def _compute_banded_drivers(outlook: Outlook) -> tuple[list[Driver], list[Unknown]]:
    model, stated, target = outlook.model, outlook.stated, outlook.question.target
    risk, exact = _risk(outlook)
    near = range(len(model.study.shape)) if exact else (target, *model.study.parents(target))
    measurements = [v for v in stated if v >= len(model.study.shape)]

    def risk_given(states: Mapping[int, int]) -> float:
        return risk(condition_on_readings(model, states).mixture)

    present, known, unknown = risk_given(stated), [], []
    for v in (*near, *measurements):
        if v in stated:
            known.append(Driver(v, present - risk_given({u: x for u, x in stated.items() if u != v})))
        elif exact and not model.study.variables[v].tendency_of:
            start = outlook.start.mixture
            likely = np.flatnonzero(start.to_array(model.study.shape, (v,)) > 0.01)
            chances = [risk(start.where(start.states[:, v] == state)) for state in likely]
            unknown.append(Unknown(v, min(chances), max(chances)))
    if outlook.inferred:
        known.append(Driver(None, risk(outlook.start.mixture) - present))
    return known, unknown


def _risk(outlook: Outlook) -> tuple[Callable[[Mixture], float], bool]:
    """The chance from any start, with no plan, and whether it is exact."""
    network, question, holds = outlook.model.network, outlook.question, outlook.arms[0].holds
    if enumerable(network) and not outlook.usual.courses:
        with suppress(TooStiffError):
            above = compute_exceedance_by_state(network, question.target, question.threshold)
            (table,) = solve_backward_equation(network, question.target, above, [question.horizon], holds, DISPLAY)
            return lambda start: float(table[tuple(start.states.T)] @ start.weights), True
    segments = SEGMENTS // (3 + len(network.study.parents(question.target)))

    def simulated(start: Mixture) -> float:
        courses = sample_courses(network, start, question.horizon, holds, segments)
        return float(outcomes(courses, question, network)[0].mean())

    return simulated, False
