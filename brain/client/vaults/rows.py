"""One list out of each vault's own, in pages that neither repeat nor skip a row."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from brain.base.cursors import checksum
from brain.base.envelope import listed, size_of
from brain.base.errors import BrainError, Code, Json
from brain.client.vaults import order
from brain.client.vaults.asking import ROOM, Asking, combined, found_any, next_cursor

LISTS = {
    **dict.fromkeys(("search_notes", "similar_notes", "search_pages", "search"), "results"),
    **dict.fromkeys(("get_tasks", "find_similar_tasks"), "tasks"),
    **dict.fromkeys(("list_notes", "find_orphans"), "notes"),
    "list_files": "files",
    "find_broken_links": "links",
    "weekly_digest": "topics",
    "list_contexts": "contexts",
    "list_pages": "pages",
}
"""The tools whose rows are merged, and the list that holds them."""
_OPERATORS = ("tags", "path", "file")
_IDENTITY = ("path", "line", "id", "name", "label")


class _Row(NamedTuple):
    key: tuple[float, str]
    list_name: str
    shown: Json


class _Stream:
    """One vault's rows. Its place is the cursor of a page, and how many of that page's rows have been given."""

    def __init__(self, name: str, cursor: str | None = "", given: int = 0, mark: str = "") -> None:
        self.name, self.cursor, self.given, self._mark = name, cursor, given, mark
        self.rows: list[_Row] | None = None
        """None until the vault has answered."""
        self._next: str | None = None

    def fill(self, reply: Json, main: str, keys: order.Keys) -> None:
        data, vault = reply["data"], {"vault": self.name}
        self.rows = [_Row((-math.inf, ""), "folders", vault | {"path": path}) for path in data.get("folders", ())]
        self.rows += [_Row(key, main, vault | row) for key, row in zip(keys(data[main]), data[main], strict=True)]
        self._next = next_cursor(reply)
        if self.given and self.place()[2] != self._mark:
            message = f"The vault {self.name} has changed since the last page. Start again without `cursor`."
            raise BrainError(Code.CURSOR_STALE, message)
        self.advance(0)

    def advance(self, count: int = 1) -> None:
        self.given += count
        if self.given >= len(self.rows or ()):
            self.cursor, self.given, self.rows = self._next, 0, None

    def place(self) -> tuple[str | None, int, str]:
        if self.rows is None or not self.given:
            return self.cursor, self.given, self._mark if self.given else ""
        given = [list(map(row.shown.get, _IDENTITY)) for row in self.rows[: self.given]]
        return self.cursor, self.given, checksum(given)

    @property
    def head(self) -> _Row:
        assert self.rows
        return self.rows[self.given]


def merged_rows(asking: Asking, limit: int, most: int) -> Json:
    """A vault that is away keeps its place, so its rows come on a later page if it is back by then."""
    main, state = LISTS[asking.tool], asking.resume()
    # Every page of a vault has the first call's size, so that a place within one stays the same place.
    size, places = state or (limit, [()] * len(asking.sessions))
    streams = [_Stream(name, *place) for name, place in zip(asking.sessions, places, strict=True)]
    question = {name: value for name, value in asking.arguments.items() if name != "k"} | {"limit": size}

    def fetch(wanted: Iterable[_Stream]) -> dict[str, Json]:
        replies = asking.ask({stream.name: question | {"cursor": stream.cursor or ""} for stream in wanted})
        asking.check()
        return replies

    # A vault that has given all its rows is asked too, as the totals are of all.
    replies = first = fetch(streams)
    data: Json = {name: [] for name in ("folders", main) if any(name in reply["data"] for reply in first.values())}
    for stream in _lacking_an_operator(streams, first):
        stream.cursor = None
        del first[stream.name]
    keys, facts = _order(asking, main, first), combined([reply["data"] for reply in first.values()])
    facts |= _attachments(first)
    room, last = ROOM - size_of(facts), math.inf
    while True:
        for stream in streams:
            if stream.name in replies and stream.cursor is not None:
                stream.fill(replies[stream.name], main, keys)
        live = [stream for stream in streams if stream.cursor is not None and asking.heard[stream.name]["ok"]]
        if not live or len(data[main]) >= min(limit, most):
            break
        empty = [stream for stream in live if stream.rows is None]
        replies = fetch(empty) if empty else {}
        if empty:
            continue
        stream = min(live, key=lambda stream: stream.head.key)
        key, list_name, shown = stream.head
        if (room := room - size_of(shown) - 1) < 0 and any(data.values()):
            break
        if "score" in shown and _is_ranked(asking):
            shown["score"] = last = min(last, round(-key[0], 4))
        data[list_name].append(shown)
        stream.advance()
    page = asking.pause([size, [stream.place() for stream in streams]], more=bool(live))
    return asking.envelope(data | facts, page, found=found_any(first))


def _lacking_an_operator(streams: list[_Stream], replies: dict[str, Json]) -> list[_Stream]:
    """A vault in which `tag:x` fits no file takes it for words. If it fits in another, this one has no match."""
    understood = {name: reply["data"].get("understood", {}) for name, reply in replies.items()}
    read = {name: {(key, one) for key in _OPERATORS for one in own.get(key, ())} for name, own in understood.items()}
    every = set[tuple[str, str]]().union(*read.values())
    return [stream for stream in streams if read.get(stream.name, every) != every]


def _attachments(replies: dict[str, Json]) -> Json:
    """Those that an exact search names beside its rows."""
    parts = {name: reply["data"] for name, reply in replies.items() if "attachments" in reply["data"]}
    rows: list[Json] = [{"vault": name, "path": path} for name, data in parts.items() for path in data["attachments"]]
    total = sum(data.get("attachments_total", len(data["attachments"])) for data in parts.values())
    return listed("attachments", rows, total) if rows else {}


def _is_ranked(asking: Asking) -> bool:
    given = asking.arguments
    return given.get("mode") not in ("exact", "regex") and given.get("sort") in (None, "relevance")


def _order(asking: Asking, main: str, replies: dict[str, Json]) -> order.Keys:
    tool, sort = asking.tool, asking.arguments.get("sort")
    rows = [row for reply in replies.values() for row in reply["data"][main]]
    if sort in ("newest", "oldest", "date"):
        if not all("date" in row for row in rows):
            asking.warnings.append("A hit with no `date` is in order only among those of its own vault.")
        return order.by_number("date", 1 if sort == "oldest" else -1)
    if main == "results" and _is_ranked(asking):
        return order.by_relevance(
            str(asking.arguments.get("query") or ""), [reply["data"] for reply in replies.values()]
        )
    for day in ("due", "scheduled") if tool == "get_tasks" else ():
        if asking.arguments.get(f"{day}_before"):
            return order.by_number(day, 1)
    number = (
        "mtime" if sort == "modified" else {"find_similar_tasks": "similarity", "find_orphans": "isolation"}.get(tool)
    )
    if number:
        return order.by_number(number)
    return order.by_vault if main in ("topics", "contexts", "pages") else order.by_path
