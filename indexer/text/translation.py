"""A query in which some words are replaced by English ones, and the way back to its own offsets."""

from __future__ import annotations

from typing import NamedTuple

from indexer.notes.lines import Span

MOST_OF_A_FORM = 50
"""Each time is compared with all before it, so only so many in one form are read."""


class Piece(NamedTuple):
    """Some words of the query, with their English."""

    span: Span
    english: str
    is_sure: bool = True
    """This tells whether they are a time whatever stands around them."""


class Translation:
    """A query with some of its pieces in English."""

    def __init__(self, query: str, pieces: list[Piece]) -> None:
        self.text = ""
        self._placed: list[tuple[Span, Piece]] = []
        done = 0
        for piece in sorted(pieces):
            self.text += query[done : piece.span[0]]
            done = piece.span[1]
            start = len(self.text)
            # Chinese and Japanese have no spaces to part a time from the words around it.
            before = " " if self.text[-1:].isalpha() else ""
            after = " " if query[done : done + 1].isalnum() else ""
            self.text += before + piece.english + after
            self._placed.append(((start, len(self.text)), piece))
        self.text += query[done:]

    def is_sure(self, span: Span) -> bool:
        """Whether a span of the text holds something that is a time whatever stands around it."""
        return any(piece.is_sure and start < span[1] and span[0] < end for (start, end), piece in self._placed)

    def source(self, span: Span) -> Span:
        """Return where a span of the text lies in the query."""
        return self._source(span[0])[0], self._source(span[1] - 1)[1]

    def _source(self, offset: int) -> Span:
        shift = 0
        for (start, end), piece in self._placed:
            if start <= offset < end:
                return piece.span
            if end <= offset:
                shift = piece.span[1] - end
        return offset + shift, offset + shift + 1
