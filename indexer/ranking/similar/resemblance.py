"""Which part of an example a hit is like.

Stored vectors tell the chunk. Within it, the words that both have tell the section and the paragraph, and only where
there are none does the model read the sections.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from indexer.embedding.base import EmbeddingError, Vectors
from indexer.notes.lines import Span
from indexer.notes.parse import HIDDEN
from indexer.ranking.similar.examples import Example, embedded, own_chunks
from indexer.records import Entry
from indexer.text.vocabulary import commonest_terms
from indexer.text.words import simplify
from indexer.view.lease import Lease

_PARAGRAPH = re.compile(r"\n[ \t]*\n\s*|\n(?=[-*+] |\d+[.)] )")
_BLANK = HIDDEN + " \t\n"
_CLEAR_LEAD = 2.0
_COMMON_SHARE = 0.5
_MOST_SECTIONS = 12
_MOST_PIECES = 40


class Resemblance(NamedTuple):
    heading: str
    line_start: int
    line_end: int


class _Hit(NamedTuple):
    vector: Vectors | None
    """It is that of the chunk that the snippet is from."""
    idf: dict[str, float]
    """This has the telling stems of the title and the snippet."""


def resemblance(lease: Lease, example: Example, entry: Entry, snippet: str) -> Resemblance:
    """Return the lines of the example that a hit's snippet is most like. The example must have pieces."""
    document = example.document
    if example.is_only_properties:
        end = document.boilerplate.runs[0][0] if document.boilerplate.runs else len(document.text)
        return Resemblance("", *document.lines(_trimmed(document.text, (0, end))))
    hit = _read(lease, example, entry, snippet)
    span = _section(example, _piece(example, hit), hit)
    paragraphs = _written_parts(example, span, (found.end() for found in _PARAGRAPH.finditer(example.written, *span)))
    if len(paragraphs) > 1:
        *_, second, best = sorted((_shared(example, paragraph, hit), paragraph) for paragraph in paragraphs)
        if best[0] > _CLEAR_LEAD * second[0] and not _is_a_heading_alone(example, best[1]):
            span = best[1]
    return Resemblance(document.heading_at(span[0]), *document.lines(span))


def _read(lease: Lease, example: Example, entry: Entry, snippet: str) -> _Hit:
    stems = [term.stem for term in commonest_terms(simplify(f"{entry.title} {snippet}"))]
    with lease.copying() as view:
        shares = view.words.frequencies(stems)
        present = view.get(entry.path)
        vectors = view.vectors
        document = rows = None
        if present and vectors and vectors.model == example.model:
            document = view.document(present)
            rows = vectors.chunks(present).copy()
    idf = {stem: -math.log(share) for stem, share in zip(stems, shares, strict=True) if 0 < share <= _COMMON_SHARE}
    if document is None or rows is None or not len(rows):
        return _Hit(None, idf)
    middle = document.text.find(snippet) + len(snippet) // 2
    vector = rows[max(bisect_right(document.spans, middle, key=itemgetter(0)) - 1, 0)]
    return _Hit(vector if vector.any() else None, idf)


def _piece(example: Example, hit: _Hit) -> Span:
    if example.vectors is not None and hit.vector is not None and example.vectors.any():
        return example.pieces[int(np.argmax(example.vectors @ hit.vector))]
    return max(example.pieces[:_MOST_PIECES], key=lambda piece: _shared(example, piece, hit))


def _section(example: Example, piece: Span, hit: _Hit) -> Span:
    """Return the part of a piece, between its headings and its boilerplate, that the hit is most like."""
    document = example.document
    first, last = (bisect_left(document.headings, edge, key=itemgetter(0)) for edge in piece)
    cuts = [offset for offset, _, _ in document.headings[first:last]]
    cuts += [edge for run in document.boilerplate.runs if piece[0] < run[1] <= piece[1] for edge in run]
    sections = [part for part in _written_parts(example, piece, cuts) if not _is_a_heading_alone(example, part)]
    if len(sections) <= 1:
        return sections[0] if sections else _trimmed(document.text, piece)
    shared = [_shared(example, section, hit) for section in sections]
    if max(shared):
        return sections[int(np.argmax(shared))]
    return _nearest(example, sections, hit) or (sections[0][0], sections[-1][1])


def _is_a_heading_alone(example: Example, span: Span) -> bool:
    return example.written[span[0]] == "#" and "\n" not in example.document.simple[slice(*span)]


def _nearest(example: Example, sections: list[Span], hit: _Hit) -> Span | None:
    if hit.vector is None or example.model is None or not example.may_embed or len(sections) > _MOST_SECTIONS:
        return None
    chunks = own_chunks(example, sections)
    try:
        cosines = [float(embedded(example.model, chunk.text) @ hit.vector) for chunk in chunks]
    except EmbeddingError:
        return None
    best = chunks[int(np.argmax(cosines))] if chunks else None
    return (best.start, best.end) if best else None


def _written_parts(example: Example, span: Span, cuts: Iterable[int]) -> list[Span]:
    """Cut a span at those offsets, and return the parts in which something was written, without space around them."""
    edges = sorted({*span, *(cut for cut in cuts if span[0] < cut < span[1])})
    parts = (_trimmed(example.written, part) for part in pairwise(edges))
    return [(start, end) for start, end in parts if start < end]


def _trimmed(text: str, span: Span) -> Span:
    part = text[slice(*span)]
    start = span[0] + len(part) - len(part.lstrip(_BLANK))
    return start, start + len(part.strip(_BLANK))


def _shared(example: Example, span: Span, hit: _Hit) -> float:
    """Weigh the words that a span has in common with the hit."""
    return sum(hit.idf.get(term.stem, 0.0) for term in commonest_terms(example.written[slice(*span)]))
