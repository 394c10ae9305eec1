"""A lock for many readers or one writer."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class SharedLock:
    """A waiting writer goes ahead of new readers. A thread may read again while it reads, but must not write."""

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._readers: dict[int, int] = {}
        self._writers = 0
        self._writing = threading.Lock()

    @property
    def held(self) -> bool:
        """Whether this thread is reading."""
        return threading.get_ident() in self._readers

    @contextmanager
    def reading(self) -> Iterator[None]:
        me = threading.get_ident()
        with self._changed:
            while self._writers and me not in self._readers:
                self._changed.wait()
            self._readers[me] = self._readers.get(me, 0) + 1
        try:
            yield
        finally:
            with self._changed:
                self._readers[me] -= 1
                if not self._readers[me]:
                    del self._readers[me]
                    self._changed.notify_all()

    @contextmanager
    def writing(self) -> Iterator[None]:
        if self.held:
            raise RuntimeError("The index cannot be changed from within a view of it; leave the view first.")
        try:
            with self._changed:
                self._writers += 1
                self._changed.wait_for(lambda: not self._readers)
            with self._writing:
                yield
        finally:
            with self._changed:
                self._writers -= 1
                self._changed.notify_all()
