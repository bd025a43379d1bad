"""A tiny `LevelModel`, and its likelihood by dense matrices, written from the model's definition."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.linalg import expm
from scipy.special import expit
from scipy.stats import cauchy, norm

from monro.model.files.study_file import parse_study
from monro.model.levels.batches import build_batches
from monro.model.levels.cohort import compile_other_evidence
from monro.model.levels.model import RAMP_CENTERS, Block, Design, Grid, LevelModel, list_block_shapes
from monro.model.levels.readings import extract_readings
from monro.model.levels.scale import Scale
from monro.model.levels.timeline import build_timeline

ICP, DRUG = 0, 1
TINY_STUDY = parse_study("""
variables.ICP = { role = "outcome", states = ["low", "mid", "high"], cuts = [15, 20], jumps = "adjacent" }
variables.Drug = { role = "therapy", states = ["0", "1"] }
graph.required = [["ICP", "Drug"], ["Drug", "ICP"]]
""")
GRID = Grid(0.6, 5, 3, 2)


def build_tiny_model(*, grid=GRID, run_length=1.5, component_count=3):
    """Return a model in which no parameter is zero. Its lag is 1, with level moves at 0.25, 0.75, 1.25, ..."""
    design = Design(Scale(18.0, 5.0, 1.0), grid, 1.0, 1.0, 2, (0.0, 4.0), (0.0, run_length), (1, component_count), ())
    values = {
        Block("curvature"): [0.15],
        Block("clock"): [0.2, -0.1],
        Block("level"): [-1.0, 0.2, -0.3, 0.1, 0.1, -0.4],
        Block("tendency"): [-2.0, -0.1, -0.1, 0.05, -0.1, -0.2],
        Block("noise"): [-1.0, 0.1, -3.0, 0.4],
        Block("artefact"): [1.0, np.log(2)],
        Block("trigger"): [-0.5, -0.3],
        Block("initial", DRUG): [-1.0, 0.5],
        Block("time_constants", DRUG): [-0.5, 0.2, -1.0, 1.0],
        Block("effect", ICP, DRUG): [-0.9, -0.15, 0.2, 0.05, 0.1, -0.02][: 2 * component_count],
        Block("rate", DRUG): [-1.0, -0.7],
        Block("rate", DRUG, ICP): np.outer(np.linspace(0.2, 0.8, 7), [1, -0.4]),
    }
    shapes = list_block_shapes(TINY_STUDY, design)
    return LevelModel(TINY_STUDY, design, {block: np.reshape(values[block], shape) for block, shape in shapes.items()})


def compile_batches(model, observations):
    evidence = compile_other_evidence(model.study, observations)
    readings = extract_readings(model.study.outcome, observations, pd.Index(evidence.patients), model.design.scale, 1)
    return evidence, build_batches(evidence, build_timeline(model.design, evidence, readings), model)


def list_rows(readings, switch_times, end, patient="p"):
    """Return rows for `readings`, as {time: text}, and for a drug that starts off and switches at `switch_times`."""
    runs = enumerate(pairwise([0.0, *switch_times, end]))
    rows = [(patient, "Drug", str(index % 2), start, stop, "") for index, (start, stop) in runs]
    return rows + [(patient, "ICP", text, time, None, "") for time, text in readings.items()]


class DenseModel:
    """The model over its joint states (level, tendency). Activations are `[..., component]`, from 0 to 1."""

    def __init__(self, model):
        grid, self.model, self.parameters = model.design.grid, model, model.parameters
        level, level_initial = _build_chain(model.parameters[Block("level")], grid.levels)
        tendency, tendency_initial = _build_chain(model.parameters[Block("tendency")], grid.tendencies)
        self.level_generator = np.kron(level, np.eye(len(tendency)))
        self.tendency_generator = np.kron(np.eye(len(level)), tendency)
        self.initial = np.kron(level_initial, tendency_initial)
        self.points = np.add.outer(grid.levels, grid.tendencies).ravel()
        onset, offset, *others = np.exp(model.parameters[Block("time_constants", DRUG)])
        self.onset_times, self.offset_times = np.array([onset, *others]), np.array([offset, *others])

    def advance_activations(self, activations, is_on, duration):
        return is_on + (activations - is_on) * np.exp(-duration / np.where(is_on, self.onset_times, self.offset_times))

    def compute_transitions(self, duration):
        return expm((self.level_generator + self.tendency_generator) * duration)

    def compute_values(self, time, activations, points):
        typical = 1 - np.exp(-self.model.design.run_lengths[DRUG] / self.onset_times)
        shift, log_gain = (activations / typical @ self.parameters[Block("effect", ICP, DRUG)][0]).T
        return np.interp(time, [0, 4], self.parameters[Block("clock")]) + shift + np.exp(log_gain) * points

    def compute_noise_sd(self, values):
        log_sd, slope, _, _ = self.parameters[Block("noise")]
        return np.exp(log_sd + slope * values)

    def compute_cdf(self, bound, values):
        """Return P(the unrounded reading <= `bound` mmHg) at the underlying `values`."""
        artefact_share = expit(self.parameters[Block("noise")][2] + self.parameters[Block("noise")][3] * values)
        ordinary = norm.cdf(self.model.standardize(np.array(bound)), values, self.compute_noise_sd(values))
        return (1 - artefact_share) * ordinary + artefact_share * cauchy.cdf(bound, 23, 10)

    def compute_switch_rate(self, is_on, values, last_reading, age):
        log_odds, log_decay_time = self.parameters[Block("trigger")]
        triggers = values + expit(log_odds) * np.exp(-age / np.exp(log_decay_time)) * (last_reading - values)
        ramps = expit(4 * (triggers[:, None] - RAMP_CENTERS)) - expit(-4 * RAMP_CENTERS)
        rates = np.exp(self.parameters[Block("rate", DRUG)] + ramps @ self.parameters[Block("rate", DRUG, ICP)])
        return np.where(is_on, rates[:, 1], rates[:, 0])

    def run_filter(self, intervals, switch_times, end, *, is_fit=False):
        """Return the log-likelihood, the last posterior and the last activations.

        `intervals` is {time: (low, high)}. A fit takes a switch's rate at the start of its step, and not at its end.
        """
        level_times, tendency_times = np.arange(0.25, end, 0.5), np.arange(1, end + 0.01)
        times = sorted({*intervals, *switch_times, *level_times, *tendency_times, end})
        intercept, slope = self.parameters[Block("initial", DRUG)]
        alpha, activations, is_on = self.initial * expit(-intercept - slope * self.points), np.zeros(3), False
        for time, next_time in pairwise([*times, end]):
            values = self.compute_values(time, activations, self.points)
            if time in intervals:
                (low, high), reading_time = intervals[time], time
                alpha = alpha * (self.compute_cdf(high, values) - self.compute_cdf(low, values))
                last_reading = self.model.standardize(np.array([low, high])).mean() if high - low == 1 else None
            reference = values if last_reading is None else last_reading
            rates = self.compute_switch_rate(is_on, values, reference, time - reading_time)
            alpha = alpha * np.exp(-rates * (next_time - time))
            activations = self.advance_activations(activations, is_on, next_time - time)
            if next_time in switch_times:
                if not is_fit:
                    values = self.compute_values(next_time, activations, self.points)
                    reference = values if last_reading is None else last_reading
                    rates = self.compute_switch_rate(is_on, values, reference, next_time - reading_time)
                alpha, is_on = alpha * rates, not is_on
            if next_time in level_times:
                alpha = alpha @ expm(self.level_generator / 2)
            if next_time in tendency_times and next_time > time:
                alpha = alpha @ expm(self.tendency_generator)
        return np.log(alpha.sum()), alpha / alpha.sum(), activations


def _build_chain(parameters, points):
    """Return the generator and the initial distribution of a birth-death chain."""
    log_variance_rate, slope, log_sd, skew, initial_mean, initial_log_sd = parameters
    u = points / np.exp(log_sd)
    density, generator = np.exp(-(u**2) / 2 + skew * u**3 / 6), np.zeros((len(points),) * 2)
    for i, j in np.argwhere(abs(np.subtract(*np.indices(generator.shape))) == 1):
        variance_rate = np.exp(log_variance_rate + 0.6 * np.tanh(slope / 0.6) * (points[i] + points[j]) / 2)
        generator[i, j] = variance_rate / (points[i] - points[j]) ** 2 * density[j] / (density[i] + density[j])
    initial = norm.pdf(points, initial_mean, np.exp(initial_log_sd))
    return generator - np.diag(generator.sum(axis=1)), initial / initial.sum()
