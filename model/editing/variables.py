"""Edits to a study's variables, and to its list of factors left out."""

from msgspec.structs import replace

from monro.model.errors import InputError
from monro.model.knowledge import Edge, Expectation, Omission, OrderConstraint, Rationale
from monro.model.study import Study
from monro.model.variable import Variable


def add(study: Study, variable: Variable) -> Study:
    if variable.title.casefold() in {name.casefold() for v in study.variables for name in (v.name, v.title)}:
        raise InputError(f"there is a variable called {variable.title} already. Choose another name.")
    return replace(study, variables=(*study.variables, variable))


def add_hidden(study: Study, hidden: Variable) -> Study:
    """Its measurements, until now variables of the study, leave the graph. It becomes a parent of the outcome."""
    if not hidden.measurements:
        raise InputError("a hidden variable needs at least one measurement. Choose one.")
    for measurement in hidden.measurements:
        study = remove(study, measurement.name)
    required = (*study.graph.required, (hidden.name, study.outcome.name))
    return replace(add(study, hidden), graph=replace(study.graph, required=required))


def remove(study: Study, name: str) -> Study:
    """All that mentions the variable goes with it, its hidden tendency included."""
    gone = {study[name].name} | {variable.name for variable in study.variables if variable.tendency_of == name}
    if len(gone) == len(study.variables):
        raise InputError("a model needs at least one variable. Add another first.")

    def edges(given: tuple[Edge, ...]) -> tuple[Edge, ...]:
        return tuple(edge for edge in given if gone.isdisjoint(edge))

    def kept[About: (Expectation, OrderConstraint, Rationale)](items: tuple[About, ...]) -> tuple[About, ...]:
        return tuple(item for item in items if gone.isdisjoint((item.parent, item.child)))

    lists = {field: edges(getattr(study.graph, field)) for field in ("required", "forbidden", "edges", "drawn")}
    tiers = tuple(tuple(other for other in tier if other not in gone) for tier in study.graph.tiers)
    return replace(
        study,
        variables=tuple(variable for variable in study.variables if variable.name not in gone),
        graph=replace(study.graph, tiers=tiers, **lists),
        expected=kept(study.expected),
        constraints=kept(study.constraints),
        rationales=kept(study.rationales),
        impossible=tuple(combination for combination in study.impossible if gone.isdisjoint(combination)),
    )


def leave_out(study: Study, omission: Omission) -> Study:
    return replace(study, left_out=(*unlist(study, omission.factor).left_out, omission))


def unlist(study: Study, factor: str) -> Study:
    return replace(study, left_out=tuple(omission for omission in study.left_out if omission.factor != factor))
