"""Whether 05-03-2024 is in March or in May shows in how the other notes of its folder write their dates.

Only the folder counts, as access goes by folder: no note that a reader may not see dates one that they may.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from indexer.notes.date_order import NumericDate, Order, shared_order
from indexer.notes.dates import stated_in
from indexer.notes.names import folder_of
from indexer.records import Entry


def misdated(entries: Iterable[Entry]) -> dict[str, Order | None]:
    """Return the paths of the notes that must be read again, each with the order of its date."""
    groups: defaultdict[tuple[str, str], list[tuple[Entry, NumericDate]]] = defaultdict(list)
    for entry in entries:
        if entry.numeric_date and (stated := _read(entry.numeric_date)):
            # 3/27/24 from a web clipper says nothing of the 05-03-2024 that its owner types.
            shape = re.sub(r"\d\d?", "0", entry.numeric_date)
            groups[folder_of(entry.path), shape].append((entry, stated))
    orders: dict[str, Order | None] = {}
    for group in groups.values():
        order = shared_order(stated.readings for _, stated in group)
        for entry, stated in group:
            if stated.day_if_sure(order) != stated.day_if_sure(entry.date_order):
                orders[entry.path] = order
    return orders


@lru_cache(16384)
def _read(written: str) -> NumericDate | None:
    stated = stated_in(written)
    return stated if isinstance(stated, NumericDate) else None
