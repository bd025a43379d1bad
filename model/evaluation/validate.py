"""Cross-validation by patient or by site, and validation on a held-out cohort."""

from collections import Counter
from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace

from monro.model.arrays import Floats, Ints
from monro.model.errors import InputError
from monro.model.evaluation import checks
from monro.model.evaluation.forecasts import predict_bands
from monro.model.evaluation.readings import first_states, pairs_of, readings_of, usual_horizons, with_readings
from monro.model.evaluation.regression import predict_by_regression
from monro.model.evaluation.replicates import simulate_replicates
from monro.model.evaluation.report import (
    FORECASTERS,
    REPORT_VERSION,
    Design,
    Horizon,
    Plan,
    Recurrence,
    Report,
    Subgroup,
)
from monro.model.evaluation.scores import score_horizon
from monro.model.evaluation.spread import spread
from monro.model.evaluation.verdict import verdict
from monro.model.inference.evidence import compile_evidence
from monro.model.inference.feasibility import check_possible
from monro.model.knowledge import Edge
from monro.model.learning.train import train
from monro.model.model import FEWEST_PATIENTS, Model
from monro.model.records.observations import Observations
from monro.model.records.studies import restricted
from monro.model.settings import Listener, Settings
from monro.model.study import Study

MOST_RESAMPLES = 1000
_FEWEST_IN_A_GROUP = 4 * FEWEST_PATIENTS


class Tested(NamedTuple):
    """Held-out patients' readings, and what was foreseen of them."""

    readings: pd.DataFrame
    pairs: pd.DataFrame
    forecasts: dict[str, Floats]  # by forecaster, [pair, state]
    twins: Ints
    unconverged: int


def _quiet(_: object) -> None:
    return None


def cross_validate(
    study: Study, observations: Observations, settings: Settings, plan: Plan, listener: Listener = _quiet
) -> Report:
    """All learning, the graph's and the baselines' too, is redone in each fold."""
    study = study.without_tendencies()
    observations = observations[observations["variable"].isin(study.recorded.names)]
    read, horizons = _prepared(study, observations, plan)
    groups = _sites(study, observations, plan.site) if plan.site else _folds(observations, plan.folds, settings.seed)
    learned = restricted(study, set(study.names) - {plan.site})
    kept = observations[observations["variable"].isin(learned.recorded.names)]
    tasks = (
        (learned, kept[~kept["patient"].isin(group)], read[read["patient"].isin(group)], settings, horizons)
        for group in groups
    )
    tested = spread(held_out_forecasts, tasks, len(groups), "Site" if plan.site else "Fold", listener)
    report = _report(study, observations, tested, "sites" if plan.site else "folds")
    edges = recurrence(learned, kept, settings, plan.resamples, listener) if plan.resamples else []
    return replace(report, resamples=plan.resamples, edges=edges)


def validate_on(model: Model, training: Observations | None, observations: Observations, plan: Plan) -> Report:
    """A finished model on another cohort. Without its `training` rows, the baselines learn from this cohort."""
    study = model.study.without_tendencies()
    observations = observations[observations["variable"].isin(study.recorded.names)]
    read, horizons = _prepared(study, observations, plan)
    settings = model.fit.settings if model.fit else Settings()
    tested = held_out_forecasts(study, observations if training is None else training, read, settings, horizons, model)
    return _report(study, observations, [tested], "held-out")


def held_out_forecasts(
    study: Study,
    training: Observations,
    held_out: Observations,
    settings: Settings,
    horizons: Sequence[float],
    model: Model | None = None,
) -> Tested | None:
    """None if these patients have nothing to forecast."""
    readings, outcome = readings_of(study, held_out), study.outcome
    if readings.empty or (pairs := pairs_of(readings, horizons)).empty:
        return None
    starts = held_out.groupby("patient")["start"].min()
    readings["elapsed"] = readings["time"] - readings["patient"].map(starts).astype(float)
    is_alone = model is None and len(study.names) == 1  # then the baseline is the same fit
    model = model or train(study, training, settings)
    own = training[training["variable"] == outcome.name]
    alone = model if is_alone else train(restricted(study, [outcome.name]), own, replace(settings, method="auto"))
    training_readings = readings_of(study, with_readings(study, own, horizons))
    training_pairs = pairs_of(training_readings, horizons)
    counts = np.bincount(training_readings["state"], minlength=outcome.size) + 0.5
    frequencies = counts / counts.sum()
    forecasts = {
        "model": predict_bands(model, held_out, readings, pairs, outcome.name),
        "regression": predict_by_regression(
            outcome, (training_readings, training_pairs), (readings, pairs), frequencies
        ),
        "outcome_alone": predict_bands(alone, held_out, readings, pairs, outcome.name),
        "persistence": np.eye(outcome.size)[readings["state"].to_numpy()[pairs["origin"]]],
        "frequency": np.tile(frequencies, (len(pairs), 1)),
    }
    unconverged = bool(model.fit and not model.fit.converged)
    replicates = simulate_replicates(model, readings, model.study.index(outcome.name))
    return Tested(readings, pairs, forecasts, replicates, unconverged)


def recurrence(
    study: Study, observations: Observations, settings: Settings, resamples: int, listener: Listener = _quiet
) -> list[Recurrence]:
    """How often a search finds each edge, in cohorts of patients drawn with replacement."""
    tasks = ((study, observations, replace(settings, graph="learn"), k) for k in range(resamples))
    found = Counter(edge for edges in spread(_edges, tasks, resamples, "Resample", listener) for edge in edges)
    return [Recurrence(*edge, count / resamples) for edge, count in found.most_common()]


def _edges(study: Study, observations: Observations, settings: Settings, resample: int) -> tuple[Edge, ...]:
    rows = list(observations.groupby(observations["patient"].astype(str)).indices.values())
    drawn = [rows[k] for k in np.random.default_rng([settings.seed, resample]).integers(len(rows), size=len(rows))]
    patients = np.repeat(np.arange(len(drawn)).astype(str), list(map(len, drawn)))
    cohort = observations.iloc[np.concatenate(drawn)].assign(patient=patients)
    return train(study, cohort, settings).study.without_tendencies().graph.present


def _prepared(study: Study, observations: Observations, plan: Plan) -> tuple[Observations, Sequence[float]]:
    """Bad input is refused before any fit."""
    if not all(isfinite(horizon) and horizon > 0 for horizon in plan.horizons):
        raise InputError("a horizon must be a number above 0.")
    if not 0 <= plan.resamples <= MOST_RESAMPLES:
        raise InputError(f"the number of resamples must be from 0 to {MOST_RESAMPLES:,}.")
    check_possible(compile_evidence(study, observations))
    read = with_readings(study, observations, plan.horizons)
    readings = readings_of(study, read)
    horizons = sorted(set(plan.horizons or usual_horizons(study, readings)))
    if readings.empty or pairs_of(readings, horizons).empty:
        times = ", ".join(f"{horizon:g}" for horizon in horizons)
        raise InputError(f"no two readings of {study.outcome.name} lie about {times} apart. Choose other horizons.")
    return read, horizons


def _folds(observations: Observations, folds: int, seed: int) -> list[np.ndarray]:
    patients = np.array(sorted(observations["patient"].unique()), object)
    if not 2 <= folds <= len(patients):
        raise InputError(f"{len(patients):,} patients cannot be split into {folds} folds. Use from 2 to one each.")
    return np.array_split(np.random.default_rng(abs(seed)).permutation(patients), folds)


def _sites(study: Study, observations: Observations, site: str) -> list[np.ndarray]:
    """Patients of no known site are always trained on."""
    sites = first_states(study, observations, site)
    if study[site].role != "baseline" or sites.nunique() < 2:
        raise InputError(f"{site} cannot be the site: that needs a baseline variable, with rows in two or more states.")
    return [group.index.to_numpy() for _, group in sites.groupby(sites)]


def _joined(parts: Sequence[Tested]) -> Tested:
    offsets = np.cumsum([0, *(len(part.readings) for part in parts)])
    pairs = [
        part.pairs.assign(origin=part.pairs["origin"] + offset, target=part.pairs["target"] + offset)
        for part, offset in zip(parts, offsets, strict=False)
    ]
    return Tested(
        pd.concat([part.readings for part in parts], ignore_index=True),
        pd.concat(pairs, ignore_index=True),
        {name: np.vstack([part.forecasts[name] for part in parts]) for name in FORECASTERS},
        np.hstack([part.twins for part in parts]),
        sum(part.unconverged for part in parts),
    )


def _report(study: Study, observations: Observations, parts: Sequence[Tested | None], design: Design) -> Report:
    if not (found := [part for part in parts if part]):
        raise InputError("none of the held-out patients has readings to forecast. Split the cohort another way.")
    tested, threshold = _joined(found), study.outcome.middle
    readings, pairs = tested.readings, tested.pairs
    horizons = _scored(tested, pairs, threshold)
    nearest = pairs[pairs["horizon"] == horizons[0].horizon]
    chances = tested.forecasts["model"][nearest.index]
    memory = checks.memory(readings, nearest, chances)
    return Report(
        verdict=verdict(horizons, memory, study.time_unit, alone=len(study.names) == 1),
        design=design,
        folds=len(parts),
        unconverged=tested.unconverged,
        patients=readings["patient"].nunique(),
        outcome=study.outcome,
        time_unit=study.time_unit,
        threshold=threshold,
        horizons=horizons,
        subgroups=_subgroups(study, observations, tested, threshold),
        shares=checks.shares_over_time(readings, tested.twins, study.outcome.size),
        time_above=checks.time_above(readings, tested.twins, threshold),
        memory=memory,
        misses=checks.misses(readings, nearest, chances),
        version=REPORT_VERSION,
    )


def _scored(tested: Tested, pairs: pd.DataFrame, threshold: int) -> list[Horizon]:
    patient, state = (tested.readings[column].to_numpy() for column in ("patient", "state"))
    return [
        score_horizon(
            part["horizon"].iloc[0],
            patient[part["origin"]],
            state[part["target"]],
            {name: chances[part.index] for name, chances in tested.forecasts.items()},
            threshold,
        )
        for _, part in pairs.groupby("horizon")
    ]


def _subgroups(study: Study, observations: Observations, tested: Tested, threshold: int) -> list[Subgroup]:
    groups = []
    for variable in study.variables:
        if variable.role == "therapy" or variable in study.hidden:
            continue
        states = first_states(study, observations, variable.name)
        own = tested.readings["patient"].map(states).to_numpy(float)[tested.pairs["origin"]]
        for state, count in sorted(Counter(states).items()):
            if _FEWEST_IN_A_GROUP <= count < len(states) and (own == state).any():
                scored = _scored(tested, tested.pairs[own == state], threshold)
                groups.append(Subgroup(variable.name, variable.states[state], scored))
    return groups
