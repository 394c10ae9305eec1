"""The passages that answer a question, best first."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from indexer.notes.lines import Span
from indexer.ranking.passages import best_passage, in_properties, occurrences
from indexer.ranking.search import Search
from indexer.records import Document, Entry

PASSAGE_CHARS = 900
SHORTEST_CHARS = 240
_NOTES, _PASSAGES_OF_A_NOTE, _CHUNKS_OF_A_NOTE = 20, 4, 200
_WEAK_NOTE, _WEAK_PASSAGE = 0.2, 0.7
"""Less than this share of the best note's score, or of the score of a note's best passage, is not worth reading."""
REPEATED = 0.8


class Passage(NamedTuple):
    priority: float
    entry: Entry
    document: Document
    span: Span


def in_order(search: Search, size: int) -> Iterator[Passage]:
    """Each note's best passage in the notes' order, with further good ones of the leading notes in between."""
    waiting: list[Passage] = []
    top = 0.0
    for place, ranked in enumerate(islice(search.ranking(), _NOTES)):
        top = top or ranked.score
        if ranked.score < _WEAK_NOTE * top:
            break
        priority = 1 / (place + 2)
        while waiting and waiting[0].priority > priority:
            yield waiting.pop(0)
        passages = _passages(search, ranked.entry, priority, size)
        yield next(passages)
        waiting = sorted([*waiting, *passages], key=lambda passage: -passage.priority)
    yield from waiting


def _passages(search: Search, entry: Entry, priority: float, size: int) -> Iterator[Passage]:
    """The best one, then those of other chunks that are nearly as good. No two overlap."""
    document, terms, similarities = search.view.document(entry), search.terms, search.similarities(entry)
    best, _ = best_passage(document, terms, similarities, size)
    stated, spans = in_properties(document, terms, size, best), document.spans
    if stated and best[1] <= size:
        stated, best = None, (0, best[1])
    yield Passage(priority, entry, document, best)
    if stated:
        yield Passage(priority * 0.99, entry, document, stated)
    numbers = sorted(range(len(similarities)), key=lambda number: -similarities[number]) or range(len(spans))
    strengths = {}
    for number in numbers[:_CHUNKS_OF_A_NOTE] if len(spans) > 1 else ():
        held = {term for _, term in occurrences(document.simple, terms, spans[number])}
        meaning = search.weights.passage_semantic * similarities[number] if similarities else 0.0
        strengths[spans[number]] = meaning + sum(terms[term].weight for term in held)
    strongest, given = max(strengths.values(), default=0.0), 1
    for (start, end), strength in sorted(strengths.items(), key=lambda pair: -pair[1]):
        if given == _PASSAGES_OF_A_NOTE or strength <= _WEAK_PASSAGE * strongest:
            break
        if end <= best[0] or start >= best[1]:
            given += 1
            span, _ = best_passage(document, terms, similarities, size, (start, end))
            yield Passage(priority * strength / strongest / given, entry, document, span)


def word_runs(passage: Passage) -> set[tuple[str, ...]]:
    words = passage.document.text[passage.span[0] : passage.span[1]].lower().split()
    return {tuple(words[start : start + 4]) for start in range(max(len(words) - 3, 1))} - {()}


def shortened(search: Search, passage: Passage, excess: int, least: int) -> Passage:
    """Shorter by `excess` bytes, unless fewer than `least` characters would be left."""
    start, end = passage.span
    kept = len(passage.document.text[start:end].encode()[:-excess].decode(errors="ignore"))
    if kept < least:
        return passage
    (first, last), _ = best_passage(passage.document, search.terms, [], kept, passage.span)
    # Another part of the passage may take more bytes for as many characters.
    allowed = len(passage.document.text[start:end].encode()) - excess - 4
    fitting = passage.document.text[first:last].encode()[:allowed].decode(errors="ignore")
    return passage._replace(span=(first, first + len(fitting)))
