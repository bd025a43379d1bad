"""Models without data: an edited graph takes over a model's rates, and an expert states the rest."""

from collections.abc import Mapping
from dataclasses import replace
from math import isfinite

import msgspec
import numpy as np
from msgspec import Struct

from monro.model.arrays import Floats
from monro.model.errors import InputError
from monro.model.model import Fit, Model
from monro.model.network import Family, Initial, Network, Term
from monro.model.study import Study
from monro.model.variable import Pair, Variable


class Stay(Struct, frozen=True):
    """How a variable leaves one state while each of its parents is in its first state."""

    variable: str
    state: str
    mean: float | None  # in the study's unit; None for a state that is never left
    odds: dict[str, float] = {}  # of each next state, on any scale

    def __post_init__(self) -> None:
        if self.mean is not None and not 1e-9 < self.mean < 1e12:
            raise InputError(f"the stay in '{self.state}' must be a time above 0.")
        if self.mean is not None and not (0 < sum(self.odds.values()) < 1e12 and min(self.odds.values()) >= 0):
            raise InputError(f"the odds of the state after '{self.state}' must be 0 or more, and not all 0.")


class Effect(Struct, frozen=True):
    """One rate of a child with a parent in `state`, over that with the parent in its first state."""

    parent: str
    state: str
    child: str
    jump: Pair
    ratio: float

    def __post_init__(self) -> None:
        if not (isfinite(self.ratio) and 1e-6 <= self.ratio <= 1e6):
            raise InputError("a rate ratio must be between 0.000001 and 1,000,000. Write 0.5 for half as fast.")


class Sketch(Struct, frozen=True):
    """A study as it has been edited, and the rates stated for it. Later statements replace earlier ones."""

    study: Study
    stays: tuple[Stay, ...] = ()
    effects: tuple[Effect, ...] = ()
    fresh: bool = False  # begun from nothing, not from the model

    def on(self, study: Study) -> Sketch:
        """With another study, and the statements that still apply."""
        stays = tuple(stay for stay in self.stays if stay.variable in study.names)
        effects = tuple(effect for effect in self.effects if (effect.parent, effect.child) in study.graph.present)
        return Sketch(study, stays, effects, self.fresh)


def inherited(base: Model, sketch: Sketch) -> set[str]:
    """The variables that the sketch has from the model."""
    return set() if sketch.fresh else {v.name for v in sketch.study.variables if v in base.study.variables}


def restated(base: Model, sketch: Sketch) -> list[str]:
    """The variables whose rates are no longer the model's."""
    study, old = sketch.study, inherited(base, sketch)
    spoken = {stay.variable for stay in sketch.stays} | {effect.child for effect in sketch.effects}

    def same(name: str) -> bool:
        before, after = ([s.names[p] for p in s.parents(s.index(name))] for s in (base.study, study))
        return before == after and old.issuperset(after)

    return [v.name for v in study.variables if v.jump_pairs and (v.name not in old - spoken or not same(v.name))]


def unstated(base: Model, sketch: Sketch) -> list[Variable]:
    """New variables with a state whose stay has not been stated."""
    old, given = inherited(base, sketch), {(stay.variable, stay.state) for stay in sketch.stays}
    new = [variable for variable in sketch.study.variables if variable.name not in old]
    return [v for v in new if any((v.name, v.states[i]) not in given for i, _ in v.jump_pairs)]


def stated_model(base: Model, sketch: Sketch) -> Model:
    """A new edge has no effect until one is stated, and a removed parent is averaged out, its states counting alike.

    A variable whose rates change loses its intervals and its support. A model of numbers then becomes one of bands.
    """
    study, old, changed = sketch.study, inherited(base, sketch), restated(base, sketch)
    moved = {base.study.index(name): study.index(name) for name in old}
    families = tuple(_family(base, sketch, v, moved, name in changed) for v, name in enumerate(study.names))
    misread = {moved[v]: table for v, table in base.network.misread.items() if v in moved}
    network = Network(study, families, _initial(base, study, moved), misread, base.network.measured)
    if not old:
        return Model(network, "stated", stated=tuple(changed))
    support = {moved[v]: rows for v, rows in base.support.items() if v in moved and base.study.names[v] not in changed}
    stated = tuple(name for name in study.names if name in changed or name in old.intersection(base.stated))
    fit = base.fit and _still_true(base.fit, old, old.difference(changed))
    fit = fit and _drop_stated_findings(fit, sketch)
    is_unchanged = not changed and study.variables == base.study.variables
    levels = replace(base.levels, study=study) if base.levels and is_unchanged else None
    return replace(base, network=network, support=support, fit=fit, stated=stated, levels=levels)


def _family(base: Model, sketch: Sketch, v: int, moved: Mapping[int, int], changed: bool) -> Family:
    study = sketch.study
    variable, parents = study.variables[v], study.parents(v)
    jumps = len(variable.jump_pairs)
    before = base.network.families[base.study.index(variable.name)].terms if v in moved.values() else ()
    if before and not changed and variable.jump_pairs:
        return Family(tuple(replace(term, parents=tuple(moved[p] for p in term.parents)) for term in before))
    kept = {old: new for old, new in moved.items() if new in parents}
    terms = [Term(*_averaged(term.parents, term.factors, kept)) for term in before]
    own = {p: Term((p,), np.ones((study.shape[p], jumps))) for p in parents}
    level = Term((), np.ones(jumps) if before else np.zeros(jumps))
    family = Family((level, *terms, *own.values()))
    for stay in sketch.stays:
        if stay.variable == variable.name:
            _set_stay(family, study, stay)
    for effect in sketch.effects:
        if effect.child == variable.name:
            _set_effect(family, own[study.index(effect.parent)], study, effect)
    return family


def _set_stay(family: Family, study: Study, stay: Stay) -> None:
    """Scale a row in every configuration, so that the parents' effects stay as they were."""
    variable = study[stay.variable]
    level, *others = family.terms
    reference = Family((Term((), np.ones_like(level.factors)), *others)).rates(np.zeros(len(study.variables), int))
    for k, (i, j) in enumerate(variable.jump_pairs):
        if variable.states[i] != stay.state:
            continue
        rate = stay.odds.get(variable.states[j], 0) / sum(stay.odds.values()) / stay.mean if stay.mean else 0
        if rate and not reference[k]:  # a jump that did not happen here has no ratios to keep
            for term in others:
                term.factors[..., k] = 1
        level.factors[k] = rate / (reference[k] or 1)


def _set_effect(family: Family, own: Term, study: Study, effect: Effect) -> None:
    parent, child = study.index(effect.parent), study[effect.child]
    state, k = (
        study[effect.parent].index(effect.state),
        child.jump_pairs.index((child.index(effect.jump[0]), child.index(effect.jump[1]))),
    )
    for term in family.terms:
        if parent in term.parents:
            by_state = np.moveaxis(term.factors, term.parents.index(parent), 0)
            by_state[state, ..., k] = by_state[0, ..., k]
    own.factors[state, k] = effect.ratio


def _averaged(parents: tuple[int, ...], table: Floats, kept: Mapping[int, int]) -> tuple[tuple[int, ...], Floats]:
    """A copy of a table, over just the kept parents, with their new indices."""
    lost = tuple(axis for axis, parent in enumerate(parents) if parent not in kept)
    return tuple(kept[parent] for parent in parents if parent in kept), np.array(table.mean(axis=lost))


def _initial(base: Model, study: Study, moved: Mapping[int, int]) -> tuple[Initial, ...] | None:
    if not moved or base.network.initial is None:
        return None
    tables = [Initial((), np.full(size, 1 / size)) for size in study.shape]
    for old, new in moved.items():
        table = base.network.initial[old]
        tables[new] = Initial(*_averaged(table.parents, table.probabilities, moved))
    return tuple(tables)


def _still_true(fit: Fit, present: set[str], unchanged: set[str]) -> Fit:
    findings = {
        name: tuple(found for found in getattr(fit, name) if found.child in unchanged and found.parent in present)
        for name in ("edges", "overrides", "contradictions")
    }
    cohort = msgspec.structs.replace(fit.cohort, runs=tuple(run for run in fit.cohort.runs if run.variable in present))
    return msgspec.structs.replace(fit, cohort=cohort, log_likelihood=None, parameters=None, **findings)


def _drop_stated_findings(fit: Fit, sketch: Sketch) -> Fit:
    """Return `fit` without the unidentified states whose effect, or whose contrast, `sketch` states."""
    stated = {(e.parent, state) for e in sketch.effects for state in (e.state, sketch.study[e.parent].states[0])}
    findings = tuple(finding for finding in fit.unidentified if (finding.variable, finding.state) not in stated)
    return msgspec.structs.replace(fit, unidentified=findings)
