"""Backing up and restoring a workspace that is in use, and clearing what a crash left behind."""

import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from monro.model.errors import InputError, located
from monro.workspace import audit, cohorts, imports, jobs
from monro.workspace.storage import DATABASE, connected, database, flush, folder, still, writing

FORMAT, VERSION = b"monro-backup", 2  # in the archive's comment
_PASSING = ("uploads", "imports", "scratch")  # folders of work under way, which no backup holds


def tidy() -> None:
    """Remove files that no row lists, unless something is being written just now."""
    with suppress(BlockingIOError), still(wait=False):
        _tidy()


def _tidy(since: float | None = None) -> None:
    """What is older than the audit log stays: it may be all that is left of a workspace that lost its database."""
    with database() as db:
        born = db.execute("SELECT coalesce(?, min(time) - 1, 9e99) FROM audit", (since,)).fetchone()[0]
        listed = {
            "cohorts": {row[0] for row in db.execute("SELECT id FROM cohorts")} | {cohorts.DEMO_ID},
            "models": {row[0] for row in db.execute("SELECT id FROM models")} | {cohorts.DEMO_ID},
            "imports": {row[0] for row in db.execute("SELECT owner FROM documents WHERE kind = 'import'")},
            "scratch": set(),
        }
    for name, ids in listed.items():
        for path in folder(name).iterdir():
            if path.name.partition(".")[0] not in ids and path.stat().st_mtime >= born:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
    imports.clear_abandoned()
    for path in folder().glob("*/**/*.part"):
        if not path.is_relative_to(folder("imports")):  # there, files have their users' names
            path.unlink()


def back_up(path: Path) -> None:
    """Write one archive of everything that is stored. Meanwhile pages answer, and whatever writes a file waits."""
    if not (folder() / DATABASE).exists():
        raise InputError(f"there is no workspace in {folder()}. Set MONRO_HOME to the server's.")
    if path.resolve().is_relative_to(folder().resolve()):
        raise InputError("a backup must not be inside the workspace. Choose another folder.")
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"{path} cannot be written. Name a file in a folder that exists.")
    audit.record(audit.CONSOLE, "backed up")
    with writing(path, held=False) as scratch, still(), zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        _tidy()
        archive.comment = b"%s %d" % (FORMAT, VERSION)
        archive.writestr(DATABASE, _snapshot())
        for file in _stored_files(folder()):
            archive.write(file, file.relative_to(folder()))


def _snapshot() -> bytes:
    """The database, without what belongs to this moment or this machine."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
        with database() as db:
            db.backup(copy)
        for table in ("sessions", "attempts", "secrets", "documents WHERE kind = 'import'"):
            copy.execute(f"DELETE FROM {table}")
        unfinished = "UPDATE jobs SET state = 'interrupted', message = ? WHERE state IN ('queued', 'running')"
        copy.execute(unfinished, (jobs.INTERRUPTED,))
        copy.execute("VACUUM")
        return copy.serialize()


def _stored_files(root: Path) -> Iterator[Path]:
    for place in sorted(root.iterdir()):
        if place.name not in _PASSING and place.name != "lost+found":
            yield from (path for path in sorted(place.rglob("*")) if path.is_file())


def restore(path: Path, replace: bool = False) -> None:
    """Put a backup in the workspace's place. Files go in first, and then the database in one step."""
    with still(), tempfile.TemporaryDirectory(dir=folder("scratch"), ignore_cleanup_errors=True) as name:
        if not replace and _in_use():
            raise InputError(f"{folder()} is not empty. Back it up, and add --replace to put the backup in its place.")
        unpacked = Path(name)
        with located(path):
            _unpack(path, unpacked)
        with connected(unpacked / DATABASE) as restored:
            _keep_audit(restored)
            for file in _stored_files(unpacked):
                file.chmod(0o600)
                flush(file)
                flush(file.replace(folder(*file.parent.relative_to(unpacked).parts) / file.name).parent)
            with connected(folder() / DATABASE) as live:
                restored.backup(live)
        _tidy(since=0)


def _in_use() -> bool:
    with database() as db:
        tables = ("cohorts", "models", "accounts", "documents")
        return any(db.execute(f"SELECT 1 FROM {table}").fetchone() for table in tables)


def _unpack(path: Path, place: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            kind, _, version = archive.comment.partition(b" ")
            if kind != FORMAT or not version.isdigit() or DATABASE not in archive.namelist():
                raise zipfile.BadZipFile
            if int(version) > VERSION:
                raise InputError("a newer Monro made this backup. Upgrade Monro.")
            archive.extractall(place)
        with connected(place / DATABASE) as db:
            if db.execute("PRAGMA integrity_check").fetchone()[0] != "ok":
                raise zipfile.BadZipFile
    except zipfile.BadZipFile, zlib.error, sqlite3.DatabaseError, EOFError, NotImplementedError:
        raise InputError("this is not a whole backup from `monro backup`. Nothing was changed.") from None


def _keep_audit(restored: sqlite3.Connection) -> None:
    """What happened after the backup was made stays on record."""
    with database() as db:
        entries = set(map(tuple, db.execute("SELECT * FROM audit")))
    with restored:
        restored.execute("BEGIN")
        later = entries - set(map(tuple, restored.execute("SELECT * FROM audit")))
        restored.executemany("INSERT INTO audit VALUES (?, ?, ?, ?)", sorted(later))
        audit.write(restored, audit.CONSOLE, "restored")
