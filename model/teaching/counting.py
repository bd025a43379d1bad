"""Rates from complete courses: jumps divided by time."""

from math import prod
from typing import NamedTuple

import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.forecast.courses import Courses
from monro.model.forecast.mixture import Mixture, cells
from monro.model.forecast.question import Forecast, Question
from monro.model.forecast.simulate import simulate
from monro.model.forecast.solve import forecast
from monro.model.forecast.threshold import build_edge_threshold
from monro.model.network import Network


class Counts(NamedTuple):
    """For the first variable of a network."""

    jumps: Floats  # [configuration, from, to]
    time: Floats  # [configuration, from]
    patients: Ints  # [configuration]

    @property
    def rates(self) -> Floats:
        """Zero where no time was spent."""
        return self.jumps / np.where(self.time > 0, self.time, 1)[..., None]


def counted(courses: Courses, shape: tuple[int, ...], parents: tuple[int, ...] = ()) -> Counts:
    configuration, state, size = cells(shape, parents, courses.states), courses.states[:, 0], shape[0]
    configurations, following = prod(shape[p] for p in parents), np.roll(state, -1)
    jumps, time = np.zeros((configurations, size, size)), np.zeros((configurations, size))
    np.add.at(jumps, (configuration, state, following), ~courses.closes & (state != following))
    np.add.at(time, (configuration, state), courses.end - courses.start)
    visits = np.unique(configuration * len(courses) + courses.course) // len(courses)
    return Counts(jumps, time, np.bincount(visits, minlength=configurations))


def traces(network: Network, state: int, hours: float, count: int = 1, seed: int = 0) -> Courses:
    """Courses that begin with the first variable in `state`, and any others in their first states."""
    first = np.zeros((count, len(network.families)), int)
    first[:, 0] = state
    return simulate(network, first, hours, np.random.default_rng(seed))


def from_state(network: Network, state: int, threshold: int, hours: float) -> Forecast:
    """The exact forecast of a variable that stands alone."""
    question = Question(0, build_edge_threshold(network.study.variables[0], threshold), hours)
    return forecast(network, Mixture(np.array([[state]]), np.ones(1)), question)


def leaves_within(network: Network, state: int, hours: float) -> float:
    return float(1 - np.exp(-hours * network.matrix(network.study.names[0], {}).exit_rates[state]))
