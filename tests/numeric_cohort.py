"""A small cohort with a numeric outcome, from a simulator that shares no code with the model."""

from functools import cache

import numpy as np

from monro.model.files.study_file import parse_study
from monro.model.learning.train import train
from monro.model.records.observations import from_rows
from monro.model.settings import Settings

STUDY_TOML = """
[variables.ICP]
role = "outcome"
states = ["<=15", "15-20", "20-25", ">25"]
unit = "mmHg"
cuts = [15, 20, 25]
jumps = "adjacent"

[variables.Drug]
role = "therapy"
states = ["0", "1"]

[variables.Inert]
role = "therapy"
states = ["0", "1"]

[graph]
required = [["ICP", "Drug"], ["Drug", "ICP"], ["ICP", "Inert"], ["Inert", "ICP"]]
"""
DRUG_EFFECT_MMHG, DRUG_TIME_CONSTANT_HOURS = -5.0, 1.0
_STEPS_PER_HOUR = 10


def simulate_rows(patient_count=30, hours=36, seed=0):
    """Return long-table rows: hourly readings of ICP, and exact intervals of two therapies that a high ICP prompts."""
    rng, step = np.random.default_rng(seed), 1 / _STEPS_PER_HOUR
    baseline, deviation = rng.normal(19, 3, patient_count), rng.normal(0, 3, patient_count)
    is_on, activation = np.zeros((2, patient_count), bool), np.zeros(patient_count)
    run_starts, rows = np.zeros(is_on.shape), []
    for index in range(hours * _STEPS_PER_HOUR + 1):
        time, pressure = index / _STEPS_PER_HOUR, baseline + deviation + DRUG_EFFECT_MMHG * activation
        if index % _STEPS_PER_HOUR == 0:
            readings = np.round(rng.normal(pressure, 1.2))
            rows += [(f"p{k:02}", "ICP", f"{value:g}", time, None, "") for k, value in enumerate(readings)]
        rates = np.where(is_on, 0.25, 0.06 * np.exp((pressure - 19) / 6))
        switches = (rng.random(is_on.shape) < rates * step) & (index > 0) | (time == hours)
        for therapy, k in np.argwhere(switches):
            state = str(int(is_on[therapy, k]))
            rows.append((f"p{k:02}", ("Drug", "Inert")[therapy], state, run_starts[therapy, k], time, ""))
        is_on, run_starts = is_on ^ switches, np.where(switches, time, run_starts)
        activation += (is_on[0] - activation) * -np.expm1(-step / DRUG_TIME_CONSTANT_HOURS)
        deviation += -deviation * step / 4 + rng.normal(0, 3 * np.sqrt(step / 2), patient_count)
    return rows


def fit_rows(rows, study_toml=STUDY_TOML, **settings):
    return train(parse_study(study_toml), from_rows(rows), Settings(**settings))


@cache
def fit_numeric_model():
    """Return the fit to `simulate_rows()`, shared by all test modules."""
    return fit_rows(simulate_rows())
