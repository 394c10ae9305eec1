"""The vectors in memory, where one exact product beats any index.

A file's rows lie side by side, in a row range. Methods that take `ranges` take the positions of such ranges.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from indexer.embedding.base import Vectors
from indexer.embedding.long_texts import unit
from indexer.notes.opening import opening_key
from indexer.stores import mapped

Ids = NDArray[np.int64]
_Item = TypeVar("_Item", bound=np.generic)
# Means are kept as 16-bit integers, which numpy widens ten times as fast as 16-bit floats.
_SCALE = 32_000
_AT_ONCE = 512
_OPENING_ROWS = 2
_NO_RANGE = -1
NARROW_FROM = 100_000
"""Past this many rows, an index picks the few to compare. Rows are then 16-bit integers too, and on disk."""


class Closeness(NamedTuple):
    """How near a query some files are, in arrays of one length."""

    ids: Ids
    best: Vectors
    """The cosine of each file's nearest row."""


class Matrix:
    """A changed file gets new rows at the end, and its old ones are swept up later. A row yet to come is zero.

    Until a file's first row comes, the vector of its opening may lie there, and counts in every comparison.
    """

    def __init__(self, dimensions: int, capacity: int = 0, folder: Path | None = None, *, narrow: bool = False) -> None:
        """Narrow rows lie in the `folder`. With `narrow`, rows are so however few they are."""
        self._folder = folder
        shape = (capacity + capacity // 8 + 64, dimensions)
        narrow = narrow or capacity > NARROW_FROM
        self._vectors: NDArray[Any] = mapped.zeros(shape, folder) if narrow else np.zeros(shape, np.float32)
        self._keys = np.zeros(len(self._vectors), np.int64)
        self._filled = np.zeros(len(self._vectors), np.bool_)
        self._used = 0
        self.rows = 0
        # For each row range: its file or -1, its first row, its size, and the length of its vectors' sum.
        self._owners = np.zeros(64, np.int64)
        self._starts = np.zeros(64, np.int64)
        self._sizes = np.zeros(64, np.int64)
        self._lengths = np.ones(64, np.float32)
        # A range of one row is its own mean. Any other has a place among the means.
        self._means = np.zeros((64, dimensions), np.int16)
        self._mean_at = np.zeros(64, np.int64)
        self._means_used = 0
        self._range_count = 0
        self._range_by_id = np.full(64, _NO_RANGE, np.int64)
        self.incomplete: set[int] = set()
        self.blank: set[int] = set()
        """The files with no vector at all, not even their opening's."""
        self.opened: set[int] = set()
        """The files whose first row holds the vector of their opening."""

    def _range_of(self, doc_id: int) -> int:
        return self._range_by_id.item(doc_id) if 0 <= doc_id < len(self._range_by_id) else _NO_RANGE

    def _rows(self, doc_id: int) -> slice:
        row_range = self._range_of(doc_id)
        if row_range == _NO_RANGE:
            return slice(0, 0)
        return slice(self._starts[row_range], self._starts[row_range] + self._sizes[row_range])

    def vectors(self, doc_id: int) -> Vectors:
        rows = self._rows(doc_id)
        vectors = self._read(rows)
        self._release()
        return vectors * self._filled[rows, None] if doc_id in self.opened else vectors

    @property
    def _narrow(self) -> bool:
        return bool(self._vectors.dtype == np.int16)

    def _read(self, rows: Ids | slice) -> Vectors:
        return _widened(self._vectors[rows]) if self._narrow else self._vectors[rows]

    def _release(self) -> None:
        mapped.release(self._vectors)
        mapped.release(self._means)

    def _grown_table(self, table: NDArray[Any], needed: int) -> NDArray[Any]:
        if not self._narrow:
            return _grown(table, needed)
        larger = mapped.zeros((needed + needed // 2, table.shape[1]), self._folder)
        larger[: len(table)] = table
        mapped.release(larger)
        return larger

    def mean(self, doc_id: int) -> Vectors:
        """Return a file's unit mean vector, or zeros."""
        total: Vectors = self._read(self._rows(doc_id)).sum(axis=0)
        total /= self._lengths[max(self._range_of(doc_id), 0)]
        return total

    def means(self, doc_ids: list[int]) -> Vectors:
        """Return the files' mean vectors, to four digits. This is far quicker than summing their rows."""
        return self._means_of(self.ranges_of(doc_ids))

    def _means_of(self, ranges: Ids) -> Vectors:
        means = self._read(self._starts[ranges])
        several = self._sizes[ranges] > 1
        means[several] = _widened(self._means[self._mean_at[ranges[several]]])
        self._release()
        return means

    def total(self, ranges: Ids) -> Vectors:
        """Return the sum of those ranges' mean vectors."""
        summed = np.zeros(self._vectors.shape[1])
        for start in range(0, len(ranges), _AT_ONCE):
            summed += self._means_of(ranges[start : start + _AT_ONCE]).sum(axis=0, dtype=np.float64)
        return summed.astype(np.float32)

    def missing(self, doc_id: int) -> list[int]:
        rows = self._rows(doc_id)
        return list(self._keys[rows][~self._filled[rows]].tolist())

    def count_missing(self, ranges: Ids) -> int:
        return int((~self._filled[_spread(self._starts[ranges], self._sizes[ranges])]).sum())

    def embedded_shares(self, doc_ids: list[int]) -> Vectors:
        """Return how much of each file its vectors stand for. A file's opening tells of more than its first row."""
        ranges = self.ranges_of(doc_ids)
        sizes = self._sizes[ranges]
        is_filled = self._filled[_spread(self._starts[ranges], sizes)]
        filled = np.add.reduceat(is_filled, np.cumsum(sizes) - sizes, dtype=int)
        return np.asarray(np.minimum((filled + _OPENING_ROWS) / sizes, 1), np.float32)

    def keys(self) -> set[int]:
        live = np.repeat(self._owners[: self._range_count] >= 0, self._sizes[: self._range_count])
        return set(self._keys[: self._used][live].tolist())

    def missing_keys(self) -> set[int]:
        ranges = self.ranges_of(list(self.incomplete))
        rows = _spread(self._starts[ranges], self._sizes[ranges])
        return set(self._keys[rows[~self._filled[rows]]].tolist())

    def _rows_other_than(self, ranges: Ids, known: Ids) -> Ids:
        rows = _spread(self._starts[ranges], self._sizes[ranges])
        rows = rows[self._filled[rows]]
        others: Ids = rows[~np.isin(self._keys[rows], known)]
        return others

    def holding_other_than(self, known: Ids) -> list[int]:
        """Return the files that have a vector whose key is not among the known ones."""
        rows = self._rows_other_than(self._live(), known)
        return list(self._owners[self._ranges_at(rows)].tolist())

    def held(self, doc_ids: list[int], known: Ids) -> tuple[Ids, Vectors]:
        """Return a copy of those files' vectors, apart from those of the known keys."""
        rows = self._rows_other_than(self.ranges_of(doc_ids), known)
        return self._keys[rows], self._read(rows)

    def replaced_openings(self) -> Ids:
        """Return the keys of the openings of those files that have their first row."""
        first = self._starts[self._live()]
        return opening_key(self._keys[first[self._filled[first]]])

    def place(self, doc_id: int, packed_keys: bytes) -> None:
        """Give a file rows for these keys, keeping the vectors that it already has. No keys removes it."""
        keys = np.frombuffer(packed_keys, np.int64)
        old = self._rows(doc_id)
        if np.array_equal(keys, self._keys[old]):
            return
        kept_keys = self._keys[old][self._filled[old]]
        kept = self._read(old)[self._filled[old]]
        if (row_range := self._range_of(doc_id)) != _NO_RANGE:
            self._owners[row_range] = -1
            self._range_by_id[doc_id] = _NO_RANGE
            self.rows -= old.stop - old.start
            for files in (self.incomplete, self.blank, self.opened):
                files.discard(doc_id)
        if self._used - self.rows > self.rows // 8 + 256:
            self._sweep()
        if len(keys):
            self._append(doc_id, keys)
            if len(kept_keys):
                self.fill([doc_id], kept_keys, kept)

    def _append(self, doc_id: int, keys: Ids) -> None:
        start = self._used
        end = start + len(keys)
        row_range = self._range_count
        if end > NARROW_FROM and not self._narrow:
            wide = self._vectors
            self._vectors = mapped.zeros(wide.shape, self._folder)
            for first in range(0, start, _AT_ONCE):
                self._vectors[first : first + _AT_ONCE] = _narrowed(wide[first : first + _AT_ONCE])
        if end > len(self._keys):
            self._vectors = self._grown_table(self._vectors, end)
            self._keys = _grown(self._keys, end)
            self._filled = _grown(self._filled, end)
        if row_range == len(self._owners):
            self._owners = _grown(self._owners, row_range)
            self._starts = _grown(self._starts, row_range)
            self._sizes = _grown(self._sizes, row_range)
            self._lengths = _grown(self._lengths, row_range)
            self._mean_at = _grown(self._mean_at, row_range)
        if doc_id >= len(self._range_by_id):
            self._range_by_id = np.pad(self._range_by_id, (0, doc_id), constant_values=_NO_RANGE)
        if len(keys) > 1:
            if self._means_used == len(self._means):
                self._means = self._grown_table(self._means, self._means_used)
            self._means[self._means_used] = 0
            self._mean_at[row_range] = self._means_used
            self._means_used += 1
        self._keys[start:end] = keys
        self._owners[row_range] = doc_id
        self._starts[row_range] = start
        self._sizes[row_range] = len(keys)
        self._lengths[row_range] = 1
        self._range_by_id[doc_id] = row_range
        self._range_count += 1
        self._used = end
        self.rows += len(keys)
        self.incomplete.add(doc_id)
        self.blank.add(doc_id)

    def _live(self) -> Ids:
        """Return the ranges that belong to a file."""
        return np.flatnonzero(self._owners[: self._range_count] >= 0)

    def _sweep(self) -> None:
        """Close the gaps that removed files have left."""
        live = self._live()
        rows = _spread(self._starts[live], self._sizes[live])
        for column in (self._vectors, self._keys, self._filled):
            # Rows only move down, so this can be done in place, a part at a time.
            for start in range(0, len(rows), 4096):
                part = rows[start : start + 4096]
                column[start : start + len(part)] = column[part]
            column[len(rows) : self._used] = 0
        several = live[self._sizes[live] > 1]
        self._means_used = len(several)
        self._means[: len(several)] = self._means[self._mean_at[several]]
        self._mean_at[several] = np.arange(len(several))
        for values in (self._owners, self._sizes, self._lengths, self._mean_at):
            values[: len(live)] = values[live]
        self._used = len(rows)
        self._range_count = len(live)
        self._starts[: len(live)] = np.cumsum(self._sizes[: len(live)]) - self._sizes[: len(live)]
        self._range_by_id[self._owners[: len(live)]] = np.arange(len(live))

    def fill(self, doc_ids: list[int] | None, keys: Ids, vectors: Vectors) -> None:
        """Put vectors into the empty rows with their keys, of those files or of all. A key may be an opening's."""
        ranges = self._live() if doc_ids is None else self.ranges_of(doc_ids)
        if not len(ranges) or not len(keys):
            return
        rows = _spread(self._starts[ranges], self._sizes[ranges])
        rows = rows[~self._filled[rows]]
        rows = self._put(rows, self._keys[rows], keys, vectors)
        self._filled[rows] = True
        first = self._starts[ranges][~self._filled[self._starts[ranges]]]
        first = self._put(first, opening_key(self._keys[first]), keys, vectors)
        self.opened.update(self._owners[self._ranges_at(first)].tolist())
        changed = self._ranges_at(np.concatenate([rows, first]))
        for start in range(0, len(changed), _AT_ONCE):
            self._sum_up(changed[start : start + _AT_ONCE])
        self._release()

    def _put(self, rows: Ids, wanted: Ids, keys: Ids, vectors: Vectors) -> Ids:
        """Give each row the vector of the key that it wants. Returns those for which there was one."""
        order = np.argsort(keys)
        sources = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
        found = keys[sources] == wanted
        self._vectors[rows[found]] = _narrowed(vectors[sources[found]]) if self._narrow else vectors[sources[found]]
        given: Ids = rows[found]
        return given

    def _ranges_at(self, rows: Ids) -> Ids:
        return np.unique(np.searchsorted(self._starts[: self._range_count], rows, "right") - 1)

    def _sum_up(self, ranges: Ids) -> None:
        """Work out the means of ranges that have gained a vector, and note what they still lack."""
        starts = self._starts[ranges]
        sizes = self._sizes[ranges]
        owners = self._owners[ranges]
        totals = self._read(starts)
        for place in np.flatnonzero(sizes > 1).tolist():
            totals[place] = self._read(slice(starts[place], starts[place] + sizes[place])).sum(axis=0)
        lengths = np.sqrt((totals * totals).sum(axis=1))
        self._lengths[ranges] = np.where(lengths > 0, lengths, 1)
        self._means[self._mean_at[ranges[sizes > 1]]] = _narrowed(unit(totals[sizes > 1]))
        whole = np.logical_and.reduceat(self._filled[_spread(starts, sizes)], np.cumsum(sizes) - sizes)
        self.blank.difference_update(owners.tolist())
        self.opened.difference_update(owners[self._filled[starts]].tolist())
        self.incomplete.difference_update(owners[whole].tolist())
        if not self.incomplete:
            for files in (self.incomplete, self.blank, self.opened):
                files.clear()  # An emptied set keeps its room.

    def ranges_within(self, flags: NDArray[np.bool_]) -> Ids:
        owners = self._owners[: self._range_count]
        return np.flatnonzero((owners >= 0) & flags[owners]) if len(flags) else owners[:0]

    def ranges_of(self, doc_ids: list[int]) -> Ids:
        ids = np.array(doc_ids, np.int64)
        ranges = self._range_by_id[ids[(ids >= 0) & (ids < len(self._range_by_id))]]
        present: Ids = ranges[ranges != _NO_RANGE]
        return present

    def ranges_holding(self, keys: Ids) -> Ids:
        # Keys are hashes, so their low bits rule out nearly every row, in a fraction of the time of sorting them.
        wanted = np.zeros(2**16, np.bool_)
        wanted[keys.astype(np.uint16)] = True
        rows = np.flatnonzero(wanted[self._keys[: self._used].astype(np.uint16)])
        return self._ranges_at(rows[np.isin(self._keys[rows], keys)])

    def among(self, ranges: Ids, flags: NDArray[np.bool_]) -> Ids:
        """Return the ranges whose files are flagged, each once."""
        ranges = np.unique(ranges)
        owners = self._owners[ranges]
        flagged: Ids = ranges[(owners >= 0) & flags[owners]]
        return flagged

    def size(self, ranges: Ids) -> int:
        return int(self._sizes[ranges].sum())

    def cosines(self, query: Vectors, ranges: Ids) -> tuple[Ids, Ids, Vectors]:
        """Return the ranges' files, where each one's rows start in the result, and the cosine of every row."""
        sizes = self._sizes[ranges]
        rows = _spread(self._starts[ranges], sizes)
        if self._narrow:
            parts = np.array_split(rows, len(rows) // _AT_ONCE + 1)
            cosines = np.concatenate([self._read(part) @ query for part in parts])
            self._release()
        elif len(rows) < self._used // 5:
            cosines = self._vectors[rows] @ query
        else:  # Picking rows out costs several times as much as multiplying them.
            cosines = (self._vectors[: self._used] @ query)[rows]
        return self._owners[ranges], np.cumsum(sizes) - sizes, cosines

    def compare(self, query: Vectors, ranges: Ids) -> Closeness:
        ids, starts, cosines = self.cosines(query, ranges)
        return Closeness(ids, np.maximum.reduceat(cosines, starts) if len(ids) else cosines)


def _narrowed(vectors: Vectors) -> NDArray[np.int16]:
    return np.asarray(np.rint(vectors * _SCALE), np.int16)


def _widened(rows: NDArray[np.int16]) -> Vectors:
    widened: Vectors = np.multiply(rows, 1 / _SCALE, dtype=np.float32)
    return widened


def _spread(starts: Ids, sizes: Ids) -> Ids:
    """Every row of those ranges, in order."""
    rows: Ids = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
    return rows


def _grown(values: NDArray[_Item], needed: int) -> NDArray[_Item]:
    larger = np.zeros((needed + needed // 2, *values.shape[1:]), values.dtype)
    larger[: len(values)] = values
    return larger
