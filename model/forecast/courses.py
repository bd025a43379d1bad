"""Courses: the paths of many patients through the joint states."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monro.model.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Courses:
    """One segment for each stay in a joint state, sorted by course and then by time. Courses count from 0."""

    course: Ints  # [segment]
    start: Floats  # [segment]
    end: Floats  # [segment]
    states: Ints  # [segment, variable]

    @staticmethod
    def joined(pieces: Sequence[tuple[Courses, float]]) -> Courses:
        """Successive pieces of the same courses, each with the time at which it begins."""
        fields = ((piece.course, piece.start + begin, piece.end + begin, piece.states) for piece, begin in pieces)
        return Courses.gathered(fields)

    @staticmethod
    def gathered(steps: Iterable[tuple[Ints, Floats, Floats, Ints]]) -> Courses:
        """From batches of segments, in the order of time."""
        course, start, end, states = map(np.concatenate, zip(*steps, strict=True))
        order = np.argsort(course, kind="stable")
        return Courses(course[order], start[order], end[order], states.take(order, axis=0))

    def __len__(self) -> int:
        return int(self.course[-1]) + 1

    @cached_property
    def opens(self) -> Bools:
        """Whether each segment is the first of its course."""
        return np.diff(self.course, prepend=-1) > 0

    @property
    def closes(self) -> Bools:
        """Whether each segment is the last of its course."""
        return np.roll(self.opens, -1)

    @property
    def durations(self) -> Floats:
        return self.end[self.closes]

    @property
    def last(self) -> Ints:
        """The joint state in which each course ends, as `[course, variable]`."""
        return self.states[self.closes]

    def segment_at(self, course: Ints, time: Floats) -> Ints:
        """The segments that these courses are in at these times; the arguments broadcast."""
        keys = self.course + 1j * self.start  # complex numbers sort by the real part, then by the imaginary
        return np.searchsorted(keys, course + 1j * time, side="right") - 1

    def of(self, variable: int) -> Courses:
        """The courses of one variable alone, with one segment for each of its stays."""
        path = self.states[:, variable]
        begins = self.opens | (path != np.roll(path, 1))
        return Courses(self.course[begins], self.start[begins], self.end[np.roll(begins, -1)], path[begins, None])

    def only(self, chosen: Bools) -> Courses:
        """The `chosen` courses, numbered anew."""
        kept, numbers = chosen[self.course], np.cumsum(chosen) - 1
        return Courses(numbers[self.course[kept]], self.start[kept], self.end[kept], self.states[kept])

    def until(self, time: float) -> Courses:
        kept = self.opens | (self.start < time)
        return Courses(self.course[kept], self.start[kept], np.minimum(self.end[kept], time), self.states[kept])

    def total(self, per_segment: Floats) -> Floats:
        """The sum over each course's segments, as `[course]`."""
        return np.bincount(self.course, per_segment, len(self)).astype(float)

    def first_time(self, where: Bools) -> Floats:
        """When each course first enters one of these segments; infinite if it never does."""
        return np.minimum.reduceat(np.where(where, self.start, np.inf), np.flatnonzero(self.opens))
