"""The outcome's rows as readings: each says that the unrounded value lay in one of some intervals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from monro.model.arrays import Bools, Floats, Ints
from monro.model.levels.scale import Scale
from monro.model.records.observations import Observations, parse_numeric_value, parse_value
from monro.model.variable import Variable

MIN_NUMERIC_SHARE = 0.1  # of the outcome's rows, for a fit to use levels by default
_MIN_ROUNDED_SHARE = 0.9  # of the numbers, that are multiples of the resolution
_IQR_PER_SD = 1.349


@dataclass(frozen=True, eq=False)
class Readings:
    """One entry for each interval, sorted by patient and time. The entries of one instant are alternatives."""

    patient: Ints
    time: Floats
    low: Floats  # in the outcome's unit; may be infinite
    high: Floats
    weight: Floats

    def select(self, rows: Bools | Ints) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @property
    def is_first(self) -> Bools:
        """Whether each entry is the first of its patient's instant."""
        return np.asarray((np.diff(self.patient, prepend=-1) != 0) | (np.diff(self.time, prepend=np.nan) != 0))

    def compute_midpoints(self, scale: Scale) -> Floats:
        """Return a typical value in each interval. An infinite end counts as one spread from the other."""
        high = np.where(np.isinf(self.high) & np.isinf(self.low), scale.center + scale.spread / 2, self.high)
        low = np.where(np.isinf(self.low), high - scale.spread, self.low)
        return np.asarray((low + np.where(np.isinf(high), low + scale.spread, high)) / 2)

    def compute_gaps(self) -> Floats:
        """Return, for each entry, the time since the patient's previous instant; infinite for the first."""
        is_first = self.is_first
        gaps = np.diff(self.time[is_first], prepend=0.0)
        gaps[np.diff(self.patient[is_first], prepend=-1) != 0] = np.inf
        return np.asarray(gaps[np.cumsum(is_first) - 1])


def has_numeric_readings(variable: Variable, observations: Observations) -> bool:
    """Whether enough of the rows of `variable` are numbers for a fit to use levels."""
    numbers, counts, row_count = _count_numbers(variable, observations)
    return len(numbers) > variable.size and int(counts.sum()) >= MIN_NUMERIC_SHARE * row_count


def estimate_scale(variable: Variable, observations: Observations) -> Scale:
    """Return the median, a robust standard deviation and the rounding of the numbers; failing those, of the cuts."""
    numbers, counts, _ = _count_numbers(variable, observations)
    if len(numbers) < 2:
        spread = float(np.ptp(variable.cuts)) or abs(variable.cuts[0]) / 2 or 1.0
        return Scale(float(np.median(variable.cuts)), spread, spread * 1e-6)
    lower, median, upper = np.quantile(numbers, [0.25, 0.5, 0.75], weights=counts, method="inverted_cdf")
    spread = float(upper - lower) / _IQR_PER_SD or float(np.sqrt(np.cov(numbers, fweights=counts)))
    steps = np.outer(10 ** (np.ceil(np.log10(spread)) - np.arange(5)), [5, 2, 1]).ravel()
    for step in steps[steps <= np.ptp(numbers)]:
        if np.average(abs(numbers / step - np.round(numbers / step)) < 1e-6, weights=counts) >= _MIN_ROUNDED_SHARE:
            break
    return Scale(float(median), spread, float(step))


def extract_readings(
    variable: Variable, observations: Observations, patients: pd.Index, scale: Scale, span_gap: float
) -> Readings:
    """Return the readings of `variable`, with patients numbered as in `patients`.

    An interval is read every `span_gap`. A window is read once, at its middle: as the value for `sometime`, and as at
    most the value for `peak`. Rows of one instant count equally, and one of them is taken to be right.
    """
    rows = observations[observations["variable"] == variable.name]
    start, end, kind = rows["start"].to_numpy(float), rows["end"].to_numpy(float), rows["kind"].to_numpy(object)
    is_span = ~np.isnan(end)
    counts = np.where(is_span & (kind == ""), np.ceil((end - start) / span_gap - 1e-9).clip(1), 1).astype(int)
    row = np.repeat(np.arange(len(rows)), counts)
    first_time = np.where(is_span & (kind != ""), (start + end) / 2, start)
    time = first_time[row] + (np.arange(len(row)) - np.searchsorted(row, row)) * span_gap

    codes, texts = pd.factorize(rows["value"])
    intervals = [_parse_intervals(variable, str(text), scale) for text in texts]
    first_interval = np.cumsum([0, *map(len, intervals)])
    entry = np.repeat(np.arange(len(row)), np.diff(first_interval)[codes[row]])
    interval = first_interval[codes[row[entry]]] + np.arange(len(entry)) - np.searchsorted(entry, entry)
    low, high, weight = np.vstack([np.zeros((0, 3)), *intervals])[interval].T
    low = np.where((is_span & (kind == "peak"))[row[entry]], -np.inf, low)
    patient_codes, names = pd.factorize(rows["patient"])
    patient = patients.get_indexer(pd.Index(names).astype(str))[patient_codes][row[entry]]

    readings = Readings(patient, time[entry], low, high, weight)
    order = np.lexsort((readings.time, patient))
    if not readings.select(order).is_first.all():  # sort alternatives too, so that the order of rows does not matter
        order = np.lexsort((weight, high, low, readings.time, patient))
    readings = readings.select(order)
    is_repeat = ~readings.is_first & (readings.low == np.roll(readings.low, 1))
    return readings.select(~(is_repeat & (readings.high == np.roll(readings.high, 1))))


def thin_readings(readings: Readings, start_times: Floats, min_gap: float) -> Readings:
    """Keep each patient's first instant in each period of `min_gap`, counted from `start_times[patient]`."""
    period = np.floor((readings.time - start_times[readings.patient]) / min_gap + 0.01)
    opens_period = (np.diff(readings.patient, prepend=-1) != 0) | (np.diff(period, prepend=-1) != 0)
    return readings.select(readings.time == readings.time[opens_period][np.cumsum(opens_period) - 1])


def _count_numbers(variable: Variable, observations: Observations) -> tuple[Floats, Ints, int]:
    """Return the exact numbers that the variable has outside windows, their counts, and its number of rows."""
    is_selected = observations["variable"] == variable.name
    counts = observations["value"][is_selected & ~observations["kind"].isin(["peak", "sometime"])].value_counts()
    values = [(parse_numeric_value(variable, str(text)), count) for text, count in counts[counts > 0].items()]
    exact = [(value.number, count) for value, count in values if value and value.relation == "="]
    numbers, number_counts = np.reshape(exact, (-1, 2)).T
    return numbers, number_counts.astype(int), int(is_selected.sum())


def _parse_intervals(variable: Variable, text: str, scale: Scale) -> Floats:
    """Return `[interval, (low, high, weight)]` for the value `text` of a row."""
    half = scale.resolution / 2
    if (value := parse_numeric_value(variable, text)) is None:
        edges = np.r_[-np.inf, scale.find_boundary(np.array(variable.cuts)), np.inf]
        weights = np.array(parse_value(variable, text).weights)
        return np.column_stack([edges[:-1], edges[1:], weights / weights.max()])[weights > 0]
    below, above = value.number - half, value.number + half
    bounds = {"=": (below, above), "<": (-np.inf, below), "<=": (-np.inf, above), ">": (above, np.inf)}
    return np.array([[*bounds.get(value.relation, (below, np.inf)), 1.0]])
