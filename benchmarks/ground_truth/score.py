#!/usr/bin/env python3
"""Score a fitted rates table against the true one; prints JSON. Errors are in percentage points.

forecast_error   mean |fitted - true| of P(ICP > 20 in 6 h), over the states that patients occupy
effect_error     the same for the change in that risk when one therapy is held on instead of off,
                 with the others held as they are; over states with ICP > 20; mean over the seven doses
                 (five therapies have one, mannitol two)
wrong_signs      doses whose mean effect comes out in the wrong direction
icp_rate_error   mean |log(fitted / true)| of ICP's rates, weighted by how often each jump occurs
missed, extra    edges, against the true graph
"""

import argparse
import json

import network
import numpy as np
from network import ICP, JOINT, NAMES, SHAPE, STATES, STRIDE, THERAPIES, Network
from scipy.sparse.linalg import expm_multiply

HORIZON = 6.0
HIGH = (JOINT[:, ICP] >= 2).astype(float)
DOSES = [(v, dose) for v in THERAPIES for dose in range(1, SHAPE[v])]


def occupancy(truth: Network) -> np.ndarray:
    """The share of the first week that patients spend in each joint state."""
    rng = np.random.default_rng(0)
    admitted = np.bincount([network.admit(rng) for _ in range(4000)], minlength=len(JOINT))
    time = expm_multiply(truth.generator().T, admitted.astype(float), 0, 168, num=57).sum(axis=0)
    return time / time.sum()


def risk(net: Network) -> np.ndarray:
    """P(ICP > 20 at the horizon) from each joint state."""
    return expm_multiply(net.generator() * HORIZON, HIGH)


def effects(net: Network) -> np.ndarray:
    """[dose, joint state]: the risk with the therapy held at that dose, less the risk with it held off."""
    rates = net.rates.copy()
    rates[:, THERAPIES] = 0
    held = risk(Network(rates, net.edges))
    off = [np.arange(len(JOINT)) - JOINT[:, v] * STRIDE[v] for v, _ in DOSES]
    return np.array([held[s + dose * STRIDE[v]] - held[s] for (v, dose), s in zip(DOSES, off, strict=False)])


def score(fitted: Network, truth: Network) -> dict[str, object]:
    weight = occupancy(truth)
    raised = weight * HIGH / (weight @ HIGH)
    fitted_effects, true_effects = effects(fitted), effects(truth)
    wrong = (fitted_effects @ raised) * (true_effects @ raised) < 0
    true_icp = truth.rates[:, ICP]
    jumps = weight[:, None] * true_icp
    log_ratio = np.log(np.maximum(fitted.rates[:, ICP], 1e-9) / np.maximum(true_icp, 1e-9))
    return {
        "forecast_error": round(100 * float(weight @ abs(risk(fitted) - risk(truth))), 3),
        "effect_error": round(100 * float((abs(fitted_effects - true_effects) @ raised).mean()), 3),
        "wrong_signs": [
            f"{NAMES[v]}={STATES[NAMES[v]][dose]}" for (v, dose), bad in zip(DOSES, wrong, strict=False) if bad
        ],
        "icp_rate_error": round(float((jumps * abs(log_ratio)).sum() / jumps.sum()), 4),
        "missed": len(truth.edges - fitted.edges),
        "extra": len(fitted.edges - truth.edges),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fitted")
    parser.add_argument("truth")
    args = parser.parse_args()
    print(json.dumps(score(network.read(args.fitted), network.read(args.truth))))
