"""The checks on each file that a change reads or writes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from brain.access import paths
from brain.access.rights import Rights
from brain.base.errors import BrainError, Code
from brain.edits.locked import is_locked
from brain.edits.names import check_name
from brain.edits.text import check_size, encoded
from brain.framework.arguments import PART
from brain.framework.receivers.names import resembling
from brain.framework.receivers.reader import Reader
from brain.framework.receivers.tree import Tree
from brain.history import disk
from brain.history.plan import Step
from indexer.apps.known import BOOKMARKS, PATH_SETTINGS
from indexer.base import limits
from indexer.formats.table import CANVAS, format_of, is_writable
from indexer.notes.decode import Encoding, decode
from indexer.notes.names import folder_of, lineage

_OS_METADATA = re.compile(r"(?i)\.(?:DS_Store|_.+|localized|directory|gitkeep|keep)")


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


class Files:
    """The vault's files as they are in the tree. Each method refuses what the caller may not do to one."""

    def __init__(self, tree: Tree, rights: Rights, vault: Callable[[], Reader]) -> None:
        """`vault` is asked for the candidates of a wrong path."""
        self.tree = tree
        self.rights = rights
        self._folder = tree.folder
        self._root = tree.folder.root
        self._vault = vault
        self._located: dict[str, str] = {}

    def locate(self, path: str) -> str:
        """Return the real spelling of an exact path at which the caller may write."""
        located = self.readable(path)
        if not self._can_write(path, located):
            message = "You may read that folder, but not write in it. Choose another, or ask the owner."
            raise BrainError(Code.PERMISSION_DENIED, message, path=located)
        if located in self._folder.spellings:
            message = "The file's name is not valid Unicode, so it cannot be changed. Ask the owner to rename it."
            raise BrainError(Code.INVALID_REQUEST, message, path=located)
        disk.check_present(self._root, located)
        return located

    def _can_write(self, path: str, located: str) -> bool:
        """Both the path as it was given and the one that it leads to must be allowed."""
        if path == located:
            return self.rights.can_write(path)
        try:
            return bool(paths.locate(self._folder, self.rights.can_write, path))
        except BrainError:
            return False

    def readable(self, path: str) -> str:
        """Return the real spelling of an exact path that the caller may read."""
        if path not in self._located:
            self._located[path] = paths.locate(self._folder, self.rights.can_read, path)
        return self._located[path]

    def may_exist(self, path: str) -> bool:
        """Whether something may be at a path. One that is out of reach counts as taken, whether or not it is."""
        try:
            return self.tree.exists(self.readable(path))
        except BrainError:
            return True

    def read(self, path: str) -> bytes:
        """Return the bytes that a readable file has on the disk, or none if it is gone."""
        located = self.readable(path)
        disk.check_present(self._root, located)
        return self.tree.read(located) or b""

    def note_path(self, path: str) -> str:
        """Return the real spelling of a path at which the caller may write a note."""
        located = self.locate(path)
        if not is_writable(located):
            with self._vault() as vault:
                candidates = [path for path in resembling(vault.view, located) if is_writable(path)]
            message = "That is not a note's path. Give the exact path, ending in .md: only notes can be changed."
            raise BrainError(Code.INVALID_REQUEST, message, candidates=candidates)
        return located

    def editable(self, path: str) -> str:
        """Like `note_path`, but it also takes a canvas, whose links may follow a change."""
        return self.locate(path) if format_of(path) is CANVAS else self.note_path(path)

    @contextmanager
    def reading(self, path: str) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            message = "The file's permissions do not let brain read it. Ask the owner to correct them."
            raise BrainError(Code.PERMISSION_DENIED, message, path=path) from None

    def find(self, path: str, base_revision: str = "") -> NoteFile | None:
        """Return the note at a path from `note_path`, if there is one. Raises unless it may be changed."""
        note = None
        if self.tree.is_file(path):
            check_size(self.tree.size(path))
            with self.reading(path):
                if (data := self.tree.read(path)) is None:
                    raise disk.WriteConflict(path)
            note = NoteFile(path, data, self.tree.mode(path), *decode(data))
            self.check_open(path, note.text)
        expected = base_revision.strip().lower().removesuffix(PART)
        if expected and not (note and self.tree.has_revision(path, note.data, expected)):
            message = "The note has changed or gone since that revision. Read it again, and redo the change on that."
            raise BrainError(Code.CONFLICT, message, path=path)
        return note

    def existing(self, path: str, base_revision: str = "") -> NoteFile:
        """Return a file that was seen a moment ago. If it has gone since, that is a write conflict."""
        if not (file := self.find(path, base_revision)):
            raise disk.WriteConflict(path)
        return file

    def note(self, path: str, base_revision: str = "") -> NoteFile:
        """Return a note that must exist. A near miss is suggested, and never taken."""
        located = self.note_path(path)
        if self.tree.exists(located) and (note := self.find(located, base_revision)):
            return note
        with self._vault() as vault:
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
        if self.tree.is_read_only(path):
            message = "The file is read-only. Ask the owner to make it writable."
            raise BrainError(Code.PERMISSION_DENIED, message, path=path)

    def check_folder(self, folder: str) -> None:
        if not self.tree.is_open_folder(folder):
            message = "The folder is read-only on the disk. Ask the owner to make it writable."
            raise BrainError(Code.PERMISSION_DENIED, message, path=folder)

    def check_vacant(self, path: str, leaving: Iterable[str] = ()) -> None:
        """Refuse a new path that is taken, or that some platform cannot hold. `leaving` may give way to a twin."""
        if path.count("/") > limits.FOLDER_DEPTH:
            raise BrainError(Code.TOO_LARGE, f"The path is over {limits.FOLDER_DEPTH} folders deep. Shorten it.")
        for place in reversed(lineage(path)[:-1]):
            if place != path and self.tree.is_folder(place):
                continue
            check_name(place.rpartition("/")[2])
            if self.tree.is_folder(folder_of(place)):
                self.check_folder(folder_of(place))
            if twins := [twin for twin in self.twins(place) if twin == place or twin not in leaving]:
                message = "That path is taken, in this or another letter case. Use its exact spelling, or another name."
                raise BrainError(Code.CONFLICT, message, candidates=twins)

    def twins(self, path: str) -> list[str]:
        """Return the paths that this one would open on a disk that ignores letter case."""
        return self.tree.twins(path)

    def created(self, path: str, text: str) -> Step:
        self.check_vacant(path)
        data = text.encode()
        check_size(len(data))
        return Step(None, path, after=data)


def is_app_file(path: str) -> bool:
    """Whether it holds an app's bookmarks or settings. These follow a move, though no caller may open them."""
    return path == BOOKMARKS or path in PATH_SETTINGS


def is_os_metadata(path: str) -> bool:
    return _OS_METADATA.fullmatch(path.rpartition("/")[2]) is not None
