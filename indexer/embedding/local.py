"""A model that runs on this machine."""

import threading
import timeit
from collections.abc import Sequence

import numpy as np

from indexer.embedding import probes
from indexer.embedding.base import Activity, EmbeddingError, Report, Vectors
from indexer.embedding.cache import FIDELITY, REFERENCE_RUNTIME, CachedModel, Manifest
from indexer.embedding.encoder import Encoder
from indexer.embedding.pool import EncoderPool, core_count
from indexer.embedding.worker import ChildEncoder

BATCH_SECONDS = 0.5
# A typical chunk is this many times as long as a probe.
CHUNK_PER_PROBE = 4
# How many texts go to a worker process in one request.
CPU_STEP = 4
DEVICE_STEP = 2048


def _open(cached: CachedModel, manifest: Manifest) -> tuple[Encoder, float] | None:
    """Return the compiled model and its seconds per probe, if it is still faithful with this CPU and onnxruntime."""
    try:
        encoder = Encoder(cached.folder, manifest.dimensions, manifest.limit)
        vector = encoder.embed(probes.PASSAGES[0], manifest.passage_prefix)
        faithful = vector @ np.asarray(manifest.reference) >= FIDELITY
    except Exception:  # Compiling again either mends it or records the reason.
        return None
    seconds = min(timeit.repeat(lambda: encoder.embed(probes.PASSAGES[0]), number=1, repeat=2))
    return (encoder, seconds) if faithful else None


def _batch_per_core(probe_seconds: float) -> int:
    """Return how many chunks one core embeds in about `BATCH_SECONDS`."""
    chunks = round(BATCH_SECONDS / (CHUNK_PER_PROBE * probe_seconds))
    return min(max(chunks, 4), 128)


class LocalEmbedder:
    """An embedder on this machine. Queries run on the CPU; passages do too, unless another device takes them."""

    def __init__(self, cached: CachedModel, device: str, cancelled: threading.Event, report: Report) -> None:
        manifest = cached.read() or cached.build(cancelled, report)
        opened = None
        if manifest.runtime != REFERENCE_RUNTIME:
            opened = _open(cached, manifest)
            if not opened:
                manifest = cached.build(cancelled, report, again=True)
                opened = _open(cached, manifest)
        self.name = cached.spec.name
        self.identity = manifest.identity
        self.dimensions = manifest.dimensions
        self.unrelated = manifest.unrelated
        self.runtime = manifest.runtime
        self.fallback_reason = manifest.fallback_reason
        self.destination: str | None = None
        self.outdated = False

        on_device = self._start_device(cached, device, cancelled, report) if device != "cpu" else None
        self._encoder = opened[0] if opened else None
        self._queries: EncoderPool | ChildEncoder
        if opened:
            encoder, seconds = opened
            cores = core_count()
            threads = 1 if on_device else cores
            self._queries = EncoderPool(encoder, manifest.query_prefix, manifest.passage_prefix, threads)
            self.batch = cores * _batch_per_core(seconds)
        else:
            report(Activity(f"loading {self.name} with {REFERENCE_RUNTIME}"))
            self._queries = on_device or ChildEncoder(cached.source, "cpu", CPU_STEP, cancelled)
            self.runtime = REFERENCE_RUNTIME
            self.batch = 4 * CPU_STEP
        self._passages = on_device or self._queries
        if on_device:
            self.runtime += f", passages on {device}"
            self.batch = DEVICE_STEP

    def _start_device(
        self, cached: CachedModel, device: str, cancelled: threading.Event, report: Report
    ) -> ChildEncoder | None:
        """Start a worker on the device. If that fails, add the cause to `fallback_reason` and return None."""
        report(Activity(f"loading {self.name} on {device}"))
        try:
            return ChildEncoder(cached.source, device, DEVICE_STEP, cancelled)
        except EmbeddingError as error:
            if cancelled.is_set():
                raise
            self.fallback_reason = "; ".join(filter(None, [self.fallback_reason, str(error)]))
            return None

    def embed_query(self, text: str) -> Vectors:
        return self._queries.query(text)

    def knows(self, word: str) -> bool:
        return bool(self._encoder and self._encoder.knows(word))

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.empty((0, self.dimensions), dtype=np.float32)
        return self._passages.passages(texts)

    def close(self) -> None:
        self._passages.close()
        self._queries.close()
