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


class ChildEncoder:
    """The parent's handle on that process. It sends one request at a time, and restarts a child that has died."""

    def __init__(self, source: Path, device: str, step: int, cancelled: threading.Event) -> None:
        self._step = step
        self._supervisor = Supervisor("indexer.embedding.worker", {"source": str(source), "device": device})
        with as_embedding_errors(), self._supervisor.borrow(cancelled):
            pass  # Starting it now shows whether the device works.

    def query(self, text: str) -> Vectors:
        return self._ask([text], query=True).reshape(-1)

    def passages(self, texts: Sequence[str]) -> Vectors:
        steps = range(0, len(texts), self._step)
        return np.concatenate([self._ask(texts[start : start + self._step], query=False) for start in steps])

    def _ask(self, texts: Sequence[str], *, query: bool) -> Vectors:
        with as_embedding_errors(), self._supervisor.borrow() as child:
            child.send({"texts": list(texts), "query": query})
            answer = child.receive(self._supervisor.closed)
        values = np.frombuffer(base64.b64decode(answer["rows"]), dtype=np.float32)
        return values.reshape(len(texts), -1).copy()

    def close(self) -> None:
        self._supervisor.close()


def _answer(job: Message, send: Callable[[Message], None]) -> None:
    """The child's main loop: load the model, then answer each request on standard input."""
    from indexer.embedding.device import OnDevice

    model = OnDevice(Path(job["source"]), job["device"])
    send({"ready": True})
    for line in sys.stdin.buffer:
        request = json.loads(line)
        rows = model.embed(request["texts"], query=request["query"])
        send({"rows": base64.b64encode(rows.tobytes()).decode()})


if __name__ == "__main__":
    serve(_answer, EmbeddingError)
