"""The importer: tables and a mapping in; observations, and the fate of every row, out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath

import numpy as np
import pandas as pd
from msgspec.structs import replace as revised

from monro.model.errors import InputError, located
from monro.model.records.amounts import FAULTS, is_among, read_values
from monro.model.records.assemble import Piece, join, read_patients, settle
from monro.model.records.cells import Question, is_missing, read_numbers
from monro.model.records.clock import Times, read_clock
from monro.model.records.ledger import Ledger
from monro.model.records.limits import MAX_FILES, MAX_ROWS, check_count
from monro.model.records.long_table import is_long_table, long_pieces
from monro.model.records.mapping import ASK, DAILY, UNTIMED, Feed, Mapping, Source
from monro.model.records.meanings import Reader
from monro.model.records.numeric import convert_to_bands
from monro.model.records.observations import Observations
from monro.model.records.overlaps import merge_windows, overlay
from monro.model.records.tables import Table, read_tables
from monro.model.records.values import ABSENT, UNREADABLE

_CONTRADICTORY = "the patient's rows cannot all be true"
_WEIGHTS = (1, 400)  # kg; anything else is a missing code


def read_files(paths: Sequence[Path], rows: int = MAX_ROWS + 1) -> list[Table]:
    """The tables in these files. Files that share a name are told apart by their folders."""
    check_count(len(paths), MAX_FILES, "files", "Join some of them.")
    paths = list({path.resolve(): path for path in paths}.values())
    names, tables = Counter(path.name for path in paths), list[Table]()
    for path in paths:
        folder = f"{path.parent}/" if names[path.name] > 1 else ""
        tables += [replace(table, name=folder + table.name) for table in read_tables(path, rows)]
        check_count(sum(len(table.cells) for table in tables), MAX_ROWS, "rows or more", "Import fewer patients.")
    return tables


def import_tables(
    tables: Sequence[Table], mapping: Mapping, without: Sequence[str] = ()
) -> tuple[Observations, Ledger]:
    """`without` names patients whose rows contradict each other."""
    mapping = revised(mapping, study=mapping.study.recorded)
    run = _Import(
        tables, mapping, Ledger({table.name: table.cells.index.to_numpy(np.int32) for table in tables}), without
    )
    table = join([piece for table in tables for piece in run.pieces(table)], mapping.study, mapping.answers, run.ledger)
    observations = settle(run.without_overlaps(table) if len(table) else table, run.ledger)
    run.ledger.close()
    return observations, run.ledger


@dataclass(frozen=True)
class _Import:
    tables: Sequence[Table]
    mapping: Mapping
    ledger: Ledger
    without: Sequence[str]

    def pieces(self, table: Table) -> Iterator[Piece]:
        source, study, answers = self.mapping.source_of(table), self.mapping.study, self.mapping.answers
        if is_long_table(table) and not (source and source.feeds):
            for rows, dated in long_pieces(table, study, answers, self.ledger):
                unwanted = rows["patient"].isin(self.without)
                self.ledger.note_all(rows[unwanted], "set aside", _CONTRADICTORY)
                yield Piece(rows[~unwanted], dated)
        elif source is None:
            raise InputError(f"{table.name} has none of the mapping's layouts. Check its columns, or leave it out.")
        elif source.feeds and len(table.cells):
            times, patients = read_clock(table, source, study, answers), self._patients(table, source)
            for feed in source.feeds:
                yield self._piece(table, source, feed, patients, times)

    def _patients(self, table: Table, source: Source) -> pd.Categorical[str]:
        column = source.patient
        if column == ASK:
            if not (answer := self.mapping.answers.patient):
                choices = {name: name for name in table.columns if name not in source.columns}
                choices["file"] = "None: the file is one patient"
                text, remedy = (
                    f"{table.name}: which column names the patient?",
                    "Add --patient COLUMN, or --patient file",
                )
                raise Question(text, "patient", choices, remedy)
            column = "" if answer == "file" else answer
        if column:
            patients = read_patients(table[column])
            return patients.remove_categories(patients.categories[is_missing(patients.categories.to_series())])
        return pd.Categorical([str(PurePath(table.name).with_suffix(""))]).take(np.zeros(len(table.cells), int))

    def _piece(self, table: Table, source: Source, feed: Feed, patients: pd.Categorical[str], times: Times) -> Piece:
        with located(table.name):
            variable = self.mapping.study[feed.variable]
            _check(source, feed)
        reader = Reader(feed, variable, times.hour, table.name, self.ledger)
        start = times.date if feed.meaning in DAILY else times.start
        rows = pd.DataFrame(
            {"patient": patients, "start": start, "end": times.end, "row": table.cells.index}, copy=False
        )
        if feed.where:
            rows = rows[is_among(table[feed.where], feed.equals + feed.stops)]
        rows = _without(reader, rows, rows["patient"].isna(), "no patient")
        rows = _without(reader, rows, rows["patient"].isin(self.without), _CONTRADICTORY)
        untimed = rows["start"].isna() & (feed.meaning not in UNTIMED)
        doubt = rows[untimed & (feed.meaning in ("span", "dose"))]  # given at some time, so never surely off
        rows = _without(reader, rows, untimed, "no time that can be read")
        if feed.stops and feed.meaning == "span":
            rows = self._paired(table, reader, rows)
        part = table if len(rows) == len(table.cells) else Table(table.name, table.cells.iloc[rows.index])
        values = read_values(part, feed, variable, self.mapping.answers, lambda: self._weights_of(rows))
        rows = _valued(reader, part, rows.assign(value=values.values, number=values.numbers))
        rows = reader.read(rows) if len(rows) else rows.assign(kind="")
        if len(doubt):
            rows = pd.concat([rows, doubt.assign(value=ABSENT, start=-np.inf, end=np.inf, kind="")])
        rows = rows.round({"start": 9, "end": 9})  # so that converted times still touch
        return Piece(rows.assign(variable=variable.name, file=table.name), times.dated)

    def _paired(self, table: Table, reader: Reader, rows: pd.DataFrame) -> pd.DataFrame:
        cells = Table(table.name, table.cells.iloc[rows.index])
        repeat, stop = cells.cells.duplicated().to_numpy(), is_among(cells[reader.feed.where], reader.feed.stops)
        reader.note(rows[repeat], "merged", "repeats another row")
        return reader.paired(rows[~stop & ~repeat], rows[stop & ~repeat])

    def _weights_of(self, rows: pd.DataFrame) -> pd.Series[float]:
        known = self._weights
        weights = known if isinstance(known, float) else known.reindex(rows["patient"].astype("str")).to_numpy()
        return pd.Series(weights, pd.Index(rows["row"]), float)

    @cached_property
    def _weights(self) -> float | pd.Series[float]:
        """One weight for everybody, or each patient's median weight in whichever files have the column."""
        answers, found = self.mapping.answers, []
        if not answers.weight:
            columns = dict.fromkeys(column for table in self.tables for column in table.columns)
            text = "Doses for the whole patient need each patient's weight in kg."
            raise Question(
                text, "weight", {column: column for column in columns}, "Add --weight COLUMN, or --weight KG"
            )
        for table in self.tables:
            if table.find(answers.weight) and (source := self.mapping.source_of(table)):
                kg = read_numbers(table[answers.weight], table.name, answers)
                found.append(pd.Series(kg, np.array(self._patients(table, source), object)))
        if found:
            weights = pd.concat(found)
            return weights[weights.between(*_WEIGHTS)].groupby(level=0).median()
        kg = read_numbers(pd.Series([answers.weight]), "the weight", answers)
        if not _WEIGHTS[0] <= kg[0] <= _WEIGHTS[1]:
            raise InputError(
                f"the weight '{answers.weight}' is neither a column nor a weight in kg. Give one of those."
            )
        return float(kg[0])

    def without_overlaps(self, table: pd.DataFrame) -> pd.DataFrame:
        feeds = [feed for source in self.mapping.sources for feed in source.feeds]
        for variable in self.mapping.study.variables:
            own = [feed for feed in feeds if feed.variable == variable.name]
            lasting = [feed for feed in own if feed.meaning in ("span", "dose")]
            if lasting and (
                variable.role == "therapy" or any(f.meaning == "dose" or f.between == "off" for f in lasting)
            ):
                table = overlay(table, variable, self._off_between(table, lasting), self.ledger)
            if any(feed.meaning in (*DAILY, "rough", "stay") for feed in own):
                table = merge_windows(table, variable, self.ledger)
        return table[table["value"] != ABSENT]

    def _off_between(self, table: pd.DataFrame, feeds: list[Feed]) -> bool:
        variable = self.mapping.study[feeds[0].variable]
        values = convert_to_bands(variable, table["value"][table["variable"] == variable.name])
        said = {feed.between or self.mapping.answers.between for feed in feeds}
        if said == {""} and len(values) and not (values == variable.states[0]).any():
            text = f"The rows of {variable.title} say only when it was given. What held at other times?"
            choices = {"off": "It was off: the files list every time that it was given", "unknown": "It is not known"}
            raise Question(text, "between", choices)
        return "off" in said and "unknown" not in said


def _check(source: Source, feed: Feed) -> None:
    if feed.meaning not in UNTIMED and not source.time:
        raise InputError(f"the rows of {feed.variable} need a time. Choose its column in the mapping.")
    if feed.meaning == "span" and not (source.end or (feed.where and feed.stops)):
        raise InputError(f"the rows of {feed.variable} need a stop. Choose its column in the mapping.")


def _without(reader: Reader, rows: pd.DataFrame, faulty: pd.Series[bool], reason: str) -> pd.DataFrame:
    if not faulty.any():
        return rows
    reader.note(rows[faulty], "set aside", reason)
    return rows[~faulty]


def _valued(reader: Reader, table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a value. An interval without one stays, as `ABSENT`, so that it is not taken for "off"."""
    faulty = rows["value"].isin(FAULTS).to_numpy()
    if not faulty.any():
        return rows
    for fault, reason in FAULTS.items():
        at = (rows["value"] == fault).to_numpy()
        if fault == UNREADABLE and at.any() and not reader.feed.also:
            reason += f", such as {', '.join(repr(text[:20]) for text in table[reader.feed.column][at].unique()[:3])}"
        reader.note(rows[at], "set aside", reason)
    if reader.feed.meaning in ("span", "dose", "change"):
        return rows.assign(value=pd.Categorical(rows["value"].astype("str").mask(faulty, ABSENT)))
    return rows[~faulty]
