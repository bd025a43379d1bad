"""Five-fold Brier scores on real lung-function readings, against Validation's regression baseline.

    python benchmarks/fev.py [DIRECTORY]

DIRECTORY holds observations.csv and study.toml for the `fev` data of the R package msm, without its rows for deaths.
"""

import json
import sys
from pathlib import Path

from learning import MONRO, run

directory = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[2] / "shared/reference/msm/fev")
horizons = [f"--horizon={days}" for days in (30, 90, 360)]
report = json.loads(
    run(MONRO, "validate", directory / "observations.csv", "--study", directory / "study.toml", *horizons)
)
for row in report["horizons"]:
    scores = ", ".join(f"{name} {row['scores'][name]['brier']['value']:.4f}" for name in ("model", "regression"))
    print(f"{row['horizon']:g} days: {scores}")
