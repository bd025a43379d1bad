"""Seeing against doing, and one cohort read naively and properly."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from monro.model.arrays import Floats
from monro.model.forecast.courses import Courses
from monro.model.forecast.holds import Hold
from monro.model.forecast.occupancy import given
from monro.model.forecast.question import Forecast, Question
from monro.model.forecast.record import Peaks, Readings
from monro.model.forecast.solve import forecast
from monro.model.forecast.threshold import build_edge_threshold
from monro.model.model import Model
from monro.model.teaching.counting import counted, from_state, traces
from monro.model.teaching.specimens import ABOVE, PRESSURE, chain, feedback

PATIENTS, DAYS, GAP = 1000, 5, 2.0
RAISED = 1  # the band from which like is compared with like


class Contrast(NamedTuple):
    """Forecasts with mannitol off and on."""

    seen: tuple[Forecast, Forecast]
    done: tuple[Forecast, Forecast]


class Readouts(NamedTuple):
    """Distributions over the bands as `[without and with mannitol, band]`."""

    by_day: Floats  # of all readings, by the day's answer
    by_day_and_band: Floats  # of readings that follow one in `RAISED`, by the day's answer
    by_moment: Floats  # one gap after `RAISED`, from rates counted while mannitol really ran or did not
    truth: Floats  # the same, from the true rates


@lru_cache(maxsize=32)
def seeing_and_doing(trigger: float = 1.0, hours: float = 3.0) -> Contrast:
    """For patients met at a random moment."""
    model, question = Model(feedback(trigger)), Question(0, build_edge_threshold(PRESSURE, ABOVE), hours)
    off, on = (forecast(model.network, given(model, {1: x}).mixture, question) for x in (0, 1))
    withheld, administered = (forecast(model.network, given(model, {}).mixture, question, [Hold(1, x)]) for x in (0, 1))
    return Contrast((off, on), (withheld, administered))


def much_treated(hours: float) -> Courses:
    """Of some simulated patients, the one who is started on mannitol most often."""
    courses = traces(feedback(), 0, hours, 12)
    return courses.only(np.arange(len(courses)) == np.bincount(courses.of(1).course).argmax())


@lru_cache(maxsize=2)
def cohort(benefit: float = 1.0) -> Courses:
    return traces(feedback(benefit=benefit), 0, 24 * DAYS, PATIENTS)


@lru_cache(maxsize=16)
def readouts(benefit: float = 1.0) -> Readouts:
    network, courses, rng = feedback(benefit=benefit), cohort(benefit), np.random.default_rng(0)
    readings = Readings(GAP).keep(courses.of(0), rng).state.reshape(PATIENTS, -1)
    treated = np.repeat(Peaks(24).keep(courses.of(1), rng).state.reshape(PATIENTS, DAYS), int(24 / GAP), axis=1)
    now, then = readings[:, :-1], readings[:, 1:]
    by_day = [np.bincount(now[treated == x], minlength=PRESSURE.size) for x in (0, 1)]
    by_band = [np.bincount(then[(treated == x) & (now == RAISED)], minlength=PRESSURE.size) for x in (0, 1)]
    fitted = counted(courses, network.study.shape, (1,)).rates
    true = [network.matrix(PRESSURE.name, {network.study.names[1]: x}).values for x in ("0", "1")]
    by_moment, truth = (
        [from_state(chain(PRESSURE, matrix), RAISED, ABOVE, GAP).probabilities[-1] for matrix in matrices]
        for matrices in (fitted, true)
    )
    return Readouts(*(np.divide(part, np.sum(part, 1, keepdims=True)) for part in (by_day, by_band, by_moment, truth)))
