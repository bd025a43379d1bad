"""A known nine-variable network: the truth that fitted models are scored against.

It shares no code with the product. Its rates are invented, and are per hour.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse

STATES = {
    "HVICP": ["<=15", "15-20", "20-25", ">25"],
    "HosComplEventHypocapnia": ["0", "1", "2"],
    "MarshallCTClassification": ["1", "2", "3", "4", "5", "6"],
    "TILCSFDrainage": ["0", "1"],
    "TILFever": ["0", "1"],
    "TILHyperosmolarTherapy": ["0", "1"],
    "TILHyperventilation": ["0", "1"],
    "TILMannitolDose": ["0", "0-2", ">2"],
    "TILSedation": ["0", "1"],
}
NAMES = list(STATES)
ICP, HYPOCAPNIA, MARSHALL, DRAIN, FEVER, OSMOLAR, VENT, MANNITOL, SEDATION = range(9)
THERAPIES = range(DRAIN, SEDATION + 1)
SHAPE = tuple(len(states) for states in STATES.values())
JOINT = np.array(list(product(*map(range, SHAPE))))  # [joint state, variable]
STRIDE = np.array([int(np.prod(SHAPE[v + 1 :])) for v in range(len(SHAPE))])

_BASE = {
    ICP: {(0, 1): 0.09, (1, 0): 0.24, (1, 2): 0.14, (2, 1): 0.32, (2, 3): 0.17, (3, 2): 0.22},
    HYPOCAPNIA: {(0, 1): 0.0008, (1, 2): 0.004},
    MARSHALL: {
        (0, 1): 0.002, (1, 2): 0.0008, (1, 5): 0.0005, (2, 1): 0.003, (2, 3): 0.001,
        (2, 5): 0.001, (3, 2): 0.003, (3, 4): 0.004, (5, 4): 0.008,
    },
    DRAIN: {(0, 1): 0.003, (1, 0): 0.025},
    FEVER: {(0, 1): 0.02, (1, 0): 0.05},
    OSMOLAR: {(0, 1): 0.008, (1, 0): 0.2},
    VENT: {(0, 1): 0.004, (1, 0): 0.08},
    MANNITOL: {(0, 1): 0.004, (0, 2): 0.001, (1, 0): 0.22, (1, 2): 0.02, (2, 0): 0.16},
    SEDATION: {(0, 1): 0.02, (1, 0): 0.014},
}  # fmt: skip

# (parent, child): per state of the parent, the log rate ratio of the child's upward
# jumps, and the share of it that downward jumps get with the opposite sign.
_EFFECTS = {
    (HYPOCAPNIA, ICP): ([0, 0.2, 0.35], 0.5),
    (MARSHALL, ICP): ([-0.4, 0, 0.4, 0.55, 0.15, 0.5], 0.5),
    (DRAIN, ICP): ([0, -0.5], 0.8),
    (FEVER, ICP): ([0, -0.25], 0.5),
    (OSMOLAR, ICP): ([0, -0.5], 1.2),
    (VENT, ICP): ([0, -0.35], 1.0),
    (MANNITOL, ICP): ([0, -0.4, -0.7], 1.2),
    (SEDATION, ICP): ([0, -0.4], 0.5),
    (ICP, HYPOCAPNIA): ([0, 0.4, 0.9, 1.3], 0),
    (ICP, MARSHALL): ([0, 0.4, 1.0, 1.6], 0),
    (ICP, DRAIN): ([0, 0.9, 1.9, 2.5], 0.4),
    (ICP, FEVER): ([0, 0.3, 0.6, 0.8], 0.3),
    (ICP, OSMOLAR): ([0, 1.2, 2.9, 3.8], 0.1),
    (ICP, VENT): ([0, 1.0, 2.2, 3.0], 0.3),
    (ICP, MANNITOL): ([0, 1.2, 3.0, 3.9], 0.1),
    (ICP, SEDATION): ([0, 1.0, 2.2, 3.0], 0.6),
}
_ADMISSION = {
    ICP: [0.62, 0.2, 0.1, 0.08],
    HYPOCAPNIA: [1, 0, 0],
    MARSHALL: [0.04, 0.36, 0.12, 0.03, 0.25, 0.2],
    DRAIN: [0.88, 0.12],
    FEVER: [0.85, 0.15],
    OSMOLAR: [0.9, 0.1],
    VENT: [0.92, 0.08],
    MANNITOL: [0.92, 0.06, 0.02],
    SEDATION: [0.08, 0.92],
}


@dataclass(frozen=True)
class Network:
    """A network, flattened: `rates[joint state, variable, next state]`."""

    rates: np.ndarray
    edges: frozenset[tuple[int, int]]

    def generator(self) -> sparse.csr_array:
        """The amalgamated generator over all joint states."""
        s, v, to = np.nonzero(self.rates)
        target = s + (to - JOINT[s, v]) * STRIDE[v]
        jumps = sparse.csr_array((self.rates[s, v, to], (s, target)), shape=(len(JOINT),) * 2)
        return (jumps - sparse.diags_array(jumps.sum(axis=1))).tocsr()

    def table(self) -> pd.DataFrame:
        """The rates table of formats.md."""
        parts = []
        for v, name in enumerate(NAMES):
            parents = sorted(p for p, child in self.edges if child == v)
            others = [u for u in range(len(NAMES)) if u != v and u not in parents]
            rows = np.flatnonzero((JOINT[:, others] == 0).all(axis=1))
            for to, label in enumerate(STATES[name]):
                s = rows[JOINT[rows, v] != to]
                part = {"variable": name, "from": _labels(v, s), "to": label}
                part["rate"] = self.rates[s, v, to]
                parts.append(pd.DataFrame(part | {NAMES[p]: _labels(p, s) for p in parents}))
        return pd.concat(parts, ignore_index=True)


def _labels(variable: int, joint_states: np.ndarray) -> np.ndarray:
    return np.array(STATES[NAMES[variable]])[JOINT[joint_states, variable]]


def draw(seed: int) -> Network:
    """A network with the 16 required edges, four more between therapies, and interactions."""
    rng = np.random.default_rng(seed)
    effects = {edge: (np.array(ratios) * rng.uniform(0.75, 1.25), down) for edge, (ratios, down) in _EFFECTS.items()}
    pairs = [(p, c) for p in THERAPIES for c in THERAPIES if p != c]
    for k in rng.choice(len(pairs), 4, replace=False):
        parent, _ = pairs[k]
        effects[pairs[k]] = (np.minimum(np.arange(SHAPE[parent]), 1) * rng.choice([-0.8, 0.8]), 0.5)

    rates = np.zeros((len(JOINT), len(NAMES), max(SHAPE)))
    for v, jumps in _BASE.items():
        for (i, j), base in jumps.items():
            log_rate = np.full(len(JOINT), np.log(base) + rng.normal(0, 0.15))
            for (parent, child), (ratios, down) in effects.items():
                if child == v:
                    log_rate += ratios[JOINT[:, parent]] * (1 if j > i else -down)
            if v == ICP:  # the truth is not log-linear: two therapies together do less than their sum
                both = (JOINT[:, OSMOLAR] > 0) & (JOINT[:, MANNITOL] > 0)
                log_rate += both * (0.3 if j > i else -0.3)
            here = JOINT[:, v] == i
            rates[here, v, j] = np.exp(log_rate[here])
    return Network(rates, frozenset(effects))


def admit(rng: np.random.Generator) -> int:
    """A patient's joint state at hour 0."""
    return sum(rng.choice(SHAPE[v], p=p) * STRIDE[v] for v, p in _ADMISSION.items())


def read(path: str) -> Network:
    """A network from a rates table. Rows that it lacks are rates of zero."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    rates = np.zeros((len(JOINT), len(NAMES), max(SHAPE)))
    edges = set()
    for name, rows in table.groupby("variable"):
        v = NAMES.index(name)
        parents = [p for p, n in enumerate(NAMES) if n in rows and (rows[n] != "").any()]
        edges |= {(p, v) for p in parents}
        columns = [(NAMES[p], p) for p in parents] + [("from", v), ("to", v)]
        if rows.duplicated([c for c, _ in columns]).any():
            raise ValueError(f"{name} has repeated rows, or a parent that is not one of the nine variables")
        index = tuple(rows[c].map(STATES[NAMES[u]].index).to_numpy() for c, u in columns)
        cim = np.zeros([SHAPE[u] for _, u in columns])
        cim[index] = np.maximum(rows["rate"].astype(float), 0)
        rates[:, v, : SHAPE[v]] = cim[tuple(JOINT[:, u] for u in [*parents, v])]
    return Network(rates, frozenset(edges))
