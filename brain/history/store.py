"""The database that holds a vault's history, idempotency keys and approvals, so that they change together."""

from __future__ import annotations

import json
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from brain.base.errors import BrainError, Code, io_error
from brain.base.storage import Malformed
from brain.history.atomic_rename import rename_new
from indexer.base import versioned
from indexer.base.files import flush_folder, private_folder, stage

FILE_NAME = "history.sqlite"
VERSION = 3
_WAIT_SECONDS = 20
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
PRAGMA user_version = {VERSION};
CREATE TABLE changes (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    at REAL NOT NULL,
    caller TEXT NOT NULL,
    tool TEXT NOT NULL,
    state TEXT NOT NULL,  -- pending, done or interrupted
    undoes TEXT,
    made TEXT NOT NULL,  -- JSON: folders created
    pruned TEXT NOT NULL,  -- JSON: folders removed if left empty
    landmarks TEXT,  -- JSON: what each folder that lost a file is known by
    hidden INTEGER,  -- 1 if agents could not read one of its paths at the time
    description TEXT  -- what it did, in words
);
CREATE INDEX changes_by_time ON changes (at);
CREATE INDEX pending_changes ON changes (state) WHERE state = 'pending';
CREATE INDEX undos ON changes (undoes) WHERE undoes IS NOT NULL;
CREATE TABLE files (
    change INTEGER NOT NULL REFERENCES changes ON DELETE CASCADE,
    source TEXT,
    target TEXT,
    before BLOB NOT NULL,  -- SHA-256
    after BLOB NOT NULL,
    mode INTEGER,
    patch BLOB NOT NULL,
    modified INTEGER,  -- the dates that the change found, in nanoseconds
    created INTEGER
);
CREATE INDEX files_by_change ON files (change);
CREATE TABLE keys (
    key TEXT PRIMARY KEY,
    request TEXT NOT NULL,  -- SHA-256 of the tool and its arguments
    expires REAL NOT NULL,
    change TEXT,
    paths TEXT NOT NULL,  -- JSON: what the caller must still be able to read
    reply TEXT  -- JSON; null if the outcome is unknown
);
CREATE INDEX keys_by_expiry ON keys (expires);
CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    at REAL NOT NULL,
    expires REAL NOT NULL,
    caller TEXT NOT NULL,
    status TEXT NOT NULL,  -- pending, approved, rejected or used
    change TEXT,
    digest TEXT NOT NULL,
    payload TEXT NOT NULL,  -- JSON
    token TEXT  -- the id of the token that asked, if one did
);
COMMIT;
"""
_TABLES = {"changes", "files", "keys", "approvals"}
_COLUMNS_OF_VERSION = {
    2: [
        ("files", "modified INTEGER"),
        ("files", "created INTEGER"),
        ("changes", "landmarks TEXT"),
        ("changes", "hidden INTEGER"),
    ],
    3: [("changes", "description TEXT"), ("approvals", "token TEXT")],
}


class Store:
    """The history's SQLite file.

    Each transaction opens the file anew, so threads and processes can share it, and a repair needs no restart.
    """

    def __init__(self, data: Path) -> None:
        self.path = data / FILE_NAME
        self._checked: tuple[int, int] | None = None

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Open a transaction, which commits durably unless the block raises. Reading never creates the file."""
        try:
            with closing(self._connect(write=write)) as db, db:
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                if write:
                    _migrate(db)
                yield db
        except (sqlite3.DatabaseError, json.JSONDecodeError, zlib.error) as error:
            self._checked = None
            raise self._explain(error) from error

    def _connect(self, *, write: bool) -> sqlite3.Connection:
        try:
            if not os.path.lexists(self.path):
                if not write:
                    return _configured(sqlite3.connect(":memory:", isolation_level=None), _SCHEMA)
                self._create()
            status = self.path.stat()
        except OSError as error:
            raise io_error(error, "open the history") from error
        db = sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=rw", _WAIT_SECONDS, isolation_level=None, uri=True)
        try:
            self._check(db, (status.st_dev, status.st_ino))
            return _configured(db)
        except BaseException:
            db.close()
            raise

    def _create(self) -> None:
        """Create the database under another name and rename it, so that one without tables is known to be damaged."""
        private_folder(self.path.parent)
        staged = stage(self.path, b"")
        try:
            with closing(sqlite3.connect(staged, isolation_level=None)) as db:
                db.executescript(_SCHEMA)
            with suppress(FileExistsError):
                if not self.path.exists():
                    # The journal of a database that was moved away would be replayed into this one.
                    Path(f"{self.path}-journal").unlink(missing_ok=True)
                rename_new(staged, self.path)
        finally:
            staged.unlink(missing_ok=True)
        flush_folder(self.path.parent)

    def _check(self, db: sqlite3.Connection, identity: tuple[int, int]) -> None:
        """Raise `Malformed` unless the database is a sound history of a known version."""
        try:
            versioned.check({"version": max(_version(db), VERSION)}, VERSION)
        except versioned.OtherVersion as error:
            raise Malformed(self.path, str(error)) from error
        names = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        if not names.issuperset(_TABLES):
            raise Malformed(self.path, "it is empty, or not a history")
        if self._checked != identity and db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise Malformed(self.path, "it is damaged")
        self._checked = identity

    def _explain(self, error: Exception) -> BrainError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return BrainError(Code.BUSY, "Another program is using the history. Retry in a moment.")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM")):
            fix = "Free some disk space, or check the permissions of brain's data folder, then retry."
            return BrainError(Code.IO_ERROR, f"Could not use the history: {error}. {fix}")
        return Malformed(self.path, "it is damaged")


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection) -> None:
    """Add the columns that an older version lacks. Reads do without this, so that they work on a full disk."""
    for version in range(max(_version(db), 1) + 1, VERSION + 1):
        for table, column in _COLUMNS_OF_VERSION[version]:
            db.execute(f"ALTER TABLE {table} ADD COLUMN {column}")
        db.execute(f"PRAGMA user_version = {version}")


def _configured(db: sqlite3.Connection, schema: str = "") -> sqlite3.Connection:
    db.row_factory = sqlite3.Row
    db.executescript(
        "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
        f"PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; {schema}"
    )
    return db
