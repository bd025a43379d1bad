"""The files of every version so far open, and those of a newer one are refused. `fixtures/make.py` writes them."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from clients import PASSWORD

from monro.model.errors import InputError
from monro.model.files import model_file
from monro.model.files.load import load_model
from monro.model.files.model_file import parse_model
from monro.model.files.rates_table import rates_table
from monro.model.files.study_file import builtin_study, parse_study
from monro.model.records.mapping import read_mapping
from monro.model.records.observations import from_rows
from monro.pages.scenario import saved
from monro.workspace import accounts, case_files, cases, cohorts, drafts, models, reviews, storage, upkeep, validations
from monro.workspace.people import Role

VERSIONS = sorted(Path(__file__).parents[1].glob("fixtures/[0-9]*"))
each_version = pytest.mark.parametrize("fixture", VERSIONS, ids=lambda path: path.name)


def assert_same_rates(model, fixture):
    then = pd.read_csv(fixture / "rates.csv")
    assert rates_table(model)["rate"].tolist() == pytest.approx(then["rate"].tolist(), rel=1e-9)


@each_version
def test_a_model_file_gives_the_rates_that_it_gave(fixture):
    assert_same_rates(load_model(fixture / "model.json"), fixture)


@each_version
def test_a_file_of_cases_is_imported_with_its_model(fixture):
    (case,) = cases.get("a", case_files.import_set("a", (fixture / "cases.json").read_bytes())).cases
    assert_same_rates(models.get("a", case.model).model, fixture)


@each_version
@pytest.mark.parametrize("way", ["in place", "restored"])
def test_all_of_a_workspace_opens(fixture, way, home):
    if way == "restored":
        upkeep.restore(fixture / "workspace.zip")
    else:
        with zipfile.ZipFile(fixture / "workspace.zip") as archive:
            archive.extractall(home)
    upkeep.tidy()
    owner = accounts.verify("admin", PASSWORD, "").id
    stored, cohort = models.default(), cohorts.visible(owner)[0]
    assert_same_rates(stored.model, fixture)
    assert len(cohort.observations()) == cohort.rows == 720 and cohort.quality()
    assert cohort.study() == read_mapping(cohort.folder / cohorts.MAPPING).study
    assert validations.latest(owner, stored.id).misses
    assert [answer.note for answer in reviews.get(owner, cohort).answers] == ["A note"]
    assert drafts.get(owner, stored).sketch.study.name == "Edited"
    assert saved.load(owner, "Saved").now == {"Pressure": "high"}
    assert [found.title for found in cases.sets(owner).values()] == ["Set"]


def test_migration_to_version_2_keeps_bands_and_detaches_the_previous_demo_model(home):
    with zipfile.ZipFile(VERSIONS[0] / "workspace.zip") as archive:
        archive.extractall(home)
    with closing(sqlite3.connect(home / storage.DATABASE)) as db, db:
        (released_schema_version,) = db.execute("PRAGMA user_version").fetchone()
        db.execute(
            """INSERT INTO jobs (id, owner, kind, title, arguments, created, state)
            SELECT 'copy', owner, kind, title, json_set(arguments, '$.model', 'demo'), created, state
            FROM jobs WHERE kind = ?""",
            (validations.VALIDATE,),
        )
    owner = accounts.named("admin").id
    with storage.database() as db:
        assert db.execute("PRAGMA user_version").fetchone()[0] > released_schema_version  # so 0.1.0 refuses it
        assert db.execute("SELECT count(*) FROM jobs WHERE kind = ?", (validations.VALIDATE,)).fetchone()[0] == 2
    assert validations.latest_job(owner, models.DEMO.id) is None
    assert validations.latest_job(owner, models.default().id).state == "done"
    assert set(cohorts.visible(owner)[0].observations()["value"]) == {"low", "high", "shut", "open"}


def test_previous_demo_statistics_are_not_reused():
    assert cohorts.get("a", cohorts.DEMO_ID).statistics_path(models.DEMO.id).name != "statistics-demo.bin"


def test_backup_is_version_2_and_keeps_numbers_and_bounds(tmp_path, monkeypatch):
    values = ["17.5", ">40", "15-20", "-2"]
    observations = from_rows(("007", "HVICP", value, time, None, "") for time, value in enumerate(values))
    cohort_id = cohorts.save("a", "Numeric", builtin_study(), observations).id
    upkeep.back_up(path := tmp_path / "backup.zip")
    with zipfile.ZipFile(path) as archive:
        assert archive.comment == b"monro-backup 2"
    monkeypatch.setenv("MONRO_HOME", str(tmp_path / "restored"))
    upkeep.restore(path)
    restored = cohorts.get("a", cohort_id)
    assert restored.rows_of("007")["value"].tolist() == values
    assert restored.quality().variables[0].shares == (0.25, 0.5, 0, 0.25)


def test_a_review_passes_to_the_heir_of_its_cohort():
    upkeep.restore(VERSIONS[-1] / "workspace.zip")
    heir = accounts.add("", "heir", PASSWORD, Role.ADMINISTRATOR).id
    accounts.remove(heir, accounts.named("admin"))
    assert reviews.get(heir, cohorts.visible(heir)[0]).answers


@pytest.mark.parametrize(
    ("name", "version", "read"),
    [
        ("model.json", model_file.VERSION, parse_model),
        ("cases.json", case_files.VERSION, lambda data: case_files.import_set("a", data)),
    ],
)
def test_a_newer_json_file_is_refused_whatever_it_holds(name, version, read):
    now = json.loads((VERSIONS[-1] / name).read_bytes())
    with pytest.raises(InputError, match="newer Monro"):
        read(json.dumps({"format": now["format"], "version": version + 1, "other": []}).encode())


def test_a_newer_study_or_mapping_is_refused(tmp_path):
    (path := tmp_path / "newer.toml").write_text("version = 2\nother = []\n")
    for read in (read_mapping, lambda path: parse_study(path.read_bytes())):
        with pytest.raises(InputError, match="newer Monro"):
            read(path)
