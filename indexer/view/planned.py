"""Views of a vault as it would be after some changes that are not made yet."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from indexer.base import limits
from indexer.base.files import Stamp
from indexer.describe import describe
from indexer.disk.folder import VaultFolder
from indexer.formats.table import format_of
from indexer.notes.decode import decode, revision_of
from indexer.notes.names import name_of
from indexer.records import Document, Entry, Record
from indexer.stores.catalogue import Catalogue
from indexer.stores.stores import Stores
from indexer.view.lease import Views
from indexer.view.view import Readable, View


class PlannedViews(Views):
    """These views have the planned files' entries, texts, links and properties, but neither their words nor vectors.

    A planned note is parsed when a view is next opened, so a plan that asks for no view costs nothing.
    """

    def __init__(self, stores: Stores, folder: VaultFolder) -> None:
        super().__init__(stores, folder)
        self._real = stores
        self._files: dict[str, bytes] = {}
        self._saved_ns: dict[str, int] = {}
        self._records: dict[str, Record] = {}
        self._touched: set[str] = set()
        """The paths of all planned files, and of those that are planned to go."""
        self._outdated: set[str] = set()
        """Those of them for which the layer is behind."""
        self._folders: dict[str, bool] = {}
        """Whether each planned folder is there."""
        self._layer: Stores | None = None
        # Each step has a new view, which asks about every path again.
        self._remembered = cache(lambda readable: cache(readable))

    def put(self, path: str, data: bytes, saved_ns: int = 0) -> None:
        """Plan a file, which by default counts as saved now. An attachment's bytes are not looked at."""
        self.remove(path)
        self._files[path] = data
        self._saved_ns[path] = saved_ns or time.time_ns()

    def remove(self, path: str) -> None:
        self._files.pop(path, None)
        self._records.pop(path, None)
        self._touched.add(path)
        self._outdated.add(path)

    def change_folders(self, made: Iterable[str], removed: Iterable[str]) -> None:
        self._folders |= dict.fromkeys(made, True) | dict.fromkeys(removed, False)

    @contextmanager
    def open(self, rights: Callable[[], Readable]) -> Iterator[View]:
        # Parsing may take long, so it is done before the lock is taken.
        for path in self._files.keys() - self._records.keys():
            self._records[path] = self._record(path, self._files[path])
        with self._real.lock.reading():
            self._stores = self._updated_layer()
            with super().open(lambda: self._remembered(rights())) as view:
                yield view

    def _record(self, path: str, data: bytes) -> Record:
        stamp = Stamp(len(data), self._saved_ns[path], 0)
        dialect = self._folder.settings.dialect
        entry = Entry(0, path, format_of(path).kind, stamp, name_of(path), revision_of(data), dialect=dialect)
        if not entry.is_note or len(data) > limits.NOTE_BYTES:
            return Record(entry, Document())
        return describe(entry, decode(data)[0])

    def _updated_layer(self) -> Stores:
        """Return the stores with all planned files. They are laid over the real ones anew if those have changed."""
        if self._layer is None or self._layer.version != self._real.version:
            self.close()
            self._layer = _layer_over(self._real)
            self._outdated = set(self._touched)
        layer = self._layer
        removed = {path for path, stays in self._folders.items() if not stays}
        folders = layer.folders.union(self._folders) - removed
        if self._outdated or folders != layer.folders:
            self._kept.clear()
        layer.folders = folders
        records = []
        for path in self._outdated:
            if old := layer.entries.by_path.get(path):
                layer.entries.remove(old.id)
            if path in self._records:
                # No id is used again, so a view masks whatever the catalogues hold of an earlier version.
                records.append(_with_id(self._records[path], len(layer.entries.by_id)))
                layer.entries.put(records[-1].entry)
        if records:
            layer.catalogue.commit(records, (), generation=0)
        self._outdated = set()
        return layer

    def close(self) -> None:
        if self._layer:
            self._layer.catalogue.close()
        self._layer = None


def _layer_over(real: Stores) -> Stores:
    layer = copy.copy(real)
    layer.entries = real.entries.copy()
    layer.catalogue = _Layered(real.catalogue)
    layer.vectors = None
    return layer


def _with_id(record: Record, doc_id: int) -> Record:
    return replace(
        record,
        entry=replace(record.entry, id=doc_id),
        links=[link._replace(source=doc_id) for link in record.links],
        tasks=[task._replace(source=doc_id) for task in record.tasks],
        properties=[row._replace(source=doc_id) for row in record.properties],
    )


class _Layered(Catalogue):
    """A catalogue in memory that lies over the real one. No id is in both, so a query has the rows of both."""

    _below: Catalogue | None = None

    def __init__(self, below: Catalogue) -> None:
        super().__init__(Path(":memory:"))
        self._below = below

    def _rows(self, statement: str, *values: object) -> list[Any]:
        below = Catalogue._rows(self._below, statement, *values) if self._below else []  # noqa: SLF001
        return below + super()._rows(statement, *values)
