"""Notice a save that is under way: a program that opened a note earlier goes on writing to the displaced file."""

from __future__ import annotations

import signal
import sys
import time
from collections.abc import Iterable
from pathlib import Path

_WAIT_SECONDS = 2.0


def are_noticed() -> bool:
    """Whether this system keeps a change from displacing a file that is open for writing."""
    return sys.platform in ("linux", "win32")


def await_writers(files: Iterable[tuple[Path, Path]]) -> set[Path]:
    """Wait, for a while, until no program has a file open for writing, and return those that one still has.

    Each file is paired with one of brain's own in the same folder. That is a control, since network file systems
    report a writer for every file.
    """
    deadline = time.monotonic() + _WAIT_SECONDS
    held = set()
    for file, ours in files:
        while _has_writer(file) and not _has_writer(ours):
            if time.monotonic() > deadline:
                held.add(file)
                break
            time.sleep(0.01)
    return held


def _has_writer(file: Path) -> bool:
    """Whether a program has the file open for writing.

    Linux refuses a read lease on such a file. Windows refuses to rename it at all, and macOS cannot tell.
    """
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with file.open("rb") as stream:
            fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease's usual signal ends the process
            fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
