"""A model: a network, with the data behind it and how it was made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Self

from msgspec import Struct

from monro.model.arrays import Floats, Ints
from monro.model.knowledge import Direction
from monro.model.levels.model import LevelModel
from monro.model.network import Network
from monro.model.settings import Settings
from monro.model.study import Study
from monro.model.variable import Variable

FEWEST_PATIENTS = 5  # a model says nothing of smaller groups, which could single out a patient


@dataclass(frozen=True, eq=False)
class Support:
    """The data behind a variable's rates: a row for each configuration and state that five or more patients were in."""

    configuration: Ints  # [row, parent], in the order of `Family.parents`
    state: Ints  # [row]
    patients: Ints  # [row]
    time: Floats  # [row], expected, in the study's unit
    jumps: Floats  # [row, to], expected


class Run(Struct, frozen=True):
    """How long a therapy stays in one state in the data, in the study's unit."""

    variable: str
    state: str
    median: float
    p95: float


class CohortSummary(Struct, frozen=True):
    """Times are in the study's unit."""

    patients: int
    rows: int
    time: float
    fingerprint: str
    reading_gap: float | None = None  # the median time between readings of the outcome
    runs: tuple[Run, ...] = ()

    @property
    def typical_stay(self) -> float:
        return self.time / self.patients


class EdgeEvidence(Struct, frozen=True):
    """How strongly the data speak for an edge, present or absent, with the child's other parents kept."""

    parent: str
    child: str
    log_bayes_factor: float  # natural log; above 0 is for the edge, and above 3 strongly so


class Override(Struct, frozen=True):
    """A rate on which an order constraint overrode the data."""

    parent: str
    state: str
    child: str
    jump: tuple[str, str]


class Contradiction(Struct, frozen=True):
    """A parent's state whose fitted effect runs against the direction that the study expects."""

    parent: str
    state: str
    child: str
    expected: Direction


class Unidentified(Struct, frozen=True, omit_defaults=True):
    """A state whose effect on other variables the data do not identify; `monro.model.unidentified` explains it.

    "never given": no row asserts `state`. "never stopped": the same, where `state` is a therapy's first (off) state.
    "inseparable": `state` is recorded only together with `other_states` of the variable `other`.
    """

    variable: str
    state: str
    reason: Literal["never given", "never stopped", "inseparable"]
    other: str = ""
    other_states: tuple[str, ...] = ()

    @classmethod
    def for_unrecorded_state(cls, variable: Variable, state: int) -> Self:
        is_off_state = state == 0 and variable.role == "therapy"
        return cls(variable.name, variable.states[state], "never stopped" if is_off_state else "never given")


class Fit(Struct, frozen=True):
    """How a model was learned, and what the fit found beside the rates."""

    settings: Settings
    cohort: CohortSummary
    method: str  # the E-step that was used
    converged: bool  # false: stopped at the limit
    iterations: int
    log_likelihood: float | None = None  # only where it is exact
    effective_sample_size: float | None = None  # only for importance sampling
    edges: tuple[EdgeEvidence, ...] = ()
    overrides: tuple[Override, ...] = ()
    contradictions: tuple[Contradiction, ...] = ()
    unidentified: tuple[Unidentified, ...] = ()
    parameters: int | None = None  # the number of free parameters in `log_likelihood`, which is given the first states

    @property
    def aic(self) -> float | None:
        """Akaike's information criterion, where the likelihood is exact."""
        if self.log_likelihood is None or self.parameters is None:
            return None
        return 2 * (self.parameters - self.log_likelihood)


@dataclass(frozen=True, eq=False)
class Model:
    """Loaded and stated models have no support and no fit."""

    network: Network
    origin: Literal["learned", "loaded", "stated"] = "loaded"
    synthetic: bool = False
    support: Mapping[int, Support] = field(default_factory=dict)  # by variable
    fit: Fit | None = None
    stated: tuple[str, ...] = ()  # variables whose rates an expert stated or changed
    levels: LevelModel | None = None  # of an outcome fitted to numbers; `network` is then its summary over bands

    @property
    def study(self) -> Study:
        return self.network.study
