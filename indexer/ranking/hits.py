"""A ranked file as it is shown: with its passage."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from typing import Literal

from indexer.ranking.passages import Source
from indexer.ranking.search import Ranked, Search
from indexer.ranking.snippets import snippet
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
    date: datetime.date | None = None
    """The note's own; None if only its last change dates it."""
    via: str = ""
    """The path of the note whose link made it rise."""


def hit_of(search: Search, ranked: Ranked) -> Hit:
    """The file's text is read for this and let go, so that a search holds one at a time."""
    entry, terms = ranked.entry, search.terms
    document, similarities = search.view.document(entry), search.similarities(entry)
    names = simplify(" ".join([entry.title, *entry.aliases]))
    # A note's own name needs no showing, and its opening says more than its title in the properties does.
    properties = ranked.by_words and not all(term.letters in names for term in terms)
    source = Source(document, similarities)
    span, holds_words = snippet(source, terms, SNIPPET_CHARS, search.plan.weights, properties=properties)
    by_words = ranked.by_words or (holds_words and search.plan.uses_words)
    return Hit(
        entry.path,
        entry.title,
        round(ranked.score, 4),
        None if similarities is None else round(float(similarities.max()), 3),
        "both" if by_words and ranked.by_meaning else "words" if by_words else "meaning",
        document.text[span[0] : span[1]],
        document.heading_at(span[0]),
        *document.lines(span),
        page=document.page_at(span[0]),
        origin=entry.origin,
        date=entry.date if entry.stated_day else None,
        via=ranked.via.path if ranked.via else "",
    )
