"""Line numbers, counted from 1, under LF, CRLF and CR alike."""

from __future__ import annotations

import re
from bisect import bisect_right

Span = tuple[int, int]
"""A range of characters, its end excluded."""

_LONE_CR = re.compile(r"\r(?!\n)")


def with_newlines(text: str) -> str:
    """Return the text at the same length, with every line ending in a bare LF. The CR of a CRLF becomes a space."""
    return _LONE_CR.sub("\n", text).replace("\r", " ") if "\r" in text else text


def line_start(flat: str, offset: int) -> int:
    """Return where the offset's line starts. The lines of `flat` must end in LF."""
    return flat.rfind("\n", 0, offset) + 1


def end_of_line(flat: str, offset: int) -> int:
    """Return where the offset's line ends, before its LF."""
    found = flat.find("\n", offset)
    return found if found >= 0 else len(flat)


def next_line(flat: str, offset: int) -> int:
    """Return where the line after the offset's starts. The lines of `flat` must end in LF."""
    return flat.find("\n", offset) + 1 or len(flat)


def without_line_ends(flat: str, blocks: list[Span]) -> list[Span]:
    """Leave out each block's last line end, so that a tag or a definition may start the line after a blanked block."""
    return [(start, end - 1 if flat.endswith("\n", start, end) else end) for start, end in blocks]


def blank(text: str, spans: list[Span], filler: str = " ") -> str:
    """Overwrite `spans`, so that nothing in them matches and no offset moves."""
    pieces = []
    done = 0
    for start, end in sorted(spans):
        if end > done:
            if start > done:
                pieces.append(text[done:start])
                done = start
            pieces.append(filler * (end - done))
            done = end
    return "".join([*pieces, text[done:]])


class Lines:
    """Converts between offsets and line numbers in one text."""

    def __init__(self, text: str) -> None:
        self._length = len(text)
        self._starts = [0, *map(re.Match.end, re.finditer("\n", with_newlines(text)))]
        if len(self._starts) > 1 and self._starts[-1] == len(text):
            self._starts.pop()

    def __len__(self) -> int:
        return len(self._starts)

    def at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def around(self, span: Span) -> tuple[int, int]:
        """Return the first and last line that a span touches."""
        return self.at(span[0]), self.at(max(span[0], span[1] - 1))

    def span(self, first: int, last: int) -> Span:
        """Return the span from the start of the first line to the end of the last, with its line end."""
        return self._starts[first - 1], self._starts[last] if last < len(self._starts) else self._length
