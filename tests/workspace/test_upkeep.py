"""Nothing lost: backups, crashes, and a full disk."""

import os
import shutil
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import kills
import pytest
from clients import PASSWORD, Client, Server
from networks import cohort, random_network

from monro.cli import main
from monro.model.errors import InputError
from monro.model.model import Model
from monro.workspace import accounts, audit, cohorts, imports, models, upkeep
from monro.workspace.people import Role
from monro.workspace.storage import DATABASE, database, folder

NETWORK = random_network(0)
ROWS = cohort(NETWORK, 5, 3.0)


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.zip"


def test_backup_and_restore_under_a_running_server(home, backup):
    owner = accounts.add("", "ann", PASSWORD, Role.ADMINISTRATOR).id
    kept = cohorts.save(owner, "Kept", NETWORK.study, ROWS)
    with Server(home) as server:
        client = Client(server.url, "ann")
        assert main(["backup", str(backup)]) == 0
        client.do("data-delete", data_delete={}, data_cohort=kept.id)
        later = cohorts.save(owner, "Later", NETWORK.study, ROWS)
        assert main(["restore", str(backup)]) == 1
        assert main(["restore", str(backup), "--replace"]) == 0
        page = Client(server.url, "ann").visit("/data", cohort=kept.id)
    assert "Kept" in page and "Later" not in page
    assert kept.observations().equals(ROWS.reset_index(drop=True)) and not (home / "cohorts" / later.id).exists()
    assert {"deleted", "restored"} <= {entry.event for entry in audit.entries()}
    assert {path.stat().st_mode & 0o077 for path in [backup, *home.rglob("*")]} == {0}


def test_a_backup_is_whole_while_things_come_and_go(backup, tmp_path, monkeypatch):
    def churn():
        for _ in range(25):
            cohorts.delete("a", cohorts.save("a", "Brief", NETWORK.study, ROWS).id)
            models.save("a", "Model", Model(NETWORK))

    models.save("a", "Model", Model(NETWORK))
    (writer := threading.Thread(target=churn)).start()
    copies = [backup.with_name(f"{k}.zip") for k in range(4)]
    for copy in copies:
        upkeep.back_up(copy)
    writer.join()
    for copy in copies:
        monkeypatch.setenv("MONRO_HOME", str(tmp_path / copy.stem))
        upkeep.restore(copy)
        assert all(len(one.observations()) == one.rows for one in cohorts.visible("a")[:-1])
        assert {one.model.study for one in models.visible("a")[:-1]} == {NETWORK.study}


def truncated(path):
    path.write_bytes(path.read_bytes()[:-40])


def flipped(path):
    data = bytearray(path.read_bytes())
    data[200] ^= 0xFF
    path.write_bytes(data)


def newer(path):
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = b"monro-backup %d" % (upkeep.VERSION + 1)


@pytest.mark.parametrize(("spoil", "words"), [(truncated, "whole"), (flipped, "whole"), (newer, "newer Monro")])
def test_a_spoiled_backup_is_refused_and_changes_nothing(backup, spoil, words):
    models.save("a", "First", Model(NETWORK))
    upkeep.back_up(backup)
    later = models.save("a", "Later", Model(NETWORK))
    spoil(backup)
    with pytest.raises(InputError, match=words):
        upkeep.restore(backup, replace=True)
    assert models.get("a", later.id).path.exists() and not list(folder("scratch").iterdir())


def test_rows_that_a_crash_left_behind_are_removed(home):
    kept, halfway = (cohorts.save("a", "Cohort", NETWORK.study, ROWS) for _ in range(2))
    with database(write=True) as db:
        db.execute("DELETE FROM cohorts WHERE id = ?", (halfway.id,))
    (kept.folder / "tmp.part").touch()
    upkeep.tidy()
    assert {path.name for path in (home / "cohorts").rglob("*")} == {kept.id, "study.toml", "observations.parquet"}


def test_an_upload_that_nobody_took_goes_after_a_day():
    old, new = (imports.batch_folder("a", digit * 16) for digit in "01")
    os.utime(old, (1, 1))
    upkeep.tidy()
    assert (old.exists(), new.exists()) == (False, True)


def test_files_outlive_a_lost_database(home):
    stored = models.save("a", "Model", Model(NETWORK))
    os.utime(stored.path, (1, 1))
    (home / DATABASE).unlink()
    audit.record("a", "signed in")
    upkeep.tidy()
    assert stored.path.exists()


def test_nothing_is_lost_to_a_kill_while_uploading_training_or_publishing():
    assert kills.run(3)["kills"] == 3


def test_a_full_disk_loses_nothing_and_says_so(tmp_path):
    private = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size=8m tmpfs {tmp_path}"
    if not shutil.which("unshare") or subprocess.run([*private, mount]).returncode:
        pytest.skip("a small disk needs user namespaces, which this system does not allow")
    tests = Path(__file__).parents[1]
    paths = {"PYTHONPATH": f"{tests}:{tests.parent / 'benchmarks'}"}
    subprocess.run([*private, f"{mount} && {sys.executable} {tests}/full_disk.py"], check=True, env=os.environ | paths)
