"""A continuous-time Bayesian network: every variable's rates as a function of its parents' states."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from math import prod

import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.intensity import IntensityMatrix
from monro.model.study import Study

Z95 = 1.959964
WIDEST = 30.0  # half-width of an interval, in log units, that stands for "unbounded"


@dataclass(frozen=True, eq=False)
class Term:
    """One factor of a variable's rates: the base rates (no parents), one parent's effect, or an interaction.

    A full table is a single term with all the parents. The log factors are jointly normal: their error is
    `loadings @ z`, with one `z` for the whole network, plus `spread` times noise of their own.
    """

    parents: tuple[int, ...]
    factors: Floats  # [*states of the parents, jump]
    loadings: Floats | None = None  # [*states of the parents, jump, component]
    spread: Floats | None = None  # [*states of the parents, jump]

    def pick(self, values: Floats, joint: Ints) -> Floats:
        """The entries of one of this term's arrays at joint states `[..., variable]`."""
        picked = values[tuple(joint[..., parent] for parent in self.parents)]
        return np.broadcast_to(picked, joint.shape[:-1] + values.shape[len(self.parents) :])


@dataclass(frozen=True, eq=False)
class Family:
    """A variable's rates, as the product of terms.

    A configuration is passed as a joint state `[..., variable]`, of which only the parents are read.
    """

    terms: tuple[Term, ...]

    @property
    def parents(self) -> tuple[int, ...]:
        return tuple(sorted({parent for term in self.terms for parent in term.parents}))

    @property
    def uncertain(self) -> bool:
        return any(term.loadings is not None or term.spread is not None for term in self.terms)

    def rates(self, joint: Ints) -> Floats:
        """`[..., jump]`, per unit of the study's time."""
        return np.asarray(prod(term.pick(term.factors, joint) for term in self.terms))

    def interval(self, joint: Ints, against: Ints | None = None) -> tuple[Floats, Floats]:
        """The 95% bounds of the rates `[..., jump]`, or of their ratios to those at `against`."""
        estimate = self.rates(joint) if against is None else self.rates(joint) / self.rates(against)
        shared: Floats = np.zeros(1)
        variance: Floats = np.zeros(estimate.shape)
        for term in self.terms:
            if term.loadings is not None:
                shared = shared + term.pick(term.loadings, joint)
                if against is not None:
                    shared = shared - term.pick(term.loadings, against)
            if term.spread is not None:
                own = term.pick(term.spread, joint) ** 2
                if against is not None:
                    differs = (joint != against)[..., list(term.parents)].any(axis=-1, keepdims=True)
                    own = differs * (own + term.pick(term.spread, against) ** 2)
                variance = variance + own
        width = np.exp(np.minimum(Z95 * np.sqrt(variance + (shared**2).sum(axis=-1)), WIDEST))
        return estimate / width, estimate * width


@dataclass(frozen=True, eq=False)
class Initial:
    """A variable's distribution at the first instant, given other variables then. Together these have no cycle."""

    parents: tuple[int, ...]
    probabilities: Floats  # [*states of the parents, state]


def acyclic(initial: tuple[Initial, ...]) -> tuple[Initial, ...]:
    """These tables, or a `ValueError` if their parents form a cycle."""
    try:
        TopologicalSorter({v: table.parents for v, table in enumerate(initial)}).prepare()
    except CycleError:
        raise ValueError("its initial distribution has a cycle") from None
    return initial


@dataclass(frozen=True, eq=False)
class Network:
    """`families` and `initial` have one entry for each variable of the study, and follow its graph."""

    study: Study
    families: tuple[Family, ...]
    initial: tuple[Initial, ...] | None = None
    misread: Mapping[int, Floats] = field(default_factory=dict)  # variable: P(read | true) as [true, read]
    measured: Mapping[str, Floats] = field(default_factory=dict)  # measurement: P(read | hidden) as [hidden, read]

    @property
    def components(self) -> int:
        """The length of the `z` that the terms' loadings share."""
        loadings = [term.loadings for family in self.families for term in family.terms]
        return max((array.shape[-1] for array in loadings if array is not None), default=0)

    def joint(self, states: Mapping[str, str]) -> Ints:
        """A joint state `[variable]` with these states, and the first state of every other variable."""
        given = self.study.encode(states)
        return np.array([given.get(v, 0) for v in range(len(self.families))])

    def configurations(self, variable: int) -> Ints:
        """Every configuration of a variable's parents as `[configuration, variable]`, the last varying fastest."""
        return configurations(self.study.shape, self.families[variable].parents)

    def matrix(self, name: str, parents: Mapping[str, str]) -> IntensityMatrix:
        """The intensity matrix of a variable, for a state of each of its parents."""
        return IntensityMatrix(self.study[name], self.families[self.study.index(name)].rates(self.joint(parents)))

    def draw(self, rng: np.random.Generator) -> Network:
        """The network with all its rates drawn jointly from their uncertainty."""
        shared = rng.standard_normal(self.components)

        def drawn(term: Term) -> Term:
            error = np.zeros(term.factors.shape)
            if term.loadings is not None:
                error += term.loadings @ shared
            if term.spread is not None:
                error += term.spread * rng.standard_normal(error.shape)
            return Term(term.parents, term.factors * np.exp(np.clip(error, -WIDEST, WIDEST)))

        return replace(self, families=tuple(Family(tuple(map(drawn, family.terms))) for family in self.families))


def configurations(shape: tuple[int, ...], scope: tuple[int, ...]) -> Ints:
    """All states of the variables in `scope` as joint states, the last varying fastest; other variables are 0."""
    sizes = [shape[v] for v in scope]
    joint = np.zeros((prod(sizes), len(shape)), np.int8)
    joint[:, list(scope)] = np.indices(sizes, np.int8).reshape(len(scope), len(joint)).T
    return joint
