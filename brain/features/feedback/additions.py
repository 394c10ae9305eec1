"""The lines that a caller has added to a note."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from brain.edits.diff import added_lines
from indexer.notes.lines import Lines, with_newlines
from indexer.notes.names import fold
from indexer.notes.parse import Note

_PARTS_OF_LINES = ("new_text", "set")
_TEXT_ARGUMENTS = ("content", "text", *_PARTS_OF_LINES)
_MARKERS = re.compile(r"(?:> ?|[-*+](?: |$))*+(?:\d+[.)] )?")
"""A sign with no space after it is no bullet: -5 is not +5."""
_SHORT_LINE_CHARS = 20
"""A shorter line, such as "None", may stand once under each heading."""


def gist(line: str) -> str:
    """Return a folded line without what does not change its sense: its bullet, its spacing and its full stop."""
    text = " ".join(line.split()).rstrip(".!。 ")
    return _MARKERS.sub("", text, count=1)


def _lines_among(text: str, gists: set[str]) -> list[tuple[int, str]]:
    """Return the number and the gist of each line that has one of those gists."""
    lines = list(enumerate(fold(with_newlines(text)).split("\n"), 1))
    if len(gists) == 1:  # It is the usual case, and a word rules out most lines at little cost.
        word = max(next(iter(gists)).split(), key=len)
        lines = [(number, line) for number, line in lines if word in line]
    return [(number, line_gist) for number, line in lines if (line_gist := gist(line)) in gists]


class Sent:
    """The text in a call's arguments. It tells the caller's lines from a template's, and from links that followed."""

    def __init__(self, arguments: object) -> None:
        self._gists: set[str] = set()
        self._fragments: set[str] = set()
        for name, text in _texts(arguments):
            lines = list(filter(None, map(gist, fold(text).splitlines())))
            self._gists.update(lines)
            if name in _PARTS_OF_LINES:
                self._fragments.update(lines[:1] + lines[-1:])

    def __bool__(self) -> bool:
        return bool(self._gists)

    def wrote(self, line_gist: str) -> bool:
        return line_gist in self._gists or any(fragment in line_gist for fragment in self._fragments)


def _texts(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield each text for a note, after its argument's name. Those of a batch lie within its steps."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(item, name or (key if key in _TEXT_ARGUMENTS else ""))
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, name)
    elif name and isinstance(value, str):
        yield name, value


@dataclass(frozen=True)
class Addition:
    """One note after a change, with the text that it had before. Lines are counted from 1."""

    before: str
    note: Note
    sent: Sent

    @cached_property
    def lines(self) -> list[str]:
        return with_newlines(self.note.text).split("\n")

    def _gist(self, number: int) -> str:
        return gist(fold(self.lines[number - 1]))

    @cached_property
    def changed(self) -> frozenset[int]:
        """The numbers of all the new and changed lines, whoever wrote them."""
        return frozenset(added_lines(self.before, self.note.text))

    @cached_property
    def written(self) -> list[int]:
        """The numbers of those that the caller wrote."""
        return [number for number in sorted(self.changed) if self.sent.wrote(self._gist(number))]

    @cached_property
    def _heading_lines(self) -> list[int]:
        return [self._offsets.at(heading.start) for heading in self.note.headings]

    @cached_property
    def _offsets(self) -> Lines:
        return Lines(self.note.text)

    @cached_property
    def _not_prose(self) -> set[int]:
        note = self.note
        headers = [span for table in note.layout.tables for span in table.frame]
        spans = [(0, note.frontmatter.body_start), *note.code_blocks, *note.html, *headers]
        bounds = (self._offsets.around(span) for span in spans if span[0] < span[1])
        return {*self._heading_lines, *(number for first, last in bounds for number in range(first, last + 1))}

    @cached_property
    def prose(self) -> list[int]:
        """The numbers of the written lines that say something: no code, property, heading or rule."""
        worded = (number for number in self.written if any(map(str.isalpha, self._gist(number))))
        return [number for number in worded if number not in self._not_prose]

    def repeats(self) -> list[tuple[int, int]]:
        """Pair each written line that the note had already with the line that says it too."""
        if not (self.before and self.prose):
            return []
        wanted = {self._gist(number) for number in self.prose}
        earlier: dict[str, list[int]] = {}
        present = _lines_among(self.note.text, wanted)
        for number, line_gist in present:
            if number not in self.changed and number not in self._not_prose:
                earlier.setdefault(line_gist, []).append(number)
        if not earlier:
            return []
        # A line that was only moved is there no more often than it was.
        gained = Counter(line_gist for _, line_gist in present)
        gained.subtract(line_gist for _, line_gist in _lines_among(self.before, wanted))
        added = (number for number in self.prose if gained[self._gist(number)] > 0)
        twins = ((number, self._twin(number, earlier.get(self._gist(number), []))) for number in added)
        return [(number, twin) for number, twin in twins if twin]

    def _twin(self, number: int, others: list[int]) -> int | None:
        """Return the nearest of the other lines, if it is a repetition there."""
        after = bisect_right(others, number)
        nearest = others[max(after - 1, 0) : after + 1]
        if len(self._gist(number)) < _SHORT_LINE_CHARS:
            section = bisect_right(self._heading_lines, number)
            nearest = [other for other in nearest if bisect_right(self._heading_lines, other) == section]
        return next(iter(nearest), None)
