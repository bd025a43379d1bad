"""The synthetic cohort: patients drawn from the physiology, and charted as a unit would chart them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from monro.model.demo.assumed import ICP, MARSHALL
from monro.model.demo.physiology import READING_INTERVAL_HOURS, SimulatedCohort, simulate_cohort
from monro.model.files.study_file import builtin_study
from monro.model.forecast.record import Readings, Record, record
from monro.model.records.observations import Observations

SEED = 1783
PATIENTS = 873
MEDIAN_STAY = 126.0  # hours
MISSED_READING_SHARE = 0.08


def draw_cohort() -> Observations:
    rng = np.random.default_rng(SEED)
    stay_hours = np.clip(np.round(rng.lognormal(np.log(MEDIAN_STAY), 0.55, PATIENTS)), 24, 504).astype(int)
    cohort = simulate_cohort(stay_hours, rng)
    table = build_observations(cohort, {MARSHALL: Readings(48, missed=0.3)}, MISSED_READING_SHARE, rng)
    return table.round({"start": 4, "end": 4}).assign(file="synthetic cohort")


def build_observations(
    cohort: SimulatedCohort, records: Mapping[str, Record], missed_share: float, rng: np.random.Generator
) -> Observations:
    """Return `cohort` as a long table, sorted by patient, without `missed_share` of the ICP readings after the first.

    A discrete variable that is not in `records` has exact start and end times.
    """
    discrete_rows = record(builtin_study(), cohort.courses, {**records, ICP: None}, rng)
    is_taken = rng.random(cohort.readings.shape) >= missed_share
    is_taken[:, 0] = True
    patients, indices = np.nonzero(is_taken & np.isfinite(cohort.readings))
    columns = {
        "patient": np.asarray(discrete_rows["patient"].unique())[patients],
        "variable": ICP,
        "value": cohort.readings[patients, indices].astype(int).astype(str),
        "start": indices * float(READING_INTERVAL_HOURS),
        "end": np.nan,
        "kind": "",
        "file": "simulation",
    }
    table = pd.concat([pd.DataFrame(columns), discrete_rows]).sort_values("patient", kind="stable", ignore_index=True)
    return table.assign(row=np.arange(1, len(table) + 1))
