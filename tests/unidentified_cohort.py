"""A cohort with one therapy of each unidentified kind, and one that is identified."""

import numpy as np
import pandas as pd
from networks import cohort

from monro.model.forecast.record import Readings
from monro.model.knowledge import Graph
from monro.model.learning.train import train
from monro.model.network import Family, Network, Term
from monro.model.settings import Settings
from monro.model.study import Study
from monro.model.variable import Variable

THERAPIES = ("Drain", "Sedation", "Ventilation", "Mannitol", "Fluids")
STUDY = Study(
    (
        Variable("ICP", ("low", "mid", "high"), role="outcome", jumps="adjacent"),
        *(Variable(name, ("off", "on"), role="therapy") for name in THERAPIES),
    ),
    graph=Graph(required=tuple((name, "ICP") for name in THERAPIES)),
)
NEVER_GIVEN = "Mannitol was never given in the data, so its effect cannot be estimated."
NEVER_STOPPED = "Fluids was never stopped in the data, so its effect cannot be estimated."
INSEPARABLE = "Sedation and Ventilation were always given together in the data, so their effects cannot be told apart."


def draw_observations():
    effects = [Term((p,), np.array([[1, 1, 1, 1], [0.6, 1.5, 0.6, 1.5]])) for p in range(1, len(THERAPIES) + 1)]
    therapy = Family((Term((), np.array([0.05, 0.1])),))
    network = Network(STUDY, (Family((Term((), np.full(4, 0.2)), *effects)), *[therapy] * len(THERAPIES)))
    rows = cohort(network, 30, 48, {"ICP": Readings(1)})
    sedation = rows[rows["variable"] == "Sedation"]
    parts = [
        rows[rows["variable"].isin(["ICP", "Drain", "Sedation"])],
        sedation.assign(variable="Ventilation"),
        sedation.assign(variable="Mannitol", value="off"),
        sedation.assign(variable="Fluids", value="on"),
    ]
    return pd.concat(parts, ignore_index=True)


def train_unidentified_model():
    return train(STUDY, draw_observations(), Settings(graph="keep", tendency="off"))
