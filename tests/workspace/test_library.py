import io
import time

import pytest
from networks import cohort, random_network

from monro.cli import main
from monro.model.errors import InputError
from monro.model.files.load import load_model
from monro.model.files.study_file import format_study
from monro.model.model import Model
from monro.model.records.long_table import format_observations
from monro.model.settings import Settings
from monro.workspace import cohorts, fitting, imports, jobs, models, recipes
from monro.workspace.storage import home, new_id

NETWORK = random_network(0)
WARD = b"patient,hours,icp\na,0,9\na,2,30\n"


def drop(files, owner="ann"):
    batch = new_id()
    for name, content in files.items():
        imports.receive(owner, batch, name, len(content), io.BytesIO(content))
    imports.take(owner, batch)


def finished(job):
    while (job := jobs.get(job.owner, job.id)).active:
        time.sleep(0.1)
    assert job.state == "done", job.message
    return job.result


def stored_files():
    """Without the database, whose audit log records refused uploads too."""
    return {path: path.read_bytes() for path in home().rglob("*") if path.is_file() and "sqlite" not in path.name}


def test_an_import_keeps_the_cohort_and_not_the_uploads():
    drop({"../../ward.csv": WARD})
    drop({"more.csv": b"patient,hours,icp\nb,0,NA\nb,1,17\n"})
    assert imports.draft("bob") is None
    stored = cohorts.get("ann", finished(imports.start("ann"))["cohort"])
    assert stored.patient_names() == ["a", "b"] and stored.synthetic is False
    assert stored.rows_of("b")["value"].tolist() == ["17"]
    assert sum(account.set_aside for account in stored.quality().files) == 1
    assert imports.draft("ann") is None and WARD not in stored_files().values()
    with pytest.raises(InputError):
        cohorts.delete("bob", stored.id)
    cohorts.delete("ann", stored.id)
    assert not list((home() / "cohorts").rglob("*.*"))


def test_a_refused_file_leaves_the_workspace_unchanged():
    drop({"ward.csv": WARD})
    before = stored_files(), imports.draft("ann")
    for files in ({"ward.csv": b"x,y\n1,2\n", "broken.xlsx": b"PK"}, {"mapping.toml": b"sources = 1"}):
        with pytest.raises(InputError):
            drop(files)
    with pytest.raises(InputError, match="the limit is"):
        imports.receive("ann", new_id(), "huge.csv", 10**10, io.BytesIO())
    with pytest.raises(InputError, match="not known"):
        imports.batch_folder("ann", "../bob")
    assert (stored_files(), imports.draft("ann")) == before


def test_a_study_file_dropped_with_the_data_applies():
    table = format_observations(cohort(NETWORK, 3, 5.0)).encode()
    drop({"long.csv": table, "study.toml": format_study(NETWORK.study).encode()})
    assert imports.draft("ann").mapping.study == NETWORK.study


def test_publishing_rolling_back_and_deleting():
    first, second = (models.save("ann", name, Model(NETWORK)) for name in ("First", "Second"))
    models.publish("ann", first.id)
    models.publish("ann", second.id)
    assert models.published() == [second, first, models.DEMO]
    for refused in (
        lambda: models.delete("ann", second.id),
        lambda: models.delete("bob", first.id),
        lambda: models.rename("bob", first.id, "Mine"),
        lambda: models.rename("ann", first.id, " "),
        lambda: models.roll_back(first.id),
    ):
        with pytest.raises(InputError):
            refused()
    models.roll_back(second.id)
    assert models.chosen("bob") == first and models.find("bob", second.id) is None
    content = first.path.read_bytes()
    models.rename("ann", first.id, "Renamed")
    models.delete("ann", second.id)
    assert [stored.name for stored in models.visible("ann")] == ["Renamed", "Demonstration"]
    assert first.path.read_bytes() == content and not second.path.exists()


def test_the_command_makes_the_same_model_again(tmp_path, monkeypatch):
    study = NETWORK.study.with_edges([("V1", "V0")])
    kept = cohorts.save("ann", "Cohort", study, cohort(NETWORK, 30, 10.0), synthetic=True)
    settings = Settings(seed=3, tendency="off")
    stored = models.get("ann", finished(fitting.start("ann", "Fit", kept.id, study, settings)))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "observations.csv").write_text(format_observations(kept.observations()))
    (tmp_path / "study.toml").write_text(format_study(recipes.starting_study("ann", stored)))
    assert main(recipes.command(settings, stored.synthetic).split()[1:]) == 0
    assert load_model(tmp_path / "model.json").fit == stored.model.fit
    assert (tmp_path / "model.json").read_bytes() == stored.path.read_bytes()
