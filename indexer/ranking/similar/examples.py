"""What similar notes are asked for: a note, a section of one, or a draft. Only what was written in it counts."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from indexer.base.files import Stamp
from indexer.describe import as_embedded, describe
from indexer.embedding.base import EmbeddingError, Vectors
from indexer.formats.table import NOTE
from indexer.notes.chunk import Chunk, chunks_at, readable
from indexer.notes.frontmatter import Frontmatter, texts
from indexer.notes.lines import Span
from indexer.notes.parse import HIDDEN
from indexer.records import Document, Entry
from indexer.text.boilerplate import find_boilerplate, only_queries
from indexer.text.recurring import Spread, pieces_of
from indexer.text.words import simplify
from indexer.view.model import Model
from indexer.view.view import View

_SAMPLE_CHARS = 12_000
_SAMPLED_PIECES = 40
_KEPT_VECTORS = 512


@dataclass(frozen=True)
class Example:
    """It is a copy, and outlasts its view."""

    entry: Entry
    """A draft's has no path."""
    document: Document
    pieces: list[Span]
    """These are its chunks, or what a section holds of them. There are none if nothing was written."""
    vectors: Vectors | None = None
    """Each piece has a row, which is zero if its vector is yet to come."""
    model: Model | None = None
    may_embed: bool = False
    """Whether its text may go to the model. That of a note which is withheld from an endpoint may not."""
    is_whole: bool = True
    failure: str = ""
    """This says why it could not be embedded."""

    @cached_property
    def written(self) -> str:
        return self.document.written

    @cached_property
    def is_only_properties(self) -> bool:
        return self.is_whole and (self.document.boilerplate.fills_body or not self.written.strip(HIDDEN + " \t\n"))

    @cached_property
    def sample(self) -> str:
        """This is its simplified text or, if that is long, as much from every part of it."""
        if self.is_only_properties:
            return simplify(readable(" ".join(texts(self.document.properties))[:_SAMPLE_CHARS]))
        pieces = self.pieces[:: len(self.pieces) // _SAMPLED_PIECES + 1]
        is_long = sum(end - start for start, end in pieces) > _SAMPLE_CHARS
        most = _SAMPLE_CHARS // len(pieces) if is_long else _SAMPLE_CHARS
        text = " ".join(self.written[start : min(end, start + most)] for start, end in pieces)
        return text.replace(HIDDEN, " ")

    @property
    def known_vectors(self) -> Vectors | None:
        rows = None if self.vectors is None else self.vectors[self.vectors.any(axis=1)]
        return rows if rows is not None and len(rows) else None


def copy_of(view: View, entry: Entry) -> Example:
    """Return a whole file as an example."""
    document = view.document(entry)
    pieces = [] if entry.is_unfilled else document.spans
    vectors = view.vectors
    if not (pieces and vectors):
        return Example(entry, document, pieces)
    rows = vectors.chunks(entry).copy()
    if not rows.any():  # The vector of its opening may be there already.
        rows[0] = vectors.mean(entry)
    return Example(entry, document, pieces, rows, vectors.model, may_embed=vectors.is_embedded(entry))


def section_of(example: Example, span: Span) -> Example:
    """Narrow an example to a span. A chunk that it holds only a part of is embedded again, so no view may be open."""
    rows = {
        (max(start, span[0]), min(end, span[1])): row
        for row, (start, end) in enumerate(example.pieces)
        if start < span[1] and end > span[0]
    }
    chunks = own_chunks(example, rows)
    pieces = [(chunk.start, chunk.end) for chunk in chunks]
    section = replace(example, pieces=pieces, vectors=None, is_whole=False)
    if example.vectors is None or example.model is None:
        return section
    vectors = example.vectors[[rows[piece] for piece in pieces]]
    try:
        for place, chunk in enumerate(chunks):
            if example.may_embed and pieces[place] != example.pieces[rows[pieces[place]]]:
                vectors[place] = embedded(example.model, chunk.text)
    except EmbeddingError as error:
        section = replace(section, failure=str(error))
    return replace(section, vectors=vectors)


def own_chunks(example: Example, spans: Iterable[Span]) -> list[Chunk]:
    """Return a chunk for each of the spans in which something was written, with nothing of the note's properties."""
    note = as_embedded(example.entry, example.document)
    chunks = chunks_at(replace(note, aliases=[], frontmatter=Frontmatter()), spans)
    return [chunk for chunk in chunks if chunk.text.partition("\n")[2]]


def draft_of(text: str, template_keys: bytes) -> Example:
    """Return a text as an example, without vectors. The lines with those keys are a template's."""
    record = describe(Entry(-1, "", NOTE.kind, Stamp(0, 0, 0), ""), text)
    assert record.note and record.document
    pieces = pieces_of(record.note)
    spread = dict.fromkeys(set(pieces.keys).intersection(array("q", template_keys)), Spread.VERY_MANY)
    boilerplate = find_boilerplate(record.note, pieces, spread)
    is_an_outline = boilerplate.fills_body and record.note.headings and not spread
    if is_an_outline:
        boilerplate = only_queries(record.note)
    document = replace(record.document, packed_boilerplate=boilerplate.packed())
    return Example(record.entry, document, [] if boilerplate.fills_body or not text.strip() else document.spans)


def with_vectors(draft: Example, model: Model | None) -> Example:
    """Embed a draft. No view may be open."""
    if model is None or not draft.pieces:
        return draft
    chunks = chunks_at(as_embedded(draft.entry, draft.document), draft.pieces)
    try:
        vectors = np.stack([embedded(model, chunk.text.strip()) for chunk in chunks])
    except EmbeddingError as error:
        return replace(draft, failure=str(error))
    return replace(draft, pieces=[(chunk.start, chunk.end) for chunk in chunks], vectors=vectors, model=model)


def embedded(model: Model, text: str) -> Vectors:
    """Embed a text ahead of any indexing. The vector is kept, for the next page and the draft's next version."""
    return model.remember("examples", lambda: lru_cache(_KEPT_VECTORS)(model.embed_query))(text)
