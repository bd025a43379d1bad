"""A cohort as batches of patients on their timelines, with the present draw of the other variables' paths."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from monro.model.arrays import Bools, Floats, Ints
from monro.model.inference.evidence import Evidence
from monro.model.levels.kernels.effects import NO_PHASE
from monro.model.levels.model import LevelModel
from monro.model.levels.readings import Readings
from monro.model.levels.timeline import Steps, Timeline, fill_forward

MIN_PHASED_SHARE = 0.1  # of a stay in which a timed variable is hidden, for its effect to be sampled with its path
_STEPS_PER_BATCH = 16_000
_MIN_STEPS_PER_BATCH = 2_000  # a small cohort is still cut in two, for the cores


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive patients. A sampler overwrites `states`, `phases` and `tendencies`; the rest is evidence."""

    steps: Steps
    readings: Readings
    layouts: Ints  # [step, variable]
    is_open: Bools  # [step, variable] the evidence leaves more than one local state
    is_forced: Bools  # [step, variable] a jump is recorded at the end of the step
    closes: Bools  # [step, variable] a window closes at the end of the step
    valued_marks: Ints  # [(step, variable, value), mark]
    states: Ints  # [step, variable]; 0 for the outcome
    phases: Ints  # [step, variable]
    tendencies: Floats  # [step]

    @property
    def patient_count(self) -> int:
        return len(self.steps.first) - 1

    @cached_property
    def step_patient(self) -> Ints:
        return np.repeat(np.arange(self.patient_count), np.diff(self.steps.first))

    @cached_property
    def reading_step(self) -> Ints:
        return np.repeat(np.arange(len(self.states)), np.diff(self.steps.first_reading))

    @cached_property
    def hidden_variables(self) -> list[int]:
        return list(np.flatnonzero(self.is_open.any(axis=0)).tolist())

    def sum_by_patient(self, values: Floats) -> Floats:
        """Sum `values[step, ...]` to `[patient, ...]`."""
        return np.add.reduceat(values, self.steps.first[:-1])

    def find_spells(self, states: Ints | Bools) -> tuple[Ints, Ints]:
        """Return each step's spell, a run of one patient's steps with equal `states`, and each spell's first step."""
        is_first = np.r_[True, (states[1:] != states[:-1]).any(axis=1)]
        is_first[self.steps.first[:-1]] = True
        return np.cumsum(is_first) - 1, np.flatnonzero(is_first)


def build_batches(evidence: Evidence, timeline: Timeline, model: LevelModel) -> list[Batch]:
    """Return the batches, with each hidden stretch in the first state that its evidence allows."""
    steps, marks, variables = timeline.steps, evidence.marks, range(len(evidence.study.names))
    layouts = np.column_stack([fill_forward(timeline, evidence, v, marks.layout) for v in variables])
    is_open, states = evidence.layouts.size[layouts] > 1, evidence.layouts.state[layouts, 0].astype(np.int8)
    is_open[:, model.outcome] = states[:, model.outcome] = 0
    is_forced, closes = np.zeros((2, *states.shape), bool)
    for flags, chosen in ((is_forced, marks.jumps), (closes, marks.closes)):
        flags[timeline.mark_step[chosen] - 1, marks.variable[chosen]] = True
    open_time = np.add.reduceat(is_open * steps.duration[:, None], steps.first[:-1])
    min_open_time = MIN_PHASED_SHARE * np.outer(evidence.stays, [model.design.is_timed(v) for v in variables])
    has_phases = (np.array(model.design.run_lengths) > 0) & (open_time > min_open_time)
    phases = np.where(has_phases, 0, NO_PHASE).astype(np.int8)[timeline.step_patient]
    valued_marks = np.array([timeline.mark_step, marks.variable, marks.value])[:, marks.value >= 0]

    def build_batch(first_patient: int, end_patient: int) -> Batch:
        first = steps.first[first_patient : end_patient + 1]
        rows, first_reading = slice(first[0], first[-1]), steps.first_reading[first[0] : first[-1] + 1]
        readings = timeline.readings.select(np.arange(first_reading[0], first_reading[-1]))
        selected_marks = valued_marks[:, (valued_marks[0] >= first[0]) & (valued_marks[0] < first[-1])]
        return Batch(
            Steps(
                first - first[0],
                steps.elapsed[rows],
                steps.duration[rows],
                steps.move[rows],
                first_reading - first_reading[0],
            ),
            replace(readings, patient=readings.patient - first_patient),
            layouts[rows],
            is_open[rows],
            is_forced[rows],
            closes[rows],
            selected_marks - [[first[0]], [0], [0]],
            states[rows],
            phases[rows],
            np.zeros(first[-1] - first[0]),
        )

    batch_count = 2 * (len(states) // (2 * _STEPS_PER_BATCH) + 1) if len(states) > _MIN_STEPS_PER_BATCH else 1
    bounds = np.unique(np.searchsorted(steps.first, np.linspace(0, len(states), batch_count + 1)))
    return [build_batch(first, end) for first, end in pairwise(bounds)]
