"""A ranked file as it is shown: with its snippet."""

from __future__ import annotations

import datetime
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from indexer.notes.lines import Span
from indexer.ranking.notes.pipeline import Ranked
from indexer.ranking.notes.search import Search
from indexer.ranking.notes.verbatim import place_of
from indexer.ranking.passages.rereading import reread
from indexer.ranking.passages.scoring import Source
from indexer.ranking.passages.snippets import around, snippets
from indexer.ranking.query.terms import QueryTerm
from indexer.records import Document, Entry
from indexer.view.lease import Lease
from indexer.view.view import View

Matched = Literal["words", "meaning", "both"]
SNIPPET_CHARS = 400
_BATCH_CHARS = 50_000
_NO_TEXT = Source(Document(), None)


@dataclass(frozen=True, slots=True)
class Hit:
    """One file, with the passage that best answers the query."""

    path: str
    title: str
    score: float
    """It only orders the hits of one query."""
    similarity: float | None
    """It goes from 0 for unrelated text to 1, and is None without vectors."""
    matched: Matched
    snippet: str
    heading: str
    line_start: int
    line_end: int
    page: int = 0
    origin: str = ""
    """This tells where an attachment's text came from."""
    place: str = ""
    """This names the slide, the cell or the time of the match, in a file that has those."""
    header: str = ""
    """If the match is in the rows of a document's table, this is its header, unless the snippet has that."""
    date: datetime.date | None = None
    """It is that of the snippet's heading, else the note's, and None if only the last change dates it."""
    via: str = ""
    """A link or a name in the note at this path made it rise."""


def hits_of(lease: Lease, search: Search, ranking: list[Ranked]) -> list[Hit]:
    """Give each file its snippet, outside the view. Short files are scored together, and long ones one by one."""
    hits: list[Hit] = []
    batch: list[tuple[Ranked, Source]] = []
    chars = 0
    for ranked, source in _sources(lease, search, ranking):
        batch.append((ranked, source))
        chars += len(source.document.text)
        if chars > _BATCH_CHARS:
            hits += _hits(search, batch)
            batch = []
            chars = 0
    if batch:
        hits += _hits(search, batch)
    return hits


def _sources(lease: Lease, search: Search, ranking: list[Ranked]) -> Iterator[tuple[Ranked, Source]]:
    """Pair each ranked file with a copy of it. One that has gone since it was ranked has no text."""

    def source_of(view: View, entry: Entry) -> Source:
        return Source(view.document(entry), search.similarities(view, entry), part_standing=search.part_standing(entry))

    def copy(view: View, entries: list[Entry]) -> list[tuple[str, Source]]:
        return [(entry.path, source_of(view, entry)) for entry in entries]

    copies = chain.from_iterable(lease.batches([ranked.entry.path for ranked in ranking], copy))
    waiting = deque(ranking)
    for path, source in copies:
        while waiting[0].entry.path != path:
            yield waiting.popleft(), _NO_TEXT
        yield waiting.popleft(), source
    for ranked in waiting:
        yield ranked, _NO_TEXT


def _hits(search: Search, batch: list[tuple[Ranked, Source]]) -> Iterator[Hit]:
    plan = search.plan
    sources = [source for _, source in batch]
    chosen = snippets(sources, plan.terms, SNIPPET_CHARS, plan.weights.passages)
    for (ranked, source), (by_score, holds_words) in zip(batch, chosen, strict=True):
        entry = ranked.entry
        document = source.document
        span = reread(search, source, by_score, SNIPPET_CHARS) if ranked.is_first else by_score
        span = _with_the_code(search, entry, document, span)
        matched: Matched = "meaning"
        if ranked.by_words or (holds_words and plan.uses_words):
            matched = "both" if ranked.by_meaning else "words"
        period = entry.period_at(span[0])
        match = span[0] if entry.is_note else _best_line(document, span, plan.terms)
        snippet = document.text[span[0] : span[1]]
        header = "" if entry.is_note else document.layout.header_above(document.text, match)
        yield Hit(
            entry.path,
            entry.title,
            round(ranked.score, 4),
            None if source.similarities is None else round(float(source.similarities.max()), 3),
            matched,
            snippet,
            document.heading_at(span[0]),
            *document.lines(span),
            page=document.page_at(span[0]),
            origin=entry.origin,
            place=entry.format.place_at(document.text, match),
            header="" if header in snippet else header,
            date=period.since if period else None,
            via=ranked.via.path if ranked.via else "",
        )


def _best_line(document: Document, span: Span, terms: list[QueryTerm]) -> int:
    """Return where the span's line with the most of the query starts. A snippet may begin a cell or a cue earlier."""
    lines = document.simple[span[0] : span[1]].split("\n")
    shares = [sum(term.weight * term.idf for term in terms if term.is_in(line)) for line in lines]
    return span[0] + sum(len(line) + 1 for line in lines[: shares.index(max(shares))])


def _with_the_code(search: Search, entry: Entry, document: Document, snippet: Span) -> Span:
    """Move a snippet to the query's code if it lacks that. Passages are scored without regard to letter case."""
    literals = search.plan.verbatim.get(entry.path)
    if not literals or place_of(document.text[slice(*snippet)], literals):
        return snippet
    place = place_of(document.text, literals)
    return around(document, place, search.plan.terms, SNIPPET_CHARS) if place else snippet
