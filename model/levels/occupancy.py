"""Where a cohort spent its time: the starting point for a patient who is met in the middle of a stay."""

from collections.abc import Sequence

import numpy as np

from monro.model.arrays import Bools, Floats, Ints
from monro.model.levels.batches import Batch
from monro.model.levels.kernels.particles import Particles
from monro.model.levels.likelihood import evaluate_likelihood
from monro.model.levels.model import LevelModel, Occupancy
from monro.model.levels.potentials import compute_effects
from monro.model.levels.tables import INITIAL_ACTIVATION, LOG_GAIN, SHIFT, Channels, build_channels
from monro.model.model import FEWEST_PATIENTS

_PRIOR_STAYS = 2.0  # a ridge that shrinks the means of rare states to the cohort's
MAX_LAGS_PER_READING = 1.5  # bounds a patient's weight, so that one mistyped date does not define the typical patient


def estimate_occupancy(model: LevelModel, batches: Sequence[Batch]) -> Occupancy:
    """Regress the posterior (level, tendency) on the other variables' states, weighting by time.

    A state that fewer than `FEWEST_PATIENTS` were in gets no values of its own.
    """
    coordinates, state_count = model.design.grid.coordinates, model.state_offsets[-1]
    times = evaluate_likelihood(model, batches, occupancy=True).occupancy  # [spell, joint state]
    times *= np.concatenate([_compute_spell_weights(model, batch) for batch in batches])[:, None]
    columns = (
        np.vstack([batch.states[batch.find_spells(batch.states)[1]] for batch in batches]) + model.state_offsets[:-1]
    )
    patient_counts = sum(
        (batch.sum_by_patient(_build_state_indicators(model, batch.states)) > 0).sum(axis=0) for batch in batches
    )
    is_common = np.asarray(patient_counts) >= FEWEST_PATIENTS
    indicators = np.zeros((len(times), state_count))
    np.put_along_axis(indicators, columns, 1, axis=1)
    indicators *= is_common

    shares, durations = times.sum(axis=0) / times.sum(), times.sum(axis=1)
    centered = coordinates - shares @ coordinates
    ridge = _PRIOR_STAYS * times.sum() / sum(batch.patient_count for batch in batches) * np.eye(state_count)
    coefficients = np.linalg.solve((indicators.T * durations) @ indicators + ridge, indicators.T @ times @ centered)
    means = indicators @ coefficients
    covariance = (centered.T * shares) @ centered - (means.T * durations) @ means / times.sum()
    return Occupancy(shares, coefficients, covariance, _average_activations(model, batches, is_common))


def build_typical_particles(model: LevelModel, states: Ints) -> Particles:
    """Return equally weighted particles for patients in the joint `states[particle, variable]`.

    The cohort's distribution is reweighted by the normal density given the states, over the pooled one.
    """
    assert model.occupancy
    shares, coefficients, covariance, activations = model.occupancy
    coordinates, columns, channels = (
        model.design.grid.coordinates,
        states + model.state_offsets[:-1],
        build_channels(model),
    )
    centered = coordinates - shares @ coordinates

    def compute_log_density(offsets: Floats, covariance: Floats) -> Floats:
        return np.asarray(-((offsets @ np.linalg.pinv(covariance)) * offsets).sum(axis=-1) / 2)

    distinct, inverse = np.unique(columns, axis=0, return_inverse=True)
    log_ratios = compute_log_density(centered - coefficients[distinct].sum(axis=1)[:, None], covariance)
    weights = shares * np.exp(log_ratios - compute_log_density(centered, (centered.T * shares) @ centered))
    weights /= weights.sum(axis=1, keepdims=True) * len(states)
    typical = activations[columns[:, channels.variable], np.arange(len(channels.variable))]
    return Particles(
        states.astype(np.int8), np.ascontiguousarray(typical * channels.values[:, INITIAL_ACTIVATION]), weights[inverse]
    )


def _compute_spell_weights(model: LevelModel, batch: Batch) -> Floats:
    """Return, for each spell, the share of its patient's stay that the readings cover."""
    has_reading = np.diff(batch.steps.first_reading) > 0
    covered = batch.sum_by_patient(MAX_LAGS_PER_READING * model.design.lag * has_reading)
    shares = covered / np.maximum(batch.sum_by_patient(batch.steps.duration), covered.clip(model.design.lag))
    return np.asarray(shares[batch.step_patient[batch.find_spells(batch.states)[1]]])


def _build_state_indicators(model: LevelModel, states: Ints) -> Floats:
    indicators = np.zeros((len(states), model.state_offsets[-1]))
    np.put_along_axis(indicators, states + model.state_offsets[:-1], 1, axis=1)
    return indicators


def _average_activations(model: LevelModel, batches: Sequence[Batch], is_common: Bools) -> Floats:
    """Return `Occupancy.activations`. In a rare state, a channel is at its typical value if on, and otherwise at 0."""
    channels = build_channels(model)
    totals, times = np.zeros((2, len(is_common), len(channels.variable)))
    for c, v in enumerate(channels.variable):
        probe = Channels(channels.variable[[c]], channels.state[[c]], channels.values[[c]])
        probe.values[0, [SHIFT, LOG_GAIN]] = 0, 1  # so that its e1 is its activation
        for batch in batches:
            activation = compute_effects(model, probe, batch.steps, batch.states, batch.phases)[:, 1]
            state, middle = batch.states[:, v] + model.state_offsets[v], (activation + np.roll(activation, -1)) / 2
            totals[:, c] += np.bincount(state, middle * batch.steps.duration, len(is_common))
            times[:, c] += np.bincount(state, batch.steps.duration, len(is_common))
    is_on = np.arange(len(is_common))[:, None] == model.state_offsets[channels.variable] + channels.state
    means = totals / times.clip(1e-300) / channels.values[:, INITIAL_ACTIVATION]
    return np.asarray(np.where(is_common[:, None] & (times > 0), means, is_on))
