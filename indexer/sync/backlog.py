"""The queue of what has no vector yet, newest notes first. While much waits, every note's opening goes ahead."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from indexer.base.errors import Damaged, Store
from indexer.describe import as_embedded, as_note, task_texts
from indexer.notes.chunk import chunk, chunks_at, key_of
from indexer.notes.opening import OPENINGS_FROM, opening_key, opening_of
from indexer.records import Document, Entry
from indexer.stores.stores import Stores
from indexer.stores.vector_index import VectorIndex

_FETCHED_AT_ONCE = 2000
_OPENINGS_PER_CHUNK = 4


class Batch(NamedTuple):
    doc_ids: list[int]
    """Some files that lack vectors."""
    stored: set[int]
    """The keys that those files lack and the store has."""
    texts: dict[int, str]
    """The texts to embed, by their keys."""
    openings: set[int]
    """The keys in `texts` that stand for openings."""


class Backlog:
    """Hands out batches to one thread."""

    def __init__(self, stores: Stores, may_send: Callable[[str], bool]) -> None:
        self._stores = stores
        self._may_send = may_send
        self.withheld: set[int] = set()
        """Files that are not to be sent to an endpoint, and so get no vectors."""
        self._queue: list[Entry] = []
        self._blank: list[Entry] = []
        self._first_seen: dict[int, int] = {}
        """When each modification time that lies in the future was first met."""
        self._as_of: object = None
        self._parsed: Entry | None = None
        self._texts: dict[int, str] = {}
        """The texts of `_parsed`, by their keys."""

    def reconsider(self) -> None:
        """Count the withheld files as pending until they have been looked at again, as the rules may have changed."""
        with self._stores.lock.writing():
            self.withheld = set()
            self._as_of = None

    def take(self, vectors: VectorIndex) -> Batch:
        with self._stores.lock.reading():
            self._refill(vectors)
        batch = self._take_openings(vectors)
        return batch if batch.doc_ids else self._take_chunks(vectors)

    def _take_openings(self, vectors: VectorIndex) -> Batch:
        batch = Batch([], set(), {}, set())
        size = _OPENINGS_PER_CHUNK * vectors.embedder.batch
        while self._blank and len(batch.texts) < size and len(batch.stored) < _FETCHED_AT_ONCE:
            entry = self._blank.pop()
            first = int(np.frombuffer(entry.chunk_keys, np.int64)[0])
            with self._stores.lock.reading():
                missing = self._missing(entry, vectors)
                stored = (missing | {opening_key(first)}) & vectors.store.keys
                is_blank = first in missing and stored <= set(vectors.tasks.missing(entry.id))
                document = self._stores.catalogue.document(entry.id) if is_blank else None
            if document:
                whole = _first_chunk(entry, document, first)
                opening = opening_of(whole)
                key = first if opening == whole else opening_key(first)
                batch.texts[key] = opening
                if key != first:
                    batch.openings.add(key)
            batch.stored.update(stored)
            if stored or document:
                batch.doc_ids.append(entry.id)
        return batch

    def _take_chunks(self, vectors: VectorIndex) -> Batch:
        batch = Batch([], set(), {}, set())
        size = vectors.embedder.batch
        while self._queue and len(batch.texts) < size and len(batch.stored) < _FETCHED_AT_ONCE:
            entry = self._queue[-1]
            with self._stores.lock.reading():
                missing = self._missing(entry, vectors)
                new = missing - vectors.store.keys - batch.texts.keys()
                room = size - len(batch.texts)
                # A long note takes many batches, and is parsed once for them all.
                unparsed = new and self._parsed is not entry
                document = self._stores.catalogue.document(entry.id) if unparsed else None
            batch.stored.update(missing & vectors.store.keys)
            if document:
                self._parsed = entry
                self._texts = _texts_of(entry, document)
            if new:
                keys = [key for key in self._texts if key in new]
                batch.texts.update((key, self._texts[key]) for key in keys[:room])
            if missing:
                batch.doc_ids.append(entry.id)
            if len(new) <= room:
                self._queue.pop()
                self._parsed = None
                self._texts = {}
        return batch

    def retry(self) -> None:
        """Take up again what was handed out and not done."""
        self._as_of = None

    def _refill(self, vectors: VectorIndex) -> None:
        as_of = (self._stores.version, id(vectors))
        chunks = vectors.chunks
        if as_of != self._as_of or not self._queue:
            self._queue = self._oldest_first([self._stores.entries[doc_id] for doc_id in vectors.incomplete])
            self._queue.sort(key=lambda entry: not entry.has_document_text)  # Notes go ahead of documents.
            self._as_of = as_of
            self.withheld &= {entry.id for entry in self._queue}
            ranges = chunks.ranges_of(list(chunks.incomplete - self.withheld))
            many = chunks.count_missing(ranges) > OPENINGS_FROM
            self._blank = [entry for entry in self._queue if entry.id in chunks.blank] if many else []

    def _oldest_first(self, waiting: list[Entry]) -> list[Entry]:
        """A note that is dated in the future counts from when it was first seen, so that later saves go ahead of it."""
        now = time.time_ns()
        ahead = [entry.stamp for entry in waiting if entry.stamp.mtime_ns > now]
        self._first_seen = {stamp.mtime_ns: self._first_seen.get(stamp.mtime_ns, now) for stamp in ahead}
        return sorted(waiting, key=lambda entry: self._first_seen.get(entry.stamp.mtime_ns, entry.stamp.mtime_ns))

    def _missing(self, entry: Entry, vectors: VectorIndex) -> set[int]:
        """Return the keys that a file lacks and may get."""
        if self._stores.entries.get(entry.id) is not entry:
            return set()
        missing = {*vectors.chunks.missing(entry.id), *vectors.tasks.missing(entry.id)}
        new = missing - vectors.store.keys
        if new and vectors.embedder.destination and not self._may_send(entry.path):
            self.withheld.add(entry.id)
            return missing - new
        self.withheld.discard(entry.id)
        return missing


def _first_chunk(entry: Entry, document: Document, key: int) -> str:
    """Return the text of a note's first chunk.

    A long note's start alone nearly always gives it, as its key then confirms.
    """
    if len(document.spans) > 2 and not document.boilerplate.spans:
        text = chunks_at(as_note(entry, document.text[: document.spans[1][1]]), document.spans[:1])[0].text
        if key_of(text) == key:
            return text
    return _texts_of(entry, document)[key]


def _texts_of(entry: Entry, document: Document) -> dict[int, str]:
    note = as_embedded(entry, document)
    chunks = chunks_at(note, document.spans)
    if len(document.spans) == 1:  # The one chunk of a note without prose is not made from its span.
        chunks += chunk(note)
    texts = {key_of(text): text for text in [*(piece.text for piece in chunks), *task_texts(note)]}
    if not texts.keys() >= set(np.frombuffer(entry.chunk_keys + entry.task_keys, np.int64).tolist()):
        raise Damaged(Store.CATALOGUE, "a note's text does not match its keys", certain=True)
    return texts
