"""Explain, in one sentence each, the effects and rates that a model's data do not identify."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import msgspec

from monro.model.model import Model, Unidentified
from monro.model.study import Study


def explain_unidentified_effect(
    model: Model, parent: str, state: str, reference: str | None = None, child: str | None = None
) -> str | None:
    """Return why the effect of `state` against `reference` (default: the first state) is not estimable, or None."""
    finding = find_unidentified_effect(model, parent, state, reference, child)
    return format_unidentified(model.study, finding) if finding else None


def find_unidentified_effect(
    model: Model, parent: str, state: str, reference: str | None = None, child: str | None = None
) -> Unidentified | None:
    """Return the finding that makes the contrast between `state` and `reference` unidentified, or None."""
    compared = {state, reference or model.study[parent].states[0]}
    findings = [finding for finding in get_unidentified(model, child) if finding.variable == parent]
    for finding in findings if len(compared) > 1 else ():
        if finding.state in compared and not compared <= _collect_component(findings, finding):
            return finding
    return None


def find_unidentified_states(model: Model, states: Mapping[str, str], child: str | None = None) -> list[Unidentified]:
    """Return the findings that leave the rates unidentified when the variables are in `states`.

    Two inseparable variables count only if `states` separates them, or sets one and omits the other.
    """
    findings = get_unidentified(model, child)

    def is_violated(finding: Unidentified) -> bool:
        state = states.get(finding.variable)
        if finding.reason != "inseparable" or finding.other not in states:
            return state == finding.state
        in_component = state in _collect_component(findings, finding)
        return state is not None and in_component != (states[finding.other] in finding.other_states)

    return [finding for finding in findings if is_violated(finding)]


def find_unidentified_configuration(model: Model, child: str, parents: Mapping[str, str]) -> list[Unidentified]:
    """Return the findings that leave the matrix of `child` unidentified, given a state for each of its parents.

    A parent that is inseparable from a non-parent has identified rates: only their attribution to it is unknown.
    """
    findings = find_unidentified_states(model, parents, child)
    return [finding for finding in findings if finding.reason != "inseparable" or finding.other in parents]


def explain_all_unidentified(model: Model) -> list[str]:
    """Return the distinct sentences for every therapy, and for every other variable that has a child."""
    study = model.study
    relevant = {parent for parent, _ in study.graph.present} | {v.name for v in study.with_role("therapy")}
    return format_findings(study, [finding for finding in get_unidentified(model) if finding.variable in relevant])


def drop_unidentified_contradictions(model: Model) -> Model:
    """Return the model without the contradictions of unidentified effects, whose direction comes from the prior."""
    if model.fit is None:
        return model
    contradictions = tuple(
        c for c in model.fit.contradictions if not find_unidentified_effect(model, c.parent, c.state)
    )
    return replace(model, fit=msgspec.structs.replace(model.fit, contradictions=contradictions))


def get_unidentified(model: Model, child: str | None = None) -> tuple[Unidentified, ...]:
    """Return the fit's findings that apply to the rates of `child`, whose own states an expert may have described."""
    if model.fit is None:
        return ()
    return tuple(
        finding
        for finding in model.fit.unidentified
        if finding.variable in model.study.names
        and not (finding.variable == child and child in model.stated)
        and finding.state in model.study[finding.variable].states
        and (finding.other in model.study.names or finding.reason != "inseparable")
    )


def format_findings(study: Study, findings: Iterable[Unidentified]) -> list[str]:
    """Return the distinct sentences for `findings`."""
    return list(dict.fromkeys(format_unidentified(study, finding) for finding in findings))


def format_unidentified(study: Study, finding: Unidentified) -> str:
    """Return the sentence for one finding. Both findings of an inseparable pair give the same sentence."""
    variable = study[finding.variable]
    if finding.reason == "inseparable":
        first, second = (study.variables[v] for v in sorted(map(study.index, (finding.variable, finding.other))))
        both_given = (
            first.role == second.role == "therapy" and study[finding.other].states[0] not in finding.other_states
        )
        relation = "were always given together" if both_given else "always changed together"
        return f"{first.title} and {second.title} {relation} in the data, so their effects cannot be told apart."
    state = variable.state_title(variable.index(finding.state))
    if variable.role != "therapy":
        return f"{variable.title} was never {state} in the data, so the effect of that state cannot be estimated."
    subject = f"{variable.title} ({state})" if variable.size > 2 and finding.reason == "never given" else variable.title
    return f"{subject} was {finding.reason} in the data, so its effect cannot be estimated."


def _collect_component(findings: Iterable[Unidentified], finding: Unidentified) -> set[str]:
    """Return the states of `finding.variable` whose contrasts with `finding.state` the finding leaves estimable."""
    if finding.reason != "inseparable":
        return {finding.state}
    key = (finding.variable, finding.other, finding.other_states)
    return {entry.state for entry in findings if (entry.variable, entry.other, entry.other_states) == key}
