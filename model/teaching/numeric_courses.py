"""Courses of a virtual patient under a model of numbers, from the simulator behind its forecasts."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from monro.model.forecast.courses import Courses
from monro.model.forecast.holds import Hold
from monro.model.forecast.scenario import Entry, Scenario, Value, treatments
from monro.model.forecast.simulate import choose
from monro.model.levels.bedside import BedsidePatient
from monro.model.levels.filtering import Moments
from monro.model.levels.simulation import Simulator
from monro.model.levels.tables import compute_band_probabilities
from monro.model.model import Model


@lru_cache(maxsize=32)
def sample_start(model: Model, seed: int) -> Moments:
    """Return one exact state of an untreated patient with two successive readings in the top band."""
    assert model.levels
    study, outcome = model.study, model.study.outcome
    present: dict[str, Value] = {v.name: v.states[0] for v in treatments(study, outcome) if v.jump_pairs}
    earlier = (Entry(outcome.name, outcome.states[-1], model.levels.design.lag),)
    scenario = Scenario(present | {outcome.name: outcome.states[-1]}, earlier, time_unit=study.time_unit)
    now = BedsidePatient(model, scenario, None).now
    weights = now.particles.weights
    index = np.random.default_rng(seed).choice(weights.size, p=weights.ravel() / weights.sum())
    particle, joint_state = divmod(index, weights.shape[1])
    selected = now.particles.select(slice(particle, particle + 1))
    selected = selected._replace(weights=np.eye(1, weights.shape[1], joint_state))
    return now._replace(particles=selected, first=np.arange(2))


def simulate_courses(
    model: Model, start: Moments, horizon: float, holds: Sequence[Hold], count: int, seed: int
) -> Courses:
    """Return `count` courses in which the outcome is the band of a reading at the start of each step.

    The first course depends, up to any time, only on `seed` and on the holds up to that time.
    """
    assert model.levels
    simulator = Simulator(model.levels, horizon, holds)
    _, values, states = simulator.run(start, np.zeros(1, int), count, with_paths=True, seed=seed)
    states = states.reshape(-1, states.shape[-1]).astype(int)
    probabilities = compute_band_probabilities(model.levels, values[:, :-1].ravel())
    states[:, model.levels.outcome] = choose(probabilities.T, np.random.default_rng(seed))
    starts, ends = np.tile(simulator.times[:-1], count), np.tile(simulator.times[1:], count)
    return Courses(np.arange(count).repeat(len(simulator.times) - 1), starts, ends, states)
