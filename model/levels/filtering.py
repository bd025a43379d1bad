"""What a patient's rows up to a moment, and no later ones, say of the level, the tendency and the other variables."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from monro.model.arrays import Bools, Floats, Ints
from monro.model.inference.statements import bits
from monro.model.inference.tables import likelihoods
from monro.model.levels.chains import build_moves, compute_joint_initial, compute_move_offsets
from monro.model.levels.cohort import compile_other_evidence
from monro.model.levels.kernels.particle_filter import (
    CLOSE_PEAK,
    CLOSE_SOMETIME,
    EVENT,
    FORCED_JUMP,
    MARK,
    OPEN_WINDOW,
    REPORT,
    FilterBuffers,
    History,
    filter_particles,
)
from monro.model.levels.kernels.particles import Dynamics, Particles
from monro.model.levels.kernels.smoother import Lattice
from monro.model.levels.model import LevelModel
from monro.model.levels.potentials import build_emission, find_last_readings
from monro.model.levels.readings import extract_readings
from monro.model.levels.tables import (
    INITIAL_ACTIVATION,
    build_channels,
    build_rates,
    compute_clock,
    compute_initial_tables,
)
from monro.model.levels.timeline import build_timeline
from monro.model.network import Network
from monro.model.records.observations import Observations, parse_value

_TRUSTED_ARTEFACT_FACTOR = 1e-12
RECORD_PARTICLE_COUNT = 32  # paths of the other variables, once a record leaves any of them open


class Moments(NamedTuple):
    """The particles of moment m are rows `first[m]:first[m + 1]`."""

    particles: Particles
    first: Ints
    elapsed: Floats  # on the model's clock
    reading_ages: Floats  # of the last reading; infinite if there is none
    reading_values: Floats  # standardized; NaN unless it is an exact number


@lru_cache(maxsize=8)
def build_dynamics(model: LevelModel) -> Dynamics:
    grid = model.design.grid
    lattice = Lattice(grid.points, grid.point_index.astype(np.uint16), compute_move_offsets(grid))
    return Dynamics(lattice, build_moves(model), build_channels(model), build_rates(model))


def sample_first_particles(model: LevelModel, is_allowed: Bools, count: int) -> Particles:
    """Return particles for a first instant at which each variable's state is among `is_allowed[variable, state]`.

    The states are drawn one variable at a time, stratified, and weighted. There is one particle if none is open.
    """
    rng, tables = np.random.default_rng(0), compute_initial_tables(model)[:, model.design.grid.point_index]
    others = [v for v in range(len(is_allowed)) if v != model.outcome]
    count = count if (is_allowed[others].sum(axis=1) > 1).any() else 1
    states, weights = np.zeros((count, len(is_allowed)), np.int8), np.tile(compute_joint_initial(model), (count, 1))
    for v in others:
        table = tables[slice(*model.state_offsets[v : v + 2])]
        proposal = (weights @ table.T + 1e-300) * is_allowed[v, : len(table)]
        proposal /= proposal.sum(axis=1, keepdims=True)
        quantiles = (rng.permutation(count) + 0.5) / count if count > 1 else np.full(1, 0.5)
        states[:, v] = (proposal.cumsum(axis=1) < quantiles[:, None]).sum(axis=1)
        weights *= table[states[:, v]] / proposal[np.arange(count), states[:, v], None]
    channels = build_channels(model)
    activations = (states[:, channels.variable] == channels.state) * channels.values[:, INITIAL_ACTIVATION]
    return Particles(states, np.ascontiguousarray(activations), weights / weights.sum())


class RecordFilter:
    """Filters each patient of `observations` to that patient's `moments`, a table with `patient` and `time`.

    A window counts once it has closed. Rows of a hidden variable are labels made with hindsight, and never count.
    Readings closer than the model's `min_gap` share the weight of one.
    """

    def __init__(
        self,
        model: LevelModel,
        network: Network,
        observations: Observations,
        moments: pd.DataFrame,
        clock_offset: float = 0,
    ) -> None:
        study, self.clock_offset = model.study, clock_offset
        rows = observations[observations["variable"].isin(set(study.recorded.names) - {v.name for v in study.hidden})]
        is_window = rows["kind"].isin(["peak", "sometime"]) & rows["variable"].isin(study.names)
        evidence = compile_other_evidence(study, rows, is_window)
        self.patients = pd.Index(evidence.patients)
        readings = extract_readings(
            study.outcome, rows[~is_window], self.patients, model.design.scale, model.design.lag
        )
        windows = rows[is_window & (rows["variable"] != study.outcome.name)]
        windows = windows.drop_duplicates(["patient", "variable", "value", "start", "end", "kind"])

        moment_patient = self.patients.get_indexer(pd.Index(moments["patient"].astype(str)))
        window_patient = self.patients.get_indexer(pd.Index(windows["patient"].astype(str)))
        times = np.r_[moments["time"], windows["start"], windows["end"]]
        instants = np.r_[moment_patient, window_patient, window_patient], times
        timeline = build_timeline(model.design, evidence, readings, instants)
        self.steps, self.readings, marks = timeline.steps, readings, evidence.marks
        self.moment_step, opens, closes = np.split(timeline.extra_step, len(moments) + np.array([0, len(windows)]))
        self.report_steps = np.unique(self.moment_step)

        width = max(study.shape)
        codes, answers = pd.factorize(pd.MultiIndex.from_frame(windows[["variable", "value"]].astype(str)))
        answer_weights = [np.resize(parse_value(study[name], text).weights, width) for name, text in answers]
        self.likelihoods = np.vstack([likelihoods(network, evidence.values), *answer_weights, np.ones(width)])
        window_variable = pd.Index(study.names).get_indexer(pd.Index(windows["variable"].astype(str)))
        window_value = len(evidence.values.variable) + codes
        is_other, masks = marks.variable != model.outcome, bits(evidence.layouts.find[:, 0] >= 0)[marks.layout]
        mark_kinds = np.where(marks.jumps, FORCED_JUMP, MARK)
        self.events = _sort_events(
            [column[is_other] for column in (timeline.mark_step, mark_kinds, marks.variable, masks, marks.value)],
            [opens, OPEN_WINDOW, window_variable, 0, -1],
            [closes, np.where(windows["kind"] == "peak", CLOSE_PEAK, CLOSE_SOMETIME), window_variable, 0, window_value],
            [self.report_steps, REPORT, 0, 0, self._find_reading_steps(self.report_steps)],
        )
        self.reading_weights = np.ones(len(self.steps.elapsed))
        self.reading_weights[timeline.reading_step] = (readings.compute_gaps() / model.design.min_gap).clip(max=1)
        self.use_model(model)

    def use_model(self, model: LevelModel) -> None:
        """Filter from now on with `model`, which has the same design: a draw of its parameters, say."""
        self.model, self.dynamics, emission = model, build_dynamics(model), build_emission(model, self.readings)
        self.last = find_last_readings(model, self.steps, self.readings, emission)
        clock = compute_clock(model, self.steps.elapsed + self.clock_offset)
        last_readings = np.column_stack([self.last.weight, self.last.value])
        self.history = History(self.steps, emission, self.reading_weights, clock, last_readings, self.likelihoods)

    def trust_present_reading(self) -> None:
        """Rule out that the first moment's reading is an artefact, until `use_model` is called again.

        A reading beyond the grid counts as a bound at the grid's end.
        """
        (step,) = self._find_reading_steps(self.moment_step[:1])
        if step >= 0:
            intervals, emission = slice(*self.steps.first_reading[step : step + 2]), self.history.emission
            lowest, highest = self.history.clock[step] + self.dynamics.lattice.points[[0, -1]]
            emission.artefact[intervals] *= _TRUSTED_ARTEFACT_FACTOR
            emission.low[intervals] = emission.low[intervals].clip(max=highest)
            emission.high[intervals] = emission.high[intervals].clip(min=lowest)

    def filter_patient(self, patient: int, start: Particles | None = None) -> tuple[Moments, Ints]:
        """Return one patient's distinct moments, and their steps. `start` replaces the model's first instant."""
        first_step, end_step = self.steps.first[patient : patient + 2]
        steps = self.report_steps[slice(*np.searchsorted(self.report_steps, [first_step, end_step]))]
        events = self.events[slice(*np.searchsorted(self.events["step"], [first_step, steps[-1] + 1]))]
        capacity = RECORD_PARTICLE_COUNT if start is None else len(start.states)
        start = start or sample_first_particles(self.model, self._find_first_states(events), capacity)
        variable_count, jump_count = start.states.shape[1], len(self.dynamics.rates.variable)
        buffers = FilterBuffers(
            start.allocate(capacity),
            np.zeros((capacity, variable_count), int),
            np.zeros(capacity, int),
            np.zeros(variable_count, int),
            np.zeros((2, jump_count)),
            np.zeros((3, len(self.dynamics.lattice.points))),
            np.zeros(start.weights.shape[1]),
            np.zeros(max(jump_count, self.likelihoods.shape[1])),
            np.zeros((start.activations.shape[1], 2)),
        )
        for target, source in zip(buffers.particles, start, strict=True):
            target[: len(source)] = source
        reports, first = start.allocate(capacity * len(steps)), np.zeros(len(steps) + 1, int)
        stream, count = np.zeros(1, np.uint64), len(start.states)
        filter_particles(self.dynamics, self.history, first_step, events, count, buffers, stream, reports, first)

        has_reading = self.steps.first_reading[steps + 1] > self.steps.first_reading[first_step]
        ages = np.where(has_reading, self.last.age[steps], np.inf)
        values = np.where(self.last.is_exact[steps], self.last.value[steps], np.nan)
        particles = reports.select(slice(first[-1]))
        return Moments(particles, first, self.steps.elapsed[steps] + self.clock_offset, ages, values), steps

    def get_present_interval(self) -> tuple[float, float]:
        """Return the bounds of the reading at the first moment, in the outcome's unit; infinite if there is none."""
        (step,) = self._find_reading_steps(self.moment_step[:1])
        intervals = slice(*self.steps.first_reading[step : step + 2]) if step >= 0 else slice(0)
        low, high = self.readings.low[intervals], self.readings.high[intervals]
        return (float(low.min()), float(high.max())) if len(low) else (-np.inf, np.inf)

    def _find_first_states(self, events: np.ndarray) -> Bools:
        """Return `[variable, state]`: whether the marks of a patient's first instant allow the state."""
        is_allowed = np.ones((len(self.model.study.names), self.likelihoods.shape[1]), bool)
        is_first = events["step"] == events["step"][0]
        for _, _, v, mask, value in events[is_first & (events["kind"] == MARK)].tolist():
            is_allowed[v] &= (mask >> np.arange(is_allowed.shape[1]) & 1 == 1) & (self.likelihoods[value] > 0)
        return is_allowed

    def _find_reading_steps(self, steps: Ints) -> Ints:
        """Return, for each of `steps`, the step of its instant that has a reading, or -1."""
        has_reading, earlier = np.diff(self.steps.first_reading) > 0, steps - 1
        is_split = (self.steps.duration[earlier] == 0) & ~np.isin(steps, self.steps.first)
        return np.select([has_reading[steps], is_split & has_reading[earlier]], [steps, earlier], -1)


def _sort_events(*groups: list[Ints | int]) -> np.ndarray:
    """Return one sorted array of `EVENT`, from groups that each have a column or a constant for every field."""
    table = np.hstack([np.array(np.broadcast_arrays(*columns), int) for columns in groups])
    return np.ascontiguousarray(table[:, np.lexsort(table[2::-1])].T).view(EVENT).ravel()
