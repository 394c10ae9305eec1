"""Files that a change replaced or deleted, kept for a while on a system that cannot tell who has them open.

A program that had such a file open goes on writing to it. It then returns to the vault as a conflict copy.
"""

from __future__ import annotations

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from brain.base.errors import BrainError
from brain.base.storage import read_own_json, write_json
from brain.history.atomic_rename import rename_new
from brain.history.leftovers import keep_beside
from brain.history.notices import Notices
from brain.history.plan import Step
from indexer.base.files import private_folder

KEPT_SECONDS = 24 * 3600
MOST_FILES = 1000
MOST_BYTES = 256 * 2**20


class _Kept(NamedTuple):
    """A displaced file, as it was when it was put aside."""

    path: str
    """The path of its note in the vault."""
    size: int
    modified: int
    since: float


class Displaced:
    """The displaced files of one vault. The caller must hold the write lock."""

    def __init__(self, root: Path, data: Path, notices: Notices) -> None:
        self._root = root
        self._notices = notices
        self._list_file = data / "displaced.json"
        # A file stays the one that is open only if it is renamed, so a vault on another drive has to hold its own.
        self._vault_folder = root / ".brain-displaced"
        self._folders = (data / "displaced", self._vault_folder)
        self._kept: dict[str, _Kept] = {}
        with suppress(BrainError, KeyError, TypeError, AttributeError):
            stored = read_own_json(self._list_file) or {}
            self._kept = {name: _Kept(*row) for name, row in stored["files"].items()}

    def keep(self, files: list[tuple[Path, Step]]) -> None:
        """Take over the files that those steps displaced."""
        for file, step in files:
            name = secrets.token_hex(8)
            for folder in self._folders:
                with suppress(OSError):
                    modified = file.stat().st_mtime_ns
                    os.rename(file, private_folder(folder) / name)
                    self._kept[name] = _Kept(step.path, len(step.before), modified, time.time())
                    break
        if files:
            self._save()

    def review(self) -> None:
        """Return to the vault the files that were written to, and remove those that have been kept long enough."""
        count = len(self._kept)
        if not count or not self._root.is_dir():
            return
        room = MOST_BYTES
        for newer_count, (name, kept) in enumerate(reversed(list(self._kept.items()))):
            room -= kept.size
            is_due = newer_count >= MOST_FILES or room < 0 or time.time() - kept.since > KEPT_SECONDS
            with suppress(OSError):  # It is tried again at the next review.
                if self._settle(name, kept, is_due=is_due):
                    del self._kept[name]
        if len(self._kept) < count:
            self._save()
            with suppress(OSError):
                self._vault_folder.rmdir()

    def _settle(self, name: str, kept: _Kept, *, is_due: bool) -> bool:
        """Rescue the file if it was written to, else remove it if it is due. Returns whether it is dealt with."""
        file = next((folder / name for folder in self._folders if (folder / name).exists()), None)
        if file is None:
            return True
        status = file.stat()
        if (status.st_size, status.st_mtime_ns) != (kept.size, kept.modified):
            self._rescue(file, kept.path)
            return True
        if is_due:
            file.unlink()
        return is_due

    def _rescue(self, file: Path, path: str) -> None:
        """Keep the file as a conflict copy of the note at `path`, and tell the owner."""
        note = self._root / path
        if note.parent.is_dir():
            copy = keep_beside(file, note)
        else:
            # The folder may be denied under its new name, and one of its old name would be open.
            copy = file.with_suffix(note.suffix)
            rename_new(file, copy)
        self._notices.add(
            f"Another program had {path} open while brain changed it, and has written to it since. "
            f"That version is kept as {copy}; merge it, or delete it."
        )

    def _save(self) -> None:
        with suppress(BrainError):  # On a full disk, they are watched for as long as the engine runs.
            write_json(self._list_file, {"files": self._kept})
