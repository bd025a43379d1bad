"""What a forecast asks, and what it answers. Times are in the study's unit."""

from dataclasses import dataclass
from typing import NamedTuple

from monro.model.arrays import Floats
from monro.model.forecast.mixture import Mixture
from monro.model.forecast.threshold import Threshold

STEPS = 48  # of the curves over time
NEGLIGIBLE = 1e-9  # a smaller chance counts as none


class Question(NamedTuple):
    target: int
    threshold: Threshold
    horizon: float
    look_ahead: float = 0.0  # how far to look for the return below the threshold, if further than the horizon

    @property
    def reach(self) -> float:
        return max(self.horizon, self.look_ahead)


class Answers(NamedTuple):
    """`at` and `time_above` are of readings. `ever` and `recovery` follow the true state between readings."""

    at: float  # the probability that a reading at the horizon is above
    ever: float  # the probability of being above at some moment, or in the reading now or at the horizon
    time_above: float  # the integral, up to the horizon, of the probability that a reading is above
    recovery: float  # of those above now, the median time until first below; NaN if none is, infinite if out of reach


@dataclass(frozen=True, eq=False)
class Forecast:
    times: Floats  # [time], from 0 to the horizon
    probabilities: Floats  # [time, state], of a reading of the target
    exceedance: Floats  # [time], the probability that a reading is above the threshold
    answers: Answers
    exposure: Mixture  # the expected time in each joint state; true only of the variables that can reach the target
    courses: int = 0  # how many were simulated; 0 if the forecast is exact
