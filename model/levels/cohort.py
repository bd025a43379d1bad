"""Observations split into the outcome's readings and the evidence about all other variables."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from monro.model.errors import ModelWarning
from monro.model.inference.evidence import Evidence, compile_evidence
from monro.model.levels.readings import Readings, estimate_scale, extract_readings, thin_readings
from monro.model.levels.scale import Scale
from monro.model.records.observations import Observations
from monro.model.study import Study

MIN_GAP_HOURS = 1.0  # ICP flutters within the hour; levels that follow the flutter forget the hours
READINGS_PER_STAY = (24, 1000)  # bounds that adapt the minimum gap to very short and very long stays
MAX_GAP_STAYS = 10  # the longest gap without rows that a fit bridges, in units of the stays' 90th percentile


class NumericCohort(NamedTuple):
    evidence: Evidence  # about all variables but the outcome
    readings: Readings  # of the outcome, thinned
    scale: Scale
    min_gap: float  # to which closer readings were thinned
    row_count: int


def prepare_cohort(study: Study, observations: Observations) -> NumericCohort:
    evidence, row_count = compile_other_evidence(study, observations), len(observations)
    max_gap = MAX_GAP_STAYS * np.quantile(evidence.stays, 0.9, method="lower")
    if 0 < max_gap < evidence.stays.max():
        observations = _drop_rows_after_gaps(observations, float(max_gap), study.time_unit)
        evidence = compile_other_evidence(study, observations)
    scale = estimate_scale(study.outcome, observations)
    stay, (min_count, max_count) = (
        np.median(evidence.stays[evidence.stays >= evidence.stays.max() * 1e-9]) or 1.0,
        READINGS_PER_STAY,
    )
    min_gap = float(np.clip(MIN_GAP_HOURS / study.hours_per_unit, stay / max_count, stay / min_count))
    readings = extract_readings(study.outcome, observations, pd.Index(evidence.patients), scale, min_gap)
    return NumericCohort(evidence, thin_readings(readings, evidence.start, min_gap), scale, min_gap, row_count)


def _drop_rows_after_gaps(observations: Observations, max_gap: float, time_unit: str) -> Observations:
    """End each follow-up at its first gap longer than `max_gap`, and warn. Paths sampled there would swamp the data."""
    rows = observations.reset_index(drop=True).sort_values("start")
    patients = rows["patient"].astype(str)
    covered_until = rows["end"].fillna(rows["start"]).groupby(patients).cummax().groupby(patients).shift()
    is_dropped = (rows["start"] - covered_until > max_gap).groupby(patients).cummax()
    if is_dropped.any():
        names = sorted(set(patients[is_dropped]))
        warnings.warn(
            f"The fit ignores the rows after a gap of over {max_gap:g} {time_unit}, in {len(names)} of the stays "
            f"(first: patient {names[0]}). Check for a mistyped time.",
            ModelWarning,
            stacklevel=2,
        )
    return rows[~is_dropped].sort_index()


def compile_other_evidence(study: Study, observations: Observations, is_excluded: pd.Series | None = None) -> Evidence:
    """Return the evidence without the outcome's rows or those `is_excluded`, over each whole follow-up."""
    is_dropped = observations["variable"] == study.outcome.name
    is_dropped = is_dropped if is_excluded is None else is_dropped | is_excluded
    patients = observations["patient"]
    first = observations["start"].groupby(patients, observed=True).min()
    last = observations["end"].fillna(observations["start"]).groupby(patients, observed=True).max()
    times = pd.concat([first, last])
    any_state = "|".join(f"{state}:1" for state in study.outcome.states)
    bounds = pd.DataFrame({"patient": times.index.astype(str), "start": times.to_numpy(), "end": np.nan})
    bounds = bounds.assign(variable=study.outcome.name, value=any_state, kind="", file="follow-up", row=0)
    return compile_evidence(study, pd.concat([observations[~is_dropped], bounds], ignore_index=True))
