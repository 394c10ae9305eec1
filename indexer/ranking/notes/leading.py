"""The part of a leading note that matches a query. Its size is bounded, so a stage may read it within a view."""

from __future__ import annotations

from collections.abc import Sequence

from indexer.embedding.base import Vectors
from indexer.notes.lines import Span
from indexer.ranking.query.terms import QueryTerm
from indexer.records import Entry
from indexer.view.view import View

_CHARS = 500


def nearest_chunk(view: View, entry: Entry, vector: Vectors | None) -> int | None:
    """Return the place of the file's chunk that is nearest to the query, or None if a vector is missing."""
    vectors = view.vectors
    if vector is None or vectors is None or not vectors.is_embedded(entry):
        return None
    return int(vectors.cosines(entry, vector).argmax())


def leading_part(view: View, entry: Entry, terms: Sequence[QueryTerm], vector: Vectors | None) -> tuple[str, str]:
    """Return the text around the rarest word of the query in the nearest chunk, as written and simplified."""
    document = view.document(entry)
    chunk = nearest_chunk(view, entry, vector)
    within = (document.spans[0][0], len(document.text)) if chunk is None else document.spans[chunk]
    start, end = _around_a_term(document.simple, terms, within)
    return document.text[start:end], document.simple[start:end]


def _around_a_term(simple: str, terms: Sequence[QueryTerm], within: Span) -> Span:
    offsets = (simple.find(term.letters, *within) for term in terms)
    middle = next((offset for offset in offsets if offset >= 0), within[0])
    start = max(min(middle - _CHARS // 2, within[1] - _CHARS), within[0])
    return start, min(start + _CHARS, within[1])
