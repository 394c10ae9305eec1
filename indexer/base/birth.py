"""When a file or folder was made, which a rename keeps."""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path

# Linux tells it only through statx(2), which Python lacks. These are the same on every processor.
_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_BYTES = 256
_BTIME_OFFSET = 80
_statx = getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None


def birth_time(location: Path) -> int | None:
    """Nanoseconds since 1970, or None if the system does not tell."""
    if sys.platform == "linux":
        answer = ctypes.create_string_buffer(_STATX_BYTES)
        if not _statx or _statx(_AT_FDCWD, os.fsencode(location), 0, _STATX_BTIME, answer) != 0:
            return None
        if not ctypes.c_uint32.from_buffer(answer).value & _STATX_BTIME:
            return None
        seconds = ctypes.c_int64.from_buffer(answer, _BTIME_OFFSET).value
        nanoseconds = ctypes.c_uint32.from_buffer(answer, _BTIME_OFFSET + 8).value
        return seconds * 10**9 + nanoseconds
    try:
        status = os.stat(location)
    except OSError:
        return None
    # On Windows, Python 3.11 gives it as ctime.
    return int(getattr(status, "st_birthtime", status.st_ctime) * 10**9)
