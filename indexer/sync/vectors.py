"""Load the model and embed what has no vector yet, newest notes first."""

from __future__ import annotations

import logging
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from indexer.embedding import loader
from indexer.embedding.base import Activity, Embedder, EmbeddingError, ModelChanged, ModelSettings, UnknownModel
from indexer.embedding.native import release_freed_memory
from indexer.notes.chunk import chunk, key_of
from indexer.records import Entry, as_note, task_texts
from indexer.stores.errors import Damaged
from indexer.stores.matrix import Matrix
from indexer.stores.stores import Stores, VectorIndex
from indexer.stores.vectors import VectorStore, drop_old_models
from indexer.text.language import Language

log = logging.getLogger(__name__)

EXACT_LIMIT = 100_000
"""Up to this many chunks every vector is compared; past it, LanceDB's index picks which."""
# Apart, so that a vault near the line is not embedded over and over.
_TO_MULTILINGUAL, _BACK_TO_ENGLISH = 0.15, 0.05
_RETRY_SECONDS = (1.0, 60.0)
_FETCHED_AT_ONCE = 2000
_MOST_MENDINGS = 3
_IDLE_SECONDS = 2.0
# Vectors that no note has stay for a while, and some for good, as notes come back by undo, by a move or from git.
_SPARE_VECTORS, _SPARE_SECONDS = 1000, 30.0


class VectorSync:
    """One model's whole life: `run` it in a thread, and make another VectorSync for another model."""

    def __init__(
        self,
        stores: Stores,
        settings: ModelSettings,
        may_send: Callable[[str], bool],
        heal: Callable[[Damaged, int], None],
    ) -> None:
        self._stores, self.settings, self._may_send, self._heal = stores, settings, may_send, heal
        self._last_model = stores.catalogue.fact("model")
        self.enabled = settings.model != "none" or settings.endpoint is not None
        self.stopping, self.wake = threading.Event(), threading.Event()
        self.activity = "waiting for the notes to be read" if self.enabled else ""
        self.error = ""
        self.failures = 0
        self.withheld: set[int] = set()
        """Files that are not to be sent to an endpoint, and so get no vectors."""
        self._queue: list[Entry] = []
        self._version = -1
        self._crowded_since: float | None = None
        self._mendings = 0
        self._texts: tuple[Entry | None, dict[int, str]] = (None, {})

    @property
    def model(self) -> str:
        """The model's name, with "auto" resolved."""
        if self.settings.endpoint:
            return self.settings.endpoint.model
        if self.settings.model != "auto":
            return self.settings.model
        languages = self._stores.entries.languages
        if self._last_model in ("english", "multilingual") and not self._stores.settled:
            return str(self._last_model)
        share = languages[Language.OTHER] / max(languages[Language.OTHER] + languages[Language.ENGLISH], 1)
        least = _BACK_TO_ENGLISH if self._last_model == "multilingual" else _TO_MULTILINGUAL
        return "multilingual" if share >= least else "english"

    def run(self, notes_read: threading.Event) -> None:
        while self.settings.model == "auto" and not notes_read.wait(0.05):
            if self.stopping.is_set():
                return
        while self.enabled and not self.stopping.is_set():
            try:
                self._serve_one_model()
            except ModelChanged:
                self.stopping.wait(_RETRY_SECONDS[0])
            except Exception as error:
                self._pause(error)

    def stop(self) -> None:
        self.stopping.set()
        self.wake.set()
        if space := self._stores.space:
            space.embedder.close()

    def reconsider(self) -> None:
        """Count the withheld files as pending until they have been looked at again, as the rules may have changed."""
        with self._stores.lock.writing():
            self.withheld, self._version = set(), -1
        self.wake.set()

    def _pause(self, error: Exception) -> None:
        if self.stopping.is_set():
            return
        if isinstance(error, OSError):
            self.error = f"Vectors cannot be stored: {error.strerror}. Free some space, or check the index's folder."
        elif isinstance(error, EmbeddingError):
            self.error = str(error)
        else:
            log.error("Embedding failed", exc_info=error)
            self.error = "Embedding failed unexpectedly; see engine.log, and run `brain doctor --repair`."
        self.wake.clear()
        self.failures += 1
        delay = min(_RETRY_SECONDS[0] * 2 ** min(self.failures - 1, 10), _RETRY_SECONDS[1])
        self.stopping.wait(None if isinstance(error, UnknownModel) else delay)

    def _serve_one_model(self) -> None:
        name, stores = self.model, self._stores
        self.activity = f"loading the model {name}"
        settings = ModelSettings(name, self.settings.device, self.settings.endpoint)
        with closing(loader.load(settings, cancelled=self.stopping, report=self._report)) as embedder:
            self.activity = f"loading the vectors of {name}"
            folder, rebuilds = stores.folder / "vectors" / embedder.identity, stores.rebuilds
            try:
                space = self._open(embedder, VectorStore(folder, embedder.dimensions))
                self.activity = self.error = ""
                self._last_model = name
                with suppress(OSError, Damaged):  # Searches must not wait for free space.
                    stores.catalogue.remember("model", name)
                drop_old_models(folder.parent)
                while not self.stopping.is_set() and self.model == name and not embedder.outdated:
                    rebuilds = stores.rebuilds
                    self._step(space)
            except Damaged as damage:
                self._mend(damage, folder, rebuilds)
            finally:
                with stores.lock.writing():
                    stores.space, self._version = None, -1
                    stores.vector_version += 1

    def _mend(self, damage: Damaged, vectors: Path, rebuilds: int) -> None:
        if str(damage).startswith("vectors"):
            log.warning("Rebuilding the vectors: %s", damage)
            shutil.rmtree(vectors, ignore_errors=True)
        else:
            self._heal(damage, rebuilds)
        self._mendings += 1
        # Damage that keeps coming back has another cause, which the owner must hear of.
        if self._mendings > _MOST_MENDINGS:
            raise damage

    def _report(self, activity: Activity) -> None:
        self.activity = activity.text

    def _open(self, embedder: Embedder, store: VectorStore) -> VectorIndex:
        stores = self._stores
        with stores.lock.reading():
            entries = {entry.id: entry for entry in stores.entries.by_path.values()}
        rows = sum(len(entry.chunk_keys) for entry in entries.values()) // 8
        space = VectorIndex(embedder, store, Matrix(embedder.dimensions, rows), Matrix(embedder.dimensions))
        for entry in entries.values():
            space.place(entry.id, entry.chunk_keys, entry.task_keys)
        for keys, vectors in store.load():
            space.chunks.fill(None, keys, vectors)
            space.tasks.fill(None, keys, vectors)
        with stores.lock.writing():
            for number in entries:
                if not stores.entries.get(number):
                    space.place(number)
            for entry in stores.entries.by_path.values():
                if entries.get(entry.id) is not entry:
                    space.place(entry.id, entry.chunk_keys, entry.task_keys)
            stores.space = space
            stores.vector_version += 1
        return space

    def _step(self, space: VectorIndex) -> None:
        self.wake.clear()
        numbers, stored, texts = self._next(space)
        try:
            if stored:
                self._fill(space, numbers, *space.store.get(stored))
            if texts:
                keys, vectors = np.fromiter(texts, np.int64), space.embedder.embed_passages(list(texts.values()))
                space.store.add(keys, vectors)
                self._stores.counts["embedded"] += len(texts)
                self._fill(space, numbers, keys, vectors)
                space.store.compact_if_due()
                release_freed_memory()
            self.error, self.failures = "", 0
            self._drop_unused(space)
            if not numbers and not self.wake.wait(_IDLE_SECONDS):
                self._idle(space)
        except ModelChanged:
            raise
        except (EmbeddingError, OSError) as error:
            # The vectors that are loaded go on serving searches meanwhile.
            self._pause(error)

    def _fill(self, space: VectorIndex, numbers: list[int], keys: np.ndarray, vectors: np.ndarray) -> None:
        with self._stores.lock.writing():
            space.chunks.fill(numbers, keys, vectors)
            space.tasks.fill(numbers, keys, vectors)
            self._stores.vector_version += 1

    def _next(self, space: VectorIndex) -> tuple[list[int], set[int], dict[int, str]]:
        """Some files that lack vectors, their keys that are in the store, and the texts of those that are not."""
        stores = self._stores
        numbers: list[int] = []
        stored: set[int] = set()
        texts: dict[int, str] = {}
        with stores.lock.reading():
            if self._version != stores.version or not self._queue:
                self._version = stores.version
                self._queue = sorted((stores.entries[n] for n in space.incomplete), key=lambda entry: entry.mtime)
                self.withheld &= {entry.id for entry in self._queue}
            while self._queue and len(texts) < space.embedder.batch and len(stored) < _FETCHED_AT_ONCE:
                entry = self._queue[-1]
                missing = {*space.chunks.missing(entry.id), *space.tasks.missing(entry.id)}
                stored |= missing & space.store.keys
                new = missing - space.store.keys - texts.keys()
                if new and space.embedder.destination and not self._may_send(entry.path):
                    self.withheld.add(entry.id)
                    missing, new = missing - new, set()
                else:
                    self.withheld.discard(entry.id)
                room = space.embedder.batch - len(texts)
                if new:
                    texts |= [(key, text) for key, text in self._texts_of(entry).items() if key in new][:room]
                if missing:
                    numbers.append(entry.id)
                if len(new) <= room:
                    self._queue.pop()
        return numbers, stored, texts

    def _texts_of(self, entry: Entry) -> dict[int, str]:
        # A long note takes many batches, and is parsed once for them all.
        if self._texts[0] is not entry:
            note = as_note(entry, self._stores.catalogue.document(entry.id).text)
            texts = [*(piece.text for piece in chunk(note)), *task_texts(note)]
            self._texts = (entry, {key_of(text): text for text in texts})
            if not self._texts[1].keys() >= set(np.frombuffer(entry.chunk_keys + entry.task_keys, np.int64).tolist()):
                raise Damaged("catalogue: a note's text does not match its keys")
        return self._texts[1]

    def _drop_unused(self, space: VectorIndex) -> None:
        """Drop the vectors that no note has, once there are enough to matter. An emptied vault may yet fill again."""
        stores, live = self._stores, space.chunks.rows + space.tasks.rows
        if not (stores.settled and live and len(space.store.keys) > live + live // 4 + _SPARE_VECTORS):
            self._crowded_since = None
            return
        self._crowded_since = self._crowded_since or time.monotonic()
        if time.monotonic() - self._crowded_since >= _SPARE_SECONDS:
            with stores.lock.reading():
                wanted = space.chunks.keys() | space.tasks.keys() if stores.settled else None
            if wanted:
                space.store.keep_only(wanted)

    def _idle(self, space: VectorIndex) -> None:
        self._texts, self._mendings = (None, {}), 0
        if space.chunks.rows > EXACT_LIMIT and not space.store.indexed and space.store.keys:
            space.store.build_index()
