"""One model's vectors in LanceDB, each under the hash of the text that it stands for."""

from __future__ import annotations

import math
import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from indexer.base.errors import Damaged, Store
from indexer.base.files import private_folder
from indexer.embedding.base import Vectors
from indexer.stores import snapshot
from indexer.stores.key_set import KeySet
from indexer.stores.table_process import TableProcess
from indexer.stores.vector_table import NAME, ROWS_AT_ONCE, Keys, Result, Table, TableRunner

COMPACT_AFTER = 64
_PROBED_SHARE = 0.8
"""Clustering is random. With half of the clusters probed, an unlucky one costs a twentieth of the recall."""
EXACT_LIMIT = 100_000
"""Up to this many chunks every vector is compared; past it, LanceDB's index picks which."""
IDLE_SECONDS = 300.0
"""A child that was started for an edit stays so long after its last work, as more edits are likely."""


class VectorStore:
    """The table of one model. One thread writes; `nearest` may be called from any."""

    def __init__(self, folder: Path, dimensions: int, *, in_child: bool = False) -> None:
        """With `in_child`, LanceDB runs in a child process, unless the table has an index that searches ask."""
        self.folder = folder
        self._dimensions = dimensions
        self._in_child = in_child
        self._table: TableRunner | None = None
        self._started: TableRunner | None = None
        """This child has yet to open the table."""
        self.keys = KeySet()
        """The keys that are stored. Until the table has been read, they come from a snapshot, which may lack some."""
        self.was_read = False
        self.indexed = False
        self._appends = 0
        self._used_at = 0.0
        self._idle_seconds = 0.0
        os.utime(private_folder(folder))
        if any(table.stem != NAME for table in folder.glob("*.lance")):
            raise Damaged(Store.VECTORS, "another format", certain=True)

    @property
    def is_open(self) -> bool:
        table = self._table
        return table is not None and table.is_running

    def load(self, *, quickly: bool = False) -> Iterator[tuple[Keys, Vectors]]:
        """Read all vectors, a part at a time. With `quickly`, a snapshot serves instead, and the table stays closed."""
        if quickly and (copy := snapshot.read(self.folder)):
            self.keys.add(copy.stored)
            yield copy.keys, copy.vectors
            return
        with self._opening() as stored:
            while rows := self._run(Table.next_rows):
                stored.add(rows[0])
                yield rows

    def prepare(self) -> bool:
        """Start the child, if `open` needs one. Returns whether `open` would not have to wait for its start."""
        if not (self.is_open or self._started) and self._wants_child:
            self._started = TableProcess(self.folder, self._dimensions)
        return not (self._started and self._started.is_starting)

    @property
    def _wants_child(self) -> bool:
        return self._in_child and not any(self.folder.glob(f"{NAME}.lance/_indices/*"))

    def open(self) -> None:
        """Open the table, as every other use needs. It is read whole, which shows that it is sound."""
        if not self.is_open:
            self._idle_seconds = IDLE_SECONDS
            with self._opening() as stored:
                stored.add(self._run(Table.remaining_keys))

    @contextmanager
    def _opening(self) -> Iterator[KeySet]:
        """The block puts the table's keys into the set that it is given. If it fails, the table stays closed."""
        private_folder(self.folder)
        self.prepare()
        child = self._started
        self._started = None
        self.close()
        self._table = child or Table(self.folder, self._dimensions)
        stored = KeySet()
        try:
            self._run(Table.open)
            yield stored
            self._appends = self._run(Table.versions)
            self.indexed = self._run(Table.is_indexed)
        except BaseException:
            self.close()
            raise
        self.keys = stored
        self.was_read = True

    def _run(self, method: Callable[[Table], Result]) -> Result:
        table = self._table
        assert table
        self._used_at = time.monotonic()
        return table.run(method)

    def close(self) -> None:
        """Let go of the table, so that `open` reads it again."""
        tables = (self._table, self._started)
        self._table = None
        self._started = None
        self.indexed = False
        for table in filter(None, tables):
            table.close()

    def end_idle_child(self) -> None:
        if self._table and self._table.is_child and time.monotonic() >= self._used_at + self._idle_seconds:
            self.close()

    def get(self, keys: Collection[int]) -> tuple[Keys, Vectors]:
        return self._run(partial(Table.get, keys=keys))

    def add(self, keys: Keys, vectors: Vectors) -> None:
        # LanceDB would go on appending to a table whose earlier files are gone.
        if not self.folder.exists():
            raise Damaged(Store.VECTORS, "their folder was removed", certain=True)
        self._run(partial(Table.add, keys=keys, vectors=vectors))
        self.keys.add(keys)
        self._appends += 1

    def compact_if_due(self) -> None:
        # Compaction rewrites the table, so a larger one waits longer for it.
        if self.is_open and self._appends >= COMPACT_AFTER + len(self.keys) // 500:
            self._compact()

    def drop(self, keys: Collection[int]) -> None:
        unwanted = list(keys)
        for start in range(0, len(unwanted), ROWS_AT_ONCE):
            part = unwanted[start : start + ROWS_AT_ONCE]
            self._run(partial(Table.delete, keys=part))
            self.keys.remove(part)
        self._compact()

    def _compact(self) -> None:
        # Without room for a second copy it fails, and appending can still go on.
        self._appends = 0
        self._run(Table.compact)

    def build_index(self) -> None:
        """Cluster the vectors for `nearest`. Later ones join the clusters at each compaction."""
        self._compact()
        self._run(partial(Table.build_index, clusters=self._clusters))
        if self._table and self._table.is_child:
            self.close()
            self.open()
        else:
            self.indexed = True

    @property
    def _clusters(self) -> int:
        return max(math.isqrt(len(self.keys)) // 10, 1)

    def nearest(self, vector: Vectors, count: int) -> Keys | None:
        """Return the keys of roughly the nearest vectors, or None if a compaction or the disk got in the way."""
        table = self._table
        if table is None or table.is_child:
            return None
        probed = math.ceil(self._clusters * _PROBED_SHARE)
        try:
            return table.run(partial(Table.nearest, vector=vector, count=count, probed_clusters=probed))
        except (Damaged, OSError):
            return None


def drop_table(folder: Path) -> None:
    """Delete a model's table. Its snapshot stays."""
    for table in folder.glob("*.lance"):
        shutil.rmtree(table, ignore_errors=True)


def drop_old_models(parent: Path, kept: int = 2) -> None:
    """Delete the vectors of all but the latest models. Going back to the last one then still costs nothing."""
    for folder in sorted(parent.iterdir(), key=lambda folder: folder.stat().st_mtime)[:-kept]:
        shutil.rmtree(folder, ignore_errors=True)
