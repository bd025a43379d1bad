"""The banded network of the lessons. Every number here is an assumption; docs/demonstration.md lists them.

`physiology.py` takes the rates of the variables other than ICP from here.
"""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from msgspec.structs import replace

from monro.model.files.study_file import builtin_study
from monro.model.network import Family, Initial, Network, Term
from monro.model.study import Study
from monro.model.variable import Variable

ICP, HYPOCAPNIA, MARSHALL = "HVICP", "HosComplEventHypocapnia", "MarshallCTClassification"
DRAINAGE, FEVER, HYPEROSMOLAR = "TILCSFDrainage", "TILFever", "TILHyperosmolarTherapy"
HYPERVENTILATION, MANNITOL, SEDATION = "TILHyperventilation", "TILMannitolDose", "TILSedation"
TENDENCY = Variable("Tendency", ("low", "middle", "high"), "The patient's own tendency", "baseline", tendency_of=ICP)

# Jumps per hour, by (from, to), with every parent in its first state. Jumps not listed never happen.
RATES = {
    ICP: {(0, 1): 0.035, (1, 0): 0.36, (1, 2): 0.07, (2, 1): 0.42, (2, 3): 0.15, (3, 2): 0.3},
    HYPOCAPNIA: {(0, 1): 0.0012, (1, 2): 0.005},
    MARSHALL: {(0, 1): 0.003, (1, 2): 0.0006, (2, 1): 0.004, (2, 3): 0.0008, (3, 4): 0.005, (5, 4): 0.01},
    DRAINAGE: {(0, 1): 0.004, (1, 0): 0.04},
    FEVER: {(0, 1): 0.015, (1, 0): 0.07},
    HYPEROSMOLAR: {(0, 1): 0.006, (1, 0): 0.25},
    HYPERVENTILATION: {(0, 1): 0.003, (1, 0): 0.14},
    MANNITOL: {(0, 1): 0.005, (0, 2): 0.0015, (1, 0): 0.3, (2, 0): 0.25},
    SEDATION: {(0, 1): 0.015, (1, 0): 0.022},
}

# For each state of the parent, the factors on the child's jumps to a later state and to an earlier one.
EFFECTS: dict[tuple[str, str], tuple[Sequence[float], Sequence[float]]] = {
    (TENDENCY.name, ICP): ((1, 2.2, 4), (1, 0.7, 0.45)),
    (HYPOCAPNIA, ICP): ((1, 1.15, 1.3), (1, 0.95, 0.9)),
    (MARSHALL, ICP): ((1, 1.2, 1.8, 2, 1.3, 2), (1, 0.95, 0.8, 0.75, 0.9, 0.75)),
    (DRAINAGE, ICP): ((1, 0.6), (1, 1.4)),
    (FEVER, ICP): ((1, 0.85), (1, 1.1)),
    (HYPEROSMOLAR, ICP): ((1, 0.65), (1, 1.7)),
    (HYPERVENTILATION, ICP): ((1, 0.8), (1, 1.4)),
    (MANNITOL, ICP): ((1, 0.65, 0.5), (1, 1.7, 2.1)),
    (SEDATION, ICP): ((1, 0.7), (1, 1.2)),
    (ICP, HYPOCAPNIA): ((1, 1.3, 1.8, 2.2), (1, 1, 1, 1)),
    (ICP, MARSHALL): ((1, 1.3, 2.5, 4), (1, 0.8, 1, 1.5)),
    (ICP, DRAINAGE): ((1, 3, 10, 16), (1, 0.7, 0.4, 0.3)),
    (ICP, FEVER): ((1, 1.5, 2, 2.5), (1, 0.9, 0.7, 0.6)),
    (ICP, HYPEROSMOLAR): ((1, 4, 20, 35), (1, 0.95, 0.85, 0.8)),
    (ICP, HYPERVENTILATION): ((1, 2.5, 12, 30), (1, 0.8, 0.5, 0.4)),
    (ICP, MANNITOL): ((1, 4, 22, 45), (1, 0.95, 0.85, 0.8)),
    (ICP, SEDATION): ((1, 4, 15, 30), (1, 0.5, 0.2, 0.1)),
    (HYPERVENTILATION, HYPOCAPNIA): ((1, 6), (1, 1)),
    (HYPEROSMOLAR, MANNITOL): ((1, 0.4), (1, 1)),
    (SEDATION, HYPERVENTILATION): ((1, 2.5), (1, 0.6)),
}

# The chance of each state when monitoring begins; for ICP, given the tendency.
ADMISSION: dict[str, Sequence[float] | Sequence[Sequence[float]]] = {
    ICP: ((0.85, 0.11, 0.03, 0.01), (0.65, 0.22, 0.08, 0.05), (0.35, 0.3, 0.18, 0.17)),
    HYPOCAPNIA: (1, 0, 0),
    MARSHALL: (0.05, 0.38, 0.14, 0.06, 0.22, 0.15),
    DRAINAGE: (0.85, 0.15),
    FEVER: (0.9, 0.1),
    HYPEROSMOLAR: (0.93, 0.07),
    HYPERVENTILATION: (0.95, 0.05),
    MANNITOL: (0.93, 0.05, 0.02),
    SEDATION: (0.1, 0.9),
    TENDENCY.name: (0.35, 0.45, 0.2),
}

# P(charted band | true band)
MISREAD = ((0.94, 0.06, 0, 0), (0.17, 0.7, 0.13, 0), (0, 0.18, 0.68, 0.14), (0, 0, 0.14, 0.86))


@cache
def assumed_network() -> Network:
    builtin = builtin_study()
    study = replace(builtin, variables=(*builtin.variables, TENDENCY)).with_edges(EFFECTS)
    families = tuple(_family(study, variable, RATES.get(variable.name, {})) for variable in study.variables)
    initial = tuple(
        Initial((study.index(TENDENCY.name),) if name == ICP else (), np.array(ADMISSION[name], float))
        for name in study.names
    )
    return Network(study, families, initial, {study.index(ICP): np.array(MISREAD)})


def _family(study: Study, variable: Variable, rates: Mapping[tuple[int, int], float]) -> Family:
    rises = np.array([to > origin for origin, to in variable.jump_pairs], bool)
    terms = [Term((), np.array([rates.get(pair, 0.0) for pair in variable.jump_pairs]))]
    for (parent, child), (up, down) in EFFECTS.items():
        if child == variable.name:
            terms.append(Term((study.index(parent),), np.outer(up, rises) + np.outer(down, 1.0 - rises)))
    return Family(tuple(terms))
