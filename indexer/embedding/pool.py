"""Spreads bulk embedding over the cores, and clears one of them whenever a query comes."""

import os
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, wait

import numpy as np
from onnxruntime import RunOptions

from indexer.base.child import summary
from indexer.embedding.base import EmbeddingError, Stopped, Vectors
from indexer.embedding.encoder import Encoder

# Each lane holds some 20 MB of activations.
MAX_LANES = 16
# The rest of a search needs the core too, and searches come in bursts.
PAUSE_SECONDS = 0.05
# The lane that a query interrupts. The first never pauses, so bulk work always advances.
YIELDING_LANE = 1


def core_count() -> int:
    """Return how many cores this process may use, up to `MAX_LANES`."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, MAX_LANES)


class EncoderPool:
    """A pool with one thread, or lane, for each core. Each lane embeds one text at a time.

    A query interrupts the second lane, which puts its text back and pauses briefly. The others carry on at
    normal priority, so neither a stream of queries nor a busy machine starves bulk work.
    """

    def __init__(self, encoder: Encoder, query_prefix: str, passage_prefix: str, count: int) -> None:
        self._encoder = encoder
        self._query_prefix = query_prefix
        self._passage_prefix = passage_prefix
        self._changed = threading.Condition()
        self._waiting: deque[tuple[str, Future[Vectors]]] = deque()
        self._lane_options = [RunOptions() for _ in range(count)]
        self._query_options = RunOptions()
        self._paused_until = 0.0
        self._closed = False
        self._threads = [
            threading.Thread(target=self._work, args=(lane,), name=f"embedding-{lane}", daemon=True)
            for lane in range(count)
        ]
        for thread in self._threads:
            thread.start()

    def query(self, text: str) -> Vectors:
        if len(self._lane_options) > YIELDING_LANE:
            with self._changed:
                self._paused_until = time.monotonic() + PAUSE_SECONDS
                self._lane_options[YIELDING_LANE].terminate = True
        try:
            return self._encoder.embed(text, self._query_prefix, self._query_options)
        except Exception as error:
            raise self._failure(error) from error

    def passages(self, texts: Sequence[str]) -> Vectors:
        jobs: list[tuple[str, Future[Vectors]]] = [(text, Future()) for text in texts]
        with self._changed:
            if self._closed:
                raise Stopped
            # Longest first, so that the lanes finish together.
            self._waiting.extend(sorted(jobs, key=lambda job: -len(job[0])))
            self._changed.notify_all()
        wait([future for _, future in jobs])
        return np.stack([future.result() for _, future in jobs])

    def _failure(self, error: Exception) -> EmbeddingError:
        if self._closed:
            return Stopped()
        return EmbeddingError(f"The model failed: {summary(error)}. Check free memory.")

    def _take(self, lane: int) -> tuple[str, Future[Vectors]] | None:
        """Wait for the lane's next job. Returns None once the pool is closed."""
        with self._changed:
            while not self._closed:
                pause = self._paused_until - time.monotonic() if lane == YIELDING_LANE else 0
                if self._waiting and pause <= 0:
                    self._lane_options[lane].terminate = False
                    return self._waiting.popleft()
                self._changed.wait(pause if self._waiting else None)
        return None

    def _work(self, lane: int) -> None:
        options = self._lane_options[lane]
        while job := self._take(lane):
            text, future = job
            try:
                future.set_result(self._encoder.embed(text, self._passage_prefix, options))
            except Exception as error:  # onnxruntime's errors share no narrower base.
                with self._changed:
                    if options.terminate and not self._closed:
                        self._waiting.appendleft(job)
                        self._changed.notify_all()
                    else:
                        future.set_exception(self._failure(error))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for options in (*self._lane_options, self._query_options):
                options.terminate = True
            while self._waiting:
                _, future = self._waiting.pop()
                future.set_exception(Stopped())
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()
