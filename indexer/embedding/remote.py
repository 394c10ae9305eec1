"""A model that runs on an OpenAI-compatible server."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Coroutine, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from indexer.base.child import POLL_SECONDS
from indexer.embedding import probes
from indexer.embedding.base import EmbeddingError, Endpoint, ModelChanged, Stopped, Vectors, hashed_name
from indexer.embedding.client import Client, Failed, Refused
from indexer.embedding.long_texts import average, average_each, cut, windows
from indexer.notes.names import printable

# OpenAI takes 300,000 tokens in a request, and no token is shorter than a byte.
REQUEST_BYTES = 300_000
# How long a query waits for a server that was down when last tried.
RECHECK_SECONDS = 0.25
LOAD_RETRIES = 2
# Stands for an empty text, which the API forbids, and for a scrap that the server refuses however short it is.
BLANK = "."
SCRAP_CHARS = 32


async def _together(jobs: Iterable[Coroutine[Any, Any, Vectors]]) -> Vectors:
    """Run the jobs at once and join their rows in order. The first failure cancels the others."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return np.concatenate([task.result() for task in tasks])


class RemoteEmbedder:
    """An embedder that calls a server. Requests run on an event loop of their own, where they can be cancelled."""

    def __init__(self, endpoint: Endpoint, cancelled: threading.Event) -> None:
        self.name = endpoint.model
        self.runtime = "endpoint"
        self.fallback_reason = ""
        self.destination: str | None = endpoint.destination
        self.batch = endpoint.batch_size * endpoint.concurrency
        self.dimensions = 0
        self.outdated = False
        self._endpoint = endpoint
        self._client = Client(endpoint)
        self._slots = asyncio.Semaphore(endpoint.concurrency)
        self._closing = threading.Lock()
        self._straggler: concurrent.futures.Future[Vectors] | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="embedding-endpoint", daemon=True)
        self._thread.start()
        try:
            call = self._submit(self._passages(probes.PASSAGES, min(endpoint.retries, LOAD_RETRIES)))
            while not call.done():
                if cancelled.wait(POLL_SECONDS):
                    raise Stopped
            self.unrelated = probes.unrelated_cosine(call.result())
        except BaseException:
            self.close()
            raise
        self.identity = hashed_name(
            endpoint.model, endpoint.destination, endpoint.model, endpoint.passage_prefix, self.dimensions
        )

    def embed_query(self, text: str) -> Vectors:
        was_down = self._client.down
        seconds = self._endpoint.query_timeout
        call = self._submit(self._query(text))
        try:
            return self._result(call, RECHECK_SECONDS if was_down else seconds)
        except TimeoutError:
            self._client.down = True
        # One late request is left running, since Ollama gives up loading its model when the caller hangs up.
        with self._closing:
            if self._straggler and not self._straggler.done():
                call.cancel()
            else:
                self._straggler = call
        cause = "is still not answering" if was_down else f"did not answer within {seconds:g} s"
        raise EmbeddingError(f"The embedding server at {self.destination} {cause}. Check that it is running.")

    def knows(self, word: str) -> bool:
        return False

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.empty((0, self.dimensions), dtype=np.float32)
        return self._result(self._submit(self._passages(texts, self._endpoint.retries)))

    def _submit(self, work: Coroutine[Any, Any, Vectors]) -> concurrent.futures.Future[Vectors]:
        with self._closing:
            if self._loop.is_closed():
                work.close()
                raise Stopped
            return asyncio.run_coroutine_threadsafe(work, self._loop)

    def _result(self, call: concurrent.futures.Future[Vectors], timeout: float | None = None) -> Vectors:
        try:
            return call.result(timeout)
        except concurrent.futures.CancelledError:
            raise Stopped from None

    def _windows(self, text: str) -> tuple[list[str], list[int]]:
        """Return the windows of a text, and the size of each in bytes."""
        parts = windows(printable(text), str.encode, self._endpoint.window_bytes)
        texts = [part for part, _ in parts]
        sizes = [max(len(encoded), 1) for _, encoded in parts]
        return texts, sizes

    async def _query(self, text: str) -> Vectors:
        parts, sizes = self._windows(text)
        endpoint = self._endpoint
        timeout = max(endpoint.timeout, endpoint.query_timeout)
        jobs = (self._embed(batch, endpoint.query_prefix, timeout, 0) for batch in self._batches(parts))
        return average(await _together(jobs), sizes)

    async def _passages(self, texts: Sequence[str], retries: int) -> Vectors:
        async def embed_in_slot(batch: list[str]) -> Vectors:
            async with self._slots:
                return await self._embed(batch, self._endpoint.passage_prefix, self._endpoint.timeout, retries)

        groups = [self._windows(text) for text in texts]
        batches = self._batches([part for parts, _ in groups for part in parts])
        rows = await _together(map(embed_in_slot, batches))
        return average_each(rows, [sizes for _, sizes in groups])

    def _batches(self, parts: list[str]) -> Iterator[list[str]]:
        size = max(1, min(self._endpoint.batch_size, REQUEST_BYTES // self._endpoint.window_bytes))
        return (parts[start : start + size] for start in range(0, len(parts), size))

    async def _embed(self, texts: list[str], prefix: str, timeout: float, retries: int) -> Vectors:
        """Embed one batch.

        Servers do not publish their limits, so what they refuse is halved: first the batch, then the text.
        """
        try:
            sent = [prefix + (text if text.strip() else BLANK) for text in texts]
            return self._checked(await self._client.embed(sent, timeout, retries))
        except Refused:
            if texts == [BLANK]:
                raise
        except Failed:
            if texts == [BLANK] or not self.dimensions:
                raise
            # Raises if the fault is not in these texts. If it is, trying them again would not help.
            await self._client.embed([prefix + probes.PASSAGES[0]], timeout, 0)
            retries = 0
        if len(texts) > 1:
            middle = len(texts) // 2
            halves = (texts[:middle], texts[middle:])
            return np.concatenate([await self._embed(half, prefix, timeout, retries) for half in halves])
        parts = list(cut(texts[0], 2)) if len(texts[0]) > SCRAP_CHARS else [BLANK]
        rows = await self._embed(parts, prefix, timeout, retries)
        return average(rows, [len(part) for part in parts])[None]

    def _checked(self, rows: Vectors) -> Vectors:
        """Return the rows, or raise `ModelChanged` if their width differs from that of the first answer."""
        self.dimensions = self.dimensions or rows.shape[1]
        if rows.shape[1] != self.dimensions:
            self.outdated = True
            raise ModelChanged(
                f"The embedding server at {self.destination} now gives {rows.shape[1]} dimensions instead of "
                f"{self.dimensions}, so the notes must be embedded again."
            )
        return rows

    async def _shut_down(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._client.close()
        await self._loop.shutdown_asyncgens()

    def close(self) -> None:
        with self._closing:
            if not self._loop.is_closed():
                asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
                self._loop.call_soon_threadsafe(self._loop.stop)
                self._thread.join()
                self._loop.close()
