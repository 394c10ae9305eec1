"""Load the model, and keep the vectors in step with the catalogue."""

from __future__ import annotations

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from indexer.base.errors import Damaged, ProcessEnded, Store, explain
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
from indexer.sync.model_choice import choose_model, deciding_languages
from indexer.sync.reranking import Reranking
from indexer.sync.sharing import Sharing
from indexer.sync.upkeep import Upkeep
from indexer.sync.worker import AT_ONCE, Rest, Worker
from indexer.text.language import Language

log = logging.getLogger(__name__)

_AWAIT_SECONDS = 0.05
_MODEL_CHANGED_SECONDS = 1.0
_MOST_MENDINGS = 3
_IDLE_SECONDS = 2.0
_FILES_AT_ONCE = 2000
_FEW_CHUNKS = 16
FEW_NOTES = 100
# Vectors that no note has stay for a while, and some for good, as notes come back by undo, by a move or from git.
_SPARE_VECTORS = 1000
_SPARE_SECONDS = 30.0


class VectorSync:
    """Works under one choice of model. When the settings change, stop it and make another."""

    def __init__(
        self,
        stores: Stores,
        upkeep: Upkeep,
        settings: ModelSettings,
        may_send: Callable[[str], bool],
        counts: Counter[str],
        reranking: Reranking,
        *,
        resident: bool,
    ) -> None:
        """For `resident`, see `Index`."""
        self._reranking = reranking
        self._is_resident = resident
        self._stores = stores
        self._upkeep = upkeep
        self._may_send = may_send
        self._counts = counts
        self.settings = settings
        self.backlog = Backlog(stores, may_send)
        self.sharing: Sharing | None = None
        self._attaching = threading.Lock()
        """It is held from before searches see a model's vectors until their sharing has begun."""
        self._is_enabled = settings.has_model
        self._activity = Activity("waiting for the notes to be read") if self._is_enabled else None
        self._last_model = stores.catalogue.fact("model")
        self._awaits_notes = settings.model == "auto" or not stores.entries.by_path
        """The notes' language chooses the model, and in a first index the words get every core."""
        self._loaded = ExitStack()
        """Unloads the model."""
        self._folder: Path | None = None
        """Where the vectors of the model that was last loaded are stored."""
        self._mendings = 0
        self._failed_to_open = False
        self._lost_table = False
        """Whether a damaged table was deleted, and the snapshot has yet to make up for it."""
        self._has_unsaved = False
        """Whether the matrix may have vectors that LanceDB lacks."""
        self._crowded_since: float | None = None
        self._tidy_as_of = -1
        self._was_idle = False
        self._worker = Worker(self._step, _explain, self._retire)
        if self._is_enabled:
            self._worker.start()

    @property
    def _model(self) -> str:
        all_read = self._upkeep.synced.is_set()
        return choose_model(self.settings, self._languages, self._last_model, all_read=all_read)

    @property
    def _languages(self) -> Counter[int]:
        entries = self._stores.entries
        return deciding_languages(entries.languages, entries.document_languages)

    @property
    def status(self) -> ModelStatus:
        vectors = self._stores.vectors
        error = self._worker.error
        activity = None
        if not self._is_enabled:
            state = ModelState.OFF
        elif error:
            state = ModelState.FAILED
        elif vectors:
            state = ModelState.READY
        else:
            state = ModelState.LOADING
            activity = self._activity
        status = ModelStatus(self._model, self.settings, state, activity, error)
        if not vectors:
            return status
        sharing = self.sharing
        return replace(
            status,
            runtime=vectors.embedder.runtime,
            dimensions=vectors.embedder.dimensions,
            fallback_reason=vectors.embedder.fallback_reason,
            sharing_error=sharing.error if sharing else "",
        )

    def wake(self) -> None:
        self._worker.wake()

    def share(self, cancelled: threading.Event) -> None:
        """Wait for a whole exchange with the shared place, if there is one."""
        with self._attaching:
            sharing = self.sharing
        if sharing:
            sharing.catch_up(cancelled)

    def stop(self) -> None:
        self._worker.stop()
        if sharing := self.sharing:
            sharing.stop()
        if vectors := self._stores.vectors:
            vectors.embedder.close()

    def join(self) -> None:
        self._worker.join()

    def _step(self) -> Rest:
        """Load the right model if another or none is loaded, and work off one batch."""
        if self._awaits_notes and not self._upkeep.synced.is_set():
            return _AWAIT_SECONDS
        self._awaits_notes = False
        rebuilds = self._stores.rebuilds
        try:
            vectors = self._stores.vectors
            if vectors and (self._model != self._last_model or vectors.embedder.outdated):
                self._retire()
            vectors = self._stores.vectors or self._load()
            return _AWAIT_SECONDS if self._lets_reranker_go_first(vectors) else self._work(vectors)
        except ModelChanged:
            self._loaded.close()
            self._worker.stopping.wait(_MODEL_CHANGED_SECONDS)
        except UnknownModel as error:
            self._worker.note_failure(error)
            self._worker.stopping.wait()  # Trying again cannot help.
        except ProcessEnded as ended:
            log.warning("%s", ended.strerror)
            self._open_table_again()
            self._count_mending(ended)
        except (EmbeddingError, OSError):
            # The vectors that are loaded go on serving searches meanwhile.
            self.backlog.retry()
            raise
        except Damaged as damage:
            self._mend(damage, rebuilds)
        except Exception:
            self._loaded.close()
            raise
        return AT_ONCE

    def _lets_reranker_go_first(self, vectors: VectorIndex) -> bool:
        """Words with a second look answer better than the vectors of a first few notes."""
        if not (self._is_resident and self._upkeep.synced.is_set()):
            return False
        languages = self._languages
        if self._reranking.knows_only_english and languages[Language.OTHER] > languages[Language.ENGLISH]:
            return False  # It is fetched if a question in English ever needs it.
        return self._reranking.prepare() and len(vectors.incomplete) > FEW_NOTES

    def _report(self, activity: Activity) -> None:
        self._activity = activity

    def _load(self) -> VectorIndex:
        """Load the model and its vectors, and let searches use them. After a failure, nothing is loaded."""
        name = self._model
        stores = self._stores
        if problem := lancedb_problem():
            raise EmbeddingError(problem)
        self._report(Activity(f"loading the model {name}"))
        settings = replace(self.settings, model=name)
        with ExitStack() as loaded:
            embedder = loader.load(settings, cancelled=self._worker.stopping, report=self._report)
            loaded.callback(embedder.close)
            self._report(Activity(f"loading the vectors of {name}"))
            self._folder = stores.folder / "vectors" / embedder.identity
            loaded.callback(stores.detach)
            # Sharing imports LanceDB here in any case.
            in_child = self._is_resident and not settings.shared
            store = vector_store.VectorStore(self._folder, embedder.dimensions, in_child=in_child)
            loaded.callback(store.close)
            # A second loading is for a repair or another model, and reads LanceDB itself while that has a table.
            quickly = not stores.vector_version or self._lost_table
            with self._attaching:
                vectors = stores.attach(embedder, store, quickly=quickly)
                if settings.shared:
                    self.sharing = Sharing(settings, stores, vectors, self._may_share, self._counts, self._note_unsaved)
                    loaded.callback(self.sharing.stop)
            release_freed_memory()
            self._activity = None
            self._last_model = name
            self._failed_to_open = False
            self._lost_table = False
            self._worker.error = ""
            with suppress(OSError, Damaged):  # Searches must not wait for free space.
                stores.catalogue.remember("model", name)
            if not settings.keep_other_models:
                vector_store.drop_old_models(self._folder.parent)
            self._loaded = loaded.pop_all()
        return vectors

    def _retire(self) -> None:
        """Unload the model, and leave a snapshot for the next start."""
        with self._loaded:
            vectors = self._stores.vectors
            if vectors and (vectors.store.was_read or self._has_unsaved):
                self._leave_snapshot(vectors)

    def _mend(self, damage: Damaged, rebuilds: int) -> None:
        if damage.store == Store.VECTORS and self._folder:
            self._mend_table(damage, self._folder)
        else:
            with self._loaded:
                self._upkeep.heal(damage, rebuilds)
        self._count_mending(damage)

    def _count_mending(self, fault: Exception) -> None:
        """A fault that keeps coming back has another cause, which the owner must hear of."""
        self._mendings += 1
        if self._mendings > _MOST_MENDINGS:
            raise fault

    def _mend_table(self, damage: Damaged, folder: Path) -> None:
        """Vectors cost hours, so the table goes only when opening it and reading it all has failed twice in a row.

        The next table is filled from the matrix, which goes on serving searches, or else from the snapshot.
        """
        vectors = self._stores.vectors
        if damage.certain or self._failed_to_open:
            log.warning("Rebuilding the table of vectors: %s", damage)
            vector_store.drop_table(folder)
            self._failed_to_open = False
            self._lost_table = vectors is None
        else:
            self._failed_to_open = not (vectors and vectors.store.is_open)
        self._open_table_again()

    def _open_table_again(self) -> None:
        """Have the next step open the table afresh, and store what it lacks."""
        if vectors := self._stores.vectors:
            vectors.store.close()
        self._has_unsaved = True
        self.backlog.retry()

    def _work(self, vectors: VectorIndex) -> Rest:
        if self._worker.stopping.is_set():
            return AT_ONCE
        # While the child starts, further edits are embedded. After a failure, only a success may clear the error.
        if self._has_unsaved and (vectors.store.prepare() or self._worker.error or self._mendings):
            self._save(vectors)
        batch = self.backlog.take(vectors)
        if self._asks_stores_first(vectors, batch):
            self.backlog.retry()
            return AT_ONCE
        if batch.stored:
            self._stores.fill(vectors, batch.doc_ids, *vectors.store.get(batch.stored))
        if batch.texts:
            self._embed(vectors, batch)
        self._worker.note_success()
        self._drop_unused(vectors)
        if self._was_idle and not batch.doc_ids and not self._worker.was_woken:
            self._tidy(vectors)
            self._mendings = 0
        self._was_idle = not batch.doc_ids
        return _IDLE_SECONDS if self._was_idle else AT_ONCE

    def _asks_stores_first(self, vectors: VectorIndex, batch: Batch) -> bool:
        """Whether LanceDB or the shared store is asked for the batch's vectors first. The batch is then taken again."""
        many = len(batch.texts) >= min(vectors.embedder.batch, _FEW_CHUNKS)
        if not vectors.store.is_open and (batch.stored or (many and not vectors.store.was_read)):
            self._save(vectors)
            return True
        return bool(batch.texts and self.sharing and self.sharing.wait_for_pull(many=many))

    def _embed(self, vectors: VectorIndex, batch: Batch) -> None:
        keys = np.fromiter(batch.texts, np.int64)
        rows = vectors.embedder.embed_passages(list(batch.texts.values()))
        if vectors.store.is_open:
            vectors.store.add(keys, rows)
        else:
            self._has_unsaved = True  # A few edits are searchable before LanceDB has been imported.
        self._counts.update(embedded=len(keys) - len(batch.openings), openings=len(batch.openings))
        self._stores.fill(vectors, batch.doc_ids, keys, rows)
        vectors.store.compact_if_due()
        release_freed_memory()

    def _note_unsaved(self) -> None:
        self._has_unsaved = True
        self.wake()

    def _save(self, vectors: VectorIndex) -> None:
        """Open LanceDB, and store the vectors that only the matrix has."""
        self._has_unsaved = False
        store = vectors.store
        lock = self._stores.lock
        try:
            store.open()
            self._failed_to_open = False
            with lock.reading():
                doc_ids = vectors.holding_other_than(store.keys.array)
            for first in range(0, len(doc_ids), _FILES_AT_ONCE):
                with lock.reading():
                    keys, rows = vectors.held(doc_ids[first : first + _FILES_AT_ONCE], store.keys.array)
                if len(keys):
                    store.add(keys, rows)
        except BaseException:
            self._has_unsaved = True
            raise

    def _leave_snapshot(self, vectors: VectorIndex) -> None:
        if vectors.chunks.rows + vectors.tasks.rows <= snapshot.MOST_ROWS:
            with self._stores.lock.reading():
                none = np.zeros(0, np.int64)
                keys, rows = vectors.held(vectors.holding_other_than(none), none)
            snapshot.write(vectors.store.folder, snapshot.Snapshot(keys, rows, vectors.store.keys.array))
        else:
            snapshot.remove(vectors.store.folder)

    def _may_share(self, path: str) -> bool:
        """Until the notes have been read, a path may be one from before its folder and its rule were renamed."""
        return self._upkeep.synced.is_set() and self._may_send(path)

    def _drop_unused(self, vectors: VectorIndex) -> None:
        """Drop the vectors that no note has, once there are enough to matter. An emptied vault may yet fill again."""
        synced = self._upkeep.synced
        live = vectors.chunks.rows + vectors.tasks.rows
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

    def _tidy(self, vectors: VectorIndex) -> None:
        """While nothing else is to do, drop the openings that chunks have replaced, and build LanceDB's index."""
        if not vectors.store.is_open:
            return
        if self._tidy_as_of != self._stores.vector_version:
            with self._stores.lock.reading():
                self._tidy_as_of = self._stores.vector_version
                replaced = vectors.chunks.replaced_openings()
            if stored := vectors.store.keys.among(replaced):
                vectors.store.drop(stored)
                release_freed_memory()
        if vectors.chunks.rows > vector_store.EXACT_LIMIT and not vectors.store.indexed and vectors.store.keys:
            vectors.store.build_index()
            release_freed_memory()
        if not self._crowded_since:
            vectors.store.end_idle_child()


def _explain(error: Exception) -> str:
    return str(error) if isinstance(error, EmbeddingError) else explain(error, "Vectors cannot be stored")
