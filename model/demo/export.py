"""A synthetic export in CENTER-TBI's layout: three files, as untidy as real ones."""

import numpy as np
import pandas as pd

from monro.model.demo import assumed
from monro.model.demo.assumed import HYPOCAPNIA, ICP, MANNITOL, MARSHALL
from monro.model.demo.cohort import build_observations
from monro.model.demo.physiology import simulate_cohort
from monro.model.files.study_file import builtin_study
from monro.model.forecast.record import Peaks, Readings, Record

SEED = 1824
PATIENTS = 300
MISSED_READING_SHARE = 0.04
_Ranges = dict[str, tuple[float, float]]
_GRAMS_PER_KG: _Ranges = {"0": (0, 0), "0-2": (0.4, 1.8), ">2": (2.2, 3.5)}
_LADDERS = {
    assumed.SEDATION: ("TILSedationHigher", "TILSedationMetabolic"),
    assumed.HYPERVENTILATION: ("TILHyperventilationModerate", "TILHyperventilationIntensive"),
    assumed.FEVER: ("TILFeverMildHypothermia", "TILFeverHypothermia"),
}


def example_export(patients: int = PATIENTS) -> dict[str, bytes]:
    """The files by name; the same on every call."""
    rng = np.random.default_rng(SEED)
    cohort = simulate_cohort(24 * rng.integers(3, 9, patients), rng)
    records: dict[str, Record] = {therapy.name: Peaks(24) for therapy in builtin_study().with_role("therapy")}
    records |= {HYPOCAPNIA: Peaks(1000), MARSHALL: Readings(1000)}
    rows = build_observations(cohort, records, MISSED_READING_SHARE, rng)
    rows["patient"] = rows["patient"].str[2:]
    weights = pd.Series(rng.integers(55, 110, patients), rows["patient"].unique())
    hourly, daily, people = _hourly(rows, rng), _daily(rows, weights, rng), _people(rows, weights, rng)
    return {
        "synthetic_DailyHourlyValues.csv": hourly.to_csv(sep=";", index=False, lineterminator="\r\n").encode(
            "utf-8-sig"
        ),
        "synthetic_DailyTIL.csv": daily.to_csv(index=False, lineterminator="\n").encode(),
        "synthetic_Subjects.csv": b"Synthetic patients: no real data\n\n"
        + people.to_csv(index=False, lineterminator="\n").encode(),
    }


def _dates(hours: pd.Series[float]) -> pd.Series[str]:
    return pd.to_datetime(hours // 24, unit="D").dt.strftime("%Y-%m-%d")


def _drawn(states: pd.Series[str], ranges: _Ranges, rng: np.random.Generator) -> pd.Series[float]:
    low, high = np.array([ranges[state] for state in states]).T
    return pd.Series(rng.uniform(low, high), states.index)


def _spoiled(cells: pd.Series[str], share: float, texts: list[str], rng: np.random.Generator) -> pd.Series[str]:
    return cells.mask(rng.random(len(cells)) < share, pd.Series(rng.choice(texts, len(cells)), cells.index))


def _hourly(rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    rows = rows[(rows["variable"] == ICP) & (rows["start"] > 0)]
    hour = ((rows["start"] - 1) % 24 + 1).astype(int)
    mmhg = rows["value"] + ",0"
    table = pd.DataFrame(
        {
            "GUPI": rows["patient"],
            "HVDate": _dates(rows["start"] - 1),
            "HVTime": _spoiled(hour.map("{:02d}:00:00".format), 0.002, ["None"], rng),
            "HVHour": hour,
            ICP: _spoiled(mmhg, 0.02, ["NA", "None", ""], rng),
        }
    )
    return pd.concat([table, table.sample(frac=0.01, random_state=rng)]).sample(frac=1, random_state=rng)


def _daily(rows: pd.DataFrame, weights: pd.Series[int], rng: np.random.Generator) -> pd.DataFrame:
    rows = rows[(rows["kind"] == "peak") & (rows["variable"] != HYPOCAPNIA)]
    table = rows.pivot(index=["patient", "start"], columns="variable", values="value").reset_index()
    for lowest, higher in _LADDERS.items():
        rung = np.where(table[lowest] == "1", rng.choice(3, len(table), p=[0.6, 0.3, 0.1]), -1)
        table = table.assign(**{name: np.where(rung == k, "1", "0") for k, name in enumerate((lowest, *higher))})
    grams = _drawn(table[MANNITOL], _GRAMS_PER_KG, rng) * table["patient"].map(weights)
    table[MANNITOL] = _spoiled(grams.map("{:.1f}".format).str.replace(".", ","), 0.01, ["see notes", "NA"], rng)
    table[assumed.DRAINAGE] = _spoiled(table[assumed.DRAINAGE], 0.02, ["88", "NA"], rng)
    table[assumed.HYPEROSMOLAR] = table[assumed.HYPEROSMOLAR] + ".0"
    start = table.pop("start")
    table.insert(1, "TILDate", _dates(start))
    table.insert(2, "TILTimepoint", (start // 24 + 1).astype(int))
    return table.rename(columns={"patient": "GUPI", assumed.HYPEROSMOLAR: "TILHyperosmolarThearpy"})


def _people(rows: pd.DataFrame, weights: pd.Series[int], rng: np.random.Generator) -> pd.DataFrame:
    table = rows[rows["variable"].isin([HYPOCAPNIA, MARSHALL])].pivot(
        index="patient", columns="variable", values="value"
    )
    columns = {
        "subjectId": table.index,
        "Subject.Weight": weights,
        f"Imaging.{MARSHALL}": table[MARSHALL],
        f"Hospital.{HYPOCAPNIA}": _spoiled(table[HYPOCAPNIA], 0.03, ["88"], rng),
    }
    return pd.DataFrame(columns)
