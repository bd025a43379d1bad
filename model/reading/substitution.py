"""Placeholders for exported rates that the data do not identify. An export needs a rate for every configuration."""

from typing import NamedTuple

import numpy as np

from monro.model.arrays import Ints
from monro.model.model import Model, Unidentified
from monro.model.unidentified import explain_all_unidentified, find_unidentified_configuration, get_unidentified


class Substitution(NamedTuple):
    joint: Ints  # [configuration, variable] the configuration whose rates are exported
    findings: list[tuple[Unidentified, ...]]  # [configuration] why it was replaced; empty if it was not


def substitute_configurations(model: Model, child: int) -> Substitution:
    """Replace each unidentified configuration of the parents of `child` with the nearest identified one.

    The exported rates then show no effect of such a state, in place of one that the prior invented.
    """
    study, joint = model.study, model.network.configurations(child)
    child_name = study.names[child]
    affected = {finding.variable for finding in get_unidentified(model, child_name)}
    scope = [parent for parent in model.network.families[child].parents if study.names[parent] in affected]
    if not scope:
        return Substitution(joint, [()] * len(joint))
    distinct, inverse = np.unique(joint[:, scope], axis=0, return_inverse=True)
    named = (
        {study.names[v]: study.variables[v].states[x] for v, x in zip(scope, row, strict=True)} for row in distinct
    )
    findings = [tuple(find_unidentified_configuration(model, child_name, parents)) for parents in named]
    identified = distinct[[not row_findings for row_findings in findings]]
    if len(identified):
        nearest = [identified[abs(identified - row).sum(axis=1).argmin()] for row in distinct]
        joint[:, scope] = np.array(nearest)[inverse]
    return Substitution(joint, [findings[index] for index in inverse])


def explain_placeholders(model: Model) -> list[str]:
    """Return the sentences that must go with an export of the model's rates; none if all effects are identified."""
    sentences = explain_all_unidentified(model)
    suffix = "Rates for such states are placeholders, which repeat those of the nearest recorded configuration."
    return [*sentences, suffix] if sentences else []
