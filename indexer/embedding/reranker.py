"""A cross-encoder that runs on this machine. It reads a question and a passage together, and tells if it answers."""

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from indexer.base import threads
from indexer.base.child import summary
from indexer.embedding import probes
from indexer.embedding.base import Activity, EmbeddingError, Report, Reranker, Vectors
from indexer.embedding.cache import MOST_DRIFT, REFERENCE_RUNTIME, CachedModel, Manifest
from indexer.embedding.encoder import PairEncoder
from indexer.embedding.pool import core_count
from indexer.embedding.worker import ChildPairEncoder
from indexer.notes.names import printable

log = logging.getLogger(__name__)

# A model that finds answers in other languages at least this relevant knows those languages.
_RELEVANCE_ABROAD = 0.5
# A next page, or the same question with a larger budget, has the same passages.
_REMEMBERED_PAIRS = 1024


class _OnAllCores:
    """A compiled cross-encoder with one thread for each core. Each scores one unpadded pair at a time."""

    def __init__(self, encoder: PairEncoder) -> None:
        self._encoder = encoder
        self._threads = ThreadPoolExecutor(core_count(), "reranker")

    def logits(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        try:
            return np.fromiter(self._threads.map(lambda pair: self._encoder.logit(*pair), pairs), np.float32)
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise EmbeddingError(f"The reranker failed: {summary(error)}. Check free memory.") from error

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)


class _OnDeviceWhenReady:
    """A worker on a GPU takes many seconds to start. Until then, and after any failure of it, the CPU does the work."""

    def __init__(self, on_cpu: _OnAllCores, source: Path, device: str) -> None:
        self._on_cpu = on_cpu
        self._device = device
        self._closed = threading.Event()
        self.worker: ChildPairEncoder | None = None
        self.starting = threads.start(self._start, source)

    def _start(self, source: Path) -> None:
        try:
            self.worker = ChildPairEncoder(source, self._device, self._closed)
        except EmbeddingError as error:
            self._give_up(error)

    def logits(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        if worker := self.worker:
            try:
                logits = worker.logits(pairs)
                if np.isfinite(logits).all():  # A rare text overflows float16.
                    return logits
            except EmbeddingError as error:
                self.worker = None
                worker.close()
                self._give_up(error)
        return self._on_cpu.logits(pairs)

    def _give_up(self, error: EmbeddingError) -> None:
        if not self._closed.is_set():
            log.warning("The reranker runs on the CPU, as it failed on %s: %s", self._device, error)

    def close(self) -> None:
        self._closed.set()
        self.starting.join()
        if worker := self.worker:
            worker.close()
        self._on_cpu.close()


class LocalReranker:
    """A reranker whose scores are on the scale that the built-in questions give."""

    def __init__(self, model: _OnAllCores | _OnDeviceWhenReady | ChildPairEncoder, manifest: Manifest) -> None:
        self._model = model
        self._remembering = threading.Lock()
        self._logits: LRUCache[tuple[str, str], float] = LRUCache(_REMEMBERED_PAIRS)
        self._scale = probes.scale_of(manifest.reference)
        self.runtime = REFERENCE_RUNTIME if isinstance(model, ChildPairEncoder) else manifest.runtime
        abroad = self._scale.relevance(np.array([self._scale.answered_abroad], dtype=np.float32))
        self.is_multilingual = bool(abroad[0] >= _RELEVANCE_ABROAD)

    def relevance(self, question: str, passages: Sequence[str]) -> Vectors:
        pairs = [(printable(question), printable(passage)) for passage in passages]
        with self._remembering:
            logits = {pair: self._logits[pair] for pair in pairs if pair in self._logits}
        if new := [pair for pair in dict.fromkeys(pairs) if pair not in logits]:
            logits.update(zip(new, self._model.logits(new).tolist(), strict=True))
            with self._remembering:
                self._logits.update(logits)
        return self._scale.relevance(np.array([logits[pair] for pair in pairs], dtype=np.float32))

    def close(self) -> None:
        self._model.close()


def _open_compiled(cached: CachedModel, manifest: Manifest, device: str) -> Reranker | None:
    """Return the compiled reranker, if there is one and it is still faithful with this CPU and onnxruntime."""
    if manifest.runtime == REFERENCE_RUNTIME:
        return None
    try:
        encoder = PairEncoder(cached.folder, manifest.dimensions, manifest.limit)
        logits = np.array([encoder.logit(*probes.PAIRS[0]), manifest.reference[0]], dtype=np.float32)
    except Exception:  # Compiling again either mends it or records the reason.
        return None
    found, expected = probes.scale_of(manifest.reference).relevance(logits)
    if not abs(found - expected) <= MOST_DRIFT:
        return None
    on_cpu = _OnAllCores(encoder)
    return LocalReranker(on_cpu if device == "cpu" else _OnDeviceWhenReady(on_cpu, cached.source, device), manifest)


def open_reranker(cached: CachedModel, device: str, cancelled: threading.Event, report: Report) -> Reranker:
    """Load the reranker from the cache, into which it is first downloaded and compiled if need be."""
    manifest = cached.read()
    if manifest and (reranker := _open_compiled(cached, manifest, device)):
        return reranker
    report(Activity(f"preparing {cached.spec.name}", lengthy=True))
    if not manifest or manifest.runtime != REFERENCE_RUNTIME:
        manifest = cached.build(cancelled, report, again=manifest is not None)
    if reranker := _open_compiled(cached, manifest, device):
        return reranker
    return LocalReranker(ChildPairEncoder(cached.source, "cpu", cancelled), manifest)
