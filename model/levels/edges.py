"""A variable's blocks as the `Marginal` that the graph search of banded fits reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.learning.design import Scope
from monro.model.levels.model import Block, LevelModel
from monro.model.levels.priors import NormalPrior
from monro.model.study import Study


def group_blocks(model: LevelModel, child: int) -> dict[Scope, list[Block]]:
    """Return a variable's blocks by term. The outcome's base term has all that is neither a rate nor an effect."""
    if child == model.outcome:
        base = [block for block in model.parameters if block.kind not in ("effect", "rate", "initial")]
    else:
        base = [block for block in model.parameters if block == Block("rate", child)]
    return {(): base} | {(parent,): [model.get_edge_block(parent, child)] for parent in model.get_parents(child)}


@dataclass(frozen=True, eq=False)
class BlockFamily:
    """All the terms that one variable may have, as the `TermFamily` of a `Marginal`."""

    model: LevelModel
    variable: int
    prior: NormalPrior  # of the whole model

    @property
    def study(self) -> Study:
        return self.model.study

    @cached_property
    def _term_indices(self) -> dict[Scope, Ints]:
        return {
            scope: self.model.get_indices(blocks) for scope, blocks in group_blocks(self.model, self.variable).items()
        }

    @cached_property
    def indices(self) -> Ints:
        """Of its parameters in the model's vector."""
        return np.concatenate(list(self._term_indices.values()))

    @property
    def scopes(self) -> tuple[Scope, ...]:
        return tuple(self._term_indices)

    @property
    def parents(self) -> tuple[int, ...]:
        return self.model.get_parents(self.variable)

    @property
    def values(self) -> Floats:
        return self.model.vector[self.indices]

    @property
    def centre(self) -> Floats:
        return self.prior.mean[self.indices]

    @property
    def usual_precision(self) -> Floats:
        return np.asarray(self.prior.precision[np.ix_(self.indices, self.indices)])

    def places(self, scopes: tuple[Scope, ...]) -> Ints:
        """Return the indices of these terms in `values`."""
        term_indices = [self._term_indices.get(scope, np.zeros(0, int)) for scope in scopes]
        return np.flatnonzero(np.isin(self.indices, np.concatenate(term_indices)))
