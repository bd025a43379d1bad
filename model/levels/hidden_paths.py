"""One Gibbs sweep over the variables whose paths the evidence leaves open."""

from collections.abc import Sequence

import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.inference.compiled import in_parallel, random_streams
from monro.model.inference.layouts import Layouts
from monro.model.levels.batches import Batch
from monro.model.levels.chains import MAX_MOVE, compute_diagonals, compute_initial, list_chain_axes
from monro.model.levels.kernels.effects import NO_PHASE, UNIT_COUNT
from monro.model.levels.kernels.path_sampler import Conditions, HiddenVariable, SamplerBuffers, sample_hidden_paths
from monro.model.levels.kernels.potentials import Events
from monro.model.levels.model import Block, LevelModel
from monro.model.levels.potentials import build_emission, build_spell_tables, compute_effects, find_last_readings
from monro.model.levels.tables import (
    LOG_GAIN,
    SHIFT,
    Rates,
    build_channels,
    build_rates,
    compute_initial_tables,
    compute_rate_factors,
    list_jumps,
)


def sample_paths(
    model: LevelModel, batches: Sequence[Batch], layouts: Layouts, likelihoods: Floats, rng: np.random.Generator
) -> None:
    """Overwrite the hidden `states` and `phases` of each batch. `likelihoods` is `[value, state]` of the evidence."""
    sampler = _PathSampler(model, layouts, likelihoods)
    streams = [random_streams(rng, batch.patient_count) for batch in batches]
    in_parallel(lambda pair: sampler.sample_batch(*pair), zip(batches, streams, strict=True))


class _PathSampler:
    """The tables of one model, which all batches share."""

    def __init__(self, model: LevelModel, layouts: Layouts, likelihoods: Floats) -> None:
        self.model, self.layouts, self.likelihoods = model, layouts, likelihoods
        level, points, duration = list_chain_axes(model)[0]
        self.channels, self.rates = build_channels(model), build_rates(model)
        self.level_moves = compute_diagonals(level, points, duration)
        self.level_initial = compute_initial(level, points)
        self.initial_tables = compute_initial_tables(model)

    def sample_batch(self, batch: Batch, streams: Ints) -> None:
        model, steps, levels = self.model, batch.steps, self.model.design.grid.levels
        emission = build_emission(model, batch.readings)
        last = find_last_readings(model, steps, batch.readings, emission)
        last_readings, move_offsets = np.column_stack([last.weight, last.value]), np.arange(-MAX_MOVE, MAX_MOVE + 1)
        for v in batch.hidden_variables:
            others = batch.states * (np.arange(batch.states.shape[1]) != v)
            spell, first_steps = batch.find_spells(others)
            # Without phases, an effect that has a time course stays as it is on the present path.
            has_time_course = Block("time_constants", v) in model.parameters
            phases = batch.phases.copy()
            phases[:, v] = phases[:, v].clip(max=0)
            effects = compute_effects(model, self.channels, steps, batch.states if has_time_course else others, phases)
            tables = self._tabulate_others(batch, v, first_steps, others[first_steps])
            given = Conditions(
                levels, self.level_moves, move_offsets, batch.tendencies, effects, last_readings, spell, *tables
            )
            hidden = self._describe_variable(batch, v, others[first_steps])
            shape = (self.layouts.size[hidden.layout].max(), hidden.phase_counts.max(), len(levels))
            row_count = np.diff(steps.first).max()
            buffers = SamplerBuffers(
                np.zeros((row_count, *shape)),
                np.zeros((row_count, *shape)),
                np.zeros((row_count, *shape[:2])),
                np.zeros(shape),
                np.zeros((len(hidden.target), len(levels))),
                np.zeros(UNIT_COUNT + 1),
            )
            patients = np.unique(batch.step_patient[batch.is_open[:, v]])
            path = batch.states[:, v].copy(), batch.phases[:, v].copy()
            sample_hidden_paths(steps, emission, self.layouts, given, hidden, patients, streams, buffers, *path)
            batch.states[:, v], batch.phases[:, v] = path

    def _tabulate_others(self, batch: Batch, v: int, first_steps: Ints, states: Ints) -> tuple[Floats, Events]:
        """Return the other variables' hazards and events, for each state of `v` that they depend on."""
        rates, offsets = self.rates, self.model.state_offsets
        is_other = rates.variable != v
        factors, curves = rates.factors[:, is_other], rates.curves[:, is_other]
        other_rates = Rates(rates.variable[is_other], rates.target[is_other], offsets, factors, curves)
        has_children = (factors[offsets[v] : offsets[v + 1]] != 1).any()
        is_selected = np.arange(states.shape[1]) == v
        tables = [
            build_spell_tables(other_rates, batch, first_steps, states + state * is_selected)
            for state in range(self.model.study.shape[v] if has_children else 1)
        ]
        first, durations, _ = tables[0].events
        events = Events(first, np.tile(durations, len(tables)), np.vstack([table.events.tables for table in tables]))
        return np.array([table.hazards for table in tables]), events

    def _describe_variable(self, batch: Batch, v: int, spell_states: Ints) -> HiddenVariable:
        model, rates, state_count = self.model, self.rates, self.model.study.shape[v]
        is_variable_jump, state_rows = rates.variable == v, slice(*model.state_offsets[v : v + 2])
        unmasked = rates.factors[:, is_variable_jump]
        unmasked[state_rows] = 1
        variable_rates = rates._replace(variable=rates.variable[is_variable_jump], factors=unmasked)

        likelihoods = np.ones((len(batch.states), state_count))
        step, _, value = batch.valued_marks[:, batch.valued_marks[1] == v]
        np.multiply.at(likelihoods, step, self.likelihoods[value, :state_count])
        log_times = model.parameters.get(Block("time_constants", v), np.zeros(3))
        has_phases = batch.phases[batch.steps.first[:-1], v] != NO_PHASE
        return HiddenVariable(
            self._compute_initial(batch, v),
            batch.layouts[:, v].copy(),
            batch.closes[:, v].copy(),
            batch.is_forced[:, v].copy(),
            likelihoods,
            self._tabulate_effects(v),
            1 + has_phases * (state_count - 1) * UNIT_COUNT,
            np.exp(-log_times[[1, 0]]),
            np.searchsorted(list_jumps(model)[1, is_variable_jump], np.arange(state_count + 1)),
            rates.target[is_variable_jump],
            compute_rate_factors(variable_rates, spell_states),
            np.ascontiguousarray(rates.curves.T[is_variable_jump]),
        )

    def _compute_initial(self, batch: Batch, v: int) -> Floats:
        """Return the weights `[patient, state, level]` of the first instant."""
        grid, offsets, first = self.model.design.grid, self.model.state_offsets, batch.steps.first[:-1]
        values = batch.tendencies[first, None] + grid.levels
        points = np.round((values - grid.points[0]) / grid.spacing).astype(int)  # [patient, level]
        rows = np.delete(batch.states[first] + offsets[:-1], v, axis=1)
        others = self.initial_tables[rows[:, :, None], points[:, None]].prod(axis=1) * self.level_initial
        selected = self.initial_tables[offsets[v] : offsets[v + 1], points].transpose(1, 0, 2)
        return np.ascontiguousarray(selected * others[:, None])

    def _tabulate_effects(self, v: int) -> Floats:
        """Return the variable's effect `[state, phase, (e0, e1)]`."""
        state_count, selected = self.model.study.shape[v], self.channels.variable == v
        by_state = np.zeros((state_count, 2))
        np.add.at(by_state, self.channels.state[selected], self.channels.values[selected][:, [SHIFT, LOG_GAIN]])
        if Block("time_constants", v) not in self.model.parameters:
            return by_state[:, None]
        shares = np.arange(1, UNIT_COUNT + 1) / UNIT_COUNT
        by_phase = np.vstack([np.zeros(2), (by_state[1:, None] * shares[:, None]).reshape(-1, 2)])
        return np.tile(by_phase, (state_count, 1, 1))
