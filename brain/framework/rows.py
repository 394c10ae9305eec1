"""How a handler declares a list that may not fit in one reply. The gate puts one page of it in its place."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import Any, NamedTuple, TypeVar

from brain.base.replies.merging import SortKey
from indexer.notes.names import fold

Item = TypeVar("Item")
Row = TypeVar("Row")

FIRST: SortKey = (-sys.float_info.max, "")
LAST: SortKey = (sys.float_info.max, "")


def in_path_order(path: str) -> SortKey:
    return 0, fold(path)


def in_date_order(day: date, *, newest_first: bool) -> SortKey:
    return -day.toordinal() if newest_first else day.toordinal(), ""


class Keys(NamedTuple):
    """Where a row stands among those of other vaults. `RowOrder` tells what each key is for."""

    key: SortKey
    by_words: SortKey | None = None


class Paged(list[Row], ABC):
    """It stands for a list in a typed reply, and stays empty.

    The gate pages a reply's lists in their order, once the handler has returned and while its receiver is still open.
    It releases the view before it makes the rows, so they are made from copies.
    """

    key_is_score = False
    """Whether the keys are scores across vaults, negated."""

    def __init__(
        self,
        items: Iterable[Any],
        identity: Callable[[Any], object],
        limit: int | None = None,
        share: float = 1.0,
    ) -> None:
        super().__init__()
        self.items = items
        self.identity = identity
        self.limit = limit
        self.share = share

    @abstractmethod
    def show(self, items: list[Any]) -> Iterable[Row]:
        """Give the rows of one page. The view is released when this returns, before any row is asked for."""

    @abstractmethod
    def keys(self, items: list[Any]) -> list[Keys]:
        """Only a front end that merges several vaults asks for these."""

    def given(self, items: Sequence[Any]) -> None:
        """Learn which items the reply holds."""


class Rows(Paged[Row]):
    """A list with one row for each item."""

    def __init__(
        self,
        items: Iterable[Item],
        show: Callable[[Item], Row],
        *,
        identity: Callable[[Item], object],
        order: Callable[[Item], SortKey] = lambda item: (0, ""),
        limit: int | None = None,
        share: float = 1.0,
        when_given: Callable[[Sequence[Item]], None] = lambda items: None,
    ) -> None:
        """Declare the list of these items, which are in their order already.

        - `identity` tells an item from the others, as JSON. A cursor is stale once those before it have changed.
        - `order` is the key that they are sorted by. Without one, the rows of several vaults go vault by vault.
        - `limit` takes the place of the call's own.
        - `share` is how much of the reply's room they may take, which leaves the rest to a later list.
        - `when_given` learns which items the reply holds. One more may have been shown, and not have fitted.
        """
        super().__init__(items, identity, limit, share)
        self._show: Callable[[Any], Row] = show
        self._order: Callable[[Any], SortKey] = order
        self._when_given: Callable[[Sequence[Any]], None] = when_given

    def show(self, items: list[Any]) -> Iterable[Row]:
        return map(self._show, items)

    def keys(self, items: list[Any]) -> list[Keys]:
        return [Keys(self._order(item)) for item in items]

    def given(self, items: Sequence[Any]) -> None:
        self._when_given(items)


class Counts(dict[str, int]):
    """Like `Rows`, for a reply that has names and their counts as one object."""

    def __init__(self, pairs: Iterable[tuple[str, int]]) -> None:
        super().__init__()
        self.rows = Rows(pairs, lambda pair: pair, identity=lambda pair: pair[0])
