"""Files that are opened safely, watched for change, and written whole or not at all."""

from __future__ import annotations

import errno
import os
import secrets
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

_UNSURE = 0
_WINDOWS = os.name == "nt"
# Windows: access denied, which replacing an open file gives; a sharing violation; a lock violation.
_IN_USE = (5, 32, 33)
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4)


class Stamp(NamedTuple):
    """A file's size and times, which change whenever its bytes or permissions may have."""

    size: int
    mtime_ns: int
    ctime_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> Stamp:
        # On Windows, from Python 3.12, `stat` gives the creation as ctime, and `fstat` the last change.
        changed = getattr(status, "st_birthtime_ns", status.st_ctime_ns) if _WINDOWS else status.st_ctime_ns
        return cls(status.st_size, status.st_mtime_ns, changed)

    def unsure(self) -> Stamp:
        """Return a stamp that matches no file, so that the next sync reads this one again."""
        return self._replace(ctime_ns=_UNSURE)

    def to_keep(self) -> Stamp:
        """Return the stamp to store for a file just read. It is unsure if a save in this clock tick would not show."""
        coarse = self.mtime_ns % 10_000_000 == self.ctime_ns % 10_000_000 == 0
        step = 2_000_000_000 if coarse else 10_000_000
        recent = any(0 <= time.time_ns() - moment < step for moment in (self.ctime_ns, self.mtime_ns))
        return self.unsure() if recent else self


def open_regular(location: Path) -> BinaryIO:
    """Open for reading. A symlink, a pipe or a folder that has taken the file's place counts as no file."""
    guards = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    if stat.S_ISREG(os.lstat(location).st_mode):
        file = open(location, "rb", opener=lambda name, flags: os.open(name, flags | guards))  # noqa: SIM115
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            return file
        file.close()
    raise FileNotFoundError(errno.ENOENT, "it is not a regular file", os.fspath(location))


def evicted_name(name: str) -> str:
    """Return the name of the file that an iCloud placeholder stands for, or "" if this is no placeholder's name."""
    return name.removeprefix(".").removesuffix(".icloud") if name.startswith(".") and name.endswith(".icloud") else ""


def is_evicted(path: Path) -> bool:
    names = {f".{path.name}.icloud", f".{path.name.removeprefix('.')}.icloud"}
    return any(os.path.lexists(path.parent / name) for name in names) and not os.path.lexists(path)


def why_away(path: Path) -> str:
    """Tell why a file that cannot be opened may still exist. Returns "" if it was deleted."""
    if is_evicted(path):
        return "iCloud has taken it off this disk"
    if any(os.path.islink(step) and not os.path.exists(step) for step in (path, *path.parents)):
        return "it is behind a symlink that leads nowhere"
    return ""


def private_folder(folder: Path) -> Path:
    """Create the folder and any missing parent, owner-only."""
    if not folder.is_dir():
        private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def flush(handle: int) -> None:
    """Put what was written on the disk, so that it survives a loss of power."""
    os.fsync(handle)
    if sys.platform == "darwin":
        import fcntl

        # There, fsync leaves the bytes in the drive's cache. Network file systems refuse to do more.
        with suppress(OSError):
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)


def retry_while_in_use(rename: Callable[[Path, Path], object], source: Path, target: Path) -> None:
    """Rename, trying for about a second: Windows refuses while a virus scanner or a sync client has a file open."""
    for pause in _PAUSES:
        try:
            rename(source, target)
            return
        except OSError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
        time.sleep(pause)
    rename(source, target)


def stage(path: Path, data: bytes, mode: int = 0o600) -> Path:
    """Put the bytes on the disk in a dot-file beside `path`, ready to be renamed to it."""
    staged = path.with_name(f".brain-{secrets.token_hex(6)}.tmp")
    try:
        with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            file.flush()
            flush(file.fileno())
        os.chmod(staged, mode)
    except BaseException:
        staged.unlink(missing_ok=True)
        raise
    return staged


def flush_folder(folder: Path) -> None:
    """Make a rename durable. Windows and some network file systems cannot, and need not."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            flush(handle)
        finally:
            os.close(handle)


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    staged = stage(path, data, mode)
    try:
        retry_while_in_use(os.replace, staged, path)
    except BaseException:
        staged.unlink(missing_ok=True)
        raise
    flush_folder(path.parent)
