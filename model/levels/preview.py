"""What an edit to the graph would do to a model of numbers, from a stored quadratic approximation of its likelihood."""

from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO

import numpy as np

from monro.model.arrays import Floats
from monro.model.learning.constraints import project
from monro.model.learning.marginal import Marginal
from monro.model.learning.structure import Terms
from monro.model.levels.edges import BlockFamily
from monro.model.levels.model import LevelModel, list_block_shapes
from monro.model.levels.priors import build_prior, list_constraint_rows
from monro.model.levels.summary import index_runs, summarize_family
from monro.model.model import Model
from monro.model.network import Family
from monro.model.study import Study


def add_absent_edges(model: LevelModel) -> LevelModel:
    """Return the model with a block of zeros for every edge that it lacks."""
    shapes = list_block_shapes(model.study, model.design).items()
    parameters = {block: model.parameters.get(block, np.zeros(shape)) for block, shape in shapes}
    return replace(model, parameters=parameters, loadings=None)


def format_marginals(marginals: list[Marginal[BlockFamily]]) -> bytes:
    arrays = {f"gradients{v}": marginal.gradients for v, marginal in enumerate(marginals)}
    arrays |= {f"information{v}": marginal.information for v, marginal in enumerate(marginals)}
    archive = BytesIO()
    np.savez(archive, allow_pickle=False, **arrays)
    return archive.getvalue()


class LevelPreviewer:
    """`study` is the model's with the edited constraints, and `archive` has the arrays of `format_marginals`."""

    def __init__(self, model: Model, study: Study, archive: Mapping[str, Floats]) -> None:
        assert model.levels and model.fit
        self.archive, self.runs = archive, index_runs(study, model.fit.cohort.runs)
        self.wide = add_absent_edges(replace(model.levels, study=study))
        self.prior = build_prior(self.wide, model.fit.cohort.typical_stay)

    def get_marginal(self, v: int) -> Marginal[BlockFamily]:
        family = BlockFamily(self.wide, v, self.prior)
        return Marginal(family, self.archive[f"gradients{v}"], self.archive[f"information{v}"])

    def refit_family(self, v: int, terms: Terms) -> Family:
        """Return the banded rates of `v` after one Newton step to the mode under `terms`."""
        marginal = self.get_marginal(v)
        family, indices = marginal.wide, marginal.wide.places(terms)
        curvature = (marginal.information + family.usual_precision)[np.ix_(indices, indices)]
        pull = marginal.gradients.mean(axis=0) + marginal.information @ (family.values - family.centre)
        mode = family.centre[indices] + np.linalg.solve(curvature, pull[indices])
        rows = [row[family.indices[indices]] for _, _, row in list_constraint_rows(self.wide)]
        vector = self.wide.vector.copy()
        vector[family.indices[indices]] = project(mode, curvature, np.array([row for row in rows if row.any()]))
        blocks = [b for b in self.wide.parameters if b.variable != v or b.parent < 0 or (b.parent,) in terms]
        return summarize_family(self.wide.with_vector(vector).select_blocks(blocks), v, self.runs)
