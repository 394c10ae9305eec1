"""The vectors that a kept index holds, so that a baseline or a replay need not embed the notes again."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.kept import kept
from indexer.embedding.base import Embedder, Vectors
from indexer.notes.chunk import key_of
from indexer.stores.vector_table import connect


def embed_all(embedder: Embedder, texts: list[str]) -> Vectors:
    """In batches of the size that the engine hands over."""
    starts = range(0, len(texts), embedder.batch)
    return np.concatenate([embedder.embed_passages(texts[start : start + embedder.batch]) for start in starts])


def stored_vectors(index_folder: str) -> dict[int, Vectors]:
    """Return the vectors of an index by their keys."""
    folder = max(Path(index_folder, "vectors").iterdir(), key=os.path.getmtime)
    table = connect(folder).open_table(next(folder.glob("*.lance")).stem).to_arrow()
    rows = table["vector"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
    return dict(zip(table["key"].to_pylist(), rows, strict=True))


def passage_vectors(work: Path, embedder: Embedder, stored: dict[int, Vectors], texts: Sequence[str]) -> Vectors:
    """Return a row for each text. One that `stored` lacks is embedded, and kept for later runs."""
    new = [text for text in texts if key_of(text) not in stored]
    made = kept(work, embedder.identity, new, lambda some: [row.tobytes() for row in embed_all(embedder, some)])
    stored.update((key_of(text), np.frombuffer(row, np.float32)) for text, row in zip(new, made, strict=True))
    return np.stack([stored[key_of(text)] for text in texts])


def query_vectors(work: Path, embedder: Embedder, texts: Sequence[str]) -> list[Vectors]:
    kind = f"queries of {embedder.identity}"
    made = kept(work, kind, texts, lambda some: [embedder.embed_query(text).tobytes() for text in some])
    return [np.frombuffer(row, np.float32) for row in made]
