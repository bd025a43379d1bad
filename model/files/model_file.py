"""The model file: one JSON document, with no patient's rows in it."""

from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Struct

from monro.model.arrays import Floats, Ints
from monro.model.errors import InputError, located
from monro.model.files.levels_file import LevelsDocument, build_levels_document, parse_levels_document
from monro.model.files.study_file import study_document, study_from_document
from monro.model.files.upgrade import upgrade_version_1
from monro.model.model import Fit, Model, Support
from monro.model.network import Family, Initial, Network, Term, acyclic
from monro.model.study import Study

FORMAT = "monro-model"
VERSION = 2


class _Term(Struct, omit_defaults=True):
    """Arrays are flat, with the last axis varying fastest."""

    parents: list[str]
    factors: list[float]
    loadings: list[float] | None = None
    spread: list[float] | None = None


class _Initial(Struct):
    parents: list[str]
    probabilities: list[float]


class _Support(Struct):
    configuration: list[int]
    state: list[int]
    patients: list[int]
    time: list[float]
    jumps: list[float]


class _Header(Struct):
    format: str
    version: int


class _File(_Header, omit_defaults=True, kw_only=True):
    origin: Literal["learned", "loaded", "stated"]
    synthetic: bool
    study: dict[str, Any]
    order: tuple[str, ...] = ()  # of the variables, since tools and databases may sort an object's keys
    fit: Fit | None = None
    stated: tuple[str, ...] = ()
    initial: dict[str, _Initial] | None = None
    misread: dict[str, list[float]] = {}
    measured: dict[str, list[float]] = {}
    components: int = 0  # the length of the last axis of all loadings
    rates: dict[str, list[_Term]]
    support: dict[str, _Support] = {}
    levels: LevelsDocument | None = None


def format_model(model: Model) -> bytes:
    network, names = model.network, model.study.names

    def term(t: Term) -> _Term:
        loadings, spread = (None if array is None else _flat(array, 5) for array in (t.loadings, t.spread))
        return _Term([names[p] for p in t.parents], _flat(t.factors), loadings, spread)

    def initial(i: Initial) -> _Initial:
        return _Initial([names[p] for p in i.parents], _flat(i.probabilities))

    def support(s: Support) -> _Support:
        return _Support(_flat(s.configuration), _flat(s.state), _flat(s.patients), _flat(s.time), _flat(s.jumps, 2))

    document = _File(
        FORMAT,
        VERSION,
        origin=model.origin,
        synthetic=model.synthetic,
        study=study_document(model.study),
        order=names,
        fit=model.fit,
        stated=model.stated,
        initial=dict(zip(names, map(initial, network.initial), strict=True)) if network.initial else None,
        misread={names[v]: _flat(table) for v, table in network.misread.items()},
        measured={name: _flat(table) for name, table in network.measured.items()},
        components=network.components,
        rates={name: [term(t) for t in family.terms] for name, family in zip(names, network.families, strict=True)},
        support={names[v]: support(rows) for v, rows in model.support.items()},
        levels=build_levels_document(model.levels) if model.levels else None,
    )
    return msgspec.json.encode(document)


def parse_model(data: bytes | str) -> Model:
    try:
        header = msgspec.json.decode(data, type=_Header)
        if header.format != FORMAT:
            raise InputError(f"its format is '{header.format}', not '{FORMAT}'. Choose a model that Monro saved.")
        if header.version > VERSION:
            raise InputError(f"a newer Monro saved this model, in format version {header.version}. Upgrade Monro.")
        model = _model(msgspec.json.decode(data, type=_File))
        return upgrade_version_1(model) if header.version == 1 else model
    except InputError:
        raise
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"this is not a whole Monro model ({error}). Save or download it again.") from None


def _model(file: _File) -> Model:
    with located("its study"):
        study = study_from_document(file.study)
    order = file.order or study.names
    for part in (order, file.rates, file.initial):
        if part is not None and sorted(part) != sorted(study.names):
            raise ValueError("its variables are not those of its study")
    study = msgspec.structs.replace(study, variables=tuple(study[name] for name in order))
    _check_names(study, file)
    families = tuple(_family(study, v, file.rates[name], file.components) for v, name in enumerate(study.names))
    misread = {study.index(name): _distribution(table, (study[name].size,) * 2) for name, table in file.misread.items()}
    support = {study.index(name): _support(study, study.index(name), rows) for name, rows in file.support.items()}
    shapes = {one.name: (v.size, one.size) for v in study.hidden for one in v.measurements if one.name in file.measured}
    measured = {name: _distribution(file.measured[name], shape) for name, shape in shapes.items()}
    network = Network(study, families, _initial(study, file.initial) if file.initial else None, misread, measured)
    levels = parse_levels_document(file.levels, study) if file.levels else None
    return Model(network, file.origin, file.synthetic, support, file.fit, file.stated, levels)


def _check_names(study: Study, file: _File) -> None:
    """The variables that the file's account of itself names are the study's, and its cohort is not empty."""
    fit = file.fit
    findings: tuple[Any, ...] = (*fit.edges, *fit.overrides, *fit.contradictions) if fit else ()
    for name in (*file.stated, *(name for finding in findings for name in (finding.parent, finding.child))):
        study.index(name)
    if fit and (fit.cohort.patients < 1 or fit.cohort.time < 0):
        raise ValueError("its cohort has no patients, or a negative time")


def _family(study: Study, variable: int, terms: list[_Term], components: int) -> Family:
    def term(t: _Term) -> Term:
        parents, sizes = _scope(study, t.parents)
        shape = (*sizes, len(study.variables[variable].jump_pairs))
        loadings = None if t.loadings is None else np.reshape(t.loadings, (*shape, components))
        return Term(
            parents, _amounts(t.factors, shape), loadings, None if t.spread is None else _amounts(t.spread, shape)
        )

    family = Family(tuple(map(term, terms)))
    if not terms or family.parents != study.parents(variable):
        raise ValueError(f"the rates of {study.names[variable]} do not follow the graph")
    return family


def _initial(study: Study, tables: dict[str, _Initial]) -> tuple[Initial, ...]:
    def initial(name: str) -> Initial:
        parents, sizes = _scope(study, tables[name].parents)
        return Initial(parents, _distribution(tables[name].probabilities, (*sizes, study[name].size)))

    return acyclic(tuple(map(initial, study.names)))


def _support(study: Study, variable: int, rows: _Support) -> Support:
    count, sizes = len(rows.state), [study.shape[p] for p in study.parents(variable)]
    configuration, state = np.array(rows.configuration, int).reshape(count, len(sizes)), np.array(rows.state, int)
    states = np.column_stack([configuration, state])
    if ((states < 0) | (states >= [*sizes, study.shape[variable]])).any():
        raise ValueError("its support names a state that does not exist")
    patients, time = np.array(rows.patients, int).reshape(count), _amounts(rows.time, (count,))
    return Support(configuration, state, patients, time, _amounts(rows.jumps, (count, study.shape[variable])))


def _scope(study: Study, names: list[str]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The indices and sizes of these variables."""
    if len(set(names)) < len(names):
        raise ValueError("a parent is repeated")
    return tuple(map(study.index, names)), tuple(study[name].size for name in names)


def _amounts(values: list[float], shape: tuple[int, ...]) -> Floats:
    if min(values, default=0) < 0:
        raise ValueError("a rate, time or probability is negative")
    return np.array(values, float).reshape(shape)


def _distribution(values: list[float], shape: tuple[int, ...]) -> Floats:
    table = _amounts(values, shape)
    if not np.allclose(table.sum(axis=-1), 1):
        raise ValueError("probabilities do not sum to 1")
    return table


def _flat(array: Floats | Ints, decimals: int | None = None) -> list[Any]:
    return list((array if decimals is None else np.round(array, decimals)).ravel().tolist())
