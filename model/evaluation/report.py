"""What a validation finds. Times are in the study's unit."""

from typing import Literal, NamedTuple

from msgspec import Struct

from monro.model.variable import Variable

Design = Literal["folds", "sites", "held-out"]
FORECASTERS = {
    "model": "This model",
    "regression": "A regression on recent readings",
    "outcome_alone": "A model of the outcome alone",
    "persistence": "Stays as it is",
    "frequency": "The overall frequency",
}
REPORT_VERSION = 2
MIN_PATIENTS = 10  # for an interval from resampling patients, and for a verdict
MIN_EVENTS, MIN_EVENT_PATIENTS = 20, 5  # on each side of the threshold, for an AUC, a slope or a verdict


class Estimate(Struct, frozen=True):
    """With a 95% interval from resampling patients; without one if they are too few, or if no resample differs."""

    value: float
    lower: float | None = None
    upper: float | None = None

    def is_above(self, reference: float) -> bool:
        """Return whether the whole interval is above `reference`."""
        return self.lower is not None and self.lower > reference

    def is_below(self, reference: float) -> bool:
        """Return whether the whole interval is below `reference`."""
        return self.upper is not None and self.upper < reference


class EventCount(Struct, frozen=True):
    """The number of forecast readings on one side of the threshold, and of the patients that they come from."""

    readings: int
    patients: int

    @property
    def is_sufficient(self) -> bool:
        return self.readings >= MIN_EVENTS and self.patients >= MIN_EVENT_PATIENTS


class Scores(Struct, frozen=True):
    """The log and Brier scores are of all the states; AUC is of a reading above the threshold."""

    log: Estimate | None
    brier: Estimate
    auc: Estimate | None


class Check(Struct, frozen=True):
    """How often something was expected, and how often it happened."""

    label: str
    count: int
    expected: float
    observed: Estimate


class Horizon(Struct, frozen=True):
    horizon: float
    forecasts: int
    patients: int
    scores: dict[str, Scores]  # by forecaster
    gain: dict[str, Estimate]  # each baseline's Brier score less the model's
    brier_skill: Estimate  # over the overall frequency
    calibration_slope: Estimate | None
    calibration: list[Check]
    overall: Check | None = None  # calibration in the large; it and the two counts are absent in version 1
    above: EventCount | None = None
    not_above: EventCount | None = None


class Subgroup(Struct, frozen=True):
    """Patients by a variable's state at their first instant."""

    variable: str
    state: str
    horizons: list[Horizon]


class Shares(Struct, frozen=True):
    """The share of readings in each state, some time into the stay."""

    time: float
    observed: list[float]
    expected: list[float]


class Miss(Struct, frozen=True):
    """A confident forecast that was wrong. States are indices."""

    patient: str
    time: float
    target_time: float
    forecast: int
    confidence: float
    read: int


class Recurrence(Struct, frozen=True):
    parent: str
    child: str
    share: float


class Verdict(Struct, frozen=True):
    grade: Literal["good", "mixed", "none", "insufficient"]
    headline: str
    details: list[str]


class Report(Struct, frozen=True):
    verdict: Verdict
    design: Design
    folds: int
    unconverged: int  # folds whose fit stopped at the limit
    patients: int
    outcome: Variable
    time_unit: str
    threshold: int  # the first state that counts as above it
    horizons: list[Horizon]
    subgroups: list[Subgroup]
    shares: list[Shares]
    time_above: list[Check]  # the mean share of a patient's readings; then the shares of patients, by their own share
    memory: list[Check]  # of an unchanged next reading, by how many readings in a row were alike
    misses: list[Miss]
    resamples: int = 0
    edges: list[Recurrence] = []
    version: int = 1


class Plan(NamedTuple):
    folds: int = 5
    site: str = ""  # a baseline variable, each of whose states is held out in turn
    horizons: tuple[float, ...] = ()  # none: chosen from the spacing of the readings
    resamples: int = 0
