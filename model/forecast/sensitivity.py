"""How each draw of the rates moves an exact forecast, to first order, from one pass forward and one back.

A small change in the rate of a jump moves an answer by the flow through that jump, times what the jump is worth: the
answer expected from where it lands, less that from where it starts.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import ceil, inf, isfinite, prod
from typing import NamedTuple

import numpy as np
from scipy.sparse import dia_array

from monro.model.arrays import Floats
from monro.model.forecast.backward import apply_assignments
from monro.model.forecast.draws import DRAWS, drawn_families
from monro.model.forecast.emission import compute_exceedance_by_state
from monro.model.forecast.exact import assigned, inside
from monro.model.forecast.generator import Box, forward_generator, leaving, moves, spread_out
from monro.model.forecast.holds import Hold, Phase, phases
from monro.model.forecast.krylov import TooStiffError, evolve
from monro.model.forecast.mixture import Mixture
from monro.model.forecast.question import Answers, Question
from monro.model.network import Network

TOLERANCE = 5e-3
MOST_RATES = 150_000
# The integral over one phase takes about one step for each jump of a course, and stores a vector for each step.
MAX_STEPS, MAX_STORED_ENTRIES = 4000, 60_000_000


class Leg(NamedTuple):
    """One phase of the forward pass."""

    phase: Phase
    box: Box
    generator: dia_array
    chances: Floats  # [time, state in the box], at even times from the start of the phase to its end


def affordable(network: Network) -> bool:
    """Whether every rate of every draw fits in memory."""
    variables, shape = network.study.variables, network.study.shape
    sizes = (
        len(v.jump_pairs) * prod(shape[p] for p in f.parents) for v, f in zip(variables, network.families, strict=True)
    )
    return sum(sizes) <= MOST_RATES


def linear_answers(
    network: Network, start: Mixture, question: Question, holds: Sequence[Hold], estimate: Answers
) -> Floats:
    """`[answer, draw]`. Shares move on the logit scale and the median on the log scale, so all stay within bounds."""
    (target, threshold, horizon, _), shape = question, network.study.shape
    first = assigned(start.to_array(shape), phases(holds, horizon)[0].assigned)
    above = spread_out(compute_exceedance_by_state(network, target, threshold), (target,), shape)
    nothing = np.zeros(shape)
    free = _forward(network, first, target, horizon, holds, slice(None))
    below = _forward(network, first, target, horizon, holds, slice(0, threshold.state))
    drawn = [
        _moved(estimate.at, _shifts(network, free, above, nothing)),
        _moved(estimate.ever, -_shifts(network, below, 1 - above, nothing)),
        _moved(estimate.time_above / (horizon or 1), _shifts(network, free, nothing, above) / (horizon or 1)) * horizon,
        np.full(DRAWS, median := estimate.recovery),
    ]
    if isfinite(median) and (legs := _forward(network, first, target, median, holds, slice(threshold.state, None))):
        decline = -(legs[-1].generator @ legs[-1].chances[-1]).sum()
        drawn[-1] *= np.exp(
            np.clip(_shifts(network, legs, nothing + 1, nothing) / max(median * decline, 1e-12), -30, 30)
        )
    return np.array(drawn)


def _moved(share: float, shifts: Floats) -> Floats:
    odds = np.exp(np.clip(shifts / max(share * (1 - share), 1e-12), -30, 30))
    return np.asarray(share * odds / (share * odds + (1 - share)))


def _forward(
    network: Network, first: Floats, target: int, horizon: float, holds: Sequence[Hold], within: slice
) -> list[Leg]:
    """Empty if no course stays `within` those states of the target."""
    current, legs = first, []
    for phase in phases(holds, horizon):
        box, chances = inside(network, assigned(current, phase.assigned), phase, target, within)
        if not chances.any() or phase.end == phase.start:
            return []
        generator = forward_generator(network, box, phase.held)
        jumps = -(generator.diagonal() @ chances.ravel()) / chances.sum() * (phase.end - phase.start)
        steps = 2 * ceil(jumps / 2 + 2)
        if steps > MAX_STEPS or steps * chances.size > MAX_STORED_ENTRIES:
            raise TooStiffError
        legs.append(Leg(phase, box, generator, _series(generator, chances.ravel(), phase, steps, 1)))
        current = np.zeros(first.shape)
        current[box] = legs[-1].chances[-1].reshape(chances.shape)
    return legs


def _shifts(network: Network, legs: Sequence[Leg], final: Floats, running: Floats) -> Floats:
    """`[draw]`: the change in the mean of `final` at the end, plus that of `running` integrated over time."""
    shifts, worth = np.zeros(DRAWS), final
    for leg in reversed(legs):
        backward, steps, duration = leg.generator.T, len(leg.chances) - 1, leg.phase.end - leg.phase.start
        values = _series(backward, worth[leg.box].ravel(), leg.phase, steps, inf)
        if running.any():
            accruing = _series(backward, running[leg.box].ravel(), leg.phase, steps, inf)
            values[1:] += _integrate_cumulatively(accruing, duration / steps)
        shifts += sum(_flows(network, leg, values[::-1]))
        earlier = np.zeros(final.shape)
        earlier[leg.box] = values[-1].reshape(earlier[leg.box].shape)
        worth = apply_assignments(earlier, leg.phase)
    return shifts


def _flows(network: Network, leg: Leg, values: Floats) -> Iterator[Floats]:
    """Each kind of jump's part of the shifts. `values`, like the leg's chances, is `[time, state]`."""
    sizes = [part.stop - part.start for part in leg.box]
    time = _build_simpson_weights(len(values) - 1, leg.phase.end - leg.phase.start)[:, None] * leg.chances
    staying = np.einsum("ts,ts->s", time, values).reshape(sizes)
    for (v, step, rates), (scope, log_ratios) in zip(moves(network), _log_ratios(network), strict=True):
        if v not in leg.phase.held:
            landing, offset = np.zeros(time.shape[1], time.dtype), step * prod(sizes[v + 1 :])
            if abs(step) < sizes[v]:
                origins, ends = (slice(max(0, -shift), len(landing) - max(0, shift)) for shift in (offset, -offset))
                landing[origins] = np.einsum("ts,ts->s", time[:, origins], values[:, ends])
                np.moveaxis(landing.reshape(sizes), v, 0)[leaving(step)] = 0
            worth = rates[leg.box] * (landing.reshape(sizes) - staying)
            by_cell = np.zeros(log_ratios.shape[:-1], np.float32)
            by_cell[tuple(leg.box[u] for u in scope)] = np.einsum(worth, range(len(sizes)), scope)
            yield by_cell.ravel() @ log_ratios.reshape(-1, DRAWS)


def _series(matrix: dia_array, vector: Floats, phase: Phase, steps: int, norm: float) -> Floats:
    """`[time, state]`: the vector, and where it is after each of `steps` even steps through the phase."""
    duration, rows = phase.end - phase.start, [vector[None]]
    scale = float(np.linalg.norm(vector, norm))
    for stretch in evolve(matrix, vector, duration, steps, TOLERANCE * (scale or 1), norm):
        place = stretch.times * steps / duration
        rows.append(stretch.weights[np.isclose(place, place.round(), 0)].astype(stretch.basis.dtype) @ stretch.basis)
    return np.concatenate(rows, dtype=np.float32)


def _build_simpson_weights(steps: int, duration: float) -> Floats:
    """Return the `[time]` weights of Simpson's rule over an even number of `steps`."""
    return np.asarray(np.r_[1, np.resize([4, 2], steps - 1), 1] * duration / (3 * steps), np.float32)


def _integrate_cumulatively(values: Floats, step: float) -> Floats:
    """Return the integrals of `values`, `[time, state]`, up to each time but the first, by Simpson's rule."""
    first, middle, last = values[:-1:2], values[1::2], values[2::2]
    increments = np.empty_like(values[1:])
    increments[::2], increments[1::2] = 5 * first + 8 * middle - last, 5 * last + 8 * middle - first
    return np.asarray(increments.cumsum(axis=0, out=increments) * np.float32(step / 12))


@lru_cache(maxsize=8)
def _log_ratios(network: Network) -> list[tuple[tuple[int, ...], Floats]]:
    """For each move, the variables that its rate depends on, and its drawn over its fitted rate by their states."""
    shape, tables = network.study.shape, []
    for v, (variable, drawn) in enumerate(zip(network.study.variables, drawn_families(network), strict=True)):
        joint = network.configurations(v)
        fitted, rates = network.families[v].rates(joint)[..., None], drawn.rates(joint)
        for step in (step for u, step, _ in moves(network) if u == v):
            table = np.zeros((len(joint), variable.size, DRAWS), np.float32)
            for k, (origin, to) in enumerate(variable.jump_pairs):
                if to - origin == step:
                    with np.errstate(all="ignore"):  # a rate of zero has no ratio, and no flow either
                        table[:, origin] = np.nan_to_num(np.log(rates[:, k] / fitted[:, k]), posinf=0, neginf=0)
            scope = (*drawn.parents, v)
            tables.append((scope, table.reshape(*(shape[u] for u in scope), DRAWS)))
    return tables
