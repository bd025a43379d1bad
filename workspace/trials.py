"""Two models tested on one cohort, as a job."""

from typing import Any

from monro.model.settings import Progress
from monro.workspace import cohorts, jobs, models
from monro.workspace.jobs import Job
lazy from monro.model.evaluation.pair import score_pair  # only a job pays for the compiler

TRIAL = f"{__name__}:run"


def start(owner: str, pair: list[str], cohort: str) -> Job:
    return jobs.submit(owner, TRIAL, f"Test on {cohorts.get(owner, cohort).name}", pair=pair, cohort=cohort)


def latest(owner: str, pair: list[str]) -> Job | None:
    return next((job for job in jobs.owned(owner, TRIAL) if job.arguments["pair"] == pair), None)


def run(job: Job, pair: list[str], cohort: str) -> dict[str, Any]:
    job.report(Progress("Forecasting readings", 0, None))
    stored, compared = cohorts.get(job.owner, cohort), [models.get(job.owner, one).model for one in pair]
    return score_pair(compared, stored.study(), stored.observations())._asdict()
