"""The arguments of an `edit_note` that makes one small change, alone or in a batch with the others of its note."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from brain.base.replies.links import Fix
from brain.edits.locked import is_locked
from brain.edits.text import Edit
from indexer.formats.table import is_writable
from indexer.notes.lines import Lines, Span, with_newlines

_MOST_CHARS = 1000
_MOST_CONTEXT = 60
_MOST_REPEATS = 20


class Fixer:
    """It writes the fixes of one note."""

    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self._text = text
        self._lines = Lines(text)
        self._flat = with_newlines(text)

    @cached_property
    def _is_editable(self) -> bool:
        return is_writable(self._path) and not is_locked(self._text)

    def fix(self, edit: Edit, others: Sequence[Span] = ()) -> Fix | None:
        """Quote enough around the edit to tell its place, but nothing of the `others`, which other fixes may change.

        Of several equal ones on a line, the first fix makes them all.
        """
        (start, end), new = edit
        old = self._text[start:end]
        if not self._is_editable or len(old) + len(new) > _MOST_CHARS or "\n" in self._flat[start:end]:
            return None
        line = self._lines.at(start)
        first, last = self._lines.span(line, line)
        fix: Fix = {"path": self._path, "line": line, "old_text": old, "new_text": new}
        places = self._places(old, (first, last))
        if places == [start]:
            return fix
        if len(places) <= _MOST_REPEATS and all((at, at + len(old)) in others for at in places):
            return {**fix, "replace_all": True} if start == places[0] else None
        last = first + len(self._text[first:last].rstrip("\r\n"))
        earliest = max([first, *(stop for _, stop in others if stop <= start)])
        latest = min([last, *(begin for begin, _ in others if begin >= end)])
        for reach in range(1, _MOST_CONTEXT):
            before = self._text[max(start - reach, earliest) : start]
            after = self._text[end : min(end + reach, latest)]
            if len(self._places(before + old + after, (first, last))) == 1:
                return {**fix, "old_text": before + old + after, "new_text": before + new + after}
        return None

    def _places(self, text: str, within: Span) -> list[int]:
        places: list[int] = []
        at = self._text.find(text, *within)
        while at >= 0 and len(places) <= _MOST_REPEATS:
            places.append(at)
            at = self._text.find(text, at + 1, within[1])
        return places
