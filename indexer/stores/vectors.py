"""One model's vectors in LanceDB, each under the hash of the text that it stands for."""

from __future__ import annotations

import math
import os
import shutil
import warnings
from collections import deque
from collections.abc import Collection, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from indexer.base.errors import Damaged, Store
from indexer.base.files import private_folder
from indexer.embedding.base import Vectors
from indexer.stores import snapshot
from indexer.stores.errors import translated

Keys = NDArray[np.int64]

_TABLE = "vectors-1"
_CACHE_BYTES = 16 * 2**20
_INDEX_CACHE_BYTES = 128 * 2**20
_ROWS_AT_ONCE = 4096
COMPACT_AFTER = 64
_PROBED_SHARE = 0.8
"""Clustering is random. With half of the clusters probed, an unlucky one costs a twentieth of the recall."""
EXACT_LIMIT = 100_000
"""Up to this many chunks every vector is compared; past it, LanceDB's index picks which."""


def connect(place: Path | str, storage_options: dict[str, str] | None = None) -> Any:
    os.environ.setdefault("LANCEDB_LOG", "error")
    warnings.filterwarnings("ignore", r"optimize\(cleanup_older_than=0")  # `nearest` allows for it.
    # Importing it takes seconds, which no search waits for.
    import lancedb

    session = lancedb.Session(index_cache_size_bytes=_INDEX_CACHE_BYTES, metadata_cache_size_bytes=_CACHE_BYTES)
    return lancedb.connect(place, session=session, storage_options=storage_options or None)


def schema_of(dimensions: int) -> Any:
    import pyarrow as pa

    return pa.schema([("key", pa.int64()), ("vector", pa.list_(pa.float32(), dimensions))])


def as_table(keys: Keys, vectors: Vectors) -> Any:
    import pyarrow as pa

    column = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel(), pa.float32()), vectors.shape[1])
    return pa.table([pa.array(keys), column], schema=schema_of(vectors.shape[1]))


def as_arrays(batch: Any, dimensions: int) -> tuple[Keys, Vectors]:
    return batch["key"].to_numpy(), batch["vector"].flatten().to_numpy().reshape(-1, dimensions)


class VectorStore:
    """The table of one model. One thread writes; `nearest` may be called from any."""

    def __init__(self, folder: Path, dimensions: int) -> None:
        self.folder = folder
        self._dimensions = dimensions
        self.keys: set[int] = set()
        """The keys that are stored. Until the table is open, they come from a snapshot, which may lack some."""
        self.is_open = False
        self.indexed = False
        self._appends = 0
        os.utime(private_folder(folder))
        if any(table.stem != _TABLE for table in folder.glob("*.lance")):
            raise Damaged(Store.VECTORS, "another format", certain=True)

    def load(self, *, quickly: bool = False) -> Iterator[tuple[Keys, Vectors]]:
        """Read all vectors, a part at a time. With `quickly`, a snapshot serves instead, and the table stays closed."""
        if quickly and (copy := snapshot.read(self.folder)):
            self.keys = set(copy.stored.tolist())
            yield copy.keys, copy.vectors
            return
        stored = set[int]()
        with translated(Store.VECTORS):
            database = connect(private_folder(self.folder))
            schema = schema_of(self._dimensions)
            if (self.folder / f"{_TABLE}.lance").exists():
                self._table = database.open_table(_TABLE)
            else:
                self._table = database.create_table(_TABLE, schema=schema)
            if self._table.schema != schema:
                raise Damaged(Store.VECTORS, "another format", certain=True)
            for batch in self._table.search().limit(None).to_batches(_ROWS_AT_ONCE):
                keys, vectors = as_arrays(batch, self._dimensions)
                stored.update(keys.tolist())
                yield keys, vectors
            self._appends = len(self._table.list_versions())
            self.indexed = bool(self._table.list_indices())
        self.keys = stored
        self.is_open = True

    def open(self) -> None:
        """Open the table, as every other use needs. It is read whole, which shows that it is sound."""
        if not self.is_open:
            deque(self.load(), maxlen=0)

    def close(self) -> None:
        """Let go of the table, so that `open` reads it again."""
        self.is_open = False

    def stored(self) -> Keys:
        return np.fromiter(self.keys, np.int64, len(self.keys))

    def get(self, keys: Collection[int]) -> tuple[Keys, Vectors]:
        with translated(Store.VECTORS):
            found = self._table.search().where(_among(keys)).limit(None).to_arrow().combine_chunks().to_batches()
            if not found or set(found[0]["key"].to_pylist()) != set(keys):
                raise Damaged(Store.VECTORS, "rows are missing")
            return as_arrays(found[0], self._dimensions)

    def add(self, keys: Keys, vectors: Vectors) -> None:
        # LanceDB would go on appending to a table whose earlier files are gone.
        if not self.folder.exists():
            raise Damaged(Store.VECTORS, "their folder was removed", certain=True)
        with translated(Store.VECTORS):
            self._table.add(as_table(keys, vectors))
        self.keys.update(keys.tolist())
        self._appends += 1

    def compact_if_due(self) -> None:
        # Compaction rewrites the table, so a larger one waits longer for it.
        if self._appends >= COMPACT_AFTER + len(self.keys) // 500:
            self._compact()

    def drop(self, keys: set[int]) -> None:
        unwanted = list(keys)
        for start in range(0, len(unwanted), _ROWS_AT_ONCE):
            part = unwanted[start : start + _ROWS_AT_ONCE]
            with translated(Store.VECTORS):
                self._table.delete(_among(part))
            self.keys.difference_update(part)
        self._compact()

    def _compact(self) -> None:
        # Without room for a second copy it fails, and appending can still go on.
        self._appends = 0
        with translated(Store.VECTORS):
            # The engine is the only writer, so files of no version can only be what a crash left.
            self._table.optimize(cleanup_older_than=timedelta(0), delete_unverified=True)

    def build_index(self) -> None:
        """Cluster the vectors for `nearest`. Later ones join the clusters at each compaction."""
        from lancedb.index import IvfRq

        self._compact()
        with translated(Store.VECTORS):
            # One bit for each dimension is enough to pick candidates, and spares a second copy in memory.
            config = IvfRq(distance_type="dot", num_partitions=self._clusters, max_iterations=10, sample_rate=64)
            self._table.create_index("vector", config=config)
        self.indexed = True

    @property
    def _clusters(self) -> int:
        return max(math.isqrt(len(self.keys)) // 10, 1)

    def nearest(self, vector: Vectors, count: int) -> Keys | None:
        """Return the keys of roughly the nearest vectors, or None if a compaction or the disk got in the way."""
        try:
            with translated(Store.VECTORS):
                query: Any = self._table.search(vector)
                query = query.distance_type("dot").select(["key", "_distance"]).limit(count)
                found = query.nprobes(math.ceil(self._clusters * _PROBED_SHARE)).to_arrow()
                return np.asarray(found["key"].to_numpy(), dtype=np.int64)
        except (Damaged, OSError):
            return None


def _among(keys: Collection[int]) -> str:
    return f"key IN ({', '.join(map(str, keys))})"


def drop_table(folder: Path) -> None:
    """Delete a model's table. Its snapshot stays."""
    for table in folder.glob("*.lance"):
        shutil.rmtree(table, ignore_errors=True)


def drop_old_models(parent: Path, kept: int = 2) -> None:
    """Delete the vectors of all but the latest models. Going back to the last one then still costs nothing."""
    for folder in sorted(parent.iterdir(), key=lambda folder: folder.stat().st_mtime)[:-kept]:
        shutil.rmtree(folder, ignore_errors=True)
