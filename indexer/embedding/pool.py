"""Spreads bulk embedding over the cores, and clears one of them whenever a query comes."""

import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, wait

import numpy as np
from onnxruntime import RunOptions

from indexer.base import threads
from indexer.base.child import summary
from indexer.embedding.base import EmbeddingError, Stopped, Vectors
from indexer.embedding.encoder import Encoder
from indexer.embedding.native import lower_priority

# Each lane holds some 20 MB of activations.
MAX_LANES = 16
# The rest of a search needs the core too, and searches come in bursts.
PAUSE_SECONDS = 0.05
# The lane that a query interrupts. The first never pauses, so bulk work always advances.
YIELDING_LANE = 1
# Somebody may be waiting for a short job. A lane that has used this much CPU without a rest goes to low priority.
FOREGROUND_SECONDS = 15.0
REST_SECONDS = 10.0


def core_count() -> int:
    """Return how many cores this process may use, up to `MAX_LANES`."""
    return min(threads.core_count(), MAX_LANES)


class EncoderPool:
    """A pool with one thread, or lane, for each core. Each lane embeds one text at a time.

    A query interrupts the second lane, which puts its text back and pauses briefly. The others carry on, so a
    stream of queries does not starve bulk work. Long work runs at low priority, behind queries and other programs.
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
        """Wait for the lane's next job. Returns None after a rest, and once the pool is closed."""
        with self._changed:
            while not self._closed:
                pause = self._paused_until - time.monotonic() if lane == YIELDING_LANE else 0
                if self._waiting and pause <= 0:
                    self._lane_options[lane].terminate = False
                    return self._waiting.popleft()
                if self._waiting:
                    self._changed.wait(pause)
                elif not self._changed.wait(REST_SECONDS):
                    break
        return None

    def _work(self, lane: int) -> None:
        while not self._closed:
            if self._embed_until_rest(lane, FOREGROUND_SECONDS):
                # On Linux a thread cannot raise its priority again, so another one takes over until the next rest.
                threads.start(self._work_in_background, lane, name=f"embedding-{lane}-low").join()

    def _work_in_background(self, lane: int) -> None:
        lower_priority()
        self._embed_until_rest(lane, math.inf)

    def _embed_until_rest(self, lane: int, cpu_seconds: float) -> bool:
        """Return whether the CPU time was used up first."""
        options = self._lane_options[lane]
        deadline = time.thread_time() + cpu_seconds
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
            if time.thread_time() > deadline:
                return True
        return False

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
