"""From a cohort with a numeric outcome to a `Model`: the fitted levels, their banded summary, and the fit's record."""

from dataclasses import replace
from hashlib import sha256

import msgspec
import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.errors import InputError
from monro.model.inference.feasibility import starting_paths
from monro.model.inference.paths import Paths
from monro.model.inference.statistics import FIRST, STRIDE, TIME, Statistics, combine
from monro.model.inference.sweeper import Sweeper
from monro.model.learning.ascent import Monitor
from monro.model.learning.findings import contradictions
from monro.model.learning.identifiability import find_unidentified
from monro.model.learning.structure import edge_evidence
from monro.model.learning.support import fingerprint, summarise, support
from monro.model.levels.batches import Batch
from monro.model.levels.cohort import NumericCohort
from monro.model.levels.design import build_starting_model
from monro.model.levels.fit import LevelFit
from monro.model.levels.information import Estimate
from monro.model.levels.likelihood import evaluate_likelihood
from monro.model.levels.model import LevelModel
from monro.model.levels.occupancy import estimate_occupancy
from monro.model.levels.priors import build_prior, list_constraint_rows
from monro.model.levels.shrinkage import shrink_effects
from monro.model.levels.summary import index_runs, summarize_family
from monro.model.levels.untimed import apply_timing_assumptions
from monro.model.model import EdgeEvidence, Fit, Model, Override
from monro.model.network import Initial
from monro.model.settings import Settings
from monro.model.unidentified import drop_unidentified_contradictions

_AT_BOUND = 1e-6


def train_levels(cohort: NumericCohort, settings: Settings, monitor: Monitor) -> Model:
    evidence, study = cohort.evidence, cohort.evidence.study
    if not np.isfinite(cohort.readings.compute_gaps()).any():
        raise InputError(f"no patient has two readings of {study.outcome.name}, so no rate can be learned.")
    paths = starting_paths(Sweeper(evidence), np.random.default_rng(settings.seed))
    fitter = LevelFit(
        cohort, build_starting_model(cohort, paths, has_tendency=settings.tendency == "auto"), settings, monitor
    )
    estimate = fitter.run()
    fitted, covariance = estimate.model.select_blocks(fitter.free_blocks), fitter.compute_covariance(estimate)
    if settings.prior == "default":
        fitted, covariance = shrink_effects(fitted, covariance, build_prior(fitted, fitter.stay).precision)
    levels, covariance = apply_timing_assumptions(fitted, covariance, fitter.batches)
    edges = [(study.names[scope[0]], study.names[v]) for v, terms in enumerate(fitter.terms) for scope in terms[1:]]
    loadings = np.linalg.cholesky((covariance + covariance.T) / 2)
    occupancy = estimate_occupancy(fitted, fitter.batches)
    levels = replace(levels, study=study.with_edges(edges), loadings=loadings, occupancy=occupancy)

    paths, statistics = _tabulate_banded_paths(levels, cohort, fitter.batches)
    summary = msgspec.structs.replace(
        summarise(evidence, paths),
        rows=cohort.row_count,
        fingerprint=compute_fingerprint(cohort),
        reading_gap=levels.design.lag,
    )
    first_counts = [statistics.first(study, [v]) + 1 / size for v, size in enumerate(study.shape)]
    network = replace(
        fitter.emissions.network(),
        study=levels.study,
        families=tuple(summarize_family(levels, v, index_runs(study, summary.runs)) for v in range(len(study.names))),
        initial=tuple(Initial((), counts / counts.sum()) for counts in first_counts),
    )
    log_likelihood = evaluate_likelihood(estimate.model, fitter.batches).log_likelihood[:, 1].sum()
    fit = Fit(
        settings=settings,
        cohort=summary,
        method="exact" if fitter.is_exact else "gibbs",
        converged=estimate.converged,
        iterations=monitor.iterations,
        log_likelihood=float(log_likelihood) if fitter.is_exact else None,
        edges=_list_edge_evidence(fitter, estimate),
        overrides=_list_overrides(estimate.model.select_blocks(fitter.free_blocks)),
        contradictions=tuple(contradictions(network, statistics)),
        unidentified=tuple(one for one in find_unidentified(evidence, paths) if one.variable != study.outcome.name),
        parameters=int((np.linalg.norm(loadings, axis=1) > 1e-4).sum()),
    )
    changing = [v for v, variable in enumerate(study.variables) if variable.jump_pairs]
    supports = {v: support(evidence, statistics, paths, v, network.families[v].parents) for v in changing}
    return drop_unidentified_contradictions(Model(network, "learned", support=supports, fit=fit, levels=levels))


def compute_fingerprint(cohort: NumericCohort) -> str:
    """Return a hash that is the same for the same evidence and readings, however their rows were ordered."""
    readings = np.array(list(vars(cohort.readings).values()), "<f8").round(6)
    return sha256(fingerprint(cohort.evidence).encode() + readings.tobytes()).hexdigest()[:16]


def _list_edge_evidence(fitter: LevelFit, estimate: Estimate) -> tuple[EdgeEvidence, ...]:
    names = fitter.model.study.names
    return tuple(
        EdgeEvidence(names[parent], names[child], round(strength, 2))
        for child, (terms, marginal) in enumerate(zip(fitter.terms, estimate.marginals, strict=True))
        for parent, strength in edge_evidence(terms, marginal).items()
    )


def _list_overrides(model: LevelModel) -> tuple[Override, ...]:
    """Return the jumps at which every component of a constrained effect sits on its bound."""
    slack: dict[Override, float] = {}
    for constraint, jump, row in list_constraint_rows(model):
        child = model.study[constraint.child]
        origin, target = (child.states[state] for state in child.jump_pairs[jump])
        override = Override(constraint.parent, constraint.state, child.name, (origin, target))
        slack[override] = slack.get(override, 0) - float(row @ model.vector)
    return tuple(override for override, distance in slack.items() if distance < _AT_BOUND)


def _tabulate_banded_paths(model: LevelModel, cohort: NumericCohort, batches: list[Batch]) -> tuple[Paths, Statistics]:
    """Return the batches' paths and their statistics, with the outcome in the band of its last reading."""
    states = np.vstack([batch.states for batch in batches])
    states[:, model.outcome] = np.concatenate([_fill_bands_forward(model, batch) for batch in batches])
    step_counts = np.concatenate([np.diff(batch.steps.first) for batch in batches])
    elapsed, durations = np.hstack([(batch.steps.elapsed, batch.steps.duration) for batch in batches])
    patient, first = np.repeat(np.arange(len(step_counts)), step_counts), np.cumsum(step_counts) - step_counts
    step, variable = np.nonzero((states[1:] != states[:-1]) & (np.diff(patient) == 0)[:, None])
    times = np.minimum(
        cohort.evidence.start[patient[step]] + elapsed[step + 1], cohort.evidence.marks.end[patient[step]]
    )
    target, first_jump = states[step + 1, variable], np.searchsorted(patient[step], np.arange(len(first) + 1))

    def build_statistics(steps: Ints, events: Ints | int, amounts: Floats | float) -> Statistics:
        return Statistics(states[steps], np.full(len(steps), events), np.full(len(steps), amounts), np.zeros(0))

    parts = [
        build_statistics(np.arange(len(states)), TIME, durations),
        build_statistics(first, FIRST, 1.0),
        build_statistics(step, variable * STRIDE + target, 1.0),
    ]
    return Paths(states[first], first_jump, times, variable.astype(np.int8), target), combine(parts, [1.0] * 3)


def _fill_bands_forward(model: LevelModel, batch: Batch) -> Ints:
    """Return, for each step, the band of the patient's last reading; before any, that of the median."""
    variable, scale, steps = model.study.outcome, model.design.scale, batch.steps
    values = np.full(len(steps.elapsed), scale.center)
    values[batch.reading_step] = batch.readings.compute_midpoints(scale)
    is_reset = np.diff(steps.first_reading) > 0
    is_reset[steps.first[:-1]] = True
    return variable.find_band(values[np.maximum.accumulate(np.where(is_reset, np.arange(len(values)), 0))])
