"""A scenario's answers from a model of numbers. Every answer is about readings, taken one lag apart."""

from collections.abc import Sequence
from math import ceil, inf, nan

import numpy as np
import pandas as pd
from scipy.special import expit

from monro.model.arrays import Bools, Floats, Ints
from monro.model.forecast.history import Record, list_entry_rows, select_record_rows
from monro.model.forecast.holds import Hold
from monro.model.forecast.mixture import Mixture
from monro.model.forecast.occupancy import condition_on_readings
from monro.model.forecast.question import NEGLIGIBLE, STEPS, Answers, Forecast, Question
from monro.model.forecast.scenario import Scenario, Value
from monro.model.levels.filtering import Moments, RecordFilter
from monro.model.levels.model import Block, LevelModel
from monro.model.levels.occupancy import build_typical_particles
from monro.model.levels.prediction import RECORD_SAMPLE_COUNT, check_horizon_lags
from monro.model.levels.simulation import BIN_VALUES, MAX_STEP_COUNT, Simulator
from monro.model.levels.tables import MAX_RATE_POINT, compute_band_probabilities, compute_exceedance
from monro.model.model import Model
from monro.model.records.observations import from_rows

ENTRY_PARTICLE_COUNT = 256  # guesses at the variables that a scenario leaves unknown
ENTRY_SAMPLE_COUNT = 4096  # simulated paths behind the probability at the horizon
LONG_HORIZON_LAGS, LONG_SAMPLE_COUNT = 6, 2048  # beyond that horizon fewer paths are simulated, to bound the time
CURVE_SAMPLE_COUNT = 1024  # behind the other answers
DRAW_COUNT, DRAW_SAMPLE_COUNT, DRAW_REPORT_COUNT = 80, 512, 6  # for ranges
MAX_DISMISSED_ARTEFACT_SHARE = 0.02  # where artefacts are rarer, whoever types a reading is taken to have checked it
_EXPOSURE_SAMPLE_STRIDE = 8
_MAX_NOISE_SDS = 4.0  # between a reading that is no artefact and the underlying value
_NOW = np.zeros(1, int)


class BedsidePatient:
    """One patient now: from a record, or from a scenario's entries, which begin in the middle of a typical stay."""

    def __init__(self, model: Model, scenario: Scenario, record: Record | None) -> None:
        assert model.levels
        study, self.levels, self.record = model.study, model.levels, record
        self.sample_count = RECORD_SAMPLE_COUNT if record else ENTRY_SAMPLE_COUNT
        self.first_states: Ints | None = None
        self.unused: tuple[int, ...] = ()
        if record:
            rows, time = select_record_rows(study, record)
            clock_offset = 0.0
        else:
            any_state = "|".join(f"{state}:1" for state in study.outcome.states)
            rows, time = from_rows(list_entry_rows(study, scenario)), 0.0
            if not ((rows["start"] == 0) & rows["end"].isna()).any():
                rows = pd.concat([rows, from_rows([("", study.outcome.name, any_state, 0.0, None, "")])])
            clock_offset = max(self.levels.design.typical_elapsed + rows["start"].min(), 0.0)
            self._guess_first_states(model, scenario)
        moment = pd.DataFrame({"patient": rows["patient"].iloc[:1], "time": time})
        self._filter = RecordFilter(self.levels, model.network, rows, moment, clock_offset)
        self.now = self._run_filter(self.levels)

    def _guess_first_states(self, model: Model, scenario: Scenario) -> None:
        """Take the variables to have been as they are now, except therapies that the history says were started."""
        study, outcome = model.study, self.levels.outcome
        stated = scenario.stated(study).items()
        known = {v: x for v, x in stated if v < len(study.names) and v != outcome and v not in model.network.misread}
        mixture, self.unused = condition_on_readings(model, known)
        started = {entry.variable for entry in scenario.history()} & {v.name for v in study.with_role("therapy")}
        mixture = mixture.assigned(dict.fromkeys([outcome, *map(study.index, started)], 0))
        order = np.lexsort(mixture.states.T)  # equal states become neighbors, which stratifies the sample
        self.first_states = Mixture(mixture.states[order], mixture.weights[order]).sample(
            ENTRY_PARTICLE_COUNT, np.random.default_rng(0)
        )

    def _run_filter(self, levels: LevelModel) -> Moments:
        self._filter.use_model(levels)
        if self.record is None and expit(self.levels.parameters[Block("noise")][2]) < MAX_DISMISSED_ARTEFACT_SHARE:
            self._filter.trust_present_reading()
        start = None if self.first_states is None else build_typical_particles(levels, self.first_states)
        return self._filter.filter_patient(0, start)[0]

    def compare_present_reading(self, cut: float) -> bool | None:
        """Return whether the present reading is above `cut`, or None if there is none that settles it."""
        low, high = self._filter.get_present_interval()
        boundary = self.levels.design.scale.find_boundary(np.array(cut))
        is_exact = high - low < 1.5 * self.levels.design.scale.resolution
        if is_exact or low >= boundary or high <= boundary:
            return bool((low + high) / 2 > cut + 1e-9 * abs(cut) if is_exact else low >= boundary)
        return None

    def is_reading_discounted(self) -> bool:
        """Whether the model has no value near the present reading: it is an artefact, or beyond the levels."""
        low, high = self.levels.standardize(np.array(self._filter.get_present_interval()))
        log_sd, sd_slope = self.levels.parameters[Block("noise")][:2]
        margins = _MAX_NOISE_SDS * np.exp(log_sd + sd_slope * BIN_VALUES.clip(-MAX_RATE_POINT, MAX_RATE_POINT))
        histogram = Simulator(self.levels, 0.0).run(self.now, _NOW, 0).histograms[0, 0]
        return bool(histogram[np.maximum(low - BIN_VALUES, BIN_VALUES - high) > margins].sum() > 0.5)

    def get_present_values(self, scenario: Scenario) -> dict[str, Value]:
        """Return what was entered for now or, for a record, its present reading if that is a number."""
        if self.record is None:
            return scenario.now
        low, high = self._filter.get_present_interval()
        return {self.levels.study.outcome.name: (low + high) / 2} if high - low < inf else {}

    def build_mixture(self) -> Mixture:
        """Return the present joint state, with the outcome in the band of a reading taken now."""
        particles, band_count = self.now.particles, self.levels.study.outcome.size
        count = len(particles.states)
        each = Moments(particles, np.arange(count + 1), *(values.repeat(count) for values in self.now[2:]))
        histograms = Simulator(self.levels, 0.0).run(each, np.arange(count), 0).histograms[:, 0]
        states = particles.states.repeat(band_count, axis=0)
        states[:, self.levels.outcome] = np.tile(np.arange(band_count), count)
        return Mixture(states, (histograms @ compute_band_probabilities(self.levels, BIN_VALUES)).ravel())

    def predict(self, question: Question, holds: Sequence[Hold], where: Bools | None = None) -> float:
        """Return P(the reading at the horizon is above), optionally given that the particle is among `where`."""
        now = self.now
        if where is not None:
            chosen = now.particles.select(where)
            now = now._replace(particles=chosen._replace(weights=chosen.weights / chosen.weights.sum()))
            now = now._replace(first=np.array([0, where.sum()]))
        sample_count = self._choose_sample_count(question)
        histogram = Simulator(self.levels, question.horizon, holds).run(now, _NOW, sample_count).histograms[0, 0]
        return float((histogram @ _compute_above(self.levels, BIN_VALUES, question)).clip(0, 1))

    def forecast(self, question: Question, holds: Sequence[Hold]) -> Forecast:
        """Return the curves and the answers. The curves come from finer steps, and are shifted to end at `predict`."""
        check_horizon_lags(self.levels, question.horizon)
        levels, sample_count = self.levels, self._choose_sample_count(question)
        final = Simulator(levels, question.horizon, holds).run(self.now, _NOW, sample_count).histograms[0, 0]
        simulator = Simulator(levels, question.horizon, holds, STEPS)
        histograms, values, states = simulator.run(self.now, _NOW, CURVE_SAMPLE_COUNT, with_paths=True)
        times = simulator.report_times
        histograms = histograms[0] + np.outer(times / (question.horizon or 1), final - histograms[0, -1])
        probabilities = (histograms @ compute_band_probabilities(levels, BIN_VALUES)).clip(0)
        exceedance = (histograms @ _compute_above(levels, BIN_VALUES, question)).clip(0, 1)
        answers = self._compute_answers(simulator, self.now, question, holds, exceedance, values, question.reach)

        visited, durations = states[::_EXPOSURE_SAMPLE_STRIDE], np.diff(simulator.times)
        readings = levels.design.scale.restore(values[::_EXPOSURE_SAMPLE_STRIDE, :-1], levels.curvature)
        visited[..., levels.outcome] = levels.study.outcome.find_band(readings)
        exposure = Mixture(visited.reshape(-1, visited.shape[-1]), np.tile(durations, len(visited)) / len(visited))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return Forecast(times, probabilities, exceedance, answers, exposure, 0 if simulator.is_exact else sample_count)

    def _choose_sample_count(self, question: Question) -> int:
        is_long = question.horizon > LONG_HORIZON_LAGS * self.levels.design.lag
        return min(self.sample_count, LONG_SAMPLE_COUNT) if is_long else self.sample_count

    def draw_answers(self, question: Question, arms: Sequence[tuple[Sequence[Hold], Answers]]) -> Floats:
        """Return `[arm, answer, draw]`: the answers under draws of the parameters, centered on each arm's own.

        The patient's rows are filtered again under each draw, and all draws share their random numbers.
        """

        def compute_arms(levels: LevelModel) -> list[Answers]:
            now, results = self._run_filter(levels), []
            for holds, estimate in arms:
                simulator = Simulator(levels, question.horizon, holds, DRAW_REPORT_COUNT)
                histograms, values, _ = simulator.run(now, _NOW, DRAW_SAMPLE_COUNT, with_paths=True)
                exceedance = histograms[0] @ _compute_above(levels, BIN_VALUES, question)
                reach = min(3 * estimate.recovery + levels.design.lag, question.reach) if estimate.recovery < inf else 0
                results.append(self._compute_answers(simulator, now, question, holds, exceedance, values, reach))
            return results

        drawn = np.stack([compute_arms(levels) for levels in self.levels.draw_models(DRAW_COUNT)], axis=-1)
        estimates = np.array([estimate for _, estimate in arms])[..., None]
        with np.errstate(invalid="ignore"):  # a median out of reach is infinite
            moved = estimates + drawn - np.median(drawn, axis=-1, keepdims=True)
        return np.where(np.isnan(moved), estimates, moved).clip(0, np.c_[[1, 1, question.horizon, inf]])

    def _compute_answers(
        self,
        simulator: Simulator,
        now: Moments,
        question: Question,
        holds: Sequence[Hold],
        exceedance: Floats,
        values: Floats,
        reach: float,
    ) -> Answers:
        """`values[sample, step]` are simulated paths of the underlying value. Recovery is sought up to `reach`."""
        levels, lag, at = simulator.model, simulator.model.design.lag, float(exceedance[-1])
        assert question.threshold.cut is not None
        is_above = self.compare_present_reading(question.threshold.cut)
        times = np.unique(np.r_[np.arange(0, question.horizon * (1 - 1e-9), lag), question.horizon])
        above = _compute_above(levels, values[:, simulator.find_steps(times)], question)
        above[:, 0] = above[:, 0] if is_above is None else is_above
        ever = max(1 - float((1 - above).prod(axis=1).mean()), at)

        recovery = nan
        if reach > 0 and above[:, 0].mean() > NEGLIGIBLE:
            times = lag * np.arange(min(ceil(reach / lag), MAX_STEP_COUNT) + 1)
            longer = Simulator(levels, times[-1], holds)
            paths = longer.run(now, _NOW, len(values), with_paths=True).values
            above = _compute_above(levels, paths[:, longer.find_steps(times)], question)
            above[:, 0] = 1 if is_above else above[:, 0]
            survival = np.maximum(above.cumprod(axis=1).mean(axis=0) / above[:, 0].mean(), NEGLIGIBLE)
            recovery = float(np.interp(np.log(2), -np.log(survival), times, right=inf))
        return Answers(at, ever, float(np.trapezoid(exceedance, simulator.report_times)), recovery)


def _compute_above(levels: LevelModel, values: Floats, question: Question) -> Floats:
    return compute_exceedance(levels, values, np.array([question.threshold.cut]))[..., 0]
