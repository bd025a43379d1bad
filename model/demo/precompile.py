"""Fills the compiler's cache, so that no user's first fit waits: `python -m monro.model.demo.precompile`."""

import numpy as np
import pandas as pd

from monro.model.demo import demo_cohort, demo_model
from monro.model.demo.warm_up import run_example_forecast
from monro.model.evaluation.filtering import Filter
from monro.model.forecast.history import Record
from monro.model.forecast.outlook import outlook
from monro.model.forecast.scenario import Scenario
from monro.model.inference.beliefs import smoothed
from monro.model.learning.train import train
from monro.model.model import Model
from monro.model.records.observations import Observations
from monro.model.settings import Settings
from monro.model.study import Study

PATIENTS = 8
MAX_NUMERIC_ITERATIONS = 60


def compile_banded_kernels(study: Study, rows: Observations) -> None:
    for method in ("gibbs", "importance", "exact"):
        network = train(study, rows, Settings(method=method, max_iterations=12, outcome="bands")).network
    patient, start = rows["patient"].iloc[0], np.zeros(1)
    smoothed(network, rows, patient, start)
    anything = "|".join(study.outcome.states)  # a window's answer needs particles, which have their own kernel
    window = rows.head(1).assign(variable=study.outcome.name, start=0.0, end=1.0, value=anything, kind="peak")
    Filter(network, pd.concat([rows, window], ignore_index=True))(patient, start)


def compile_numeric_kernels(model: Model, rows: Observations) -> None:
    """Fit with hidden paths and without, then forecast from a record and from a scenario."""
    outcome = model.study.outcome
    train(model.study, rows, Settings(max_iterations=MAX_NUMERIC_ITERATIONS))
    train(Study((outcome,)), rows[rows["variable"] == outcome.name], Settings(max_iterations=MAX_NUMERIC_ITERATIONS))
    outlook(model, Scenario(), Record(rows, rows["patient"].iloc[0], 1.0))
    run_example_forecast()


def main() -> None:
    model, rows = demo_model(), demo_cohort()
    rows = rows[rows["patient"].isin(rows["patient"].unique()[:PATIENTS]) & (rows["start"] < 24)]
    compile_banded_kernels(model.study, rows)
    compile_numeric_kernels(model, rows)


if __name__ == "__main__":
    main()
