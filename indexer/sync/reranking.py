"""Have the reranker ready when a context first needs it, and give its memory back when none has for a while."""

from __future__ import annotations

import threading
import time
from contextlib import suppress

from indexer.base.errors import explain
from indexer.embedding import loader
from indexer.embedding.base import Activity, EmbeddingError, ModelSettings, Reranker
from indexer.embedding.models import named_reranker
from indexer.embedding.native import release_freed_memory
from indexer.status import RerankerStatus
from indexer.sync.worker import UNTIL_WOKEN, Rest, Worker

IDLE_SECONDS = 300.0
RETRY_SECONDS = 300.0
"""After a failure, the first need that comes so much later tries again. An offline machine thus does no idle work."""
HEAD_START_SECONDS = 60.0
"""A download that takes longer does not hold up the embedding."""
_MOST_WAIT_SECONDS = 10.0


class Reranking:
    """Works under one choice of reranker. When the settings change, stop it and make another."""

    def __init__(self, settings: ModelSettings) -> None:
        is_off = settings.reranker == "none" or not settings.has_model
        self._spec = None if is_off else named_reranker(settings.reranker)
        self.knows_only_english = self._spec == named_reranker("")
        """That is known of the default reranker. Any other shows its languages only once it is downloaded."""
        self._device = settings.device
        self._changed = threading.Condition()
        self._loaded: Reranker | None = None
        self._activity: Activity | None = None
        """It is set from the moment of a need until the reranker is loaded or has failed."""
        self._error = ""
        self._failed_at = 0.0
        self._needed_at = 0.0
        self._prepared_at: float | None = None
        self._worker = Worker(self._step, _explain, self._unload)
        if self._spec:
            self._worker.start(UNTIL_WOKEN)

    @property
    def status(self) -> RerankerStatus:
        with self._changed:
            activity = self._activity.text if self._activity else ""
            runtime = self._loaded.runtime if self._loaded else ""
            return RerankerStatus(self._spec.name if self._spec else "none", runtime, activity, self._error)

    def get(self) -> Reranker | None:
        """Return the reranker, if it is at hand. This waits for a load from the cache, but never for a download."""
        with self._changed:
            self._need()
            self._changed.wait_for(lambda: not self._activity or self._activity.lengthy, _MOST_WAIT_SECONDS)
            return self._loaded

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the reranker is loaded, once any download has ended."""
        with self._changed:
            self._need()
            self._changed.wait_for(lambda: not self._activity, timeout)
            return self._loaded is not None

    def prepare(self) -> bool:
        """Have the reranker downloaded and compiled, once, if the cache lacks it. Says whether to let that go first."""
        with self._changed:
            if self._prepared_at is None:
                self._prepared_at = time.monotonic()
                with suppress(EmbeddingError, OSError):  # The first context meets the same fault, and reports it.
                    if self._spec and not loader.cached_reranker(self._spec).folder.exists():
                        self._need()
            is_under_way = self._activity is not None and not self._error
            return is_under_way and time.monotonic() < self._prepared_at + HEAD_START_SECONDS

    def _need(self) -> None:
        self._needed_at = time.monotonic()
        has_just_failed = self._error and self._needed_at < self._failed_at + RETRY_SECONDS
        if self._spec and not (self._loaded or self._activity or has_just_failed or self._worker.stopping.is_set()):
            self._activity = Activity(f"loading {self._spec.name}")
            self._worker.wake()

    def _report(self, activity: Activity) -> None:
        with self._changed:
            # A call does not wait for another process either, as that may be downloading.
            self._activity = activity._replace(lengthy=True)
            self._changed.notify_all()

    def _step(self) -> Rest:
        if self._activity:
            self._load()
        with self._changed:
            rest = self._needed_at + IDLE_SECONDS - time.monotonic()
            if rest <= 0 and self._loaded:
                self._unload()
            return rest if self._loaded else UNTIL_WOKEN

    def _load(self) -> None:
        assert self._spec
        loaded = None
        error = ""
        try:
            loaded = loader.load_reranker(
                self._spec, self._device, cancelled=self._worker.stopping, report=self._report
            )
        except Exception as failure:  # Whatever went wrong, contexts work without it.
            error = _explain(failure)
        with self._changed:
            self._loaded = loaded
            self._activity = None
            self._error = error
            self._failed_at = self._needed_at = time.monotonic()
            self._changed.notify_all()

    def _unload(self) -> None:
        with self._changed:
            if self._loaded:
                self._loaded.close()
            self._loaded = None
            self._activity = None
            self._changed.notify_all()
        release_freed_memory()

    def stop(self) -> None:
        self._worker.stop()

    def join(self) -> None:
        self._worker.join()


def _explain(error: Exception) -> str:
    return str(error) if isinstance(error, EmbeddingError) else explain(error, "The reranker cannot be loaded")
