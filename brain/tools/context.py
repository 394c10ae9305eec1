"""The passages that answer a question, as one cited text within a budget."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, NamedTuple

from pydantic import Field

from brain.base.errors import Json
from brain.toolkit.arguments import QueryText
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from brain.tools.search import searched
from indexer.filters import Filters
from indexer.notes.lines import Span
from indexer.ranking.passages import MEANING_WEIGHT, best_passage, in_properties, sightings
from indexer.ranking.search import Search
from indexer.records import Document, Entry

TOKEN_BYTES = 4
MOST_TOKENS = 6000
PASSAGE_CHARS = 900
_SHORTEST_CHARS = 240
_NOTES, _PASSAGES_OF_A_NOTE, _CHUNKS_OF_A_NOTE = 20, 4, 200
_WEAK_NOTE, _WEAK_PASSAGE = 0.2, 0.7
"""Less than this share of the best note's score, or of the score of a note's best passage, is not worth reading."""
_REPEATED = 0.8


class Passage(NamedTuple):
    priority: float
    entry: Entry
    document: Document
    span: Span


@tool()
def context_for_query(
    vault: Reader,
    query: Annotated[QueryText, Field(description="The question, in plain words")],
    filters: Filters,
    budget_tokens: Annotated[int, Field(ge=1, json_schema_extra={"maximum": MOST_TOKENS})] = 2000,
) -> Json:
    """Answer a question in one step: the best passages from all notes as one text, each cited by path and lines."""
    if budget_tokens > MOST_TOKENS:
        vault.warn(f"`budget_tokens` was lowered to {MOST_TOKENS}, the most for one reply.")
    room = min(budget_tokens, MOST_TOKENS) * TOKEN_BYTES
    search, size = searched(vault, query, filters), min(max(room // 3, _SHORTEST_CHARS), PASSAGE_CHARS)
    blocks: list[str] = []
    sources: list[Json] = []
    said: set[tuple[str, ...]] = set()
    truncated = False
    for passage in _in_order(search, size):
        runs = _word_runs(passage)
        if len(runs & said) >= _REPEATED * len(runs):
            continue
        block, source = _cited(passage, len(blocks) + 1)
        if truncated := len(block.encode()) > room:
            passage = _shortened(search, passage, len(block.encode()) - room, _SHORTEST_CHARS if blocks else 20)
            block, source = _cited(passage, len(blocks) + 1)
        vault.page.reserve([block, source])
        if len(block.encode()) > room or vault.page.room < 0:
            truncated = True
            break
        blocks.append(block)
        sources.append(source)
        said |= runs
        room -= len(block.encode()) + 2
        if truncated:
            break
    if truncated and not blocks:
        vault.warn("No passage fits in `budget_tokens`. Raise it.")
    elif not blocks:
        vault.found_nothing()
    return {"text": "\n\n".join(blocks), "sources": sources, "truncated": truncated}


def _in_order(search: Search, size: int) -> Iterator[Passage]:
    """Each note's best passage in the notes' order, with further good ones of the leading notes in between."""
    waiting: list[Passage] = []
    top = 0.0
    for place, ranked in enumerate(islice(search.ranking(), _NOTES)):
        # An exact name scores above the scale of the others.
        top = top or min(ranked.score, 1.0)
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
    document, clues, similarities = search.view.document(entry), search.clues, search.similarities(entry)
    best, _ = best_passage(document, clues, similarities, size)
    stated, spans = in_properties(document, clues, size, best), document.spans
    if stated and best[1] <= size:
        stated, best = None, (0, best[1])
    yield Passage(priority, entry, document, best)
    if stated:
        yield Passage(priority * 0.99, entry, document, stated)
    numbers = sorted(range(len(similarities)), key=lambda number: -similarities[number]) or range(len(spans))
    strengths = {}
    for number in numbers[:_CHUNKS_OF_A_NOTE] if len(spans) > 1 else ():
        held = {clue for _, clue in sightings(document.simple, clues, spans[number])}
        meaning = MEANING_WEIGHT * similarities[number] if similarities else 0.0
        strengths[spans[number]] = meaning + sum(clues[clue].weight for clue in held)
    strongest, given = max(strengths.values(), default=0.0), 1
    for (start, end), strength in sorted(strengths.items(), key=lambda pair: -pair[1]):
        if given == _PASSAGES_OF_A_NOTE or strength <= _WEAK_PASSAGE * strongest:
            break
        if end <= best[0] or start >= best[1]:
            given += 1
            span, _ = best_passage(document, clues, similarities, size, (start, end))
            yield Passage(priority * strength / strongest / given, entry, document, span)


def _word_runs(passage: Passage) -> set[tuple[str, ...]]:
    words = passage.document.text[passage.span[0] : passage.span[1]].lower().split()
    return {tuple(words[start : start + 4]) for start in range(max(len(words) - 3, 1))} - {()}


def _shortened(search: Search, passage: Passage, excess: int, least: int) -> Passage:
    """Shorter by `excess` bytes, unless fewer than `least` characters would be left."""
    start, end = passage.span
    kept = len(passage.document.text[start:end].encode()[:-excess].decode(errors="ignore"))
    if kept < least:
        return passage
    (first, last), _ = best_passage(passage.document, search.clues, [], kept, passage.span)
    # Another part of the passage may take more bytes for as many characters.
    allowed = len(passage.document.text[start:end].encode()) - excess - 4
    fitting = passage.document.text[first:last].encode()[:allowed].decode(errors="ignore")
    return passage._replace(span=(first, first + len(fitting)))


def _cited(passage: Passage, number: int) -> tuple[str, Json]:
    _, entry, document, (start, end) = passage
    first, last = document.lines((start, end))
    source = {"path": entry.path, "heading": document.heading_at(start), "line_start": first, "line_end": last}
    if page := document.page_at(start):
        source["page"] = page
    place = f"page {page}" if page else f"lines {first}-{last}"
    return f"[{number}] {entry.path}, {place}\n{document.text[start:end]}", source
