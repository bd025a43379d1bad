"""Validations as jobs. A report names patients, so it stays with the cohort that was tested, and goes with it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from monro.model.errors import InputError
from monro.model.evaluation.report import Plan, Report
from monro.model.settings import Progress
from monro.workspace import cohorts, jobs, models, recipes
from monro.workspace.cohorts import StoredCohort
from monro.workspace.jobs import Job
from monro.workspace.models import StoredModel
from monro.workspace.storage import write_file
lazy from monro.model.evaluation.validate import cross_validate, validate_on  # only a job pays for the compiler

VALIDATE = f"{__name__}:run"


class Validation(NamedTuple):
    job: Job
    cohort: StoredCohort
    report: Report


def own_cohort(owner: str, stored: StoredModel) -> StoredCohort | None:
    """The cohort from which the model can be learned again."""
    return cohorts.find(owner, stored.cohort) if stored.model.fit and not stored.model.stated else None


def held_out_cohorts(owner: str, stored: StoredModel) -> list[StoredCohort]:
    return [c for c in cohorts.visible(owner) if c.id != stored.cohort and c.suits(stored.model.study)]


def start(owner: str, stored: StoredModel, cohort: str, plan: Plan) -> Job:
    """On the model's own cohort this cross-validates; any other is held out."""
    if cohorts.get(owner, cohort) not in (own_cohort(owner, stored), *held_out_cohorts(owner, stored)):
        raise InputError("this model cannot be tested on that cohort. Choose another.")
    return jobs.submit(owner, VALIDATE, f"Validating {stored.name}", model=stored.id, cohort=cohort, plan=list(plan))


def run(job: Job, model: str, cohort: str, plan: list[Any]) -> None:
    job.report(Progress("Preparing", 0, None))
    stored, tested = models.get(job.owner, model), cohorts.get(job.owner, cohort)
    if cohort == stored.cohort and stored.model.fit:
        study, settings = recipes.starting_study(job.owner, stored), stored.model.fit.settings
        report = cross_validate(study, tested.observations(), settings, Plan(*plan), job.report)
    else:
        own = cohorts.find(job.owner, stored.cohort)
        training = own.observations() if own else None
        report = validate_on(stored.model, training, tested.observations(), Plan(*plan))
    write_file(_path(tested, job), msgspec.json.encode(report))


def latest_job(owner: str, model: str) -> Job | None:
    return next((job for job in jobs.owned(owner, VALIDATE) if job.arguments["model"] == model), None)


def finished(owner: str, **wanted: str) -> Iterator[Validation]:
    """Newest first; those of a `model`, or on a `cohort`."""
    for job in jobs.owned(owner, VALIDATE):
        chosen = job.state == "done" and wanted.items() <= job.arguments.items()
        if chosen and (cohort := cohorts.find(owner, job.arguments["cohort"])) and _path(cohort, job).exists():
            yield Validation(job, cohort, msgspec.json.decode(_path(cohort, job).read_bytes(), type=Report))


def latest(owner: str, model: str) -> Report | None:
    return next((found.report for found in finished(owner, model=model)), None)


def resampled(owner: str, model: str) -> Report | None:
    """The latest report that counted how often edges recur."""
    return next((found.report for found in finished(owner, model=model) if found.report.resamples), None)


def _path(cohort: StoredCohort, job: Job) -> Path:
    return cohort.folder / f"validation-{job.id}.json"
