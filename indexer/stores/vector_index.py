"""A loaded model with its vectors."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from indexer.embedding.base import Embedder, Vectors
from indexer.records import Entry
from indexer.stores.matrix import Ids, Matrix
from indexer.stores.vectors import VectorStore

_MOST_MOVED = 200
"""The vectors of more files would be a large copy, while readers wait."""


@dataclass(frozen=True, eq=False)
class VectorIndex:
    embedder: Embedder
    store: VectorStore
    chunks: Matrix
    tasks: Matrix
    remembered: dict[str, Any] = field(default_factory=dict)
    """Readers keep here what they have worked out with this model."""

    @property
    def incomplete(self) -> set[int]:
        return self.chunks.incomplete | self.tasks.incomplete

    def missing(self) -> set[int]:
        return self.chunks.missing_keys() | self.tasks.missing_keys()

    def holding_other_than(self, known: Ids) -> list[int]:
        """Return the files that have a vector whose key is not among the known ones."""
        return sorted({*self.chunks.holding_other_than(known), *self.tasks.holding_other_than(known)})

    def held(self, doc_ids: list[int], known: Ids) -> tuple[Ids, Vectors]:
        """Return the keys and vectors of the files, each key once, and none of the `known` keys."""
        chunk_keys, chunks = self.chunks.held(doc_ids, known)
        task_keys, tasks = self.tasks.held(doc_ids, known)
        keys, first = np.unique(np.concatenate([chunk_keys, task_keys]), return_index=True)
        return keys, np.concatenate([chunks, tasks])[first]

    def change(self, entries: list[Entry], removed: list[int]) -> None:
        """Files that have moved take their vectors along, and so do not wait for LanceDB to start."""
        may_have_moved = entries and 0 < len(removed) <= _MOST_MOVED
        moved = self.held(removed, np.zeros(0, np.int64)) if may_have_moved else None
        for doc_id in removed:
            self.remove(doc_id)
        for entry in entries:
            self.put(entry)
        if moved:
            self.fill([entry.id for entry in entries], *moved)

    def fill(self, doc_ids: list[int] | None, keys: Ids, rows: Vectors) -> None:
        """Give those files, or all, the vectors that they lack of these keys."""
        self.chunks.fill(doc_ids, keys, rows)
        self.tasks.fill(doc_ids, keys, rows)

    def put(self, entry: Entry) -> None:
        self.chunks.place(entry.id, entry.chunk_keys)
        self.tasks.place(entry.id, entry.task_keys)

    def remove(self, doc_id: int) -> None:
        self.chunks.place(doc_id, b"")
        self.tasks.place(doc_id, b"")
