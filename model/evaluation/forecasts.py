"""Forecasts of the outcome's later readings, each from what was known at an earlier one."""

import numpy as np
import pandas as pd

from monro.model.arrays import Floats
from monro.model.forecast.exceedance import predict_exceedance
from monro.model.forecast.threshold import build_edge_threshold
from monro.model.model import Model
from monro.model.records.observations import Observations


def predict_bands(
    model: Model, observations: Observations, readings: pd.DataFrame, pairs: pd.DataFrame, name: str
) -> Floats:
    """Return the probabilities `[pair, state]` of the reading of the variable `name` at each pair's target."""
    variable = model.study[name]
    requests = readings[["patient", "time"]].iloc[pairs["origin"]].reset_index(drop=True)
    requests = requests.assign(
        horizon=pairs["ahead"].to_numpy(), plan=0, exact=readings["exact"].to_numpy()[pairs["target"]]
    )
    edges = [build_edge_threshold(variable, state) for state in range(1, variable.size)]
    exceedance = predict_exceedance(model, observations, requests, edges, [()], model.study.index(name))
    return np.asarray(-np.diff(exceedance, prepend=1, append=0)).clip(0)
