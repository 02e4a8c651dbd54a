"""The record of a sweep's finished points.

A sweep resumes from this SQLite file, never from its CSV, which a spreadsheet may have rounded, sorted or reworded.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ...evaluation.intervals import Interval
from .points import Measured

_FORMAT_VERSION = 1


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def __len__(self) -> int:
        return self._database.execute("SELECT count(*) FROM points").fetchone()[0]

    def get(self, key: str) -> Measured | None:
        found = self._database.execute("SELECT measured FROM points WHERE key = ?", [key]).fetchone()
        return {name: Interval(*values) for name, values in json.loads(found[0]).items()} if found else None

    def add(self, key: str, measured: Measured) -> None:
        self._database.execute("REPLACE INTO points VALUES (?, ?)", [key, json.dumps(measured)])

    def forget_points(self) -> None:
        self._database.execute("DELETE FROM points")

    def sign(self, content: bytes) -> None:
        """Note a file's content as this sweep's own, which it may overwrite."""
        self._database.execute("REPLACE INTO written VALUES (?)", [hashlib.sha256(content).digest()])

    def wrote(self, path: Path) -> bool:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        return bool(self._database.execute("SELECT 1 FROM written WHERE digest = ?", [digest]).fetchone())


@contextmanager
def open_ledger(path: Path) -> Iterator[Ledger]:
    """Each change is saved at once. The file stays locked, so that two sweeps cannot share their outputs."""
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > _FORMAT_VERSION:
                raise ValueError(f"{path} comes from a newer pursuit-env: upgrade, or delete it to start again")
            database.execute(f"PRAGMA user_version = {_FORMAT_VERSION}")
            database.execute("CREATE TABLE IF NOT EXISTS points (key TEXT PRIMARY KEY, measured TEXT NOT NULL)")
            database.execute("CREATE TABLE IF NOT EXISTS written (digest BLOB PRIMARY KEY)")
            database.execute("COMMIT")
            yield Ledger(database)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise OSError(f"another sweep is using {path}: wait for it, or write somewhere else") from None
        if error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise ValueError(f"{path} is damaged, or no sweep wrote it: delete it to start again") from None
        raise OSError(f"{path}: {error}") from None
