"""Cursors that neither repeat nor skip a row, and keep a reply within its size."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, TypeVar, cast

from brain.base.cursors import checksum, invalid_cursor, next_page, state_in
from brain.base.envelope import REPLY_BYTES
from brain.base.errors import BrainError, Code, Json
from brain.base.fitting import Room
from brain.base.replies.merging import ListOrder, RowOrder
from brain.framework.rows import Counts, Keys, Paged

_ENVELOPE_BYTES = 2500
_MOST_OFFSET = 2**31
Row = TypeVar("Row")


class _Position(NamedTuple):
    """How far one list or text of a reply has come."""

    offset: int = 0
    checksum: str = ""
    """This stands for all that lies before the offset."""


class Page:
    """A cursor holds how far each list of a reply has come, and a checksum of the rows before that point.

    If those rows are still the same, going on from there is right, whatever else has changed.
    """

    def __init__(self, question: object, limit: int, cursor: str = "", *, merging: bool = False) -> None:
        """With `merging`, the page also tells in `orders` how its rows compare with those of other vaults."""
        self.room = Room(REPLY_BYTES - _ENVELOPE_BYTES)
        self.orders: dict[str, ListOrder] = {}
        self.release_view: Callable[[], None] = lambda: None
        """The page calls this before it makes rows or cuts a text, so that no other call waits for that work."""
        self._question = question
        self._limit = limit
        self._merging = merging
        self._starts = self._read(cursor) if cursor else {}
        self._ends: dict[str, _Position] = {}
        self._has_more = False
        self._lists_with_rows: set[str] = set()

    def _read(self, cursor: str) -> dict[str, _Position]:
        positions = state_in(cursor, self._question)
        # A cursor's checksum is no secret, so a caller can make one up with any content.
        with suppress(ValueError, TypeError, AttributeError, LookupError):
            if all(0 <= position[0] < _MOST_OFFSET for position in positions.values()):
                return {name: _Position(int(offset), str(before)) for name, (offset, before) in positions.items()}
        raise invalid_cursor()

    def fill(self, reply: Json) -> None:
        """Put this page's rows in the place of each list that the reply declares. Its other values take room first."""
        if any(isinstance(value, Paged | Counts) for value in reply.values()):
            self.room.count(reply)
            self._fill_lists(reply)

    def _fill_lists(self, reply: Json) -> None:
        for name, value in list(reply.items()):
            if isinstance(value, Counts):
                reply[name] = dict(self._rows(name, value.rows))
            elif isinstance(value, Paged):
                reply[name] = self._rows(name, value)

    def _rows(self, name: str, declared: Paged[Row]) -> list[Row]:
        items = iter(declared.items)
        limit = declared.limit or self._limit
        earlier = [declared.identity(item) for item in islice(items, self._starts.get(name, _Position()).offset)]
        self.resume(name, lambda _: checksum(earlier))
        coming = list(islice(items, limit + 1))
        keys = declared.keys(coming[:limit]) if self._merging else []
        shown = declared.show(coming[:limit])
        self.release_view()

        rows: list[Row] = []
        for_later_lists = self.room.left * (1 - declared.share)
        for row in shown:
            if not self.room.admits(row, leaving=for_later_lists):
                break
            rows.append(row)

        given = coming[: len(rows)]
        declared.given(given)
        identities = [declared.identity(item) for item in given]
        so_far = earlier + identities
        self.pause(name, len(so_far), checksum(so_far), more=len(given) < len(coming))
        if earlier or coming:
            self._lists_with_rows.add(name)
        if self._merging:
            self.orders[name] = {
                "rows": list(map(_row_order, identities, keys)),
                "is_limited": declared.limit is None,
                "key_is_score": declared.key_is_score,
            }
        return rows

    def text_span(self, text: str, version: str, *, beside: Mapping[str, object]) -> tuple[int, int]:
        """Return the start and end of this page's part of a text, in whole lines where they fit.

        `beside` is the rest of the reply. It takes room first, and its lists are paged at once.
        """
        self.release_view()
        self.room.count(beside)
        self._fill_lists(cast(Json, beside))
        start = self.resume("text", lambda _: version)
        end = self.room.text_end(text, start, len(text))
        self.pause("text", end, version, more=end < len(text))
        return start, end

    def resume(self, name: str, checksum_at: Callable[[int], str]) -> int:
        """Return the offset at which a list goes on. `checksum_at` must give for it what `pause` was given."""
        start = self._starts.get(name, _Position())
        if start.offset and checksum_at(start.offset) != start.checksum:
            message = "The vault or its index has changed since the last page. Start again without `cursor`."
            raise BrainError(Code.CURSOR_STALE, message)
        return start.offset

    def pause(self, name: str, offset: int, checksum_before: str, *, more: bool) -> None:
        self._ends[name] = _Position(offset, checksum_before)
        self._has_more |= more

    def has_rows(self, name: str) -> bool:
        """Whether that list has a row on any page."""
        return name in self._lists_with_rows

    def to_json(self) -> Json:
        if self._starts.keys() - self._ends.keys():
            # The cursor is of other lists, as from another release. A first page must not pass for a later one.
            raise invalid_cursor()
        if self._has_more:
            return next_page(self._question, self._ends)
        return {"has_more": False} if self._ends else {}


def _row_order(identity: object, keys: Keys) -> RowOrder:
    order: RowOrder = {"checksum": checksum(identity), "key": keys.key}
    if keys.by_words:
        order["key_by_words"] = keys.by_words
    return order
