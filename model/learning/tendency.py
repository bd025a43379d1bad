"""The patient's own tendency: a hidden parent of the outcome that never changes.

Patients differ, and the sicker get treated. Without it, a therapy takes the blame for the patients who get it.
"""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
from msgspec.structs import replace as revised

from monro.model.arrays import Floats
from monro.model.inference.paths import Paths
from monro.model.learning.design import contrasts, tilt
from monro.model.learning.parameters import Parameters, blank_regression, blank_start
from monro.model.learning.regression import Regression
from monro.model.learning.structure import in_order
from monro.model.study import Study
from monro.model.variable import Variable

CLASSES = {
    2: ("low", "high"),
    3: ("low", "middle", "high"),
    4: ("lowest", "low", "high", "highest"),
    5: ("lowest", "low", "middle", "high", "highest"),
    6: ("lowest", "lower", "low", "high", "higher", "highest"),
}
_FIRST_Z, _FURTHER_Z = 2.5, 2.0  # the evidence needed for two classes, and for each one after
_FIRST_SPREAD = 0.5  # of the classes' log rates


class Heterogeneity:
    """A score test that patients differ, beyond what the model explains, in how an outcome's jumps tilt.

    The score for a spread between patients is each one's squared score for the tilt, less its information.
    """

    def __init__(self, parameters: Parameters[Regression]) -> None:
        study, places = parameters.study, parameters.places
        outcomes = [v for v, variable in enumerate(study.variables) if variable.role == "outcome"]
        self._base = {v: (places[v][: len(tilt(study.variables[v]))], tilt(study.variables[v])) for v in outcomes}
        self._excess: dict[int, Floats] = {v: np.zeros(1) for v in outcomes}

    def add(self, scores: Floats, paths: Paths) -> None:
        for v, (places, sign) in self._base.items():
            surplus = scores[:, places]
            made = np.bincount(paths.patient[paths.variable == v], minlength=len(scores))
            self._excess[v] = self._excess[v] + (surplus @ sign) ** 2 - (made - surplus.sum(axis=1))

    def z(self, outcome: int) -> float:
        excess = self._excess[outcome]
        return float(excess.sum() / max(float(np.linalg.norm(excess)), 1e-12))


def wanting_a_class(parameters: Parameters[Regression], heterogeneity: Heterogeneity) -> int | None:
    """An outcome with a therapy among its parents, whose patients differ more than its classes allow."""
    study = parameters.study
    for v, variable in enumerate(study.variables):
        treated = any(study.variables[parent].role == "therapy" for parent in parameters.families[v].parents)
        if variable.role == "outcome" and treated:
            classes = next((other.size for other in study.variables if other.tendency_of == variable.name), 1)
            if classes + 1 in CLASSES and heterogeneity.z(v) > (_FIRST_Z if classes == 1 else _FURTHER_Z):
                return v
    return None


def with_another_class(parameters: Parameters[Regression], outcome: int) -> Parameters[Regression]:
    """Equal classes, spread along the tilt as the present ones are."""
    family, flat = parameters.families[outcome], parameters.families[outcome].prior.flat
    study, hidden = _with_tendency(parameters.study, outcome)
    sign, size = tilt(study.variables[outcome]), study.shape[hidden]
    mean, direction = np.zeros(len(sign)), _FIRST_SPREAD * sign
    if hidden in family.parents:
        effects, weights = _class_effects(family, hidden), parameters.starts[hidden].probabilities[0]
        mean = weights @ effects
        level = (effects - mean) @ sign
        direction = 1.15 * (weights * level) @ (effects - mean) / np.sqrt(weights @ level**2 + 1e-12)
    levels = np.array([NormalDist().inv_cdf((k + 0.5) / size) for k in range(size)])
    family = replace(family.with_scopes(tuple(s for s in family.scopes if hidden not in s)), study=study)
    family = family.with_scopes(in_order([*family.scopes, (hidden,)]))
    family = _with_class_effects(family, hidden, mean + np.outer(levels / levels.std(), direction))

    families = [replace(other, study=study) for other in parameters.families]
    families[outcome], families[hidden : hidden + 1] = family, [blank_regression(study, hidden, (), family.prior)]
    starts = [replace(start, study=study) for start in parameters.starts]
    starts[outcome] = blank_start(study, outcome, (hidden,), flat)
    starts[hidden : hidden + 1] = [blank_start(study, hidden, (), flat)]
    return Parameters(tuple(families), tuple(starts), tuple(replace(m, study=study) for m in parameters.misreadings))


def with_classes_in_order(parameters: Parameters[Regression]) -> Parameters[Regression]:
    """The classes renumbered from the lowest tilt to the highest."""
    study, families, starts = parameters.study, list(parameters.families), list(parameters.starts)
    for hidden, variable in enumerate(study.variables):
        if variable.tendency_of:
            outcome = study.index(variable.tendency_of)
            effects = _class_effects(families[outcome], hidden)
            order = np.argsort(effects @ tilt(study.variables[outcome]))
            families[outcome] = _with_class_effects(families[outcome], hidden, effects[order])
            starts[hidden] = starts[hidden].with_values(starts[hidden].values[:, order])
            first = starts[outcome].initial()
            table = first.probabilities.take(order, axis=first.parents.index(hidden))
            starts[outcome] = starts[outcome].with_odds(table.reshape(starts[outcome].values.shape))
    return Parameters(tuple(families), tuple(starts), parameters.misreadings)


def _class_effects(family: Regression, hidden: int) -> Floats:
    """`[class, jump]`"""
    return np.asarray(contrasts(family.study.variables[hidden]) @ family.values[family.rows[hidden,]])


def _with_class_effects(family: Regression, hidden: int, effects: Floats) -> Regression:
    values = family.values.copy()
    values[0] += effects.mean(axis=0)
    values[family.rows[hidden,]] = np.linalg.pinv(contrasts(family.study.variables[hidden])) @ effects
    return family.with_values(values)


def _with_tendency(study: Study, outcome: int) -> tuple[Study, int]:
    """The study with one more class for this outcome, and the index of its tendency."""
    target, variables = study.variables[outcome], list(study.variables)
    index = next((v for v, other in enumerate(variables) if other.tendency_of == target.name), len(variables))
    name = f"{target.name}Tendency"
    while name in study.names[:index]:
        name += "_"
    states = CLASSES[variables[index].size + 1 if index < len(variables) else 2]
    variables[index : index + 1] = [
        Variable(
            name,
            states,
            label="Patient's own tendency" + (f" ({target.title})" if len(study.with_role("outcome")) > 1 else ""),
            role="baseline",
            state_labels=tuple(state.capitalize() for state in states),
            description=f"{target.title} runs higher in some patients than in others, whatever their treatment. "
            "Nobody records this: it is inferred from each patient's course.",
            tendency_of=target.name,
        )
    ]
    return revised(study, variables=tuple(variables)), index
