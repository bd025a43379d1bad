"""Edits to a study's graph, and to what is known of an edge. Each returns a new study, or refuses with the reason."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from monro.model.errors import InputError
from monro.model.knowledge import Direction, Edge, Expectation, OrderConstraint, Rationale
from monro.model.study import Study


def edge_name(study: Study, edge: Edge) -> str:
    return f"{study[edge[0]].title} → {study[edge[1]].title}"


def objection(study: Study, edge: Edge) -> str | None:
    """Why this edge cannot be added, if it cannot."""
    parent, child = study[edge[0]], study[edge[1]]
    if reason := study.graph.objection(parent, child):
        return reason.replace(f"{child.name} is a baseline", f"{child.title} is a baseline")
    if parent.tendency_of:
        return "only a fit gives a hidden tendency its edge"
    parents = [p for p in study.parents(study.index(child.name)) if not study.variables[p].tendency_of]
    if study.graph.max_parents is not None and len(parents) >= study.graph.max_parents:
        return f"{child.title} has reached the limit on parents, {study.graph.max_parents}"
    return None


def add(study: Study, edge: Edge) -> Study:
    graph = study.graph
    _refuse(study, edge, "added", "it is there already" if edge in graph.present else objection(study, edge))
    return with_graph(study, edges=(*graph.edges, edge), drawn=(*_without(graph.drawn, edge), edge))


def remove(study: Study, edge: Edge) -> Study:
    """Its constraints go with it. Its rationale stays, and may say why it is absent."""
    _check_editable(study, edge, "removed")
    lists = {name: _without(getattr(study.graph, name), edge) for name in ("required", "edges", "drawn")}
    return replace(with_graph(study, **lists), constraints=_others(study.constraints, edge))


def reverse(study: Study, edge: Edge) -> Study:
    _refuse(
        study, edge, "reversed", "the opposite edge is there already" if edge[::-1] in study.graph.present else None
    )
    return (require if edge in study.graph.required else add)(remove(study, edge), (edge[1], edge[0]))


def require(study: Study, edge: Edge) -> Study:
    _check_editable(study, edge, "required")
    graph = (study if edge in study.graph.present else add(study, edge)).graph
    required = (*_without(graph.required, edge), edge)
    return with_graph(study, required=required, edges=_without(graph.edges, edge), drawn=graph.drawn)


def forbid(study: Study, edge: Edge) -> Study:
    _refuse(
        study, edge, "forbidden", "it is required. Make it optional first" if edge in study.graph.required else None
    )
    _refuse(study, edge, "forbidden", "no variable is ever its own parent" if edge[0] == edge[1] else None)
    return with_graph(remove(study, edge), forbidden=(*_without(study.graph.forbidden, edge), edge))


def release(study: Study, edge: Edge) -> Study:
    """Leave an edge to the data: neither required nor forbidden. A required one stays, for now."""
    graph = study.graph
    edges = (*_without(graph.edges, edge), edge) if edge in graph.present else graph.edges
    return with_graph(
        study, edges=edges, required=_without(graph.required, edge), forbidden=_without(graph.forbidden, edge)
    )


def set_tier(study: Study, name: str, tier: int | None) -> Study:
    """Tiers count from 0. A variable in none is free."""
    tiers = [tuple(other for other in names if other != name) for names in study.graph.tiers]
    if tier is not None:
        tiers += [()] * (tier + 1 - len(tiers))
        tiers[tier] += (name,)
    while tiers and not tiers[-1]:
        tiers.pop()
    graph = replace(study.graph, tiers=tuple(tiers))
    for edge in graph.present:
        if reason := graph.objection(study[edge[0]], study[edge[1]]):
            raise InputError(f"that tier contradicts {edge_name(study, edge)}: {reason}. Remove that edge first.")
    return replace(study, graph=graph)


def expect(study: Study, edge: Edge, direction: Direction | None) -> Study:
    stated = (Expectation(*edge, direction),) if direction else ()
    return replace(study, expected=_others(study.expected, edge) + stated)


def constrain(study: Study, constraint: OrderConstraint) -> Study:
    if not constraint.jump_indices(study[constraint.child]):
        raise InputError(f"{study[constraint.child].title} has no such jumps. Choose others.")
    return replace(study, constraints=tuple(dict.fromkeys((*study.constraints, constraint))))


def explain(study: Study, rationale: Rationale) -> Study:
    edge = rationale.parent, rationale.child
    stated = (rationale,) if rationale != Rationale(*edge) else ()
    return replace(study, rationales=_others(study.rationales, edge) + stated)


def about[About: (Expectation, OrderConstraint, Rationale)](items: Iterable[About], edge: Edge) -> list[About]:
    return [item for item in items if (item.parent, item.child) == edge]


def with_graph(study: Study, **changes: Any) -> Study:
    return replace(study, graph=replace(study.graph, **changes))


def _others[About: (Expectation, OrderConstraint, Rationale)](items: Iterable[About], edge: Edge) -> tuple[About, ...]:
    return tuple(item for item in items if (item.parent, item.child) != edge)


def _without(edges: Iterable[Edge], edge: Edge) -> tuple[Edge, ...]:
    return tuple(other for other in edges if other != edge)


def _check_editable(study: Study, edge: Edge, verb: str) -> None:
    hidden = "each fit decides whether there is a hidden tendency. Turn it off in the settings of the fit"
    _refuse(study, edge, verb, hidden if study[edge[0]].tendency_of or study[edge[1]].tendency_of else None)


def _refuse(study: Study, edge: Edge, verb: str, reason: str | None) -> None:
    if reason:
        raise InputError(f"the edge {edge_name(study, edge)} cannot be {verb}: {reason}.")
