"""The parent's end of the child process that opens attachments: a crash, a hang or a bomb there costs one file."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from indexer.attachments.limits import Limits
from indexer.attachments.source import Unreadable, stopped
from indexer.base.child import POLL_SECONDS, Child, Message
from indexer.embedding.base import EmbeddingError

Progress = Callable[[int, int], None]
"""Takes the steps done and their total, which is 0 if it is unknown."""
START_SECONDS = 120


class _Patience(threading.Event):
    """Counts as set once any of `stops` is, or the time is up."""

    def __init__(self, *stops: threading.Event) -> None:
        super().__init__()
        self._stops = stops
        self.allow(float("inf"))

    def allow(self, seconds: float) -> None:
        self.seconds, self._deadline = seconds, time.monotonic() + seconds

    @property
    def stopped(self) -> bool:
        return any(stop.is_set() for stop in self._stops)

    def is_set(self) -> bool:
        return self.stopped or time.monotonic() > self._deadline


class Extractor:
    """One child serves file after file. It starts on demand, and is ended after a fault and when idle."""

    def __init__(self, limits: Limits, memory: int) -> None:
        self._job = {"limits": asdict(limits), "memory": memory}
        self._idle_seconds = limits.idle_seconds
        self._turn = threading.Lock()
        self._closed = threading.Event()
        self._child: Child | None = None
        self._retirement: threading.Timer | None = None

    def ask(
        self,
        task: str,
        location: Path,
        seconds: float,
        *,
        cancelled: threading.Event | None = None,
        progress: Progress = lambda done, total: None,
        **arguments: object,
    ) -> Message:
        """Run a task of `indexer.attachments.tasks`, allowing `seconds` for each of its steps. Raises Unreadable."""
        patience = _Patience(self._closed, cancelled or self._closed)
        while not self._turn.acquire(timeout=POLL_SECONDS):
            if patience.stopped:
                raise stopped()
        try:
            child = self._ready(patience)
            child.send({"task": task, "location": str(location), "arguments": arguments})
            answer = self._await(child, patience, seconds, progress)
            if answer.get("fatal"):
                self._end()
        except BaseException:
            self._end()
            raise
        finally:
            self._retire_later()
            self._turn.release()
        if "problem" in answer:
            raise Unreadable(answer["problem"], answer["cause"])
        return answer

    def _ready(self, patience: _Patience) -> Child:
        if patience.stopped:
            raise stopped()
        if self._child and self._child.running:
            return self._child
        self._end()
        patience.allow(START_SECONDS)
        try:
            self._child = Child("indexer.attachments.jobs", self._job)
            self._child.receive(patience)
        except (OSError, EmbeddingError) as error:
            failed = "The process that reads attachments did not start; check free memory, or reinstall brain."
            raise (stopped() if patience.stopped else Unreadable(failed, "unavailable")) from error
        return self._child

    @staticmethod
    def _await(child: Child, patience: _Patience, seconds: float, progress: Progress) -> Message:
        patience.allow(seconds)
        try:
            while "step" in (answer := child.receive(patience)):
                patience.allow(answer["seconds"] or seconds)
                progress(*answer["step"])
        except EmbeddingError as error:
            if patience.stopped:
                raise stopped() from error
            if patience.is_set():
                slow = f"Reading it took more than {patience.seconds:g} seconds; split it, or save a simpler copy."
                raise Unreadable(slow, "timeout") from error
            raise Unreadable("The process that read it crashed; check free memory, or save a fresh copy.") from error
        return answer

    def _retire_later(self) -> None:
        if self._retirement:
            self._retirement.cancel()
        if self._child:
            self._retirement = threading.Timer(self._idle_seconds, self._retire)
            self._retirement.daemon = True
            self._retirement.start()

    def _retire(self) -> None:
        with self._turn:
            if self._retirement is threading.current_thread():
                self._end()

    def _end(self) -> None:
        child, self._child = self._child, None
        if child:
            child.close()

    def close(self) -> None:
        """Stop at once. A call in progress raises."""
        self._closed.set()
        with self._turn:
            self._end()
            self._retire_later()
