"""Load the model, and keep the vectors in step with the catalogue."""

from __future__ import annotations

import logging
import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from indexer.base.errors import Damaged, Store, explain
from indexer.base.threads import start
from indexer.embedding import loader
from indexer.embedding.base import Activity, EmbeddingError, ModelChanged, ModelSettings, UnknownModel
from indexer.embedding.native import release_freed_memory
from indexer.status import ModelState, ModelStatus
from indexer.stores import snapshot
from indexer.stores import vectors as vector_store
from indexer.stores.cpu import lancedb_problem
from indexer.stores.stores import Stores
from indexer.stores.vector_index import VectorIndex
from indexer.sync.backlog import Backlog, Batch
from indexer.sync.model_choice import choose_model
from indexer.sync.sharing import Sharing
from indexer.sync.upkeep import Upkeep

log = logging.getLogger(__name__)

_RETRY_SECONDS = (1.0, 60.0)
_MOST_MENDINGS = 3
_IDLE_SECONDS = 2.0
_FILES_AT_ONCE = 2000
_FEW_CHUNKS = 16
# Vectors that no note has stay for a while, and some for good, as notes come back by undo, by a move or from git.
_SPARE_VECTORS, _SPARE_SECONDS = 1000, 30.0


class VectorSync:
    """A thread for one model's whole life. Make another for another model."""

    def __init__(
        self,
        stores: Stores,
        upkeep: Upkeep,
        settings: ModelSettings,
        may_send: Callable[[str], bool],
        counts: Counter[str],
    ) -> None:
        self._stores, self._upkeep, self.settings, self._counts = stores, upkeep, settings, counts
        self.backlog, self.wake = Backlog(stores, may_send), threading.Event()
        self._last_model = stores.catalogue.fact("model")
        self._enabled, self._stopping = settings.model != "none" or settings.endpoint is not None, threading.Event()
        self._activity = Activity("waiting for the notes to be read") if self._enabled else None
        self._error, self._failures, self._mendings = "", 0, 0
        self._failed_to_open = False
        self._crowded_since: float | None = None
        self._tidy_as_of, self._unsaved, self._may_send = -1, False, may_send
        self.sharing: Sharing | None = None
        self._thread = start(self._run)

    @property
    def _model(self) -> str:
        languages, all_read = self._stores.entries.languages, self._upkeep.synced.is_set()
        return choose_model(self.settings, languages, self._last_model, all_read=all_read)

    @property
    def status(self) -> ModelStatus:
        vectors, error = self._stores.vectors, self._error
        state = ModelState.FAILED if error else ModelState.READY if vectors else ModelState.LOADING
        if not self._enabled:
            state = ModelState.OFF
        status = ModelStatus(self._model, self.settings, state, None if error or vectors else self._activity, error)
        if not vectors:
            return status
        model = vectors.embedder
        status = replace(status, sharing_error=sharing.error if (sharing := self.sharing) else "")
        return replace(
            status, runtime=model.runtime, dimensions=model.dimensions, fallback_reason=model.fallback_reason
        )

    def stop(self) -> None:
        self._stopping.set()
        self.wake.set()
        if sharing := self.sharing:
            sharing.stop()
        if vectors := self._stores.vectors:
            vectors.embedder.close()

    def join(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        while self.settings.model == "auto" and not self._upkeep.synced.wait(0.05):
            if self._stopping.is_set():
                return
        while self._enabled and not self._stopping.is_set():
            try:
                self._serve_one_model()
            except ModelChanged:
                self._stopping.wait(_RETRY_SECONDS[0])
            except Exception as error:
                self._pause(error)

    def _pause(self, error: Exception) -> None:
        if self._stopping.is_set():
            return
        self._error = str(error) if isinstance(error, EmbeddingError) else explain(error, "Vectors cannot be stored")
        self.wake.clear()
        self._failures += 1
        delay = min(_RETRY_SECONDS[0] * 2 ** min(self._failures - 1, 10), _RETRY_SECONDS[1])
        self._stopping.wait(None if isinstance(error, UnknownModel) else delay)

    def _report(self, activity: Activity) -> None:
        self._activity = activity

    def _serve_one_model(self) -> None:
        name, stores = self._model, self._stores
        if problem := lancedb_problem():
            raise EmbeddingError(problem)
        self._report(Activity(f"loading the model {name}"))
        settings = replace(self.settings, model=name)
        with closing(loader.load(settings, cancelled=self._stopping, report=self._report)) as embedder:
            self._report(Activity(f"loading the vectors of {name}"))
            folder, rebuilds, vectors = stores.folder / "vectors" / embedder.identity, stores.rebuilds, None
            try:
                vectors = stores.attach(embedder, vector_store.VectorStore(folder, embedder.dimensions))
                release_freed_memory()
                if settings.shared:
                    self.sharing = Sharing(settings, stores, vectors, self._may_share, self._counts, self._note_unsaved)
                self._activity, self._error, self._last_model, self._failed_to_open = None, "", name, False
                with suppress(OSError, Damaged):  # Searches must not wait for free space.
                    stores.catalogue.remember("model", name)
                if not settings.keep_other_models:
                    vector_store.drop_old_models(folder.parent)
                while not self._stopping.is_set() and self._model == name and not embedder.outdated:
                    rebuilds = stores.rebuilds
                    self._step(vectors)
                if vectors.store.is_open or self._unsaved:
                    self._leave_snapshot(vectors)
            except Damaged as damage:
                self._mend(damage, folder, rebuilds, opened=vectors is not None)
            finally:
                if self.sharing:
                    self.sharing.stop()
                stores.detach()

    def _mend(self, damage: Damaged, folder: Path, rebuilds: int, *, opened: bool) -> None:
        """Vectors cost hours, so they go only when opening them and reading them all has failed twice in a row."""
        if damage.store != Store.VECTORS:
            self._upkeep.heal(damage, rebuilds)
        elif damage.certain or self._failed_to_open:
            log.warning("Rebuilding the vectors: %s", damage)
            shutil.rmtree(folder, ignore_errors=True)
            self._failed_to_open = False
        else:
            self._failed_to_open = not opened
        self._mendings += 1
        # Damage that keeps coming back has another cause, which the owner must hear of.
        if self._mendings > _MOST_MENDINGS:
            raise damage

    def _step(self, vectors: VectorIndex) -> None:
        self.wake.clear()
        try:
            self._save(vectors)
            batch = self.backlog.take(vectors)
            if self._prepare(vectors, batch):
                self.backlog.retry()
                return
            if batch.stored:
                self._stores.fill(vectors, batch.numbers, *vectors.store.get(batch.stored))
            if batch.texts:
                self._embed(vectors, batch)
            self._error, self._failures = "", 0
            self._drop_unused(vectors)
            if not batch.numbers and not self.wake.wait(_IDLE_SECONDS):
                self._idle(vectors)
        except ModelChanged:
            raise
        except (EmbeddingError, OSError) as error:
            # The vectors that are loaded go on serving searches meanwhile.
            self.backlog.retry()
            self._pause(error)

    def _prepare(self, vectors: VectorIndex, batch: Batch) -> bool:
        """Turn to the stores that may spare this batch's work. If so, the batch is out of date."""
        many = len(batch.texts) >= min(vectors.embedder.batch, _FEW_CHUNKS)
        if not vectors.store.is_open and (batch.stored or many):
            self._unsaved = True
            return True
        return bool(batch.texts and self.sharing and self.sharing.wait_for_pull(many=many))

    def _embed(self, vectors: VectorIndex, batch: Batch) -> None:
        keys, rows = np.fromiter(batch.texts, np.int64), vectors.embedder.embed_passages(list(batch.texts.values()))
        if vectors.store.is_open:
            vectors.store.add(keys, rows)
        else:
            self._unsaved = True  # A few edits are searchable before LanceDB has been imported.
        self._counts.update(embedded=len(keys) - len(batch.openings), openings=len(batch.openings))
        self._stores.fill(vectors, batch.numbers, keys, rows)
        vectors.store.compact_if_due()
        release_freed_memory()

    def _note_unsaved(self) -> None:
        self._unsaved = True
        self.wake.set()

    def _save(self, vectors: VectorIndex) -> None:
        """Open LanceDB if it is wanted, and store the vectors that only the matrix has."""
        if not self._unsaved:
            return
        self._unsaved, store, lock = False, vectors.store, self._stores.lock
        try:
            store.open()
            with lock.reading():
                numbers = vectors.holding_other_than(store.stored())
            for first in range(0, len(numbers), _FILES_AT_ONCE):
                with lock.reading():
                    keys, rows = vectors.held(numbers[first : first + _FILES_AT_ONCE], store.stored())
                if len(keys):
                    store.add(keys, rows)
        except BaseException:
            self._unsaved = True
            raise

    def _leave_snapshot(self, vectors: VectorIndex) -> None:
        if vectors.chunks.rows + vectors.tasks.rows <= snapshot.MOST_ROWS:
            with self._stores.lock.reading():
                none = np.zeros(0, np.int64)
                keys, rows = vectors.held(vectors.holding_other_than(none), none)
            snapshot.write(vectors.store.folder, snapshot.Snapshot(keys, rows, vectors.store.stored()))
        else:
            snapshot.remove(vectors.store.folder)

    def _may_share(self, path: str) -> bool:
        """Until the notes have been read, a path may be one from before its folder and its rule were renamed."""
        return self._upkeep.synced.is_set() and self._may_send(path)

    def _drop_unused(self, vectors: VectorIndex) -> None:
        """Drop the vectors that no note has, once there are enough to matter. An emptied vault may yet fill again."""
        synced, live = self._upkeep.synced, vectors.chunks.rows + vectors.tasks.rows
        crowded = vectors.store.is_open and len(vectors.store.keys) > live + live // 4 + _SPARE_VECTORS
        if not (synced.is_set() and live and crowded) or vectors.chunks.opened - self.backlog.withheld:
            self._crowded_since = None
            return
        self._crowded_since = self._crowded_since or time.monotonic()
        if time.monotonic() - self._crowded_since >= _SPARE_SECONDS:
            with self._stores.lock.reading():
                wanted = vectors.chunks.keys() | vectors.tasks.keys() if synced.is_set() else None
            if wanted:
                vectors.store.drop(vectors.store.keys - wanted)

    def _idle(self, vectors: VectorIndex) -> None:
        self._mendings = 0
        if not vectors.store.is_open:
            return
        if self._tidy_as_of != self._stores.vector_version:
            with self._stores.lock.reading():
                self._tidy_as_of, replaced = self._stores.vector_version, vectors.chunks.replaced_openings()
            if replaced := replaced & vectors.store.keys:
                vectors.store.drop(replaced)
                release_freed_memory()
        if vectors.chunks.rows > vector_store.EXACT_LIMIT and not vectors.store.indexed and vectors.store.keys:
            vectors.store.build_index()
            release_freed_memory()
