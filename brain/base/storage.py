"""Versioned JSON files, read as people and their editors save them."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from brain.base.errors import BrainError, Code, Json, io_error
from brain.base.syntax import json_fault
from indexer.base import versioned
from indexer.base.files import Stamp, private_folder, why_away
from indexer.notes.decode import decode

SETTINGS_BYTES = 4 * 1024 * 1024
Value = TypeVar("Value")
_SPACING = str.maketrans("", "", " \t\u00a0_-")


class Malformed(BrainError):
    """A stored file cannot be used. It is never overwritten."""

    def __init__(self, path: Path, cause: str, fix: str = "Correct the file, or move it away.") -> None:
        super().__init__(Code.IO_ERROR, f"{path.name} cannot be used: {cause}. {fix}")
        self.path = path
        self.cause = cause


class Away(Malformed):
    """The file exists, but is not to be had here for now."""


def read_text(path: Path) -> str | None:
    """Read a settings file, in any encoding that notes may have. Return None if there is no such file."""
    data = _read(path)
    return None if data is None else decode(data)[0]


def _read(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            data = file.read(SETTINGS_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        if cause := why_away(path):
            raise Away(path, cause) from None
        return None
    except OSError as error:
        raise Malformed(path, f"it is unreadable ({error.strerror})") from error
    if len(data) > SETTINGS_BYTES:
        raise Malformed(path, f"it is larger than {SETTINGS_BYTES // 2**20} MB")
    return data


def check_version(path: Path, stored: Json) -> None:
    try:
        versioned.check(stored)
    except versioned.OtherVersion as error:
        raise Malformed(path, str(error)) from error


def read_json(path: Path) -> Json | None:
    """Read the object in a file that people may edit, or None if there is no such file. Raises Malformed."""
    return _parsed(path, read_text(path))


def read_own_json(path: Path) -> Json | None:
    """Read a JSON file that only brain writes. This spares a front end the import of the decoder."""
    return _parsed(path, _read(path))


def _parsed(path: Path, source: str | bytes | None) -> Json | None:
    try:
        return None if source is None else versioned.parse(source)
    except json.JSONDecodeError as error:
        raise Malformed(path, json_fault(error)) from error
    except ValueError as error:
        raise Malformed(path, str(error)) from error


def write_json(path: Path, stored: Json, mode: int = 0o600) -> None:
    """Replace the file atomically, through a symlink if it is one."""
    try:
        versioned.write(Path(os.path.realpath(path)), stored, mode)
    except OSError as error:
        raise io_error(error, f"save {path.name}") from error


def key_for(stored: Json, name: str) -> str:
    """Find the key under which `name` is stored, in whatever case or spacing. Overlooking one could widen access."""
    return next(iter(_spellings(stored, name)), name)


def setting(path: Path, stored: Json, name: str) -> object:
    """Return the value of a key in any spelling, or None."""
    values = [stored[key] for key in _spellings(stored, name)]
    if any(value != values[0] for value in values):
        raise Malformed(path, f'"{name}" is given twice, with different values')
    return values[0] if values else None


def _spellings(stored: Json, name: str) -> list[str]:
    return [key for key in stored if key.lower().translate(_SPACING) == name.lower().translate(_SPACING)]


def stamp_of(path: Path) -> object:
    """Return a value that is equal from one call to the next only if the file is the same."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return path.is_symlink()
    except OSError:
        return object()
    stamp = Stamp.of(status)
    return (status.st_ino, stamp) if stamp.to_keep() == stamp else object()


class CachedFile(Generic[Value]):
    """It keeps what `read` makes of a file, and reads again only when the file has changed.

    A failure may pass while the file stays the same, so none is kept, be it raised or told in the value's `problem`.
    """

    def __init__(self, path: Path, read: Callable[[], Value], *also: Path) -> None:
        """`also` are other files, or folders, on which the value depends."""
        self._paths = (path, *also)
        self._read = read
        self._known: tuple[object, Value] | None = None

    def get(self) -> Value:
        stamp = list(map(stamp_of, self._paths))
        known = self._known
        if known and known[0] == stamp:
            return known[1]
        value = self._read()
        self._known = None if getattr(value, "problem", "") else (stamp, value)
        return value


@contextmanager
def changing(folder: Path) -> Iterator[None]:
    """Keep other processes from changing settings between a read and its write. `folder` is `config/`."""
    from filelock import FileLock

    try:
        with FileLock(private_folder(folder) / ".lock", timeout=20, mode=0o600):
            yield
    except OSError as error:
        raise io_error(error, "change the settings") from error
