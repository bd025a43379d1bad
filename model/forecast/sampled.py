"""Forecasts from simulated courses, for networks that are too large or too stiff for the exact calculation."""

from collections.abc import Sequence
from math import inf, nan

import numpy as np

from monro.model.arrays import Floats
from monro.model.forecast.courses import Courses
from monro.model.forecast.emission import compute_exceedance_by_state, get_emission_matrix
from monro.model.forecast.holds import Hold, phases
from monro.model.forecast.mixture import Mixture
from monro.model.forecast.question import STEPS, Answers, Forecast, Question
from monro.model.forecast.simulate import simulate
from monro.model.network import Network

SEGMENTS = 600_000  # simulated for one forecast: a fraction of a second
FEWEST_COURSES = 64
FEWEST_SEGMENTS = 10  # that a course is counted as, for the work that it costs however short it is
MOST_JUMPS = 60_000  # in one course
PILOT = 1 / 40  # the share of the duration over which the number of jumps is gauged


def sample_courses(
    network: Network,
    start: Mixture,
    duration: float,
    holds: Sequence[Hold] = (),
    segments: int = SEGMENTS,
    most_jumps: int = MOST_JUMPS,
) -> Courses:
    """As many courses as make about this many segments. The same arguments give the same courses."""
    rng = np.random.default_rng(0)
    pilot = simulate(network, start.sample(FEWEST_COURSES, rng), duration * PILOT, rng, holds, most_jumps * PILOT)
    each = len(phases(holds, duration)) + (len(pilot.start) / len(pilot) - 1) / PILOT
    count = int(max(segments / max(each, FEWEST_SEGMENTS), FEWEST_COURSES))
    return simulate(network, start.sample(count, rng), duration, rng, holds, most_jumps)


def sampled_forecast(
    network: Network, start: Mixture, question: Question, holds: Sequence[Hold], segments: int = SEGMENTS
) -> Forecast:
    holds = [*(Hold(v, None) for v in _bystanders(network, question.target)), *holds]
    courses = sample_courses(network, start, question.horizon, holds, segments)
    path, times = courses.of(question.target), np.linspace(0, question.horizon, STEPS + 1)
    changes = np.zeros((len(times) + 1, network.study.shape[question.target]))
    np.add.at(changes, (np.searchsorted(times, path.start), path.states[:, 0]), 1)
    np.add.at(changes, (np.searchsorted(times, np.where(path.closes, inf, path.end)), path.states[:, 0]), -1)
    true = changes.cumsum(axis=0)[:-1] / len(courses)
    exceedance = true @ compute_exceedance_by_state(network, question.target, question.threshold)
    at, ever, time_above = outcomes(courses, question, network).mean(axis=1).tolist()
    answers = Answers(at, ever, time_above, _recovery(network, courses, question, holds))
    exposure = Mixture(courses.states, (courses.end - courses.start) / len(courses))
    return Forecast(
        times, true @ get_emission_matrix(network, question.target), exceedance, answers, exposure, len(courses)
    )


def _bystanders(network: Network, target: int) -> set[int]:
    """The variables from which no path leads to the target. Their jumps need not be simulated."""
    others, waiting = set(range(len(network.families))) - {target}, [target]
    while waiting:
        parents = others.intersection(network.families[waiting.pop()].parents)
        others -= parents
        waiting += parents
    return others


def outcomes(courses: Courses, question: Question, network: Network | None = None) -> Floats:
    """Return the first three `Answers` given each course, as `[3, course]`; without a `network`, of the true state."""
    states = courses.states[:, question.target]
    is_above = states >= question.threshold.state
    above = compute_exceedance_by_state(network, question.target, question.threshold)[states] if network else is_above
    ever = np.maximum(courses.first_time(is_above) < inf, above[courses.closes])
    return np.array([above[courses.closes], ever, courses.total(above * (courses.end - courses.start))])


def recoveries(courses: Courses, question: Question) -> Floats:
    """When each course is first below the threshold; infinite if it never is."""
    return courses.first_time(courses.states[:, question.target] < question.threshold.state)


def _recovery(network: Network, courses: Courses, question: Question, holds: Sequence[Hold]) -> float:
    """The median, from longer courses if these end too soon."""
    first = courses.states[courses.opens]
    above = first[:, question.target] >= question.threshold.state
    if not above.any():
        return nan
    median = float(np.quantile(recoveries(courses, question)[above], 0.5, method="inverted_cdf"))
    if median < inf or question.reach == question.horizon:
        return median
    further = question._replace(horizon=min(4 * question.horizon, question.reach))
    start = Mixture(first, np.ones(len(first))).where(above)
    return _recovery(network, sample_courses(network, start, further.horizon, holds), further, holds)
