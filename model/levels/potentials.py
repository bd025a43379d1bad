"""A model's terms along the steps of a batch: what the smoother and the path sampler multiply together."""

from typing import NamedTuple

import numpy as np

from monro.model.arrays import Bools, Floats, Ints
from monro.model.levels.batches import Batch
from monro.model.levels.kernels.effects import accumulate_effects
from monro.model.levels.kernels.potentials import Emission, Events
from monro.model.levels.model import Block, LevelModel
from monro.model.levels.readings import Readings
from monro.model.levels.tables import Channels, Rates, compute_clock, compute_rate_factors, compute_trigger
from monro.model.levels.timeline import Steps

_MIN_ARTEFACT_PROBABILITY = 1e-12


class LastReadings(NamedTuple):
    """For each step, the latest reading, as other variables' rates see it."""

    interval: Ints
    age: Floats
    is_exact: Bools  # false if there is none, or if it is a band or a bound
    weight: Floats
    value: Floats  # standardized


class SpellTables(NamedTuple):
    """The other variables' rates in each spell, by rate point. An event is one variable's jump."""

    factors: Floats  # [spell, jump]
    hazards: Floats  # [spell, rate point]
    events: Events
    event_spell: Ints
    event_factors: Floats  # [event, (its jump, all of its variable's), jump]


def compute_artefact_masses(model: LevelModel, readings: Readings, parameters: Floats) -> Floats:
    """Return `Emission.artefact` under the artefact block `parameters`."""
    low, high = (model.design.scale.compute_artefact_cdf(bound, parameters) for bound in (readings.low, readings.high))
    return np.asarray(readings.weight * (high - low).clip(_MIN_ARTEFACT_PROBABILITY))


def build_emission(model: LevelModel, readings: Readings) -> Emission:
    return Emission(
        model.standardize(readings.low),
        model.standardize(readings.high),
        np.ascontiguousarray(readings.weight),
        compute_artefact_masses(model, readings, model.parameters[Block("artefact")]),
        model.parameters[Block("noise")],
    )


def find_last_readings(model: LevelModel, steps: Steps, readings: Readings, emission: Emission) -> LastReadings:
    counts, index = np.diff(steps.first_reading), np.arange(len(steps.elapsed))
    is_reset = counts > 0
    is_reset[steps.first[:-1]] = True
    latest = np.maximum.accumulate(np.where(is_reset, index, 0))
    interval, age = steps.first_reading[latest], steps.elapsed - steps.elapsed[latest]
    is_exact = np.r_[readings.high - readings.low < 1.5 * model.design.scale.resolution, False]
    is_known = (counts[latest] == 1) & is_exact[interval]
    weight, decay_rate = compute_trigger(model)
    values = np.r_[(emission.low + emission.high) / 2, 0][interval]
    return LastReadings(interval, age, is_known, is_known * weight * np.exp(-decay_rate * age), is_known * values)


def compute_effects(model: LevelModel, channels: Channels, steps: Steps, states: Ints, phases: Ints) -> Floats:
    """Return `[step, (clock + e0, e1)]`."""
    effects = np.column_stack([compute_clock(model, steps.elapsed), np.zeros(len(states))])
    accumulate_effects(channels, steps, states, phases, effects, np.zeros((0, 2)), np.zeros((0, 0, 0)))
    return effects


def build_spell_tables(rates: Rates, batch: Batch, first_steps: Ints, states: Ints) -> SpellTables:
    """Tabulate the spells that begin at `first_steps`, in the joint states `[spell, variable]`."""
    factors = compute_rate_factors(rates, states)
    continues = batch.step_patient[first_steps[1:]] == batch.step_patient[first_steps[:-1]]
    spell, variable = np.nonzero((states[1:] != states[:-1]) & continues[:, None])
    variable_factors = factors[spell] * (rates.variable == variable[:, None])
    event_factors = np.stack(
        [variable_factors * (rates.target == states[spell + 1, variable][:, None]), variable_factors], 1
    )
    is_allowed = event_factors[:, 0].any(axis=1)  # the sampler makes other jumps only where the rows force it to
    spell, variable, event_factors = spell[is_allowed], variable[is_allowed], event_factors[is_allowed]
    step = first_steps[spell + 1] - 1
    events = Events(
        np.searchsorted(spell, np.arange(len(states) + 1)),
        batch.steps.duration[step] * ~batch.is_forced[step, variable],
        np.tensordot(event_factors, rates.curves.T, 1),
    )
    return SpellTables(factors, factors @ rates.curves.T, events, spell, event_factors)
