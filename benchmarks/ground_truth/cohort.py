#!/usr/bin/env python3
"""Write a cohort simulated from a known network, as one kind of record would hold it.

complete   every change of every variable, at its exact time
chart      ICP every 2 h; therapies and hypocapnia with start and stop times; Marshall at each CT
registry   as chart, but each therapy is only a daily answer: "given at some time that day"
noisy      as chart, but an ICP reading falls in each neighbouring band 8% of the time
snapshots  every variable only as point readings, each on its own clock
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import network
import numpy as np
import pandas as pd
from network import HYPOCAPNIA, ICP, JOINT, MARSHALL, NAMES, STATES, STRIDE

Row = tuple[int, int, float, float, str]  # variable, state, start, end, kind
RECORDS = ("complete", "chart", "registry", "noisy", "snapshots")


def simulate(truth: network.Network, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """One stay: the hours at which its joint states begin, then its end, and those states."""
    stay = 24.0 * np.clip(np.ceil(rng.gamma(3.0, 2.2)), 1, 21)
    hours, states = [0.0], [network.admit(rng)]
    while True:
        s = states[-1]
        cumulative = truth.rates[s].cumsum()
        hour = hours[-1] + rng.exponential(1 / cumulative[-1])
        if hour >= stay:
            return np.array([*hours, stay]), np.array(states)
        v, to = divmod(cumulative.searchsorted(rng.uniform(0, cumulative[-1])), truth.rates.shape[2])
        hours.append(hour)
        states.append(s + (to - JOINT[s, v]) * STRIDE[v])


def observe(hours: np.ndarray, states: np.ndarray, record: str, rng: np.random.Generator) -> Iterator[Row]:
    """The rows that a record of this kind keeps of one stay."""
    stay = hours[-1]
    for v in range(len(NAMES)):
        path = JOINT[states, v]
        if record != "complete" and (v in (ICP, MARSHALL) or record == "snapshots"):
            if v == ICP:
                times = np.arange(0, stay + 1, 2.0)
                times = times[(rng.random(len(times)) > 0.1) | (times == 0)]
            elif v == MARSHALL:
                times = np.r_[0, np.sort(rng.uniform(0, stay, rng.poisson(stay / 72)))]
            else:
                times = np.r_[0, np.arange(rng.uniform(0.1, 4), stay, 4.0)]
            read = path[np.minimum(hours.searchsorted(times, "right") - 1, len(path) - 1)]
            if record == "noisy" and v == ICP:
                read = np.clip(read + rng.choice([-1, 0, 1], len(read), p=[0.08, 0.84, 0.08]), 0, 3)
            yield from ((v, x, t, np.nan, "") for x, t in zip(read, times, strict=False))
        elif record == "registry" and v != HYPOCAPNIA:
            for day in np.arange(0, stay, 24.0):
                highest = path[(hours[:-1] < day + 24) & (hours[1:] > day)].max()
                yield v, highest, day, day + 24, "peak"
        else:
            first = np.flatnonzero(np.r_[True, path[1:] != path[:-1]])
            bounds = np.r_[hours[first], stay]
            yield from ((v, x, a, b, "") for x, a, b in zip(path[first], bounds, bounds[1:], strict=False))


def observations(truth: network.Network, record: str, patients: int, seed: int) -> pd.DataFrame:
    """The long table of formats.md. One seed gives the same stays under every kind of record."""
    rows = []
    for k in range(patients):
        rng = np.random.default_rng([seed, k])
        for v, x, start, end, kind in observe(*simulate(truth, rng), record, rng):
            rows.append((f"P{k:05d}", NAMES[v], STATES[NAMES[v]][x], start, end, kind))
    return pd.DataFrame(rows, columns=["patient", "variable", "value", "start", "end", "kind"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="gets observations.csv and truth.csv")
    parser.add_argument("--record", choices=RECORDS, default="chart")
    parser.add_argument("--patients", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1, help="draws the network and the patients")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    truth = network.draw(args.seed)
    truth.table().to_csv(args.folder / "truth.csv", index=False)
    table = observations(truth, args.record, args.patients, args.seed)
    table.to_csv(args.folder / "observations.csv", index=False)
    print(f"{len(table)} observations of {args.patients} patients in {args.folder}")
