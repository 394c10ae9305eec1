"""Versioned JSON files, read as people and their editors save them."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from brain.base.errors import BrainError, Code, Json, io_error
from brain.base.syntax import json_fault
from indexer.base.files import private_folder, write_atomically
from indexer.notes.decode import decode

VERSION = 1
SETTINGS_BYTES = 4 * 1024 * 1024
Value = TypeVar("Value")
_SPACING = str.maketrans("", "", " \t\u00a0_-")


class Malformed(BrainError):
    """A stored file cannot be used. It is never overwritten."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(Code.IO_ERROR, f"{path.name} cannot be used: {cause}. Correct the file, or move it away.")
        self.path, self.cause = path, cause


def read_text(path: Path) -> str | None:
    """The text of a settings file, in any encoding that notes may have. None if there is no such file."""
    try:
        with path.open("rb") as file:
            data = file.read(SETTINGS_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        if path.is_symlink():
            raise Malformed(path, "it is a symlink that leads nowhere") from None
        return None
    except OSError as error:
        raise Malformed(path, f"it is unreadable ({error.strerror})") from error
    if len(data) > SETTINGS_BYTES:
        raise Malformed(path, f"it is larger than {SETTINGS_BYTES // 2**20} MB")
    return decode(data)[0]


def check_version(path: Path, stored: Json) -> None:
    version = stored.get("version", VERSION)
    if version != VERSION and version != str(VERSION):
        raise Malformed(path, f"its version is {ascii(version)[:20]} and this brain reads {VERSION}; upgrade brain")


def read_json(path: Path) -> Json | None:
    """The file's object, or None if there is no such file. Raises Malformed."""

    def unique(pairs: list[tuple[str, object]]) -> Json:
        found: Json = {}
        for key, value in pairs:
            if found.setdefault(key, value) != value:
                raise Malformed(path, "a key is given twice, with different values")
        return found

    if (text := read_text(path)) is None:
        return None
    try:
        stored = json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise Malformed(path, json_fault(error)) from error
    except (RecursionError, ValueError) as error:
        raise Malformed(path, "it nests too deeply, or holds a number that is too long") from error
    if not isinstance(stored, dict):
        raise Malformed(path, "it must hold one JSON object, in braces")
    check_version(path, stored)
    return stored


def write_json(path: Path, stored: Json, mode: int = 0o600) -> None:
    """Replace the file atomically, through a symlink if it is one."""
    text = json.dumps({"version": VERSION} | stored, indent=2, ensure_ascii=False) + "\n"
    try:
        path = Path(os.path.realpath(path))
        private_folder(path.parent)
        write_atomically(path, text.encode("utf-8", "backslashreplace"), mode)
    except OSError as error:
        raise io_error(error, f"save {path.name}") from error


def key_for(stored: Json, name: str) -> str:
    """The key under which `name` is stored, in whatever case or spacing. Overlooking one could widen access."""
    return next(iter(_spellings(stored, name)), name)


def setting(path: Path, stored: Json, name: str) -> object:
    """The value of a key in any spelling, or None."""
    values = [stored[key] for key in _spellings(stored, name)]
    if any(value != values[0] for value in values):
        raise Malformed(path, f'"{name}" is given twice, with different values')
    return values[0] if values else None


def _spellings(stored: Json, name: str) -> list[str]:
    return [key for key in stored if key.lower().translate(_SPACING) == name.lower().translate(_SPACING)]


def stamp_of(path: Path) -> object:
    """Equal from one call to the next only if the file is the same."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return path.is_symlink()
    except OSError:
        return object()
    # A second save within the step of the file system's clock would not show.
    coarse = status.st_ctime_ns % 10_000_000 == 0
    if abs(time.time() - max(status.st_mtime, status.st_ctime)) < (2 if coarse else 0.05):
        return object()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class CachedFile(Generic[Value]):
    """What `read` makes of a file, read again only when the file has changed."""

    def __init__(self, path: Path, read: Callable[[], Value]) -> None:
        self._path, self._read = path, read
        self._known: tuple[object, Value] | None = None

    def get(self) -> Value:
        stamp, known = stamp_of(self._path), self._known
        if known is None or known[0] != stamp:
            self._known = known = (stamp, self._read())
        return known[1]


@contextmanager
def changing(folder: Path) -> Iterator[None]:
    """Keep other processes from changing settings between a read and its write. `folder` is `config/`."""
    from filelock import FileLock

    try:
        with FileLock(private_folder(folder) / ".lock", timeout=20, mode=0o600):
            yield
    except OSError as error:
        raise io_error(error, "change the settings") from error
