"""Structural EM, in rounds: fit the rates, survey the likelihood around them, then revise the model's shape."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from monro.model.inference.compiled import in_parallel
from monro.model.inference.coupling import build_estep
from monro.model.inference.estep import EStep
from monro.model.inference.evidence import compile_evidence
from monro.model.inference.feasibility import calm_network
from monro.model.learning.ascent import Monitor, climb, wander
from monro.model.learning.information import Survey, survey
from monro.model.learning.initial import choose_starts
from monro.model.learning.newton import Newton
from monro.model.learning.parameters import Parameters, blank_parameters
from monro.model.learning.regression import Regression
from monro.model.learning.structure import choose_terms, widened
from monro.model.learning.table import Table
from monro.model.learning.tendency import wanting_a_class, with_another_class, with_classes_in_order
from monro.model.settings import Settings

_ROUNDS = 16
_MANY_STEPS, _FEW_STEPS = 18, 8  # of a sampler, before a survey
_DRAWS, _MOST_DRAWS = 12.0, 96  # of a sampler's survey
_EXACT_DRAWS = 20_000  # patients' paths in a survey with the exact E-step
# Squared steps of an exact EM: within rounds; at the end, for each parameter; and at the end without a prior.
_ROUGH, _FINE, _FINEST = 5e-2, 5e-5, 1e-8
_LOYALTY = 0.6  # log Bayes factor for the present shape, for each revision so far: close calls must end
_STEADY = 0.25  # the Monte Carlo variance allowed in a sampled fit, as a share of the posterior's


@dataclass(frozen=True, eq=False)
class Learned:
    parameters: Parameters[Regression]
    survey: Survey  # of parameters with the same terms, close by
    estep: EStep
    converged: bool


def learn(estep: EStep, settings: Settings, monitor: Monitor) -> Learned:
    blank = blank_parameters(estep.evidence, settings.prior == "none")
    crude, _ = blank.maximised(estep(calm_network(estep.evidence)).statistics)
    parameters, draws, revisions = replace(crude, misreadings=blank.misreadings), _DRAWS, 0
    afar: Collection[int] = range(len(parameters.families))
    for rounds_left in reversed(range(_ROUNDS)):
        found = settle_and_survey(parameters, estep, monitor, afar, draws)
        if monitor.spent or not rounds_left:
            break
        parameters = _revised(found, settings, _LOYALTY * revisions)
        outcome = wanting_a_class(found.parameters, found.heterogeneity) if settings.tendency == "auto" else None
        if outcome is not None and parameters.families[outcome].parents == found.parameters.families[outcome].parents:
            parameters = with_another_class(found.parameters, outcome)
            estep, revisions = _for_study(estep, parameters), 0
            afar = (outcome, *(v for v, variable in enumerate(parameters.study.variables) if variable.tendency_of))
            continue
        newton = Newton(found.parameters, found)
        parameters = replace(parameters, misreadings=newton.misreadings())
        if _shape(parameters) != _shape(found.parameters):
            parameters, revisions = _where_unchanged(parameters, newton.stepped()), revisions + 1
        else:
            newton = Newton(parameters, found)
            parameters = newton.stepped()
            if estep.exact:
                parameters, converged = finish(parameters, estep, monitor, settings)
                return Learned(parameters, found, estep, converged)
            if (converged := newton.near and newton.noise < _STEADY) or draws == _MOST_DRAWS:
                return Learned(parameters, found, estep, converged)
        if newton.noise > _STEADY / 2:
            draws = min(draws * (2 if newton.noise > _STEADY else 1.5), _MOST_DRAWS)
        afar = ()
    return Learned(found.parameters, found, estep, False)


def settle_and_survey(
    start: Parameters[Regression], estep: EStep, monitor: Monitor, afar: Collection[int], draws: float
) -> Survey:
    """`afar` and `draws` are for a sampler. An exact E-step goes by a tolerance, and its draws are independent."""
    monitor.stage = "Fitting the rates"
    steps = _MANY_STEPS if afar or any(not table.absent for table in start.misreadings) else _FEW_STEPS
    reached = climb(start, estep, monitor, _ROUGH)[0] if estep.exact else wander(start, estep, monitor, steps, afar)
    parameters = with_classes_in_order(reached)
    monitor.stage = "Weighing the evidence"
    wide = replace(parameters, families=tuple(widened(family, estep.statistics) for family in parameters.families))
    if not estep.evidence.open.any():
        draws = 2
    elif estep.exact:
        draws = min(max(_EXACT_DRAWS / len(estep.evidence.patients), 8), 48)
    else:  # the variance within patients needs many paths, however few the patients
        draws = max(draws, min(_EXACT_DRAWS / 4 / len(estep.evidence.patients), 36))
    draws = min(draws, monitor.limit - monitor.iterations)
    return survey(parameters, wide, estep, monitor, 2 * max(round(draws / 2), 1))


def finish[Rates: (Regression, Table)](
    start: Parameters[Rates], estep: EStep, monitor: Monitor, settings: Settings
) -> tuple[Parameters[Rates], bool]:
    """Go all the way to the mode, with the model's shape fixed."""
    if estep.exact:
        return climb(start, estep, monitor, _FINEST if settings.prior == "none" else _FINE * len(start.vector))
    return wander(start, estep, monitor, _MOST_DRAWS), not monitor.spent


def _for_study(estep: EStep, parameters: Parameters[Regression]) -> EStep:
    """The E-step for a study that has gained a hidden variable or class, going on from the same paths."""
    initial = estep.paths.initial
    paths = estep.paths._replace(initial=np.pad(initial, [(0, 0), (0, len(parameters.families) - initial.shape[1])]))
    return build_estep(estep.kind, compile_evidence(parameters.study, estep.evidence.observations), estep.rng, paths)


def _revised(found: Survey, settings: Settings, loyalty: float) -> Parameters[Regression]:
    """With the terms, and the widths of priors, that the survey favours."""

    def revised(v: int) -> Regression:
        family, marginal = found.parameters.families[v], found.marginal(v)
        terms = choose_terms(family.scopes, marginal, settings, loyalty)
        fitted = replace(family.with_scopes(terms), prior=marginal.best_prior(terms))
        return fitted if terms == family.scopes else fitted.maximised(found.statistics)[0]

    families = tuple(in_parallel(revised, range(len(found.families))))
    return replace(
        found.parameters, families=families, starts=choose_starts(found.parameters, found.statistics, loyalty)
    )


def _where_unchanged(revised: Parameters[Regression], stepped: Parameters[Regression]) -> Parameters[Regression]:
    """The revised parameters, with the values of a Newton step in the parts that kept their shape."""
    kept = [a == b for a, b in zip(_shape(revised), _shape(stepped), strict=True)]
    parts = zip(revised.parts, stepped.parts, kept, strict=True)
    return revised.with_parts([part.with_values(moved.values) if same else part for part, moved, same in parts])


def _shape(parameters: Parameters[Regression]) -> list[object]:
    """Part by part."""
    terms, firsts = [f.scopes for f in parameters.families], [start.parents for start in parameters.starts]
    return [*terms, *firsts, *(misreading.absent for misreading in parameters.misreadings)]
