#!/usr/bin/env python3
"""Write a cohort that is not a CTBN, as real patients are not, and print the therapies' true effects.

ICP is a continuous, mean-reverting signal around a level of the patient's own. Clinicians start
therapies when they see it near 22 mmHg. `Helpful` lowers the level; `Inert` does nothing.
ICP is charted every 2 h in whole mmHg, with error; therapies have exact times. All numbers are invented.

An effect is the change, in percentage points, of P(ICP > 20 in 6 h) when a therapy is held on instead
of off, among patients now at 20-25 with both off. Compare it with the difference between

    monro forecast MODEL --target ICP --horizon 6 --state ICP=20-25 --state Helpful=0 --state Inert=0 \\
        --hold Helpful=1 --hold Inert=0        (and the same with Helpful=0)
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

THERAPIES = {"Helpful": -4.0, "Inert": 0.0}  # mmHg
STEPS_PER_HOUR, STAY = 60, 120
STUDY = """\
name = "Continuous ICP"
time_unit = "hours"

[variables.ICP]
role = "outcome"
states = ["<=15", "15-20", "20-25", ">25"]
unit = "mmHg"
cuts = [15, 20, 25]
jumps = "adjacent"
misread = "adjacent"

[variables.Helpful]
role = "therapy"
states = ["0", "1"]

[variables.Inert]
role = "therapy"
states = ["0", "1"]

[graph]
required = [["ICP", "Helpful"], ["Helpful", "ICP"], ["ICP", "Inert"], ["Inert", "ICP"]]
"""


def step(icp: np.ndarray, level: np.ndarray, on: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """ICP a minute later: it reverts over 4 h, with a standard deviation of 5 mmHg."""
    share = 1 / (4 * STEPS_PER_HOUR)
    target = level + on @ np.array(list(THERAPIES.values()))
    return icp + (target - icp) * share + 5 * np.sqrt(2 * share) * rng.normal(size=len(icp))


def simulate(patients: int, spread: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each patient's level, ICP [minute, patient] and therapies [minute, patient, therapy]."""
    level = rng.normal(12, spread, patients)
    icp, on = [level + rng.normal(0, 5, patients)], [np.zeros((patients, len(THERAPIES)), bool)]
    for _ in range(STAY * STEPS_PER_HOUR):
        rate = np.where(on[-1], 1 / 3, 0.3 / (1 + np.exp(22 - icp[-1][:, None])))
        icp.append(step(icp[-1], level, on[-1], rng))
        on.append(on[-1] ^ (rng.random(rate.shape) < rate / STEPS_PER_HOUR))
    return level, np.array(icp), np.array(on)


def true_effects(level: np.ndarray, icp: np.ndarray, on: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    minute, patient = np.nonzero((icp > 20) & (icp <= 25) & ~on.any(axis=2))
    drawn = rng.choice(len(minute), 40_000)

    def risk(held: np.ndarray) -> float:
        noise, now = np.random.default_rng(0), icp[minute[drawn], patient[drawn]]
        for _ in range(6 * STEPS_PER_HOUR):
            now = step(now, level[patient[drawn]], held, noise)
        return 100 * float((now > 20).mean())

    untreated = risk(np.zeros(len(THERAPIES)))
    effects = {
        name: round(risk(held) - untreated, 1) for name, held in zip(THERAPIES, np.eye(len(THERAPIES)), strict=False)
    }
    return {"untreated_risk": round(untreated, 1)} | effects


def observations(icp: np.ndarray, on: np.ndarray, error: float, rng: np.random.Generator) -> pd.DataFrame:
    rows = []
    for k in range(icp.shape[1]):
        charted = icp[:: 2 * STEPS_PER_HOUR, k]
        charted = np.round(charted + rng.normal(0, error, len(charted))).astype(int)
        rows += [(f"P{k:05d}", "ICP", value, 2.0 * i, np.nan) for i, value in enumerate(charted)]
        for name, path in zip(THERAPIES, on[:-1, k].T, strict=False):
            first = np.flatnonzero(np.r_[True, path[1:] != path[:-1]])
            bounds = np.r_[first / STEPS_PER_HOUR, STAY]
            rows += [
                (f"P{k:05d}", name, int(x), a, b) for x, a, b in zip(path[first], bounds, bounds[1:], strict=False)
            ]
    return pd.DataFrame(rows, columns=["patient", "variable", "value", "start", "end"])


def write(
    folder: Path, patients: int = 1000, spread: float = 4.0, error: float = 1.5, seed: int = 1
) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    level, icp, on = simulate(patients, spread, rng)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.toml").write_text(STUDY)
    observations(icp, on, error, rng).to_csv(folder / "observations.csv", index=False)
    return true_effects(level, icp, on, rng)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="gets observations.csv and study.toml")
    parser.add_argument("--patients", type=int, default=1000)
    parser.add_argument("--spread", type=float, default=4.0, help="standard deviation of patients' levels, mmHg")
    parser.add_argument("--error", type=float, default=1.5, help="standard deviation of charting, mmHg")
    parser.add_argument("--seed", type=int, default=1)
    print(json.dumps(write(**vars(parser.parse_args()))))
