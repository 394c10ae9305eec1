"""How long a view lasts: while one is open, the index stands still."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from cachetools import LRUCache

from indexer.apps.settings import AppSettings
from indexer.disk.folder import VaultFolder
from indexer.disk.ignore import Ignore
from indexer.formats.table import DOCUMENT_TEXT
from indexer.records import Document, Entry
from indexer.stores.stores import Stores
from indexer.view.columns import Verdicts
from indexer.view.model import Model
from indexer.view.view import Readable, Value, View, everything

_KEPT = 8
_FILES_AT_ONCE = 1000
_BYTES_AT_ONCE = 400_000
_TEXT_BYTES_AT_ONCE = 1_500_000
"""A text in UTF-8 takes far less memory and time than its document."""


class Views:
    """Readers with equal rights share a view, and all that was worked out for it, until a file changes."""

    def __init__(self, stores: Stores, folder: VaultFolder) -> None:
        self._stores = stores
        self._folder = folder
        self._lock = threading.Lock()
        self._kept: LRUCache[tuple[Readable, Ignore | None, AppSettings], View] = LRUCache(_KEPT)
        self._version = -1
        self._verdicts = Verdicts()

    @property
    def held(self) -> bool:
        """Whether this thread has a view open."""
        return self._stores.lock.held

    @property
    def rebuilds(self) -> int:
        return self._stores.rebuilds

    @property
    def model(self) -> Model | None:
        """The model as it is now. A view that is opened later may have another."""
        return Model.of(self._stores)

    @contextmanager
    def open(self, rights: Callable[[], Readable]) -> Iterator[View]:
        """Open a view. `rights` is asked under the lock, so that no rename of a denied folder comes between."""
        with self._stores.lock.reading():
            readable = rights()
            ignore = self._folder.ignore
            # Until a sync has gone through the whole index, it may hold what is ignored by now.
            unapplied = ignore if ignore.files and ignore is not self._folder.applied else None
            with self._lock:
                if self._version != self._stores.version:
                    self._kept.clear()
                    self._version = self._stores.version
                settings = self._folder.settings
                key = (readable, unapplied, settings)
                if (view := self._kept.get(key)) is None:
                    view = self._kept[key] = View(self._stores, _without(readable, unapplied), settings, self._verdicts)
            yield view


def _without(readable: Readable, ignore: Ignore | None) -> Readable:
    if ignore is None:
        return readable

    def is_ignored(path: str) -> bool:
        return path != DOCUMENT_TEXT and ignore.hides(path.removesuffix("/"), folder=path.endswith("/"))

    return lambda path: readable(path) and not is_ignored(path)


class Lease:
    """A lease opens a view when one is asked for, and hands out copies to work on when none is open.

    A save waits for the open views, and every later reader waits for that save. So a view is for looking up and
    copying. Whatever goes through a note's text, links or tasks comes after it: see `copying` and `batches`.
    """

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
        """The open view, or a new one. After a `release` it may be another, in which ids mean other files."""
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

    @contextmanager
    def copying(self) -> Iterator[View]:
        """Give the view for a block that only looks up and copies, and release it when the block ends."""
        yield self.view
        self.release()

    def batches(
        self, paths: Iterable[str], copy: Callable[[View, list[Entry]], Value], most_bytes: int = _BYTES_AT_ONCE
    ) -> Iterator[Value]:
        """Yield what `copy` takes from each batch of those files that are still there. No view is open meanwhile."""
        waiting = deque(paths)
        while waiting:
            with self.copying() as view:
                copied = copy(view, _next_batch(view, waiting, most_bytes))
            yield copied

    def documents(self, paths: Iterable[str]) -> Iterator[tuple[Entry, Document]]:
        """Yield those of the files that are still there, as they are by then."""
        for batch in self.batches(paths, lambda view, entries: [(entry, view.document(entry)) for entry in entries]):
            yield from batch

    def texts(self, paths: Iterable[str]) -> Iterator[tuple[Entry, bytes]]:
        """Do as `documents` does, with only the texts in UTF-8, which is quicker."""

        def copy(view: View, entries: list[Entry]) -> list[tuple[Entry, bytes]]:
            by_id = {entry.id: entry for entry in entries}
            return [(by_id[doc_id], text) for doc_id, text in view.texts(by_id).items()]

        for batch in self.batches(paths, copy, _TEXT_BYTES_AT_ONCE):
            yield from batch

    def document(self, entry: Entry) -> Document | None:
        """Return the document of a file from an earlier view, or None if the file has changed or gone since."""
        with self.copying() as view:
            present = view.get(entry.path)
            return view.document(present) if present and present.revision == entry.revision else None

    def worked_out(self, key: Hashable, gather: Callable[[View], Callable[[], Value]]) -> Value:
        """Copy what is needed in the view, and compute outside it. The outcome is kept until a vector changes."""
        with self.copying() as view:
            kept = view.remember(key, list[Value], vectors=True)
            compute = None if kept else gather(view)
        if compute:
            kept.append(compute())
        return kept[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _next_batch(view: View, waiting: deque[str], most_bytes: int) -> list[Entry]:
    batch: list[Entry] = []
    size = 0
    for entry in view.at(waiting.popleft() for _ in range(len(waiting))):
        batch.append(entry)
        size += entry.stamp.size
        if len(batch) == _FILES_AT_ONCE or size >= most_bytes:
            break
    return batch
