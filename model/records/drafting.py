"""A first study for tables that hold none of the built-in variables."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from monro.model.records.cells import is_missing
from monro.model.records.columns import ITEM, STATE, VALUE, like
from monro.model.records.long_table import is_long_table
from monro.model.records.mapping import Mapping, Source
from monro.model.records.studies import variable_from, with_final_states
from monro.model.records.tables import Table, plain
from monro.model.study import HOURS_PER, MAX_VARIABLES, Study


def draft_study(tables: Sequence[Table], mapping: Mapping) -> Study | None:
    """A study of the variables that these tables plainly hold."""
    found: dict[str, list[pd.Series[str]]] = {}
    unit = mapping.answers.time_unit
    for table in tables:
        source = mapping.source_of(table) or Source()
        unit = unit or source.time_unit
        for name, cells in _plain_variables(table, source):
            found.setdefault(name, []).append(cells)
    if not 0 < len(found) <= MAX_VARIABLES or any(plain(name) in map(plain, mapping.study.names) for name in found):
        return None
    variables = [
        variable_from(name, pd.concat(parts), "condition" if k else "outcome")
        for k, (name, parts) in enumerate(found.items())
    ]
    if len(tables) == len(variables) == 1 and (source := mapping.sources[0]).patient in tables[0].columns:
        variables = [with_final_states(variables[0], next(iter(found.values()))[0], tables[0][source.patient])]
    return Study(tuple(variables), Path(tables[0].name).stem, unit if unit in HOURS_PER else "hours")


def _plain_variables(table: Table, source: Source) -> Iterator[tuple[str, pd.Series[str]]]:
    if is_long_table(table) or source.layout == "causal-hub evidence":
        where, value = like(table, *ITEM), like(table, *VALUE)
        if where and value:
            names = table[where][~is_missing(table[where])]
            yield from ((str(name), cells) for name, cells in table[value].groupby(names, sort=False))
    elif source.layout == "causal-hub trajectories":
        yield from ((column, table[column]) for column in table.columns if column not in source.columns)
    elif column := like(table, *STATE):
        yield column, table[column]
