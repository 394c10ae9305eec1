"""A hold on a call while it runs, for another thread: cancel it, or see how far it has come."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


class Control:
    def __init__(self) -> None:
        self.cancelled = False
        self.progress = ""
        """What the engine last said of the call."""
        self._lock = threading.Lock()
        self._connections: list[Any] = []

    def cancel(self) -> None:
        """What has not begun will not run. What has begun is finished, and the reply says which it was."""
        with self._lock:
            self.cancelled = True
            for connection in self._connections:
                _tell(connection)

    @contextmanager
    def awaiting(self, connection: Any) -> Iterator[None]:
        """Let a cancellation reach this connection while its reply is awaited."""
        with self._lock:
            self._connections.append(connection)
            if self.cancelled:
                _tell(connection)
        try:
            yield
        finally:
            with self._lock:
                self._connections.remove(connection)


def _tell(connection: Any) -> None:
    """An empty message cancels the call on its connection."""
    with suppress(OSError):
        connection.send_bytes(b"")
