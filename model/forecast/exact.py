"""Exact forecasts, by carrying the distribution over all joint states through time."""

from collections.abc import Mapping, Sequence
from math import ceil, inf, nan, prod
from typing import NamedTuple

import numpy as np

from monro.model.arrays import Floats
from monro.model.forecast.emission import compute_exceedance_by_state, get_emission_matrix
from monro.model.forecast.generator import Box, forward_generator, whole
from monro.model.forecast.holds import Hold, Phase, phases
from monro.model.forecast.krylov import evolve
from monro.model.forecast.mixture import Mixture
from monro.model.forecast.question import NEGLIGIBLE, STEPS, Answers, Forecast, Question
from monro.model.network import Network


class March(NamedTuple):
    times: Floats  # [time]
    marginals: Floats  # [time, state of the target]
    exposure: Floats  # the distribution, integrated over time


def exact_forecast(
    network: Network, start: Mixture, question: Question, holds: Sequence[Hold], tolerance: float
) -> Forecast:
    target, threshold, horizon, _ = question
    first = assigned(start.to_array(network.study.shape), phases(holds, horizon)[0].assigned)
    free = march(network, first, target, horizon, holds, tolerance)
    below = march(network, first, target, horizon, holds, tolerance, slice(0, threshold.state))
    true = np.maximum(free.marginals, 0) / np.maximum(free.marginals, 0).sum(axis=1, keepdims=True)
    above = compute_exceedance_by_state(network, target, threshold)
    exceedance, exposure = (true @ above).clip(0, 1), Mixture.from_array(free.exposure)
    answers = Answers(
        float(exceedance[-1]),
        float(np.clip(1 - below.marginals[-1] @ (1 - above), exceedance[-1], 1)),
        float(np.clip((np.moveaxis(free.exposure, target, -1) @ above).sum(), 0, horizon)),
        _recovery(network, first, question, holds, tolerance),
    )
    return Forecast(free.times, true @ get_emission_matrix(network, target), exceedance, answers, exposure)


def march(
    network: Network,
    first: Floats,
    target: int,
    horizon: float,
    holds: Sequence[Hold],
    tolerance: float,
    within: slice = slice(None),
) -> March:
    """Carry the distribution `first` to the horizon, counting only courses whose target stays `within` these states."""
    shape = network.study.shape
    current, exposure = first, np.zeros(shape)
    times: list[Floats] = [np.zeros(1)]
    marginals: list[Floats] = []
    for phase in phases(holds, horizon):
        box, kept = inside(network, assigned(current, phase.assigned), phase, target, within)
        if not marginals:
            marginals.append(_marginals(kept.reshape(1, -1), box, target, shape))
        current, duration = np.zeros(shape), phase.end - phase.start
        if not kept.any() or not duration:
            times.append(np.array([phase.end]))
            marginals.append(_marginals(kept.reshape(1, -1), box, target, shape))
            continue
        generator, steps = forward_generator(network, box, phase.held), ceil(STEPS * duration / horizon)
        for stretch in evolve(generator, kept.ravel(), duration, steps, tolerance):
            times.append(phase.start + stretch.times)
            marginals.append(stretch.weights @ _marginals(stretch.basis, box, target, shape))
            exposure[box] += stretch.integral.reshape(kept.shape)
        current[box] = stretch.last.reshape(kept.shape)
    return March(np.concatenate(times), np.concatenate(marginals), exposure)


def _recovery(network: Network, first: Floats, question: Question, holds: Sequence[Hold], tolerance: float) -> float:
    """Short spans are tried first: they are cheap, and they place an early median finely."""
    above = slice(question.threshold.state, None)
    share = np.moveaxis(first, question.target, 0)[above].sum()
    if share < NEGLIGIBLE:
        return nan

    def median_within(span: float) -> float:
        times, marginals, _ = march(network, first / share, question.target, span, holds, tolerance, above)
        still = np.maximum(marginals.sum(axis=1), NEGLIGIBLE)
        return float(np.interp(np.log(2), np.maximum.accumulate(-np.log(still)), times, right=inf))

    for span in question.reach / np.array([16, 4, 1]):
        if (median := median_within(span)) < inf:
            break
    return min(median, median_within(2 * median)) if median < span / STEPS else median


def assigned(distribution: Floats, states: Mapping[int, int]) -> Floats:
    for v, state in states.items():
        moved = np.zeros(distribution.shape)
        np.moveaxis(moved, v, 0)[state] = distribution.sum(axis=v)
        distribution = moved
    return distribution


def inside(network: Network, distribution: Floats, phase: Phase, target: int, within: slice) -> tuple[Box, Floats]:
    """The smallest box that matters in this phase, and the distribution in it."""
    box = list(whole(network))
    box[target] = slice(*within.indices(box[target].stop)[:2])
    for v, variable in enumerate(network.study.variables):
        if v != target and (v in phase.held or not variable.jump_pairs):
            used = np.flatnonzero(np.moveaxis(distribution, v, 0).reshape(variable.size, -1).any(axis=1))
            box[v] = slice(used[0], used[-1] + 1) if len(used) else box[v]
    return tuple(box), distribution[tuple(box)]


def _marginals(vectors: Floats, box: Box, target: int, shape: tuple[int, ...]) -> Floats:
    """`[vector, state of the target]`, from flat vectors over the box."""
    sizes = [part.stop - part.start for part in box]
    stacked = vectors.reshape(len(vectors), prod(sizes[:target]), sizes[target], prod(sizes[target + 1 :]))
    marginals = np.zeros((len(vectors), shape[target]))
    marginals[:, box[target]] = np.einsum("kasb->ks", stacked)
    return marginals
