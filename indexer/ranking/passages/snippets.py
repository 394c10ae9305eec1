"""One short passage of a file: around its best run, in whole sentences as far as there is room."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import itemgetter

import numpy as np

from indexer.notes.lines import Span
from indexer.notes.parse import HIDDEN
from indexer.ranking.passages.scoring import Groups, Source, body_start, score_runs, searchable
from indexer.ranking.query.terms import QueryTerm
from indexer.ranking.weights import Weights
from indexer.records import Document

_BREAK = re.compile(r"\n|(?<!\n\d)(?<!\n\d\d)[.!?][\"')\]]? |[。！？]")
_PROSE = re.compile(r"[^\s\x00]")


def snippets(
    sources: Sequence[Source], terms: Sequence[QueryTerm], size: int, weights: Weights, *, properties: Sequence[bool]
) -> Iterator[tuple[Span, bool]]:
    """For each file, at most `size` characters, and whether its prose holds a word of the query.

    A file's `properties` may be shown if they alone hold such a word. Scoring ten files at once costs little more than
    scoring one, and no file's passage depends on another's.
    """
    runs = score_runs(sources, terms, weights, apart=True)
    files, ends = Groups(runs.source), np.array([body_start(source.document) for source in sources])
    in_body = runs.start >= ends[files.of]
    in_prose = files.sums(runs.holds_words & in_body) > 0
    stated = np.array(properties) & ~in_prose & (files.sums(runs.holds_words) > 0)
    scores = np.where(np.where(stated[files.of], runs.holds_words, in_body), np.maximum(runs.score, -1e9), -np.inf)
    leading = np.flatnonzero(scores == files.most(scores)[files.of])
    for number, best in enumerate(leading[np.searchsorted(leading, files.firsts)]):
        document, run = sources[number].document, (int(runs.start[best]), int(runs.end[best]))
        if stated[number]:
            document = Document(document.text[: ends[number]], searchable(document)[: ends[number]])
        yield around(document, run, terms, size), bool(in_prose[number])


def around(document: Document, run: Span, terms: Sequence[QueryTerm], size: int, within: Span | None = None) -> Span:
    """The query's words in a run, or else its start, with as much around them as fits."""
    part = document.simple[slice(*run)]
    found = [(run[0] + at, run[0] + at + len(term.letters)) for term in terms for at in term.occurrences(part)]
    core = (min(found)[0], max(found)[1]) if found else (run[0], run[0])
    # A hit gives the page on which its passage starts, which must be that of the match.
    return _widen(document, core, size, document.pages_around(core, within or (0, len(document.simple))))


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
