#!/usr/bin/env python3
"""Fit a cohort with causal-hub (`pip install causal-hub`, Python 3.12+) and write its rates table.

Prints the seconds that the fit alone took.

em, sem   its EM on the true graph, and its structural EM given the required edges. They take only
          intervals, so a point reading lasts --hold hours or until that variable's next row.
carried   every value carried forward to the next, then its Bayesian complete-data fit on the true graph
"""

import argparse
import time
from itertools import product

import network
import pandas as pd
from causal_hub.datasets import CatTrjs, CatTrjsEv
from causal_hub.estimators import PK, em, sem
from causal_hub.models import CatCTBN, DiGraph
from network import ICP, NAMES, STATES


def evidence(path: str, hold: float) -> CatTrjsEv:
    rows = pd.read_csv(path, dtype={"value": str}).sort_values(["patient", "variable", "start"])
    following = rows.groupby(["patient", "variable"])["start"].shift(-1)
    rows["end"] = rows["end"].fillna(pd.concat([rows["start"] + hold, following], axis=1).min(axis=1))
    names = {"variable": "event", "value": "state", "start": "start_time", "end": "end_time"}
    rows = rows.rename(columns=names).astype({"event": object, "state": object})
    stays = [stay.reset_index(drop=True) for _, stay in rows.groupby("patient")]
    return CatTrjsEv.from_pandas(stays, with_states=STATES)


def carried_forward(path: str) -> CatTrjs:
    rows = pd.read_csv(path, dtype={"value": str}).sort_values(["patient", "start"], kind="stable")
    last = rows["end"].fillna(rows["start"]).groupby(rows["patient"]).max()
    rows["time"] = rows["start"] + 1e-7 * rows["variable"].map(NAMES.index) * (rows["start"] > 0)  # one jump at a time
    wide = rows.pivot(index=["patient", "time"], columns="variable", values="value").groupby("patient").ffill()
    wide = wide.astype({name: pd.CategoricalDtype(states) for name, states in STATES.items()})
    stays = []
    for patient, stay in wide.groupby("patient"):
        stay = stay.droplevel("patient")
        stay.loc[last[patient] + 1e-3] = stay.iloc[-1]
        stays.append(stay.astype(wide.dtypes).reset_index())
    return CatTrjs.from_pandas(stays)


def table(model: CatCTBN) -> pd.DataFrame:
    rows = []
    for name, cim in model.cims().items():
        states, parents = cim.support()[name], cim.conditioning_support()
        for given, matrix in zip(product(*parents.values()), cim.parameters(), strict=False):
            for (i, a), (j, b) in product(enumerate(states), repeat=2):
                if i != j:
                    rows.append(
                        {"variable": name, "from": a, "to": b, "rate": matrix[i, j]}
                        | dict(zip(parents, given, strict=False))
                    )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", help="as written by cohort.py")
    parser.add_argument("out")
    parser.add_argument("--method", choices=["em", "sem", "carried"], default="em")
    parser.add_argument("--hold", type=float, default=2.0)
    args = parser.parse_args()
    path = f"{args.folder}/observations.csv"
    data = carried_forward(path) if args.method == "carried" else evidence(path, args.hold)
    edges = [(NAMES[p], NAMES[c]) for p, c in network.read(f"{args.folder}/truth.csv").edges]
    graph = DiGraph.empty(NAMES)
    for edge in edges:
        graph.add_edge(*edge)
    began = time.perf_counter()
    if args.method == "carried":
        model = CatCTBN.fit_parameters(data, graph)
    elif args.method == "sem":
        required = [edge for edge in edges if NAMES[ICP] in edge]
        model = sem(data, prior_knowledge=PK(NAMES, [], required, []))["last_model"]
    else:
        model = em(data, graph)["last_model"]
    print(f"{time.perf_counter() - began:.2f}")
    table(model).to_csv(args.out, index=False)
