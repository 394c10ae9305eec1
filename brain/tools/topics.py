"""The topics of one note, and those of the notes that changed lately."""

import re
from collections import Counter
from datetime import datetime
from itertools import pairwise
from math import floor
from statistics import fmean
from typing import Annotated

import numpy as np
from pydantic import Field

from brain.base.errors import BrainError, Code, Json
from brain.toolkit.arguments import Folders, NotePath, Share, read_moment
from brain.toolkit.excerpts import opening
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from brain.tools.reading import text_of
from indexer.embedding.base import Vectors
from indexer.filters import Filters
from indexer.notes.chunk import readable
from indexer.notes.lines import Lines, Span
from indexer.notes.parse import HIDDEN
from indexer.ranking.topics import cluster
from indexer.records import Document, Entry
from indexer.stores.stores import VectorIndex

DIGEST_THRESHOLD = 0.3
OUTLINE_THRESHOLDS = (0.25, 0.65)
"""The least and the most that a note's own threshold may be."""
_SHORT_NOTE_CHARS, _SHORT_PARAGRAPH_CHARS = 1200, 40
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n\s*")
_TOPIC_PATHS, _TOPIC_TAGS = 25, 5
_EARLIEST = datetime(1970, 1, 3)
"""Windows has no timestamp for an earlier day."""


@tool(limit=(50, 200))
def semantic_outline(
    vault: Reader,
    path: NotePath,
    threshold: Annotated[Share | None, Field(description="Higher gives more topics; by default fits the note")] = None,
) -> Json:
    """Split a note where its subject changes, with or without headings. Use it to choose lines of a long note."""
    note = vault.note(path)
    space, document = vault.space(), text_of(vault, note)
    spans, vectors = _passages(space, note, document)
    lines = Lines(document.text)
    if threshold is None:
        threshold = _own_threshold(space, vectors)

    def row(rows: tuple[int, int]) -> Json:
        members = vectors[rows[0] : rows[1]]
        typical = spans[rows[0] + int((members @ members.sum(axis=0)).round(4).argmax())]
        start, end = spans[rows[0]][0], spans[rows[1] - 1][1]
        text = document.text[start:end]
        start += len(text) - len(text.lstrip())
        first, last = lines.around((start, start + len(text.strip())))
        shown = {"heading": document.heading_at(start), "representative": opening(document, typical)}
        return shown | {"line_start": first, "line_end": last}

    topics = pairwise([*_topic_starts(space, vectors, threshold), len(spans)]) if document.text.strip() else ()
    about = vault.page.reserve({"path": note.path, "threshold": threshold})
    return about | {"topics": vault.page.take("topics", topics, row, lambda rows: (note.revision, *rows))}


def _passages(space: VectorIndex, note: Entry, document: Document) -> tuple[list[Span], Vectors]:
    vectors = space.chunks.vectors(note.id)
    if note.id in space.chunks.incomplete:
        message = "This note has no vectors yet. Try again shortly, or use read_note."
        raise BrainError(Code.PROVIDER_UNAVAILABLE, message)
    # The index holds a short note in one or two pieces, too few to tell its subjects apart.
    if document.spans and document.spans[-1][1] - document.spans[0][0] <= _SHORT_NOTE_CHARS:
        spans = _paragraphs(document)
        if len(spans) > len(vectors):
            texts = [readable(document.text[start:end]) or note.title for start, end in spans]
            return spans, space.embedder.embed_passages(texts)
    return document.spans, vectors


def _paragraphs(document: Document) -> list[Span]:
    """A heading, or a very short paragraph, goes with what follows it."""
    text, (start, _), (_, end) = document.text, document.spans[0], document.spans[-1]
    headings = {offset for offset, _, _ in document.headings}
    cuts = [start]
    for cut in sorted(headings | {found.end() for found in _PARAGRAPH_BREAK.finditer(text, start, end)}):
        below = max((offset for offset in headings if cuts[-1] <= offset < cut), default=None)
        prose = document.simple[cuts[-1] : cut] if below is None else document.simple[below:cut].partition("\n")[2]
        if cut < end and len(prose.strip(HIDDEN + " \t\n")) >= (1 if cut in headings else _SHORT_PARAGRAPH_CHARS):
            cuts.append(cut)
    return list(pairwise([*cuts, end]))


def _own_threshold(space: VectorIndex, vectors: Vectors) -> float:
    """How alike neighbouring passages are depends on their length and the model, so the note's own mean decides."""
    steps = [space.similarity(float(one @ other)) for one, other in pairwise(vectors)]
    least, most = OUTLINE_THRESHOLDS
    return min(max(floor(100 * fmean(steps or [0])) / 100, least), most)


def _topic_starts(space: VectorIndex, vectors: Vectors, threshold: float) -> list[int]:
    """A passage starts a topic if it is like neither of the two before it, so that one aside does not end one."""
    starts = [0]
    for row in range(1, len(vectors)):
        before = vectors[max(starts[-1], row - 2) : row]
        if space.similarity(float(np.max(before @ vectors[row]))) < threshold:
            starts.append(row)
    return starts


@tool(limit=(20, 100))
def weekly_digest(
    vault: Reader,
    since: Annotated[str, Field(description="Last changed: ISO date or 7d")] = "7d",
    threshold: Annotated[Share, Field(description="Higher gives smaller topics")] = DIGEST_THRESHOLD,
    scope: Folders = (),
) -> Json:
    """Group the notes that changed lately by topic, the largest first. A large topic's later rows are `continued`."""
    start_ns = max(read_moment("since", since), _EARLIEST).timestamp() * 1e9
    space, view = vault.space(), vault.view.where(Filters(scope))
    recent = [note for note in view.notes if note.stamp.mtime_ns >= start_ns]
    # Within one view, a later start only drops notes, so their number tells which they are.
    groups = view.remember(("topics", len(recent), threshold), lambda: cluster(space, recent, threshold), vectors=True)
    parts = [(start, group) for group in groups for start in range(0, len(group), _TOPIC_PATHS)]
    parts.sort(key=lambda part: (part[0], -len(part[1]), -part[1][0].mtime, part[1][0].path))

    def paths(part: tuple[int, list[Entry]]) -> list[str]:
        return [note.path for note in part[1][part[0] : part[0] + _TOPIC_PATHS]]

    def row(part: tuple[int, list[Entry]]) -> Json:
        start, group = part
        tags = Counter(tag for note in group for tag in note.tags).most_common(_TOPIC_TAGS)
        return {
            "label": group[0].title,
            "notes": len(group),
            "tags": [tag for tag, count in tags if 2 * count > len(group)],
            "paths": paths(part),
            "representative": opening(view.document(group[0])),
        } | ({"continued": True} if start else {})

    if not recent:
        vault.found_nothing()
    return {"topics": vault.page.take("topics", parts, row, paths), "total_notes": len(recent)}
