"""Choosing a variable's parents, and the interactions between them. With cycles allowed, each is chosen alone."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import combinations
from math import exp, prod, sqrt

import numpy as np

from monro.model.inference.statistics import Statistics
from monro.model.learning.constraints import constrained_parents
from monro.model.learning.design import Scope, cells, features, tilt, width
from monro.model.learning.marginal import Marginal, TermFamily
from monro.model.learning.regression import Regression
from monro.model.settings import Settings
from monro.model.study import Study

Terms = tuple[Scope, ...]

EDGE_COST = 2.5  # the log Bayes factor that an edge needs
INTERACTION_COST = 4.0
_DOUBT = 4.0  # a new term must also outweigh the Monte Carlo error of its evidence
_CTPC_LEVEL = 0.005
_CTPC_DEPTH = 3
_SHORTLIST = 3  # interactions looked at closely in one round
_HIGHEST_ORDER = 3
_MOST_FEATURES = 32  # of one interaction


def in_order(scopes: Iterable[Scope]) -> Terms:
    return tuple(sorted(set(scopes), key=lambda scope: (len(scope), scope)))


def parents_of(terms: Terms) -> set[int]:
    return {parent for scope in terms for parent in scope}


def with_parents(terms: Terms, parents: Iterable[int]) -> Terms:
    """The terms that need only these parents, and a main effect for each."""
    kept = set(parents)
    return in_order([*(scope for scope in terms if kept.issuperset(scope)), *((parent,) for parent in kept)])


def widened(family: Regression, statistics: Statistics) -> Regression:
    """With a term for every other variable, so that all edges can be judged, and for the likeliest interactions."""
    study = family.study
    if not family.values.size:
        return family
    others = [(v,) for v, other in enumerate(study.variables) if v != family.variable and not other.tendency_of]
    return family.with_scopes(in_order([*family.scopes, *others, *_shortlist(family, statistics)]))


def _shortlist(family: Regression, statistics: Statistics) -> list[Scope]:
    """The interactions in whose cells the present fit is worst."""
    study = family.study
    free = set(family.parents) - constrained_parents(study, family.variable)
    free -= {v for v in free if study.variables[v].tendency_of}
    grown = {tuple(sorted({*scope, v})) for scope in family.scopes[1:] if free.issuperset(scope) for v in free}
    options = [s for s in in_order(grown - set(family.scopes)) if len(s) <= _HIGHEST_ORDER]
    options = [s for s in options if 0 < width(study, s) <= _MOST_FEATURES]
    if family.prior.flat or not options:
        return []
    data = statistics.family(study, family.variable, family.parents)
    expected = data.exposure * np.exp(features(study, family.scopes, data.joint) @ family.values)
    surplus, sign = data.jumps - expected, tilt(study.variables[family.variable])

    def misfit(scope: Scope) -> float:
        cell, size = cells(study, scope, data.joint), prod(study.shape[parent] for parent in scope)
        extra, due = (np.array([np.bincount(cell, column, size) for column in a.T]) for a in (surplus, expected))
        apart, together = (extra**2 / (due + 1)).sum(), ((sign @ extra) ** 2 / (due.sum(axis=0) + 1)).sum()
        return float(max(apart / len(sign) ** 0.5, together) / width(study, scope) ** 0.5)

    return sorted(options, key=misfit, reverse=True)[:_SHORTLIST]


def choose_terms[W: TermFamily](present: Terms, marginal: Marginal[W], settings: Settings, loyalty: float) -> Terms:
    """Each change to the present terms must gain `loyalty` beyond its cost."""
    study, child = marginal.wide.study, marginal.wide.variable
    if not marginal.wide.values.size:
        return present
    evidence = cache(marginal.log_evidence)
    fixed, optional = _choices(study, child) if settings.graph == "learn" else (parents_of(present), set())
    limit = study.graph.max_parents
    room = len(optional) if limit is None else limit - sum(not study.variables[v].tendency_of for v in fixed)
    if settings.search == "ctpc" and optional:
        fixed, optional = fixed | _independence_search(marginal, present, fixed, optional, room, loyalty), set()
    interactions = [scope for scope in marginal.wide.scopes if len(scope) > 1]

    def score(terms: Terms) -> float:
        cost = sum(INTERACTION_COST if len(scope) > 1 else EDGE_COST for scope in terms)
        doubt = _DOUBT * sqrt(marginal.noise) * len(set(terms) - set(present))
        return evidence(terms) - cost - doubt - loyalty * len(set(terms) ^ set(present))

    def neighbours(terms: Terms) -> list[Terms]:
        parents = parents_of(terms)
        sets = [parents ^ {v} for v in sorted(optional)]
        if len(parents - fixed) == room:
            sets += [parents ^ {old, new} for old in sorted(parents - fixed) for new in sorted(optional - parents)]
        edits = [with_parents(terms, chosen) for chosen in sets if len(chosen - fixed) <= room]
        return edits + [in_order(set(terms) ^ {scope}) for scope in interactions if parents.issuperset(scope)]

    return hill_climb(with_parents(present, fixed | parents_of(present) & optional), neighbours, score)


def hill_climb[T](start: T, neighbours: Callable[[T], list[T]], score: Callable[[T], float]) -> T:
    while (best := max([start, *neighbours(start)], key=score)) != start:
        start = best
    return start


def _choices(study: Study, child: int) -> tuple[set[int], set[int]]:
    """The parents that must be, and those that may be."""
    name = study.names[child]
    fixed = {
        v for v, p in enumerate(study.variables) if (p.name, name) in study.graph.required or p.tendency_of == name
    }
    allowed = {
        v for v, p in enumerate(study.variables) if not p.tendency_of and not study.graph.objection(p, study[name])
    }
    return fixed, allowed - fixed


def _independence_search[W: TermFamily](
    marginal: Marginal[W], present: Terms, fixed: set[int], optional: set[int], room: int, loyalty: float
) -> set[int]:
    """CTPC: start from all parents, and drop each that some set of the others makes independent of the child.

    The sets grow from empty, always hold the required parents, and end with all that remain.
    """
    worst = dict.fromkeys(sorted(optional), 0.0)  # the largest p-value so far
    for size in (*range(_CTPC_DEPTH), len(optional)):
        for parent, remaining in [(parent, [v for v in worst if v != parent]) for parent in worst]:
            for given in combinations(remaining, min(size, len(remaining))):
                p_value = marginal.p_value(with_parents(present, {*fixed, *given}), (parent,))
                worst[parent] = max(worst[parent], p_value)
                if p_value > _CTPC_LEVEL * exp(loyalty if (parent,) in present else -loyalty):
                    del worst[parent]
                    break
    return set(sorted(worst, key=worst.__getitem__)[:room])


def edge_evidence[W: TermFamily](terms: Terms, marginal: Marginal[W]) -> dict[int, float]:
    """For each possible parent, the log Bayes factor of the family with it against the family without it."""
    parents, evidence = parents_of(terms), cache(marginal.log_evidence)
    return {
        v: evidence(with_parents(terms, parents | {v})) - evidence(with_parents(terms, parents - {v}))
        for v in marginal.wide.parents
    }
