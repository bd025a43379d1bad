"""A `LevelModel` summarized as a network over the study's own states.

The outcome's matrix for a configuration is the generator Q, over the allowed jumps, that maximizes
sum N[a, b] log exp(Q lag)[a, b], where N is the model's joint distribution of the bands of two readings one lag apart.
All patients are pooled and the parents are held, except that a state whose median run is under the lag starts at the
first reading and runs for that median. Other variables' rates are averaged over the values behind each band's readings.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import prod

import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.intensity import IntensityMatrix
from monro.model.levels.chains import compute_point_transitions
from monro.model.levels.model import Block, LevelModel
from monro.model.levels.tables import (
    INITIAL_ACTIVATION,
    LOG_GAIN,
    SHIFT,
    build_channels,
    compute_activations,
    compute_band_probabilities,
    compute_clock,
    compute_ramps,
)
from monro.model.model import Run
from monro.model.network import Family, Term, configurations
from monro.model.study import Study
from monro.model.variable import Variable

MAX_TABLE_COST = 2e6  # configurations * jumps * bands^2; beyond it, a matrix is a product of main effects
MAX_JUMPS_PER_LAG = 30.0  # bounds a rate where readings one lag apart are all but independent
_DIFFERENCE_STEP = 1e-4
_SQUARINGS = 10

type Runs = Mapping[tuple[int, int], float]  # the median run of a variable's state


def index_runs(study: Study, runs: Iterable[Run]) -> Runs:
    return {(study.index(run.variable), study[run.variable].index(run.state)): run.median for run in runs}


def summarize_family(model: LevelModel, v: int, runs: Runs) -> Family:
    """Return a variable's rates by band, with the uncertainty of `model` carried over to first order."""
    return _summarize_outcome(model, runs) if v == model.outcome else _summarize_other(model, v)


def compute_band_transitions(model: LevelModel, states: Ints, runs: Runs) -> Floats:
    """Return N as `[configuration, band, band one lag later]`, for the joint states `[configuration, variable]`."""
    assert model.occupancy
    grid, lag, channels = model.design.grid, model.design.lag, build_channels(model)
    pairs = zip(channels.variable.tolist(), channels.state.tolist(), strict=True)
    durations = np.array([runs.get(pair, np.inf) for pair in pairs])
    first = np.where(durations < lag, 0, channels.values[:, INITIAL_ACTIVATION])
    second = compute_activations(channels, first, np.where(durations < lag, durations, np.inf), lag)
    is_on, clock = states[:, channels.variable] == channels.state, compute_clock(model, model.design.typical_elapsed)

    def compute_bands(activations: Floats) -> Floats:
        shift, log_gain = ((is_on * activations) @ channels.values[:, [SHIFT, LOG_GAIN]]).T[..., None]
        return compute_band_probabilities(model, clock + shift + np.exp(log_gain) * grid.points)

    start = np.eye(len(grid.points))[:, grid.point_index] * model.occupancy.shares
    joint = start @ compute_point_transitions(model, np.array([lag]))[0]
    return np.asarray(compute_bands(first).transpose(0, 2, 1) @ joint @ compute_bands(second))


def fit_generators(variable: Variable, counts: Floats, start: Floats | None = None) -> Floats:
    """Return the log rates `[configuration, jump]` per lag that best match `counts`, by Fisher scoring."""
    origin, target = np.transpose(variable.jump_pairs)
    totals, identity = counts.sum(axis=2, keepdims=True), np.eye(len(origin))
    log_rates = np.log(counts[:, origin, target] / totals[:, origin, 0] + 1e-4) if start is None else start
    for _ in range(40):
        perturbed = log_rates[:, None] + np.vstack([np.zeros(len(origin)), 1e-6 * identity])
        transitions = _compute_exponentials(IntensityMatrix(variable, np.exp(perturbed)).values) + 1e-12
        slopes = ((transitions[:, 1:] - transitions[:, :1]) / 1e-6).reshape(*log_rates.shape, -1)
        weights = (totals / transitions[:, 0]).reshape(len(counts), 1, -1)
        gradient = slopes @ (counts / transitions[:, 0]).reshape(len(counts), -1, 1)
        information = (slopes * weights) @ slopes.transpose(0, 2, 1)
        ridge = identity * (1e-3 * information + 1e-5 * totals[:, origin])
        step = np.linalg.solve(information + ridge, gradient)[..., 0].clip(-1, 1)
        previous, log_rates = log_rates, (log_rates + step).clip(-12, np.log(MAX_JUMPS_PER_LAG))
        if start is not None or abs(log_rates - previous).max() < 1e-3:
            break
    return np.asarray(log_rates)


def _compute_exponentials(generators: Floats) -> Floats:
    """Return exp(Q) by scaling and squaring, which for many small matrices is far faster than scipy's."""
    scaled, identity = generators / 2**_SQUARINGS, np.eye(generators.shape[-1])
    result = identity + scaled @ (identity + scaled @ (identity + scaled / 3) / 2)
    for _ in range(_SQUARINGS):
        result = result @ result
    return np.asarray(result)


def _summarize_outcome(model: LevelModel, runs: Runs) -> Family:
    """Return base rates and main effects, which carry the uncertainty, and a table that makes each matrix exact."""
    variable, shape, parents = model.study.outcome, model.study.shape, model.get_parents(model.outcome)
    singles = np.vstack([np.zeros((1, len(shape)), int), *(configurations(shape, (v,)) for v in parents)])
    log_rates = fit_generators(variable, compute_band_transitions(model, singles, runs))
    loadings = None
    if model.loadings is not None:
        indices = model.get_indices(block for block in model.parameters if block.kind not in ("rate", "initial"))
        steps = _DIFFERENCE_STEP * np.eye(len(model.vector))[indices]
        models = [model, *(model.with_vector(model.vector + step) for step in steps)]
        counts = np.vstack([compute_band_transitions(one, singles, runs) for one in models])
        refitted = fit_generators(variable, counts, np.tile(log_rates, (len(models), 1))).reshape(-1, *log_rates.shape)
        loadings = np.tensordot((refitted[1:] - refitted[0]) / _DIFFERENCE_STEP, model.loadings[indices], (0, 0))

    terms = [Term((), np.exp(log_rates[0]) / model.design.lag, None if loadings is None else loadings[0])]
    for v, end in zip(parents, 1 + np.cumsum([shape[v] for v in parents], dtype=int), strict=True):
        rows = slice(end - shape[v], end)
        errors = None if loadings is None else loadings[rows] - loadings[0]
        terms.append(Term((v,), np.exp(log_rates[rows] - log_rates[0]), errors))
    sizes = [shape[v] for v in parents]
    if len(parents) > 1 and prod(sizes) * log_rates.shape[1] * variable.size**2 <= MAX_TABLE_COST:
        states = configurations(shape, parents)
        rates = np.exp(fit_generators(variable, compute_band_transitions(model, states, runs))) / model.design.lag
        terms.append(Term(parents, (rates / Family(tuple(terms)).rates(states)).reshape(*sizes, -1)))
    return Family(tuple(terms))


def _summarize_other(model: LevelModel, v: int) -> Family:
    if Block("rate", v) not in model.parameters:
        scopes = [(), *((parent,) for parent in model.study.parents(v))]
        return Family(tuple(Term(scope, np.ones((*(model.study.shape[p] for p in scope), 0))) for scope in scopes))
    terms = []
    for block, values in model.parameters.items():
        if block.kind != "rate" or block.variable != v:
            continue
        # Each log factor is a function of the block's rows; `slopes[state, row, jump]` is its derivative.
        if block.parent == model.outcome:
            weights, ramps = _compute_band_weights(model)
            rates = weights[:, :, None] * np.exp(ramps @ values)
            factors = rates.sum(axis=1)
            slopes = np.einsum("bxj,xr->brj", rates, ramps) / factors[:, None]
        else:
            coding = np.eye(len(values) + 1)[int(block.parent < 0) :, 1:]
            factors, slopes = np.exp(coding @ values), coding[..., None] * np.ones(values.shape)
        term = Term((block.parent,), factors)
        if model.loadings is not None:
            errors = model.loadings[model.slices[block]].reshape(*values.shape, -1)
            term = replace(term, loadings=np.einsum("srj,rjc->sjc", slopes, errors))
        if block.parent < 0:
            term = Term((), factors[0], None if term.loadings is None else term.loadings[0])
        terms.append(term)
    return Family(tuple(terms))


def _compute_band_weights(model: LevelModel) -> tuple[Floats, Floats]:
    """Return P(underlying value | a reading's band) as `[band, point]`, and those values' ramps."""
    assert model.occupancy
    grid = model.design.grid
    shares = np.bincount(grid.point_index, model.occupancy.shares, len(grid.points))
    values = grid.points - shares @ grid.points  # the readings' median is 0 on the standardized scale
    weights = compute_band_probabilities(model, values).T * shares + 1e-300
    return weights / weights.sum(axis=1, keepdims=True), compute_ramps(values)
