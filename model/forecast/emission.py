"""The link between a banded variable's hidden state and its readings."""

import numpy as np

from monro.model.arrays import Floats
from monro.model.forecast.threshold import Threshold
from monro.model.network import Network


def get_emission_matrix(network: Network, variable: int) -> Floats:
    """Return P(read | true) as `[true, read]`: the identity for a variable without misreading."""
    return network.misread.get(variable, np.eye(network.study.shape[variable]))


def compute_exceedance_by_state(network: Network, variable: int, threshold: Threshold) -> Floats:
    """Return P(a reading is above `threshold`) for each true state. Every banded forecast averages this vector."""
    return np.asarray(get_emission_matrix(network, variable)[:, threshold.state :].sum(axis=1))


def get_reading_likelihood(network: Network, recorded: int, state: int) -> tuple[int, Floats]:
    """Return the network variable that a reading informs, and the reading's likelihood for each of its states.

    `recorded` indexes `Study.recorded`, in which the measurements of hidden variables follow the network's variables.
    """
    study = network.study
    if recorded < len(study.variables):
        return recorded, get_emission_matrix(network, recorded)[:, state]
    name = study.recorded.names[recorded]
    hidden = next(variable for variable in study.hidden if any(m.name == name for m in variable.measurements))
    return study.index(hidden.name), network.measured[name][:, state]
