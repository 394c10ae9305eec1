"""The stores of one vault, changed together so that every reader sees them agree."""

from __future__ import annotations

import logging
import shutil
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from indexer.base.errors import Damaged, Store
from indexer.base.files import private_folder
from indexer.base.locks import SharedLock
from indexer.describe import as_note, fields_of
from indexer.embedding.base import Embedder, Vectors
from indexer.records import Record
from indexer.stores.catalogue import Catalogue
from indexer.stores.entries import EntryTable
from indexer.stores.matrix import NARROW_FROM, Ids, Matrix
from indexer.stores.vector_index import VectorIndex
from indexer.stores.vectors import VectorStore
from indexer.stores.words import FOLDERS, Marker, Words

log = logging.getLogger(__name__)


class Stores:
    """The catalogue, the words and the vectors. Read under `lock.reading()`, and make changes under `changing`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lock = SharedLock()
        self.changing = threading.RLock()
        self.vectors: VectorIndex | None = None
        self.folders: frozenset[str] = frozenset()
        self.version = 0
        """Rises with every change to files or folders."""
        self.vector_version = 0
        self.listeners: list[Callable[[], None]] = []
        """Called after each commit, outside the locks."""
        self.rebuilds = 0
        try:
            with suppress(Damaged):  # What fails only once was no damage.
                self._open()
                return
            self.close()
            self._open()
        except Damaged as damage:
            log.warning("Rebuilding the index: %s", damage)
            self._start_again()
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        private_folder(self.folder)
        self.catalogue = Catalogue(self.folder / "catalogue.sqlite")
        self.words = Words(self.folder)
        self.entries = EntryTable(self.catalogue.entries())
        self._identity = self.catalogue.fact("identity")
        self._generation = self.catalogue.fact("generation")
        folders = self.catalogue.fact("folders") or []
        if not (isinstance(self._generation, int) and isinstance(folders, list)):
            raise Damaged(Store.CATALOGUE, "its facts are missing")
        self.folders = frozenset(folders)
        marker = self.words.marker() or Marker(self._identity, 0, [])
        if marker.identity != self._identity or marker.generation - self._generation not in (0, 1):
            raise Damaged(Store.WORDS, "they are out of step with the catalogue")
        # Words are committed first, so a crash leaves them at most one commit ahead.
        self._ahead = marker.ids if marker.generation > self._generation else []
        if self._ahead:
            self.commit([])
        if self.words.documents != sum(self.entries[doc_id].has_text for doc_id in self.entries.documents):
            raise Damaged(Store.WORDS, "those of the documents are out of step with the catalogue")

    def _start_again(self) -> None:
        """Drop the catalogue and the words. Vectors are keyed by content, and stay."""
        self.close()
        for name in FOLDERS:
            shutil.rmtree(self.folder / name, ignore_errors=True)
        for file in self.folder.glob("catalogue.sqlite*"):
            file.unlink()
        self.rebuilds += 1
        self._open()

    def is_sound(self) -> bool:
        """Whether the catalogue and the words pass a full check. Raises OSError if the disk does not let it tell."""
        with self.changing:
            try:
                self.catalogue.check()
                self.words.check()
                if not self._ahead:  # Searches must not see words that the catalogue lacks.
                    with self.lock.writing():
                        self.words.publish()
            except Damaged:
                return False
        return True

    def clear(self) -> None:
        with self.changing, self.lock.writing():
            if self.vectors:
                for entry in self.entries.by_path.values():
                    self.vectors.remove(entry.id)
            self.entries = EntryTable([])
            self.version += 1
            self._start_again()

    def commit(self, changes: Iterable[Record | int], reworded: Sequence[int] = ()) -> None:
        """Store each record, drop each id, and index the words of `reworded` afresh.

        Words are indexed as the changes come, so a generator's parsing and Tantivy's work run side by side.
        """
        records: list[Record] = []
        removed: list[int] = []
        with self.changing:
            with self.words.all_or_nothing():
                for change in changes:
                    if isinstance(change, int):
                        removed.append(change)
                        self.words.remove(change)
                        continue
                    records.append(change)
                    if change.document:
                        self.words.remove(change.entry.id)
                    if change.fields:
                        self.words.add(change.entry, change.fields)
                replaced = {*removed, *(record.entry.id for record in records if record.document)}
                again = {*reworded, *self._ahead} - replaced
                if not (records or removed or again):
                    return
                for doc_id in again:
                    self._reword(doc_id)
                generation = self._generation
                if replaced or again:
                    generation += 1
                    self._ahead = sorted(replaced | again)
                    self.words.commit(Marker(self._identity, generation, self._ahead))
            with self.lock.writing():
                self.catalogue.commit(records, removed, generation)
                self._generation = generation
                self._ahead = []
                self._apply(records, removed)
                self.words.publish()
        for listener in self.listeners:
            listener()

    def _reword(self, doc_id: int) -> None:
        self.words.remove(doc_id)
        if (entry := self.entries.get(doc_id)) and entry.has_text:
            document = self.catalogue.document(doc_id)
            self.words.add(entry, fields_of(as_note(entry, document.text), document.boilerplate.spans))

    def _apply(self, records: Sequence[Record], removed: Sequence[int]) -> None:
        for doc_id in removed:
            self.entries.remove(doc_id)
        entries = [record.entry for record in records]
        for entry in entries:
            self.entries.put(entry)
        if self.vectors:
            self.vectors.change(entries, list(removed))
        self.version += 1

    def set_folders(self, folders: frozenset[str]) -> None:
        if folders != self.folders:
            with self.lock.writing():
                self.folders = folders
                self.version += 1
            self.catalogue.remember("folders", sorted(folders))

    def attach(self, embedder: Embedder, store: VectorStore, *, quickly: bool) -> VectorIndex:
        """Load a model's vectors, while searches by words go on, and then let searches use them."""
        with self.lock.reading():
            before = {entry.id: entry for entry in self.entries.by_path.values()}
        rows = sum(entry.chunks for entry in before.values())
        chunks = Matrix(embedder.dimensions, rows, self.folder)
        tasks = Matrix(embedder.dimensions, 0, self.folder, narrow=rows > NARROW_FROM)
        vectors = VectorIndex(embedder, store, chunks, tasks)
        for entry in before.values():
            vectors.put(entry)
        for keys, loaded in store.load(quickly=quickly):
            vectors.fill(None, keys, loaded)
        with self.lock.writing():
            for doc_id in before:
                if not self.entries.get(doc_id):
                    vectors.remove(doc_id)
            for entry in self.entries.by_path.values():
                if before.get(entry.id) is not entry:
                    vectors.put(entry)
            self.vectors = vectors
            self.vector_version += 1
        return vectors

    def detach(self) -> None:
        with self.lock.writing():
            self.vectors = None
            self.vector_version += 1

    def fill(self, vectors: VectorIndex, doc_ids: list[int], keys: Ids, rows: Vectors) -> None:
        """Give those files the vectors of these keys, unless another model has been loaded meanwhile."""
        with self.lock.writing():
            if self.vectors is vectors:
                vectors.fill(doc_ids, keys, rows)
                self.vector_version += 1

    def close(self) -> None:
        for store in ("words", "catalogue"):
            with suppress(AttributeError, Damaged, OSError):  # Either may have failed to open.
                getattr(self, store).close()
