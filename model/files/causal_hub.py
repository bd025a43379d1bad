"""causal-hub's JSON model. Its arrays have the parents in alphabetical order, and states sorted as text."""

import re
from itertools import permutations
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from monro.model.arrays import Floats
from monro.model.errors import InputError
from monro.model.files.foreign import Listed, check_enumerable, network_of, study_of
from monro.model.intensity import IntensityMatrix
from monro.model.model import Model
from monro.model.network import Initial, Network, acyclic
from monro.model.reading.substitution import explain_placeholders, substitute_configurations
from monro.model.study import HOURS_PER, Study

_States = dict[str, list[str]]


class _Table(Struct):
    """Version 0.0.4 says `states` where 0.0.6 says `support`."""

    parameters: list[list[float | list[float]]]
    support: _States = {}
    conditioning_support: _States = {}
    states: _States = {}
    conditioning_states: _States = {}

    @property
    def name(self) -> str:
        (name,) = self.support or self.states
        return name

    @property
    def own(self) -> list[str]:
        return (self.support or self.states)[self.name]

    @property
    def given(self) -> _States:
        """In the order of the arrays' axes, whatever the order of the keys."""
        return dict(sorted((self.conditioning_support or self.conditioning_states).items()))

    def array(self, axes: int) -> Floats:
        """`[*parents, *[state] * axes]`"""
        return np.array(self.parameters, float).reshape(*map(len, self.given.values()), *[len(self.own)] * axes)


class _Start(Struct):
    cpds: list[_Table]


class _File(Struct):
    cims: list[_Table]
    initial_distribution: _Start | None = None
    name: str | None = None
    description: str | None = None


def stated_unit(text: str) -> str | None:
    """The unit that Monro writes into the description of its exports."""
    found = re.search(rf"Time unit: ({'|'.join(HOURS_PER)})\.", text)
    return found[1] if found else None


def parse_causal_hub(text: str, time_unit: str, known: Study | None = None) -> Model:
    try:
        file = msgspec.json.decode(text, type=_File)
        cims = {cim.name: cim for cim in file.cims}
        if len(cims) < len(file.cims):
            raise ValueError("a variable has two tables")
        study = study_of({name: _listed(cim) for name, cim in cims.items()}, file.name or "Study", time_unit, known)
        network = network_of(study, [_rates(study, v, cims[name]) for v, name in enumerate(study.names)])
        initial = _initial(study, file.initial_distribution.cpds) if file.initial_distribution else None
    except InputError:
        raise
    except (ValueError, KeyError, RecursionError) as error:
        raise InputError(f"this is not a whole causal-hub model ({error}). Save it again from causal-hub.") from None
    return Model(Network(study, network.families, initial), synthetic="Synthetic." in (file.description or ""))


def _listed(cim: _Table) -> Listed:
    rates = cim.array(2).reshape(-1, len(cim.own), len(cim.own))
    pairs = {(cim.own[i], cim.own[j]): rates[:, i, j] for i, j in permutations(range(len(cim.own)), 2)}
    if any(values.min() < 0 for values in pairs.values()):
        raise ValueError(f"a rate of {cim.name} is negative")
    if len(set(cim.own)) < len(cim.own):
        raise ValueError(f"a state of {cim.name} is repeated")
    positive = {pair for pair, values in pairs.items() if values.any()}
    return Listed(cim.own, list(cim.given), positive, positive)


def _in_study_order(study: Study, table: _Table, axes: int) -> Floats:
    """The table with its parents, and all states, in the study's order."""
    scope = [*table.given.items(), *[(table.name, table.own)] * axes]
    array = np.zeros([study[name].size for name, _ in scope])
    array[np.ix_(*([study[name].index(state) for state in states] for name, states in scope))] = table.array(axes)
    order = np.argsort([study.index(name) for name in table.given]).astype(int)
    return array.transpose(*order, *range(len(order), len(scope)))


def _rates(study: Study, v: int, cim: _Table) -> Floats:
    origin, target = np.array(study.variables[v].jump_pairs, int).reshape(-1, 2).T
    return _in_study_order(study, cim, 2)[..., origin, target]


def _initial(study: Study, cpds: list[_Table]) -> tuple[Initial, ...]:
    tables = {cpd.name: cpd for cpd in cpds}

    def initial(cpd: _Table) -> Initial:
        if cpd.array(1).min() < 0 or not np.allclose(cpd.array(1).sum(axis=-1), 1, atol=1e-3):
            raise ValueError(f"the initial probabilities of {cpd.name} do not sum to 1")
        table = _in_study_order(study, cpd, 1)
        table[table.sum(axis=-1) == 0] = 1  # given a state that only the study has, and that never occurs
        return Initial(tuple(sorted(map(study.index, cpd.given))), table / table.sum(axis=-1, keepdims=True))

    return acyclic(tuple(initial(tables[name]) for name in study.names))


def format_causal_hub(model: Model) -> bytes:
    """For causal-hub 0.0.6, which has no place for intervals or misreading."""
    network, study = model.network, model.study
    check_enumerable(network)
    order = sorted(range(len(study.names)), key=study.names.__getitem__)
    first = network.initial or tuple(Initial((), np.full(size, 1 / size)) for size in study.shape)
    cims, cpds = [], []
    for v in order:
        family = network.families[v]
        matrices = IntensityMatrix(study.variables[v], family.rates(substitute_configurations(model, v).joint)).values
        shape = (*(study.shape[p] for p in family.parents), *matrices.shape[1:])
        cims.append(_exported(study, v, family.parents, matrices.reshape(shape)) | {"type": "catcim"})
        cpds.append(_exported(study, v, first[v].parents, first[v].probabilities) | {"type": "catcpd"})
    description = f"Exported from Monro. Time unit: {study.time_unit}.{' Synthetic.' * model.synthetic}"
    document = {
        "name": study.name,
        "description": " ".join([description, *explain_placeholders(model)]),
        "initial_distribution": {"graph": _graph(cpds), "cpds": cpds, "type": "catbn"},
        "graph": _graph(cims),
        "cims": cims,
        "type": "catctbn",
    }
    return msgspec.json.encode(document)


def _exported(study: Study, v: int, parents: tuple[int, ...], array: Floats) -> dict[str, Any]:
    own = array.ndim - len(parents)
    for axis, variable in enumerate(study.variables[k] for k in (*parents, *[v] * own)):
        array = array.take([variable.index(state) for state in sorted(variable.states)], axis)
    names = [study.names[p] for p in parents]
    array = array.transpose(*map(names.index, sorted(names)), *range(len(names), array.ndim))
    return {
        "support": {study.names[v]: sorted(study.variables[v].states)},
        "conditioning_support": {name: sorted(study[name].states) for name in sorted(names)},
        "parameters": array.reshape(-1, *array.shape[len(names) :]).tolist(),
    }


def _graph(tables: list[dict[str, Any]]) -> dict[str, Any]:
    parents = {name: table["conditioning_support"] for table in tables for name in table["support"]}
    edges = sorted([parent, child] for child in parents for parent in parents[child])
    return {"labels": list(parents), "edges": edges, "type": "digraph"}
