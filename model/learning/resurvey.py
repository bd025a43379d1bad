"""The statistics of a cohort under a model that was fitted to it, for previews of edits."""

from dataclasses import replace

from threadpoolctl import threadpool_limits

from monro.model.inference.evidence import compile_evidence
from monro.model.learning.ascent import Monitor
from monro.model.learning.parameters import blank_parameters, blank_start
from monro.model.learning.preview import format_statistics, pooled_terms
from monro.model.learning.rounds import settle_and_survey
from monro.model.learning.train import DEFAULTS, make_estep
from monro.model.levels.cohort import prepare_cohort
from monro.model.levels.fit import LevelFit
from monro.model.levels.preview import add_absent_edges, format_marginals
from monro.model.model import Model
from monro.model.records.observations import Observations

_BURN_IN = 4


def cohort_statistics(model: Model, observations: Observations) -> bytes:
    """What `preview` reads."""
    if model.levels:
        cohort, monitor = prepare_cohort(model.study, observations), Monitor(DEFAULTS.max_iterations)
        with threadpool_limits(1):
            return format_marginals(
                LevelFit(cohort, add_absent_edges(model.levels), DEFAULTS, monitor).estimate_information().marginals
            )
    network, evidence = model.network, compile_evidence(model.study, observations)
    blank = blank_parameters(evidence, flat=False)
    families = [
        own.with_scopes(pooled_terms(given)) for own, given in zip(blank.families, network.families, strict=True)
    ]
    starts = [blank_start(model.study, v, initial.parents, False) for v, initial in enumerate(network.initial or ())]
    blank = replace(blank, families=tuple(families), starts=tuple(starts) or blank.starts)
    with threadpool_limits(1):
        estep = make_estep(evidence, DEFAULTS)
        for _ in range(1 if estep.exact else _BURN_IN):
            estep(network)
        found = settle_and_survey(blank.maximised(estep.statistics)[0], estep, Monitor(DEFAULTS.max_iterations), (), 20)
        return format_statistics(found.statistics, [found.marginal(v) for v in range(len(families))])
