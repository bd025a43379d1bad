"""The regression baseline: a later reading from the last reading and two running means, by least squares."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from monro.model.arrays import Floats, Ints
from monro.model.variable import Variable

HALF_LIVES_IN_GAPS = (1.0, 8.0)  # of the running means, as multiples of the median time between readings
MIN_TRAINING_PAIRS = 20  # at a horizon; with fewer, the baseline is the overall frequency
MIN_NUMERIC_SHARE = 0.5  # of the training readings, for the regression to use numbers
MIN_RESIDUALS_PER_GROUP, MAX_RESIDUAL_GROUPS = 400, 8
_WINSOR_QUANTILES = (0.002, 0.998)
_MIN_PROBABILITY = 0.002


def predict_by_regression(
    variable: Variable,
    training: tuple[pd.DataFrame, pd.DataFrame],
    held_out: tuple[pd.DataFrame, pd.DataFrame],
    frequencies: Floats,
) -> Floats:
    """Return the probabilities `[held-out pair, state]`, from one regression for each horizon.

    `training` and `held_out` are each `(readings, pairs)`. `frequencies` serves horizons with too few training pairs.
    """
    (training_readings, training_pairs), (readings, pairs) = training, held_out
    probabilities = np.tile(frequencies, (len(pairs), 1))
    if len(training_pairs) < MIN_TRAINING_PAIRS:
        return probabilities
    is_numeric = training_readings["number"].notna().mean() >= MIN_NUMERIC_SHARE
    encode = _build_number_encoder(variable, training_readings) if is_numeric else _build_band_encoder(variable)
    gap = float(training_readings.groupby("patient")["time"].diff().median())
    values = encode(training_readings)
    training_features = _build_features(training_readings, values, gap)
    features = _build_features(readings, encode(readings), gap)
    for horizon, rows in pairs.groupby("horizon").indices.items():
        examples = training_pairs[training_pairs["horizon"] == horizon]
        if len(examples) < MIN_TRAINING_PAIRS:
            continue
        design, response = training_features[examples["origin"]], values[examples["target"]]
        coefficients = np.linalg.lstsq(design, response, rcond=1e-9)[0]
        predicted: Floats = features[pairs["origin"].to_numpy()[rows]] @ coefficients
        if is_numeric:
            predicted = _convert_to_bands(variable, predicted[:, 0], (design @ coefficients)[:, 0], response[:, 0])
        probabilities[rows] = predicted.clip(_MIN_PROBABILITY)
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


def _build_band_encoder(variable: Variable) -> Callable[[pd.DataFrame], Floats]:
    """Encode a reading as the indicators of its state, so that the regression needs no order among the states."""
    return lambda readings: np.eye(variable.size)[readings["state"].to_numpy()]


def _build_number_encoder(variable: Variable, training: pd.DataFrame) -> Callable[[pd.DataFrame], Floats]:
    """Encode a reading as its number, winsorized against artefacts; a band's name becomes that band's median."""
    edges = np.r_[variable.cuts[0], variable.cuts, variable.cuts[-1]]
    medians = training.groupby("state")["number"].median().reindex(range(variable.size)).to_numpy()
    centres = np.where(np.isnan(medians), (edges[:-1] + edges[1:]) / 2, medians)
    lower, upper = np.nanquantile(training["number"], _WINSOR_QUANTILES)
    width = np.ptp(edges) or 1.0
    limits = min(lower, edges[0] - width / 2), max(upper, edges[-1] + width / 2)  # no reading changes its band

    def encode_numbers(readings: pd.DataFrame) -> Floats:
        numbers = readings["number"].to_numpy()
        return np.where(np.isnan(numbers), centres[readings["state"].to_numpy()], numbers).clip(*limits)[:, None]

    return encode_numbers


def _build_features(readings: pd.DataFrame, values: Floats, gap: float) -> Floats:
    """Return `[reading, feature]`: 1, `values`, and their exponentially weighted means over the patient's past."""
    patient, time = readings["patient"].to_numpy(), readings["time"].to_numpy()
    elapsed = np.where(np.r_[False, patient[1:] == patient[:-1]], np.diff(time, prepend=0), np.inf)
    decay = 0.5 ** (elapsed[:, None] / (gap * np.array(HALF_LIVES_IN_GAPS)))
    sums = np.repeat(np.c_[np.ones(len(values)), values][:, None], len(HALF_LIVES_IN_GAPS), axis=1)
    position = readings.groupby("patient").cumcount()
    for _, rows in sorted(position.groupby(position).indices.items())[1:]:
        sums[rows] += decay[rows, :, None] * sums[np.asarray(rows) - 1]
    return np.asarray(np.c_[np.ones(len(values)), values, (sums[..., 1:] / sums[..., :1]).reshape(len(values), -1)])


def _convert_to_bands(variable: Variable, predicted: Floats, fitted: Floats, observed: Floats) -> Floats:
    """Return `[prediction, state]`, by adding the training residuals of similar fitted values to each prediction."""
    group_count = int(np.clip(len(fitted) // MIN_RESIDUALS_PER_GROUP, 1, MAX_RESIDUAL_GROUPS))
    groups: list[Ints] = np.array_split(np.argsort(fitted, kind="stable"), group_count)
    group_index = np.searchsorted([fitted[rows[-1]] for rows in groups[:-1]], predicted)
    cumulative = np.empty((len(predicted), len(variable.cuts)))
    for index, rows in enumerate(groups):
        residuals, selected = np.sort(observed[rows] - fitted[rows]), group_index == index
        margins = _compute_effective_cuts(variable, observed) - predicted[selected, None]
        cumulative[selected] = np.searchsorted(residuals, margins, "right") / len(residuals)
    return np.asarray(np.diff(cumulative, prepend=0, append=1))


def _compute_effective_cuts(variable: Variable, numbers: Floats) -> Floats:
    """Return the cuts with a continuity correction: for whole numbers, "above 20" starts at 20.5."""
    distinct = np.unique(numbers)
    first_above = np.searchsorted(variable.find_band(distinct), np.arange(1, variable.size))
    is_inside = (first_above > 0) & (first_above < len(distinct))
    midpoints = (distinct.take(first_above - 1, mode="clip") + distinct.take(first_above, mode="clip")) / 2
    return np.where(is_inside, midpoints, variable.cuts)
