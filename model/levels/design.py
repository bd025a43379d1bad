"""What a fit chooses from the data before it optimizes: the scale's grid, the time steps and the starting values."""

from dataclasses import replace
from math import ceil, exp, log, sqrt

import msgspec
import numpy as np

from monro.model.arrays import Bools, Floats
from monro.model.inference.evidence import Evidence
from monro.model.inference.paths import Paths, spells
from monro.model.levels.cohort import NumericCohort
from monro.model.levels.model import COMPONENT_COUNT, Block, Design, Grid, LevelModel, list_block_shapes
from monro.model.levels.priors import compute_block_prior
from monro.model.levels.readings import Readings
from monro.model.levels.scale import Scale

MAX_LEVEL_COUNT, MAX_TENDENCY_COUNT = 20, 16
LEVELS_PER_ERROR = 1.7  # levels in one standard deviation of a forecast one lag ahead
GRID_WIDTH_SDS = 7.0  # of a chain's own distribution
CLOCK_QUANTILES = (0.0, 0.1, 0.25, 0.45, 0.65, 0.85, 0.98)  # of the readings' times
UNTIMED_RUN_LAGS = 10.0  # so long after its start, an untimed therapy's effect has set in
MAX_SCHEDULED_SPREAD = 0.5  # interquartile range over median of a state's runs; 1.6 for exponential ones
MOVES_PER_LAG, MOVES_PER_LAG_IF_HIDDEN = 3, 2


def build_starting_model(cohort: NumericCohort, paths: Paths, *, has_tendency: bool) -> LevelModel:
    """Return a model with a block for every edge that the study allows or has, and no effects.

    `paths` is any draw that fits the evidence.
    """
    evidence, readings, scale, min_gap, _ = cohort
    study, stay = evidence.study, float(evidence.stays.mean())
    gaps, is_timed = readings.compute_gaps(), _find_timed_variables(evidence, paths)
    lag = float(f"{np.median(gaps[np.isfinite(gaps)]):.6g}")
    is_therapy = np.array([variable.role == "therapy" for variable in study.variables])
    run_lengths = [_choose_run_length(evidence, paths, v, lag, is_timed[v]) for v in range(len(study.names))]
    quantiles = np.quantile(readings.time - evidence.start[readings.patient], CLOCK_QUANTILES)
    knots = sorted({float(f"{knot:.2g}") for knot in quantiles})
    design = Design(
        scale,
        Grid(1.0, 1, 1 + has_tendency, 1),
        lag,
        min_gap,
        MOVES_PER_LAG if is_timed[is_therapy].all() else MOVES_PER_LAG_IF_HIDDEN,
        tuple(knots),
        tuple(run_lengths),
        tuple(COMPONENT_COUNT if length and timed else 1 for length, timed in zip(run_lengths, is_timed, strict=True)),
        tuple(
            pair for v in np.flatnonzero(is_timed).tolist() for pair in _find_scheduled_states(evidence, paths, v, lag)
        ),
    )
    shapes = list_block_shapes(study, design)
    model = LevelModel(study, design, {block: np.zeros(shape) for block, shape in shapes.items()})
    means = {block: compute_block_prior(model, block, stay)[0].reshape(shapes[block]) for block in model.parameters}
    moments = _estimate_from_moments(readings, scale, lag, stay, means, has_tendency)
    return choose_grid(replace(model, parameters=means | moments | _count_base_rates(model, evidence, paths)), stay)


def choose_grid(model: LevelModel, typical_stay: float) -> LevelModel:
    """Return the model on a grid that is fine enough for its noise, and wide enough for its chains."""
    level, tendency = model.parameters[Block("level")], model.parameters[Block("tendency")]
    level_width, tendency_width = (
        GRID_WIDTH_SDS * _compute_chain_sd(chain, typical_stay) for chain in (level, tendency)
    )
    innovation = min(exp(level[0]) * model.design.lag, exp(2 * level[2]))
    error = sqrt(innovation + exp(2 * model.parameters[Block("noise")][0]))
    spacing = float(f"{max(error / LEVELS_PER_ERROR, level_width / (MAX_LEVEL_COUNT - 1)):.3g}")
    stride = max(round(tendency_width / spacing / (MAX_TENDENCY_COUNT - 1) + 0.2), 1)
    level_count = int(np.clip(round(level_width / spacing) + 1, 5, MAX_LEVEL_COUNT))
    tendency_count = int(np.clip(ceil(tendency_width / spacing / stride) + 1, 3, MAX_TENDENCY_COUNT))
    grid = Grid(spacing, level_count, tendency_count if model.design.grid.tendency_count > 1 else 1, stride)
    return replace(model, design=msgspec.structs.replace(model.design, grid=grid))


def _compute_chain_sd(parameters: Floats, typical_stay: float) -> float:
    """Return the larger of a chain's standard deviations at the start and in the middle of a stay."""
    variance_rate, stationary, initial = exp(parameters[0]), exp(2 * parameters[2]), exp(2 * parameters[5])
    later = stationary + (initial - stationary) * exp(-variance_rate * typical_stay / 2 / stationary)
    return min(sqrt(max(initial, later)), 1.5)


def _find_timed_variables(evidence: Evidence, paths: Paths) -> Bools:
    """Return, for each variable, whether the rows give the exact time of at least half of its jumps in `paths`."""
    marks, count = evidence.marks, len(evidence.study.names)
    return 2 * np.bincount(marks.variable[marks.jumps], minlength=count) >= np.bincount(paths.variable, minlength=count)


def _choose_run_length(evidence: Evidence, paths: Paths, v: int, lag: float, is_timed: bool) -> float:
    """Return a variable's median run if its changes are timed, a long run for any other therapy, and otherwise 0."""
    variable = evidence.study.variables[v]
    if not variable.jump_pairs or variable is evidence.study.outcome or not (is_timed or variable.role == "therapy"):
        return 0.0
    runs = spells(paths, evidence.start, evidence.marks.end, [v])
    lengths = (runs.end - runs.start)[(runs.states[:, 0] > 0) & (runs.end > runs.start)]
    return float(f"{np.median(lengths):.3g}") if is_timed and len(lengths) else UNTIMED_RUN_LAGS * lag


def _find_scheduled_states(evidence: Evidence, paths: Paths, v: int, lag: float) -> list[tuple[int, int]]:
    """Return (v, state) for the states whose runs are short or of nearly one length, as an infusion's are.

    If their exit rates could depend on the outcome, a fit would distort their effect on it to serve as a timer.
    """
    runs, scheduled = spells(paths, evidence.start, evidence.marks.end, [v]), []
    is_complete = np.diff(runs.patient, append=-1) == 0
    for state in np.unique(runs.states[is_complete]).tolist():
        lengths = (runs.end - runs.start)[is_complete & (runs.states[:, 0] == state)]
        lower, median, upper = np.quantile(lengths, [0.25, 0.5, 0.75])
        if state and (upper < lag / 2 or upper - lower < MAX_SCHEDULED_SPREAD * median):
            scheduled.append((v, state))
    return scheduled


def _estimate_from_moments(
    readings: Readings, scale: Scale, lag: float, stay: float, means: dict[Block, Floats], has_tendency: bool
) -> dict[Block, Floats]:
    """Split the readings' variance between noise, level and tendency, by their first differences and patient means."""
    readings = readings.select(readings.is_first)
    values = readings.compute_midpoints(scale)
    lower, upper = (np.quantile(values, [0.1, 0.9]) - scale.center) / scale.spread
    curvature = float(np.clip(-(lower + upper) / min(lower * upper, -0.5), -0.4, 0.4))  # equalizes these two tails
    z = scale.standardize(values, curvature).clip(-4, 4)
    patient_means = (np.bincount(readings.patient, z) / np.bincount(readings.patient).clip(1))[readings.patient]
    differences = np.diff(z)[np.diff(readings.patient) == 0]
    semivariance = max(float(np.sum(differences**2)) / max(2 * len(differences), 1), 1e-3)
    between = max(float(np.var(patient_means)), 0.01) * has_tendency
    log_level_sd = log(max(float(np.var(z)) - between - semivariance / 2, semivariance)) / 2
    log_tendency_sd = log(max(between, 0.01)) / 2
    return {
        Block("curvature"): np.array([curvature]),
        Block("clock"): means[Block("clock")] + z.mean(),
        Block("level"): np.array([log(semivariance / lag), 0, log_level_sd, 0, 0, log_level_sd]),
        Block("tendency"): np.array([log(0.1 / stay), 0, log_tendency_sd, 0, 0, log_tendency_sd]),
        Block("noise"): np.array([log(semivariance / 2) / 2, 0, *means[Block("noise")][2:]]),
    }


def _count_base_rates(model: LevelModel, evidence: Evidence, paths: Paths) -> dict[Block, Floats]:
    """Return each variable's log rates along `paths`, with half a jump added."""
    rates = {}
    for v, variable in enumerate(model.study.variables):
        if Block("rate", v) in model.parameters:
            runs = spells(paths, evidence.start, evidence.marks.end, [v])
            states, (origin, target) = runs.states[:, 0], np.transpose(variable.jump_pairs)
            counts, follows = np.zeros((variable.size,) * 2), np.diff(runs.patient) == 0
            np.add.at(counts, (states[:-1][follows], states[1:][follows]), 1)
            exposure = np.bincount(states, runs.end - runs.start, variable.size) + evidence.stays.mean() / 2
            rates[Block("rate", v)] = np.log((counts[origin, target] + 0.5) / exposure[origin])[None]
    return rates
