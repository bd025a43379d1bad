"""Where patients spend a typical stay, and so what the unknown variables are likely to be, given the known."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.forecast.emission import get_reading_likelihood
from monro.model.forecast.exact import march
from monro.model.forecast.generator import enumerable, spread_out
from monro.model.forecast.jump_rates import jump_rates
from monro.model.forecast.krylov import TooStiffError
from monro.model.forecast.mixture import Mixture
from monro.model.forecast.sampled import sample_courses
from monro.model.forecast.simulate import draw_initial
from monro.model.forecast.solve import FINE
from monro.model.model import Model
from monro.model.network import Family, Initial, Network, Term

ASSUMED_STAY = 126.0  # hours, for a model with an initial distribution but no record of its cohort
ADMISSIONS = 60_000  # drawn from the initial distribution of a network that must be simulated
FLICKER = 2500  # jumps of one variable in a stay
FEWEST_MATCHES = 300  # simulated stays in a joint state, below which they are too few to condition on
LARGEST_INITIAL = 120_000  # entries of one table in `as_initial`


class Occupancy(NamedTuple):
    mixture: Mixture
    exact: bool


class Start(NamedTuple):
    mixture: Mixture
    unused: tuple[int, ...] = ()  # stated, but too rare in that company to say anything of the unknown variables


@lru_cache(maxsize=8)
def occupancy(model: Model) -> Occupancy:
    """The share of a typical stay spent in each joint state; uniform if the model has no initial distribution."""
    network, shape = model.network, model.study.shape
    stay = model.fit.cohort.typical_stay if model.fit else ASSUMED_STAY / model.study.hours_per_unit
    if enumerable(network):
        first = np.ones(shape)
        for v, table in enumerate(network.initial or ()):
            first *= spread_out(table.probabilities, (*table.parents, v), shape)
        with suppress(TooStiffError):
            time = march(network, first, 0, stay, (), FINE).exposure if network.initial and stay else first
            return Occupancy(Mixture.from_array(time / time.sum()), True)
    admitted = Mixture(draw_initial(network, ADMISSIONS, np.random.default_rng(0)), np.ones(ADMISSIONS))
    if not (network.initial and stay):
        return Occupancy(Mixture(admitted.states, admitted.weights / ADMISSIONS), False)
    courses = sample_courses(_calmed(network, admitted.states, stay), admitted, stay)
    return Occupancy(Mixture(courses.states, (courses.end - courses.start) / (stay * len(courses))), False)


def given(model: Model, stated: Mapping[int, int]) -> Start:
    """The joint state of a patient met at a random moment of a stay, truly in the `stated` states."""
    return _condition_occupancy(model, {v: np.eye(model.study.shape[v])[state] for v, state in stated.items()})


def condition_on_readings(model: Model, readings: Mapping[int, int]) -> Start:
    """Return the joint state at a random moment of a stay, given `readings` by index in `Study.recorded`."""
    likelihoods: dict[int, Floats] = {}
    for recorded, state in readings.items():
        v, likelihood = get_reading_likelihood(model.network, recorded, state)
        likelihoods[v] = likelihoods.get(v, 1.0) * likelihood
    return _condition_occupancy(model, likelihoods)


def _condition_occupancy(model: Model, likelihoods: Mapping[int, Floats]) -> Start:
    """Weight the occupancy by each variable's likelihood; where too little mass remains, assign its likeliest state."""
    mixture, exact = occupancy(model)
    is_uniform = model.network.initial is None  # then a certain state says nothing of the other variables
    factors, assigned, unused = 1.0 * (mixture.weights > 0), {}, []
    for v in (v for v in _by_relevance(model.network) if v in likelihoods):
        if is_uniform and np.count_nonzero(likelihoods[v]) == 1:
            assigned[v] = int(likelihoods[v].argmax())
            continue
        updated = factors * likelihoods[v][mixture.states[:, v]]
        effective_count = updated.sum() ** 2 / (updated @ updated or 1)
        if mixture.weights @ updated > 1e-13 if exact else effective_count >= FEWEST_MATCHES:
            factors = updated
        else:
            assigned[v] = int(likelihoods[v].argmax())
            unused.append(v)
    posterior = Mixture(mixture.states, mixture.weights * factors).where(factors > 0).assigned(assigned)
    return Start(posterior, tuple(unused) if len(likelihoods) < len(model.study.shape) else ())


@lru_cache(maxsize=8)
def as_initial(model: Model) -> tuple[Initial, ...]:
    """The occupancy as an initial distribution, for a history that begins in the middle of a stay.

    Each variable depends on the more relevant ones: on all of them where the occupancy is exact and small.
    """
    (mixture, exact), shape, order = occupancy(model), model.study.shape, _by_relevance(model.network)
    largest = LARGEST_INITIAL if exact else len(mixture.weights) / FEWEST_MATCHES
    tables = {}
    for k, v in enumerate(order):
        parents = tuple(u for j, u in enumerate(order[:k]) if prod(shape[w] for w in (*order[: j + 1], v)) <= largest)
        table = mixture.to_array(shape, (*parents, v)) + (1e-30 if exact else 1 / len(mixture.weights))
        tables[v] = Initial(parents, table / table.sum(axis=-1, keepdims=True))
    return tuple(tables[v] for v in range(len(shape)))


def _calmed(network: Network, states: Ints, stay: float) -> Network:
    """The network with its flickering variables slowed alike, enough to simulate a stay.

    They are still much the fastest, so the time spent in each state hardly changes.
    """
    jumps = stay * jump_rates(network).exits(states).mean(axis=1)
    fast = jumps > FLICKER
    if not fast.any():
        return network
    factor = FLICKER / jumps[fast].mean()
    families = [
        Family((*family.terms, Term((), np.full(len(variable.jump_pairs), factor)))) if slowed else family
        for variable, family, slowed in zip(network.study.variables, network.families, fast, strict=True)
    ]
    return replace(network, families=tuple(families))


def _by_relevance(network: Network) -> list[int]:
    """The outcome, its hidden tendency, its other parents, and the rest."""
    study = network.study
    outcome = study.index(study.outcome.name)
    parents = sorted(study.parents(outcome), key=lambda v: not study.variables[v].tendency_of)
    return list(dict.fromkeys([outcome, *parents, *range(len(study.shape))]))
