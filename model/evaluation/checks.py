"""Checks of a model beyond its scores: whole courses, the memoryless assumption, and its worst misses."""

import numpy as np
import pandas as pd

from monro.model.arrays import Floats, Ints
from monro.model.evaluation.report import Check, Miss, Shares
from monro.model.evaluation.scores import Resampled, estimate
from monro.model.model import FEWEST_PATIENTS

_PERIODS, _MISSES = 14, 30
_SHARES = {"Never": 0.0, "Up to 10%": 0.1, "10–25%": 0.25, "25–50%": 0.5, "Over 50%": 1.0}
_RUNS = {"1": 1, "2–3": 3, "4–7": 7, "8–15": 15, "16 or more": np.inf}


def shares_over_time(readings: pd.DataFrame, simulated: Ints, size: int) -> list[Shares]:
    width = readings["elapsed"].quantile(0.95) / _PERIODS or 1.0
    periods = readings.groupby((readings["elapsed"] // width).clip(upper=_PERIODS))

    def shares(states: np.ndarray) -> list[float]:
        return list((np.bincount(states.ravel(), minlength=size) / states.size).tolist())

    return [
        Shares(float(part["elapsed"].mean()), shares(part["state"].to_numpy()), shares(simulated[:, part.index]))
        for _, part in periods
        if part["patient"].nunique() >= FEWEST_PATIENTS
    ]


def time_above(readings: pd.DataFrame, simulated: Ints, threshold: int) -> list[Check]:
    above = np.c_[readings["state"], simulated.T] >= threshold
    own = pd.DataFrame(above).groupby(readings["patient"].to_numpy()).mean().to_numpy()  # [patient, 1 + twin]
    cohort, band = Resampled(np.arange(len(own))), np.searchsorted(list(_SHARES.values()), own)
    amounts = {"Mean": own} | {label: band == k for k, label in enumerate(_SHARES)}
    return [
        Check(label, len(own), float(amount[:, 1:].mean()), estimate(cohort.means(amount[:, 0])))
        for label, amount in amounts.items()
    ]


def memory(readings: pd.DataFrame, pairs: pd.DataFrame, chances: Floats) -> list[Check]:
    """If the model's states hold all that matters, its forecasts are as right after a long run as after a short one."""
    state, patient = readings["state"].to_numpy(), readings["patient"].to_numpy()
    opens = np.r_[True, (state[1:] != state[:-1]) | (patient[1:] != patient[:-1])]
    run = np.arange(len(state)) + 1 - np.flatnonzero(opens)[np.cumsum(opens) - 1]
    origin, target = pairs["origin"].to_numpy(), pairs["target"].to_numpy()
    expected, bins = chances[np.arange(len(pairs)), state[origin]], np.searchsorted(list(_RUNS.values()), run[origin])
    return Resampled(patient[origin]).checks(expected, state[target] == state[origin], bins, list(_RUNS))


def misses(readings: pd.DataFrame, pairs: pd.DataFrame, chances: Floats) -> list[Miss]:
    """The wrong forecasts that gave least to what was read, at most one a patient."""
    origins, targets = (readings.iloc[pairs[end]].reset_index(drop=True) for end in ("origin", "target"))
    table = origins[["patient", "time"]].assign(
        target_time=targets["time"],
        forecast=chances.argmax(axis=1),
        confidence=chances.max(axis=1),
        read=targets["state"],
    )
    table = table.iloc[np.argsort(chances[np.arange(len(table)), table["read"]], kind="stable")]
    wrong = table[table["forecast"] != table["read"]].drop_duplicates("patient").head(_MISSES)
    return [Miss(*row) for row in wrong.astype(object).to_numpy().tolist()]
