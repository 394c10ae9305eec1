"""Fit a reply into its size. Rows, texts, lists and cells are all measured and cut here."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar, cast

from brain.base.envelope import size_of
from brain.base.errors import Json

Reply = TypeVar("Reply", bound=Mapping[str, object])

_LIST_BYTES = 8000
_CELLS_BYTES = 6000
_WIDEST_CHARACTER = 6
"""JSON writes a control character in so many bytes."""
_LEAST_CHARS = 100
_LEAST_NAME_CHARS = 8


class Room:
    """The bytes that a reply has left."""

    def __init__(self, size: int) -> None:
        self.left = size
        self._has_rows = False

    def count(self, value: object) -> None:
        """Count something that is in the reply whatever its size."""
        self.left -= size_of(value)

    def admits(self, row: object, *, leaving: float = 0) -> bool:
        """Count the row if it fits, `leaving` so many bytes. The first always does, so that pages come to an end."""
        size = size_of(row) + len(",")
        if self._has_rows and self.left - size < leaving:
            return False
        self.left -= size
        self._has_rows = True
        return True

    def excess(self, value: object) -> int:
        """Return by how many bytes the value is too large. It fits if that is not positive."""
        return size_of(value) - self.left

    def text_end(self, text: str, start: int, stop: int) -> int:
        """Return how far towards `stop` the text fits. A little always does, so that pages come to an end."""
        most = min(stop, start + max(self.left, 0))
        end = fitting_end(text, start, most, stop, lambda end: self.excess(text[start:end]))
        return end if end is not None and end > start else min(start + _LEAST_CHARS, stop)


def fitting_end(text: str, start: int, most: int, stop: int, excess: Callable[[int], int]) -> int | None:
    """Find an end, up to `most`, with no `excess` of bytes. Short of `stop`, it ends a line if one fits.

    It is None if not even an empty text fits.
    """
    end = most
    while True:
        if end < stop:
            end = text.rfind("\n", start, end) + 1 or end
        too_many = excess(end)
        if too_many <= 0:
            return end
        if end == start:
            return None
        end = max(end - max(too_many // _WIDEST_CHARACTER, 1), start)


def joined_within(room: Room, texts: Iterable[str]) -> tuple[str, int]:
    """Join as many texts as fit, and count those. If the first is too long, its start is given."""
    pieces: list[str] = []
    for text in texts:
        if room.excess(text) > 0:
            return "".join(pieces) or text[: room.text_end(text, 0, len(text))], len(pieces)
        pieces.append(text)
        room.count(text)
    return "".join(pieces), len(pieces)


def with_lists_cut(reply: Reply, *names: str) -> Reply:
    """Cut the named lists short if they are long. One that is cut gains `NAME_total`, its full length."""
    shortened: Json = dict(reply)
    for name in names:
        rows = shown = shortened.get(name, [])
        while size_of(shown) > _LIST_BYTES:
            shown = shown[: len(shown) * 3 // 4]
        if len(shown) < len(rows):
            shortened[name] = shown
            shortened.setdefault(f"{name}_total", len(rows))
    return cast(Reply, shortened)


def with_cells_cut(cells: Json) -> Json:
    """Cut the longest cells of a row short if they would crowd out other rows. Else return the very same cells."""
    if size_of(cells) <= _CELLS_BYTES:
        return cells
    room = _CELLS_BYTES // len(cells)
    characters = room // _WIDEST_CHARACTER

    def cut_name(name: str) -> str:
        return name if size_of(name) <= room else name[: max(characters, _LEAST_NAME_CHARS)]

    def cut_value(value: object) -> object:
        if size_of(value) <= room:
            return value
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return text[:characters] + "…"

    return {cut_name(name): cut_value(value) for name, value in cells.items()}
