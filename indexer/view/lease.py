"""How long a view lasts: while one is open, the index stands still."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from cachetools import LRUCache

from indexer.apps.settings import AppSettings
from indexer.disk.folder import VaultFolder
from indexer.disk.ignore import Ignore
from indexer.records import Document, Entry
from indexer.stores.stores import Stores
from indexer.view.view import Readable, Value, View, everything

_KEPT = 8
_DOCUMENTS_AT_ONCE = 200
_BYTES_AT_ONCE = 8_000_000


class Views:
    """Readers with equal rights share a view, and all that was worked out for it, until a file changes."""

    def __init__(self, stores: Stores, folder: VaultFolder) -> None:
        self._stores, self._folder, self._lock = stores, folder, threading.Lock()
        self._kept: LRUCache[tuple[Readable, Ignore | None, AppSettings], View] = LRUCache(_KEPT)
        self._version = -1

    @property
    def held(self) -> bool:
        """Whether this thread has a view open."""
        return self._stores.lock.held

    @property
    def rebuilds(self) -> int:
        return self._stores.rebuilds

    @contextmanager
    def open(self, rights: Callable[[], Readable]) -> Iterator[View]:
        """`rights` is asked once the index stands still, so that a denied folder's rename cannot slip in between."""
        with self._stores.lock.reading():
            readable, ignore = rights(), self._folder.ignore
            # Until a sync has gone through the whole index, it may hold what is ignored by now.
            unapplied = ignore if ignore.files and ignore is not self._folder.applied else None
            with self._lock:
                if self._version != self._stores.version:
                    self._kept.clear()
                    self._version = self._stores.version
                key = (readable, unapplied, settings := self._folder.settings)
                if (view := self._kept.get(key)) is None:
                    view = self._kept[key] = View(self._stores, _without(readable, unapplied), settings)
            yield view


def _without(readable: Readable, ignore: Ignore | None) -> Readable:
    if ignore is None:
        return readable
    return lambda path: readable(path) and not ignore.hides(path.removesuffix("/"), folder=path.endswith("/"))


class Lease:
    """Opens a view when one is asked for. `release` it before slow work, as a waiting save holds up every reader."""

    def __init__(
        self,
        views: Views,
        rights: Callable[[], Readable] = lambda: everything,
        after_use: Callable[[View], None] = lambda view: None,
    ) -> None:
        """`after_use` is called with each view as it is released."""
        self._views = views
        self._rights = rights
        self._after_use = after_use
        self._stack = ExitStack()
        self._view: View | None = None

    @property
    def is_open(self) -> bool:
        return self._view is not None

    @property
    def view(self) -> View:
        """After a `release` it may be another, in which ids mean other files."""
        if self._view is None:
            self._view = self._stack.enter_context(self._views.open(self._rights))
        return self._view

    def release(self) -> None:
        if self._view is not None:
            self._after_use(self._view)
        self.close()

    def close(self) -> None:
        """Let go of a view that no answer was drawn from."""
        self._view = None
        self._stack.close()

    def worked_out(self, key: Hashable, gather: Callable[[View], Callable[[], Value]]) -> Value:
        """Copy what is needed in the view, and compute outside it. The outcome is kept until a vector changes."""
        view = self.view
        held = view.remember(key, list[Value], vectors=True)
        compute = None if held else gather(view)
        self.release()
        if compute:
            held.append(compute())
        return held[0]

    def documents(self, paths: list[str]) -> Iterator[tuple[Entry, Document]]:
        """Yield those of the files that are still there. A view is open only while a batch is copied."""
        waiting = deque(paths)
        while waiting:
            batch: list[tuple[Entry, Document]] = []
            size = 0
            while waiting and len(batch) < _DOCUMENTS_AT_ONCE and size < _BYTES_AT_ONCE:
                if entry := self.view.get(waiting.popleft()):
                    batch.append((entry, self.view.document(entry)))
                    size += entry.stamp.size
            self.release()
            yield from batch

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
