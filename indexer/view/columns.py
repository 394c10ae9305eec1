"""One property across the notes. Each distinct value is read once, and serves every query until a file changes."""

from __future__ import annotations

import json
import threading
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from indexer.notes.values import Condition, Value

Flags = NDArray[np.bool_]
_KEPT_CONDITIONS = 50


class Verdict(NamedTuple):
    holds: bool
    is_unordered: bool


class Verdicts:
    """What recent conditions made of each value. This outlasts a save, so that only new values have to be read."""

    def __init__(self) -> None:
        self._known: LRUCache[Condition, dict[str, Verdict]] = LRUCache(_KEPT_CONDITIONS)
        self._lock = threading.Lock()

    def on(self, condition: Condition, packed_values: Collection[str]) -> Collection[Verdict]:
        """Return the verdict on each of those distinct values, which are JSON."""
        with self._lock:
            known = self._known.get(condition, {})
        verdicts = {packed: known.get(packed) or _verdict(condition, packed) for packed in packed_values}
        with self._lock:
            self._known[condition] = verdicts
        return verdicts.values()


def _verdict(condition: Condition, packed: str) -> Verdict:
    value = Value(json.loads(packed))
    return Verdict(condition.holds(value), bool(condition.bounds and value.texts and condition.cannot_order(value)))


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
        return [Value(each) for each in json.loads(f"[{','.join(self._code_of)}]")]

    def passing(self, condition: Condition) -> Flags:
        """Return a flag for each file whose value meets the condition."""
        return np.array([verdict.holds for verdict in self._verdicts.on(condition, self._code_of)])[self.codes]

    def unordered(self, condition: Condition) -> Flags:
        """Return a flag for each file whose value is not of the kind of the condition's bounds."""
        return np.array([verdict.is_unordered for verdict in self._verdicts.on(condition, self._code_of)])[self.codes]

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
