"""What a file keeps when a change replaces it: its owner, permissions, extended attributes and dates."""

from __future__ import annotations

import ctypes
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_SECOND = 10**9
_COPYFILE_XATTR = 4
_WINDOWS_TICK = 100  # nanoseconds
_WINDOWS_TICKS_UNTIL_1970 = 116_444_736_000_000_000


class Dates(NamedTuple):
    """A file's modification and creation times, in nanoseconds since 1970."""

    modified: int
    created: int | None
    """This is None on Linux, where it cannot be set."""


def dates_of(status: os.stat_result) -> Dates:
    created = None
    if sys.platform == "darwin":
        created = int(status.st_birthtime * _SECOND)
    elif sys.platform == "win32":
        created = getattr(status, "st_birthtime_ns", status.st_ctime_ns)  # The first came with Python 3.12.
    return Dates(status.st_mtime_ns, created)


def inherit(old: Path, new: Path, *, keeps_date: bool, restored: Dates | None) -> None:
    """Make the new file like the old one. It counts as modified now, unless it keeps its date or has one restored."""
    status = old.stat()
    dates = dates_of(status)
    if sys.platform != "win32":
        for owner in (-1, status.st_uid):  # anyone may keep the group, but only root the user
            with suppress(OSError):
                os.chown(new, owner, status.st_gid)
    _set_created(new, dates.created)
    if sys.platform == "darwin":
        # There, copystat leaves out extended attributes, which hold the Finder's tags.
        ctypes.CDLL(None).copyfile(os.fsencode(old), os.fsencode(new), None, _COPYFILE_XATTR)
    shutil.copystat(old, new)
    if not keeps_date and not restored:
        os.utime(new)
        return
    modified = (restored or dates).modified
    if (new.stat().st_size, modified) == (status.st_size, dates.modified):
        modified += _SECOND  # Editors and sync tools take a file of the same size and time for unchanged.
    os.utime(new, ns=(status.st_atime_ns, modified))


def restore(file: Path, dates: Dates) -> None:
    """Give a file that is brought back the dates that it had."""
    _set_created(file, dates.created)
    os.utime(file, ns=(dates.modified, dates.modified))


def _set_created(file: Path, created: int | None) -> None:
    """Set the creation time. The modification time must be set afterwards.

    Some file systems refuse, which is no reason to refuse the change.
    """
    if created is None:
        return
    with suppress(OSError):
        if sys.platform == "win32":
            import msvcrt

            ticks = ctypes.c_uint64(created // _WINDOWS_TICK + _WINDOWS_TICKS_UNTIL_1970)
            with file.open("r+b") as opened:
                handle = ctypes.c_void_p(msvcrt.get_osfhandle(opened.fileno()))
                ctypes.windll.kernel32.SetFileTime(handle, ctypes.byref(ticks), None, None)
        else:
            # macOS moves the creation time back to an earlier modification time, and leaves it there.
            os.utime(file, ns=(created, created))
