"""Accuracy, coverage and speed of fits to readings that are numbers, on synthetic wards.

    python benchmarks/numeric.py [--physiology ward linear plateau tolerance] [--record chart monitor registry]

Errors are predicted minus true, in percentage points; see ground_truth/ward.py. Skill is a share of gradient
boosting's, trained on the same seed's chart. `--scored-seeds` get `monro predict` and every figure. The remaining
`--seeds` count only for the coverage of the therapies' effects. Run it on a quiet machine.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from learning import GROUND_TRUTH, MONRO, run, train
from threadpoolctl import threadpool_limits

from monro.model.files.load import load_model
from monro.model.forecast.scenario import Order, Plan, Scenario
from monro.model.levels.bedside import DRAW_COUNT
from monro.model.levels.filtering import RecordFilter
from monro.model.levels.prediction import predict_from_records
from monro.model.records.long_table import read_observations

sys.path.insert(0, str(GROUND_TRUTH))

import other_wards
import ward

PHYSIOLOGIES = {"ward": ward.DEFAULT_PHYSIOLOGY} | other_wards.PHYSIOLOGIES
PATIENT_COUNTS = {"chart": 1000, "monitor": 300, "registry": 1000}
DRAWN_PATIENT_COUNT = 30  # test patients, among those with a high reading, on whom each draw's effect is averaged
MEAN_COLUMNS = ["skill %", "calibration", "untreated", *ward.THERAPIES, "train s", "predict s", "MB"]


def generate_cohort(root: Path, physiology: str, record: str, seed: int) -> Path:
    directory = root / f"{physiology}-{record}-{seed}"
    if not (directory / "truth.csv").exists():
        ward.generate_dataset(directory, record, PATIENT_COUNTS[record], seed, PHYSIOLOGIES[physiology])
    return directory


def score_boosting(directory: Path) -> dict[str, dict[str, float]]:
    if not (directory / "boosting.csv").exists():
        run(sys.executable, GROUND_TRUTH / "peer_boosting.py", directory)
    return ward.score_predictions(directory, directory / "boosting.csv")


def parse_order(text: str) -> Order:
    setting, _, timing = text.partition("@")
    after, _, duration = timing.partition("+")
    return Order(*setting.split("="), float(after or 0), float(duration) if duration else None)


def check_coverage(directory: Path) -> pd.DataFrame:
    """Return `[horizon, therapy]`: whether the 95% interval of the mean effect on the risk holds the true effect."""
    model, truth = load_model(directory / "model.json"), pd.read_csv(directory / "truth.csv")
    observations = read_observations([directory / "test.csv"], model.study)
    plans = [Scenario().holds(model.study, Plan(tuple(map(parse_order, orders)))) for orders in ward.PLANS.values()]
    truth = truth[truth["plan"] != "usual"]
    truth = truth.assign(plan=truth["plan"].map(list(ward.PLANS).index))

    def average_effects(requests: pd.DataFrame, risks: np.ndarray) -> pd.DataFrame:
        means = requests.assign(risk=risks).pivot_table("risk", "horizon", "plan").set_axis(ward.PLANS, axis=1)
        return means[list(ward.THERAPIES)].sub(means["untreated"], axis=0)

    def predict_effects(requests: pd.DataFrame, level_models: list) -> list[pd.DataFrame]:
        rows = observations[observations["patient"].isin(requests["patient"])]
        record_filter, effects = RecordFilter(model.levels, model.network, rows, requests), []
        for levels in level_models:
            record_filter.use_model(levels)
            risks = predict_from_records(record_filter, requests, np.array([ward.THRESHOLD_MMHG], float), plans)
            effects.append(average_effects(requests, risks[:, 0]))
        return effects

    (estimate,) = predict_effects(truth, [model.levels])
    subset = truth[truth["patient"].isin(truth["patient"].unique()[:DRAWN_PATIENT_COUNT])]
    draws = np.array(predict_effects(subset, model.levels.draw_models(DRAW_COUNT)))
    lower, upper = np.quantile(draws - np.median(draws, axis=0), [0.025, 0.975], axis=0, method="inverted_cdf")
    gap = average_effects(truth, truth["truth"].to_numpy()) - estimate
    print(
        directory.name,
        "true less fitted effects, then bounds:",
        *(100 * np.array([gap, lower, upper])).round(1).tolist(),
    )
    return (gap >= lower) & (gap <= upper)


def measure_cohort(root: Path, physiology: str, record: str, seed: int, *, is_scored: bool) -> pd.DataFrame:
    """Return one row for each horizon."""
    directory = generate_cohort(root, physiology, record, seed)
    cost = train(directory, "--study", directory / "study.toml")
    table = pd.DataFrame({"coverage %": 100 * check_coverage(directory).mean(axis=1)})
    table = table.assign(converged=cost["converged"], **{"train s": cost["seconds"], "MB": cost["MB"]})
    if is_scored:
        started = time.perf_counter()
        ward.run_predictions(directory, directory / "model.json")
        table["predict s"] = time.perf_counter() - started
        scores = pd.DataFrame(ward.score_predictions(directory, directory / "predictions.csv")).T.set_axis(table.index)
        boosting = pd.DataFrame(score_boosting(generate_cohort(root, physiology, "chart", seed))).T
        table = table.join(scores).assign(**{"skill %": 100 * scores["skill"] / boosting["skill"].to_numpy()})
    print(directory.name, table.round(1).to_json(orient="records"), file=sys.stderr)
    return table.reset_index().assign(physiology=physiology, record=record, seed=seed)


def main(arguments: argparse.Namespace, root: Path) -> None:
    os.environ["PATH"] = f"{MONRO.parent}{os.pathsep}{os.environ['PATH']}"  # ward.py runs `monro`
    threadpool_limits(1)
    for physiology in arguments.physiology:
        for record in arguments.record:
            table = pd.concat(
                measure_cohort(root, physiology, record, seed, is_scored=seed in arguments.scored_seeds)
                for seed in arguments.seeds
            ).reindex(columns=["seed", "horizon", *MEAN_COLUMNS, "coverage %", "converged"])
            means = table[table["seed"].isin(arguments.scored_seeds)].abs().groupby("horizon")[MEAN_COLUMNS].mean()
            print(f"\n{physiology}, {record}\n{table.round(1).to_string(index=False, na_rep='')}")
            print(
                f"Mean absolute values\n{means.round(1).to_string()}\nCoverage {table['coverage %'].mean():.0f}%\n",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--physiology", nargs="+", choices=PHYSIOLOGIES, default=["ward"])
    parser.add_argument("--record", nargs="+", choices=PATIENT_COUNTS, default=list(PATIENT_COUNTS))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(1, 11))
    parser.add_argument("--scored-seeds", nargs="*", type=int, default=range(1, 5))
    parser.add_argument("--directory", type=Path, help="keep the cohorts here, to use them again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(options, options.directory or Path(scratch))
