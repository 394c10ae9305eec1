"""Tell a fault of the machine, and a fault of ours, from a store that may be damaged."""

from __future__ import annotations

import errno
import os
import re
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from indexer.base.errors import Damaged, Store

# The Rust libraries pass on the system's error only as text. Its words are translated, but its number is not.
_SYSTEM_ERROR = re.compile(r"\(os error (\d+)\)|\bOs \{ code: (\d+)")
_SQLITE_ERRNOS = {
    sqlite3.SQLITE_FULL: errno.ENOSPC,
    sqlite3.SQLITE_BUSY: errno.EBUSY,
    sqlite3.SQLITE_LOCKED: errno.EBUSY,
    sqlite3.SQLITE_READONLY: errno.EROFS,
    sqlite3.SQLITE_PERM: errno.EACCES,
    sqlite3.SQLITE_CANTOPEN: errno.EACCES,
    sqlite3.SQLITE_IOERR: errno.EIO,
}
# What the libraries raise on bytes that they cannot use. Other errors are mistakes in the call.
_OF_DATA = (sqlite3.DatabaseError, ValueError, RuntimeError, OSError)


@contextmanager
def translated(store: Store) -> Iterator[None]:
    """A fault of the machine becomes OSError, and unusable data Damaged. A bug stays what it is."""
    try:
        yield
    except BaseException as error:
        cause = _system_error(error)
        if cause is error and not isinstance(cause, FileNotFoundError):
            raise
        if cause and not isinstance(cause, FileNotFoundError):
            raise cause from error
        # A panic in Rust is no Exception, and its class cannot be imported.
        if isinstance(error, _OF_DATA) or type(error).__name__ == "PanicException":
            raise Damaged(store, error) from error
        raise


def _system_error(error: BaseException) -> OSError | None:
    if isinstance(error, OSError) and error.errno:
        return error
    if isinstance(error, sqlite3.Error):
        code = getattr(error, "sqlite_errorcode", 0)
        # A short read is of a file that was cut short while open.
        error_number = None if code == sqlite3.SQLITE_IOERR_SHORT_READ else _SQLITE_ERRNOS.get(code & 0xFF)
        return OSError(error_number, os.strerror(error_number)) if error_number else None
    if not (found := _SYSTEM_ERROR.search(str(error))):
        return None
    code = int(found[1] or found[2])
    if sys.platform == "win32":
        import ctypes

        return ctypes.WinError(code)
    return OSError(code, os.strerror(code))
