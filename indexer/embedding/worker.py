"""Runs sentence-transformers in a child process: for a GPU, and for models that cannot be compiled."""

import base64
import json
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from indexer.base.child import Message, Supervisor, serve
from indexer.embedding.base import EmbeddingError, Vectors
from indexer.embedding.child_errors import as_embedding_errors
from indexer.embedding.models import RERANKER


class _ChildModel:
    """The parent's handle on that process. It sends one request at a time, and restarts a child that has died."""

    def __init__(self, job: Message, cancelled: threading.Event) -> None:
        self._supervisor = Supervisor("indexer.embedding.worker", job)
        with as_embedding_errors(), self._supervisor.borrow(cancelled):
            pass  # Starting it now shows whether the device works.

    def _ask(self, request: Message) -> Vectors:
        with as_embedding_errors(), self._supervisor.borrow() as child:
            child.send(request)
            answer = child.receive(self._supervisor.closed)
        return np.frombuffer(base64.b64decode(answer["rows"]), dtype=np.float32).copy()

    def close(self) -> None:
        self._supervisor.close()


class ChildEncoder(_ChildModel):
    """An embedding model in that process."""

    def __init__(self, source: Path, device: str, step: int, cancelled: threading.Event) -> None:
        super().__init__({"source": str(source), "device": device, "role": "embedding"}, cancelled)
        self._step = step

    def query(self, text: str) -> Vectors:
        return self._embed([text], query=True).reshape(-1)

    def passages(self, texts: Sequence[str]) -> Vectors:
        steps = range(0, len(texts), self._step)
        return np.concatenate([self._embed(texts[start : start + self._step], query=False) for start in steps])

    def _embed(self, texts: Sequence[str], *, query: bool) -> Vectors:
        return self._ask({"texts": list(texts), "query": query}).reshape(len(texts), -1)


class ChildPairEncoder(_ChildModel):
    """A cross-encoder in that process."""

    def __init__(self, source: Path, device: str, cancelled: threading.Event) -> None:
        super().__init__({"source": str(source), "device": device, "role": RERANKER}, cancelled)

    def logits(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        return self._ask({"pairs": list(pairs)})


def _loaded(job: Message) -> Callable[[Message], Vectors]:
    """Load the job's model, and return what answers a request with it."""
    from indexer.embedding.device import OnDevice, reranker_on

    source = Path(job["source"])
    if job["role"] == RERANKER:
        reranker = reranker_on(source, job["device"])
        return lambda request: reranker.logits(request["pairs"])
    embedder = OnDevice(source, job["device"])
    return lambda request: embedder.embed(request["texts"], query=request["query"])


def _answer(job: Message, send: Callable[[Message], None]) -> None:
    """The child's main loop: load the model, then answer each request on standard input."""
    answer = _loaded(job)
    send({"ready": True})
    for line in sys.stdin.buffer:
        rows = answer(json.loads(line))
        send({"rows": base64.b64encode(rows.tobytes()).decode()})


if __name__ == "__main__":
    serve(_answer, EmbeddingError)
