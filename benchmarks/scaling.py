"""`monro train` with defaults on seeded random networks unrelated to the ground-truth one, from an empty graph.

    python benchmarks/scaling.py [VARIABLESxPATIENTS ...]

Each variable has two parents. The outcome and every third variable are read hourly; the others are recorded in full.
"""

import sys
import tempfile
from pathlib import Path

from learning import show, train

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from networks import cohort, random_network

from monro.model.files.model_file import parse_model
from monro.model.files.study_file import format_study
from monro.model.forecast.record import Readings

SIZES = ["3x50", "3x1000", "3x10000", "9x1000", "20x1000", "30x1000"]
STAY = 48


def row(folder: Path, variables: int, patients: int) -> dict[str, object]:
    truth = random_network(variables, [(4, 2, 2, 3, 2)[v % 5] for v in range(variables)], scale=0.06)
    rows = cohort(truth, patients, STAY, {name: Readings(1) for name in truth.study.names[::3]})
    rows.drop(columns=["file", "row"]).to_csv(folder / "observations.csv", index=False)
    (folder / "study.toml").write_text(format_study(truth.study.with_edges([])))
    cost = train(folder, "--study", folder / "study.toml")
    found, edges = (
        set(parse_model((folder / "model.json").read_bytes()).study.graph.present),
        set(truth.study.graph.present),
    )
    return {"edges": len(edges), "missed": len(edges - found), "extra": len(found - edges)} | cost


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        row(Path(scratch), 3, 20)  # compiles
        sizes = sys.argv[1:] or SIZES
        show("variables x patients", {size: row(Path(scratch), *map(int, size.split("x"))) for size in sizes})
