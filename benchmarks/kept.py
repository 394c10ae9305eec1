"""What is kept between runs because it is slow to make: baselines' embeddings and rankings."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from indexer.base.files import private_folder

_STEP = 256


def digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:32]


def kept(work: Path, kind: str, keys: Sequence[str], make: Callable[[list[str]], list[bytes]]) -> list[bytes]:
    """The value of each key. Missing ones are made and stored in steps, so that an interrupted run resumes."""
    file = private_folder(work) / "kept.sqlite"
    file.touch(mode=0o600)
    with closing(sqlite3.connect(file, timeout=60)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS kept (key TEXT PRIMARY KEY, value BLOB)")
        found: dict[str, bytes] = {}
        for key in keys:
            if row := database.execute("SELECT value FROM kept WHERE key = ?", [digest(kind, key)]).fetchone():
                found[key] = row[0]
        # Texts of one length waste no padding in a batch.
        missing = sorted(set(keys) - found.keys(), key=len)
        for start in range(0, len(missing), _STEP):
            step = missing[start : start + _STEP]
            found.update(zip(step, make(step), strict=True))
            with database:
                database.executemany("REPLACE INTO kept VALUES (?, ?)", [(digest(kind, k), found[k]) for k in step])
    return [found[key] for key in keys]
