"""Whether a forecast depends on an effect that the model's data do not identify."""

from collections.abc import Mapping, Sequence

from monro.model.forecast.holds import Hold, phases
from monro.model.model import Model
from monro.model.unidentified import find_unidentified_states, format_unidentified, get_unidentified


def explain_unidentified_holds(
    model: Model, target: int, holds: Sequence[Hold], horizon: float, stated: Mapping[int, int]
) -> tuple[str, ...]:
    """Return one sentence for each unidentified effect that acts on `target` before `horizon`; none if estimable.

    `stated` has the states entered for now. Those of therapies count too, unless a hold replaces them at once.
    """
    study, child = model.study, model.study.names[target]
    pairs = [finding for finding in get_unidentified(model, child) if finding.reason == "inseparable"]
    states = {v: state for v, state in stated.items() if v < len(study.variables) and v != target}
    fixed = {v for v in states if not study.variables[v].jump_pairs}
    checked = {study.names[v] for v in states if study.variables[v].role == "therapy"}
    findings = []
    for phase in phases(holds, horizon):
        if phase.start:
            states = {v: state for v, state in states.items() if v in phase.held | fixed}
        assigned = {v: state for v, state in phase.assigned.items() if v != target}
        states |= assigned
        checked |= {study.names[v] for v in assigned}
        named = {study.names[v]: study.variables[v].states[state] for v, state in states.items()}
        findings += [
            finding
            for finding in find_unidentified_states(model, named, child)
            if checked & {finding.variable, finding.other} and (not finding.other or finding.other in named)
        ]
        # Setting one of an inseparable pair separates them, whatever the state, unless the other is set or held too.
        set_names = {study.names[v] for v in states if v in phase.held or v in assigned} & checked
        controlled = {study.names[v] for v in states if v in phase.held | fixed or v in assigned}
        findings += [finding for finding in pairs if finding.variable in set_names and finding.other not in controlled]
    return tuple(dict.fromkeys(format_unidentified(study, finding) for finding in findings))
