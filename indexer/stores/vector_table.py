"""One model's table in LanceDB: a key and a vector in each row."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Collection
from datetime import timedelta
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from indexer.base.errors import Damaged, Store
from indexer.embedding.base import Vectors
from indexer.stores.errors import translated

Keys = NDArray[np.int64]
Result = TypeVar("Result")

NAME = "vectors-1"
ROWS_AT_ONCE = 4096
_CACHE_BYTES = 16 * 2**20
_INDEX_CACHE_BYTES = 128 * 2**20


def import_lancedb() -> Any:
    """This takes seconds, which no search waits for."""
    os.environ.setdefault("LANCEDB_LOG", "error")
    warnings.filterwarnings("ignore", r"optimize\(cleanup_older_than=0")  # `nearest` allows for it.
    import lancedb

    return lancedb


def connect(place: Path | str, storage_options: dict[str, str] | None = None) -> Any:
    lancedb = import_lancedb()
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


class TableRunner(Protocol):
    """This runs the methods of a table, which is in this process or in a child."""

    is_child: bool

    @property
    def is_starting(self) -> bool:
        """Whether `run` would have to wait for a start."""

    @property
    def is_running(self) -> bool: ...

    def run(self, method: Callable[[Table], Result]) -> Result:
        """Call a method of the table. Raises Damaged or OSError."""

    def close(self) -> None: ...


class Table:
    """A table is its own runner. The methods that are run take and return only what can be pickled."""

    is_child = False
    is_starting = False
    is_running = True

    def __init__(self, folder: Path, dimensions: int) -> None:
        self._folder = folder
        self._dimensions = dimensions

    def run(self, method: Callable[[Table], Result]) -> Result:
        with translated(Store.VECTORS):
            return method(self)

    def close(self) -> None:
        """Nothing is to be done, and a search that is under way may finish."""

    def open(self) -> None:
        """Open or create the table, and begin to read its rows."""
        database = connect(self._folder)
        schema = schema_of(self._dimensions)
        if (self._folder / f"{NAME}.lance").exists():
            self._table = database.open_table(NAME)
        else:
            self._table = database.create_table(NAME, schema=schema)
        if self._table.schema != schema:
            raise Damaged(Store.VECTORS, "another format", certain=True)
        self._unread = iter(self._table.search().limit(None).to_batches(ROWS_AT_ONCE))

    def next_rows(self) -> tuple[Keys, Vectors] | None:
        batch = next(self._unread, None)
        return None if batch is None else as_arrays(batch, self._dimensions)

    def remaining_keys(self) -> Keys:
        """Read the rest of the rows whole, which shows that they are sound."""
        return np.array([key for keys, _ in iter(self.next_rows, None) for key in keys.tolist()], np.int64)

    def versions(self) -> int:
        return len(self._table.list_versions())

    def is_indexed(self) -> bool:
        return bool(self._table.list_indices())

    def get(self, keys: Collection[int]) -> tuple[Keys, Vectors]:
        found = self._table.search().where(_among(keys)).limit(None).to_arrow().combine_chunks().to_batches()
        if not found or set(found[0]["key"].to_pylist()) != set(keys):
            raise Damaged(Store.VECTORS, "rows are missing")
        return as_arrays(found[0], self._dimensions)

    def add(self, keys: Keys, vectors: Vectors) -> None:
        self._table.add(as_table(keys, vectors))

    def delete(self, keys: Collection[int]) -> None:
        self._table.delete(_among(keys))

    def compact(self) -> None:
        # The engine is the only writer, so files of no version can only be what a crash left.
        self._table.optimize(cleanup_older_than=timedelta(0), delete_unverified=True)

    def build_index(self, clusters: int) -> None:
        from lancedb.index import IvfRq

        # Searches keep the index in memory. Two bits for each dimension pick as well as the default five. One does not.
        config = IvfRq(distance_type="dot", num_partitions=clusters, num_bits=2, max_iterations=10, sample_rate=64)
        self._table.create_index("vector", config=config)

    def nearest(self, vector: Vectors, count: int, probed_clusters: int) -> Keys:
        query: Any = self._table.search(vector)
        query = query.distance_type("dot").select(["key", "_distance"]).limit(count)
        return np.asarray(query.nprobes(probed_clusters).to_arrow()["key"].to_numpy(), dtype=np.int64)


def _among(keys: Collection[int]) -> str:
    return f"key IN ({', '.join(map(str, keys))})"
