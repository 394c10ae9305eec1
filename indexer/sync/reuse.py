"""Keeps a note's vectors through an edit or a move, where cutting it afresh would lose them."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from typing import NamedTuple

from indexer.describe import as_embedded, with_chunks
from indexer.notes.chunk import Chunk, chunks_at, key_of
from indexer.notes.kept_cuts import chunk_as_before
from indexer.notes.lines import Span
from indexer.notes.names import file_name
from indexer.records import Document, Entry, Record
from indexer.stores.stores import Stores

_FEW_CHUNKS = 3
"""So many new chunks are simply embedded. Most notes thus have the same chunks, however they came to be."""


class _Departed(NamedTuple):
    chunk_keys: bytes
    spans: list[Span]
    packed_boilerplate: str


class Reuse:
    """It serves one sync. Make and use it under `Stores.changing`."""

    def __init__(self, stores: Stores, gone: list[str], due: Iterable[str]) -> None:
        """The cuts of the notes that may have moved are read at once, as the sync's first commit removes them."""
        self._stores = stores
        self._departed: dict[str, _Departed] = {}
        names = set(map(file_name, due)) if gone else set()
        for path in gone:
            entry = stores.entries.by_path.get(path)
            if entry and entry.is_note and entry.chunks > _FEW_CHUNKS and file_name(path) in names:
                document = stores.catalogue.document(entry.id)
                self._departed[entry.revision] = _Departed(
                    entry.chunk_keys, document.spans, document.packed_boilerplate
                )

    def applied(self, record: Record, old: Entry | None) -> Record:
        """Return the record with its former cuts, if they spare more than a few embeddings."""
        former = old or self._departed.get(record.entry.revision)
        if not former or not record.document:
            return record
        known = set(array("q", former.chunk_keys))
        new = len(set(array("q", record.entry.chunk_keys)) - known)
        if new <= _FEW_CHUNKS or len(known) <= _FEW_CHUNKS:
            return record
        chunks = self._cut_like(former, record.entry, record.document)
        if not chunks or len({key_of(piece.text) for piece in chunks} - known) >= new:
            return record
        return with_chunks(record, chunks)

    def _cut_like(self, former: Entry | _Departed, entry: Entry, document: Document) -> list[Chunk]:
        note = as_embedded(entry, document)
        if isinstance(former, _Departed):
            # The former chunks passed over the boilerplate, which may be other text in another folder.
            return chunks_at(note, former.spans) if former.packed_boilerplate == document.packed_boilerplate else []
        before = self._stores.catalogue.document(former.id)
        return chunk_as_before(note, [before.text[start:end] for start, end in before.spans])
