"""Cross-validation of a ground-truth cohort through the command line: its time and its scores.

    python benchmarks/validation.py [--record chart] [--patients 1000] [--seed 1] [--permuted]

`--permuted` shuffles the ICP values across all patients and times, which must leave no skill.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
for option, default in {"--record": "chart", "--patients": "1000", "--seed": "1"}.items():
    parser.add_argument(option, default=default)
parser.add_argument("--permuted", action="store_true")
arguments = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    options = [f"--{name}={getattr(arguments, name)}" for name in ("record", "patients", "seed")]
    subprocess.run([sys.executable, Path(__file__).parent / "ground_truth/cohort.py", folder, *options], check=True)
    data = Path(folder, "observations.csv")
    if arguments.permuted:
        table = pd.read_csv(data, dtype=str)
        own = table["variable"] == "HVICP"
        table.loc[own, "value"] = np.random.default_rng(0).permutation(table.loc[own, "value"])
        table.to_csv(data, index=False)
    began = time.perf_counter()
    report = json.loads(subprocess.check_output([Path(sys.executable).with_name("monro"), "validate", data]))
    print(f"{report['folds']} folds took {time.perf_counter() - began:.0f} s; {report['unconverged']} did not converge")

print(*report["verdict"]["details"], sep="\n")
print("hours  Brier skill  slope  AUC    Brier gain over each baseline (95%)")
for row in report["horizons"]:
    slope, auc = (
        (found or {"value": np.nan})["value"] for found in (row["calibration_slope"], row["scores"]["model"]["auc"])
    )
    gains = ", ".join(f"{name} {gain['lower']:.4f} to {gain['upper']:.4f}" for name, gain in row["gain"].items())
    print(f"{row['horizon']:5g}  {row['brier_skill']['value']:11.4f}  {slope:5.3f}  {auc:5.3f}  {gains}")
