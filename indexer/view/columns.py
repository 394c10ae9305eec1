"""One property across the notes. Each distinct value is read once, and serves every query until a file changes."""

from __future__ import annotations

import re
import threading
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from indexer.base import limits
from indexer.notes.date_order import NumericDate, Order, shared_order
from indexer.notes.frontmatter import texts
from indexer.notes.packed_values import nested_in, pack, unpack
from indexer.notes.values import Condition, Value, numeric_date_in

Flags = NDArray[np.bool_]
_KEPT_CONDITIONS = 50
_MAYBE_NUMERIC_DATE = re.compile(r"(?<![\d-])\d\d?[-/._ ]{1,2}\d\d?[-/._ ]{1,2}\d\d")


class Verdict(NamedTuple):
    holds: bool
    is_unordered: bool


class Verdicts:
    """What recent conditions made of each value. This outlasts a save, so that only new values have to be read."""

    def __init__(self) -> None:
        self._known: LRUCache[tuple[Condition, Order | None], dict[str, Verdict]] = LRUCache(_KEPT_CONDITIONS)
        self._lock = threading.Lock()

    def on(self, condition: Condition, packed_values: Collection[str], order: Order | None) -> Collection[Verdict]:
        """Return the verdict on each of those distinct values, which are JSON."""
        with self._lock:
            known = self._known.get((condition, order), {})
        verdicts = {packed: known.get(packed) or _verdict(condition, packed, order) for packed in packed_values}
        with self._lock:
            self._known[condition, order] = verdicts
        return verdicts.values()


def _verdict(condition: Condition, packed: str, order: Order | None) -> Verdict:
    value = Value(unpack(packed), order)
    return Verdict(condition.holds(value), bool(condition.bounds and value.texts and condition.cannot_order(value)))


def nested_column(outer: dict[int, str], path: str) -> dict[int, str]:
    """Return what a folded path of names, such as `author.name`, leads to within each value of a property."""
    names = [name.strip() for name in path.split(".", limits.YAML_DEPTH)]

    @cache
    def within(packed: str) -> str:
        found = nested_in(unpack(packed), names)
        return pack(found[0] if len(found) == 1 else found) if found else ""

    return {doc_id: within(packed) for doc_id, packed in outer.items() if "{" in packed and within(packed)}


class Column:
    """A column is a copy, which outlasts its view. It reads the values when they are first needed."""

    def __init__(self, packed: dict[int, str], size: int, verdicts: Verdicts) -> None:
        """`packed` has the values as JSON by the notes' ids, which are below `size`."""
        self._code_of = {text: code for code, text in enumerate(dict.fromkeys(["null", *packed.values()]))}
        self.codes = np.zeros(size, np.int64)
        """This has each file's place in `values`, where the first stands for no value."""
        self.codes[list(packed)] = [self._code_of[text] for text in packed.values()]
        self.is_known = bool(packed)
        self._ranks: dict[bool, list[int]] = {}
        self._verdicts = verdicts

    @cached_property
    def values(self) -> list[Value]:
        return [Value(each, self._order) for each in unpack(f"[{','.join(self._code_of)}]")]

    @cached_property
    def _numeric_dates(self) -> dict[int, list[NumericDate]]:
        """The dates whose parts could stand in several orders, by the code of the value that holds them."""
        likely = ((packed, code) for packed, code in self._code_of.items() if _MAYBE_NUMERIC_DATE.search(packed))
        return {code: list(filter(None, map(numeric_date_in, texts(unpack(packed))))) for packed, code in likely}

    @cached_property
    def _order(self) -> Order | None:
        """Whether 05-03-2024 is in March or in May shows in the property's other values."""
        return shared_order(date.readings for dates in self._numeric_dates.values() for date in dates)

    def ambiguous(self) -> Flags:
        """Return a flag for each file with a date whose parts could be swapped, which is compared as text."""
        dated = {} if self._order else self._numeric_dates
        return np.isin(self.codes, [code for code, dates in dated.items() if not all(date.usual for date in dates)])

    def _verdicts_on(self, condition: Condition) -> Collection[Verdict]:
        return self._verdicts.on(condition, self._code_of, self._order if condition.is_about_days else None)

    def passing(self, condition: Condition) -> Flags:
        """Return a flag for each file whose value meets the condition."""
        return np.array([verdict.holds for verdict in self._verdicts_on(condition)])[self.codes]

    def unordered(self, condition: Condition) -> Flags:
        """Return a flag for each file whose value is not of the kind of the condition's bounds."""
        return np.array([verdict.is_unordered for verdict in self._verdicts_on(condition)])[self.codes]

    def counted(self, flags: Flags) -> Iterator[tuple[Value, int]]:
        """Yield each value, with the number of the flagged files that have it."""
        counts = np.bincount(self.codes[flags]).tolist()
        for value, count in zip(self.values, counts, strict=False):
            if count and value.texts:
                yield value, count

    def ranks(self, *, descending: bool) -> list[int]:
        """Rank the files by their values' first items: numbers, then dates, then text, then files without a value."""
        if descending not in self._ranks:
            keys = sorted({value.ordered[0] for value in self.values if value.texts}, reverse=descending)
            place = {key: rank for rank, key in enumerate(sorted(keys, key=lambda key: key.kind))}
            places = [place[value.ordered[0]] if value.texts else len(place) for value in self.values]
            self._ranks[descending] = np.array(places)[self.codes].tolist()
        return self._ranks[descending]
