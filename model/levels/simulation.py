"""The distribution of later readings, from filtered moments and under interventions."""

from collections.abc import Sequence
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from monro.model.arrays import Floats, Ints
from monro.model.forecast.holds import Hold, phases
from monro.model.levels.chains import compute_point_transitions, compute_transitions, list_chain_axes
from monro.model.levels.filtering import Moments, build_dynamics
from monro.model.levels.kernels.potentials import Emission
from monro.model.levels.kernels.simulator import (
    BIN_COUNT,
    MAX_BIN,
    Origins,
    Schedule,
    SimulationBuffers,
    simulate_forecasts,
)
from monro.model.levels.model import Block, LevelModel
from monro.model.levels.tables import OFFSET_RATE, ONSET_RATE, compute_clock, compute_trigger

STEPS_PER_LAG = 3
MAX_STEP_COUNT = 1200  # of one forecast; longer ones take longer steps
BIN_VALUES = np.linspace(-MAX_BIN, MAX_BIN, BIN_COUNT)
_QUANTILES = ndtri((np.arange(256) + 0.5) / 256)


class Simulation(NamedTuple):
    histograms: Floats  # [moment, report, bin] of the underlying value
    values: Floats  # [sample, step + 1] of the underlying value; empty unless requested
    states: Ints  # [sample, step, variable]


class Simulator:
    """Forecasts to one horizon under one set of holds, with reports at `report_count` or so even times.

    With one report, it is at the horizon. With more, the first is at time 0.
    """

    def __init__(self, model: LevelModel, horizon: float, holds: Sequence[Hold] = (), report_count: int = 1) -> None:
        self.model, self.dynamics = model, build_dynamics(model)
        longest_step = max(model.design.lag / STEPS_PER_LAG, horizon / MAX_STEP_COUNT)
        longest_step = min(longest_step, horizon / report_count) or longest_step
        stages = phases(holds, horizon)
        lengths = np.array([stage.end - stage.start for stage in stages])
        counts = np.ceil(lengths / longest_step - 1e-9).clip(1).astype(int)
        stage, first_steps = np.repeat(np.arange(len(stages)), counts), np.cumsum(counts) - counts
        self.times = np.r_[0, np.cumsum((lengths / counts)[stage])[:-1], horizon]

        shape = model.study.shape
        assigned, masks = np.full((len(stage), len(shape)), -1), np.tile((1 << np.array(shape)) - 1, (len(stages), 1))
        for k, one in enumerate(stages):
            assigned[first_steps[k], list(one.assigned)] = list(one.assigned.values())
            masks[k, list(one.held)] = 0
        self.is_exact = not masks[:, self.dynamics.rates.variable].any()

        last = len(stage)
        self.report_steps = np.unique(np.r_[0 : last : ceil(last / report_count), last] if report_count > 1 else last)
        reports = np.full(last + 1, -1)
        reports[self.report_steps] = np.arange(len(self.report_steps))
        durations, channel_rates = lengths / counts, self.dynamics.channels.values[:, [OFFSET_RATE, ONSET_RATE]]
        decays = np.exp(-np.multiply.outer(durations, channel_rates))
        level_moves, tendency_moves = (
            _accumulate_rows(compute_transitions(*axis[:2], durations))[stage] for axis in list_chain_axes(model)
        )
        changes = np.isin(np.arange(last), first_steps)
        self.schedule = Schedule(
            durations[stage],
            assigned,
            masks[stage],
            changes,
            decays[stage].copy(),
            level_moves,
            tendency_moves,
            reports,
            _QUANTILES,
        )

    @property
    def report_times(self) -> Floats:
        return np.asarray(self.times[self.report_steps])

    def find_steps(self, times: Floats) -> Ints:
        """Return the index of the nearest of `self.times` to each of `times`."""
        return np.searchsorted((self.times[1:] + self.times[:-1]) / 2, times)

    @cached_property
    def _point_transitions(self) -> Floats:
        """`[joint state, report * point]`"""
        return np.hstack(list(compute_point_transitions(self.model, self.report_times)))

    def run(
        self, moments: Moments, chosen: Ints, sample_count: int, *, with_paths: bool = False, seed: int = 0
    ) -> Simulation:
        """Forecast from the `chosen` moments. `with_paths` keeps the simulated paths, and needs a single moment."""
        particles, step_count = moments.particles, len(self.times) - 1
        sample_count = sample_count if with_paths or not self.is_exact else 0
        marginals = np.zeros((len(particles.states), len(self.report_steps), len(self.model.design.grid.points)))
        rows = np.flatnonzero(np.isin(np.arange(len(moments.elapsed)), chosen).repeat(np.diff(moments.first)))
        marginals[rows] = (particles.weights[rows] @ self._point_transitions).reshape(-1, *marginals.shape[1:])
        result = Simulation(
            np.zeros((len(chosen), len(self.report_steps), BIN_COUNT)),
            np.zeros((sample_count, (step_count + 1) * with_paths)),
            np.zeros((sample_count, step_count * with_paths, particles.states.shape[1]), np.int8),
        )
        jump_count, channel_count = len(self.dynamics.rates.variable), particles.activations.shape[1]
        buffers = SimulationBuffers(
            particles.allocate(1),
            np.zeros((2, jump_count)),
            np.zeros(jump_count),
            np.zeros((channel_count, 2)),
            np.zeros((step_count + 1, 2)),
            np.zeros((step_count + 1, channel_count)),
            np.zeros(2, np.uint64),
        )
        empty = np.zeros(0)
        noise = Emission(empty, empty, empty, empty, self.model.parameters[Block("noise")])
        origins = self._build_origins(moments, chosen)
        origins = origins._replace(seeds=origins.seeds + np.uint64((seed << 40) % 2**64))
        simulate_forecasts(
            self.dynamics, noise, self.schedule, origins, particles, marginals, sample_count, buffers, *result
        )
        return result

    def _build_origins(self, moments: Moments, chosen: Ints) -> Origins:
        """Later readings, which can prompt a therapy, are taken to come one lag after the last."""
        lag, (weight, decay_rate) = self.model.design.lag, compute_trigger(self.model)
        elapsed, values = moments.elapsed[chosen], moments.reading_values[chosen]
        ages = moments.reading_ages[chosen, None].clip(max=lag) + self.times[:-1]
        reading_numbers = np.floor(ages / lag + 1e-9)
        first_age = self.schedule.durations / 4  # a fit halves the step after a reading; this is the halves' mean age
        is_known = (reading_numbers > 0) | ~np.isnan(values)[:, None]
        return Origins(
            moments.first[chosen],
            moments.first[chosen + 1],
            np.round(elapsed / lag * 1000).astype(np.uint64) << np.uint64(20),
            compute_clock(self.model, elapsed[:, None] + self.times),
            is_known * weight * np.exp(-decay_rate * np.maximum(ages - reading_numbers * lag, first_age)),
            np.diff(reading_numbers, prepend=0) > 0,
            np.nan_to_num(values),
        )


def _accumulate_rows(transitions: Floats) -> Floats:
    """Return cumulative probabilities `[..., to + 1]` that run from exactly 0 to exactly 1."""
    cumulative = np.cumulative_sum(transitions, axis=-1, include_initial=True)
    return np.asarray(cumulative / cumulative[..., -1:])
