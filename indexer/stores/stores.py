"""The stores of one vault, changed together so that every reader sees them agree."""

from __future__ import annotations

import logging
import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from indexer.base.files import private_folder
from indexer.base.locks import SharedLock
from indexer.embedding.base import Embedder, Vectors
from indexer.records import Record, as_note, fields_of
from indexer.stores.catalogue import Catalogue
from indexer.stores.entries import EntryTable
from indexer.stores.errors import Damaged, translated
from indexer.stores.matrix import Matrix
from indexer.stores.vectors import VectorStore
from indexer.stores.words import Marker, Words

log = logging.getLogger(__name__)

Cosines = TypeVar("Cosines", float, Vectors)


@dataclass(frozen=True, slots=True)
class VectorIndex:
    """A loaded model with its vectors."""

    embedder: Embedder
    store: VectorStore
    chunks: Matrix
    tasks: Matrix

    @property
    def incomplete(self) -> set[int]:
        return self.chunks.incomplete | self.tasks.incomplete

    def place(self, number: int, chunk_keys: bytes = b"", task_keys: bytes = b"") -> None:
        self.chunks.place(number, chunk_keys)
        self.tasks.place(number, task_keys)

    def calibrated(self, cosines: Cosines) -> Cosines:
        """On the scale where unrelated text is 0, whatever the model."""
        floor = self.embedder.unrelated
        return (cosines - floor) / (1 - floor)

    def similarity(self, cosine: float) -> float:
        """A calibrated cosine, kept within 0 and 1."""
        return min(max(self.calibrated(cosine), 0.0), 1.0)


class Stores:
    """Read under `lock.reading()`. Prepare and commit changes under `changing`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lock, self.changing = SharedLock(), threading.RLock()
        self.space: VectorIndex | None = None
        self.folders: frozenset[str] = frozenset()
        self.version = 0
        """Rises with every change to files or folders."""
        self.vector_version = 0
        self.listeners: list[Callable[[], None]] = []
        self.rebuilds = 0
        self.counts: Counter[str] = Counter()
        """Notes added, changed, removed and read, and chunks embedded, since the start."""
        self.settled = False
        """Whether the catalogue has met every file on disk, so that what it lacks is really gone."""
        try:
            self._open()
        except Damaged as damage:
            log.warning("Rebuilding the index: %s", damage)
            self._start_again()

    def _open(self) -> None:
        private_folder(self.folder)
        self.catalogue = Catalogue(self.folder / "catalogue.sqlite")
        self.words = Words(self.folder / "words")
        with translated("catalogue"):
            self.entries = EntryTable(self.catalogue.entries())
            self._identity, self._generation = self.catalogue.fact("identity"), int(self.catalogue.fact("generation"))
            self.folders = frozenset(self.catalogue.fact("folders") or ())
        marker = self.words.marker() or Marker(self._identity, 0, [])
        if marker.identity != self._identity or marker.generation - self._generation not in (0, 1):
            raise Damaged("the words and the catalogue are out of step")
        # Words are committed first, so a crash leaves them at most one commit ahead.
        self._ahead = marker.ids if marker.generation > self._generation else []
        if self._ahead:
            self.commit([])

    def _start_again(self) -> None:
        """Drop the catalogue and the words. Vectors are keyed by content, and stay."""
        self.close()
        shutil.rmtree(self.folder / "words", ignore_errors=True)
        for file in self.folder.glob("catalogue.sqlite*"):
            file.unlink()
        self.rebuilds += 1
        self._open()

    def clear(self) -> None:
        with self.changing, self.lock.writing():
            for entry in self.entries.by_path.values() if self.space else ():
                self.space.place(entry.id)  # type: ignore[union-attr]
            self.entries, self.version = EntryTable([]), self.version + 1
            self._start_again()

    def commit(self, changes: Iterable[Record | int], reworded: Sequence[int] = ()) -> None:
        """Store each record, drop each id, and index the words of `reworded` afresh.

        Words are indexed as the changes come, so a generator's parsing and Tantivy's work run side by side.
        """
        records, removed = list[Record](), list[int]()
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
                for number in again:
                    self._reword(number)
                generation = self._generation + bool(replaced or again)
                if replaced or again:
                    self._ahead = sorted(replaced | again)
                    self.words.commit(Marker(self._identity, generation, self._ahead))
            with self.lock.writing():
                self.catalogue.commit(records, removed, generation)
                self._generation, self._ahead = generation, []
                self._apply(records, removed)
                self.words.publish()
        for listener in self.listeners:
            listener()

    def _reword(self, number: int) -> None:
        self.words.remove(number)
        if (entry := self.entries.get(number)) and entry.has_text:
            self.words.add(entry, fields_of(as_note(entry, self.catalogue.document(number).text)))

    def _apply(self, records: Sequence[Record], removed: Sequence[int]) -> None:
        for number in removed:
            self.entries.remove(number)
            if self.space:
                self.space.place(number)
        for entry in (record.entry for record in records):
            self.entries.put(entry)
            if self.space:
                self.space.place(entry.id, entry.chunk_keys, entry.task_keys)
        self.version += 1

    def set_folders(self, folders: frozenset[str]) -> None:
        if folders != self.folders:
            with self.lock.writing():
                self.folders, self.version = folders, self.version + 1
            self.catalogue.remember("folders", sorted(folders))

    def close(self) -> None:
        for store in ("words", "catalogue"):
            with suppress(AttributeError, Damaged, OSError):  # Either may have failed to open.
                getattr(self, store).close()
