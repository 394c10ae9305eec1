"""A vault's history, and the lock under which it and the notes are written."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

from brain.base.errors import BrainError, Code
from brain.history import changes
from brain.history.journal import Journal
from brain.history.store import Store

WAIT_SECONDS = 45
_POLL_SECONDS = 0.1


class History:
    """The store and journal of one vault, with the write lock and a lock for each idempotency key."""

    def __init__(self, root: Path, data: Path) -> None:
        """Open the history and settle any interrupted change. If that fails, each write tries it again."""
        self.store = Store(data)
        self.journal = Journal(root, self.store)
        self._writing = threading.Lock()
        self._closed = False
        self._keys_guard = threading.Lock()
        self._keys_in_use: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        with suppress(BrainError):
            self.journal.recover()
            if self.store.path.exists():
                with self.store.transaction(write=True) as db:
                    self.journal.forget_old(db)

    def problems(self) -> list[str]:
        """Return the messages for the owner: recent notices, and changes that could not be finished."""
        try:
            with self.store.transaction() as db:
                stuck = changes.pending(db) if not self._writing.locked() else []
        except BrainError as error:
            return [f"Notes cannot be changed. {error.message}"]
        unfinished = "An interrupted change could not be finished yet. Check the vault's disk; the next write retries."
        return [*self.journal.notices.recent(), *(unfinished for _ in stuck)]

    def written(self) -> list[tuple[str, str, str]]:
        """Return the old path, path and revision of each file that a change wrote.

        None is known if the history is damaged.
        """
        with suppress(BrainError), self.store.transaction() as db:
            return changes.written(db)
        return []

    def review_displaced(self) -> None:
        """See whether a program has written to a displaced file. During a change, this is left to the next time."""
        if self._writing.acquire(blocking=False):
            try:
                if not self._closed:
                    self.journal.displaced.review()
            finally:
                self._writing.release()

    def close(self) -> None:
        """Wait for the change in progress, and allow no other."""
        with self._writing:
            self._closed = True

    @contextmanager
    def write_lock(self, report_progress: Callable[[str], None] = lambda progress: None) -> Iterator[None]:
        """Hold the write lock. `report_progress` is called during the wait and at its end, and raises to cancel."""
        with _held(self._writing, report_progress):
            if self._closed:
                raise BrainError(Code.ENGINE_UNAVAILABLE, "The engine is stopping; nothing was changed. Try again.")
            yield

    def key_lock(
        self, key: str, report_progress: Callable[[str], None] = lambda progress: None
    ) -> AbstractContextManager[None]:
        """Hold this idempotency key's lock, so that one request with the key runs at a time."""
        with self._keys_guard:
            return _held(self._keys_in_use.setdefault(key, threading.Lock()), report_progress)


@contextmanager
def _held(lock: threading.Lock, report_progress: Callable[[str], None]) -> Iterator[None]:
    deadline = time.monotonic() + WAIT_SECONDS
    while not lock.acquire(timeout=_POLL_SECONDS):
        report_progress("Waiting for another change to finish")
        if time.monotonic() > deadline:
            raise BrainError(Code.BUSY, "Another change is taking long; this one was not begun. Try again.")
    try:
        report_progress("")  # The call may have been cancelled during the wait.
        yield
    finally:
        lock.release()
