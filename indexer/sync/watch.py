"""Tell the sync where to look. Events are only hints, so everything is also looked at now and then."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from indexer.apps.known import SETTINGS_FILES
from indexer.base.files import evicted_name
from indexer.base.threads import start
from indexer.disk.folder import VaultFolder
from indexer.disk.ignore_files import CONTROL_NAMES
from indexer.disk.ignored import named_place
from indexer.notes.names import RULES_FOLDER, folder_of, with_ancestors
from indexer.sync.events import Events, NoEvents

log = logging.getLogger(__name__)

FULL_SYNC_SECONDS = 60.0
POLL_SECONDS = 2.0
LIST_IGNORED_SECONDS = 2.0
CATCH_UP_SECONDS = 1.0
"""How long a sync may hold up the calls that came after its changes."""
_RETRY_EVENTS_SECONDS = 30.0
_RESTS_PER_LOOK = 300
"""A periodic look is followed by a rest so many times as long, which keeps an idle engine under 1% of a core."""
_IDLE_SECONDS = 0.1
# A save is several events, and a checkout is many saves. A round waits for a pause in them, but not for long.
_QUIET_SECONDS = 0.02
_GATHER_SECONDS = 0.2
# A full queue drops events without a word. It fills in a burst, or while this process is suspended.
_BURST = 500
_SUSPENDED_SECONDS = 2.0
_SETTINGS_FOLDERS = with_ancestors(folder_of(file) for file in SETTINGS_FILES if file.startswith("."))


class Moment(NamedTuple):
    """A point in one queue of events."""

    events: Events
    count_of_marker: int


class Watcher:
    """Works in rounds, each of which syncs the places that are due. Without events it polls the whole vault."""

    def __init__(
        self,
        disk: VaultFolder,
        marker_folder: Path,
        sync: Callable[[Iterable[str]], bool],
        list_ignored: Callable[[Collection[str]], None],
        folders: Callable[[], frozenset[str]],
    ) -> None:
        """`sync` never raises, and says whether it succeeded. `folders` gives those that the index has."""
        self._disk = disk
        self._marker_folder = marker_folder
        self._sync = sync
        self._list_ignored = list_ignored
        self._folders = folders
        self.state = "starting"
        self._scan_times: deque[float] = deque(maxlen=3)
        self._indexed_folders: frozenset[str] | None = None
        self._wanted_folders: set[str] = set()

        self._changed = threading.Condition()
        """Guards all that follows."""
        self._is_stopping = False
        self._events: Events | None = None
        self._failure: Exception | None = None
        """What `_events` raised in a caller's thread."""
        self._is_polled = False
        self._due: set[str] = set()
        self._syncing: set[str] = set()
        self._is_in_round = False
        self._changed_ignored: set[str] = set()
        self._rounds = 0
        """How many rounds have ended."""
        self._busy_since: float | None = None
        self._idle_since: float | None = None
        self._paused_since: float | None = None

    def moment(self) -> Moment | None:
        """This moment in the queue of events, if there is one. Taken early, it spares `catch_up` its wait."""
        if events := self._events:
            try:
                return Moment(events, events.advance_marker())
            except OSError as error:
                self._give_up(events, error)
        return None

    def catch_up(self, moment: Moment | None = None) -> set[str]:
        """Wait a little until every save before that moment, or now, is synced. Returns the places that are not."""
        if not moment or moment.events is not self._events:
            moment = self.moment()
        if not moment:
            return set()
        events = moment.events
        try:
            events.read_up_to(moment.count_of_marker)
        except Exception as error:
            self._give_up(events, error)
        with self._changed:
            if events is not self._events:
                return set()
            self._collect(events)
            behind = self._due | self._syncing
            if not behind:
                return behind
            last_round = self._last_round_needed()
            deadline = time.monotonic() + CATCH_UP_SECONDS
            self._changed.notify_all()
            while self._rounds < last_round and events is self._events:
                if held_up_since := self._busy_since or self._paused_since:
                    deadline = min(deadline, held_up_since + CATCH_UP_SECONDS)
                if time.monotonic() >= deadline:
                    return {place for place in behind & (self._due | self._syncing) if not self._is_hidden(place)}
                self._changed.wait(deadline - time.monotonic())
        return set()

    def look_if_polled(self) -> bool:
        """Wait a little for a look at the vault that begins after this call. Returns whether one has ended."""
        if not self._is_polled:
            return True
        if self._scan_seconds > CATCH_UP_SECONDS:
            return False
        with self._changed:
            self._due.add("")
            last_round = self._last_round_needed()
            self._changed.notify_all()
            return self._changed.wait_for(lambda: self._rounds >= last_round, CATCH_UP_SECONDS)

    def take_changed_ignored(self) -> set[str]:
        """Return the places that a .brainignore hides, and that have changed since they were last listed."""
        with self._changed:
            places = self._changed_ignored
            self._changed_ignored = set()
        return places

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Begin no round on events within the block. They are kept, and to a call it is like one long round."""
        with self._changed:
            self._paused_since = time.monotonic()
        try:
            yield
        finally:
            with self._changed:
                self._paused_since = None
                self._changed.notify_all()

    def start(self) -> None:
        self._thread = start(self._run)

    def stop(self) -> None:
        with self._changed:
            self._is_stopping = True
            self._changed.notify_all()
        # watchfiles times its waits by the wall clock. If that was set back, only an event ends one.
        self.moment()

    def join(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        """Runs until `stop`. Events that fail are opened again once, and after that only now and then."""
        failures = 0
        while not self._is_stopping:
            started = time.monotonic()
            try:
                self._follow_events()
                continue
            except Exception as error:
                log.warning("The watcher failed: %s", error)
                failures = 1 if time.monotonic() - started > _RETRY_EVENTS_SECONDS else failures + 1
                cause = self._cause(error)
            if failures > 1:
                self.state = f"polling, as {cause}"
                self._poll()

    def _give_up(self, events: Events, error: Exception) -> None:
        """Hand what the events raised in a caller's thread over to the watcher's."""
        with self._changed:
            if events is self._events:
                self._failure = error
                self._lose_events()

    def _lose_events(self) -> None:
        """Until events work again, each call has the vault looked at."""
        self._events = None
        self._is_polled = True
        self._changed.notify_all()

    def _last_round_needed(self) -> int:
        present_round = self._rounds + 1 if self._is_in_round else self._rounds
        return present_round + 1 if self._due else present_round

    def _follow_events(self) -> None:
        """Returns when another folder has taken the vault's place, or a sync has failed."""
        identity = self._identity()
        with closing(Events(self._disk.root, self._marker_folder)) as events:
            try:
                events.cover(self._to_watch())
                with self._changed:
                    self._events = events
                    self._failure = None
                    self._due.add("")
                is_sound = self._sync_on_events(events, identity)
            finally:
                with self._changed:
                    self._lose_events()
        if not is_sound:
            self._rest(self._poll_seconds)

    def _sync_on_events(self, events: Events, identity: tuple[int, int] | None) -> bool:
        """Returns False when a sync has failed."""
        scan_at = list_at = 0.0
        while not self._is_stopping and self._identity() == identity:
            with self._changed:
                self._changed.wait_for(lambda: not self._paused_since or self._is_stopping)
                if self._failure:
                    raise self._failure
                self._collect(events)
                self._idle_since = None
                if len(self._due) > _BURST:
                    self._due.add("")
                places = self._begin_round(with_periodic_look=time.monotonic() > scan_at)
            if places and not self._round(places, events):
                return False
            if "" in places:
                rest = _RESTS_PER_LOOK * self._scan_seconds if len(self._scan_times) > 1 else 0
                scan_at = time.monotonic() + max(FULL_SYNC_SECONDS, rest)
                with self._changed:
                    self._is_polled = events is not self._events
                self.state = "watching"
            if (started := time.monotonic()) > list_at:
                self._list_ignored(self._disk.ignored.folders | self.take_changed_ignored())
                list_at = time.monotonic() + max(LIST_IGNORED_SECONDS, _RESTS_PER_LOOK * (time.monotonic() - started))
            self._wait_for_events(events)
        return True

    def _wait_for_events(self, events: Events) -> None:
        """Return once events have come and paused, after a moment with none, or as soon as a call waits."""
        self._idle_since = time.monotonic()
        if self._rest(_IDLE_SECONDS) or not events.read():
            return
        deadline = time.monotonic() + _GATHER_SECONDS
        while time.monotonic() < deadline:
            if self._rest(_QUIET_SECONDS) or not events.read():
                return

    def _collect(self, events: Events) -> None:
        """Turn the events that have come into places that are due."""
        if self._idle_since and time.monotonic() - self._idle_since > _SUSPENDED_SECONDS:
            self._idle_since = None
            self._due.add("")
        for place in map(_place, events.take()):
            if not self._is_hidden(place):
                self._due.add(place)
            elif hidden := named_place(self._disk.ignore, place):
                # A new one is listed at once, so that it is known if it is renamed.
                is_known = hidden in self._disk.ignored.samples
                (self._changed_ignored if is_known else self._due).add(hidden)

    def _begin_round(self, *, with_periodic_look: bool = False) -> set[str]:
        """Return the places to sync. The periodic look follows no known change, so no call waits for it."""
        self._syncing = self._due
        self._due = set()
        places = self._syncing | {""} if with_periodic_look else self._syncing
        self._is_in_round = bool(places)
        return places

    def _round(self, places: set[str], events: Events | None = None) -> bool:
        """Sync the places, and say whether that succeeded."""
        self._busy_since = time.monotonic()
        try:
            done = self._sync_all() if "" in places else self._sync_places(places)
            # What was saved in a new folder before it had its watch gave no event.
            while done and events and (unseen := events.cover(self._to_watch())):
                self._busy_since = time.monotonic()
                done = self._sync_places(set(map(_place, unseen)))
            return done
        except Exception:
            with self._changed:
                self._lose_events()
            raise
        finally:
            with self._changed:
                self._rounds += 1
                self._syncing = set()
                self._is_in_round = False
                self._busy_since = None
                self._changed.notify_all()

    def _sync_places(self, places: set[str]) -> bool:
        # A pattern that ends in a slash hides a folder, but not a file of that name. So such a place goes both ways.
        ignore = self._disk.ignore
        if named := {place for place in places if named_place(ignore, place) == place}:
            self._list_ignored(named)
        visible = {place for place in places if not self._is_hidden(place)}
        return not visible or self._sync(visible)

    def _sync_all(self) -> bool:
        started = time.monotonic()
        done = self._sync([""])
        self._scan_times.append(time.monotonic() - started)
        return done

    def _to_watch(self) -> set[str]:
        """Return the folders to watch: the same object for as long as the index has the same folders."""
        folders = self._folders()
        if folders is not self._indexed_folders:
            self._indexed_folders = folders
            self._wanted_folders = {self._disk.spellings.get(name, name) for name in folders} | _SETTINGS_FOLDERS
        return self._wanted_folders

    def _poll(self) -> None:
        with self._changed:
            self._lose_events()
        deadline = time.monotonic() + _RETRY_EVENTS_SECONDS
        was_away = self._identity() is None
        while time.monotonic() < deadline and not self._is_stopping and not (was_away and self._identity()):
            with self._changed:
                self._due.add("")
                places = self._begin_round()
            self._round(places)
            self._rest(self._poll_seconds)

    def _rest(self, seconds: float) -> bool:
        """Wait, and say whether a call or the stop has cut that short."""
        with self._changed:
            return self._changed.wait_for(lambda: bool(self._due) or self._is_stopping, seconds)

    @property
    def _poll_seconds(self) -> float:
        return max(POLL_SECONDS, 5 * self._scan_seconds)

    @property
    def _scan_seconds(self) -> float:
        """What a scan alone takes: the shortest of the last few. The first may also have read every note."""
        shortest = min(self._scan_times, default=0.0)
        return shortest if len(self._scan_times) > 1 else min(shortest, 1.0)

    def _identity(self) -> tuple[int, int] | None:
        try:
            status = self._disk.root.stat()
        except OSError:
            return None
        return status.st_dev, status.st_ino

    def _is_hidden(self, place: str) -> bool:
        if not place or place in SETTINGS_FILES or place in _SETTINGS_FOLDERS:
            return False
        ignore = self._disk.ignore
        return ignore.hides(place) and ignore.hides(place, folder=True)

    def _cause(self, error: Exception) -> str:
        if self._identity() is None:
            return "the vault's folder is missing"
        if isinstance(error, NoEvents):
            return str(error)
        if isinstance(error, PermissionError):
            return "the vault's folder cannot be opened; check its permissions"
        if self._disk.spellings:
            return "a name in the vault is not UTF-8; rename it"
        return "file events keep failing; see engine.log"


def _place(path: str) -> str:
    """Return the place to sync after an event at the path."""
    folder, _, name = path.rpartition("/")
    name = evicted_name(name) or name
    if name in CONTROL_NAMES and path != RULES_FOLDER:
        return folder
    return f"{folder}/{name}".removeprefix("/")
