"""Three E-steps with one signature: from a network to expected statistics, and to a draw of complete paths."""

import numpy as np

from monro.model.arrays import Bools
from monro.model.inference.evidence import Evidence
from monro.model.inference.feasibility import starting_paths
from monro.model.inference.paths import Paths
from monro.model.inference.statistics import Statistics
from monro.model.inference.sweeper import EXACT, Pass, Sweeper
from monro.model.inference.tables import pack
from monro.model.network import Network
from monro.model.study import Study

_CHEAP = 2e6  # in the units of `cost`: a few hundredths of a second
_WORTH = 2.0  # Gibbs sweeps that one exact pass is worth
_LARGE_COHORT, _SLOW_EVERY = 150, 3


class EStep:
    name: str
    exact = False
    effective_sample_size: float | None = None
    statistics: Statistics  # the latest

    def __init__(self, evidence: Evidence, rng: np.random.Generator, paths: Paths | None = None) -> None:
        self.evidence, self.rng, self.sweeper = evidence, rng, Sweeper(evidence)
        self.paths = paths or starting_paths(self.sweeper, rng)

    @property
    def kind(self) -> type[EStep]:
        """The class that does the inference."""
        return type(self)

    @property
    def has_likelihood(self) -> bool:
        """Whether `Pass.log_likelihood` is the exact log-likelihood of the network."""
        return self.exact

    def __call__(self, network: Network, *, smooth: bool = True, draw: bool = False) -> Pass:
        """`smooth` asks for the statistics, and `draw` for new paths, which a sampler makes in any case."""
        result = self._run(network, smooth, draw)
        self.paths = result.paths
        if smooth:
            self.statistics = result.statistics
        return result

    def _run(self, network: Network, smooth: bool, draw: bool) -> Pass:
        raise NotImplementedError


class Exact(EStep):
    """Forward-backward by uniformization, over the joint states that the evidence leaves open."""

    name = "exact"
    exact = True

    def _run(self, network: Network, smooth: bool, draw: bool) -> Pass:
        tables, everything = pack(network, self.evidence.values), np.ones((1, len(network.families)), bool)
        return self.sweeper.run(tables, self.paths, everything, self.rng, smooth=smooth, draw=draw, tolerance=EXACT)


class Gibbs(EStep):
    """Each variable's path is drawn given the others. The outcome's is also averaged over, which removes its noise."""

    name = "gibbs"
    _turn = 0

    def _run(self, network: Network, smooth: bool, draw: bool) -> Pass:
        tables, blocks = pack(network, self.evidence.values), gibbs_blocks(self.evidence.study)
        return self.sweeper.run(tables, self.paths, blocks, self.rng, smooth=smooth, draw=self._due(blocks))

    def _due(self, blocks: Bools) -> Bools:
        """In a large cohort, a variable that jumps less than once a stay is drawn for only some patients a sweep."""
        patients = len(self.evidence.patients)
        jumps = blocks @ np.bincount(self.paths.variable, minlength=blocks.shape[1])
        slow = (jumps > 0) & (jumps < patients) & (patients >= _LARGE_COHORT)
        slow[-1] = False
        self._turn += 1
        return np.asarray(~slow | ((np.arange(patients)[:, None] + self._turn) % _SLOW_EVERY == 0))


def gibbs_blocks(study: Study) -> Bools:
    """`[block, variable]`: each variable with its tendency, which would hardly move apart from it; the outcome last."""
    leaders = sorted((v for v in study.variables if not v.tendency_of), key=lambda v: v is study.outcome)
    return np.array([[leader.name in (v.name, v.tendency_of) for v in study.variables] for leader in leaders])


def cost(evidence: Evidence, block: Bools) -> float:
    """Roughly the entries of all the matrices in one pass over a block, counted at every mark."""
    marks, sizes = evidence.marks, evidence.layouts.size[evidence.marks.layout]
    states, moves = np.ones(len(sizes)), np.ones(len(sizes))
    for v in np.flatnonzero(block):
        variable, own = evidence.study.variables[v], marks.variable == v
        size = sizes[np.maximum.accumulate(np.where(own, np.arange(len(own)), 0))]
        states *= size
        moves += (size > 1) * len(variable.jump_pairs) / variable.size
    return float(((states * moves)[:-1] * (np.diff(marks.time) > 0)).sum() + states[marks.first[1:] - 1].sum())


def is_cheap(evidence: Evidence) -> bool:
    """Whether an exact pass takes next to no time."""
    return cost(evidence, np.ones(len(evidence.study.names), bool)) < _CHEAP


def exact_is_better(evidence: Evidence) -> bool:
    blocks = [block for block in gibbs_blocks(evidence.study) if evidence.open[:, block].any()]
    sweep = sum(cost(evidence, block) for block in blocks)
    return cost(evidence, np.ones(len(evidence.study.names), bool)) < max(_CHEAP, _WORTH * sweep)
