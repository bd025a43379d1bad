"""Each patient's follow-up, cut into steps within which nothing is recorded and the chains do not move.

A step begins with the readings and marks of its instant. Time then passes, other variables may jump, and one chain may
move. The level moves `moves_per_lag` times a lag, midway between regular readings, and the tendency once.
"""

from typing import NamedTuple

import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.errors import InputError
from monro.model.inference.evidence import Evidence
from monro.model.levels.model import Design
from monro.model.levels.readings import Readings

NO_MOVE, LEVEL_MOVE, TENDENCY_MOVE = -1, 0, 1
MAX_STEPS_PER_PATIENT = 200_000
_TICKS_PER_MOVE = 1 << 20  # times closer than one tick are one instant
_TICKS_PER_PATIENT = 1 << 40


class Steps(NamedTuple):
    """The steps of some patients, sorted by patient and time. A patient's last step has no duration."""

    first: Ints  # [patient + 1]
    elapsed: Floats  # since the patient's first instant
    duration: Floats
    move: Ints  # of the chain that moves at the end of the step
    first_reading: Ints  # [step + 1] into the readings


class Timeline(NamedTuple):
    steps: Steps
    readings: Readings
    mark_step: Ints  # [mark] of the evidence
    extra_step: Ints  # [extra instant]

    @property
    def step_patient(self) -> Ints:
        return np.repeat(np.arange(len(self.steps.first) - 1), np.diff(self.steps.first))

    @property
    def reading_step(self) -> Ints:
        return np.repeat(np.arange(len(self.steps.elapsed)), np.diff(self.steps.first_reading))


def build_timeline(
    design: Design, evidence: Evidence, readings: Readings, extra_instants: tuple[Ints, Floats] | None = None
) -> Timeline:
    """Cut the follow-up in `evidence` at its marks, at `readings`, and at `extra_instants`, as (patient, time).

    A jump recorded at a reading's instant gets a step of its own after the reading, which may have prompted it.
    """
    marks, start = evidence.marks, evidence.start
    tick = design.lag / design.moves_per_lag / _TICKS_PER_MOVE
    move_counts = evidence.stays / tick / _TICKS_PER_MOVE
    if move_counts.max() > MAX_STEPS_PER_PATIENT:
        raise InputError(
            f"patient {evidence.patients[move_counts.argmax()]} is followed for {evidence.stays.max():,.0f} "
            f"{evidence.study.time_unit}, with readings usually {design.lag:g} apart. Check that stay for a mistyped "
            "time."
        )

    def compute_keys(patient: Ints, time: Floats) -> Ints:
        """Even numbers that sort by patient and time. An odd key follows the reading of the even key before it."""
        return np.asarray(2 * (patient * _TICKS_PER_PATIENT + np.round((time - start[patient]) / tick).astype(int)))

    def list_regular_keys(offset: int, period: int) -> Ints:
        counts = np.ceil((end_keys - start_keys - 2 * offset + 1) / (2 * period)).astype(int)
        patient = np.repeat(patients, counts)
        return np.asarray(start_keys[patient] + 2 * (offset + period * _enumerate_within_groups(patient)))

    patients = np.arange(len(start))
    start_keys, end_keys = compute_keys(patients, start), compute_keys(patients, marks.end)
    reading_keys, mark_keys = compute_keys(readings.patient, readings.time), compute_keys(evidence.patient, marks.time)
    extra_keys = compute_keys(*extra_instants) if extra_instants else np.zeros(0, int)
    split_keys = np.intersect1d(reading_keys, mark_keys[marks.jumps])
    mark_keys, extra_keys = (keys + np.isin(keys, split_keys) for keys in (mark_keys, extra_keys))
    level_keys = list_regular_keys(_TICKS_PER_MOVE // 2, _TICKS_PER_MOVE)
    tendency_keys = list_regular_keys(*[_TICKS_PER_MOVE * design.moves_per_lag] * 2)

    keys = np.sort(np.r_[start_keys, end_keys, reading_keys, mark_keys, extra_keys, level_keys, tendency_keys])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    first = np.r_[np.searchsorted(keys, start_keys), len(keys)]
    elapsed = keys // 2 % _TICKS_PER_PATIENT * tick
    move = np.full(len(keys), NO_MOVE, np.int8)
    move[np.searchsorted(keys, level_keys) - 1] = LEVEL_MOVE
    move[np.searchsorted(keys, tendency_keys) - 1] = TENDENCY_MOVE
    first_reading = np.r_[np.searchsorted(reading_keys, keys), len(reading_keys)]
    steps = Steps(first, elapsed, np.diff(elapsed, append=0.0).clip(0), move, first_reading)
    return Timeline(steps, readings, np.searchsorted(keys, mark_keys), np.searchsorted(keys, extra_keys))


def fill_forward(timeline: Timeline, evidence: Evidence, variable: int, mark_values: Ints) -> Ints:
    """Return, for each step, the entry of `mark_values` for the latest mark of `variable`."""
    selected_marks = np.flatnonzero(evidence.marks.variable == variable)
    steps = np.arange(len(timeline.steps.elapsed))
    latest = np.searchsorted(timeline.mark_step[selected_marks], steps, "right") - 1
    return np.asarray(mark_values[selected_marks[latest]])


def _enumerate_within_groups(groups: Ints) -> Ints:
    """Return 0, 1, 2, ... within each run of the sorted array `groups`."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)
