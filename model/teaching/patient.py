"""A virtual patient, whose therapies a learner controls. One seed and one list of changes give one course."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.forecast.courses import Courses
from monro.model.forecast.holds import Hold
from monro.model.forecast.occupancy import given
from monro.model.forecast.outlook import bedside_unit
from monro.model.forecast.question import Question
from monro.model.forecast.sampled import outcomes
from monro.model.forecast.scenario import Scenario, treatments
from monro.model.forecast.simulate import simulate
from monro.model.model import Model
from monro.model.reading.effects import find_dose_duration
lazy from monro.model.teaching.numeric_courses import sample_start, simulate_courses  # loads numba

SHIFT, TICKS = 12, 48  # a shift's length in the model's bedside unit, and the moments at which the learner can act
TWINS = 2000
MOST_JUMPS = 1000


class Change(NamedTuple):
    tick: int
    variable: int
    state: int


class Debrief(NamedTuple):
    """Times above the threshold: her own, and those of twins who start exactly as she did."""

    own: float
    same_orders: Floats  # at the same times, whatever their ICP does
    usual_care: Floats
    untreated: Floats

    @property
    def effect(self) -> float:
        """What her orders do on average, against no treatment."""
        return float(self.same_orders.mean() - self.untreated.mean())

    @property
    def luck(self) -> float:
        return float(self.own - self.same_orders.mean())


@dataclass(frozen=True)
class VirtualPatient:
    """She begins on no therapy, in the top band or else just above the threshold. Times are in the study's unit."""

    model: Model
    seed: int

    @property
    def question(self) -> Question:
        study, scenario = self.model.study, Scenario(time_unit=bedside_unit(self.model))
        return Question(study.index(study.outcome.name), scenario.threshold(study), SHIFT * scenario.scale(study))

    @property
    def therapies(self) -> list[int]:
        study = self.model.study
        return [study.index(variable.name) for variable in treatments(study, study.outcome) if variable.jump_pairs]

    def time(self, tick: int) -> float:
        return self.question.horizon * tick / TICKS

    def first(self) -> Ints:
        target, threshold, *_ = self.question
        stated = {target: len(self.model.study.outcome.cuts) or threshold.state} | dict.fromkeys(self.therapies, 0)
        return given(self.model, stated).mixture.sample(1, np.random.default_rng(self.seed))

    def course(self, changes: Sequence[Change], now: int) -> Courses:
        """Up to the tick `now`. Chance is drawn anew at each change, so neither pausing nor acting alters the past."""
        if self.model.levels:
            return self._simulate_numeric(self._build_holds(changes), 1, 2 * self.seed + 1).until(self.time(now))
        state, pieces = self.first(), []
        for begin, end in pairwise([*sorted({0, *(change.tick for change in changes if change.tick < now)}), now]):
            holds = [Hold(v, None) for v in self.therapies] + [Hold(v, x) for tick, v, x in changes if tick == begin]
            rng = np.random.default_rng([self.seed, 1 + begin])
            ahead = simulate(self.model.network, state, self.time(TICKS - begin), rng, holds, MOST_JUMPS)
            piece = ahead.until(self.time(end - begin))
            state = piece.last
            pieces.append((piece, self.time(begin)))
        return Courses.joined(pieces)

    def time_above(self, courses: Courses) -> Floats:
        return np.asarray(outcomes(courses, self.question)[2])

    def debrief(self, changes: Sequence[Change]) -> Debrief:
        def spread(holds: list[Hold]) -> Floats:
            if self.model.levels:
                return self.time_above(self._simulate_numeric(holds, TWINS, 2 * self.seed))
            twins, rng = np.repeat(self.first(), TWINS, axis=0), np.random.default_rng([self.seed, 0])
            return self.time_above(simulate(self.model.network, twins, self.time(TICKS), rng, holds, MOST_JUMPS))

        own = float(self.time_above(self.course(changes, TICKS))[0])
        return Debrief(own, spread(self._build_holds(changes)), spread([]), spread(self._build_holds([])))

    def _build_holds(self, changes: Sequence[Change]) -> list[Hold]:
        """Return the interventions for `changes`: each therapy is off until ordered, and a dose stops by itself."""
        holds = [Hold(v, 0) for v in self.therapies]
        for k, (tick, v, state) in enumerate(changes):
            start = self.time(tick)
            end = start + find_dose_duration(self.model, v, state)
            next_start = min((self.time(later.tick) for later in changes[k + 1 :] if later.variable == v), default=inf)
            holds += [Hold(v, state, start), *([Hold(v, 0, end)] if end < next_start else [])]
        return holds

    def _simulate_numeric(self, holds: list[Hold], count: int, seed: int) -> Courses:
        """Simulate the whole shift. A step ends at every tick, so that a later order cannot move an earlier step."""
        boundaries = [Hold(self.therapies[0], None, self.time(tick), self.time(tick)) for tick in range(TICKS)]
        start = sample_start(self.model, self.seed)
        return simulate_courses(self.model, start, self.time(TICKS), holds + boundaries, count, seed)
