"""One model's vectors in LanceDB, each under the hash of the text that it stands for."""

from __future__ import annotations

import math
import os
import shutil
import warnings
from collections.abc import Collection, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from indexer.base.errors import Damaged, Store
from indexer.base.files import private_folder
from indexer.embedding.base import Vectors
from indexer.stores.errors import translated

Keys = NDArray[np.int64]

_TABLE = "vectors-1"
_CACHE_BYTES = 16 * 2**20
_INDEX_CACHE_BYTES = 128 * 2**20
COMPACT_AFTER = 64
_PROBED_SHARE = 0.5
EXACT_LIMIT = 100_000
"""Up to this many chunks every vector is compared; past it, LanceDB's index picks which."""


class VectorStore:
    """One thread writes; `nearest` may be called from any."""

    def __init__(self, folder: Path, dimensions: int) -> None:
        os.environ.setdefault("LANCEDB_LOG", "error")
        warnings.filterwarnings("ignore", r"optimize\(cleanup_older_than=0")  # `nearest` allows for it.
        # Importing these takes seconds, which search by words does not wait for.
        import lancedb
        import pyarrow as pa

        self._folder, self._dimensions = folder, dimensions
        self._schema = pa.schema([("key", pa.int64()), ("vector", pa.list_(pa.float32(), dimensions))])
        self.keys: set[int] = set()
        os.utime(private_folder(folder))
        if any(table.stem != _TABLE for table in folder.glob("*.lance")):
            raise Damaged(Store.VECTORS, "another format", certain=True)
        with translated(Store.VECTORS):
            session = lancedb.Session(index_cache_size_bytes=_INDEX_CACHE_BYTES, metadata_cache_size_bytes=_CACHE_BYTES)
            database = lancedb.connect(folder, session=session)
            if (folder / f"{_TABLE}.lance").exists():
                self._table = database.open_table(_TABLE)
            else:
                self._table = database.create_table(_TABLE, schema=self._schema)
            if self._table.schema != self._schema:
                raise Damaged(Store.VECTORS, "another format", certain=True)
            self._appends = len(self._table.list_versions())
            self.indexed = bool(self._table.list_indices())

    def load(self) -> Iterator[tuple[Keys, Vectors]]:
        """Everything, a part at a time. Afterwards `keys` says what is stored."""
        with translated(Store.VECTORS):
            for batch in self._table.search().limit(None).to_batches(4096):
                keys, vectors = self._arrays(batch)
                self.keys.update(keys.tolist())
                yield keys, vectors

    def get(self, keys: Collection[int]) -> tuple[Keys, Vectors]:
        with translated(Store.VECTORS):
            found = self._table.search().where(_among(keys)).limit(None).to_arrow().combine_chunks().to_batches()
            if not found or set(found[0]["key"].to_pylist()) != set(keys):
                raise Damaged(Store.VECTORS, "rows are missing")
            return self._arrays(found[0])

    def _arrays(self, batch: Any) -> tuple[Keys, Vectors]:
        return batch["key"].to_numpy(), batch["vector"].flatten().to_numpy().reshape(-1, self._dimensions)

    def add(self, keys: Keys, vectors: Vectors) -> None:
        import pyarrow as pa

        # LanceDB would go on appending to a table whose earlier files are gone.
        if not self._folder.exists():
            raise Damaged(Store.VECTORS, "their folder was removed", certain=True)
        with translated(Store.VECTORS):
            column = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel(), pa.float32()), self._dimensions)
            self._table.add(pa.table([pa.array(keys), column], schema=self._schema))
        self.keys.update(keys.tolist())
        self._appends += 1

    def compact_if_due(self) -> None:
        # Compaction rewrites the table, so a larger one waits longer for it.
        if self._appends >= COMPACT_AFTER + len(self.keys) // 500:
            self._compact()

    def drop(self, keys: set[int]) -> None:
        unwanted = list(keys)
        for start in range(0, len(unwanted), 5000):
            with translated(Store.VECTORS):
                self._table.delete(_among(unwanted[start : start + 5000]))
            self.keys.difference_update(unwanted[start : start + 5000])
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
        """The keys of roughly the nearest vectors, or None if a compaction or the disk got in the way."""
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


def drop_old_models(parent: Path, kept: int = 2) -> None:
    """Going back to the last model costs nothing. Older ones only take space."""
    for folder in sorted(parent.iterdir(), key=lambda folder: folder.stat().st_mtime)[:-kept]:
        shutil.rmtree(folder, ignore_errors=True)
