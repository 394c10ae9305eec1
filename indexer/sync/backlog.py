"""The queue of what has no vector yet, newest notes first."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from indexer.base.errors import Damaged, Store
from indexer.notes.chunk import chunk, key_of
from indexer.records import Entry, as_note, task_texts
from indexer.stores.stores import Stores
from indexer.stores.vector_index import VectorIndex

_FETCHED_AT_ONCE = 2000


class Batch(NamedTuple):
    numbers: list[int]
    """Some files that lack vectors."""
    stored: set[int]
    """Their keys that are in the store."""
    texts: dict[int, str]
    """The texts of those that are not."""


class Backlog:
    """One thread takes from it."""

    def __init__(self, stores: Stores, may_send: Callable[[str], bool]) -> None:
        self._stores, self._may_send = stores, may_send
        self.withheld: set[int] = set()
        """Files that are not to be sent to an endpoint, and so get no vectors."""
        self._queue: list[Entry] = []
        self._as_of: object = None
        self._texts: tuple[Entry | None, dict[int, str]] = (None, {})

    def reconsider(self) -> None:
        """Count the withheld files as pending until they have been looked at again, as the rules may have changed."""
        with self._stores.lock.writing():
            self.withheld, self._as_of = set(), None

    def take(self, vectors: VectorIndex) -> Batch:
        batch, size = Batch([], set(), {}), vectors.embedder.batch
        with self._stores.lock.reading():
            self._refill(vectors)
        while self._queue and len(batch.texts) < size and len(batch.stored) < _FETCHED_AT_ONCE:
            entry = self._queue[-1]
            with self._stores.lock.reading():
                missing, text = self._missing(entry, vectors)
            batch.stored.update(missing & vectors.store.keys)
            new, room = missing - vectors.store.keys - batch.texts.keys(), size - len(batch.texts)
            if text is not None:
                self._texts = (entry, _texts_of(entry, text))
            if new:
                batch.texts.update([pair for pair in self._texts[1].items() if pair[0] in new][:room])
            if missing:
                batch.numbers.append(entry.id)
            if len(new) <= room:
                self._queue.pop()
                self._texts = (None, {})
        return batch

    def _refill(self, vectors: VectorIndex) -> None:
        as_of = (self._stores.version, id(vectors))
        if as_of != self._as_of or not self._queue:
            waiting = (self._stores.entries[number] for number in vectors.incomplete)
            self._queue, self._as_of = sorted(waiting, key=lambda entry: entry.mtime), as_of
            self.withheld &= {entry.id for entry in self._queue}

    def _missing(self, entry: Entry, vectors: VectorIndex) -> tuple[set[int], str | None]:
        """The keys that a file lacks and may get, and its text if that has yet to be cut into chunks."""
        if self._stores.entries.get(entry.id) is not entry:
            return set(), None
        missing = {*vectors.chunks.missing(entry.id), *vectors.tasks.missing(entry.id)}
        new = missing - vectors.store.keys
        if new and vectors.embedder.destination and not self._may_send(entry.path):
            self.withheld.add(entry.id)
            return missing - new, None
        self.withheld.discard(entry.id)
        # A long note takes many batches, and is parsed once for them all.
        return missing, self._stores.catalogue.document(entry.id).text if new and self._texts[0] is not entry else None


def _texts_of(entry: Entry, text: str) -> dict[int, str]:
    note = as_note(entry, text)
    texts = {key_of(text): text for text in [*(piece.text for piece in chunk(note)), *task_texts(note)]}
    if not texts.keys() >= set(np.frombuffer(entry.chunk_keys + entry.task_keys, np.int64).tolist()):
        raise Damaged(Store.CATALOGUE, "a note's text does not match its keys", certain=True)
    return texts
