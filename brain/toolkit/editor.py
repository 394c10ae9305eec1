"""What a handler that changes notes gets: the checks on each note, and the one way to commit."""

from __future__ import annotations

import logging
import os
import stat
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Self

from brain.access import paths
from brain.base.errors import BrainError, Code, Json
from brain.edits.locked import is_locked
from brain.edits.names import check_name
from brain.edits.text import check_size, encoded
from brain.history import changes, disk
from brain.history.plan import Plan, Step, action_of
from brain.toolkit.arguments import PART
from brain.toolkit.names import resembling
from brain.toolkit.reader import Reader
from brain.toolkit.request import Request
from brain.toolkit.safeguards import Safeguards
from brain.toolkit.services import Receiver, Services
from indexer.base import limits
from indexer.notes.decode import Encoding, decode, revision_of
from indexer.notes.names import fold, folder_of, is_note, lineage

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class NoteFile:
    """A note as it was read from the disk, never from the index."""

    path: str
    data: bytes
    mode: int
    text: str
    encoding: Encoding

    def edited(self, text: str, *, to: str = "") -> Step:
        after = self.data if text == self.text else encoded(text, self.encoding)
        return Step(self.path, to or self.path, self.data, after)


class Editor(Receiver):
    """Within its `with` block, no other change to the vault is made by brain."""

    def __init__(self, services: Services, request: Request, *, asking: bool = False) -> None:
        super().__init__(services, request)
        self._root, self._index, self._history = services.root, services.index, services.history
        self._safeguards = Safeguards(services, request, asking=asking)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self._history.turn(self._request.attend))
            self._index.disk.check()  # raises if the drive is away, whose mount point must stay empty
            self._reindex(self._history.journal.settle())
            self.rights = self._services.rights(self._request.grant)  # the wait may have been long
            if not self._request.tool.is_offered(self.rights):
                raise BrainError(Code.PERMISSION_DENIED, "The owner has just narrowed your mode. Ask them about it.")
            self._turn = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._turn.close()

    def vault(self, *, synced: bool = False) -> Reader:
        """With `synced`, it also knows what was saved a moment ago anywhere in the vault."""
        if synced:
            self._index.sync()
        return Reader(self._services, self._request)

    def locate(self, path: str) -> str:
        """The real spelling of an exact path at which the caller may write."""
        located = self._readable(path)
        try:
            paths.locate(self._index.disk, self.rights.can_write, path)
        except BrainError:
            message = "You may read that folder, but not write in it. Choose another, or ask the owner."
            raise BrainError(Code.PERMISSION_DENIED, message, path=located) from None
        if located in self._index.disk.spellings:
            message = "The file's name is not valid Unicode, so it cannot be changed. Ask the owner to rename it."
            raise BrainError(Code.INVALID_REQUEST, message, path=located)
        return located

    def _readable(self, path: str) -> str:
        return paths.locate(self._index.disk, self.rights.can_read, path)

    def may_exist(self, path: str) -> bool:
        """What is out of reach counts as there, whether or not it is."""
        try:
            return os.path.lexists(self._root / self._readable(path))
        except BrainError:
            return True

    def read(self, path: str) -> bytes:
        """A readable file as it is on the disk now; nothing if it is gone."""
        return disk.read(self._index.disk.location(self._readable(path))) or b""

    def note_path(self, path: str) -> str:
        located = self.locate(path)
        if not is_note(located):
            with self.vault() as vault:
                candidates = [path for path in resembling(vault.view, located) if is_note(path)]
            message = "That is not a note's path. Give the exact path, ending in .md: only notes can be changed."
            raise BrainError(Code.INVALID_REQUEST, message, candidates=candidates)
        return located

    def find(self, path: str, base_revision: str = "") -> NoteFile | None:
        """The note at a path from `note_path`, if there is one. Raises unless it may be changed."""
        file, note = self._root / path, None
        if os.path.isfile(file):
            status = file.stat()
            check_size(status.st_size)
            if (data := disk.read(file)) is None:
                raise disk.Overtaken(path)
            note = NoteFile(path, data, stat.S_IMODE(status.st_mode), *decode(data))
            self._check_open(note)
        expected = base_revision.strip().lower().removesuffix(PART)
        if expected and (note is None or revision_of(note.data) != expected):
            message = "The note has changed or gone since that revision. Read it again, and redo the change on that."
            raise BrainError(Code.CONFLICT, message, path=path)
        return note

    def note(self, path: str, base_revision: str = "") -> NoteFile:
        """A note that must exist. A near miss is suggested, and never taken."""
        located = self.note_path(path)
        if os.path.lexists(self._root / located) and (note := self.find(located, base_revision)):
            return note
        with self.vault() as vault:
            candidates = resembling(vault.view, located)
        raise BrainError(Code.NOT_FOUND, "No note has that exact path. Try a candidate.", candidates=candidates)

    def _check_open(self, note: NoteFile) -> None:
        if self.rights.owner:
            return
        if is_locked(note.text):
            message = "The note has `locked: true`. Only the owner can change it, or unlock it."
            raise BrainError(Code.LOCKED, message, path=note.path)
        # A rename would replace a read-only file without complaint.
        if not note.mode & 0o222 or not os.access(self._root / note.path, os.W_OK):
            message = "The note's file is read-only. Ask the owner to make it writable."
            raise BrainError(Code.PERMISSION_DENIED, message, path=note.path)

    def check_vacant(self, path: str, leaving: Iterable[str] = ()) -> None:
        """Refuse a new path that is taken, or that some platform cannot hold. `leaving` may give way to a twin."""
        if path.count("/") > limits.FOLDER_DEPTH:
            raise BrainError(Code.TOO_LARGE, f"The path is over {limits.FOLDER_DEPTH} folders deep. Shorten it.")
        for place in reversed(lineage(path)[:-1]):
            if place != path and os.path.isdir(self._root / place):
                continue
            check_name(place.rpartition("/")[2])
            if twins := [twin for twin in self.twins(place) if twin == place or twin not in leaving]:
                message = "That path is taken, in this or another letter case. Use its exact spelling, or another name."
                raise BrainError(Code.CONFLICT, message, candidates=twins)

    def twins(self, path: str) -> list[str]:
        """What the path would open on a disk that ignores letter case."""
        folder, name = folder_of(path), fold(path.rpartition("/")[2])
        names = os.listdir(self._root / folder) if os.path.isdir(self._root / folder) else []
        return [f"{folder}/{other}".removeprefix("/") for other in names if fold(other) == name]

    def created(self, path: str, text: str) -> Step:
        self.check_vacant(path)
        check_size(len(data := text.encode()))
        return Step(None, path, after=data)

    def save_new(self, path: str, text: str) -> Json:
        """Create a note. One that takes another's name may be a slip, and draws that note's links to itself."""
        step = self.created(path, text)
        with self.vault() as vault:
            namesakes = [other for other in vault.view.named(path) if other != path]
        if any(map(is_note, namesakes)):
            self.warn(
                "This note is new, but one in another folder has its name, and links to that name may now lead here. "
                "If you meant that one, call undo_change and use its exact path."
            )
        return self.save(step, created=True)

    def save(self, step: Step, **more: object) -> Json:
        """Commit a change to one note."""
        return self.commit(Plan([step]), {"path": step.path, "revision": revision_of(step.after), **more})

    def commit(self, plan: Plan, reply: Json, mentions: Iterable[str] = ()) -> Json:
        """Apply the plan, and return the reply with its `change_id`. `mentions` are other paths that it names."""
        concerned = [*plan.paths, *mentions] or [f"{folder}/" for folder in (*plan.make, *plan.prune)]
        if plan.steps and all(step.source == step.target and step.before == step.after for step in plan.steps):
            return self.conclude(reply | {"changed": False}, concerned)
        self._safeguards.authorise([_described(step) for step in plan.steps])
        change_id, made = changes.new_id(), disk.missing_folders(self._root, plan)
        reply = reply | {"change_id": change_id}

        def settle_safeguards(db: Connection) -> None:
            self._safeguards.spend(db, change_id)
            self._safeguards.remember(db, reply, concerned, change_id)

        tool = "undo_change" if plan.undoes else self._request.tool.name
        self._history.journal.commit(change_id, plan, caller=self._request.caller, tool=tool, also=settle_safeguards)
        self._reindex([*plan.paths, *made, *plan.prune])
        return reply

    def conclude(self, reply: Json, concerned: list[str]) -> Json:
        """End a call that changed no note."""
        with self._history.store.transaction(write=True) as db:
            self._safeguards.spend(db, changes.new_id())
            self._safeguards.remember(db, reply, concerned)
        return reply

    def _reindex(self, places: list[str]) -> None:
        try:
            if places:
                self._index.sync(places)
        except Exception:
            # The change stands, so an error here would invite the caller to make it twice.
            log.exception("The index could not follow a change")
            self.warn("The change is saved, but the index could not follow yet, so reads may not show it.")


def _described(step: Step) -> Json:
    action = action_of(step.source, step.target)
    file: Json = {"action": action, "path": step.source or step.path, "revision": step.revision}
    return file | {"to": step.target} if action == "move" else file
