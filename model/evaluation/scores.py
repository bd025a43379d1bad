"""Scores of forecasts, with intervals from resampling patients: a patient's readings are not independent."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.special import expit, logit

from monro.model.arrays import Bools, Floats, Ints
from monro.model.evaluation.report import MIN_PATIENTS, Check, Estimate, EventCount, Horizon, Scores

RESAMPLES = 400
LEAST = 1e-12
_BINS = 256  # of the forecasts, for the resamples; the estimates themselves are exact
_EDGES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)  # of the calibration plot
_FEWEST = 20  # forecasts behind a check


class Resampled:
    """Row 0 of `counts` is the cohort as it is; each other row counts the patients in a resample."""

    def __init__(self, patients: np.ndarray) -> None:
        self.patient, names = pd.factorize(patients)
        size = len(names)
        drawn = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), RESAMPLES)
        self.counts = np.vstack([np.ones(size), drawn])

    def totals(self, amounts: Floats | Bools, bins: Ints | None = None) -> Floats:
        """`[resample, bin]`"""
        bins = np.zeros(len(amounts), int) if bins is None else bins
        table = coo_array((amounts.astype(float), (bins, self.patient)), (bins.max() + 1, self.counts.shape[1]))
        return np.asarray((table.tocsr() @ self.counts.T).T)

    def means(self, amounts: Floats | Bools, bins: Ints | None = None) -> Floats:
        """Return `[resample, bin]`. Only row 0 is a number for a bin with fewer than `MIN_PATIENTS` patients."""
        bins = np.zeros(len(amounts), int) if bins is None else bins
        with np.errstate(invalid="ignore"):
            means = self.totals(amounts, bins) / self.totals(np.ones(len(amounts)), bins)
        patient_count = self.counts.shape[1]
        patients_per_bin = np.bincount(np.unique(bins * patient_count + self.patient) // patient_count)
        means[1:, patients_per_bin < MIN_PATIENTS] = np.nan
        return means

    def count_events(self, happened: Bools) -> EventCount:
        return EventCount(int(happened.sum()), len(np.unique(self.patient[happened])))

    def checks(self, expected: Floats, happened: Bools, bins: Ints, labels: list[str]) -> list[Check]:
        observed, counts = self.means(happened, bins), np.bincount(bins)
        return [
            Check(labels[k], int(count), float(expected[bins == k].mean()), estimate(observed[:, k]))
            for k, count in enumerate(counts)
            if count >= _FEWEST
        ]


def estimate(values: Floats) -> Estimate:
    """From a value for each row of `Resampled.counts`. Resamples that are all alike, or NaN, give no interval."""
    values = values.ravel()
    lower, upper = np.nanquantile(values, [0.025, 0.975])
    if np.isclose(lower, upper, rtol=1e-9, atol=1e-12):
        return Estimate(float(values[0]))
    return Estimate(float(values[0]), float(lower), float(upper))


def score_horizon(
    horizon: float, patients: np.ndarray, read: Ints, forecasts: Mapping[str, Floats], threshold: int
) -> Horizon:
    """`forecasts` holds each forecaster's probabilities `[forecast, state]`."""
    cohort, above = Resampled(patients), read >= threshold
    truth = np.eye(forecasts["model"].shape[1])[read]
    brier = {name: cohort.means(((p - truth) ** 2).sum(axis=1)) for name, p in forecasts.items()}
    risks = {name: p[:, threshold:].sum(axis=1) for name, p in forecasts.items()}
    risks["frequency"] = np.full(len(read), 0.5)  # it ranks nobody; pooled, the folds' frequencies would rank backwards
    scores = {
        name: Scores(
            None if name == "persistence" else estimate(cohort.means(np.log((p * truth).sum(axis=1).clip(LEAST)))),
            estimate(brier[name]),
            _ranked(cohort, risks[name], above, slope=False),
        )
        for name, p in forecasts.items()
    }
    labels = [f"{a:.0%}–{b:.0%}" for a, b in zip((0, *_EDGES), (*_EDGES, 1), strict=True)]
    return Horizon(
        horizon=float(horizon),
        forecasts=len(read),
        patients=cohort.counts.shape[1],
        scores=scores,
        gain={name: estimate(brier[name] - brier["model"]) for name in forecasts if name != "model"},
        brier_skill=estimate(1 - brier["model"] / brier["frequency"].clip(LEAST)),
        calibration_slope=_ranked(cohort, risks["model"], above, slope=True),
        calibration=cohort.checks(risks["model"], above, np.searchsorted(_EDGES, risks["model"]), labels),
        overall=Check("All", len(read), float(risks["model"].mean()), estimate(cohort.means(above))),
        above=cohort.count_events(above),
        not_above=cohort.count_events(~above),
    )


def _ranked(cohort: Resampled, risk: Floats, above: Bools, slope: bool) -> Estimate | None:
    """The AUC or the calibration slope, or None for too few events. Resamples use bins, about the exact value."""
    levels, rank = np.unique(logit(risk.clip(LEAST, 1 - LEAST)), return_inverse=True)
    is_sufficient = all(cohort.count_events(side).is_sufficient for side in (above, ~above))
    if cohort.counts.shape[1] < MIN_PATIENTS or not is_sufficient or (slope and np.ptp(levels) < 1e-6):
        return None
    statistic = _slope if slope else _auc
    exact = statistic(levels, *(np.bincount(rank, kind)[None].astype(float) for kind in (above, ~above)))[0]
    bins = rank * min(_BINS, len(levels)) // len(levels)
    centres = np.bincount(bins, levels[rank]) / np.bincount(bins)
    binned = statistic(centres, cohort.totals(above, bins), cohort.totals(~above, bins))
    return estimate(binned - binned[0] + exact) if np.isfinite(exact + binned[0]) else None


def _auc(_: Floats, events: Floats, others: Floats) -> Floats:
    """From counts `[resample, level]`, in rising order of level."""
    with np.errstate(invalid="ignore"):
        wins = (events * (others.cumsum(axis=1) - others / 2)).sum(axis=1)
        return np.asarray(wins / (events.sum(axis=1) * others.sum(axis=1)))


def _slope(levels: Floats, events: Floats, others: Floats) -> Floats:
    """Of a logistic regression of the events on the forecasts' log odds, by Newton's method."""
    design = np.c_[np.ones(len(levels)), levels - levels.mean()]
    squares, coefficients = (design[:, :, None] * design[:, None, :]).reshape(-1, 4), np.zeros((len(events), 2))
    for _ in range(30):
        chance = expit(coefficients @ design.T)
        curvature = (((events + others) * chance * (1 - chance)) @ squares).reshape(-1, 2, 2) + 1e-9 * np.eye(2)
        step = np.linalg.solve(curvature, ((events - (events + others) * chance) @ design)[..., None])[..., 0]
        coefficients += step
        if abs(step).max() < 1e-8:
            break
    return np.where(abs(step).max(axis=1) < 1e-3, coefficients[:, 1], np.nan)
