"""What a handler that changes notes gets: the checks on each note, and the one way to commit."""

from __future__ import annotations

import logging
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from sqlite3 import Connection
from typing import Self

from brain.access import paths
from brain.access.rights import Reach
from brain.base.errors import BrainError, Code, Json
from brain.edits.links import BOOKMARKS
from brain.edits.locked import is_locked
from brain.edits.names import check_name
from brain.edits.text import check_size, encoded
from brain.history import changes, disk, keys
from brain.history.plan import Plan, Step, action_of
from brain.toolkit.arguments import PART
from brain.toolkit.followers import Followers
from brain.toolkit.hidden_links import HiddenLinks
from brain.toolkit.names import resembling
from brain.toolkit.paging import listed
from brain.toolkit.reader import Reader
from brain.toolkit.request import Request
from brain.toolkit.safeguards import Safeguards
from brain.toolkit.services import Receiver, Services
from indexer.attachments.kinds import kind_of
from indexer.base import limits
from indexer.base.errors import Damaged
from indexer.disk.app_settings import AppSettings
from indexer.notes.decode import Encoding, decode, revision_of
from indexer.notes.names import fold, folder_of, is_note, lineage
from indexer.notes.parse import Note, parse

log = logging.getLogger(__name__)
_LITTER = re.compile(r"(?i)\.(?:DS_Store|_.+|localized|directory|gitkeep|keep)")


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
        self.dry_run = bool(request.arguments.get("dry_run"))
        self._listings: dict[str, dict[str, list[str]]] = {}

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

    @cached_property
    def settings(self) -> AppSettings:
        return self._index.disk.read_settings()

    @property
    def warnings(self) -> list[str]:
        return self._request.warnings

    def parse(self, path: str, text: str) -> Note:
        return parse(path, text, self.settings.dialect)

    def vault(self, *, synced: bool = False, fresh: Iterable[str] = ()) -> Reader:
        """With `synced`, it also knows what was saved a moment ago anywhere in the vault; with `fresh`, there."""
        places = [""] if synced else []
        for place in fresh:
            with suppress(BrainError):
                places.append(self.readable(place))
        if places:
            self._index.sync(places)
        return Reader(self._services, self._request)

    def locate(self, path: str) -> str:
        """The real spelling of an exact path at which the caller may write."""
        located = self.readable(path)
        try:
            paths.locate(self._index.disk, self.rights.can_write, path)
        except BrainError:
            message = "You may read that folder, but not write in it. Choose another, or ask the owner."
            raise BrainError(Code.PERMISSION_DENIED, message, path=located) from None
        if located in self._index.disk.spellings:
            message = "The file's name is not valid Unicode, so it cannot be changed. Ask the owner to rename it."
            raise BrainError(Code.INVALID_REQUEST, message, path=located)
        disk.check_present(self._root, located)
        return located

    def readable(self, path: str) -> str:
        """The real spelling of an exact path that the caller may read."""
        return paths.locate(self._index.disk, self.rights.can_read, path)

    def may_exist(self, path: str) -> bool:
        """What is out of reach counts as there, whether or not it is."""
        try:
            return os.path.lexists(self._root / self.readable(path))
        except BrainError:
            return True

    def read(self, path: str) -> bytes:
        """A readable file as it is on the disk now; nothing if it is gone."""
        disk.check_present(self._root, located := self.readable(path))
        return disk.read(self._index.disk.location(located)) or b""

    def note_path(self, path: str) -> str:
        located = self.locate(path)
        if not is_note(located):
            with self.vault() as vault:
                candidates = [path for path in resembling(vault.view, located) if is_note(path)]
            message = "That is not a note's path. Give the exact path, ending in .md: only notes can be changed."
            raise BrainError(Code.INVALID_REQUEST, message, candidates=candidates)
        return located

    def editable(self, path: str) -> str:
        """A note, or a canvas, whose links may follow a change."""
        return self.locate(path) if kind_of(path) == "canvas" else self.note_path(path)

    @contextmanager
    def reading(self, path: str) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            message = "The file's permissions do not let brain read it. Ask the owner to correct them."
            raise BrainError(Code.PERMISSION_DENIED, message, path=path) from None

    def find(self, path: str, base_revision: str = "") -> NoteFile | None:
        """The note at a path from `note_path`, if there is one. Raises unless it may be changed."""
        file, note = self._root / path, None
        if os.path.isfile(file):
            status = file.stat()
            check_size(status.st_size)
            with self.reading(path):
                if (data := disk.read(file)) is None:
                    raise disk.Overtaken(path)
            note = NoteFile(path, data, stat.S_IMODE(status.st_mode), *decode(data))
            self.check_open(path, note.text)
        expected = base_revision.strip().lower().removesuffix(PART)
        if expected and (note is None or revision_of(note.data) != expected):
            message = "The note has changed or gone since that revision. Read it again, and redo the change on that."
            raise BrainError(Code.CONFLICT, message, path=path)
        return note

    def existing(self, path: str, base_revision: str = "") -> NoteFile:
        """A file that was seen a moment ago."""
        if not (file := self.find(path, base_revision)):
            raise disk.Overtaken(path)
        return file

    def note(self, path: str, base_revision: str = "") -> NoteFile:
        """A note that must exist. A near miss is suggested, and never taken."""
        located = self.note_path(path)
        if os.path.lexists(self._root / located) and (note := self.find(located, base_revision)):
            return note
        with self.vault() as vault:
            candidates = resembling(vault.view, located)
        raise BrainError(Code.NOT_FOUND, "No note has that exact path. Try a candidate.", candidates=candidates)

    def check_open(self, path: str, text: str) -> None:
        """Raises unless the file with that text may be changed or moved."""
        self.check_folder(folder_of(path))
        if self.rights.owner:
            return
        if is_locked(text):
            message = "The note has `locked: true`. Only the owner can change it, or unlock it."
            raise BrainError(Code.LOCKED, message, path=path)
        # A rename would replace a read-only file without complaint.
        if not (file := self._root / path).stat().st_mode & 0o222 or not os.access(file, os.W_OK):
            message = "The file is read-only. Ask the owner to make it writable."
            raise BrainError(Code.PERMISSION_DENIED, message, path=path)

    def check_folder(self, folder: str) -> None:
        if not os.access(self._root / folder, os.R_OK | os.W_OK | os.X_OK):
            message = "The folder is read-only on the disk. Ask the owner to make it writable."
            raise BrainError(Code.PERMISSION_DENIED, message, path=folder)

    def check_vacant(self, path: str, leaving: Iterable[str] = ()) -> None:
        """Refuse a new path that is taken, or that some platform cannot hold. `leaving` may give way to a twin."""
        if path.count("/") > limits.FOLDER_DEPTH:
            raise BrainError(Code.TOO_LARGE, f"The path is over {limits.FOLDER_DEPTH} folders deep. Shorten it.")
        for place in reversed(lineage(path)[:-1]):
            if place != path and os.path.isdir(self._root / place):
                continue
            check_name(place.rpartition("/")[2])
            if os.path.isdir(self._root / folder_of(place)):
                self.check_folder(folder_of(place))
            if twins := [twin for twin in self.twins(place) if twin == place or twin not in leaving]:
                message = "That path is taken, in this or another letter case. Use its exact spelling, or another name."
                raise BrainError(Code.CONFLICT, message, candidates=twins)

    def twins(self, path: str) -> list[str]:
        """What the path would open on a disk that ignores letter case."""
        folder, name = folder_of(path), fold(path.rpartition("/")[2])
        if folder not in self._listings:
            named = self._listings[folder] = {}
            for other in os.listdir(self._root / folder) if os.path.isdir(self._root / folder) else []:
                named.setdefault(fold(other), []).append(f"{folder}/{other}".removeprefix("/"))
        return self._listings[folder].get(name, [])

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

    def save(self, step: Step, *, broken: list[str] | None = None, **more: object) -> Json:
        """Commit a change to one note."""
        return self.commit(
            Plan([step]), {"path": step.path, "revision": revision_of(step.after), **more}, broken=broken
        )

    def commit(
        self,
        plan: Plan,
        reply: Json,
        mentions: Iterable[str] = (),
        *,
        followers: Followers | None = None,
        broken: list[str] | None = None,
    ) -> Json:
        """Apply the plan and its followers' edits, and return the reply with its `change_id`.

        `mentions` are other paths that the reply names, and `broken` the files whose links the change breaks.
        """
        if broken:
            reply = reply | self.listed("broken", broken)
            self.warn("The files in `broken` have links that no longer lead where they did. Mend those, or undo.")
        steps = [step for step in plan.steps if step.source != step.target or step.before != step.after]
        # An approval holds for the files as they were, so none may be planned again.
        guarded = self._safeguards.guarded
        steps += (
            [replace(step, again=None) if guarded else step for step in followers.steps.values()] if followers else []
        )
        named = [*plan.paths, *(step.path for step in steps), *mentions, *(broken or ())]
        concerned = self.shown(dict.fromkeys([*named, *(followers.skipped if followers else ())]))
        concerned = concerned or [f"{folder}/" for folder in (*plan.make, *plan.prune)]
        plan, files = replace(plan, steps=steps), [_described(step) for step in steps if self.shown([step.path])]
        if self.dry_run:
            rows = [{key: value for key, value in file.items() if key != "revision"} for file in files]
            return reply | self._report(followers) | {"dry_run": True} | self.listed("files", rows)
        if not (steps or plan.make or plan.prune):
            return self.conclude(reply | self._report(followers) | {"changed": False}, concerned)
        self._safeguards.authorise(files)
        change_id, made = changes.new_id(), disk.missing_folders(self._root, plan)
        reply = reply | {"change_id": change_id}

        def settle_safeguards(db: Connection) -> None:
            self._safeguards.spend(db, change_id)
            self._safeguards.remember(db, reply | self._report(followers), concerned, change_id)

        def amended(db: Connection, left_out: list[str]) -> None:
            assert followers
            followers.give_up(left_out)
            keys.release(db, change_id)
            self._safeguards.remember(db, reply | self._report(followers), concerned, change_id)

        tool, caller = "undo_change" if plan.undoes else self._request.tool.name, self._request.caller
        hidden = HiddenLinks(self._index, self.rights.can_read, plan) if self.rights.can_read != Reach() else None
        self._history.journal.commit(change_id, plan, caller=caller, tool=tool, also=settle_safeguards, amended=amended)
        self._reindex(self.shown([*plan.paths, *made, *plan.prune]))
        with suppress(Damaged, OSError):  # The change stands, whatever has become of the index.
            if hidden and (notice := hidden.notice(change_id)):
                self._history.journal.notices.add(notice)
        return reply | self._report(followers)

    def _report(self, followers: Followers | None) -> Json:
        if followers is None:
            return {}
        if followers.skipped:
            self.warn("The files in `skipped` could not be changed, and may still have the old name.")
        report = self.listed("updated", self.shown(sorted(followers.steps)))
        report |= self.listed("skipped", sorted(followers.skipped))
        return report | ({"bookmarks_updated": True} if BOOKMARKS in followers.steps else {})

    def listed(self, name: str, rows: list[str] | list[Json]) -> Json:
        """As many as fit in a tool's reply. The owner's calls have no bound."""
        return listed(name, rows) if self._safeguards.is_tool else {name: rows}

    @staticmethod
    def shown(paths: Iterable[str]) -> list[str]:
        """Bookmarks, and what a system drops into folders, follow a change without being files to the caller."""
        return [path for path in paths if path != BOOKMARKS and not is_litter(path)]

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


def is_litter(path: str) -> bool:
    return _LITTER.fullmatch(path.rpartition("/")[2]) is not None


def _described(step: Step) -> Json:
    action = action_of(step.source, step.target)
    file: Json = {"action": action, "path": step.source or step.path, "revision": step.revision}
    return file | {"to": step.target} if action == "move" else file
