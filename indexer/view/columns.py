"""One property across the notes. Each distinct value is read once, and serves every query until a file changes."""

from __future__ import annotations

import json
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from indexer.notes.values import Condition, Value

Flags = NDArray[np.bool_]


class Column:
    def __init__(self, packed: dict[int, str], size: int) -> None:
        """`packed` has the values as JSON by the notes' ids, which are below `size`."""
        codes = {text: code for code, text in enumerate(dict.fromkeys(["null", *packed.values()]))}
        self.values = [Value(each) for each in json.loads(f"[{','.join(codes)}]")]
        self.codes = np.zeros(size, np.int64)
        """This has each file's place in `values`, where the first stands for no value."""
        self.codes[list(packed)] = [codes[text] for text in packed.values()]
        self.is_known = bool(packed)
        self._ranks: dict[bool, list[int]] = {}

    def passing(self, condition: Condition) -> Flags:
        return np.array([condition.holds(value) for value in self.values])[self.codes]

    def counted(self, flags: Flags) -> Iterator[tuple[Value, int]]:
        """Yield each value, with the number of the flagged files that have it."""
        counts = np.bincount(self.codes[flags]).tolist()
        return ((value, count) for value, count in zip(self.values, counts, strict=False) if count and value.texts)

    def ranks(self, *, descending: bool) -> list[int]:
        """Rank the files by their values' first items: numbers, then dates, then text, then files without a value."""
        if descending not in self._ranks:
            keys = sorted({value.ordered[0] for value in self.values if value.texts}, reverse=descending)
            place = {key: rank for rank, key in enumerate(sorted(keys, key=lambda key: key.kind))}
            places = [place[value.ordered[0]] if value.texts else len(place) for value in self.values]
            self._ranks[descending] = np.array(places)[self.codes].tolist()
        return self._ranks[descending]
