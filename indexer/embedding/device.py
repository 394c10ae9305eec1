"""Runs a model on one of torch's devices. This imports torch, so only child processes use it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from indexer.base.child import summary
from indexer.embedding import probes
from indexer.embedding.base import EmbeddingError, Vectors
from indexer.embedding.batches import Batched, BatchedPairs
from indexer.embedding.cache import MOST_DRIFT
from indexer.embedding.compiler import CHECKS, LEAST_COSINE
from indexer.embedding.reference import PairReference, Reference

_CPU_BATCH = 32
_DEVICE_BATCH = 256
_CHECK_BATCH = 4
_LACKS = (RuntimeError, AttributeError, KeyError, TypeError)
"""These are raised when a device or a model lacks what a quicker form needs."""


class OnDevice:
    """A model on a device. Off the CPU it runs in float16, if that passes the same check as a compiled model."""

    def __init__(self, source: Path, device: str) -> None:
        self._exact = Reference(source)
        self.running: Batched | Reference = self._exact
        self.batch = _CPU_BATCH if device == "cpu" else _DEVICE_BATCH
        try:
            self._exact.model.to(device)
            if device == "cpu":
                self._exact.embed(["ready"], "", batch_size=1)  # Shows that the model runs at all.
            else:
                expected = self._exact.embed(CHECKS, "", batch_size=1)
                self.running = _faithful_half(source, device, expected) or self._exact
        except Exception as error:  # torch has a different error for each kind of missing device.
            raise EmbeddingError(
                f"The device {device!r} cannot be used: {summary(error)}. "
                'Install a build of torch that supports it, or set device = "cpu".'
            ) from error

    def embed(self, texts: Sequence[str], *, query: bool) -> Vectors:
        """Embed each text as one unit row, halving the batch size whenever the device runs out of memory."""
        prefix = self._exact.query_prefix if query else self._exact.passage_prefix
        while True:
            try:
                rows = self.running.embed(texts, prefix, self.batch)
                break
            except torch.OutOfMemoryError:
                if self.batch == 1:
                    raise
                self.batch //= 2
        # A rare text overflows float16.
        overflowed = np.flatnonzero(~np.isfinite(rows).all(axis=1)).tolist()
        if overflowed:
            rows[overflowed] = self._exact.embed([texts[row] for row in overflowed], prefix, batch_size=1)
        return rows


def _faithful_half(source: Path, device: str, expected: Vectors) -> Batched | Reference | None:
    """Return the quickest form of the model in float16 that runs on the device and gives the expected vectors."""
    half = Reference(source, half=True)
    for form in (Batched, lambda reference: reference):
        with suppress(*_LACKS):
            half.model.to(device)
            running: Batched | Reference = form(half)
            if (running.embed(CHECKS, "", batch_size=_CHECK_BATCH) * expected).sum(axis=1).min() >= LEAST_COSINE:
                return running
    return None


def reranker_on(source: Path, device: str) -> BatchedPairs | PairReference:
    """Return a cross-encoder on a device. Off the CPU it runs in float16, if that passes a compiled one's check."""
    exact = PairReference(source)
    if device == "cpu":
        return exact
    expected = exact.logits(probes.PAIRS)
    scale = probes.scale_of(expected.tolist())
    with suppress(*_LACKS):
        half = PairReference(source, half=True)
        half.model.to(device)
        batched = BatchedPairs(half)
        if np.abs(scale.relevance(batched.logits(probes.PAIRS)) - scale.relevance(expected)).max() <= MOST_DRIFT:
            return batched
    exact.model.to(device)
    return exact
