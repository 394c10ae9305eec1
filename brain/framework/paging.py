"""Cursors that neither repeat nor skip a row, and keep a reply within its size."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TypeVar

from brain.base.cursors import checksum, invalid_cursor, next_page, state_in
from brain.base.envelope import REPLY_BYTES, size_of
from brain.base.errors import BrainError, Code, Json

Item = TypeVar("Item")
Row = TypeVar("Row")
_ENVELOPE_BYTES = 2500


class Page:
    """A cursor holds how far each list of a reply has come, and a checksum of the rows before that point.

    If those rows are still the same, going on from there is right, whatever else has changed.
    """

    def __init__(self, request: object, limit: int, cursor: str = "") -> None:
        self.limit, self.room = limit, REPLY_BYTES - _ENVELOPE_BYTES
        self.has_more = self._gave_rows = self._used = False
        self._request = request
        self._from: dict[str, tuple[int, str]] = self._read(cursor) if cursor else {}
        self._to: dict[str, tuple[int, str]] = {}

    def _read(self, cursor: str) -> dict[str, tuple[int, str]]:
        places = state_in(cursor, self._request)
        with suppress(ValueError, TypeError, AttributeError, LookupError):  # Anyone can work out a seal.
            if all(0 <= place[0] < 2**31 for place in places.values()):
                return {name: (int(offset), str(mark)) for name, (offset, mark) in places.items()}
        raise invalid_cursor()

    def reserve(self, value: Row) -> Row:
        """Count something that is in the reply beside the rows."""
        self.room -= size_of(value)
        return value

    def resume(self, name: str, mark: Callable[[int], str]) -> int:
        """Where a list goes on. `mark` must give for that offset what `pause` was given."""
        self._used = True
        offset, expected = self._from.get(name, (0, ""))
        if offset and mark(offset) != expected:
            message = "The vault or its index has changed since the last page. Start again without `cursor`."
            raise BrainError(Code.CURSOR_STALE, message)
        return offset

    def pause(self, name: str, offset: int, mark: str, *, more: bool) -> None:
        self._to[name] = (offset, mark)
        self.has_more |= more

    def take(
        self,
        name: str,
        items: Iterable[Item],
        show: Callable[[Item], Row],
        key: Callable[[Item], object],
        *,
        limit: int | None = None,
        share: float = 1.0,
    ) -> list[Row]:
        """This page's rows of one list. `key` tells rows apart, as JSON. `share` leaves room for a later list."""
        return self.take_together(name, items, partial(map, show), key, limit=limit, share=share)

    def take_together(
        self,
        name: str,
        items: Iterable[Item],
        show: Callable[[list[Item]], Iterable[Row]],
        key: Callable[[Item], object],
        *,
        limit: int | None = None,
        share: float = 1.0,
    ) -> list[Row]:
        """The same, for rows that are cheaper to make together."""
        rest, limit = iter(items), limit or self.limit
        keys = [key(item) for item in islice(rest, self._from.get(name, (0, ""))[0])]
        self.resume(name, lambda _: checksum(keys))
        coming, floor = list(islice(rest, limit + 1)), self.room * (1 - share)
        rows: list[Row] = []
        for row in show(coming[:limit]):
            size = size_of(row) + 1
            if self._gave_rows and self.room - size < floor:
                break
            rows.append(row)
            self.room, self._gave_rows = self.room - size, True
        keys += map(key, coming[: len(rows)])
        self.pause(name, len(keys), checksum(keys), more=len(rows) < len(coming))
        return rows

    def take_text(self, name: str, text: str, mark: str) -> tuple[int, int]:
        """The start and end of this page's part of a text, in whole lines where they fit. `mark` is its revision."""
        start = self.resume(name, lambda _: mark)
        end = fitting(text, start, len(text), self.room)
        self.room -= size_of(text[start:end])
        self.pause(name, end, mark, more=end < len(text))
        return start, end

    def to_json(self) -> Json:
        if not self.has_more:
            return {"has_more": False} if self._used else {}
        return next_page(self._request, self._to)


def fitting(text: str, start: int, stop: int, room: int) -> int:
    """How far towards `stop` the text fits in `room` bytes of JSON, in whole lines where they fit."""
    end = min(stop, start + max(room, 1000))
    while (size := size_of(text[start:end])) > room and end - start > 100:
        end = start + max((end - start) * room // size - 1, 100)
    return text.rfind("\n", start, end) + 1 or end if end < stop else end
