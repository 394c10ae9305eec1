"""The system's file events, as vault-relative paths in the disk's own spelling. "" stands for anything."""

from __future__ import annotations

import errno
import os
import platform
import re
import select
import sys
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from indexer.notes.names import lineage

# A save is several events, and a checkout is many saves.
_QUIET_SECONDS, _GATHER_SECONDS = 0.02, 0.2
IDLE_SECONDS = 0.05


class NoEvents(OSError):
    """The folder gives none. `strerror` completes "polling, as"."""


class Events(Protocol):
    def cover(self, folders: Collection[str]) -> list[str]:
        """Watch these folders, and return those whose changes went unseen until now."""

    def wait(self) -> None:
        """Return once events have come and paused, or after a moment with none."""

    def take(self) -> set[str]:
        """From any thread: the paths that are known to have changed. If there are any, `wait` returns."""

    def close(self) -> None: ...


def open_events(root: Path) -> Events:
    if sys.platform == "linux":
        if "microsoft" in platform.release().lower() and re.match(r"/mnt/[a-z](/|$)", root.as_posix()):
            raise NoEvents(errno.ENOTSUP, "WSL is not told of changes on a Windows drive")
        return FolderEvents(root)
    return TreeEvents(root)


class TreeEvents:
    """macOS and Windows watch a whole tree at no cost for each folder, and tell of a change a moment later."""

    def __init__(self, root: Path) -> None:
        import watchfiles

        self._root, self._lock = root, threading.Lock()
        self._paths: set[str] = set()
        self._batches = watchfiles.watch(
            root,
            watch_filter=None,
            debounce=int(_GATHER_SECONDS * 1000),
            step=int(_QUIET_SECONDS * 1000),
            rust_timeout=int(IDLE_SECONDS * 1000),
            yield_on_timeout=True,
            raise_interrupt=False,
            ignore_permission_denied=False,
        )
        self.wait()  # Watching starts with the first batch.

    def cover(self, folders: Collection[str]) -> list[str]:
        return []

    def wait(self) -> None:
        paths = {Path(os.path.relpath(location, self._root)).as_posix() for _, location in next(self._batches)}
        with self._lock:
            self._paths |= {"" if path == "." else path for path in paths}

    def take(self) -> set[str]:
        with self._lock:
            paths, self._paths = self._paths, set()
        return paths

    def close(self) -> None:
        self._batches.close()


if sys.platform == "linux":
    from inotify_simple import INotify, flags

    _MOVES = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
    _MASK = _MOVES | flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB | flags.ONLYDIR | flags.EXCL_UNLINK

    class FolderEvents:
        """Linux takes a watch for each folder, so only indexed ones get one. An event is queued before a save ends."""

        def __init__(self, root: Path) -> None:
            self._root, self._lock = root, threading.Lock()
            self._inotify, self._woken = INotify(), os.eventfd(0, os.EFD_CLOEXEC)
            self._poller = select.poll()
            for handle in (self._inotify.fileno(), self._woken):
                self._poller.register(handle, select.POLLIN)
            self._watched: dict[int, str] = {}
            self._paths: set[str] = set()
            self._moved: set[str] = set()
            self._covered: Collection[str] | None = None

        def cover(self, folders: Collection[str]) -> list[str]:
            with self._lock:
                if folders is self._covered:
                    return []
                # A watch follows its folder, and would go on telling of it under the old name.
                for number, folder in list(self._watched.items()):
                    if folder not in folders or (self._moved and not self._moved.isdisjoint(lineage(folder))):
                        del self._watched[number]
                        with suppress(OSError):
                            self._inotify.rm_watch(number)
                self._moved, self._covered, watched = set(), folders, set(self._watched.values())
            return [folder for folder in folders if folder not in watched and self._add(folder)]

        def _add(self, folder: str) -> bool:
            # Only an app's settings are read through a symlink.
            mask = _MASK if folder.startswith(".") else _MASK | flags.DONT_FOLLOW
            try:
                with self._lock:
                    self._watched[self._inotify.add_watch(self._root / folder, mask)] = folder
            except OSError as error:
                if not folder or error.errno in (errno.ENOSPC, errno.ENOMEM):
                    raise
                return False  # Its parent tells when it is back, or can be opened.
            return True

        def wait(self) -> None:
            patience, until = IDLE_SECONDS, None
            while ready := dict(self._poller.poll(patience * 1000)):
                if self._woken in ready:
                    os.eventfd_read(self._woken)
                    return
                with self._lock:
                    self._read()
                patience, until = _QUIET_SECONDS, until or time.monotonic() + _GATHER_SECONDS
                if time.monotonic() > until:
                    return

        def take(self) -> set[str]:
            with self._lock:
                self._read()
                paths, self._paths = self._paths, set()
            if paths:
                os.eventfd_write(self._woken, 1)
            return paths

        def _read(self) -> None:
            for number, mask, _, name in self._inotify.read(timeout=0):
                if mask & flags.Q_OVERFLOW:
                    path, has_moved = "", True
                elif (folder := self._watched.get(number)) is None:
                    continue
                else:
                    path = "/".join(filter(None, (folder, name)))
                    has_moved = bool(mask & flags.IGNORED or (mask & flags.ISDIR and mask & _MOVES))
                self._paths.add(path)
                if has_moved:
                    self._moved.add(path)
                if has_moved or mask & flags.ISDIR:
                    self._covered = None

        def close(self) -> None:
            self._inotify.close()
            os.close(self._woken)
