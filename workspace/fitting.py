"""Fits as jobs: from a stored cohort to a stored model."""

from dataclasses import replace
from typing import Any

import msgspec

from monro.model.files.study_file import study_document, study_from_document
from monro.model.records.observations import Observations
from monro.model.settings import Progress, Settings
from monro.model.study import Study
from monro.workspace import cohorts, jobs, models
from monro.workspace.cohorts import StoredCohort
from monro.workspace.jobs import Job
from monro.workspace.models import StoredModel
from monro.workspace.storage import write_file
lazy from monro.model.learning.resurvey import cohort_statistics
lazy from monro.model.learning.train import train  # only a job pays for the compiler

FIT = f"{__name__}:fit"
STATISTICS = f"{__name__}:statistics"


def start(owner: str, name: str, cohort: str, study: Study, settings: Settings, based_on: str | None = None) -> Job:
    """Queue a fit. Its result is the new model's id."""
    cohorts.get(owner, cohort)
    plain = {"study": study_document(study), "settings": msgspec.to_builtins(settings)}
    return jobs.submit(owner, FIT, name, cohort=cohort, based_on=based_on, **plain)


def fit(job: Job, cohort: str, study: dict[str, Any], settings: dict[str, Any], based_on: str | None) -> str:
    job.report(Progress("Preparing", 0, None))
    stored = cohorts.get(job.owner, cohort)
    wanted, observations = study_from_document(study), stored.observations()
    model = train(wanted, _rows_of(wanted, observations), msgspec.convert(settings, Settings), job.report)
    saved = models.save(job.owner, job.title, replace(model, synthetic=stored.synthetic), cohort, based_on)
    prepare_preview(job.owner, saved, stored)
    return saved.id


def prepare_preview(owner: str, model: StoredModel, cohort: StoredCohort) -> None:
    """Queue the statistics that previews of edits to a model need, unless they are there or on their way."""
    if not preparing_preview(owner, model) and not cohort.statistics_path(model.id).exists():
        jobs.submit(owner, STATISTICS, f"Preparing previews for {model.name}", model=model.id, cohort=cohort.id)


def preparing_preview(owner: str, model: StoredModel) -> bool:
    return any(job.active and job.arguments["model"] == model.id for job in jobs.owned(owner, STATISTICS))


def statistics(job: Job, model: str, cohort: str) -> None:
    stored, fitted = cohorts.get(job.owner, cohort), models.get(job.owner, model).model
    if not (path := stored.statistics_path(model)).exists():  # someone else may have asked first
        write_file(path, cohort_statistics(fitted, _rows_of(fitted.study, stored.observations())))


def _rows_of(study: Study, observations: Observations) -> Observations:
    """Without the variables that were removed from the study in the editor."""
    return observations[observations["variable"].isin(study.recorded.names)]
