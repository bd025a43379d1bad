"""From a study and observations to a model."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from monro.model.errors import InputError
from monro.model.inference.coupling import build_estep
from monro.model.inference.estep import EStep, Exact, Gibbs, exact_is_better
from monro.model.inference.evidence import Evidence, compile_evidence
from monro.model.inference.importance import Importance
from monro.model.learning.admission import with_admission_values_fixed
from monro.model.learning.ascent import Monitor
from monro.model.learning.findings import contradictions, overrides
from monro.model.learning.identifiability import find_unidentified
from monro.model.learning.parameters import Parameters, count_parameters
from monro.model.learning.rounds import Learned, finish, learn
from monro.model.learning.structure import edge_evidence
from monro.model.learning.support import summarise, support
from monro.model.learning.table import check_size, tabulate
from monro.model.learning.uncertainty import tables_with_uncertainty, with_uncertainty
from monro.model.levels.cohort import NumericCohort, prepare_cohort
from monro.model.levels.readings import has_numeric_readings
from monro.model.model import EdgeEvidence, Fit, Model
from monro.model.network import Network
from monro.model.records.observations import Observations
from monro.model.settings import Listener, Settings
from monro.model.study import Study
from monro.model.unidentified import drop_unidentified_contradictions
lazy from monro.model.levels.train import train_levels  # a banded fit need not wait for scipy's import

DEFAULTS = Settings()


def train(
    study: Study, observations: Observations, settings: Settings = DEFAULTS, listener: Listener | None = None
) -> Model:
    """Learn the rates, and unless the settings keep it, the graph. One seed gives one result."""
    return train_on(prepare_training_data(study, observations, settings), settings, listener)


def prepare_training_data(study: Study, observations: Observations, settings: Settings) -> Evidence | NumericCohort:
    """Return a `NumericCohort` if the outcome is to be fitted to its numbers, and otherwise the banded evidence."""
    study = with_admission_values_fixed(study.without_tendencies(), observations)
    if settings.allows_numbers and study.outcome.jump_pairs and has_numeric_readings(study.outcome, observations):
        return prepare_cohort(study, observations)
    return compile_evidence(study, observations)


def get_evidence(data: Evidence | NumericCohort) -> Evidence:
    return data.evidence if isinstance(data, NumericCohort) else data


def train_on(data: Evidence | NumericCohort, settings: Settings = DEFAULTS, listener: Listener | None = None) -> Model:
    _check(get_evidence(data), settings)
    monitor = Monitor(settings.max_iterations, listener)
    if isinstance(data, NumericCohort):
        fit_levels = train_levels  # resolve the lazy import first: a limit misses scipy's BLAS if that loads later
        with threadpool_limits(1):
            return fit_levels(data, settings, monitor)
    with threadpool_limits(1):  # the cores go to patients; threads within a sum would change its rounding
        learned = learn(make_estep(data, settings), settings, monitor)
        if settings.rates == "table":
            network, converged = _as_tables(learned, settings, monitor)
        else:
            network, converged = with_uncertainty(learned), learned.converged
        return _model(network, learned, settings, converged, monitor.iterations)


def _check(evidence: Evidence, settings: Settings) -> None:
    study = evidence.study
    if not evidence.stays.any():
        raise InputError("no patient has rows at two different times, so no rate can be learned. Check the times.")
    if not any(variable.jump_pairs for variable in study.variables):
        raise InputError("no variable of the study can change, so there is no rate to learn.")
    if settings.seed < 0:
        raise InputError("the seed cannot be negative.")
    if settings.rates == "table":
        if study.constraints:
            raise InputError("order constraints act on pooled rates. Use those, or remove the study's constraints.")
        for v in range(len(study.names)):
            check_size(study, v, study.parents(v))


def make_estep(evidence: Evidence, settings: Settings) -> EStep:
    method = settings.method if settings.method != "auto" else "exact" if exact_is_better(evidence) else "gibbs"
    kinds: dict[str, type[EStep]] = {kind.name: kind for kind in (Exact, Gibbs, Importance)}
    return build_estep(kinds[method], evidence, np.random.default_rng(settings.seed))


def _as_tables(learned: Learned, settings: Settings, monitor: Monitor) -> tuple[Network, bool]:
    """Go on from the pooled rates, with every configuration free."""
    pooled, monitor.stage = learned.parameters, "Fitting the full tables"
    tables = tuple(tabulate(family, learned.survey.statistics) for family in pooled.families)
    fitted, converged = finish(Parameters(tables, pooled.starts, pooled.misreadings), learned.estep, monitor, settings)
    return tables_with_uncertainty(fitted, learned.estep.statistics, learned), converged and learned.converged


def _model(network: Network, learned: Learned, settings: Settings, converged: bool, iterations: int) -> Model:
    estep, names, families = learned.estep, network.study.names, learned.parameters.families
    edges = [(names[parent], names[v]) for v, family in enumerate(families) for parent in family.parents]
    network = replace(network, study=network.study.with_edges(edges))
    last = estep(network, draw=True) if estep.exact else None
    statistics = last.statistics if last else learned.survey.statistics
    parameter_count = count_parameters(learned.parameters, estep.evidence, settings.rates == "table")
    fit = Fit(
        settings=settings,
        cohort=summarise(estep.evidence, estep.paths),
        method=estep.name,
        converged=bool(converged),
        iterations=iterations,
        log_likelihood=float(last.log_likelihood[:, 1].sum()) if last and estep.has_likelihood else None,
        effective_sample_size=estep.effective_sample_size,
        edges=tuple(
            EdgeEvidence(names[parent], names[family.variable], round(strength, 2))
            for family in families
            for parent, strength in edge_evidence(family.scopes, learned.survey.marginal(family.variable)).items()
        ),
        overrides=tuple(override for family in families for override in overrides(family)),
        contradictions=tuple(contradictions(network, statistics)),
        unidentified=find_unidentified(estep.evidence, estep.paths),
        parameters=parameter_count,
    )
    changing = [family for family in families if family.values.size]
    supports = {f.variable: support(estep.evidence, statistics, estep.paths, f.variable, f.parents) for f in changing}
    return drop_unidentified_contradictions(Model(network, "learned", support=supports, fit=fit))
