"""Idempotency keys: a repeated request gets the first one's reply, and changes nothing."""

from __future__ import annotations

import hashlib
import json
import re
import time
from dataclasses import dataclass
from sqlite3 import Connection

from brain.base.errors import BrainError, Code, Json
from brain.history.changes import DAY, KEPT_DAYS

_AUTOMATIC = re.compile(r"auto-[0-9a-f]{24}")
AUTOMATIC_SECONDS = 15 * 60


def fingerprint(*request: object) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class Key:
    """An idempotency key, with the fingerprint of the request that it came with."""

    text: str
    request: str

    @property
    def automatic(self) -> bool:
        """Whether a front end made it up. Such a key only has to outlast an engine's restart."""
        return bool(_AUTOMATIC.fullmatch(self.text))

    def recall(self, db: Connection) -> tuple[Json, list[str]] | None:
        """Return the earlier reply and the paths that it concerns, if the key has been used."""
        row = db.execute("SELECT * FROM keys WHERE key = ? AND expires > ?", (self._stored, time.time())).fetchone()
        if row is None:
            return None
        if row["request"] != self.request:
            raise BrainError(Code.CONFLICT, "That idempotency_key was used for a different request. Use a new key.")
        if row["reply"] is None:
            raise BrainError(
                Code.CONFLICT,
                "That request was interrupted and the note was saved by another program since, so its outcome is "
                "unknown. Read the note, and retry with a new idempotency_key if the change is missing.",
            )
        return json.loads(row["reply"]), json.loads(row["paths"])

    def remember(self, db: Connection, reply: Json, paths: list[str], change_id: str | None = None) -> None:
        now = time.time()
        expires = now + (AUTOMATIC_SECONDS if self.automatic else KEPT_DAYS * DAY)
        db.execute("DELETE FROM keys WHERE expires <= ?", (now,))
        row = (self._stored, self.request, expires, change_id, json.dumps(paths), json.dumps(reply))
        db.execute("INSERT OR IGNORE INTO keys VALUES (?, ?, ?, ?, ?, ?)", row)

    def extend(self, db: Connection, more: Json, more_paths: list[str]) -> None:
        """Add to the stored reply what was worked out after the change."""
        if earlier := self.recall(db):
            reply, paths = earlier
            row = (json.dumps([*paths, *more_paths]), json.dumps(reply | more), self._stored)
            db.execute("UPDATE keys SET paths = ?, reply = ? WHERE key = ?", row)

    @property
    def _stored(self) -> str:
        return fingerprint(self.text)[:32]


def release(db: Connection, change_id: str) -> None:
    """Free the key of a change that was not made, so that it may be used again."""
    db.execute("DELETE FROM keys WHERE change = ?", (change_id,))


def forget_reply(db: Connection, change_id: str) -> None:
    """Record that the outcome of a change is unknown, so that a repeated request is told so."""
    db.execute("UPDATE keys SET reply = NULL WHERE change = ?", (change_id,))
