"""Small private things, such as drafts and choices: JSON by owner, kind and key."""

import time
from collections.abc import Callable

import msgspec

from monro.workspace.storage import database

_ONE = "FROM documents WHERE owner = ? AND kind = ? AND key = ?"
_PUT = "INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?, ?)"


def get[T](owner: str, kind: str, key: str, shape: type[T]) -> T | None:
    with database() as db:
        row = db.execute(f"SELECT body {_ONE}", (owner, kind, key)).fetchone()
    return msgspec.json.decode(row["body"], type=shape) if row else None


def put(owner: str, kind: str, key: str, value: object) -> None:
    with database(write=True) as db:
        db.execute(_PUT, (owner, kind, key, msgspec.json.encode(value), time.time()))


def update[T](owner: str, kind: str, key: str, shape: type[T], change: Callable[[T | None], T]) -> T:
    """Read, change and write in one transaction, so that two quick edits both count."""
    with database(write=True) as db:
        row = db.execute(f"SELECT body {_ONE}", (owner, kind, key)).fetchone()
        value = change(msgspec.json.decode(row["body"], type=shape) if row else None)
        db.execute(_PUT, (owner, kind, key, msgspec.json.encode(value), time.time()))
    return value


def keys(owner: str, kind: str) -> list[str]:
    """The most recently changed first."""
    with database() as db:
        rows = db.execute("SELECT key FROM documents WHERE owner = ? AND kind = ? ORDER BY changed DESC", (owner, kind))
        return [row["key"] for row in rows]


def delete(owner: str, kind: str, key: str) -> None:
    with database(write=True) as db:
        db.execute(f"DELETE {_ONE}", (owner, kind, key))
