"""A study: the variables, and what is known about them before any data."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from monro.model.errors import InputError, located
from monro.model.knowledge import Edge, Expectation, Graph, Omission, OrderConstraint, Rationale
from monro.model.variable import Role, Variable

MAX_VARIABLES = 64
HOURS_PER = {
    "seconds": 1 / 3600,
    "minutes": 1 / 60,
    "hours": 1.0,
    "days": 24.0,
    "weeks": 168.0,
    "months": 730.5,
    "years": 8766.0,
}


class Study(Struct, frozen=True, dict=True, omit_defaults=True, forbid_unknown_fields=True):
    """Always consistent: making one, also with `msgspec.structs.replace`, raises `InputError` on a contradiction.

    Arrays index variables, and states, in the order given here.
    """

    variables: tuple[Variable, ...]
    name: str = "Study"
    time_unit: str = "hours"
    graph: Graph = Graph()
    expected: tuple[Expectation, ...] = ()
    constraints: tuple[OrderConstraint, ...] = ()
    impossible: tuple[dict[str, str], ...] = ()  # combinations of states that cannot occur
    rationales: tuple[Rationale, ...] = ()
    left_out: tuple[Omission, ...] = ()

    def __post_init__(self) -> None:
        if self.time_unit not in HOURS_PER:
            raise InputError(f"time_unit is '{self.time_unit}'. Use one of: {', '.join(HOURS_PER)}.")
        if not 1 <= len(self.variables) <= MAX_VARIABLES:
            raise InputError(f"the study has {len(self.variables)} variables. Give it from 1 to {MAX_VARIABLES}.")
        if repeated := _repeated((*self.names, *(m.name for v in self.hidden for m in v.measurements))):
            raise InputError(f"two variables are named {repeated}. Rename one.")
        self._check_graph()
        self._check_statements()

    def _check_graph(self) -> None:
        graph = self.graph
        with located("graph"):
            for names in (*graph.present, *graph.forbidden, *graph.tiers):
                for name in names:
                    self.index(name)
        if repeated := _repeated(name for tier in graph.tiers for name in tier):
            raise InputError(f"{repeated} is in the tiers twice. Keep it in one.")
        for parent, child in graph.present:
            if objection := graph.objection(self[parent], self[child]):
                kind = "required edge" if (parent, child) in graph.required else "edge"
                raise InputError(f"the {kind} {parent} → {child} is not possible: {objection}.")
        if graph.max_parents is not None:
            if graph.max_parents < 0:
                raise InputError("max_parents cannot be negative.")
            counts = Counter(child for parent, child in graph.present if not self[parent].tendency_of)
            for child, count in counts.items():
                if count > graph.max_parents:
                    raise InputError(
                        f"{child} is given {count} parents, but max_parents is {graph.max_parents}. "
                        "Raise the limit, or remove edges."
                    )

    def _check_statements(self) -> None:
        for expectation in self.expected:
            with located("expected"):
                self.index(expectation.parent)
                self.index(expectation.child)
        for rationale in self.rationales:
            with located("rationales"):
                self.index(rationale.parent)
                self.index(rationale.child)
        for constraint in self.constraints:
            with located(f"the constraint on {constraint.parent} → {constraint.child}"):
                constraint.states(self[constraint.parent])
                constraint.jump_indices(self[constraint.child])
        for combination in self.impossible:
            with located("impossible"):
                if len(self.encode(combination)) < 2:
                    raise InputError("a combination needs at least two variables.")

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The number of states of each variable."""
        return tuple(variable.size for variable in self.variables)

    @property
    def hidden(self) -> tuple[Variable, ...]:
        """The variables that are never recorded, only measured."""
        return tuple(variable for variable in self.variables if variable.measurements)

    @cached_property
    def recorded(self) -> Study:
        """The study as files and timelines see it: with the measurements as further variables."""
        own = (replace(variable, measurements=()) for variable in self.variables)
        added = (
            replace(one, role="baseline", jumps="any") if variable.role == "baseline" else one
            for variable in self.hidden
            for one in variable.measurements
        )
        return replace(self, variables=(*own, *added)) if self.hidden else self

    def suits(self, other: Study) -> bool:
        """Whether a model of the other can follow this study's outcome: no shared variable has other states."""
        theirs = other.recorded
        alike = all(theirs[v.name].states == v.states for v in self.recorded.variables if v.name in theirs.names)
        return alike and self.time_unit == other.time_unit and self.outcome.name in other.names

    @property
    def hours_per_unit(self) -> float:
        return HOURS_PER[self.time_unit]

    @property
    def outcome(self) -> Variable:
        """The first outcome; failing that, the first variable that can change."""
        changing = [variable for variable in self.variables if variable.jump_pairs and not variable.measurements]
        return (*self.with_role("outcome"), *changing, *self.variables)[0]

    def __getitem__(self, name: str) -> Variable:
        return self.variables[self.index(name)]

    def index(self, name: str) -> int:
        if name not in self.names:
            raise InputError(f"'{name}' is not a variable of the study. Use one of: {', '.join(self.names)}.")
        return self.names.index(name)

    def with_role(self, role: Role) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.variables if variable.role == role)

    def parents(self, child: int) -> tuple[int, ...]:
        """A variable's parents in the graph as it is given, in the study's order."""
        return tuple(sorted(self.index(a) for a, b in self.graph.present if b == self.names[child]))

    def encode(self, states: Mapping[str, str]) -> dict[int, int]:
        """Names of variables and their states, as indices."""
        return {self.index(name): self[name].index(state) for name, state in states.items()}

    def rules_out(self, states: Mapping[str, str]) -> bool:
        """Whether these states contain a combination that cannot occur."""
        return any(combination.items() <= states.items() for combination in self.impossible)

    def with_edges(self, edges: Iterable[Edge]) -> Study:
        """This study, with just these edges beside the required ones."""
        optional = tuple(edge for edge in dict.fromkeys(edges) if edge not in self.graph.required)
        return replace(self, graph=replace(self.graph, edges=optional))

    def without_tendencies(self) -> Study:
        """The study as it was before a fit added hidden parents to it."""
        kept = tuple(variable for variable in self.variables if not variable.tendency_of)
        edges = tuple(edge for edge in self.graph.edges if not self[edge[0]].tendency_of)
        return replace(self, variables=kept, graph=replace(self.graph, edges=edges))


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
