"""95% ranges of a scenario's answers, and of each plan's difference from usual care, from paired draws of the rates.

Solving again for every draw would take a minute, so `sensitivity` and `reweight` get all draws from one solution.
"""

from typing import NamedTuple

import numpy as np

from monro.model.arrays import Floats
from monro.model.forecast.krylov import TooStiffError
from monro.model.forecast.outlook import Outlook
from monro.model.forecast.reweight import UnevenWeightsError, reweighted_answers
from monro.model.forecast.sensitivity import affordable, linear_answers
from monro.model.forecast.simulate import TooManyJumpsError


class Ranges(NamedTuple):
    """Bounds as `[arm, answer, bound]`; NaN where a median is undefined."""

    answers: Floats
    differences: Floats


class NoRanges(NamedTuple):
    reason: str  # a sentence for the user


def ranges(outlook: Outlook) -> Ranges | None:
    """Return the result of `estimate_ranges`, or None where there are no ranges."""
    result = estimate_ranges(outlook)
    return result if isinstance(result, Ranges) else None


def estimate_ranges(outlook: Outlook) -> Ranges | NoRanges:
    """Return the 95% bounds, or the reason why there are none."""
    arms = [(arm.holds, arm.forecast.answers) for arm in outlook.arms]
    drawn = outlook.patient.draw_answers(outlook.question, arms) if outlook.patient else _draw_banded_answers(outlook)
    if isinstance(drawn, NoRanges):
        return drawn
    with np.errstate(invalid="ignore"):  # two medians that are both out of reach have no difference
        bounds = np.quantile([drawn, drawn - drawn[0]], [0.025, 0.975], axis=-1, method="inverted_cdf")
    return Ranges(*np.moveaxis(bounds, 0, -1))


def _draw_banded_answers(outlook: Outlook) -> Floats | NoRanges:
    """Return the answers under each draw of the rates, as `[arm, answer, draw]`."""
    network, start, question = outlook.model.network, outlook.start.mixture, outlook.question
    if not any(family.uncertain for family in network.families):
        return NoRanges("This model carries no uncertainty, so there are no ranges.")
    exact = affordable(network) and not any(arm.forecast.courses for arm in outlook.arms)
    method = linear_answers if exact else reweighted_answers
    try:
        return np.array([method(network, start, question, arm.holds, arm.forecast.answers) for arm in outlook.arms])
    except TooStiffError, TooManyJumpsError:
        return NoRanges(
            "The model changes state too often within this horizon for a range to be computed. "
            "Shorten the horizon before relying on these numbers."
        )
    except UnevenWeightsError:
        return NoRanges("The rates are too uncertain over this horizon for a range: do not rely on these numbers.")
