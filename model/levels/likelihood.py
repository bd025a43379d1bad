"""The log-likelihood of a `LevelModel` given the other variables' paths, and each patient's score.

The smoother returns derivatives with respect to its inputs. This module builds those inputs, and applies the chain
rule back to the parameters: by central differences for small tables, and otherwise analytically.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from monro.model.arrays import Floats, Ints
from monro.model.inference.compiled import in_parallel, random_streams
from monro.model.inference.statistics import distinct
from monro.model.levels.batches import Batch
from monro.model.levels.chains import (
    CHAINS,
    build_moves,
    compute_diagonals,
    compute_initial,
    compute_move_offsets,
    list_chain_axes,
)
from monro.model.levels.kernels.effects import UNIT_COUNT, accumulate_effects
from monro.model.levels.kernels.smoother import Buffers, Inputs, Lattice, Outputs, smooth_levels
from monro.model.levels.model import Block, LevelModel
from monro.model.levels.potentials import (
    LastReadings,
    SpellTables,
    build_emission,
    build_spell_tables,
    compute_artefact_masses,
    compute_effects,
    find_last_readings,
)
from monro.model.levels.tables import (
    RATE_RAMPS,
    build_channels,
    build_rates,
    compute_channel_values,
    compute_initial_tables,
    compute_trigger,
)

_DIFFERENCE_STEP = 1e-5

type Scores = dict[Block, Floats]  # each `[patient, *shape of the block]`


class Evaluation(NamedTuple):
    log_likelihood: Floats  # [patient, (first step, later steps)]
    scores: Floats  # [patient, parameter]
    rate_information: Floats  # [parameter, parameter] of the rates, if the underlying value were known
    occupancy: Floats  # [spell, joint state of the grid]; empty unless requested


def evaluate_likelihood(
    model: LevelModel, batches: Sequence[Batch], rng: np.random.Generator | None = None, *, occupancy: bool = False
) -> Evaluation:
    """Run the smoother on all batches. With `rng`, also draw each batch's `tendencies`."""
    evaluator = _Evaluator(model, occupancy)
    streams = [random_streams(rng, batch.patient_count) if rng else None for batch in batches]
    results = in_parallel(lambda pair: evaluator.evaluate_batch(*pair), zip(batches, streams, strict=True))
    log_likelihood, scores, moments, times = zip(*results, strict=True)
    information = evaluator.arrange_information(np.sum(moments, axis=0))
    return Evaluation(np.concatenate(log_likelihood), np.concatenate(scores), information, np.concatenate(times))


def compute_jacobian(function: Callable[[Floats], Floats], values: Floats) -> Floats:
    """Return `[*shape of the result, size of values]` by central differences."""
    steps = _DIFFERENCE_STEP * np.eye(values.size).reshape(-1, *values.shape)
    return np.stack([function(values + step) - function(values - step) for step in steps], -1) / (2 * _DIFFERENCE_STEP)


class _Evaluator:
    """The tables of one model, which all batches share."""

    def __init__(self, model: LevelModel, with_occupancy: bool) -> None:
        self.model, self.with_occupancy = model, with_occupancy
        grid = model.design.grid
        self.channels, self.rates = build_channels(model), build_rates(model)
        self.lattice = Lattice(grid.points, grid.point_index.astype(np.uint16), compute_move_offsets(grid))
        self.initial_tables = compute_initial_tables(model)
        self.weighted_curves = self.rates.curves[:, :, None] * _RATE_BASIS[:, None, :]

        self.moves, self.initials, self.move_jacobians, self.initial_jacobians = build_moves(model), [], [], []
        for values, points, duration in list_chain_axes(model):
            self.initials.append(compute_initial(values, points))
            self.move_jacobians.append(
                compute_jacobian(partial(compute_diagonals, points=points, duration=duration), values)
            )
            self.initial_jacobians.append(compute_jacobian(partial(compute_initial, points=points), values))
        self.rate_features = {
            block: (self._find_features(block.parent), self.rates.variable == block.variable)
            for block in model.parameters
            if block.kind == "rate"
        }
        self.channel_jacobians = {
            parent: self._differentiate_channels(parent) for parent in model.get_parents(model.outcome)
        }

    def _differentiate_channels(self, parent: int) -> Scores:
        """Return the Jacobians `[channel, column, parameter]` of one parent's channels."""
        model, run_length = self.model, self.model.design.run_lengths[parent]
        effect_block, time_block = model.get_edge_block(parent, model.outcome), Block("time_constants", parent)
        effect, times = model.parameters[effect_block], model.parameters.get(time_block)
        jacobians = {effect_block: compute_jacobian(lambda x: compute_channel_values(x, times, run_length), effect)}
        if times is not None:
            jacobians[time_block] = compute_jacobian(lambda x: compute_channel_values(effect, x, run_length), times)
        return jacobians

    def evaluate_batch(self, batch: Batch, streams: Ints | None) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the fields of `Evaluation`, with the result of `_sum_rate_moments` for the information."""
        model, steps, grid, count = self.model, batch.steps, self.model.design.grid, batch.patient_count
        spell, first_steps = batch.find_spells(batch.states)
        tables = build_spell_tables(self.rates, batch, first_steps, batch.states[first_steps])
        emission = build_emission(model, batch.readings)
        last = find_last_readings(model, steps, batch.readings, emission)
        values = compute_effects(model, self.channels, steps, batch.states, batch.phases)
        values[:, 1] = np.exp(values[:, 1].clip(-20, 20))
        triggers = values * (1 - last.weight[:, None])
        triggers[:, 0] += last.weight * last.value
        first_states = batch.states[steps.first[:-1]] + model.state_offsets[:-1]
        first_weights = self.initial_tables[first_states].prod(axis=1)[:, grid.point_index]
        initial = np.ascontiguousarray(np.outer(*self.initials).ravel() * first_weights)

        inputs = Inputs(initial, self.moves, values, triggers, tables.hazards, tables.events)
        d_events = tables.events._replace(tables=np.zeros(tables.events.tables.shape))
        gradient = Inputs(
            np.zeros(initial.shape),
            np.zeros((2 * count, *self.moves.shape[1:])),
            np.zeros(values.shape),
            np.zeros(values.shape),
            np.zeros(tables.hazards.shape),
            d_events,
        )
        state_count, point_count, row_count = len(grid.point_index), len(grid.points), np.diff(steps.first).max()
        outputs = Outputs(
            np.zeros((count, 2)),
            np.zeros((len(emission.low), 3)),
            np.zeros((count, len(emission.noise))),
            np.zeros(0 if streams is None else len(spell), int),
            np.zeros((len(first_steps) * self.with_occupancy, state_count)),
        )
        buffers = Buffers(
            np.empty((row_count, state_count)),
            np.empty((row_count, point_count)),
            np.empty((row_count, point_count)),
            np.empty((2, state_count)),
            np.empty(point_count),
        )
        seeds = np.zeros(count, np.uint64) if streams is None else streams
        smooth_levels(self.lattice, steps, spell, emission, inputs, seeds, buffers, gradient, outputs)
        if streams is not None:
            batch.tendencies[:] = grid.coordinates[outputs.sampled_states, 1]

        d_effects = gradient.values + gradient.triggers * (1 - last.weight[:, None])
        d_effects[:, 1] *= values[:, 1]
        phase_log_likelihood, phase_scores = self._evaluate_phases(batch)
        outputs.log_likelihood[:, 1] += phase_log_likelihood
        parts = (
            self._score_chains(gradient, first_weights),
            self._score_first_states(initial * gradient.initial, first_states),
            self._score_readings(batch, outputs, last, gradient.triggers),
            self._score_trigger(batch, last, values, gradient.triggers),
            self._score_effects(batch, d_effects),
            phase_scores,
            self._score_rates(batch, first_steps, tables, gradient),
        )
        scores = np.zeros((count, len(model.vector)))
        for block, block_scores in (item for part in parts for item in part.items()):
            scores[:, model.slices[block]] += block_scores.reshape(count, -1)
        moments = self._sum_rate_moments(batch.states[first_steps], tables, -gradient.hazards)
        return outputs.log_likelihood, scores, moments, outputs.occupancy

    def _score_chains(self, gradient: Inputs, first_weights: Floats) -> Scores:
        grid, (level_initial, tendency_initial) = self.model.design.grid, self.initials
        shape = (grid.level_count, grid.tendency_count)
        d_moves = gradient.moves.reshape(len(first_weights), 2, -1, *shape)
        d_initial = (gradient.initial * first_weights).reshape(-1, *shape)
        d_tables = (
            (d_moves[:, 0].sum(axis=3), d_initial @ tendency_initial),
            (d_moves[:, 1].sum(axis=2), level_initial @ d_initial),
        )
        return {
            block: np.tensordot(d_move, self.move_jacobians[k], 2) + d_start @ self.initial_jacobians[k]
            for k, (block, (d_move, d_start)) in enumerate(zip(CHAINS, d_tables, strict=True))
        }

    def _score_first_states(self, posterior: Floats, first_states: Ints) -> Scores:
        """The scores of multinomial logistic regressions on level + tendency."""
        grid, offsets = self.model.design.grid, self.model.state_offsets
        features = np.array([np.ones(len(grid.points)), grid.points])[:, grid.point_index]
        weighted = posterior[:, None, :] * features  # [patient, feature, joint state]
        is_first = (first_states[:, :, None] == np.arange(offsets[-1])).any(axis=1)
        residuals = is_first[:, None] * weighted.sum(axis=2, keepdims=True)
        residuals -= weighted @ self.initial_tables[:, grid.point_index].T
        return {
            block: residuals[:, : len(values), offsets[block.variable] + 1 : offsets[block.variable + 1]]
            for block, values in self.model.parameters.items()
            if block.kind == "initial"
        }

    def _score_readings(self, batch: Batch, outputs: Outputs, last: LastReadings, d_triggers: Floats) -> Scores:
        model, readings = self.model, batch.readings
        sum_by_patient = partial(np.bincount, readings.patient, minlength=batch.patient_count)
        d_last = np.bincount(last.interval, d_triggers[:, 0] * last.weight, len(readings.low) + 1)[:-1]
        d_bounds = outputs.d_intervals[:, :2] + d_last[:, None] / 2
        bounds, curvature = np.column_stack([readings.low, readings.high]), np.array([model.curvature])
        jacobian = compute_jacobian(lambda k: model.design.scale.standardize(bounds, k[0]), curvature)[..., 0]
        d_masses = compute_jacobian(
            partial(compute_artefact_masses, model, readings), model.parameters[Block("artefact")]
        )
        return {
            Block("curvature"): sum_by_patient((d_bounds * jacobian).sum(axis=1)),
            Block("noise"): outputs.d_noise,
            Block("artefact"): np.column_stack([sum_by_patient(outputs.d_intervals[:, 2] * d) for d in d_masses.T]),
        }

    def _score_trigger(self, batch: Batch, last: LastReadings, values: Floats, d_triggers: Floats) -> Scores:
        weight, decay_rate = compute_trigger(self.model)
        d_log_weight = last.weight * (d_triggers[:, 0] * (last.value - values[:, 0]) - d_triggers[:, 1] * values[:, 1])
        columns = np.column_stack([d_log_weight * (1 - weight), d_log_weight * last.age * decay_rate])
        return {Block("trigger"): batch.sum_by_patient(columns)}

    def _score_effects(self, batch: Batch, d_effects: Floats) -> Scores:
        knots, steps = self.model.design.clock_knots, batch.steps
        d_channels = np.zeros((batch.patient_count, *self.channels.values.shape))
        unused = np.zeros_like(d_effects)
        accumulate_effects(self.channels, steps, batch.states, batch.phases, unused, d_effects, d_channels)
        clock_basis = np.column_stack([np.interp(steps.elapsed, knots, row) for row in np.eye(len(knots))])
        scores = {Block("clock"): batch.sum_by_patient(clock_basis * d_effects[:, :1])}
        for parent, jacobians in self.channel_jacobians.items():
            d_parent = d_channels[:, self.channels.variable == parent]
            scores |= {block: np.tensordot(d_parent, jacobian, 2) for block, jacobian in jacobians.items()}
        return scores

    def _evaluate_phases(self, batch: Batch) -> tuple[Floats, Scores]:
        """Return the binomial log-likelihood `[patient]` of sampled units switching on and off, and its scores."""
        log_likelihood = np.zeros(batch.patient_count)
        scores: Scores = {}
        for v in batch.hidden_variables:
            if (block := Block("time_constants", v)) not in self.model.parameters:
                continue
            phase, is_off = batch.phases[:, v], batch.states[:, v] == 0
            units = np.where(phase > 0, (phase - 1) % UNIT_COUNT + 1, 0)
            can_switch = np.where(is_off, units, UNIT_COUNT - units)
            step = np.flatnonzero((can_switch > 0) & (phase >= 0) & (batch.steps.duration > 0))
            column, patient = is_off[step].astype(int), batch.step_patient[step]
            exposure = (batch.steps.duration[step] * np.exp(-self.model.parameters[block])[column]).clip(max=300)
            switched = abs(units[step + 1] - units[step])
            unswitched = can_switch[step] - switched
            terms = switched * np.log(-np.expm1(-exposure)) - unswitched * exposure
            log_likelihood += np.bincount(patient, terms, batch.patient_count)
            slopes = exposure * (unswitched - switched / np.expm1(exposure))
            scores[block] = np.zeros((batch.patient_count, len(self.model.parameters[block])))
            np.add.at(scores[block], (patient, column), slopes)
        return log_likelihood, scores

    def _score_rates(self, batch: Batch, first_steps: Ints, tables: SpellTables, gradient: Inputs) -> Scores:
        """Jumps less expected jumps, weighted by each feature of the log rates."""
        offsets, count = self.model.state_offsets, batch.patient_count
        d_tables = np.vstack([gradient.hazards, *gradient.events.tables.transpose(1, 0, 2)])
        residuals = np.tensordot(d_tables, self.weighted_curves, 1)  # [table, jump, feature]
        residuals *= np.vstack([tables.factors, *tables.event_factors.transpose(1, 0, 2)])[..., None]
        step = np.r_[first_steps, np.tile(first_steps[tables.event_spell], 2)]
        patient, columns = batch.step_patient[step], batch.states[step] + offsets[:-1]
        by_feature = _sum_rows(residuals.reshape(len(step), -1), patient[:, None], count)
        by_feature = by_feature.reshape(count, -1, _RATE_BASIS.shape[1]).transpose(0, 2, 1)
        by_state = _sum_rows(residuals[..., 0], patient[:, None] * offsets[-1] + columns, count * offsets[-1])
        by_state = by_state.reshape(count, offsets[-1], -1)

        features = np.concatenate([by_feature, by_state], axis=1)
        return {block: features[:, rows][..., jumps] for block, (rows, jumps) in self.rate_features.items()}

    def _sum_rate_moments(self, states: Ints, tables: SpellTables, times: Floats) -> Floats:
        """Return the Poisson information `[jump, feature, feature]`, from the `times[spell, rate point]`."""
        offsets, basis_size = self.model.state_offsets, _RATE_BASIS.shape[1]
        columns = states + offsets[:-1]
        configurations, examples = distinct(list(columns.T), len(columns))
        times = _sum_rows(times, configurations[:, None], len(examples))
        indicators = np.zeros((len(examples), offsets[-1]))
        np.put_along_axis(indicators, columns[examples], 1, axis=1)
        factors = tables.factors[examples]
        expected = (np.tensordot(times, self.weighted_curves, 1) * factors[..., None]).transpose(1, 2, 0)
        moments = np.zeros((factors.shape[1], basis_size + offsets[-1], basis_size + offsets[-1]))
        weighted_basis = self.weighted_curves * (times.T @ factors)[..., None]
        moments[:, :basis_size, :basis_size] = weighted_basis.transpose(1, 2, 0) @ _RATE_BASIS
        moments[:, :basis_size, basis_size:] = expected @ indicators
        moments[:, basis_size:, :basis_size] = moments[:, :basis_size, basis_size:].transpose(0, 2, 1)
        moments[:, basis_size:, basis_size:] = (expected[:, :1] * indicators.T) @ indicators
        return moments

    def arrange_information(self, moments: Floats) -> Floats:
        """Return `[parameter, parameter]` from the result of `_sum_rate_moments`."""
        parameters = np.full(moments.shape[:2], -1)
        for block, (rows, jumps) in self.rate_features.items():
            parameters.T[rows, jumps] = self.model.get_indices([block]).reshape(-1, jumps.sum())
        information = np.zeros((len(self.model.vector),) * 2)
        for indices, matrix in zip(parameters, moments, strict=True):
            information[np.ix_(indices[indices >= 0], indices[indices >= 0])] = matrix[indices >= 0][:, indices >= 0]
        return information

    def _find_features(self, parent: int) -> slice:
        """Features of log rates are the constant, the ramps, and then an indicator of each variable's each state."""
        basis_size, offsets = _RATE_BASIS.shape[1], self.model.state_offsets
        if parent < 0 or parent == self.model.outcome:
            return slice(0, 1) if parent < 0 else slice(1, basis_size)
        return slice(basis_size + offsets[parent] + 1, basis_size + offsets[parent + 1])


def _sum_rows(values: Floats, groups: Ints, group_count: int) -> Floats:
    """Add each row of `values` to each of its groups `[row, k]`."""
    membership = csr_array(
        (np.ones(groups.size), groups.ravel(), np.arange(0, groups.size + 1, groups.shape[1])),
        (len(groups), group_count),
    )
    return np.asarray(membership.T @ values)


_RATE_BASIS = np.column_stack([np.ones(len(RATE_RAMPS)), RATE_RAMPS])
