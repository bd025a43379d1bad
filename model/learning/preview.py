"""What an edit to the graph would do, at once: from a cohort's stored statistics, with no E-step."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

import numpy as np
from msgspec.structs import replace as revised

from monro.model.errors import InputError
from monro.model.inference.statistics import Statistics
from monro.model.learning.marginal import Marginal
from monro.model.learning.prior import Prior
from monro.model.learning.regression import Regression
from monro.model.learning.structure import Terms, edge_evidence, with_parents
from monro.model.model import EdgeEvidence, Model
from monro.model.network import Family, Network
from monro.model.study import Study
lazy from monro.model.levels.preview import LevelPreviewer


@dataclass(frozen=True, eq=False)
class Preview:
    network: Network  # the edited families are refitted, and have no uncertainty
    log_bayes_factor: float  # of the edited graph against the model's
    edges: tuple[EdgeEvidence, ...]  # for every possible edge, given the edited graph


def format_statistics(statistics: Statistics, marginals: list[Marginal]) -> bytes:
    """A NumPy archive. It is as fine-grained as the rows, so it stays with the cohort."""
    arrays = dict(vars(statistics))
    for v, marginal in enumerate(marginals):
        wide = marginal.wide
        arrays[f"scopes{v}"] = np.array([np.isin(range(len(marginals)), scope) for scope in wide.scopes])
        arrays |= {f"values{v}": wide.values, f"centre{v}": wide.prior.centre}
        arrays |= {f"gradients{v}": marginal.gradients, f"information{v}": marginal.information}
    archive = BytesIO()
    np.savez(archive, allow_pickle=False, **arrays)
    return archive.getvalue()


class _BandedPreviewer:
    """Reads the archive of `format_statistics`."""

    def __init__(self, study: Study, archive: Mapping[str, Any]) -> None:
        self.study, self.archive = study, archive
        self.totals = Statistics(*(archive[name] for name in Statistics.__dataclass_fields__))

    def get_marginal(self, v: int) -> Marginal:
        archive = self.archive
        scopes = tuple(tuple(np.flatnonzero(row).tolist()) for row in archive[f"scopes{v}"])
        wide = Regression(self.study, v, archive[f"values{v}"], scopes, Prior(float(archive[f"centre{v}"])))
        return Marginal(wide, archive[f"gradients{v}"], archive[f"information{v}"])

    def refit_family(self, v: int, terms: Terms) -> Family:
        return self.get_marginal(v).wide.with_scopes(terms).maximised(self.totals)[0].family()


def preview(model: Model, statistics: bytes, study: Study) -> Preview:
    """`study` is the model's, with other edges or constraints, or with fewer variables."""
    _check_variables(model.study, study)
    whole, names = revised(model.study, constraints=study.constraints), model.study.names
    kept = [whole.index(name) for name in study.names]
    archive = np.load(BytesIO(statistics))
    previewer = LevelPreviewer(model, whole, archive) if model.levels else _BandedPreviewer(whole, archive)
    families, gain, edges = [], 0.0, []
    for new, v in enumerate(kept):
        marginal: Marginal[Any] = previewer.get_marginal(v)
        family = model.network.families[v]
        before = with_parents(((),), family.parents) if model.levels else pooled_terms(family)
        after = with_parents(before, (kept[parent] for parent in study.parents(new)))
        if after != before or _constraints(study, names[v]) != _constraints(model.study, names[v]):
            family = previewer.refit_family(v, after)
            gain += marginal.log_evidence(after) - marginal.log_evidence(before)
        terms = (replace(term, parents=tuple(map(kept.index, term.parents))) for term in family.terms)
        families.append(Family(tuple(terms)))
        strengths = edge_evidence(after, marginal).items()
        edges += [EdgeEvidence(names[p], names[v], round(strength, 2)) for p, strength in strengths if p in kept]
    misread = {kept.index(v): table for v, table in model.network.misread.items() if v in kept}
    initial = model.network.initial if study.names == names else None
    return Preview(Network(study, tuple(families), initial, misread), gain, tuple(edges))


def pooled_terms(family: Family) -> Terms:
    """A family's terms; for a full table, the main effects that stand in for it."""
    scopes = tuple(term.parents for term in family.terms)
    return with_parents(scopes if () in scopes else ((),), family.parents)


def _constraints(study: Study, child: str) -> list[object]:
    return [constraint for constraint in study.constraints if constraint.child == child]


def _check_variables(fitted: Study, edited: Study) -> None:
    for variable in edited.variables:
        known = fitted[variable.name] if variable.name in fitted.names else None
        if not known or (known.states, known.jump_pairs) != (variable.states, variable.jump_pairs):
            raise InputError(f"{variable.title} was not in the fit as it is now, so only a refit can show its effect.")
