"""Keeps a note's vectors through an edit or a move, where cutting it afresh would lose them."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from indexer.notes.chunk import Chunk, chunks_at, key_of
from indexer.notes.kept_cuts import chunk_as_before
from indexer.notes.lines import Span
from indexer.notes.names import file_name
from indexer.records import Entry, Record, as_note
from indexer.stores.stores import Stores

_FEW_CHUNKS = 3
"""So many new chunks are simply embedded. Most notes thus have the same chunks, however they came to be."""


class _Departed(NamedTuple):
    chunk_keys: bytes
    spans: list[Span]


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
                self._departed[entry.revision] = _Departed(entry.chunk_keys, stores.catalogue.document(entry.id).spans)

    def applied(self, record: Record, old: Entry | None) -> Record:
        """Return the record with its former cuts, if they spare more than a few embeddings."""
        former = old or self._departed.get(record.entry.revision)
        if not former or not record.document:
            return record
        known = set(array("q", former.chunk_keys))
        new = len(set(array("q", record.entry.chunk_keys)) - known)
        if new <= _FEW_CHUNKS or len(known) <= _FEW_CHUNKS:
            return record
        chunks = self._cut_like(former, record.entry, record.document.text)
        keys = array("q", [key_of(piece.text) for piece in chunks])
        if len(set(keys) - known) >= new:
            return record
        spans = array("i", [offset for piece in chunks for offset in (piece.start, piece.end)])
        entry = replace(record.entry, chunk_keys=keys.tobytes())
        return replace(record, entry=entry, document=replace(record.document, packed_spans=spans.tobytes()))

    def _cut_like(self, former: Entry | _Departed, entry: Entry, text: str) -> list[Chunk]:
        note = as_note(entry, text)
        if isinstance(former, _Departed):
            return chunks_at(note, former.spans)
        before = self._stores.catalogue.document(former.id)
        return chunk_as_before(note, [before.text[start:end] for start, end in before.spans])
