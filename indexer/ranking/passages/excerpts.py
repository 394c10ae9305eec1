"""Short quotations from a note, to show beside a path."""

from __future__ import annotations

from indexer.notes.lines import Span
from indexer.notes.parse import HIDDEN
from indexer.ranking.passages.snippets import around
from indexer.records import Document

EXCERPT_CHARS = 200


def line_around(document: Document, offset: int) -> str:
    """Return the line that holds an offset or, if the line is long, the words around the offset."""
    text = document.text
    earliest = max(offset - EXCERPT_CHARS, 0)
    latest = min(offset + EXCERPT_CHARS, len(text))
    start = max(earliest, *(text.rfind(line_end, earliest, offset) + 1 for line_end in "\r\n"))
    line_ends = (text.find(line_end, offset, latest) for line_end in "\r\n")
    end = min((found for found in line_ends if found >= 0), default=latest)
    first = max(start, min(offset - EXCERPT_CHARS // 2, end - EXCERPT_CHARS))
    last = min(end, first + EXCERPT_CHARS)
    cut_before = first > 0 and text[first - 1] not in "\r\n"
    cut_after = text[last : last + 1] not in "\r\n"
    if cut_before:
        first = text.find(" ", first, offset) + 1 or first
    if cut_after and (space := text.rfind(" ", max(offset + 1, last - 30), last)) > 0:
        last = space
    before = "…" if cut_before else ""
    after = "…" if cut_after else ""
    return before + text[first:last].strip() + after


def opening(document: Document, within: Span | None = None, size: int = EXCERPT_CHARS) -> str:
    """Return the first prose of a note or of a part of it, below the headings and boilerplate that it starts with."""
    simple = document.simple
    start, end = within or (0, len(simple))
    start = _past_boilerplate(document, start, end)
    for offset, _, _ in document.headings:
        if start <= offset < end:
            below = simple.find("\n", offset, end) + 1
            if simple[start:offset].strip(HIDDEN + " \t\n") or not below or not simple[below:end].strip():
                break
            start = _past_boilerplate(document, below, end)
    first, last = around(document, (start, start), [], size, (start, end))
    return document.text[first:last]


def _past_boilerplate(document: Document, start: int, end: int) -> int:
    """Return where the written text begins, if the span opens with boilerplate and has more than that."""
    for run_start, run_end in document.boilerplate.runs:
        if start < run_end < end and not document.simple[start:run_start].strip(HIDDEN + " \t\n"):
            return run_end
        if run_start >= start:
            break
    return start
