"""A loaded model with its vectors."""

from __future__ import annotations

from dataclasses import dataclass

from indexer.embedding.base import Embedder
from indexer.records import Entry
from indexer.stores.matrix import Matrix
from indexer.stores.vectors import VectorStore


@dataclass(frozen=True, eq=False)
class VectorIndex:
    embedder: Embedder
    store: VectorStore
    chunks: Matrix
    tasks: Matrix

    @property
    def incomplete(self) -> set[int]:
        return self.chunks.incomplete | self.tasks.incomplete

    def put(self, entry: Entry) -> None:
        self.chunks.place(entry.id, entry.chunk_keys)
        self.tasks.place(entry.id, entry.task_keys)

    def remove(self, number: int) -> None:
        self.chunks.place(number, b"")
        self.tasks.place(number, b"")
