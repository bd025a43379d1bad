"""The arguments by which commands are given data."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from msgspec.structs import replace

from monro.model.errors import InputError
from monro.model.files.study_file import builtin_study, read_study
from monro.model.records.cells import Answers
from monro.model.records.cohort import Cohort, checked_cohort, make_cohort
from monro.model.records.importer import read_files
from monro.model.records.long_table import is_long_table
from monro.model.records.mapping import MEANINGS, Mapping, format_mapping, read_mapping
from monro.model.records.observations import Observations
from monro.model.records.propose import propose
from monro.model.records.tables import Table
from monro.model.study import HOURS_PER, Study


def add_data_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA", help="CSV, TSV, Excel or Parquet files")
    parser.add_argument("--study", type=Path, metavar="S", help="a study file (default: the built-in study)")
    parser.add_argument("--mapping", type=Path, metavar="M", help="how to read an export (default: Monro proposes)")
    parser.add_argument("--save-mapping", type=Path, metavar="M", help="write the mapping used, to correct or reuse")
    group = parser.add_argument_group("answers", "Needed only where the files could be read in two ways.")
    group.add_argument("--dates", choices=["day-first", "month-first"], help="for 03/04/2026")
    group.add_argument("--decimal", choices=["comma", "point"], help="the decimal mark, for 1,234")
    group.add_argument("--time-unit", choices=HOURS_PER, help="of an export's times, if they are bare numbers")
    group.add_argument("--patient", metavar="COLUMN|file", help="where an export names the patient")
    group.add_argument("--dose-unit", choices=["g", "g/kg", "mg", "mg/kg"], help="of doses")
    group.add_argument("--weight", metavar="COLUMN|KG", help="for doses that are not per kilogram")
    group.add_argument("--between", choices=["off", "unknown"], help="a therapy's state between its rows")
    group.add_argument("--patient-case", choices=["same", "different"], help="for patients p1 and P1")
    group.add_argument("--contradictions", choices=["set-aside"], help="for patients whose rows cannot all be true")


def read_data(arguments: Namespace) -> tuple[Study, Observations]:
    """Says on standard error what was left out, if anything was."""
    mapping, cohort = read_cohort(arguments)
    report_absent(mapping, cohort)
    return cohort.study, cohort.observations


def read_cohort(arguments: Namespace, study: Study | None = None) -> tuple[Mapping, Cohort]:
    """Import the data, and report rows that were set aside. `study` overrides `--study` and the mapping's study."""
    tables, mapping = read_input(arguments, study)
    hidden = arguments.study is not None
    cohort = (
        checked_cohort(tables, mapping, hidden)[0]
        if mapping.answers.contradictions
        else make_cohort(tables, mapping, hidden)
    )
    if count := sum(len(entry.rows) for entry in cohort.ledger.entries if entry.fate == "set aside"):
        print(f"{count:,} rows or values were set aside. `monro check` says why.", file=sys.stderr)
    return mapping, cohort


def read_input(arguments: Namespace, study: Study | None = None) -> tuple[list[Table], Mapping]:
    check_destination(arguments.save_mapping, *arguments.data, arguments.study)
    tables = read_files(arguments.data)
    mapping = _mapping(arguments, tables, study)
    if arguments.save_mapping:
        arguments.save_mapping.write_text(format_mapping(mapping), "utf-8")
    return tables, mapping


def check_destination(path: Path | None, *inputs: Path | None) -> None:
    """Before the work, so that none is lost."""
    if path and (not path.parent.is_dir() or (path.exists() and not path.is_file())):
        raise InputError(f"{path}: give a file's name, in a folder that exists.")
    if path and path.resolve() in [given.resolve() for given in inputs if given]:
        raise InputError(f"{path}: that would overwrite an input. Choose another name.")


def report_absent(mapping: Mapping, cohort: Cohort) -> None:
    if absent := [name for name in mapping.study.names if name not in cohort.study.names]:
        print(f"Left out, for having no rows: {', '.join(absent)}.", file=sys.stderr)
    recorded = {*cohort.observations["variable"].unique(), *(variable.name for variable in cohort.study.hidden)}
    if hidden := [name for name in cohort.study.names if name not in recorded]:
        print(f"Taken to be hidden, for having no rows: {', '.join(hidden)}.", file=sys.stderr)


def _mapping(arguments: Namespace, tables: list[Table], study: Study | None) -> Mapping:
    answers = {key: answer for key in Answers.__struct_fields__ if (answer := getattr(arguments, key))}
    study = study or (read_study(arguments.study) if arguments.study else None)
    if arguments.mapping:
        mapping = read_mapping(arguments.mapping)
        return replace(mapping, study=study or mapping.study, answers=replace(mapping.answers, **answers))
    if all(map(is_long_table, tables)):
        mapping = Mapping(study or builtin_study(), answers=Answers(**answers))
        if arguments.time_unit not in (None, unit := mapping.study.time_unit):
            raise InputError(
                f"{tables[0].name} is a long table, whose times are in the study's unit, {unit}. "
                "Leave out --time-unit, and set time_unit in a file given with --study."
            )
        return mapping
    mapping = propose(tables, study, Answers(**answers))
    for source in mapping.sources:
        files = source.files[0] + (f" and {len(source.files) - 1:,} more" if len(source.files) > 1 else "")
        for feed in source.feeds:
            column = feed.column or feed.where
            print(
                f"{files}: '{column}' is {feed.variable}. {MEANINGS[feed.meaning]}. {feed.note}".strip(),
                file=sys.stderr,
            )
    return mapping
