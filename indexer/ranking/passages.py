"""Choose the passage of a file that best answers a query."""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from indexer.notes.lines import Span
from indexer.notes.parse import HIDDEN
from indexer.ranking.analyse import Query
from indexer.ranking.weights import WEIGHTS
from indexer.records import Document
from indexer.text.words import ROOT_LETTERS, is_unspaced, simplify_in_place
from indexer.view.view import View

_MOST_TERMS, _MOST_OCCURRENCES = 16, 60
_BREAK = re.compile(r"\n|(?<!\n\d)(?<!\n\d\d)[.!?][\"')\]]? |[。！？]")
_PROSE = re.compile(r"[^\s\x00]")


class QueryTerm(NamedTuple):
    """The letters that every form of a query's word starts with."""

    letters: str
    weight: float
    longest_ending: int
    """How many more letters a word may have. -1 in scripts without spaces."""


def query_terms(view: View, query: Query) -> list[QueryTerm]:
    """Their weights add up to 1."""
    terms = {}
    for word, stem, weight in query.words.terms:
        letters = word[: Prefix.similarity(word, stem)] or word
        if query.words.by_root and len(letters) > ROOT_LETTERS + 2:
            letters = letters[:-2]
        rarity = math.log(1 + 1 / (view.words.frequency(stem) + 0.001))
        ending = -1 if is_unspaced(word) else len(word) - len(letters) + (0, 0, 1, 3, 5)[min(len(letters), 4)]
        terms[letters] = QueryTerm(letters, weight * rarity, ending)
    heaviest = max((term.weight for term in terms.values()), default=1.0)
    terms |= {whole: QueryTerm(whole, 2 * heaviest, 0) for whole in query.identifiers}
    kept = sorted(terms.values(), key=lambda term: -term.weight)[:_MOST_TERMS]
    total = sum(term.weight for term in kept)
    return [term._replace(weight=term.weight / total) for term in kept]


def occurrences(simple: str, terms: Sequence[QueryTerm], span: Span) -> list[tuple[int, int]]:
    """Where terms occur within a span, and which, in order."""
    found = []
    for number, (letters, _, ending) in enumerate(terms):
        at, left = simple.find(letters, *span), _MOST_OCCURRENCES
        while at >= 0 and left:
            end = at + len(letters)
            if ending < 0 or not (_joins(simple[at - 1 : at]) or _runs_on(simple[end : end + ending + 1], ending)):
                found.append((at, number))
                left -= 1
            at = simple.find(letters, end, span[1])
    found.sort()
    return found


def _joins(letters: str) -> bool:
    return letters.isalnum() and letters[-1] < "\u0e00"


def _runs_on(after: str, ending: int) -> bool:
    return len(after) > ending and _joins(after)


class Windows(NamedTuple):
    """Where a file holds most of a query's words."""

    by_chunk: dict[int, tuple[float, Span]]
    crowded: bool
    """Whether some words occur too often to have been followed to the end."""


def word_windows(document: Document, terms: Sequence[QueryTerm], size: int, within: Span | None = None) -> Windows:
    found = occurrences(document.simple, terms, within or (0, len(document.simple)))
    by_chunk: dict[int, tuple[float, Span]] = {}
    starts = [start for start, _ in document.spans[1:]]
    counts, covered, first, reach = [0] * len(terms), 0.0, 0, max(size * 5 // 8, 1)
    for at, number in found:
        covered += 0 if counts[number] else terms[number].weight
        counts[number] += 1
        while at - found[first][0] > reach:
            left = found[first][1]
            counts[left] -= 1
            covered -= 0 if counts[left] else terms[left].weight
            first += 1
        # Of equal windows, the tightest is the likeliest to be one statement.
        score, chunk = covered - 0.05 * (at - found[first][0]) / reach, bisect_right(starts, at)
        if chunk not in by_chunk or score > by_chunk[chunk][0] + 1e-9:
            by_chunk[chunk] = score, (found[first][0], at + len(terms[number].letters))
    # A list of links holds many of the words and says little. What is not prose there is mostly addresses.
    for chunk, (score, (start, end)) in by_chunk.items():
        hidden = document.simple.count(HIDDEN, start, max(end, start + reach)) / reach
        by_chunk[chunk] = score * (1 - min(hidden, 0.8)), (start, end)
    crowded = len(found) >= _MOST_OCCURRENCES and _MOST_OCCURRENCES in Counter(map(itemgetter(1), found)).values()
    return Windows(by_chunk, crowded)


def best_passage(
    document: Document,
    terms: Sequence[QueryTerm],
    similarities: Sequence[float],
    size: int,
    within: Span | None = None,
) -> tuple[Span, bool]:
    """At most `size` characters, and whether they hold a word of the query."""
    spans, within = document.spans, within or (0, len(document.simple))
    by_chunk, crowded = word_windows(document, terms, size, within)
    nearest = max(range(len(similarities)), key=similarities.__getitem__, default=0)
    if similarities and crowded and within[0] <= spans[nearest][0] < within[1]:
        by_chunk = by_chunk | word_windows(document, terms, size, spans[nearest]).by_chunk
    opening = max(spans[nearest][0], within[0]) if spans and spans[nearest][0] < within[1] else within[0]
    best, core = WEIGHTS.passage_semantic * similarities[nearest] if similarities else 0.0, (opening, opening)
    for chunk, (score, window) in by_chunk.items():
        score += WEIGHTS.passage_semantic * similarities[chunk] if similarities else 0.0
        if score > best + 1e-9:
            best, core = score, window
    # A hit gives the page on which its passage starts, which must be that of the match.
    return _widen(document, core, size, document.pages_around(core, within)), bool(by_chunk)


def in_properties(document: Document, terms: Sequence[QueryTerm], size: int, beside: Span) -> Span | None:
    """The properties, if they hold a word of the query that a passage lacks. Passages are cut from prose alone."""
    if not (text := document.text[: document.spans[0][0] if document.spans else 0]):
        return None
    stated = Document(text, simplify_in_place(text))
    held = {term for _, term in occurrences(stated.simple, terms, (0, len(text)))}
    if held and held - {term for _, term in occurrences(document.simple, terms, beside)}:
        return best_passage(stated, terms, [], size)[0]
    return None


def _widen(document: Document, core: Span, size: int, within: Span) -> Span:
    """Grow the core to whole sentences, as far as there is room."""
    text, simple = document.text, document.simple
    start, end = core[0], min(core[1], core[0] + size)
    prose = _PROSE.search(simple, within[0], within[1])
    if not prose:  # A note of properties alone.
        return _trimmed(text, within[0], min(within[0] + size, within[1]))
    if start == end:
        start = end = (_PROSE.search(simple, start, within[1]) or prose).start()
    else:
        above = bisect_right(document.headings, start, key=itemgetter(0))
        floor = max(prose.start(), document.headings[above - 1][0] if above else 0)
        room = size - (end - start)
        earliest = max(floor, start - max(room * 3 // 5, size - (within[1] - start)))
        breaks = [found.end() for found in _BREAK.finditer(simple, earliest, start)]
        if earliest == floor:
            start = min(floor, start)
        elif breaks:
            start = breaks[0]
        else:
            start = simple.find(" ", earliest, start) + 1 or earliest
    limit = min(start + size, within[1])
    if (data := simple.find(HIDDEN * 120, end, limit)) >= 0:
        limit = data
    elif limit < within[1]:
        breaks = [found.end() for found in _BREAK.finditer(simple, max(end, limit - size // 8), limit)]
        limit = breaks[-1] if breaks else max(simple.rfind(" ", max(end, limit - 30), limit), 0) or limit
    # A heading says nothing without what follows it.
    for offset, _, _ in reversed(document.headings[: bisect_right(document.headings, limit - 1, key=itemgetter(0))]):
        if offset < end or offset <= start or "\n" in simple[offset:limit].strip():
            break
        limit = offset
    return _trimmed(text, start, limit)


def _trimmed(text: str, start: int, end: int) -> Span:
    passage = text[start:end]
    start += len(passage) - len(passage.lstrip())
    return start, start + len(passage.strip())
