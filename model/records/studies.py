"""Changes to a study that an import calls for."""

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise, permutations

import numpy as np
import pandas as pd
from msgspec.structs import replace

from monro.model.errors import InputError
from monro.model.files.foreign import in_order
from monro.model.knowledge import Edge
from monro.model.records.cells import Answers, is_missing, read_numbers
from monro.model.records.values import NO, YES
from monro.model.study import Study
from monro.model.variable import MAX_STATES, RATES_COLUMNS, Role, Variable

_FEW = 10  # more distinct numbers than this are a measurement, to be cut


def restricted(study: Study, names: Collection[str]) -> Study:
    """The study with only these variables, and what it says of them."""

    def among(edges: Iterable[Edge]) -> tuple[Edge, ...]:
        return tuple((a, b) for a, b in edges if a in names and b in names)

    graph = study.graph
    tiers = tuple(tuple(name for name in tier if name in names) for tier in graph.tiers)
    graph = replace(
        graph,
        required=among(graph.required),
        forbidden=among(graph.forbidden),
        edges=among(graph.edges),
        drawn=among(graph.drawn),
        tiers=tiers,
    )
    return replace(
        _unstated(study, set(study.names) - set(names)),
        name=study.name if study.outcome.name in names else "Study",
        variables=tuple(v for v in study.variables if v.name in names),
        graph=graph,
        rationales=tuple(r for r in study.rationales if r.parent in names and r.child in names),
    )


def with_variable(study: Study, variable: Variable) -> Study:
    """The study with this variable added, or put in place of its namesake."""
    if variable.name not in study.names:
        return replace(study, variables=(*study.variables, variable))
    old = study[variable.name]
    if old.states != variable.states:
        study = replace(_unstated(study, {variable.name}), expected=study.expected)
    elif old.jump_pairs != variable.jump_pairs:
        study = replace(study, constraints=tuple(c for c in study.constraints if c.child != variable.name))
    graph = study.graph
    if variable.role == "baseline":
        required, edges = (tuple(e for e in group if e[1] != variable.name) for group in (graph.required, graph.edges))
        graph = replace(graph, required=required, edges=edges)
    return replace(study, variables=tuple(variable if v is old else v for v in study.variables), graph=graph)


def _unstated(study: Study, names: set[str]) -> Study:
    """Without its statements about these variables."""
    return replace(
        study,
        expected=tuple(e for e in study.expected if not names & {e.parent, e.child}),
        constraints=tuple(c for c in study.constraints if not names & {c.parent, c.child}),
        impossible=tuple(combination for combination in study.impossible if not names & set(combination)),
    )


def with_cuts(variable: Variable, cuts: Sequence[float]) -> Variable:
    """The variable in bands with these upper edges, which also name its states."""
    edges = [f"{cut:g}" for cut in sorted(set(cuts))]
    if not edges:
        raise InputError(f"{variable.title} needs at least one cut point.")
    zero = edges[0] == "0" and variable.role == "therapy"
    states = ("0" if zero else f"<={edges[0]}", *(f"{a}-{b}" for a, b in pairwise(edges)), f">{edges[-1]}")
    labels = ("Off" if zero else f"≤{edges[0]}", *(f"{a}–{b}" for a, b in pairwise(edges)), states[-1])
    jumps = variable.jumps if isinstance(variable.jumps, str) else "any"
    misread = variable.misread if isinstance(variable.misread, str) else "adjacent"
    return replace(
        variable, cuts=tuple(sorted(set(cuts))), states=states, state_labels=labels, jumps=jumps, misread=misread
    )


def variable_from(name: str, cells: pd.Series[str], role: Role = "condition") -> Variable:
    """A first draft of the variable in these cells: its distinct values as states, or else its tertiles as bands."""
    name = name.replace("=", " ") + ("_" if name in RATES_COLUMNS else "")
    cells = cells[~is_missing(cells)]
    texts = pd.Series(cells.unique(), dtype="str").str.replace(r"^(-?\d+)[.,]0$", r"\1", regex=True)
    texts = texts[~texts.str.lower().duplicated() & ~texts.str.contains("[|:]")]
    if texts.str.lower().isin(NO + YES).all():
        return Variable(name, ("0", "1"), role=role, state_labels=("No", "Yes"))
    numbers = read_numbers(cells, name, Answers(decimal="point"))
    if len(texts) > _FEW and np.isfinite(numbers).mean() > 0.9:
        cuts = [float(f"{edge:.2g}") for edge in np.nanquantile(numbers, [1 / 3, 2 / 3])]
        return with_cuts(Variable(name, ("all",), role=role, jumps="any" if role == "baseline" else "adjacent"), cuts)
    if len(texts) > MAX_STATES:
        raise InputError(
            f"'{name}' has {len(texts):,} different values, and a variable has at most {MAX_STATES} states."
        )
    return Variable(name, in_order(sorted(texts)), role=role)


def with_final_states(variable: Variable, cells: pd.Series[str], patients: pd.Series[str]) -> Variable:
    """A state in which many records end, and none goes on, is taken to be final, as death is."""
    last = ~patients[cells.index].duplicated(keep="last")
    final = {state for state in variable.states if (cells == state).sum() >= _FEW and last[cells == state].all()}
    if not final or last.all():
        return variable
    return replace(variable, jumps=tuple((a, b) for a, b in permutations(variable.states, 2) if a not in final))
