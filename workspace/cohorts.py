"""Cohorts: observations as Parquet, with their study. All that derives from a cohort's rows lives in its folder."""

import shutil
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from monro import __version__
from monro.model.demo import demo_cohort, demo_model
from monro.model.errors import InputError
from monro.model.files.study_file import format_study, read_study
from monro.model.records.cohort import Cohort
from monro.model.records.ledger import Ledger
from monro.model.records.mapping import Mapping, format_mapping
from monro.model.records.observations import Observations
from monro.model.records.quality import Quality, assess
from monro.model.records.tables import format_csv
from monro.model.study import Study
from monro.workspace import audit, jobs
from monro.workspace.storage import changing, database, flush, folder, new_id, write_file, writing

DEMO_ID = "demo"
MAPPING, ROWS = "mapping.toml", "rows.csv"  # in the folder of an imported cohort


@dataclass(frozen=True)
class StoredCohort:
    id: str
    owner: str
    name: str
    created: float
    synthetic: bool
    patients: int
    rows: int

    @property
    def folder(self) -> Path:
        return folder("cohorts", self.id)

    def study(self) -> Study:
        if self.id == DEMO_ID:
            return demo_model().study.without_tendencies()
        return read_study(self.folder / "study.toml")

    def observations(self) -> Observations:
        return self._read()

    def suits(self, theirs: Study) -> bool:
        """Whether a model of that study can follow this cohort's outcome: no shared variable has other states."""
        return self.study().suits(theirs)

    def patient_names(self) -> list[str]:
        return sorted(self._read(columns=["patient"])["patient"].unique())

    def rows_of(self, patient: str) -> Observations:
        rows = self._read(filters=[("patient", "==", patient)])
        return rows[rows["patient"] == patient]

    def _read(self, **options: Any) -> Observations:
        return (
            _demo_rows().copy()
            if self.id == DEMO_ID
            else pd.read_parquet(self.folder / "observations.parquet", **options)
        )

    def quality(self) -> Quality:
        """The import's report. A cohort that came by another way is assessed now."""
        path = self.folder / "quality.json"
        if path.exists():
            return msgspec.json.decode(path.read_bytes(), type=Quality)
        rows = self.observations().sort_values(["patient", "start"], kind="stable")
        return assess(self.study(), rows, Ledger())

    def statistics_path(self, model_id: str) -> Path:
        """Where this cohort's joint-state statistics under a model are kept."""
        key = f"{model_id}-{__version__}" if model_id == DEMO_ID else model_id  # a release can replace that model
        return self.folder / f"statistics-{key}.bin"


@changing()
def save(
    owner: str,
    name: str,
    study: Study,
    observations: Observations,
    synthetic: bool = False,
    files: dict[str, bytes] | None = None,
) -> StoredCohort:
    patients = observations["patient"].nunique()
    stored = StoredCohort(new_id(), owner, name, time.time(), synthetic, patients, len(observations))
    with ExitStack() as undo:
        undo.callback(shutil.rmtree, stored.folder)
        for file, data in {"study.toml": format_study(study).encode(), **(files or {})}.items():
            write_file(stored.folder / file, data)
        with writing(stored.folder / "observations.parquet") as scratch:
            observations.to_parquet(scratch, index=False)
        flush(stored.folder.parent)
        with database(write=True) as db:
            db.execute(
                "INSERT INTO cohorts VALUES (:id, :owner, :name, :created, :synthetic, :patients, :rows)", vars(stored)
            )
            audit.write(db, owner, "cohort imported", f"cohort {stored.id}")
        undo.pop_all()
    return stored


def save_import(
    owner: str, name: str, cohort: Cohort, quality: Quality, mapping: Mapping, synthetic: bool
) -> StoredCohort:
    files = {
        "quality.json": msgspec.json.encode(quality),
        MAPPING: format_mapping(mapping).encode(),
        ROWS: format_csv(cohort.ledger.table()).encode("utf-8-sig"),
    }
    return save(owner, name, cohort.study, cohort.observations, synthetic, files)


@changing()
def delete(owner: str, cohort_id: str) -> None:
    """Remove its rows and all that derives from them. Models fitted to it stay: they hold no rows."""
    stored = get(owner, cohort_id)
    if stored.id == DEMO_ID:
        raise InputError("the demonstration is part of Monro, and cannot be deleted.")
    if any(job.active and job.arguments.get("cohort") == cohort_id for job in jobs.owned(owner)):
        raise InputError("a job is using this cohort. Wait for it, or cancel it.")
    with database(write=True) as db:
        db.execute("DELETE FROM cohorts WHERE id = ?", (cohort_id,))
        failed = "state = 'failed' AND json_extract(arguments, '$.cohort') = ?"  # the reason can quote a row
        db.execute(f"UPDATE jobs SET message = 'Its cohort was deleted.' WHERE {failed}", (cohort_id,))
        body = "CAST(body AS TEXT)"  # a saved scenario can name one of its patients
        forget = f"UPDATE documents SET body = CAST(json_remove({body}, '$.moment') AS BLOB)"
        db.execute(f"{forget} WHERE json_extract({body}, '$.moment.cohort') = ?", (cohort_id,))
        audit.write(db, owner, "deleted", f"cohort {cohort_id}")
    shutil.rmtree(stored.folder)


def visible(owner: str) -> list[StoredCohort]:
    """This person's cohorts, newest first, and the demonstration's."""
    with database() as db:
        rows = db.execute("SELECT * FROM cohorts WHERE owner = ? ORDER BY created DESC", (owner,))
        return [*(replace(StoredCohort(**row), synthetic=bool(row["synthetic"])) for row in rows), _demo()]


def find(owner: str, cohort_id: str | None) -> StoredCohort | None:
    return next((cohort for cohort in visible(owner) if cohort.id == cohort_id), None)


def get(owner: str, cohort_id: str) -> StoredCohort:
    if stored := find(owner, cohort_id):
        return stored
    raise InputError("that cohort was deleted, or belongs to someone else. Choose another.")


@cache
def _demo_rows() -> Observations:
    return demo_cohort()


def _demo() -> StoredCohort:
    fit = demo_model().fit
    patients, rows = (fit.cohort.patients, fit.cohort.rows) if fit else (0, 0)
    return StoredCohort(DEMO_ID, "", "Demonstration", 0.0, True, patients, rows)
