"""All recorded changes in brief, with what has since become of each of their files."""

from __future__ import annotations

import json
from collections import defaultdict
from sqlite3 import Connection
from typing import NamedTuple

from brain.history import changes


class Fate(NamedTuple):
    """Where the later changes have left a file. Another program may have moved it since."""

    path: str
    last_change: str
    is_deleted: bool = False
    is_lost: bool = False
    """Whether another file has taken its path, after it left in a way that is not recorded."""


class ChangedFile(NamedTuple):
    source: str | None
    target: str | None
    fate: Fate


class Summary(NamedTuple):
    id: str
    at: float
    caller: str
    tool: str
    is_undone: bool
    was_hidden: bool
    files: list[ChangedFile]
    folders: list[str]
    """The folders that it made or removed."""


def summaries(db: Connection, since: float = 0) -> list[Summary]:
    """List the changes from that time on, newest first."""
    (first,) = db.execute("SELECT MIN(number) FROM changes WHERE at >= ?", (since,)).fetchone()
    rows = db.execute("SELECT * FROM changes WHERE number >= ? AND state != 'pending' ORDER BY number DESC", (first,))
    ends = defaultdict(list)
    for number, source, target in db.execute("SELECT change, source, target FROM files WHERE change >= ?", (first,)):
        ends[number].append((source, target))
    tracer = _Tracer()
    with_an_undo = set()
    found = []
    for row in map(dict, rows.fetchall()):
        with_an_undo.add(row["undoes"])
        summary = Summary(
            id=row["id"],
            at=row["at"],
            caller=row["caller"],
            tool=row["tool"],
            is_undone=row["id"] in with_an_undo and bool(changes.undone_by(db, row["id"])),
            was_hidden=bool(row.get("hidden")),
            files=tracer.step_back(row["id"], ends[row["number"]], is_undo=bool(row["undoes"])),
            folders=[*json.loads(row["made"]), *json.loads(row["pruned"])],
        )
        if summary.at >= since:
            found.append(summary)
    return found


class _Tracer:
    """It goes back in time, and knows the fate of the file that was then at each path."""

    def __init__(self) -> None:
        self._fates: dict[str, Fate] = {}
        self._restored: dict[str, Fate] = {}

    def step_back(
        self, change_id: str, ends: list[tuple[str | None, str | None]], *, is_undo: bool
    ) -> list[ChangedFile]:
        files = [ChangedFile(source, target, self._fate(change_id, source, target)) for source, target in ends]
        for source, target, fate in files:
            if target and target != source:
                self._fates[target] = Fate(target, change_id, is_lost=True)
            if target and not source and is_undo:
                self._restored[target] = fate
        self._fates.update((source, fate) for source, _, fate in files if source)
        return files

    def _fate(self, change_id: str, source: str | None, target: str | None) -> Fate:
        if target:
            return self._fates.get(target) or Fate(target, change_id)
        assert source
        return self._restored.pop(source, None) or Fate(source, change_id, is_deleted=True)
