"""One change to the form, as a change to the mapping."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from monro.model.errors import InputError
from monro.model.files.study_file import builtin_study
from monro.model.records.mapping import ASK, Feed, Mapping, Source
from monro.model.records.propose import new_feed
from monro.model.records.studies import restricted, variable_from, with_cuts, with_variable
from monro.model.records.tables import Table
from monro.model.study import HOURS_PER
from monro.model.variable import Role, Variable
from monro.pages.data.mapping_form import NEW


def edited(mapping: Mapping, tables: Sequence[Table], name: str, value: str) -> Mapping:
    samples = [next(table for table in tables if table.name in source.files) for source in mapping.sources]
    new = _changed(mapping, samples, name.split("."), value)
    if name.endswith((".time_unit", ".add")) and not name.startswith("study"):
        new = _in_own_unit(new)
    if ".feeds." in name or not name.endswith((".patient", ".time", ".clock", ".end", ".time_unit")):
        return new

    def followed(table: Table, old: Source, source: Source) -> Source:
        """Meanings that are still as proposed follow the change of times."""
        feeds = [
            replace(feed, meaning=new_feed(table, source, feed.variable, feed.column, new).meaning)
            if feed.meaning == new_feed(table, old, feed.variable, feed.column, mapping).meaning
            else feed
            for feed in source.feeds
        ]
        return replace(source, feeds=tuple(feeds))

    return replace(new, sources=tuple(map(followed, samples, mapping.sources, new.sources, strict=True)))


def _changed(mapping: Mapping, samples: list[Table], path: list[str], value: str) -> Mapping:
    match path:
        case ["answers", "patient"]:
            column = "" if value == "file" else value
            first = next((source for source in mapping.sources if source.patient == ASK and source.feeds), None)
            return replace(
                mapping, sources=tuple(replace(s, patient=column) if s is first else s for s in mapping.sources)
            )
        case ["answers", key]:
            return replace(mapping, answers=_set(mapping.answers, key, value))
        case ["study", "time_unit"]:
            return replace(mapping, study=replace(mapping.study, time_unit=value))
        case ["variables", v, key]:
            variable = _variable(mapping.study.variables[int(v)], key, value)
            return replace(mapping, study=with_variable(mapping.study, variable))
        case ["sources", s, *rest]:
            sources = list(mapping.sources)
            mapping, sources[int(s)] = _source(mapping, sources[int(s)], samples[int(s)], rest, value)
            return _tidied(replace(mapping, sources=tuple(sources)))
    raise InputError("that field is not known. Reload the page.")


def _source(mapping: Mapping, source: Source, table: Table, path: list[str], value: str) -> tuple[Mapping, Source]:
    if path == ["add"]:
        mapping, name = _with_new_variable(mapping, table, Feed("", value))
        return mapping, replace(source, feeds=(*source.feeds, new_feed(table, source, name, value, mapping)))
    if len(path) == 1:
        return mapping, _set(source, path[0], value)
    feeds, k, key = list(source.feeds), int(path[1]), path[2]
    if key == "remove":
        del feeds[k : k + 1]
    elif key == "variable":
        mapping, name = _with_new_variable(mapping, table, feeds[k]) if value == NEW else (mapping, value)
        meaning = new_feed(table, source, name, feeds[k].column, mapping).meaning
        feeds[k] = replace(feeds[k], variable=name, meaning=meaning, valid=None, unit="", entered=(), note="")
    else:
        feeds[k] = _set(feeds[k], key, _parsed(key, value))
        for column in feeds[k].also:
            table[column]
    return mapping, replace(source, feeds=tuple(feeds))


def _with_new_variable(mapping: Mapping, table: Table, feed: Feed) -> tuple[Mapping, str]:
    """A variable drafted from a feed's column. The first that is mapped is taken for the outcome."""
    study, used = mapping.study, {f.variable for source in mapping.sources for f in source.feeds}
    name = next(iter(feed.equals), feed.column or "event")
    if not feed.variable and name in study.names:
        return mapping, name
    while name in study.names:
        name += "2"
    role: Role = "condition" if used - {feed.variable} else "outcome"
    cells = table[feed.column] if feed.column else table.cells.iloc[:0, 0]
    variable = variable_from(name, cells[table[feed.where].isin(feed.equals)] if feed.equals else cells, role)
    return replace(mapping, study=with_variable(study, variable)), variable.name


def _tidied(mapping: Mapping) -> Mapping:
    """Without the drafted variables that nothing feeds any more."""
    fed = {feed.variable for source in mapping.sources for feed in source.feeds}
    if not fed or not all(source.feeds or not source.layout.endswith("long table") for source in mapping.sources):
        return mapping
    linked = {name for edge in mapping.study.graph.present for name in edge}
    return replace(mapping, study=restricted(mapping.study, fed | linked))


def _in_own_unit(mapping: Mapping) -> Mapping:
    """A study that is being drafted from the files counts time as they do."""
    fed = {feed.variable for source in mapping.sources for feed in source.feeds}
    given = fed & {*builtin_study().names, *(name for edge in mapping.study.graph.present for name in edge)}
    unit = mapping.sources[0].time_unit or mapping.answers.time_unit
    return mapping if given or unit not in HOURS_PER else replace(mapping, study=replace(mapping.study, time_unit=unit))


def _variable(variable: Variable, key: str, value: str) -> Variable:
    def listed(pairs: set[tuple[int, int]]) -> Variable:
        return replace(variable, jumps=tuple((variable.states[i], variable.states[j]) for i, j in sorted(pairs)))

    match key:
        case "cuts":
            return with_cuts(variable, _numbers(value))
        case "states":
            states = _items(value)
            same = set(states) == set(variable.states)
            labels = (
                tuple(variable.state_title(variable.index(s)) for s in states) if same and variable.state_labels else ()
            )
            rules = {"jumps": "any", "misread": "none"}
            reset = {
                rule: plain
                for rule, plain in rules.items()
                if not same and not isinstance(getattr(variable, rule), str)
            }
            return replace(variable, states=states, state_labels=labels, **reset)
        case "toggle":
            origin, target = map(int, value.split())
            return listed(set(variable.jump_pairs) ^ {(origin, target)})
        case "jumps" if value == "listed":
            return listed(set(variable.jump_pairs))
        case "role" if value == "baseline":
            return replace(variable, role=value, jumps="any")
    return _set(variable, key, value.strip())


def _parsed(key: str, value: str) -> Any:
    if key in ("equals", "stops", "also", "missing", "entered"):
        return _items(value)
    if key == "codes":
        pairs = [item.partition("=") for item in _items(value)]
        if not all(code and meant for code, _, meant in pairs):
            raise InputError("write each code with what it stands for, as in: a = 0, b = 1.")
        return {code.strip(): meant.strip() for code, _, meant in pairs}
    if key == "valid":
        return sorted(_numbers(value)) or None
    if key in ("minutes", "hours", "day_start"):
        return next(iter(_numbers(value.replace(",", "."))), None)
    return value


def _items(value: str) -> tuple[str, ...]:
    return tuple(filter(None, (item.strip() for item in re.split("[,;]", value))))


def _numbers(value: str) -> list[float]:
    """Listed with commas, semicolons or spaces. Beside either of the last two, a comma within a number is decimal."""
    parts = re.split(r"[,;]?\s+|;", value.strip()) if re.search(r"[;\s]", value.strip()) else value.split(",")
    try:
        return [float(part.replace(",", ".").replace("−", "-")) for part in parts if part.strip()]
    except ValueError:
        raise InputError(f"'{value}' is not a list of numbers. Write it as in: 15, 20, 25.") from None


def _set[S: Struct](struct: S, key: str, value: Any) -> S:
    try:
        return msgspec.convert(msgspec.to_builtins(struct) | {key: value}, type(struct))
    except msgspec.ValidationError as error:
        raise InputError(f"that entry cannot be used: {str(error).replace('$.', '')}.") from None
