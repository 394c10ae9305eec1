"""The vectors of the files in a view."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from indexer.embedding.base import Vectors
from indexer.records import Entry, StoredTask
from indexer.stores import vectors as vector_store
from indexer.stores.matrix import Closeness, Ids
from indexer.stores.vector_index import VectorIndex
from indexer.view.model import Model

_ANN_CANDIDATES = 1000


class VectorView:
    """It lives until a vector changes. Asking for a file outside the view raises KeyError."""

    def __init__(self, index: VectorIndex, flags: NDArray[np.bool_], model: Model) -> None:
        self._index, self._chunks, self._flags, self.model = index, index.chunks, flags, model

    def _checked(self, numbers: list[int]) -> list[int]:
        if not self._flags[numbers].all():
            raise KeyError("A file is outside the view.")
        return numbers

    @cached_property
    def _runs(self) -> Ids:
        return self._chunks.runs_within(self._flags)

    @cached_property
    def _rows(self) -> int:
        return self._chunks.size(self._runs)

    @cached_property
    def incomplete(self) -> frozenset[int]:
        """The files that wait for some vector."""
        return frozenset(number for number in self._index.incomplete if self._flags[number])

    @cached_property
    def blank(self) -> frozenset[int]:
        """Those of them that have none, not even for their opening."""
        return self.incomplete & self._chunks.blank

    @cached_property
    def opened(self) -> frozenset[int]:
        """Those whose opening stands in for their first chunk, in all but `chunks`."""
        return self.incomplete & self._chunks.opened

    def is_embedded(self, entry: Entry) -> bool:
        """Whether every chunk has its vector."""
        return entry.has_text and bool(self._flags[entry.id]) and entry.id not in self._chunks.incomplete

    def missing_chunks(self, without: frozenset[int]) -> int:
        return self._chunks.count_missing(self._chunks.runs_of(list(self.incomplete - without)))

    def embedded_shares(self, numbers: list[int]) -> Vectors | float:
        """Of files that have some vector: how much of each those stand for, from 0 to 1."""
        return self._chunks.embedded_shares(self._checked(numbers)) if numbers and self.incomplete else 1.0

    def chunks(self, entry: Entry) -> Vectors:
        """A row for each chunk, zero if it is yet to come. Copy it to keep it past the view."""
        if not self._flags[entry.id]:
            raise KeyError(entry.id)
        return self._chunks.vectors(entry.id)

    def mean(self, entry: Entry) -> Vectors:
        """A file's unit mean vector, or zeros."""
        return self._chunks.mean(*self._checked([entry.id]))

    def means(self, numbers: list[int]) -> Vectors:
        return self._chunks.means(self._checked(numbers))

    @cached_property
    def centre(self) -> Vectors:
        """What the files have in common. A few files cannot tell, so theirs is drawn towards nothing."""
        return (self._chunks.total(self._runs) / (len(self._runs) + 2)).astype(np.float32)

    def closeness(self, vector: Vectors, also: Sequence[int] = ()) -> Closeness:
        """How near each file is. In a very large view, only those that LanceDB's index suggests, and `also`."""
        matrix, runs, store = self._chunks, self._runs, self._index.store
        if self._rows > vector_store.EXACT_LIMIT and store.indexed:
            keys = store.nearest(vector, _ANN_CANDIDATES * matrix.rows // self._rows)
            if keys is not None:
                near = matrix.among(
                    np.concatenate([matrix.runs_holding(keys), matrix.runs_of(list(also))]), self._flags
                )
                # If what is nearest lies outside the view, the index has told us nothing.
                if matrix.size(near) >= _ANN_CANDIDATES // 2:
                    runs = near
        return matrix.compare(vector, runs)

    def task_cosines(self, vector: Vectors, tasks: Sequence[StoredTask]) -> Vectors:
        matrix, sources = self._index.tasks, self._checked(list({task.source for task in tasks}))
        owners, starts, cosines = matrix.cosines(vector, matrix.runs_of(sources))
        start_of = dict(zip(owners.tolist(), starts.tolist(), strict=True))
        return cosines[[start_of[task.source] + task.number for task in tasks]]
