"""What a row means: from a value and a time, to a row of the long table."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from monro.model.arrays import Floats, Ints
from monro.model.errors import InputError
from monro.model.records.ledger import Fate, Ledger
from monro.model.records.mapping import Feed, Meaning
from monro.model.records.numeric import RELATION_PREFIXES, convert_to_bands, format_numeric_values, split_relations
from monro.model.records.observations import parse_value
from monro.model.records.values import ABSENT
from monro.model.variable import Variable


@dataclass(frozen=True)
class Reader:
    """Each method takes rows with a `patient`, `value`, `number`, `start`, `end` and `row`, and adds their `kind`."""

    feed: Feed
    variable: Variable
    hour: float  # in the unit of the rows' times
    file: str
    ledger: Ledger

    def read(self, rows: pd.DataFrame) -> pd.DataFrame:
        methods: dict[Meaning, Callable[[pd.DataFrame], pd.DataFrame]] = {
            "reading": self.readings,
            "signal": self.medians,
            "rough": self.rough,
            "that day": lambda rows: self.days(rows).assign(kind="sometime"),
            "span": self.spans,
            "change": self.changes,
            "dose": self.doses,
            "daily answer": lambda rows: self.days(rows).assign(kind="peak"),
            "daily total": self.totals,
            "admission": lambda rows: rows.assign(start=-np.inf, end=np.nan, kind=""),
            "stay": lambda rows: rows.assign(start=-np.inf, end=np.inf, kind="peak"),
        }
        return methods[self.feed.meaning](rows)

    def note(self, rows: pd.DataFrame, fate: Fate, reason: str) -> None:
        self.ledger.note(self.file, self.variable.name, fate, reason, rows["row"].to_numpy())

    def readings(self, rows: pd.DataFrame) -> pd.DataFrame:
        bands = pd.Series(convert_to_bands(self.variable, rows["value"]), rows.index)
        exact = bands.isin([self.variable.states[self.variable.index(state)] for state in self.feed.entered])
        if exact.any():  # a second row in that state is not a second jump into it
            ordered = rows.assign(value=bands).sort_values(["patient", "start"])
            earlier = ordered.drop_duplicates(["patient", "start"]).groupby("patient")["value"].shift()
            earlier = earlier.astype("str").fillna(ABSENT).reindex(ordered.index).ffill().reindex(rows.index)
            exact &= earlier != bands.astype("str")
        return rows.assign(end=np.nan, kind=pd.Categorical(["", "entered"]).take(exact.to_numpy(int)))

    def medians(self, rows: pd.DataFrame) -> pd.DataFrame:
        """One reading in the middle of each stretch of the clock."""
        if not self.variable.cuts:
            raise InputError(f"{self.variable.name} has no cut points, so it has no medians. Make its rows readings.")
        width, named = self.feed.minutes / 60 * self.hour, rows["number"].isna().to_numpy()
        words, rows = rows[named], rows[~named]
        stretch = np.floor((rows["start"].to_numpy() / width).round(6))
        order = np.lexsort((rows["number"], rows["start"], stretch, rows["patient"].cat.codes))
        patient, time, number = (
            column.to_numpy()[order] for column in (rows["patient"].cat.codes, rows["start"], rows["number"])
        )
        other, stretch = np.diff(patient, prepend=-1) != 0, stretch[order]
        opens = other | (np.diff(stretch, prepend=np.nan) != 0)
        fresh = other | (np.diff(time, prepend=np.nan) != 0) | (np.diff(number, prepend=np.nan) != 0)
        relations = split_relations(rows["value"].cat.categories.to_series())[0][rows["value"].cat.codes][order]
        medians = _compute_censored_medians(number[fresh], relations[fresh], opens.cumsum()[fresh])
        values = format_numeric_values(self.variable, *medians)
        reason = f"part of a {self.feed.minutes:g}-minute median"
        self.ledger.note(self.file, self.variable.name, "merged", reason, rows["row"].to_numpy())
        rows = rows.iloc[order[opens]].assign(value=values, start=(stretch[opens] + 0.5) * width)
        rows["row"] *= -1
        return (pd.concat([rows, words]) if len(words) else rows).assign(end=np.nan, kind="")

    def rough(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A window about each reading, which stops halfway to the next."""
        reach = self._hours("how far off the time can be") * self.hour
        moments = rows[["patient", "start"]].drop_duplicates().sort_values(["patient", "start"])
        times = moments.groupby("patient")["start"]
        moments["low"] = np.fmax(moments["start"] - reach, (moments["start"] + times.shift()) / 2)
        moments["high"] = np.fmin(moments["start"] + reach, (moments["start"] + times.shift(-1)) / 2)
        rows = rows.merge(moments, on=["patient", "start"])
        return rows.assign(start=rows["low"], end=rows["high"], kind="sometime")

    def days(self, rows: pd.DataFrame) -> pd.DataFrame:
        day, shift = 24 * self.hour, self.feed.day_start / 24
        days = (rows["start"] / day).round(9)
        number = np.floor(days.where(days % 1 == 0, days - shift))  # a bare date names its own day
        return rows.assign(start=(number + shift) * day, end=(number + 1 + shift) * day)

    def totals(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Several small doses make a large total, so a total says only that some state up to its own was reached."""
        states = self.variable.states

        def up_to(value: str) -> str:
            return "|".join(states[1 : np.flatnonzero(parse_value(self.variable, value).weights)[-1] + 1]) or states[0]

        bands = pd.Series(convert_to_bands(self.variable, rows["value"]), rows.index)
        values = bands.cat.remove_unused_categories().map(up_to).astype("str")
        return self.days(rows).assign(value=values, kind=np.where(values == states[0], "peak", "sometime"))

    def doses(self, rows: pd.DataFrame) -> pd.DataFrame:
        acts = self._hours("how long a dose acts") * self.hour
        return rows.assign(end=np.fmax(rows["start"] + acts, rows["end"]), kind="")

    def spans(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A row without a stop gives the state at its start. What followed is not known, so it is not "off"."""
        backward = rows["end"] < rows["start"]
        self.note(rows[backward], "set aside", "it stops before it starts")
        whole, open_ended = rows["end"] > rows["start"], rows["end"].isna()
        points = rows[~whole & ~backward & (rows["value"] != ABSENT)].assign(end=np.nan)
        before = rows[whole].assign(start=rows["end"]).drop_duplicates(["patient", "start"])
        before["value"] = convert_to_bands(self.variable, before["value"])
        earlier = points.merge(before, "left", ["patient", "start"], suffixes=("", "_before"))["value_before"]
        jumped = earlier.notna().to_numpy() & (
            earlier.to_numpy() != np.asarray(convert_to_bands(self.variable, points["value"]))
        )
        unknown = rows[open_ended | backward].assign(value=ABSENT, end=np.inf, kind="")
        return pd.concat(
            [rows[whole].assign(kind=""), points.assign(kind=np.where(jumped, "entered", "verified")), unknown]
        )

    def changes(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.sort_values(["patient", "start"], kind="stable")
        following = rows.groupby("patient")["start"].shift(-1)
        rows = rows.assign(end=following.fillna(rows["start"]))
        repeat = (rows["value"] == rows.groupby("patient")["value"].shift()) & following.notna()
        self.note(rows[repeat & (rows["value"] != ABSENT)], "merged", "the state had not changed")
        return self.spans(rows[~repeat].assign(end=rows["end"].groupby((~repeat).cumsum()).transform("max")))

    def paired(self, rows: pd.DataFrame, stops: pd.DataFrame) -> pd.DataFrame:
        """Starts, each with the time of the stop that closes it. A stop closes the latest start that is open."""
        events = pd.concat([stops.assign(opens=False), rows.assign(opens=True)]).sort_values(["start", "opens"])
        running: defaultdict[str, list[int]] = defaultdict(list)
        ends, closing = {}, []
        for patient, time, row, opens in zip(
            *(events[name] for name in ("patient", "start", "row", "opens")), strict=True
        ):
            if opens:
                running[patient].append(row)
            elif running[patient]:
                ends[running[patient].pop()] = time
                closing.append(row)
        self.note(stops[stops["row"].isin(closing)], "merged", "the stop of an earlier start")
        self.note(stops[~stops["row"].isin(closing)], "set aside", "a stop without a start")
        return rows.assign(end=rows["row"].map(ends).astype(float))

    def _hours(self, what: str) -> float:
        if self.feed.hours is None:
            raise InputError(f"{self.file}: the mapping of {self.variable.name} does not say {what}. Give its hours.")
        return self.feed.hours


def _compute_censored_medians(numbers: Floats, relations: Ints, groups: Ints) -> tuple[Floats, Ints]:
    """Return each group's median and its relation code. It is a bound if it depends on bounds in one direction."""

    def compute_medians(values: Floats) -> Floats:
        return pd.Series(values).groupby(groups).median().to_numpy()

    medians = compute_medians(numbers)
    median_relations = np.zeros(len(medians), int)
    if not relations.any():
        return medians, median_relations
    direction_counts = np.zeros(len(medians), int)
    for symbol, limit in (("<", -np.inf), (">", np.inf)):
        strict, inclusive = RELATION_PREFIXES.index(symbol), RELATION_PREFIXES.index(f"{symbol}=")
        is_censored = compute_medians(np.where(np.isin(relations, (strict, inclusive)), limit, numbers)) != medians
        has_inclusive = pd.Series(relations == inclusive).groupby(groups).any().to_numpy()
        median_relations[is_censored] = np.where(has_inclusive, inclusive, strict)[is_censored]
        direction_counts += is_censored
    return medians, np.where(direction_counts == 1, median_relations, 0)
