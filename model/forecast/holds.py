"""Interventions: setting a variable, and cutting it off from whatever would change it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from monro.model.model import Model


class Hold(NamedTuple):
    """A variable is set to `state` at `start`, and cannot jump until `end`.

    With no state it is kept as it is. With `end == start` it is set and let go at once.
    """

    variable: int
    state: int | None
    start: float = 0.0
    end: float = inf


class Phase(NamedTuple):
    """A stretch of time over which the same variables are held."""

    start: float
    end: float
    assigned: dict[int, int]  # set at `start`
    held: frozenset[int]


def phases(holds: Sequence[Hold], horizon: float) -> list[Phase]:
    """The time from 0 to `horizon`, cut wherever a hold starts or ends. At one instant, the last hold listed wins."""
    cuts = {time for hold in holds for time in (hold.start, hold.end) if 0 < time < horizon}
    return [
        Phase(
            start,
            end,
            {hold.variable: hold.state for hold in holds if hold.start == start and hold.state is not None},
            frozenset(hold.variable for hold in holds if hold.start <= start < hold.end),
        )
        for start, end in pairwise([0.0, *sorted(cuts), horizon])
    ]


def uses_levels(model: Model, target: int, plans: Iterable[Sequence[Hold]]) -> bool:
    """Whether a forecast is of a numeric outcome that no plan holds. Any other comes from the banded network."""
    is_held = any(hold.variable == target for holds in plans for hold in holds)
    return model.levels is not None and target == model.levels.outcome and not is_held
