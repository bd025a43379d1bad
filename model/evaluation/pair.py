"""Two models scored on the same forecasts of a cohort's readings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monro.model.errors import InputError
from monro.model.evaluation.forecasts import predict_bands
from monro.model.evaluation.readings import pairs_of, readings_of, usual_horizons, with_readings
from monro.model.evaluation.report import MIN_PATIENTS
from monro.model.evaluation.scores import LEAST, Resampled, estimate
from monro.model.model import Model
from monro.model.records.observations import Observations
from monro.model.study import Study


class PairScores(NamedTuple):
    """Mean log probabilities of what was read."""

    readings: int
    models: tuple[float, float]
    baseline: float  # of the cohort's overall frequencies
    margin: float  # half the 95% interval of the difference between the models


def score_pair(models: Sequence[Model], study: Study, observations: Observations) -> PairScores:
    """At the nearest of the usual horizons that has any readings."""
    rows = with_readings(study, observations, ())
    readings = readings_of(study, rows)
    pairs = pairs_of(readings, usual_horizons(study, readings))
    pairs = pairs[pairs["horizon"] == pairs["horizon"].min()]
    targets = readings.iloc[pairs["target"]]
    if targets["patient"].nunique() < MIN_PATIENTS:
        raise InputError(
            f"this cohort has too few repeated readings of {study.outcome.title}: a test needs {MIN_PATIENTS} patients "
            "who have them. Choose another."
        )
    chances = (predict_bands(model, rows, readings, pairs, study.outcome.name) for model in models)
    first, second = (np.log(p[np.arange(len(p)), targets["state"]].clip(LEAST)) for p in chances)
    baseline = np.log(targets["state"].map(readings["state"].value_counts(normalize=True))).mean()
    gap = estimate(Resampled(targets["patient"].to_numpy()).means(first - second))
    margin = 0.0 if gap.lower is None or gap.upper is None else (gap.upper - gap.lower) / 2
    return PairScores(len(pairs), (float(first.mean()), float(second.mean())), float(baseline), margin)
