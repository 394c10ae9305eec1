"""Tell the sync where to look. Events are only hints, so everything is also looked at now and then."""

from __future__ import annotations

import errno
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing

from indexer.apps.known import SETTINGS_FILES
from indexer.base.files import evicted_name
from indexer.disk.folder import VaultFolder
from indexer.disk.ignore_files import CONTROL_NAMES
from indexer.notes.names import RULES_FOLDER, folder_of, lineage, printable
from indexer.sync.events import IDLE_SECONDS, Events, NoEvents, open_events

log = logging.getLogger(__name__)

FULL_SYNC_SECONDS = 60.0
POLL_SECONDS = 2.0
CATCH_UP_SECONDS = 1.0
"""How long a sync may hold up the calls that came after its changes."""
_RETRY_EVENTS_SECONDS = 30.0
# Past so many places, one walk costs less. Some systems also drop events silently when so many come at once.
_BURST = 500
_SETTINGS_FOLDERS = {above for file in SETTINGS_FILES if file[0] == "." for above in lineage(folder_of(file))}


class Watcher:
    """`sync` must not raise. It returns whether it succeeded. `folders` gives those that the index has."""

    def __init__(
        self,
        disk: VaultFolder,
        sync: Callable[[Iterable[str]], bool],
        folders: Callable[[], frozenset[str]],
        stopping: threading.Event,
    ) -> None:
        self._disk, self._sync, self._folders, self._stopping = disk, sync, folders, stopping
        self.state = "starting"
        self._recent: deque[float] = deque(maxlen=3)
        self._changed = threading.Condition()
        self._events: Events | None = None
        self._due: set[str] = set()
        self._syncing: set[str] = set()
        self._rounds, self._busy_since = 0, 0.0
        self._is_polled = False
        # Looks at the whole vault, counted from 1: the last that has begun, has ended, and that a call waits for.
        self._look_begun = self._look_ended = self._look_awaited = 0
        self._wanted: tuple[object, set[str]] = (None, set())

    def catch_up(self) -> set[str]:
        """Wait a little until what has changed so far is synced, and return the places that still are not."""
        with self._changed:
            self._collect()
            behind = self._due | self._syncing
            last, until = self._rounds + bool(self._due) + bool(self._syncing), time.monotonic() + CATCH_UP_SECONDS
            while self._rounds < last and self._events:
                left = min(until, (self._busy_since or until) + CATCH_UP_SECONDS) - time.monotonic()
                if left <= 0:
                    return behind & (self._due | self._syncing)
                self._changed.wait(left)
        return set()

    def look_if_polled(self) -> bool:
        """Wait a little for a look at the vault that begins after this call. Returns whether one has ended."""
        if not self._is_polled:
            return True
        if self._full_took > CATCH_UP_SECONDS:
            return False
        with self._changed:
            self._look_awaited = awaited = self._look_begun + 1
            self._changed.notify_all()
            return self._changed.wait_for(lambda: self._look_ended >= awaited, CATCH_UP_SECONDS)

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
                self._is_polled = True
                self.state = f"polling, as {cause}"
                self._poll()

    def _follow_events(self) -> None:
        """Returns when another folder has taken the vault's place, or a sync has failed."""
        identity, full_at = self._identity(), 0.0
        with closing(open_events(self._disk.root)) as events:
            try:
                events.cover(self._to_watch())
                with self._changed:
                    self._events, self._due = events, {""}
                while not self._stopping.is_set() and self._identity() == identity:
                    places = self._begin_round()
                    whole = "" in places or len(places) > _BURST or time.monotonic() > full_at
                    if (whole or places) and not self._round(events, places, whole=whole):
                        self._rest()
                        return
                    if whole:
                        full_at = time.monotonic() + max(FULL_SYNC_SECONDS, 50 * self._full_took)
                    self._is_polled = False
                    self.state = "watching"
                    events.wait()
            finally:
                with self._changed:
                    self._events, self._due, self._syncing = None, set(), set()
                    self._changed.notify_all()

    def _collect(self) -> None:
        if self._events:
            self._due.update(place for path in self._events.take() if (place := self._place(path)) is not None)

    def _begin_round(self) -> set[str]:
        with self._changed:
            self._collect()
            self._syncing, self._due = self._due, set()
            return self._syncing

    def _round(self, events: Events, places: set[str], *, whole: bool) -> bool:
        self._busy_since = time.monotonic()
        done = self._sync_all() if whole else self._sync(places)
        # What was saved in a new folder before it had its watch gave no event.
        while done and (unseen := {self._place(folder) for folder in events.cover(self._to_watch())}):
            self._busy_since = time.monotonic()
            done = self._sync(place for place in unseen if place is not None)
        with self._changed:
            self._rounds, self._syncing, self._busy_since = self._rounds + bool(places), set(), 0.0
            self._changed.notify_all()
        return done

    def _to_watch(self) -> set[str]:
        """The same object for as long as the index has the same folders."""
        if (folders := self._folders()) is not self._wanted[0]:
            self._wanted = (folders, {self._disk.spellings.get(name, name) for name in folders} | _SETTINGS_FOLDERS)
        return self._wanted[1]

    def _poll(self) -> None:
        until = time.monotonic() + _RETRY_EVENTS_SECONDS
        was_away = self._identity() is None
        while time.monotonic() < until and not (was_away and self._identity()):
            self._sync_all()
            if self._rest():
                return

    def _rest(self) -> bool:
        """Ends early when a call waits for a look. Returns whether to stop."""
        until = time.monotonic() + self._rest_seconds
        with self._changed:
            while time.monotonic() < until and self._look_awaited <= self._look_begun and not self._stopping.is_set():
                self._changed.wait(IDLE_SECONDS)
        return self._stopping.is_set()

    @property
    def _rest_seconds(self) -> float:
        return max(POLL_SECONDS, 5 * self._full_took)

    def _sync_all(self) -> bool:
        with self._changed:
            self._look_begun += 1
        started = time.monotonic()
        done = self._sync([""])
        self._recent.append(time.monotonic() - started)
        with self._changed:
            self._look_ended = self._look_begun
            self._changed.notify_all()
        return done

    @property
    def _full_took(self) -> float:
        """What a scan alone takes: the shortest of the last few. The first may also have read every note."""
        shortest = min(self._recent, default=0.0)
        return shortest if len(self._recent) > 1 else min(shortest, 1.0)

    def _identity(self) -> tuple[int, int] | None:
        try:
            status = self._disk.root.stat()
        except OSError:
            return None
        return status.st_dev, status.st_ino

    def _place(self, path: str) -> str | None:
        folder, _, name = path.rpartition("/")
        name = evicted_name(name) or name
        is_control_file = name in CONTROL_NAMES and path != RULES_FOLDER
        path = folder if is_control_file else f"{folder}/{name}".removeprefix("/")
        if not path or printable(path) != path:
            return ""
        if path in SETTINGS_FILES or path in _SETTINGS_FOLDERS:
            return path
        ignore = self._disk.ignore
        return None if ignore.hides(path) and ignore.hides(path, folder=True) else path


def _cause(error: Exception) -> str:
    if isinstance(error, NoEvents):
        return str(error.strerror)
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EMFILE):
        return "the system's limit on watches is reached; raise fs.inotify.max_user_watches and max_user_instances"
    if isinstance(error, PermissionError):
        return "the vault's folder cannot be opened; check its permissions"
    if isinstance(error, FileNotFoundError):
        return "the vault's folder is missing"
    return "file events keep failing; see engine.log"
