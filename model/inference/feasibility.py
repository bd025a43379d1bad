"""Whether the study allows the evidence at all, and if it does, paths that fit it."""

import numpy as np

from monro.model.arrays import Floats
from monro.model.errors import InputError
from monro.model.inference.evidence import Evidence, cite
from monro.model.inference.paths import Paths
from monro.model.inference.sweeper import Impossible, Sweeper
from monro.model.inference.tables import pack
from monro.model.network import Family, Network, Term
from monro.model.variable import Variable


def check_possible(evidence: Evidence) -> None:
    """Raise `InputError`, with the patient, the rows and a remedy, on evidence that the study rules out."""
    starting_paths(Sweeper(evidence), np.random.default_rng(0))


def starting_paths(sweeper: Sweeper, rng: np.random.Generator) -> Paths:
    """Paths that fit the evidence with few jumps and few misreadings, each variable on its own."""
    evidence = sweeper.evidence
    _check_combinations(evidence)
    blocks = sweeper.blocks([v] for v in range(len(evidence.study.names)))
    try:
        return sweeper.run(pack(calm_network(evidence), evidence.values), None, blocks, rng).paths
    except Impossible as impossible:
        raise explain(evidence, impossible) from None


def calm_network(evidence: Evidence) -> Network:
    """No edges, about one jump a stay, and every misreading that the study allows possible but rare."""
    variables, stay = evidence.study.variables, evidence.stays.mean() or 1.0
    rates = [np.full(len(v.jump_pairs), v.size / max(len(v.jump_pairs), 1) / stay) for v in variables]
    misread = {k: even_misreading(v, 1e-5) for k, v in enumerate(variables) if v.misread_pairs}
    return Network(evidence.study, tuple(Family((Term((), r),)) for r in rates), None, misread)


def even_misreading(variable: Variable, odds: float) -> Floats:
    """P(read | true) as `[true, read]`, with these odds of each misreading that is allowed."""
    table = np.eye(variable.size)
    table[tuple(np.transpose(variable.misread_pairs))] = odds
    return np.asarray(table / table.sum(axis=1, keepdims=True))


def explain(evidence: Evidence, impossible: Impossible) -> InputError:
    names = [evidence.study.names[v] for v in impossible.variables]
    rows = _rows_around(evidence, impossible.patient, impossible.time, names)
    return InputError(
        f"the rows of patient {evidence.patients[impossible.patient]} cannot all be true at time {impossible.time:g}: "
        f"{rows}. Correct or remove one of them, or allow that change in the study, under `jumps` or `misread`."
    )


def _rows_around(evidence: Evidence, patient: int, time: float, names: list[str]) -> str:
    """The rows of these variables that touch a time, and the last one before it."""
    table = evidence.observations.reset_index(drop=True)
    table = table[(table["patient"] == evidence.patients[patient]) & table["variable"].isin(names)]
    end, slack = table["end"].fillna(table["start"]), 1e-9 * evidence.stays.max()
    touching = table.index[(table["start"] <= time + slack) & (end >= time - slack)]
    before = list(end[end < time - slack].nlargest(1).index) if len(touching) < max(len(names), 2) else []
    return cite(evidence.observations, np.array([*before, *touching[:6]], int))


def _check_combinations(evidence: Evidence) -> None:
    marks, layouts = evidence.marks, evidence.layouts
    instant = np.cumsum(np.r_[True, (np.diff(marks.time) != 0) | (np.diff(evidence.patient) != 0)])
    for combination in evidence.study.impossible:
        certain = np.ones(len(instant), bool)
        for v, state in evidence.study.encode(combination).items():
            own = np.flatnonzero(marks.variable == v)
            latest = own[np.searchsorted(instant[own], instant, "right") - 1]
            alone = ((layouts.find[:, 0] >= 0) == (np.arange(layouts.find.shape[2]) == state)).all(axis=1)
            now = (instant[latest] == instant) & (evidence.allowed[latest] == 1 << state)
            certain &= now | alone[marks.layout[latest]]
        for mark in np.flatnonzero(certain)[:1]:
            patient, time = evidence.patient[mark], marks.time[mark]
            states = " with ".join(f"{name} {state}" for name, state in combination.items())
            raise InputError(
                f"patient {evidence.patients[patient]} has {states} at time {time:g}, which the study lists as "
                f"impossible: {_rows_around(evidence, patient, time, list(combination))}. "
                "Correct one of those rows, or take the combination out of the study."
            )
