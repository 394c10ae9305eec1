"""Find and read the ignore files above, at and below a vault's root. A .brainignore holds while it is missing."""

from __future__ import annotations

import errno
import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from indexer.apps.known import APP_MARKERS
from indexer.base import versioned
from indexer.base.files import Stamp, why_away
from indexer.disk.ignore import GIT_IGNORE_FILE, IGNORE_FILE, Ignore
from indexer.notes.decode import decode
from indexer.notes.names import RULES_FOLDER, folder_of

CONTROL_NAMES = frozenset({IGNORE_FILE, GIT_IGNORE_FILE, RULES_FOLDER})
"""The dot-files that say what is hidden in their folder."""
_MARKER_FOLDERS = {"", *map(folder_of, APP_MARKERS)}
KEPT_FILE = "ignore-files.json"
_FORMAT_2_KEPT_FILE = "brainignore-in-force"


class IgnoreFiles:
    def __init__(self, root: Path, data: Path) -> None:
        self._root = root
        self._data = data
        self._lock = threading.Lock()
        self._outer = [(above / IGNORE_FILE).as_posix() for above in root.parents]
        self._texts: dict[str, str] = {}
        """What each .brainignore last held, by its path."""
        self._inner: list[str] = []
        """The control files below the root, which only a scan can find."""
        self._saved: object = ({}, [])
        self._load()
        self._stamps: dict[str, Stamp | None] = {}
        self._ignore = Ignore(root, {})
        self.absences: dict[str, str] = {}
        """Why a .brainignore whose patterns are in force cannot be read, by its path."""

    @property
    def inner_vaults(self) -> list[str]:
        """The folders below the root that have rules of their own."""
        return [folder_of(path) for path in self._inner if path.endswith(RULES_FOLDER)]

    def learn(self, found: Iterable[str]) -> None:
        """Add the control files that a scan has met, and forget those that no longer count."""
        with self._lock:
            self._inner = sorted({*filter(self._still_counts, self._inner), *(path for path in found if "/" in path)})

    def _still_counts(self, path: str) -> bool:
        """git's file counts while it is there, and one of brain's while its folder is."""
        return os.path.lexists(self._root / (path if path.endswith(GIT_IGNORE_FILE) else folder_of(path)))

    def read(self) -> Ignore:
        """Return the patterns as they are now: the same object for as long as their text is the same.

        Raises OSError if a .brainignore cannot be read and never was: going on without it would expose what it hides.
        """
        with self._lock:
            paths = [*self._outer, IGNORE_FILE, GIT_IGNORE_FILE, *self._inner]
            # A folder's own stamp tells of a placeholder, or of an app's marker, that has come or gone.
            stamps = {path: self._stamp(path) for path in [*_MARKER_FOLDERS, *paths]}
            if stamps != self._stamps:
                self._read_all(paths)
                self._stamps = {path: stamp and stamp.to_keep() for path, stamp in stamps.items()}
            return self._ignore

    def _read_all(self, paths: list[str]) -> None:
        absences: dict[str, str] = {}
        texts = {path: self._text_in_force(path, absences) for path in paths if path.endswith(IGNORE_FILE)}
        self._texts = {path: text for path, text in texts.items() if text.strip()}
        self.absences = absences
        files = self._texts
        # In a notes app's vault, people keep attachments and journals out of git without wanting them hidden.
        if not any(map(self._stamp, APP_MARKERS)):
            git_files = [path for path in paths if path.endswith(GIT_IGNORE_FILE) and (self._root / path).is_file()]
            files = files | {path: decode((self._root / path).read_bytes())[0] for path in git_files}
        if files != self._ignore.files:
            self._ignore = Ignore(self._root, files)
        self._save()

    def _text_in_force(self, path: str, absences: dict[str, str]) -> str:
        file = self._root / path
        try:
            return decode(file.read_bytes())[0]
        except (FileNotFoundError, NotADirectoryError):
            cause = why_away(file)
        if path in self._texts:
            absences[path] = cause or "it is missing"
        elif cause:
            raise OSError(errno.EIO, cause, path)
        return self._texts.get(path, "")

    def _stamp(self, path: str) -> Stamp | None:
        try:
            return Stamp.of(os.stat(os.path.join(self._root, path)))
        except OSError:
            return None

    def _load(self) -> None:
        with suppress(OSError):
            self._texts = {IGNORE_FILE: decode((self._data / _FORMAT_2_KEPT_FILE).read_bytes())[0]}
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = versioned.parse((self._data / KEPT_FILE).read_bytes())
            self._texts = dict(stored["texts"])
            self._inner = list(stored["inner"])
            self._saved = (self._texts, self._inner)

    def _save(self) -> None:
        with suppress(OSError):  # A full disk must not stop reading.
            if (self._texts, self._inner) != self._saved:
                versioned.write(self._data / KEPT_FILE, {"texts": self._texts, "inner": self._inner})
                self._saved = (self._texts, self._inner)
            (self._data / _FORMAT_2_KEPT_FILE).unlink(missing_ok=True)
