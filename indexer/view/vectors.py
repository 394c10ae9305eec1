"""The vectors of the files in a view."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from indexer.embedding.base import Vectors
from indexer.records import Entry
from indexer.stores import vectors as vector_store
from indexer.stores.matrix import Closeness, Ids
from indexer.stores.vector_index import VectorIndex
from indexer.view.columns import Flags
from indexer.view.model import Model

_ANN_CANDIDATES = 1000
_NO_FILE = -1


class VectorView:
    """A view's vectors, which serve until a vector changes. Asking for a file outside the view raises KeyError."""

    def __init__(self, index: VectorIndex, flags: Flags, model: Model, meaningless: Flags) -> None:
        """The `meaningless` files are unrelated to every query."""
        self._meaningless = meaningless
        self._index = index
        self._chunks = index.chunks
        self._flags = flags
        self.model = model

    def _checked(self, doc_ids: list[int]) -> list[int]:
        if not self._flags[doc_ids].all():
            raise KeyError("A file is outside the view.")
        return doc_ids

    def _id_of(self, entry: Entry) -> int:
        """A document that the reader may not read has no text for them, and so an id that has no vectors."""
        return self._checked([entry.id])[0] if entry.has_text else _NO_FILE

    @cached_property
    def _ranges(self) -> Ids:
        return self._chunks.ranges_within(self._flags)

    @cached_property
    def _rows(self) -> int:
        return self._chunks.size(self._ranges)

    @cached_property
    def incomplete(self) -> frozenset[int]:
        """The files that wait for some vector."""
        return frozenset(doc_id for doc_id in self._index.incomplete if self._flags[doc_id])

    @cached_property
    def blank(self) -> frozenset[int]:
        """The files that have no vector at all, not even that of their opening."""
        return self.incomplete & self._chunks.blank

    @cached_property
    def opened(self) -> frozenset[int]:
        """The files whose first chunk has no vector yet, and is compared by the vector of the file's opening."""
        return self.incomplete & self._chunks.opened

    def is_embedded(self, entry: Entry) -> bool:
        """Whether every chunk has its vector."""
        return entry.has_text and bool(self._flags[entry.id]) and entry.id not in self._chunks.incomplete

    def missing_chunks(self, without: frozenset[int]) -> int:
        return self._chunks.count_missing(self._chunks.ranges_of(list(self.incomplete - without)))

    def embedded_shares(self, doc_ids: list[int]) -> Vectors | float:
        """Return what share of each file its vectors stand for. Each file must have some vector."""
        return self._chunks.embedded_shares(self._checked(doc_ids)) if doc_ids and self.incomplete else 1.0

    def chunks(self, entry: Entry) -> Vectors:
        """Return a row for each chunk, which is zero if its vector is yet to come. Copy it to keep it past the view."""
        return self._chunks.vectors(self._id_of(entry))

    def mean(self, entry: Entry) -> Vectors:
        """Return a file's unit mean vector, or zeros."""
        return self._chunks.mean(self._id_of(entry))

    def means(self, doc_ids: list[int]) -> Vectors:
        return self._chunks.means(self._checked(doc_ids))

    @cached_property
    def centre(self) -> Vectors:
        """The mean vector of the files. That of a few files says little, so it is drawn towards zero."""
        return (self._chunks.total(self._ranges) / (len(self._ranges) + 2)).astype(np.float32)

    def closeness(self, vector: Vectors, also: Sequence[int] = ()) -> Closeness:
        """Compare each file with a vector. In a very large view, only LanceDB's candidates and `also` are compared."""
        found = self._chunks.compare(vector, self._ranges_near([vector], also))
        unrelated = self._meaningless[found.ids] & (found.best != 0)
        found.best[unrelated] = self.model.unrelated
        return found

    def row_cosines(self, queries: Vectors, centre: Vectors, also: Sequence[int]) -> tuple[Ids, Ids, Vectors]:
        """Compare the files that `closeness` would with several queries, and in a last column with the centre.

        Returns the files, where each one's rows start, and a row of cosines for every chunk.
        """
        return self._chunks.cosines(np.vstack([queries, centre]).T, self._ranges_near(list(queries), also))

    def _ranges_near(self, queries: list[Vectors], also: Sequence[int]) -> Ids:
        matrix = self._chunks
        store = self._index.store
        if self._rows <= vector_store.EXACT_LIMIT or not store.indexed:
            return self._ranges
        ranges = [matrix.ranges_of(list(also))]
        for query in queries:
            keys = store.nearest(query, _ANN_CANDIDATES * matrix.rows // self._rows)
            if keys is None:
                return self._ranges
            ranges.append(matrix.ranges_holding(keys))
        near = matrix.among(np.concatenate(ranges), self._flags)
        # If what is nearest lies outside the view, the index has told us nothing.
        return near if matrix.size(near) >= _ANN_CANDIDATES // 2 else self._ranges

    def cosines(self, entry: Entry, vector: Vectors) -> Vectors:
        """Return the cosine of each of a file's chunks with a vector. It is 0 for a chunk that has none yet."""
        cosines = self.chunks(entry) @ vector
        return np.where(cosines, self.model.unrelated, cosines) if self._meaningless[entry.id] else cosines

    def task_cosines(self, vector: Vectors) -> dict[int, Vectors]:
        """Return, by each note's id, the cosines of its tasks with a vector."""
        matrix = self._index.tasks
        doc_ids, starts, cosines = matrix.cosines(vector, matrix.ranges_within(self._flags))
        return dict(zip(doc_ids.tolist(), np.split(cosines, starts[1:]), strict=False))
