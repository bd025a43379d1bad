"""The Kolmogorov backward equation under holds: one solve gives an expectation from every joint state."""

from collections.abc import Sequence
from functools import cache
from math import inf

import numpy as np
from scipy.sparse import dia_array

from monro.model.arrays import Floats
from monro.model.forecast.generator import forward_generator, spread_out, whole
from monro.model.forecast.holds import Hold, Phase, phases
from monro.model.forecast.krylov import evolved
from monro.model.network import Network

_STEP_COUNT = 8


def solve_backward_equation(
    network: Network, target: int, values: Floats, horizons: Sequence[float], holds: Sequence[Hold], tolerance: float
) -> Floats:
    """Return E[`values`[state of `target` at each horizon]] as `[horizon, *joint state now]`.

    `horizons` must be sorted: those that end in the same phase share the solve over that phase.
    """
    shape = network.study.shape

    @cache
    def build_generator(held: frozenset[int]) -> dia_array:
        return forward_generator(network, whole(network), held).T

    def solve_phase(expectation: Floats, phase: Phase, duration: float) -> Floats:
        if not duration:
            return expectation
        generator = build_generator(phase.held)
        return evolved(generator, expectation.ravel(), duration, _STEP_COUNT, tolerance, inf).reshape(shape)

    terminal = spread_out(values, (target,), shape)
    results, shared, solved_until = [], terminal, 0.0
    for horizon in horizons:
        *earlier_phases, last_phase = phases(holds, horizon)
        if last_phase.start >= solved_until:
            shared, solved_until = terminal, last_phase.start
        shared, solved_until = solve_phase(shared, last_phase, horizon - solved_until), horizon
        expectation = apply_assignments(shared, last_phase)
        for phase in reversed(earlier_phases):
            expectation = apply_assignments(solve_phase(expectation, phase, phase.end - phase.start), phase)
        results.append(expectation)
    return np.array(results)


def apply_assignments(expectation: Floats, phase: Phase) -> Floats:
    """Return `expectation` as a function of the joint state just before the assignments that open `phase`."""
    selected = expectation
    for variable, state in phase.assigned.items():
        selected = selected.take([state], axis=variable)
    return np.broadcast_to(selected, expectation.shape)
