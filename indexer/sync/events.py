"""File events from watchfiles, as vault-relative paths in the disk's own spelling. "" is the whole vault."""

from __future__ import annotations

import os
import platform
import re
import shutil
import sys
import threading
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from watchfiles import Change

# This is watchfiles' documented backend. Its `watch()` would fix one pace of polling for good, and a pace that is
# quick enough for a waiting call keeps a core busy.
from watchfiles._rust_notify import RustNotify, WatchfilesRustInternalError

from indexer.base.files import private_folder
from indexer.notes.names import lineage, printable

WATCHES_EACH_FOLDER = sys.platform == "linux"
"""Linux takes a watch for each folder, so only indexed ones get one. Other systems watch a whole tree at once."""
_RECENT_FOLDERS = 200
_OPEN_ATTEMPTS = 5
_LIMIT = "the system's limit on watches is reached; raise fs.inotify.max_user_watches and max_user_instances"

Event = tuple[int, str]
"""A `Change`, and the absolute path that it happened to."""


class NoEvents(Exception):
    """Events cannot be had, or some were lost. The message completes "polling, as"."""


class Marker:
    """A file of brain's own, whose name is a count. Events come in order, so a rename's follows all earlier saves'."""

    def __init__(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        self.folder = os.path.realpath(private_folder(folder))
        self._prefix = self.folder + os.sep
        self._lock = threading.Lock()
        self._count = 0
        Path(self._prefix + "0").touch()

    def advance(self) -> int:
        """Rename the file, and return its new count."""
        with self._lock:
            os.rename(f"{self._prefix}{self._count}", f"{self._prefix}{self._count + 1}")
            self._count += 1
            return self._count

    def count_in(self, location: str) -> int | None:
        """The count that an event's path tells of, or None if that path is not the marker's."""
        if not (location + os.sep).startswith(self._prefix):
            return None
        name = location.removeprefix(self._prefix)
        return int(name) if name.isdecimal() else 0


class Patience:
    """Paces a wait for the marker, and ends it after a second or two. watchfiles asks it before each look at its queue.

    On Linux the marker comes within microseconds, while the shortest pause that watchfiles offers is a millisecond.
    """

    def __init__(self) -> None:
        self._looks = 0

    def is_set(self) -> bool:
        self._looks += 1
        # Even when events are there, watchfiles looks twice before it hands them over.
        if self._looks > 2:
            time.sleep(0 if self._looks < 10 else 0.001)
        return self._looks > 1000


class Watch:
    """One queue of events, for a fixed set of folders and the marker."""

    def __init__(self, root: Path, folders: Iterable[str], marker: Marker) -> None:
        self.folders = set(folders)
        self._marker = marker
        self._marker_seen = 0
        # A folder with two paths is reported under the last, so an app's settings, which may be a symlink, go first.
        ordered = sorted(self.folders, key=lambda folder: not folder.startswith("."))
        locations = [marker.folder, *(os.fspath(root / folder) for folder in ordered)]
        if any(printable(location) != location for location in locations):
            raise NoEvents("a folder's name is not UTF-8; rename it")
        try:
            self._notify = RustNotify(
                locations,
                debug=False,
                force_polling=False,
                poll_delay_ms=0,
                recursive=not WATCHES_EACH_FOLDER,
                ignore_permission_denied=False,
            )
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            raise
        except (OSError, WatchfilesRustInternalError) as error:
            # watchfiles gives no error number. Linux has no other reason to refuse a folder that can be opened.
            if sys.platform == "linux":
                raise NoEvents(_LIMIT) from error
            raise

    def read(self) -> list[Event]:
        """Return the vault's events that have come, or do so within a millisecond."""
        batch = self._notify.watch(debounce_ms=0, step_ms=1, timeout_ms=1, stop_event=None)
        return [] if isinstance(batch, str) else self._without_marker(batch)

    def read_up_to(self, count: int) -> list[Event]:
        """Return all of the vault's events from before the marker had that count."""
        events: list[Event] = []
        patience = Patience()
        while self._marker_seen < count:
            # No timeout, as watchfiles throws away the events that come just as one ends.
            batch = self._notify.watch(debounce_ms=0, step_ms=0, timeout_ms=0, stop_event=patience)
            if isinstance(batch, str):
                raise NoEvents("the system does not tell of changes in time")
            events += self._without_marker(batch)
        return events

    def _without_marker(self, batch: set[Event]) -> list[Event]:
        """Note how far the marker has come, and return the other events."""
        events = []
        for change, location in batch:
            count = self._marker.count_in(location)
            if count is None:
                events.append((change, location))
            else:
                self._marker_seen = max(self._marker_seen, count)
        return events

    def close(self) -> None:
        self._notify.close()


class Events:
    """The changes to one vault. One thread calls `cover` and `close`, and any may call the rest.

    After any error, events may have been lost: close it, open another, and look at the whole vault.
    """

    def __init__(self, root: Path, marker_folder: Path) -> None:
        if "microsoft" in platform.release().lower() and re.match(r"/mnt/[a-z](/|$)", root.as_posix()):
            raise NoEvents("WSL is not told of changes on a Windows drive")
        self._root = root
        self._marker = Marker(marker_folder)
        self._lock = threading.Lock()
        self._watches = [Watch(root, [""], self._marker)]
        """A watch takes no more folders once it runs, so beside the main one there may be a small one for new ones."""
        self._paths: set[str] = set()
        self._wanted: Collection[str] = ()
        self._is_covered = False
        self._moved: set[str] = set()
        """The wanted folders that have come or gone since the last `cover`."""

    @property
    def _watched(self) -> set[str]:
        return {folder for watch in self._watches for folder in watch.folders}

    def read(self) -> bool:
        """Take in the events that have come, and say whether there were any."""
        with self._lock:
            events = [event for watch in self._watches for event in watch.read()]
            self._note(events)
        return bool(events)

    def advance_marker(self) -> int:
        """Put the marker behind every save that has ended, and return its count."""
        return self._marker.advance()

    def read_up_to(self, count: int) -> None:
        """Take in the events from before the marker had that count."""
        with self._lock:
            for watch in self._watches:
                self._note(watch.read_up_to(count))

    def take(self) -> set[str]:
        """Return the paths of the events that were taken in since the last call."""
        with self._lock:
            paths = self._paths
            self._paths = set()
        return paths

    def _note(self, events: list[Event]) -> None:
        root = os.path.join(self._root, "")
        for change, location in events:
            path = location.removeprefix(root).replace(os.sep, "/") if location.startswith(root) else ""
            self._paths.add(path)
            if path in self._wanted:
                self._is_covered = False  # Its permissions may have changed.
                if change != Change.modified:
                    self._moved.add(path)

    def cover(self, folders: Collection[str]) -> set[str]:
        """Watch these folders and no others. Returns those whose changes went unseen until now."""
        if not WATCHES_EACH_FOLDER or (self._is_covered and folders is self._wanted):
            return set()
        self.read_up_to(self.advance_marker())
        with self._lock:
            moved = self._moved
            self._moved = set()
            self._wanted = folders
            self._is_covered = True
        # A watch follows its folder, so it tells nothing of another folder that takes the name.
        for watch in self._watches if moved else ():
            watch.folders = {folder for folder in watch.folders if moved.isdisjoint(lineage(folder))}
        wanted = set(folders)
        watched = self._watched
        new = {folder for folder in wanted - watched if self._can_watch(folder)}
        if new or not watched <= wanted:
            self._renew((watched & wanted) | new)
        return new & self._watched

    def _renew(self, folders: set[str]) -> None:
        """Replace the small watch if that will do, or else both. The new one runs before the old ones end."""
        main = self._watches[0]
        recent = folders - main.folders
        keeps_main = len(recent) <= _RECENT_FOLDERS < len(main.folders) and main.folders <= folders
        kept = [main] if keeps_main else []
        fresh = self._open(recent if keeps_main else folders)
        ended = [watch for watch in self._watches if watch not in kept]
        with self._lock:
            self._watches = [*kept, fresh]
            try:
                count = self.advance_marker()
                for watch in ended:
                    self._note(watch.read_up_to(count))
            finally:
                for watch in ended:
                    watch.close()

    def _open(self, folders: set[str]) -> Watch:
        """Folders may go while the watch is being opened. Their parents tell when they are back."""
        for _ in range(_OPEN_ATTEMPTS - 1):
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                return Watch(self._root, folders, self._marker)
            folders = set(filter(self._can_watch, folders))
        return Watch(self._root, folders, self._marker)

    def _can_watch(self, folder: str) -> bool:
        location = self._root / folder
        # Only an app's settings are read through a symlink.
        if os.path.islink(location) and not folder.startswith("."):
            return False
        return os.path.isdir(location) and os.access(location, os.R_OK)

    def close(self) -> None:
        with self._lock:
            for watch in self._watches:
                watch.close()
