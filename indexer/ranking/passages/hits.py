"""A ranked file as it is shown: with its passage."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from indexer.ranking.notes.pipeline import Ranked
from indexer.ranking.notes.search import Search
from indexer.ranking.passages.scoring import Source
from indexer.ranking.passages.snippets import snippets
from indexer.ranking.query.terms import QueryTerm
from indexer.records import Entry
from indexer.text.words import simplify

SNIPPET_CHARS = 400
_BATCH_CHARS = 50_000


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


def hits_of(search: Search, ranking: Iterable[Ranked]) -> Iterator[Hit]:
    """Short files are worked on together. A long one's text is let go before the next is read."""
    batch, held = list[tuple[Ranked, Source]](), 0
    for ranked in ranking:
        document = search.view.document(ranked.entry)
        batch.append((ranked, Source(document, search.similarities(search.view, ranked.entry))))
        if (held := held + len(document.text)) > _BATCH_CHARS:
            yield from _hits(search, batch)
            batch, held = [], 0
    if batch:
        yield from _hits(search, batch)


def _hits(search: Search, batch: list[tuple[Ranked, Source]]) -> Iterator[Hit]:
    plan, sources = search.plan, [source for _, source in batch]
    # A note's own name needs no showing, and its opening says more than its title in the properties does.
    properties = [ranked.by_words and not _is_named_by(ranked.entry, plan.terms) for ranked, _ in batch]
    passages = snippets(sources, plan.terms, SNIPPET_CHARS, plan.weights.passages, properties=properties)
    for (ranked, (document, similarities, *_)), (span, holds_words) in zip(batch, passages, strict=True):
        entry, by_words = ranked.entry, ranked.by_words or (holds_words and plan.uses_words)
        yield Hit(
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


def _is_named_by(entry: Entry, terms: list[QueryTerm]) -> bool:
    names = simplify(" ".join([entry.title, *entry.aliases]))
    return all(term.letters in names for term in terms)
