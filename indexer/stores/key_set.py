"""A set of vectors' keys that takes 8 bytes for each, where Python's own takes about 90."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set
from typing import Any

import numpy as np

from indexer.stores.vector_table import Keys


class KeySet(Set[int]):
    """One thread changes it, and any may read it. Its operators give plain sets."""

    def __init__(self) -> None:
        self.array: Keys = np.zeros(0, np.int64)
        """Each key is here once, in rising order. A change makes a new array."""

    def __contains__(self, key: object) -> bool:
        array = self.array
        return isinstance(key, int) and key in array[array.searchsorted(key) :][:1].tolist()

    def __iter__(self) -> Iterator[int]:
        yield from self.array.tolist()

    def __len__(self) -> int:
        return len(self.array)

    @classmethod
    def _from_iterable(cls, keys: Iterable[Any]) -> set[Any]:
        return set(keys)

    def among(self, keys: Keys) -> set[int]:
        """Return those of the keys that are in the set. For many, this is far quicker than `&`."""
        return set(np.intersect1d(self.array, keys).tolist())

    def add(self, keys: Keys) -> None:
        keys = np.unique(keys)
        places = self.array.searchsorted(keys)
        is_new = places == self.array.searchsorted(keys, "right")
        self.array = np.insert(self.array, places[is_new], keys[is_new])

    def remove(self, keys: list[int]) -> None:
        self.array = self.array[~np.isin(self.array, keys)]
