"""The fit of a `LevelModel`: optimize, then revise the grid and the graph, until neither changes."""

from dataclasses import replace
from itertools import cycle

import msgspec
import numpy as np

from monro.model.arrays import Floats
from monro.model.inference.statistics import Statistics
from monro.model.inference.tables import likelihoods
from monro.model.learning.ascent import Monitor
from monro.model.learning.parameters import blank_parameters
from monro.model.learning.structure import Terms, choose_terms, with_parents
from monro.model.levels.batches import Batch, build_batches
from monro.model.levels.cohort import NumericCohort
from monro.model.levels.design import choose_grid
from monro.model.levels.edges import group_blocks
from monro.model.levels.hidden_paths import sample_paths
from monro.model.levels.information import Estimate, ScoreAccumulator, clip_eigenvalues
from monro.model.levels.likelihood import Evaluation, evaluate_likelihood
from monro.model.levels.model import Block, LevelModel
from monro.model.levels.optimizer import Problem, run_quasi_newton, run_stochastic_ascent
from monro.model.levels.priors import NormalPrior, build_prior, list_constraint_rows
from monro.model.levels.timeline import build_timeline
from monro.model.levels.untimed import find_untimed_doses
from monro.model.settings import Settings

MAX_ROUNDS = 6
ROUGH_GAIN, FINAL_GAIN = 0.05, 0.003  # tolerances on the predicted gain in log posterior, for each parameter
STRUCTURE_CHANGE_PENALTY = 1.0  # log Bayes factor for the present graph, for each revision so far
MAX_PART_COUNT = 4  # the first iterations each see one part of a large cohort
BURN_IN_COUNT, BURN_IN_MOMENTUM = 40, 0.75  # iterations, where paths are sampled
SWEEP_COUNTS, MOMENTA = (6, 32), (0.3, 0.8)  # of each round after them, without and with hidden therapies
MAX_SAMPLING_VARIANCE = 0.25  # of the effects, as a share of their posterior variance
MIN_PATIENTS_PER_PARAMETER = 3  # for the scatter of their scores to estimate the information
MAX_DIFFERENTIATED_STEPS = 1.5e7  # steps times parameters, for the gradient to be differentiated instead
_DIFFERENCE_STEP = 1e-3


class LevelFit:
    """`model` has a block for every possible edge; those outside `terms` stay zero."""

    def __init__(self, cohort: NumericCohort, model: LevelModel, settings: Settings, monitor: Monitor) -> None:
        evidence = cohort.evidence
        study, self.stay = evidence.study, float(evidence.stays.mean())
        self.evidence, self.settings, self.monitor = evidence, settings, monitor
        self.rng = np.random.default_rng(settings.seed)
        self.model, timeline = model, build_timeline(model.design, evidence, cohort.readings)
        self.batches = build_batches(evidence, timeline, model)
        self.is_exact = not any(batch.hidden_variables for batch in self.batches)
        self.has_hidden_therapy = bool(model.design.untimed_therapies)
        self.terms = [with_parents(((),), study.parents(v)) for v in range(len(study.names))]
        self.prior = build_prior(self.model, self.stay, flat=settings.prior == "none")
        blank = blank_parameters(evidence, settings.prior == "none")
        self.emissions = replace(
            blank, misreadings=tuple(m for m in blank.misreadings if m.variable != self.model.outcome)
        )

    @property
    def free_blocks(self) -> list[Block]:
        absent = {
            block
            for child, terms in enumerate(self.terms)
            for scope, blocks in group_blocks(self.model, child).items()
            if scope not in terms
            for block in blocks
        }
        return [block for block in self.model.parameters if block not in absent]

    def run(self) -> Estimate:
        self._find_starting_values()
        self.monitor.stage = "Fitting the rates"
        for revision in range(MAX_ROUNDS):
            estimate = self._estimate_exactly() if self.is_exact else self._estimate_by_sampling()
            terms = self._choose_terms(estimate, STRUCTURE_CHANGE_PENALTY * revision)
            if terms == self.terms and estimate.converged:
                return estimate
            if self.monitor.spent or revision == MAX_ROUNDS - 1:
                break
            self._set_terms(terms)
        return replace(estimate, converged=False)

    def _find_starting_values(self) -> None:
        """Fit roughly, to parts of the cohort, and choose the grid again."""
        self.monitor.stage = "Choosing the levels"
        part_count = int(np.clip(len(self.batches) // 2, 1, MAX_PART_COUNT))
        parts = [self.batches[k::part_count] for k in range(part_count)]
        if not self.is_exact:
            self._initialize_paths(parts[0])
        self._maximize(ROUGH_GAIN, parts[0])
        self.model = choose_grid(self.model, self.stay)
        if self.is_exact:
            return
        self._initialize_paths(self.batches)
        if not self.has_hidden_therapy:
            self._maximize(ROUGH_GAIN, self.batches)
            if self.emissions.misreadings:  # the starting paths take every misreading for two jumps
                self._burn_in([self.batches])
            else:  # the graph on one draw of the paths usually spares a round of sampling
                self._set_terms(self._choose_terms(self._estimate_from_draws(1), 0.0))
                self._maximize(ROUGH_GAIN, self.batches)
            return
        self._burn_in(parts)
        self._fix_dose_onsets()
        self.model = choose_grid(self.model, self.stay)
        self._initialize_paths(self.batches)
        self._burn_in(parts)

    def _burn_in(self, parts: list[list[Batch]]) -> None:
        if self.monitor.spent:
            return
        rotation, problem = cycle(parts), self._build_problem(prior_weight=1 / len(parts))
        iterates = run_stochastic_ascent(
            problem, lambda x: self._run_sweep(x, next(rotation)), self.model.vector, BURN_IN_MOMENTUM, BURN_IN_COUNT
        )
        self.model = self.model.with_vector(iterates[-len(iterates) // 4 :].mean(axis=0))

    def _fix_dose_onsets(self) -> None:
        """Give each untimed dose the quick onset that its prior assumes. A free onset would only fit noise."""
        doses = find_untimed_doses(self.model, self.batches)
        self.model = replace(self.model, design=msgspec.structs.replace(self.model.design, untimed_doses=doses))
        self.prior = build_prior(self.model, self.stay, flat=self.settings.prior == "none")
        vector = self.model.vector.copy()
        onsets = [self.model.slices[Block("time_constants", v)].start for v in doses]
        vector[onsets] = self.prior.mean[onsets]
        self.model = self.model.with_vector(vector)

    def _initialize_paths(self, batches: list[Batch]) -> None:
        evaluate_likelihood(self.model, batches, self.rng)
        self._run_sweep(self.model.vector, batches)

    def estimate_information(self) -> Estimate:
        """Return the likelihood around the present parameters, without moving them."""
        if not self.is_exact:
            self._initialize_paths(self.batches)
            self._run_sweep(self.model.vector, self.batches)
        return self._estimate_from_draws(1 if self.is_exact else SWEEP_COUNTS[0])

    def _estimate_from_draws(self, draw_count: int) -> Estimate:
        """`draw_count` is 1 for the present paths alone, and otherwise even."""
        vector = self.model.vector
        if draw_count == 1:
            evaluations = [self._evaluate(vector)] * 2
        else:
            evaluations = [self._run_sweep(vector, self.batches) for _ in range(draw_count)]
        accumulator = ScoreAccumulator(self.model, self.prior, self._build_problem().free, len(evaluations))
        for evaluation in evaluations:
            accumulator.add_evaluation(evaluation)
        return accumulator.build_estimate(self.model)

    def _choose_terms(self, estimate: Estimate, change_penalty: float) -> list[Terms]:
        pairs = zip(self.terms, estimate.marginals, strict=True)
        return [choose_terms(terms, marginal, self.settings, change_penalty) for terms, marginal in pairs]

    def compute_covariance(self, estimate: Estimate) -> Floats:
        """Return the posterior covariance of the free parameters, by Laplace's method."""
        problem, information, vector = self._build_problem(), estimate.information, estimate.model.vector
        cost = len(problem.free) * sum(len(batch.states) for batch in self.batches)
        if information.patients < MIN_PATIENTS_PER_PARAMETER * len(problem.free) and cost < MAX_DIFFERENTIATED_STEPS:
            self.monitor.stage = "Weighing the evidence"
            steps = _DIFFERENCE_STEP * np.eye(len(problem.free))
            gradients = [
                self._evaluate(problem.apply_step(vector, step)).scores.sum(axis=0) for step in (0 * steps[0], *steps)
            ]
            hessian = (gradients[0] - np.array(gradients[1:]))[:, problem.free] / _DIFFERENCE_STEP
            information = replace(information, complete=clip_eigenvalues(hessian))
        error = np.broadcast_to(estimate.sampling_error, len(problem.free))
        return np.asarray(np.linalg.inv(information.observed() + problem.prior.precision) + np.outer(error, error))

    def _set_terms(self, terms: list[Terms]) -> None:
        self.terms, vector = terms, np.zeros(len(self.model.vector))
        free = self.model.get_indices(self.free_blocks)
        vector[free] = self.model.vector[free]
        self.model = self.model.with_vector(vector)

    def _build_problem(self, prior_weight: float = 1.0) -> Problem:
        free = self.model.get_indices(self.free_blocks)
        rows = [row[free] for _, _, row in list_constraint_rows(self.model) if row[free].any()]
        prior = NormalPrior(self.prior.mean[free], self.prior.precision[np.ix_(free, free)] * prior_weight)
        return Problem(free, prior, np.reshape(rows, (len(rows), len(free))), self.monitor)

    def _evaluate(self, vector: Floats) -> Evaluation:
        return evaluate_likelihood(self.model.with_vector(vector), self.batches)

    def _maximize(self, tolerance: float, batches: list[Batch]) -> bool:
        def evaluate(vector: Floats) -> Evaluation:
            return evaluate_likelihood(self.model.with_vector(vector), batches)

        problem = self._build_problem()
        vector, converged = run_quasi_newton(problem, evaluate, self.model.vector, tolerance * len(problem.free))
        self.model = self.model.with_vector(vector)
        return converged

    def _run_sweep(self, vector: Floats, batches: list[Batch]) -> Evaluation:
        """Draw new paths, refit the other variables' misreading and measurement tables, and evaluate the likelihood."""
        model, evidence = self.model.with_vector(vector), self.evidence
        tables = likelihoods(self.emissions.network(), evidence.values)
        sample_paths(model, batches, evidence.layouts, tables, self.rng)
        counts = np.zeros(tables.shape)
        for batch in batches:
            step, variable, value = batch.valued_marks
            np.add.at(counts, (value, batch.states[step, variable]), 1)
        statistics = Statistics(np.zeros((0, 0), int), np.zeros(0, int), np.zeros(0), counts)
        fitted = tuple(table.maximised(statistics)[0] for table in self.emissions.misreadings)
        self.emissions = replace(self.emissions, misreadings=fitted)
        return evaluate_likelihood(model, batches, self.rng)

    def _estimate_exactly(self) -> Estimate:
        converged = self._maximize(FINAL_GAIN, self.batches)
        return replace(self.estimate_information(), converged=converged)

    def _estimate_by_sampling(self) -> Estimate:
        """Average the iterates of a stochastic ascent. It has converged if the effects of its halves agree."""
        sweep_count = min(
            SWEEP_COUNTS[self.has_hidden_therapy], max(self.monitor.limit - self.monitor.iterations, 2) // 2 * 2
        )
        problem = self._build_problem()
        accumulator = ScoreAccumulator(self.model, self.prior, problem.free, sweep_count)

        def sweep(vector: Floats) -> Evaluation:
            evaluation = self._run_sweep(vector, self.batches)
            accumulator.add_evaluation(evaluation)
            return evaluation

        iterates = run_stochastic_ascent(
            problem, sweep, self.model.vector, MOMENTA[self.has_hidden_therapy], sweep_count
        )
        self.model = self.model.with_vector(iterates.mean(axis=0))
        estimate = accumulator.build_estimate(self.model)
        effects = np.isin(problem.free, self.model.get_indices(b for b in self.free_blocks if b.kind == "effect"))
        variances = np.diag(np.linalg.inv(estimate.information.observed() + problem.prior.precision))[effects]
        first, second = (half.mean(axis=0)[problem.free] for half in np.split(iterates, 2))
        shares = ((first - second)[effects] / 2) ** 2 / variances
        converged = shares.sum() <= MAX_SAMPLING_VARIANCE * len(shares) and not self.monitor.spent
        return replace(estimate, converged=bool(converged), sampling_error=(first - second) / 2)
