"""Two renames that destroy nothing. They are atomic where the system has them, and nearly so elsewhere."""

from __future__ import annotations

import ctypes
import errno
import os
import shutil
import sys
from functools import cache
from pathlib import Path

from indexer.base.files import retry_while_in_use

_UNSUPPORTED = {errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EPERM}
_CURRENT_FOLDER = -100  # AT_FDCWD
_COPY_ATTEMPTS = 3
_NO_REPLACE = 4 if sys.platform == "darwin" else 1  # RENAME_EXCL on macOS, RENAME_NOREPLACE on Linux
_SWAP = 2  # RENAME_SWAP on macOS, RENAME_EXCHANGE on Linux


def rename_new(source: Path, target: Path) -> None:
    """Rename, but raise FileExistsError rather than replace another file."""
    if _is_respelling(source, target):
        retry_while_in_use(os.rename, source, target)
    elif not _native(source, target, _NO_REPLACE):
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
        retry_while_in_use(os.rename, source, target)


def exchange(spare: Path, target: Path) -> Path:
    """Put `spare` in the place of `target`, which is never missing. Returns where the displaced file now is."""
    if _native(spare, target, _SWAP):
        return spare
    try:
        # Each try keeps the target afresh, as the program that had it open may have saved it.
        retry_while_in_use(_displace, spare, target)
    except OSError:
        _aside(spare).unlink(missing_ok=True)
        raise
    return _aside(spare)


def _aside(spare: Path) -> Path:
    return spare.with_suffix(".old.tmp")


def _displace(spare: Path, target: Path) -> None:
    """Exchange without the system's help: link or copy the target aside, then replace it if it is unchanged."""
    aside = _aside(spare)
    for _ in range(_COPY_ATTEMPTS):
        aside.unlink(missing_ok=True)
        before = _identity(target)
        try:
            os.link(target, aside)
        except OSError:
            shutil.copy2(target, aside)
        if _identity(target) == before:
            os.replace(spare, target)
            return
    raise FileExistsError(errno.EEXIST, "another program keeps saving it")


def _identity(file: Path) -> tuple[int, int, int]:
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def is_listed(path: Path) -> bool:
    """Whether the file exists under this very spelling, even where the file system ignores case."""
    return os.path.lexists(path) and path.name in os.listdir(path.parent)


def _is_respelling(source: Path, target: Path) -> bool:
    """Whether the two paths are spellings of one file, as on a disk that ignores letter case."""
    return target.exists() and target.samefile(source) and not is_listed(target)


@cache
def _system() -> ctypes.CDLL | None:
    return None if os.name == "nt" else ctypes.CDLL(None, use_errno=True)


def _native(source: Path, target: Path, flag: int) -> bool:
    """Rename with the system's own call and flag. Returns False if the system or file system lacks it."""
    old = os.fsencode(source)
    new = os.fsencode(target)
    if rename := getattr(_system(), "renameat2", None):
        failed = rename(_CURRENT_FOLDER, old, _CURRENT_FOLDER, new, flag)
    elif rename := getattr(_system(), "renamex_np", None):
        failed = rename(old, new, flag)
    else:
        return False
    if not failed:
        return True
    code = ctypes.get_errno()
    if code in _UNSUPPORTED:
        return False
    raise OSError(code, os.strerror(code))
