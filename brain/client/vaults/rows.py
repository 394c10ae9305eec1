"""One list out of each vault's own, in pages that neither repeat nor skip a row.

Each engine gives its rows' sort keys. A vault's own order is always kept.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from brain.base.cursors import checksum
from brain.base.errors import BrainError, Code, Json
from brain.base.fitting import Room, with_lists_cut
from brain.base.replies.calls import SEARCH_NOTES
from brain.base.replies.merging import ListOrder, RowOrder, SortKey
from brain.client.vaults.asking import ROOM, Asking, combined, found_any, next_cursor


class _Row(NamedTuple):
    list_name: str
    list_order: ListOrder
    checksum: str
    key: SortKey
    shown: Json


def orders_in(envelope: Json) -> dict[str, ListOrder]:
    """Return the order of each list in a reply that was asked for with `merging`."""
    orders: dict[str, ListOrder] = envelope["orders"]
    return orders


def goes_by_words(envelopes: Iterable[Json]) -> bool:
    """Whether some hit was ranked without vectors. Then words are all that compares."""
    lists = [order for envelope in envelopes for order in orders_in(envelope).values()]
    return any("key_by_words" not in row for order in lists for row in order["rows"])


def key_of(row: RowOrder, *, by_words: bool) -> SortKey:
    number, text = row.get("key_by_words", row["key"]) if by_words else row["key"]
    return number, text


class _Stream:
    """One vault's rows. Its position is the cursor of a page, and how many of that page's rows have been given."""

    def __init__(self, name: str, cursor: str | None = "", given: int = 0, given_checksum: str = "") -> None:
        self.name = name
        self.cursor = cursor
        """It is None once the vault has given all its rows."""
        self.rows: list[_Row] | None = None
        """It is None until the vault has answered."""
        self._given = given
        self._given_checksum = given_checksum
        self._next_cursor: str | None = None

    def fill(self, envelope: Json, *, by_words: bool) -> None:
        self.rows = [
            _Row(name, order, row["checksum"], key_of(row, by_words=by_words), self._named(shown))
            for name, order in orders_in(envelope).items()
            for row, shown in zip(order["rows"], envelope["data"][name], strict=True)
        ]
        self._next_cursor = next_cursor(envelope)
        if self._given and self._checksum() != self._given_checksum:
            message = f"The vault {self.name} has changed since the last page. Start again without `cursor`."
            raise BrainError(Code.CURSOR_STALE, message)
        self.advance(0)

    def _named(self, row: Json | str) -> Json:
        """A row that is only a path becomes an object, so that it can name its vault."""
        return {"vault": self.name} | ({"path": row} if isinstance(row, str) else row)

    def advance(self, count: int = 1) -> None:
        self._given += count
        if self._given >= len(self.rows or ()):
            self.cursor = self._next_cursor
            self._given = 0
            self.rows = None

    def position(self) -> tuple[str | None, int, str]:
        return self.cursor, self._given, self._checksum() if self._given else ""

    def _checksum(self) -> str:
        if self.rows is None:
            return self._given_checksum
        return checksum([row.checksum for row in self.rows[: self._given]])

    @property
    def head(self) -> _Row:
        assert self.rows
        return self.rows[self._given]


def merged_rows(asking: Asking, limit: int, most: int) -> Json:
    """A vault that is away keeps its position, so its rows come on a later page if it is back by then."""
    # Every page of a vault has the first call's size, so that a position within one stays the same.
    first_page = (limit, [()] * len(asking.sessions))
    page_size, positions = asking.resume() or first_page
    streams = [_Stream(name, *position) for name, position in zip(asking.sessions, positions, strict=True)]
    question = {name: value for name, value in asking.arguments.items() if name != "k"} | {"limit": page_size}

    def fetch(wanted: Iterable[_Stream]) -> dict[str, Json]:
        arguments = {stream.name: question | {"cursor": stream.cursor or ""} for stream in wanted}
        envelopes = asking.ask(arguments, merging=True)
        asking.check()
        return envelopes

    def fill(envelopes: Mapping[str, Json]) -> None:
        for stream in streams:
            if stream.name in envelopes and stream.cursor is not None:
                stream.fill(envelopes[stream.name], by_words=by_words)

    def with_more() -> list[_Stream]:
        return [stream for stream in streams if stream.cursor is not None and asking.heard[stream.name]["ok"]]

    # A vault that has given all its rows is asked too, as the totals are of all.
    first = fetch(streams)
    lists: dict[str, list[Json]] = {name: [] for envelope in first.values() for name in orders_in(envelope)}
    for stream in _lacking_an_operator(streams, first):
        stream.cursor = None
        del first[stream.name]
    by_words = goes_by_words(first.values())
    fill(first)
    facts = combined([envelope["data"] for envelope in first.values()]) | _attachments(first)
    room = Room(ROOM)
    room.count(facts)

    wanted = min(limit, most)
    score = math.inf
    while wanted and (live := with_more()):
        if empty := [stream for stream in live if stream.rows is None]:
            fill(fetch(empty))
            continue
        stream = min(live, key=lambda stream: stream.head.key)
        row = stream.head
        if not room.admits(row.shown):
            break
        if row.list_order["key_is_score"]:
            # Scores must fall, though a vault's own order may put a weaker hit first.
            score = min(score, round(-row.key[0], 4))
            row.shown["score"] = score
        if row.list_order["is_limited"]:
            wanted -= 1
        lists[row.list_name].append(row.shown)
        stream.advance()
    page = asking.pause([page_size, [stream.position() for stream in streams]], more=bool(with_more()))
    return asking.envelope(lists | facts, page, found=found_any(first))


def _lacking_an_operator(streams: list[_Stream], envelopes: dict[str, Json]) -> list[_Stream]:
    """A vault in which `tag:x` fits no file takes it for words. If it fits in another, this one has no match."""
    read = {name: _operators(envelope) for name, envelope in envelopes.items()}
    every = set[tuple[str, str]]().union(*read.values())
    return [stream for stream in streams if read.get(stream.name, every) != every]


def _operators(envelope: Json) -> set[tuple[str, str]]:
    understood = SEARCH_NOTES.data(envelope).get("understood", {})
    values = {"tag": understood.get("tags"), "path": understood.get("path"), "file": understood.get("file")}
    return {(operator, value) for operator, given in values.items() for value in given or ()}


def _attachments(envelopes: dict[str, Json]) -> Json:
    """Join the attachments that an exact search names beside its rows."""
    rows: list[Json] = []
    total = 0
    for name, envelope in envelopes.items():
        data = SEARCH_NOTES.data(envelope)
        paths = data.get("attachments", [])
        rows += [{"vault": name, "path": path} for path in paths]
        total += data.get("attachments_total", len(paths))
    joined: Json = {"attachments": rows} if rows else {}
    if total > len(rows):
        joined["attachments_total"] = total
    return with_lists_cut(joined, "attachments")
