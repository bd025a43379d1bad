"""EM with Nesterov's momentum, which pays where plain EM crawls: misreading, daily answers and hidden classes."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from monro.model.arrays import Floats
from monro.model.inference.estep import EStep
from monro.model.inference.statistics import Statistics
from monro.model.learning.parameters import Parameters
from monro.model.learning.regression import Regression
from monro.model.learning.table import Table
from monro.model.settings import Listener, Progress

_LONGEST_LEAP = 0.5  # of any log parameter, by momentum
_MOMENTUM_QUIET, _MOMENTUM_AFAR, _MOMENTUM_NEARBY = 0.9, 0.8, 0.4
_FEW_JUMPS = 30


@dataclass
class Monitor:
    """Counts E-steps against the limit, and reports each."""

    limit: int
    listener: Listener | None = None
    stage: str = ""
    iterations: int = 0

    @property
    def spent(self) -> bool:
        return self.iterations >= self.limit

    def tick(self, squared_change: float | None = None) -> None:
        self.iterations += 1
        if self.listener:
            self.listener(
                Progress(self.stage, self.iterations, None if squared_change is None else squared_change**0.5)
            )


def climb[Rates: (Regression, Table)](
    start: Parameters[Rates], estep: EStep, monitor: Monitor, tolerance: float
) -> tuple[Parameters[Rates], bool]:
    """With an exact E-step, go on until the squared length of a step is under the tolerance; say whether it was."""
    reached, ahead, run, height = start, start, 0, -np.inf
    while not monitor.spent:
        expected = estep(ahead.network())
        earlier_height, height = height, float(expected.log_likelihood.sum()) + ahead.log_prior()
        earlier, (reached, length) = reached, ahead.maximised(expected.statistics)
        monitor.tick(length)
        if length < tolerance and abs(height - earlier_height) < 20 * tolerance:
            return reached, True
        run = run + 1 if height >= earlier_height else 0  # the momentum overshot
        ahead = _leap(reached, earlier.vector, max(run - 1, 0) / (run + 2))
    return reached, False


def wander[Rates: (Regression, Table)](
    start: Parameters[Rates], estep: EStep, monitor: Monitor, steps: int, afar: Collection[int] = ()
) -> Parameters[Rates]:
    """With a sampled E-step, take so many steps, and average the last third."""
    reached, ahead, visited = start, start, [start.vector]
    while len(visited) <= steps and not monitor.spent:
        statistics = estep(ahead.network()).statistics
        if len(visited) == 1:
            most = _most_momentum(start, statistics, afar)
        reached, length = ahead.maximised(statistics)
        monitor.tick(length)
        ahead = _leap(reached, visited[-1], np.minimum((len(visited) - 1) / (len(visited) + 1), most))
        visited.append(reached.vector)
    return reached.with_vector(np.mean(visited[len(visited) * 2 // 3 :], axis=0))


def _most_momentum[Rates: (Regression, Table)](
    start: Parameters[Rates], statistics: Statistics, afar: Collection[int]
) -> Floats:
    """Momentum amplifies noise, so it is eased off except for the variables that start `afar` from the mode, and for
    the outcome's rates and misreading, which pull each other along slowly, and whose statistics Gibbs keeps quiet.

    A rare jump gets little: noise would carry its rate up to where the likelihood is flat, and nothing brings it back.
    """
    study = start.study
    outcome = study.index(study.outcome.name)
    misread = any(table.variable == outcome and not table.absent for table in start.misreadings)
    momenta = dict.fromkeys(afar, _MOMENTUM_AFAR) | ({outcome: _MOMENTUM_QUIET} if misread else {})
    most = [np.full(part.values.shape, momenta.get(part.variable, _MOMENTUM_NEARBY)) for part in start.parts]
    for v in set(range(len(start.families))) - {outcome}:
        jumps = statistics.family(study, v, ()).jumps.sum(axis=0)
        most[v] = np.minimum(most[v], jumps / (jumps + _FEW_JUMPS))
    return np.concatenate(most, axis=None)


def _leap[Rates: (Regression, Table)](
    reached: Parameters[Rates], earlier: Floats, momentum: float | Floats
) -> Parameters[Rates]:
    vector = reached.vector
    moved = reached.with_vector(vector + np.clip(momentum * (vector - earlier), -_LONGEST_LEAP, _LONGEST_LEAP))
    return moved.with_parts([part.clip_to_bounds() for part in moved.parts])
