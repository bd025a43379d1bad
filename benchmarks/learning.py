"""Accuracy and speed of `monro train` on the synthetic ground-truth cohorts, with both peers beside it.

    python benchmarks/learning.py --causal-hub PYTHON

msm needs Rscript with Debian's r-cran-msm; PYTHON is an interpreter (3.12 or later) that has causal-hub, pandas and
SciPy. A peer that is absent is left out. Monro's times are of the whole command, once its kernels are compiled; the
peers' are of their fit alone. Run it on a quiet machine.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

GROUND_TRUTH = Path(__file__).parent / "ground_truth"
sys.path.insert(0, str(GROUND_TRUTH))

import network  # noqa: E402
import physiology  # noqa: E402
import score  # noqa: E402

MONRO = Path(sys.executable).with_name("monro")
CASES = {  # record, patients, seeds, options
    "chart": ("chart", 1000, 4, []),
    "chart-keep": ("chart", 1000, 4, ["--graph", "keep"]),
    "chart-200": ("chart", 200, 4, []),
    "complete": ("complete", 1000, 4, []),
    "snapshots": ("snapshots", 1000, 4, []),
    "noisy": ("noisy", 1000, 4, []),
    "registry": ("registry", 1000, 4, []),
}
COVERAGE_SEEDS = {"chart": 10, "registry": 10}


def run(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def cohort(root: Path, record: str, patients: int, seed: int) -> Path:
    folder = root / f"{record}-{patients}-{seed}"
    if not (folder / "observations.csv").exists():
        run(
            sys.executable,
            GROUND_TRUTH / "cohort.py",
            folder,
            "--record",
            record,
            "--patients",
            patients,
            "--seed",
            seed,
        )
    return folder


def train(folder: Path, *options: object, **environment: str) -> dict[str, object]:
    began = time.perf_counter()
    command = [MONRO, "train", folder / "observations.csv", "--out", folder / "model.json", *options]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, env=os.environ | environment) as process:
        summary = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    cost = {"seconds": time.perf_counter() - began, "cpu": usage.ru_utime + usage.ru_stime}
    return cost | {
        "MB": usage.ru_maxrss / 1024,
        "converged": summary["converged"],
        "tendency": len(summary["tendency"]),
    }


def scored(folder: Path, fitted: Path) -> dict[str, float]:
    result = score.score(network.read(fitted), network.read(folder / "truth.csv"))
    errors = {"forecast": result["forecast_error"], "effect": result["effect_error"]}
    return errors | {"wrong signs": len(result["wrong_signs"]), "edges": result["missed"] + result["extra"]}


def coverage(folder: Path, fitted: Path) -> float:
    """The percentage of ICP's jumps whose true rate lies in its 95% interval."""
    table, truth = pd.read_csv(fitted, dtype=str, keep_default_na=False), network.read(folder / "truth.csv")
    bounds = []
    for column in ("lower", "upper"):
        table.assign(rate=table[column]).to_csv(folder / "bound.csv", index=False)
        bounds.append(network.read(folder / "bound.csv").rates[:, network.ICP])
    rates = truth.rates[:, network.ICP]
    return 100 * np.average(
        (bounds[0] <= rates) & (rates <= bounds[1]), weights=score.occupancy(truth)[:, None] * rates
    )


def monro_row(folder: Path, options: list[str]) -> dict[str, object]:
    cost, fitted = train(folder, *options), folder / "fitted.csv"
    fitted.write_text(run(MONRO, "rates", folder / "model.json"))
    if cost["tendency"]:
        raise SystemExit(f"{folder}: the fit has a hidden parent, which score.py cannot score")
    return scored(folder, fitted) | {"coverage": coverage(folder, fitted)} | cost


def peer_rows(folder: Path, causal_hub: str | None, with_em: bool) -> dict[str, dict[str, float]]:
    out, commands = folder / "peer.csv", {}
    if shutil.which("Rscript"):
        commands["msm"] = ["Rscript", GROUND_TRUTH / "peer_msm.R", folder, out]
    for method in (["carried", "em"] if with_em else ["carried"]) if causal_hub else []:
        commands[f"causal-hub {method}"] = [causal_hub, GROUND_TRUTH / "peer.py", folder, out, "--method", method]
    return {name: {"seconds": float(run(*command))} | scored(folder, out) for name, command in commands.items()}


def physiology_row(root: Path, seed: int) -> dict[str, object]:
    """Fitted less true, in percentage points."""
    folder = root / f"physiology-{seed}"
    truth = physiology.write(folder, seed=seed)
    cost = train(folder, "--study", folder / "study.toml")

    def risk(helpful: int, inert: int) -> float:
        now = "--target ICP --horizon 6 --state ICP=20-25 --state Helpful=0 --state Inert=0"
        asked = f"{now} --hold Helpful={helpful} --hold Inert={inert}".split()
        chances = json.loads(run(MONRO, "forecast", folder / "model.json", *asked))["probabilities"]
        return 100 * (chances["20-25"] + chances[">25"])

    untreated = risk(0, 0)
    fitted = {"untreated_risk": untreated, "Helpful": risk(1, 0) - untreated, "Inert": risk(0, 1) - untreated}
    return {name: fitted[name] - truth[name] for name in truth} | cost


def growth_row(folder: Path) -> dict[str, object]:
    cost, alone = train(folder), train(folder, NUMBA_NUM_THREADS="1")["seconds"]
    return cost | {"seconds on one core": alone, "gain": alone / cost["seconds"]}


def start_up_rows(folder: Path) -> dict[str, dict[str, float]]:
    with tempfile.TemporaryDirectory() as empty:
        rows = {"compiling": train(folder, NUMBA_CACHE_DIR=empty)["seconds"] - train(folder)["seconds"]}
    for words in (["--help"], ["rates", folder / "model.json"]):
        rows[words[0]] = np.median(timeit.repeat(partial(run, MONRO, *words), number=1))
    return {name: {"seconds": seconds} for name, seconds in rows.items()}


def show(title: str, rows: dict[object, dict[str, object]], **means: slice) -> None:
    table = pd.DataFrame(rows).T.astype(float)
    for name, chosen in means.items():
        table.loc[name.replace("_", " ")] = pd.DataFrame(rows).T.astype(float).iloc[chosen].abs().mean()
    print(f"\n{title}\n{table.round(2).to_string(na_rep='')}", flush=True)


def main(root: Path, wanted: list[str], causal_hub: str | None, seeds: int | None) -> None:
    train(cohort(root, "chart", 20, 1))  # compiles
    for name, (record, patients, usual, options) in CASES.items():
        if name in wanted:
            last = seeds or COVERAGE_SEEDS.get(name, usual)
            rows = {seed: monro_row(cohort(root, record, patients, seed), options) for seed in range(1, last + 1)}
            show(name, rows, mean_of_the_first_four=slice(usual), mean_of_all=slice(None))
    if "physiology" in wanted:
        rows = {seed: physiology_row(root, seed) for seed in range(1, (seeds or 4) + 1)}
        show("physiology", rows, mean_absolute=slice(None))
    if "growth" in wanted:
        sizes = [("chart", 50), ("chart", 1000), ("chart", 10_000), ("registry", 50), ("registry", 1000)]
        show("growth, seed 1", {size: growth_row(cohort(root, *size, 1)) for size in sizes})
    if "start-up" in wanted:
        show("start-up", start_up_rows(cohort(root, "chart", 1000, 1)))
    for record in ("chart", "registry"):
        if f"{record}-peers" in wanted:
            folder = cohort(root, record, 1000, 1)
            rows = {"Monro": monro_row(folder, []), "Monro --graph keep": monro_row(folder, ["--graph", "keep"])}
            rows |= peer_rows(folder, causal_hub, with_em=record == "chart")
            ratios = {
                name: row | {"times Monro's": row["seconds"] / rows["Monro"]["seconds"]} for name, row in rows.items()
            }
            show(f"{record}, seed 1, with the peers", ratios)


if __name__ == "__main__":
    parts = [*CASES, "physiology", "growth", "start-up", "chart-peers", "registry-peers"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, metavar="PART", help=", ".join(parts))
    parser.add_argument("--causal-hub", metavar="PYTHON")
    parser.add_argument("--seeds", type=int, help="so many seeds of every case")
    parser.add_argument("--folder", type=Path, help="keep the cohorts here, to use them again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.folder or Path(scratch), arguments.only, arguments.causal_hub, arguments.seeds)
