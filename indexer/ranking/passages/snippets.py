"""Choose a file's snippet: the text around its best passage, in whole sentences as far as there is room."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import itemgetter

import numpy as np

from indexer.notes.lines import Span
from indexer.notes.parse import HIDDEN
from indexer.ranking.passages.scoring import Groups, Source, body_start, score_passages, searchable
from indexer.ranking.query.terms import QueryTerm
from indexer.ranking.weights import PassageWeights
from indexer.records import Document

SENTENCE_BREAK = re.compile(r"\n|(?<!\n\d)(?<!\n\d\d)[.!?][\"')\]]? |[。！？]")
_PROSE = re.compile(r"[^\s\x00]")
_SAYS_NOTHING = re.compile(r"(?:\s++|#{1,6} .*+|!\[\[.*?\]\]|!\[.*?\]\(.*?\)|https?://\S++|[-*+] )*+")
"""It matches a run of headings, embeds and addresses."""


def snippets(
    sources: Sequence[Source], terms: Sequence[QueryTerm], size: int, weights: PassageWeights
) -> Iterator[tuple[Span, bool]]:
    """Yield for each file a span of at most `size` characters, and whether its prose holds a word of the query.

    Properties are shown only for a file without prose. Scoring ten files at once costs little more than scoring one,
    and no file's snippet depends on another's.
    """
    passages = score_passages(sources, terms, weights._replace(fullness=weights.fullness_in_a_snippet), apart=True)
    files = Groups(passages.source)
    body_starts = np.array([body_start(source.document) for source in sources])
    in_body = passages.start >= body_starts[files.of]
    in_prose = files.sums(passages.holds_words & in_body) > 0
    has_prose = files.sums(in_body & np.isfinite(passages.score)) > 0
    only_in_properties = ~in_prose & (files.sums(passages.holds_words) > 0)
    from_properties = ~has_prose & only_in_properties
    for index in np.flatnonzero(has_prose & only_in_properties).tolist():
        from_properties[index] = _SAYS_NOTHING.fullmatch(sources[index].document.text, body_starts[index]) is not None
    eligible = np.where(from_properties[files.of], passages.holds_words, in_body)
    scores = np.where(eligible, np.maximum(passages.score, -1e9), -np.inf)
    leading = np.flatnonzero(scores == files.most(scores)[files.of])
    for index, best in enumerate(leading[np.searchsorted(leading, files.firsts)]):
        document = sources[index].document
        passage = (int(passages.start[best]), int(passages.end[best]))
        if from_properties[index]:
            document = Document(document.text[: body_starts[index]], searchable(document)[: body_starts[index]])
        yield around(document, passage, terms, size), bool(in_prose[index])


def around(
    document: Document, passage: Span, terms: Sequence[QueryTerm], size: int, within: Span | None = None
) -> Span:
    """Return the span of the query's words in a passage, or else its start, with as much around them as fits."""
    part = document.simple[slice(*passage)]
    held = [term for term in terms if term.letters in part]
    found = [(passage[0] + at, passage[0] + at + len(term.letters)) for term in held for at in term.occurrences(part)]
    core = (min(found)[0], max(found)[1]) if found else (passage[0], passage[0])
    # A hit gives the page on which its snippet starts, which must be that of the match.
    room = document.pages_around(core, within or (0, len(document.simple)))
    return _widen(document, core, size, document.boilerplate.written_around(core[0], room))


def _widen(document: Document, core: Span, size: int, within: Span) -> Span:
    """Grow the core to whole sentences, as far as there is room."""
    text = document.text
    simple = document.simple
    start = core[0]
    end = min(core[1], core[0] + size)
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
        if earliest == floor:
            start = min(floor, start)
        elif first_break := SENTENCE_BREAK.search(simple, earliest, start):
            start = first_break.end()
        else:
            start = simple.find(" ", earliest, start) + 1 or earliest
    limit = min(start + size, within[1])
    if (data := simple.find(HIDDEN * 120, end, limit)) >= 0:
        limit = data
    elif limit < within[1]:
        breaks = [found.end() for found in SENTENCE_BREAK.finditer(simple, max(end, limit - size // 8), limit)]
        if breaks:
            limit = breaks[-1]
        elif (space := simple.rfind(" ", max(end, limit - 30), limit)) > 0:
            limit = space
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
