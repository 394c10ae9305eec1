"""A server's standard error. Its client may pipe it and never read it, and no call must wait for that."""

from __future__ import annotations

import io
import os
import sys
import threading
from contextlib import suppress

_BACKLOG_BYTES = 256 * 1024
_PATIENCE_SECONDS = 1.0


def never_block() -> None:
    """Make standard error drop what its reader has no room for."""
    sys.stderr = io.TextIOWrapper(_Lossy(), sys.stderr.encoding, "backslashreplace", line_buffering=True)


class _Lossy(io.RawIOBase):
    name = "<stderr>"

    def __init__(self) -> None:
        self._backlog = bytearray()
        self._changed = threading.Condition()
        self._stalled = False
        threading.Thread(target=self._drain, daemon=True).start()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def isatty(self) -> bool:
        return os.isatty(2)

    def write(self, data: object) -> int:
        """Wait until it is written, unless the reader is behind."""
        assert isinstance(data, bytes)
        with self._changed:
            if len(self._backlog) < _BACKLOG_BYTES:
                self._backlog += data
                self._changed.notify_all()
            patience = 0 if self._stalled else _PATIENCE_SECONDS
            self._stalled = not self._changed.wait_for(lambda: not self._backlog, patience)
        return len(data)

    def _drain(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._backlog)
                data = bytes(self._backlog)
            written = len(data)
            with suppress(OSError):
                written = os.write(2, data)
            with self._changed:
                del self._backlog[:written]
                self._stalled = self._stalled and bool(self._backlog)
                self._changed.notify_all()
