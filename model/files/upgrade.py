"""Derive, for a model file of version 1, the fields that later versions store."""

from dataclasses import replace

import msgspec
import numpy as np

from monro.model.model import Model, Unidentified
from monro.model.unidentified import drop_unidentified_contradictions

_TIME_TOLERANCE = 1e-9  # relative; support times are stored at full precision


def upgrade_version_1(model: Model) -> Model:
    """Add `Fit.unidentified` for the states that provably have no exposure time. The rates are unchanged.

    Support omits groups of under five patients, so a missing state proves nothing unless the stored rows of some
    family add up to the whole follow-up time.
    """
    if model.fit is None:
        return model
    study, unvisited = model.study, set[tuple[int, int]]()
    for child, support in model.support.items():
        if abs(support.time.sum() - model.fit.cohort.time) <= _TIME_TOLERANCE * model.fit.cohort.time:
            columns = np.column_stack([support.configuration, support.state]).T
            for v, column in zip((*study.parents(child), child), columns, strict=True):
                if study.names[v] != study.outcome.name and not study.variables[v].tendency_of:
                    unvisited |= {(v, x) for x in range(study.shape[v]) if x not in column}
    findings = tuple(Unidentified.for_unrecorded_state(study.variables[v], x) for v, x in sorted(unvisited))
    return drop_unidentified_contradictions(
        replace(model, fit=msgspec.structs.replace(model.fit, unidentified=findings))
    )
