"""The choices that a fit leaves to its user, and how it reports progress."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec import Struct


class Settings(Struct, frozen=True):
    """The first of each choice is the default."""

    graph: Literal["learn", "keep"] = "learn"
    search: Literal["score", "ctpc"] = "score"
    rates: Literal["pooled", "table"] = "pooled"
    prior: Literal["default", "none"] = "default"
    method: Literal["auto", "exact", "gibbs", "importance"] = "auto"
    tendency: Literal["auto", "off"] = "auto"
    seed: int = 0
    max_iterations: int = 3000  # E-steps in all
    outcome: Literal["numbers", "bands"] = "numbers"  # numbers only where the readings are numbers

    @property
    def allows_numbers(self) -> bool:
        """Full tables and importance sampling are for bands."""
        return self.outcome == "numbers" and self.rates == "pooled" and self.method != "importance"


class Progress(NamedTuple):
    """Reported after every E-step. An exception raised by the listener ends the fit."""

    stage: str
    iteration: int
    change: float | None  # how far this step moved the parameters, in standard errors; None while they are held


Listener = Callable[[Progress], None]
