"""A model on one of torch's devices, as fast as it stays faithful there. Imports torch, like the reference."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from indexer.base.child import summary
from indexer.embedding.base import EmbeddingError, Vectors
from indexer.embedding.compiler import CHECKS, LEAST_COSINE
from indexer.embedding.reference import Reference

_CPU_BATCH, _DEVICE_BATCH = 32, 256


class OnDevice:
    """Off the CPU it runs in float16 and large batches, if float16 passes the check that compiled forms do."""

    def __init__(self, source: Path, device: str) -> None:
        self._exact = self.running = Reference(source)
        self.batch = _CPU_BATCH if device == "cpu" else _DEVICE_BATCH
        try:
            self._exact.model.to(device)
            expected = self._exact.embed(["ready"] if device == "cpu" else CHECKS, "", batch_size=1)
            if device != "cpu" and (half := _faithful_half(source, device, expected)):
                self.running = half
        except Exception as error:  # torch has a different error for each kind of missing device.
            raise EmbeddingError(
                f"The device {device!r} cannot be used: {summary(error)}. "
                'Install a build of torch that supports it, or set device = "cpu".'
            ) from error

    def embed(self, texts: Sequence[str], *, query: bool) -> Vectors:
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
        if len(lost := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
            rows[lost] = self._exact.embed([texts[number] for number in lost.tolist()], prefix, batch_size=1)
        return rows


def _faithful_half(source: Path, device: str, expected: Vectors) -> Reference | None:
    half = Reference(source, half=True)
    try:
        half.model.to(device)
        cosines = (half.embed(CHECKS, "", batch_size=1) * expected).sum(axis=1)
    except RuntimeError:  # Some devices lack an operation in float16.
        return None
    return half if cosines.min() >= LEAST_COSINE else None
