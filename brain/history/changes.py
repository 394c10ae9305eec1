"""The record of changes: who did what, and how to take it back."""

from __future__ import annotations

import hashlib
import json
import secrets
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from sqlite3 import Connection, Row

from brain.base.errors import BrainError, Code
from brain.history import disk
from brain.history.atomic_rename import is_listed
from brain.history.descriptions import Deed, describe, describe_undo
from brain.history.landmarks import Landmark, landmarks_of
from brain.history.metadata import Dates, dates_of
from brain.history.patch import Patch
from brain.history.plan import Plan, Step
from indexer.notes.names import NOTE_SUFFIX, fold, is_within

KEPT_DAYS = 30
MOST_BYTES = 1024**3
DAY = 24 * 3600
CLOCK_STEP = 2  # seconds, on the coarsest file system
# Undos of a change, and undos of those, alternately take it back and make it again. The latest says how it stands.
_LATEST_UNDO = """
WITH RECURSIVE undos(id, number, takes_back) AS (
    SELECT id, number, 1 FROM changes WHERE undoes = ?
    UNION ALL
    SELECT changes.id, changes.number, NOT takes_back FROM changes JOIN undos ON changes.undoes = undos.id
)
SELECT id, takes_back FROM undos ORDER BY number DESC LIMIT 1
"""


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


@dataclass(frozen=True, slots=True)
class FileRecord:
    """A step as it is stored, with hashes and a patch in place of the file's two versions."""

    source: str | None
    target: str | None
    before: bytes
    after: bytes
    mode: int | None
    packed: bytes
    """The compressed patch. It is empty for a file that was only carried: moved, with its bytes unread."""
    modified: int | None = None
    created: int | None = None

    @property
    def dates(self) -> Dates | None:
        """The file's dates before the change. None for a new file, and in a history of version 1."""
        return None if self.modified is None else Dates(self.modified, self.created)

    @property
    def carried(self) -> bool:
        return not self.packed

    @property
    def path(self) -> str:
        return self.target or self.source or ""

    @property
    def patch(self) -> Patch:
        try:
            return Patch.between(b"", b"") if self.carried else Patch.unpack(self.packed)
        except Exception as error:
            raise _damaged() from error

    def redo(self, present: bytes) -> bytes:
        return _verified(self.patch.forward(present), self.after)

    def undo(self, present: bytes) -> bytes:
        return _verified(self.patch.backward(present), self.before)

    def texts_to_write(self, root: Path) -> list[bytes]:
        """Return the file's bytes before and after this step. Empty unless the file is still as the step found it."""
        if self.carried:
            return []
        versions: Iterable[bytes | None] = [b""]
        if self.source:
            versions = (disk.read(root / path) for path in (self.source, self.target) if path)
        for data in versions:
            if data is not None and digest(data) == self.before:
                return [data, self.redo(data)]
        return []

    def as_left(self, root: Path) -> bytes | None:
        """Return the file's bytes if it is still as this step left it, else None. A deleted file's bytes are empty."""
        return None if self._is_source_taken(root) else self._at_target(root)

    def paths_in_the_way(self, root: Path) -> list[str]:
        """Return those of the step's two paths that are not as it left them."""
        taken = self.source if self._is_source_taken(root) else None
        changed = self.target if self._at_target(root) is None else None
        return [path for path in (taken, changed) if path]

    def _is_source_taken(self, root: Path) -> bool:
        return bool(self.source and self.source != self.target and is_listed(root / self.source))

    def _at_target(self, root: Path) -> bytes | None:
        present = disk.read(root / self.target, carried=self.carried) if self.target else b""
        return present if present is not None and digest(present) == self.after else None


@dataclass(frozen=True, slots=True)
class Change:
    """One recorded change to the vault, with a record for each of its files."""

    id: str
    at: float
    caller: str
    tool: str
    state: str
    undoes: str | None
    undone_by: str | None
    """The id of the undo that took it back. None again once that undo has itself been undone."""
    made: list[str]
    pruned: list[str]
    files: list[FileRecord]
    landmarks: dict[str, Landmark]
    description: str

    @property
    def title(self) -> str:
        return self.description.partition("\n")[0]

    def returning_to(self, folders: Mapping[str, str]) -> Change:
        """Return a copy whose undo returns files to renamed folders.

        `folders` maps each old path to the present one.
        """

        def moved(file: FileRecord) -> FileRecord:
            folder, _, name = (file.source or "").rpartition("/")
            has_left = folder in folders and file.source != file.target
            return replace(file, source=f"{folders[folder]}/{name}") if has_left else file

        return replace(self, files=list(map(moved, self.files)))

    @property
    def paths(self) -> list[str]:
        """The paths of the change's files, or of its folders if it has no files."""
        ends = (path for file in self.files for path in (file.source, file.target) if path)
        return list(dict.fromkeys(ends)) or [*self.made, *self.pruned]

    def changed_since(self, root: Path) -> list[str]:
        """Return the paths that are not as this change left them. Agents see these, so all are its own paths."""
        if self.files:
            return [path for file in self.files for path in file.paths_in_the_way(root)]
        made = {root / name for name in self.made}

        def is_gone_or_filled(folder: Path) -> bool:
            return not folder.is_dir() or not made.issuperset(folder.iterdir())

        changed = [name for name in self.made if is_gone_or_filled(root / name)]
        returned = [name for name in self.pruned if (root / name).exists()]
        return changed + returned

    def came_after(self, mtime: float) -> bool:
        """Whether the change was made clearly later than this modification time, in seconds."""
        return mtime < self.at - CLOCK_STEP

    def reversal(self, root: Path) -> Plan:
        """Return the plan that restores every file, unless one has changed since."""
        if changed := self.changed_since(root):
            if self.undone_by:
                message = f"That change has already been undone. To make it again, undo {self.undone_by}."
                raise BrainError(Code.CONFLICT, message, undone_by=self.undone_by)
            raise BrainError(
                Code.CONFLICT,
                "Files of that change have changed since, so nothing was restored. Undo the later changes first, or "
                "edit the notes.",
                paths=changed[:50],
            )
        steps = []
        for file in self.files:
            present = file.as_left(root)
            if present is None:
                raise disk.WriteConflict(file.path)
            # Where no dates are stored: a file that is older than its change kept its date then.
            kept = bool(file.target) and self.came_after((root / file.path).stat().st_mtime)
            restored = file.undo(present)
            steps.append(Step(file.target, file.source, present, restored, file.mode, file.carried, kept, file.dates))
        return Plan(steps, make=self.pruned, prune=self.made, undoes=self.id, description=describe_undo(self.title))


def new_id() -> str:
    return secrets.token_hex(6)


def record(db: Connection, root: Path, change_id: str, plan: Plan, made: list[str], *, caller: str, tool: str) -> None:
    """Add a pending change. `made` are the folders that it creates."""
    folders = [json.dumps(made), json.dumps(plan.prune), json.dumps(landmarks_of(root, plan))]
    number = db.execute(
        "INSERT INTO changes (id, at, caller, tool, state, undoes, made, pruned, landmarks, description) "
        "VALUES (?, ?, ?, ?, 'pending', ?, ?, ?, ?, ?)",
        (change_id, time.time(), caller, tool, plan.undoes, *folders, plan.description),
    ).lastrowid
    _add_files(db, root, number, plan.steps)
    # Dropping old changes to make room would let a runaway agent erase the way back from its own work.
    if _used_bytes(db) > MOST_BYTES and not plan.undoes:
        raise BrainError(
            Code.TOO_LARGE,
            "The history is full, so this change could not be undone and was not made. "
            "Ask the owner to run `brain history --forget-older-than DAYS`.",
        )


def _used_bytes(db: Connection) -> int:
    def pragma(name: str) -> int:
        return int(db.execute(f"PRAGMA {name}").fetchone()[0])

    return (pragma("page_count") - pragma("freelist_count")) * pragma("page_size")


def amend(db: Connection, root: Path, change_id: str, missed: list[Step], steps: list[Step]) -> None:
    """Put other steps in the place of those that a pending change had to leave out. Some file must remain."""
    (number,) = db.execute("SELECT number FROM changes WHERE id = ?", (change_id,)).fetchone()
    paths = json.dumps([step.path for step in missed])
    db.execute("DELETE FROM files WHERE change = ? AND target IN (SELECT value FROM json_each(?))", (number, paths))
    _add_files(db, root, number, steps)
    if not db.execute("SELECT 1 FROM files WHERE change = ?", (number,)).fetchone():
        raise disk.WriteConflict(missed[0].path)


def _add_files(db: Connection, root: Path, number: int | None, steps: list[Step]) -> None:
    for step in steps:
        packed = b"" if step.carried else Patch.between(step.before, step.after).pack()
        row = (number, step.source, step.target, digest(step.before), digest(step.after), step.mode, packed)
        dates: tuple[int | None, int | None] = (None, None)
        if step.source:
            # Applying the step will find a file gone. A date past the year 2262 is too large to store.
            with suppress(OSError):
                found = dates_of((root / step.source).stat())
                if all(abs(date or 0) < 2**63 for date in found):
                    dates = found
        db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, *dates))


def dates_to_restore(db: Connection, change: Change) -> dict[str | None, Dates | None]:
    """Return the dates that an undo is to give each of its files, by the file's path."""
    row = db.execute("SELECT * FROM changes WHERE id = ?", (change.undoes,)).fetchone()
    return {file.source: file.dates for file in _change(db, row).files} if row else {}


def set_state(db: Connection, change_id: str, state: str) -> None:
    db.execute("UPDATE changes SET state = ? WHERE id = ?", (state, change_id))


def mark_hidden(db: Connection, change_id: str) -> None:
    db.execute("UPDATE changes SET hidden = 1 WHERE id = ?", (change_id,))


def drop(db: Connection, change_id: str) -> None:
    db.execute("DELETE FROM changes WHERE id = ?", (change_id,))


def expire(db: Connection) -> None:
    """Drop the changes that are over `KEPT_DAYS` old, if later changes were also made on that many days.

    The second condition keeps a jump of the clock from erasing the history.
    """
    days = "SELECT MAX(number) AS last FROM changes GROUP BY CAST(at / ? AS INTEGER) ORDER BY last DESC"
    if first_to_go := db.execute(f"{days} LIMIT 1 OFFSET ?", (DAY, KEPT_DAYS)).fetchone():
        old = (first_to_go[0], time.time() - KEPT_DAYS * DAY)
        db.execute("DELETE FROM changes WHERE number <= ? AND at < ? AND state != 'pending'", old)


def forget(db: Connection, days: float) -> int:
    """Drop the changes that are older than that many days, and return how many there were."""
    return db.execute("DELETE FROM changes WHERE at < ? AND state != 'pending'", (time.time() - days * DAY,)).rowcount


def find(db: Connection, change_id: str) -> Change:
    row = db.execute("SELECT * FROM changes WHERE id = ? AND state != 'pending'", (change_id.strip().lower(),))
    if found := row.fetchone():
        return _change(db, found)
    message = f"No change has that id in this vault. Check the id and the vault; changes are kept {KEPT_DAYS} days."
    raise BrainError(Code.NOT_FOUND, message, candidates=[])


def repeated_tool(db: Connection, change: Change) -> str | None:
    """Name the tool whose work an undo of this change would do again: "" if none, None if that is forgotten."""
    tool = change.tool
    earlier = change.undoes
    redoes = False
    while earlier:
        row = db.execute("SELECT tool, undoes FROM changes WHERE id = ?", (earlier,)).fetchone()
        if not row:
            return None
        tool = row["tool"]
        earlier = row["undoes"]
        redoes = not redoes
    return tool if redoes else ""


def written(db: Connection) -> list[tuple[str, str, str]]:
    """Return the old path, new path and new revision of each file that a change wrote, or is about to write."""
    rows = db.execute("SELECT source, target, after FROM files WHERE target NOT NULL")
    return [(source or target, target, after.hex()) for source, target, after in rows]


def pending(db: Connection) -> list[Change]:
    return [_change(db, row) for row in db.execute("SELECT * FROM changes WHERE state = 'pending'").fetchall()]


def recent(db: Connection, limit: int, path: str = "", words: str = "") -> list[Change]:
    """List the latest changes, newest first.

    With `path`, they are those to that folder, or to that note under any earlier name.
    Each of the `words` must be in a change's description, paths, tool, caller or id, or be one of its labels.
    """
    wanted = {fold(path.strip("/")), fold(path) + NOTE_SUFFIX}
    changes: list[Change] = []
    with_an_undo = set()
    for row in db.execute("SELECT * FROM changes WHERE state != 'pending' ORDER BY number DESC"):
        if len(changes) >= limit:
            break
        ends = db.execute("SELECT source, target FROM files WHERE change = ?", (row["number"],)).fetchall()
        folded = [(fold(source or target), fold(target or source)) for source, target in ends]
        paths = [end for pair in folded for end in pair]
        with_an_undo.add(row["undoes"])
        is_undone = row["id"] in with_an_undo and undone_by(db, row["id"])
        labels = [
            "undone" if is_undone else "",
            "interrupted" if row["state"] == "interrupted" else "",
            "batch" if row["tool"] == "apply_changes" else "",
        ]
        searched = fold(" ".join([row["id"], row["tool"], row["caller"], _description(row, ends), *labels, *paths]))
        if not all(word in searched for word in fold(words).split()):
            continue
        is_wanted = any(is_within(end, place) for end in paths for place in wanted)
        if not path or is_wanted:
            changes.append(_change(db, row))
            wanted |= {source for source, target in folded if target in wanted}
    return changes


def undone_by(db: Connection, change_id: str) -> str | None:
    undo = db.execute(_LATEST_UNDO, (change_id,)).fetchone()
    return undo["id"] if undo and undo["takes_back"] else None


def _change(db: Connection, row: Row) -> Change:
    files = db.execute("SELECT * FROM files WHERE change = ? ORDER BY rowid", (row["number"],)).fetchall()
    landmarks = json.loads(dict(row).get("landmarks") or "{}")
    return Change(
        id=row["id"],
        at=row["at"],
        caller=row["caller"],
        tool=row["tool"],
        state=row["state"],
        undoes=row["undoes"],
        undone_by=undone_by(db, row["id"]),
        made=json.loads(row["made"]),
        pruned=json.loads(row["pruned"]),
        files=[FileRecord(*columns) for _, *columns in files],
        landmarks={folder: Landmark(*stored) for folder, stored in landmarks.items()},
        description=_description(row, files),
    )


def _description(row: Row, files: list[Row]) -> str:
    """A change from before version 3 has none stored, and is described by its files alone."""
    stored: str | None = dict(row).get("description")
    if stored:
        return stored
    ends = [(file["source"], file["target"]) for file in files]
    return describe(Deed(row["tool"], {}, ends, json.loads(row["made"]), json.loads(row["pruned"])))


def _verified(data: bytes, expected: bytes) -> bytes:
    if digest(data) != expected:
        raise _damaged()
    return data


def _damaged() -> BrainError:
    return BrainError(Code.IO_ERROR, "The history's record of that change is damaged. Restore the note from a backup.")
