"""A ranked file as it is shown: with its passage."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from indexer.ranking.passages import best_passage, in_properties
from indexer.ranking.search import Ranked, Search
from indexer.text.words import simplify

SNIPPET_CHARS = 400


@dataclass(frozen=True, slots=True)
class Hit:
    """One file, with the passage that best answers the query."""

    path: str
    title: str
    score: float
    """Only orders the hits of one query."""
    similarity: float | None
    """From 0, unrelated, to 1. None without vectors."""
    matched: Literal["words", "meaning", "both"]
    snippet: str
    heading: str
    line_start: int
    line_end: int
    page: int = 0
    origin: str = ""
    """Where an attachment's text came from."""


def hit_of(search: Search, ranked: Ranked) -> Hit:
    """The file's text is read for this and let go, so that a search holds one at a time."""
    entry, terms = ranked.entry, search.terms
    document, similarities = search.view.document(entry), search.similarities(entry)
    span, holds_words = best_passage(document, terms, similarities, SNIPPET_CHARS)
    names = simplify(" ".join([entry.title, *entry.aliases]))
    # A note's own name needs no showing, and its opening says more than its title in the properties does.
    if ranked.by_words and not holds_words and not all(term.letters in names for term in terms):
        span = in_properties(document, terms, SNIPPET_CHARS, span) or span
    by_words = ranked.by_words or (holds_words and search.uses_words)
    return Hit(
        entry.path,
        entry.title,
        round(ranked.score, 4),
        round(max(similarities), 3) if similarities else None,
        "both" if by_words and ranked.by_meaning else "words" if by_words else "meaning",
        document.text[span[0] : span[1]],
        document.heading_at(span[0]),
        *document.lines(span),
        page=document.page_at(span[0]),
        origin=entry.origin,
    )
