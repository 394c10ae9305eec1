"""sentence-transformers in a child process: for a GPU, and for models that cannot be compiled."""

import base64
import contextlib
import json
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from indexer.base.child import Child, Message, serve, summary
from indexer.embedding.base import EmbeddingError, Stopped, Vectors


class Worker:
    """The parent's end. It answers one request at a time, and starts again if its child dies."""

    def __init__(self, source: Path, device: str, step: int, cancelled: threading.Event) -> None:
        self._job = {"source": str(source), "device": device}
        self._step = step
        self._closed = threading.Event()
        self._changed = threading.Condition()
        self._line: deque[object] = deque()
        self._child = self._start(cancelled)

    def _start(self, cancelled: threading.Event) -> Child:
        child = Child("indexer.embedding.worker", self._job)
        try:
            child.receive(cancelled)
        except BaseException:
            child.close()
            raise
        return child

    def query(self, text: str) -> Vectors:
        return self._ask([text], query=True).reshape(-1)

    def passages(self, texts: Sequence[str]) -> Vectors:
        steps = range(0, len(texts), self._step)
        return np.concatenate([self._ask(texts[start : start + self._step], query=False) for start in steps])

    def _ask(self, texts: Sequence[str], *, query: bool) -> Vectors:
        with self._turn():
            if self._closed.is_set():
                raise Stopped
            if not self._child.running:
                self._child.close()
                self._child = self._start(self._closed)
            self._child.send({"texts": list(texts), "query": query})
            answer = self._child.receive(self._closed)
        return np.frombuffer(base64.b64decode(answer["rows"]), dtype=np.float32).reshape(len(texts), -1).copy()

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        """First come, first served: bulk work asks step by step, so a query waits for one step at most."""
        ticket = object()
        with self._changed:
            self._line.append(ticket)
            self._changed.wait_for(lambda: self._line[0] is ticket)
        try:
            yield
        finally:
            with self._changed:
                self._line.popleft()
                self._changed.notify_all()

    def close(self) -> None:
        self._closed.set()
        self._child.kill()
        with self._turn():
            self._child.close()


def _answer(job: Message, send: Callable[[Message], None]) -> None:
    from indexer.embedding.reference import Reference

    reference = Reference(Path(job["source"]))
    try:
        reference.model.to(job["device"])
        reference.embed(["ready"], "")
    except Exception as error:  # torch has a different error for each kind of missing device.
        raise EmbeddingError(
            f"The device {job['device']!r} cannot be used: {summary(error)}. "
            'Install a build of torch that supports it, or set device = "cpu".'
        ) from error
    send({"ready": True})
    for line in sys.stdin.buffer:
        request = json.loads(line)
        rows = reference.embed(
            request["texts"], reference.query_prefix if request["query"] else reference.passage_prefix
        )
        send({"rows": base64.b64encode(rows.tobytes()).decode()})


if __name__ == "__main__":
    serve(_answer)
