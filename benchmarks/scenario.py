"""Server time of the Scenario page, over seeded random changes of input: `python benchmarks/scenario.py`.

Requests go through the whole WSGI application, as the browser's do. Prints JSON, with times in seconds.
"""

import argparse
import json
import os
import tempfile
import time
from dataclasses import replace

import msgspec
import numpy as np

from monro.model.demo import demo_model
from monro.model.forecast.outlook import outlook
from monro.model.forecast.scenario import Entry, Order, Plan, Scenario
from monro.model.forecast.solve import DISPLAY
from monro.model.knowledge import Graph
from monro.model.model import Model
from monro.model.network import Family, Initial, Network, Term
from monro.model.study import Study
from monro.model.variable import Variable
lazy from monro.app import app


def random_scenario(study: Study, rng: np.random.Generator, history: bool) -> Scenario:
    """Half of the inputs known, any horizon from 1 to 48 hours, and none to three plans of one or two orders."""
    known = [v for v in study.variables if v != study.outcome and not v.tendency_of and rng.random() < 0.5]
    now = {study.outcome.name: float(rng.integers(8, 32))} | {v.name: str(rng.choice(v.states)) for v in known}
    therapies = study.with_role("therapy")

    def plan() -> Plan:
        chosen = [therapies[k] for k in rng.choice(len(therapies), rng.integers(1, 3), replace=False)]
        orders = [
            Order(v.name, str(rng.choice(v.states)), float(rng.integers(3)), float(rng.integers(1, 13))) for v in chosen
        ]
        return Plan(tuple(orders), "held" if rng.random() < 0.3 else "usual")

    earlier = tuple(Entry(study.outcome.name, float(rng.integers(8, 32)), ago) for ago in (2.0, 4.0, 6.0) if history)
    return Scenario(
        now, earlier, horizon=float(rng.integers(1, 49)), plans=tuple(plan() for _ in range(rng.integers(4)))
    )


def page_times(changes: int, history: bool) -> dict[str, dict[str, float]]:
    client, rng = app.server.test_client(), np.random.default_rng(0)
    client.get("/scenario")
    specs = [spec for spec in client.get("/_dash-dependencies").json if "scenario-words.children" in spec["output"]]
    times = []
    for _ in range(changes + 1):
        data = msgspec.to_builtins(random_scenario(demo_model().study, rng, history)) | {"time_unit": "hours"}
        times.append([call(client, spec, {"horizon": 2.0} | data) for spec in specs])
    first, later = times[0], np.array(times[1:])
    return {
        name: {"first": first[k], "median": np.median(later[:, k]), "p95": np.quantile(later[:, k], 0.95)}
        for k, name in enumerate(("forecast", "intervals"))
    }


def call(client, spec: dict, scenario: dict) -> float:
    slots = (output.rsplit(".", 1) for output in spec["output"].strip(".").split("..."))
    body = {
        "output": spec["output"],
        "outputs": [[] if name.startswith("{") else {"id": name, "property": part} for name, part in slots],
        "inputs": [one | {"value": scenario if one["id"] == "scenario" else True} for one in spec["inputs"]],
        "state": [one | {"value": "demo"} for one in spec["state"]],
        "changedPropIds": ["scenario.data"],
    }
    began = time.perf_counter()
    response = client.post("/_dash-update-component", json=body)
    seconds = time.perf_counter() - began
    assert "Of 100 patients" in response.text, response.text[:500]
    return seconds


def stiff_model() -> Model:
    """The demonstration, with the outcome's commonest jump at 1,000 an hour and its others to scale."""
    network = demo_model().network
    outcome, *others = network.families
    factor = 1000 / outcome.rates(network.joint({})).max()
    faster = Family((*outcome.terms, Term((), np.full(len(network.study.outcome.jump_pairs), factor))))
    return Model(replace(network, families=(faster, *others)), fit=demo_model().fit)


def large_model(count: int = 20) -> Model:
    """A ring of variables with three states each, every one driven by the two before it."""
    rng = np.random.default_rng(0)
    variables = tuple(Variable(f"V{v}", ("a", "b", "c"), role="therapy" if v else "outcome") for v in range(count))
    parents = [sorted({(v - 1) % count, (v - 2) % count}) for v in range(count)]
    edges = tuple((f"V{p}", f"V{v}") for v in range(count) for p in parents[v])
    families = tuple(Family(tuple(Term((p,), rng.lognormal(-1.2, 0.4, (3, 6))) for p in scope)) for scope in parents)
    initial = (Initial((), np.array([0.6, 0.3, 0.1])),) * count
    return Model(Network(Study(variables, graph=Graph(edges=edges)), families, initial))


def hard_times(model: Model) -> list[dict[str, object]]:
    """Usual care alone. The first call also works out the occupancy of a typical stay."""
    results, outcome = [], model.study.outcome
    for horizon in (2.0, 2.0, 48.0):
        began = time.perf_counter()
        answer = outlook(model, Scenario({outcome.name: outcome.states[2]}, horizon=horizon), tolerance=DISPLAY)
        method = "simulation" if answer.usual.courses else "exact"
        results.append({"horizon": horizon, "seconds": time.perf_counter() - began, "method": method})
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=60)
    changes = parser.parse_args().changes
    with tempfile.TemporaryDirectory() as home:
        os.environ["MONRO_HOME"] = home
        results = {
            "built_in": page_times(changes, history=False),
            "built_in_with_history": page_times(changes // 3, history=True),
            "stiff": hard_times(stiff_model()),
            "twenty_variables": hard_times(large_model()),
        }
    print(json.dumps(json.loads(json.dumps(results), parse_float=lambda text: round(float(text), 3)), indent=2))
