"""The workspace folder, its database, and files that appear whole or not at all."""

import errno
import fcntl
import os
import secrets
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path

from platformdirs import user_data_path

from monro.model.errors import InputError

DATABASE = "monro.sqlite"
RESERVE = 2 * 2**20  # bytes that files leave free, so that on a full disk people can still sign in and delete

# The database's version is the number of these that it has had. Append; never edit one that has been released.
MIGRATIONS = (
    """CREATE TABLE cohorts (id TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, created REAL NOT NULL,
        synthetic INTEGER NOT NULL, patients INTEGER NOT NULL, rows INTEGER NOT NULL)""",
    """CREATE TABLE models (id TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, created REAL NOT NULL,
        synthetic INTEGER NOT NULL, cohort TEXT, based_on TEXT)""",
    """CREATE TABLE publications (number INTEGER PRIMARY KEY, model TEXT NOT NULL, owner TEXT NOT NULL,
        created REAL NOT NULL)""",
    """CREATE TABLE jobs (id TEXT PRIMARY KEY, owner TEXT NOT NULL, kind TEXT NOT NULL, title TEXT NOT NULL,
        arguments TEXT NOT NULL, created REAL NOT NULL, state TEXT NOT NULL DEFAULT 'queued', heartbeat REAL,
        result TEXT NOT NULL DEFAULT 'null', message TEXT NOT NULL DEFAULT '')""",
    """CREATE TABLE progress (job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, stage TEXT NOT NULL,
        iteration INTEGER NOT NULL, change REAL)""",
    "CREATE INDEX progress_of_job ON progress (job)",
    """CREATE TABLE documents (owner TEXT NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL, body BLOB NOT NULL,
        changed REAL NOT NULL, PRIMARY KEY (owner, kind, key))""",
    """CREATE TABLE accounts (id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, role INTEGER, password TEXT,
        subject TEXT UNIQUE)""",
    """CREATE TABLE sessions (token TEXT PRIMARY KEY, owner TEXT NOT NULL, link TEXT, created REAL NOT NULL,
        seen REAL NOT NULL)""",
    "CREATE TABLE attempts (name TEXT NOT NULL, address TEXT NOT NULL, time REAL NOT NULL)",
    "CREATE TABLE secrets (purpose TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE audit (time REAL NOT NULL, person TEXT NOT NULL, event TEXT NOT NULL, subject TEXT NOT NULL)",
    # Workspace format 2 starts here. Cohorts can hold numbers and bounds; stored bands need no conversion. The
    # demonstration model was replaced, so jobs on the previous one, such as validations, must not count as its own.
    """UPDATE jobs SET arguments = json_set(arguments, '$.model', 'demo-0.1.0')
        WHERE json_extract(arguments, '$.model') = 'demo'""",
)


def home() -> Path:
    return Path(os.environ.get("MONRO_HOME") or user_data_path("monro")).expanduser().absolute()


def folder(*names: str) -> Path:
    """A folder of the workspace, which only the server's user can enter."""
    path = folder(*names[:-1]) / names[-1] if names else home()
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def new_id() -> str:
    return secrets.token_hex(8)


@contextmanager
def database(write: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction. With `write`, other writers wait from its start, so what it reads stays true."""
    with connected(folder() / DATABASE) as connection, connection:
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield connection


@contextmanager
def connected(path: Path) -> Iterator[sqlite3.Connection]:
    """A database, brought up to this version."""
    if not path.exists():
        path.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as connection:
            connection.row_factory = sqlite3.Row
            connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            if _version(connection) != len(MIGRATIONS):
                _migrate(connection)
            yield connection
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
            raise _full(path) from None
        raise


def _full(path: Path) -> OSError:
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _migrate(connection: sqlite3.Connection) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        version = _version(connection)
        if version > len(MIGRATIONS):
            raise InputError("a newer Monro wrote this workspace. Upgrade Monro to open it.")
        for statement in MIGRATIONS[version:]:
            connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


@contextmanager
def _locked(how: int) -> Iterator[None]:
    handle = os.open(folder(), os.O_RDONLY)
    try:
        fcntl.flock(handle, how)
        yield
    finally:
        os.close(handle)


@contextmanager
def changing() -> Iterator[None]:
    """Around files and their row, for as long as one may be there without the other."""
    with _locked(fcntl.LOCK_SH):
        yield


def still(wait: bool = True) -> AbstractContextManager[None]:
    """Inside, no process is `changing` anything."""
    return _locked(fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)


def flush(path: Path) -> None:
    """Make a file's content, or a folder's list of names, survive a power cut."""
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


@contextmanager
def writing(path: Path, held: bool = True) -> Iterator[Path]:
    """A private scratch file that becomes `path` if the block ends well. Add the database row afterwards."""
    with changing() if held else nullcontext():
        handle, name = tempfile.mkstemp(dir=path.parent, suffix=".part")
        try:
            yield Path(name)
            os.fsync(handle)
            if shutil.disk_usage(path.parent).free < RESERVE:
                raise _full(path)
            flush(Path(name).replace(path).parent)
        finally:
            os.close(handle)
            Path(name).unlink(missing_ok=True)


def write_file(path: Path, data: bytes) -> None:
    with writing(path) as scratch:
        scratch.write_bytes(data)
