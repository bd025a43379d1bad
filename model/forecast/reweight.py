"""How each draw of the rates moves a simulated forecast: one set of courses, reweighted by their likelihood."""

from collections.abc import Sequence
from math import isfinite

import numpy as np
from scipy.sparse import coo_array, hstack

from monro.model.arrays import Bools, Floats, Ints
from monro.model.forecast.courses import Courses
from monro.model.forecast.draws import DRAWS, drawn_families
from monro.model.forecast.holds import Hold
from monro.model.forecast.mixture import Mixture, cells
from monro.model.forecast.question import Answers, Question
from monro.model.forecast.sampled import outcomes, recoveries, sample_courses
from monro.model.intensity import jump_numbers
from monro.model.network import Family, Network

SEGMENTS = 150_000  # simulated for one plan
MOST_JUMPS = 1500  # in one course
FEWEST_EFFECTIVE = 200  # courses that the middle draw's weights must be worth
Part = tuple[coo_array, Floats]  # a statistic `[course, cell]`, and what one unit of it adds, `[cell, draw]`


class UnevenWeightsError(Exception):
    """The draws are too far apart for one set of courses to stand for them all."""


def reweighted_answers(
    network: Network, start: Mixture, question: Question, holds: Sequence[Hold], estimate: Answers
) -> Floats:
    """`[answer, draw]`: the estimate, moved by as much as each draw's weights move the simulated answer."""
    courses = sample_courses(network, start, question.horizon, holds, SEGMENTS, MOST_JUMPS)
    values = outcomes(courses, question, network)
    centred = (values - values.mean(axis=1, keepdims=True)).astype(np.float32)
    moved = np.array(estimate[:3])[:, None] + centred @ _weights(network, courses, holds)
    moved[1] = np.where(estimate.ever < 1, moved[1], 1)  # a present reading above the threshold settles it
    bounded = np.clip(moved, 0, np.c_[[1, 1, question.horizon]])
    return np.vstack([bounded, _recoveries(network, start, question, holds, estimate.recovery)])


def _recoveries(network: Network, start: Mixture, question: Question, holds: Sequence[Hold], median: float) -> Floats:
    above = start.states[:, question.target] >= question.threshold.state
    if not (isfinite(median) and above.any()):
        return np.full(DRAWS, median)
    courses = sample_courses(network, start.where(above), 2 * median, holds, SEGMENTS // 2, MOST_JUMPS)
    times = recoveries(courses, question)
    order = np.argsort(times)
    passed = _weights(network, courses, holds)[order].cumsum(axis=0) < np.mean(times <= median)
    return np.asarray(times[order].take(passed.sum(axis=0), mode="clip"))


def _weights(network: Network, courses: Courses, holds: Sequence[Hold]) -> Floats:
    """`[course, draw]`, summing to 1 over the courses."""
    parts: list[Part] = []
    with np.errstate(all="ignore"):  # a rate of zero has no ratio, but no course makes that jump
        for v, drawn in enumerate(drawn_families(network)):
            if network.families[v].uncertain and network.study.variables[v].jump_pairs:
                parts += _parts(network, v, drawn, courses, [hold for hold in holds if hold.variable == v])
        statistics, effects = zip(*parts, strict=True)
        log_ratios: Floats = hstack(statistics).tocsr() @ np.concatenate(effects)
        ratios = np.exp(log_ratios - log_ratios.max(axis=0))
        shares: Floats = ratios / ratios.sum(axis=0)
    if not np.median(1 / np.einsum("nd,nd->d", shares, shares)) >= FEWEST_EFFECTIVE:
        raise UnevenWeightsError
    return shares


def _parts(network: Network, v: int, drawn: Family, courses: Courses, holds: Sequence[Hold]) -> list[Part]:
    """One variable's jumps and waiting times."""
    variable, state = network.study.variables[v], courses.states[:, v]
    keys = cells(network.study.shape, drawn.parents, courses.states)
    seen = np.unique(keys)
    configuration, example = np.searchsorted(seen, keys), np.empty(len(seen), int)
    example[configuration] = np.arange(len(keys))
    rates = drawn.rates(courses.states[example])  # [configuration, jump, draw]
    fitted = network.families[v].rates(courses.states[example]).astype(np.float32)[..., None]
    origin, jump = np.array(variable.jump_pairs)[:, 0], jump_numbers(variable)

    def part(amounts: Floats, segments: Bools, column: Ints, effects: Floats) -> Part:
        entries = (amounts[segments].astype(np.float32), (courses.course[segments], column[segments]))
        return coo_array(entries, (len(courses), effects.size // DRAWS)), effects.reshape(-1, DRAWS)

    free, jumped = _free(courses, v, holds)
    made = configuration * len(origin) + jump[state, np.roll(state, -1)]
    fewer_exits = np.eye(variable.size, dtype=np.float32)[:, origin] @ (fitted - rates)
    return [
        part(np.ones(len(state)), jumped, made, np.log(rates / fitted)),
        part(courses.end - courses.start, free, configuration * variable.size + state, fewer_exits),
    ]


def _free(courses: Courses, v: int, holds: Sequence[Hold]) -> tuple[Bools, Bools]:
    """The segments in which a variable is not held, and those that end with a jump of its own."""
    state = courses.states[:, v]
    free, jumped = np.ones(len(state), bool), ~courses.closes & (state != np.roll(state, -1))
    for hold in holds:
        free &= (courses.start < hold.start) | (courses.start >= hold.end)
        jumped &= courses.end != hold.start
    return free, jumped
