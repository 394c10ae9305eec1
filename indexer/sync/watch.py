"""Tell the sync where to look. Events are only hints, so everything is also looked at now and then."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

import watchfiles

from indexer.disk.app_settings import SETTINGS_FILES
from indexer.disk.ignore import IGNORE_FILE
from indexer.notes.names import printable

log = logging.getLogger(__name__)

FULL_SYNC_SECONDS = 60.0
POLL_SECONDS = 2.0
_RETRY_EVENTS_SECONDS = 30.0
# The system drops events silently when too many come at once.
_BURST = 500
# Files in a new folder, and the second half of a save by rename, may come with no event of their own.
_SECOND_LOOK_SECONDS = 0.3


class Watcher:
    """`sync` must not raise. It returns whether it succeeded."""

    def __init__(self, root: Path, sync: Callable[[Iterable[str]], bool], stopping: threading.Event) -> None:
        self._root, self._sync, self._stopping = root, sync, stopping
        self.state = "starting"
        self._recent: deque[float] = deque(maxlen=3)

    def run(self) -> None:
        failures = 0
        while not self._stopping.is_set():
            started = time.monotonic()
            try:
                self._follow_events()
                continue
            except Exception as error:
                log.warning("The watcher failed: %s", error)
                failures = 1 if time.monotonic() - started > _RETRY_EVENTS_SECONDS else failures + 1
                cause = _cause(error)
            if failures > 1:
                self.state = f"polling, as {cause}"
                self._poll()

    def _follow_events(self) -> None:
        """Returns when the watches are to be set afresh, as the system drops some without a word."""
        identity = self._identity()
        batches = watchfiles.watch(
            self._root,
            watch_filter=None,
            debounce=200,
            step=20,
            stop_event=self._stopping,
            rust_timeout=int(_SECOND_LOOK_SECONDS * 1000),
            yield_on_timeout=True,
            raise_interrupt=False,
            # Otherwise any error, the limit on watches too, would silently leave the other folders unwatched.
            ignore_permission_denied=False,
        )
        again: set[str] = set()
        renewal = time.monotonic() + max(FULL_SYNC_SECONDS, 50 * self._full_took)
        # Watching starts with the first batch, and only a scan after that misses nothing. Words do not wait for it.
        if self.state == "starting":
            self._sync_all()
        for number, changes in enumerate(batches):
            self.state = "watching"
            # A folder that is made in place of the deleted root may well get its inode.
            if self._identity() != identity or (watchfiles.Change.deleted, str(self._root)) in changes:
                return
            hints = [""] if len(changes) > _BURST else [self._place(location) for _, location in changes]
            places = {place for place in hints if place is not None}
            if not number or "" in places | again:
                done = self._sync_all()
            else:
                done = not (places or again) or self._sync(places | again)
            again = {place for place in places if os.path.isdir(self._root / place)}
            if not done:
                self._rest()
                return
            if again:  # That a new folder is past the limit on watches shows only when all are set afresh.
                renewal = min(renewal, time.monotonic() + max(_SECOND_LOOK_SECONDS, 20 * self._full_took))
            if time.monotonic() > renewal:
                return

    def _poll(self) -> None:
        until = time.monotonic() + _RETRY_EVENTS_SECONDS
        was_away = self._identity() is None
        while time.monotonic() < until and not (was_away and self._identity()):
            self._sync_all()
            if self._rest():
                return

    def _rest(self) -> bool:
        """Returns whether to stop."""
        return self._stopping.wait(max(POLL_SECONDS, 5 * self._full_took))

    def _sync_all(self) -> bool:
        started = time.monotonic()
        done = self._sync([""])
        self._recent.append(time.monotonic() - started)
        return done

    @property
    def _full_took(self) -> float:
        """What a scan alone takes: the shortest of the last few. The first may also have read every note."""
        shortest = min(self._recent, default=0.0)
        return shortest if len(self._recent) > 1 else min(shortest, 1.0)

    def _identity(self) -> tuple[int, int] | None:
        try:
            status = self._root.stat()
        except OSError:
            return None
        return status.st_dev, status.st_ino

    def _place(self, location: str) -> str | None:
        # A folder that a symlink leads to may be reported under the link's name.
        folder, name = os.path.split(location)
        path = Path(os.path.relpath(os.path.join(os.path.realpath(folder), name), self._root)).as_posix()
        if path in (".", IGNORE_FILE) or printable(path) != path:
            return ""
        if path in SETTINGS_FILES or path == ".obsidian":
            return path
        return None if path.startswith(".") or "/." in path else path


def _cause(error: Exception) -> str:
    if "limit" in str(error).lower() or "too many open files" in str(error).lower():
        return "the system's limit on watches is reached; raise fs.inotify.max_user_watches and max_user_instances"
    if isinstance(error, PermissionError):
        return "a folder in the vault cannot be opened; check its permissions"
    if isinstance(error, FileNotFoundError):
        return "the vault's folder is missing"
    return "file events keep failing; see engine.log"
