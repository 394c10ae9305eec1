"""Split a note where its subject changes."""

from __future__ import annotations

import re
from itertools import pairwise
from math import floor
from statistics import fmean
from typing import NamedTuple

import numpy as np

from indexer.embedding.base import Vectors
from indexer.notes.chunk import readable
from indexer.notes.lines import Span, blank, next_line
from indexer.notes.parse import HIDDEN
from indexer.ranking.weights import WEIGHTS
from indexer.records import Document
from indexer.view.model import Model

_SHORT_NOTE_CHARS = 1200
_SHORT_PARAGRAPH_CHARS = 40
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n\s*")


class Topic(NamedTuple):
    span: Span
    typical: Span
    """This piece of it is most like the others."""


def outline(
    model: Model, title: str, document: Document, chunks: Vectors, threshold: float | None
) -> tuple[list[Topic], float]:
    """Return the topics, and the threshold that gave them. This may embed, so no view may be open."""
    spans = document.spans
    vectors = chunks
    # The index holds a short note in one or two pieces, too few to tell its subjects apart.
    is_short = spans and spans[-1][1] - spans[0][0] <= _SHORT_NOTE_CHARS
    if is_short and len(finer := _paragraphs(document)) > len(chunks):
        spans = finer
        text = blank(document.text, document.boilerplate.spans)
        vectors = model.embed_passages([readable(text[slice(*span)]) or title for span in finer])
    if threshold is None:
        threshold = _own_threshold(model, vectors)
    if not document.text.strip():
        return [], threshold
    topics = []
    for first, end in pairwise([*_starts(model, vectors, threshold), len(spans)]):
        members = vectors[first:end]
        typical = spans[first + int((members @ members.sum(axis=0)).round(4).argmax())]
        topics.append(Topic((spans[first][0], spans[end - 1][1]), typical))
    return topics, threshold


def _paragraphs(document: Document) -> list[Span]:
    """A heading, or a very short paragraph, goes with what follows it."""
    text = document.text
    start = document.spans[0][0]
    end = document.spans[-1][1]
    headings = {offset for offset, _, _ in document.headings}
    written = document.written
    cuts = [start]
    for cut in sorted(headings | {found.end() for found in _PARAGRAPH_BREAK.finditer(text, start, end)}):
        below = max((offset for offset in headings if cuts[-1] <= offset < cut), default=None)
        prose = written[cuts[-1] : cut] if below is None else written[next_line(document.simple, below) : cut]
        least_chars = 1 if cut in headings else _SHORT_PARAGRAPH_CHARS
        if cut < end and len(prose.strip(HIDDEN + " \t\n")) >= least_chars:
            cuts.append(cut)
    if len(cuts) > 1 and not written[cuts[-1] : end].strip(HIDDEN + " \t\n"):
        cuts.pop()
    return list(pairwise([*cuts, end]))


def _own_threshold(model: Model, vectors: Vectors) -> float:
    """How alike neighbouring pieces are depends on their length and the model, so the note's own mean decides."""
    steps = [model.similarity(float(one @ other)) for one, other in pairwise(vectors)]
    least, most = WEIGHTS.topics.outline_thresholds
    return min(max(floor(100 * fmean(steps or [0])) / 100, least), most)


def _starts(model: Model, vectors: Vectors, threshold: float) -> list[int]:
    """A piece starts a topic if it is like neither of the two before it, so that one aside does not end one."""
    starts = [0]
    for row in range(1, len(vectors)):
        before = vectors[max(starts[-1], row - 2) : row]
        if model.similarity(float(np.max(before @ vectors[row]))) < threshold:
            starts.append(row)
    return starts
