"""Cut an edited note where it was cut before.

Chunks are packed from the start, so one new line at the top of a log would move every later cut, and all of the log
would be embedded again. Cuts that follow from the text alone would need no memory of earlier ones, but would outdate
the stored vectors of every long note.
"""

from __future__ import annotations

from indexer.notes.chunk import CHUNK_BYTES, Chunk, chunks_at, spans_within, weight_of
from indexer.notes.lines import Span
from indexer.notes.parse import Note

_MOST_SEARCHES = 200
"""A search may go through the whole note. After so many, the rest is cut afresh."""
_HEAVIEST = 1.5 * CHUNK_BYTES
_LIGHT = 0.75 * CHUNK_BYTES


def chunk_as_before(note: Note, former_texts: list[str]) -> list[Chunk]:
    """Return the note's chunks, with a cut around each former chunk's text that is still there, away from any edit."""
    spans: list[Span] = []
    position = note.frontmatter.body_start
    for kept in _away_from_edits(note, _found(note, former_texts)):
        spans += spans_within(note, (position, kept[0]))
        spans.append(kept)
        position = kept[1]
    spans += spans_within(note, (position, len(note.prose)))
    return chunks_at(note, spans)


def _found(note: Note, former_texts: list[str]) -> list[Span]:
    """Return where the texts lie in the note's body, in order and without overlap."""
    body_start = note.frontmatter.body_start
    position = body_start
    searches = 0
    found = []
    for text in former_texts:
        start = position
        if not note.text.startswith(text, position):
            searches += 1
            if searches > _MOST_SEARCHES:
                break
            start = note.text.find(text, position)
            if start < 0:
                start = note.text.find(text, body_start)
        if start >= 0:
            position = start + len(text)
            found.append((start, position))
    apart: list[Span] = []
    for span in sorted(found):
        # A span grows heavy when an edit elsewhere uncovers hidden text in it.
        if (not apart or span[0] >= apart[-1][1]) and weight_of(note.prose, span) <= _HEAVIEST:
            apart.append(span)
    return apart


def _away_from_edits(note: Note, spans: list[Span]) -> list[Span]:
    """Leave out the neighbours of new text, and a light span after those, so that many edits leave no scraps."""
    ends = [note.frontmatter.body_start, *(end for _, end in spans)]
    starts = [*(start for start, _ in spans), len(note.prose)]
    loose: set[int] = set()
    for after, gap in enumerate(zip(ends, starts, strict=True)):
        if _has_prose(note, gap):
            loose.update((after - 1, after))
            if after + 1 < len(spans) and weight_of(note.prose, spans[after + 1]) < _LIGHT:
                loose.add(after + 1)
    return [span for number, span in enumerate(spans) if number not in loose]


def _has_prose(note: Note, gap: Span) -> bool:
    return any(character.isalnum() for character in note.prose[gap[0] : gap[1]])
