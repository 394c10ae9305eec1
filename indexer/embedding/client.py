"""Speaks to an OpenAI-compatible `/v1/embeddings` server: one request, with its time limit and retries.

No message here quotes the server's answer. It may repeat the key or a note's text, and messages reach agents and logs.
"""

import asyncio
import contextlib
import email.utils
import os
import random
import re
import time
from collections.abc import Sequence
from datetime import UTC

import httpx2
import numpy as np

from indexer.base.child import summary
from indexer.base.network import is_loopback
from indexer.embedding.base import EmbeddingError, Endpoint, Vectors
from indexer.embedding.long_texts import unit

FIRST_PAUSE_SECONDS = 0.5
# A call waits this long at most for its next try. If the server asks for more, calls fail until then.
LONGEST_PAUSE_SECONDS = 60.0
LONGEST_RETRY_AFTER_SECONDS = 3600.0
# Servers say "too long" with any of 400, 413 and 422, or with a 500 and one of these phrases.
_TOO_LARGE = re.compile(rb"too large to process|exceeds the context", re.IGNORECASE)


class Refused(EmbeddingError):
    """The server will not take these texts, though it may take fewer or shorter ones."""


class Unavailable(EmbeddingError):
    """The server is down or busy."""


class Failed(Unavailable):
    """The server's model failed. Some do so on certain texts, every time, and embed all others."""


def _key(variable: str) -> str:
    """Return the API key in an environment variable."""
    key = os.environ.get(variable, "").strip()
    if not key:
        # The name is not repeated, as people paste the key itself there.
        raise EmbeddingError(
            "The environment variable that endpoint.api_key_env names is not set for brain's engine. "
            "Set it, then run `brain stop` and start again from that environment."
        )
    if not (key.isascii() and key.isprintable()):
        raise EmbeddingError(f"The key in {variable} holds a line break or a character outside ASCII. Copy it again.")
    return key


def retry_after(value: str) -> float:
    """Return the seconds that a Retry-After header asks for, as a number or as a date; 0 if it is neither."""
    seconds = 0.0
    if re.fullmatch(r"\d+(\.\d+)?", value.strip()):
        seconds = float(value)
    else:
        with contextlib.suppress(ValueError, OverflowError):
            date = email.utils.parsedate_to_datetime(value)
            seconds = date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time()
    return min(max(seconds, 0.0), LONGEST_RETRY_AFTER_SECONDS)


class Client:
    """An HTTP client for one endpoint. It must be used from a single event loop."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._where = f"The embedding server at {endpoint.destination}"
        self._retry_at = 0.0
        self.down = False
        """Whether the latest request found the server unavailable."""
        headers = {}
        if endpoint.api_key_env:
            headers["Authorization"] = f"Bearer {_key(endpoint.api_key_env)}"
        try:
            self._url = httpx2.URL(endpoint.address)
            self._http = httpx2.AsyncClient(
                headers=headers,
                timeout=None,  # The library's limits are per read, which a trickling answer never reaches.
                follow_redirects=False,
                limits=httpx2.Limits(max_connections=None),  # A query never waits for a connection.
                trust_env=not is_loopback(self._url.host),  # Text meant for this machine must not go to a proxy.
            )
        except (httpx2.InvalidURL, ImportError, OSError, ValueError) as error:
            raise EmbeddingError(
                f"{self._where} cannot be addressed ({type(error).__name__}). "
                "Check endpoint.url, and the environment's proxy and certificate settings."
            ) from None

    async def embed(self, texts: Sequence[str], timeout: float, retries: int) -> Vectors:
        """Embed the texts in one request, and retry with exponential backoff while the server is unavailable."""
        for attempt in range(retries):
            with contextlib.suppress(Unavailable):
                await self._wait_for_retry_after()
                return await self._request(texts, timeout)
            if self._retry_at - time.monotonic() > LONGEST_PAUSE_SECONDS:
                break
            pause = min(FIRST_PAUSE_SECONDS * 2**attempt, LONGEST_PAUSE_SECONDS)
            await asyncio.sleep(pause * random.uniform(0.5, 1))
        if retries:
            await self._wait_for_retry_after()
        return await self._request(texts, timeout)

    async def _wait_for_retry_after(self) -> None:
        """Sleep until the time that the server asked for, unless that is too far off."""
        while True:
            left = self._retry_at - time.monotonic()
            if not 0 < left <= LONGEST_PAUSE_SECONDS:
                return
            await asyncio.sleep(left)

    async def _request(self, texts: Sequence[str], timeout: float) -> Vectors:
        left = self._retry_at - time.monotonic()
        if left > 0:
            raise Unavailable(f"{self._where} asked to be left alone for {left:.0f} s more. Try again then.")
        try:
            response = await self._post(texts, timeout)
            self._check(response)
        except EmbeddingError as error:
            self.down = isinstance(error, Unavailable)
            raise
        self.down = False
        return self._rows(response, len(texts))

    async def _post(self, texts: Sequence[str], timeout: float) -> httpx2.Response:
        body: dict[str, object] = {"model": self._endpoint.model, "input": list(texts), "encoding_format": "float"}
        if self._endpoint.dimensions:
            body["dimensions"] = self._endpoint.dimensions
        try:
            async with asyncio.timeout(timeout):
                return await self._http.post(self._url, json=body)
        except TimeoutError:
            cause = f"did not answer within {timeout:g} s"
        except httpx2.ConnectError as error:
            cause = f"cannot be reached ({summary(error)})"
        except (httpx2.HTTPError, OSError) as error:
            cause = f"broke off its answer ({type(error).__name__})"
        raise Unavailable(f"{self._where} {cause}. Check that it is running, and [endpoint] in config.toml.")

    def _check(self, response: httpx2.Response) -> None:
        """Raise the error that the response's status stands for, if any."""
        status = response.status_code
        if status == 200:
            return
        answered = f"{self._where} answered {status} {httpx2.codes.get_reason_phrase(status)}".rstrip()
        if status in (400, 413, 422) or (status == 500 and _TOO_LARGE.search(response.content)):
            raise Refused(f"{answered}. Check endpoint.model and endpoint.dimensions, and the server's log.")
        if status in (424, 500) and "Retry-After" not in response.headers:  # 424 is TEI's word for it
            raise Failed(f"{answered}. Its model failed; if this lasts, check its log.")
        if status in (408, 429) or status >= 500:
            asked = time.monotonic() + retry_after(response.headers.get("Retry-After", ""))
            self._retry_at = max(self._retry_at, asked)
            raise Unavailable(f"{answered}. If this lasts, check its log or your quota, or lower endpoint.concurrency.")
        if status in (401, 403):
            raise EmbeddingError(f"{answered}. Put a valid key in the variable that endpoint.api_key_env names.")
        if 300 <= status < 400:
            raise EmbeddingError(f"{answered}. Redirects are not followed: set endpoint.url to the final address.")
        raise EmbeddingError(f"{answered}. Check endpoint.model, and endpoint.url, which usually ends in /v1.")

    def _rows(self, response: httpx2.Response, count: int) -> Vectors:
        """Return the unit vectors in a response, in the order of the texts that were sent."""
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
            items = response.json()["data"]
            # Some servers leave out an index of 0, or every index.
            if any("index" in item for item in items):
                by_index = {item.get("index", 0): item for item in items}
            else:
                by_index = dict(enumerate(items))
            rows = np.array([by_index[index]["embedding"] for index in range(count)], dtype=np.float32)
            well_shaped = len(items) == count and rows.ndim == 2
            if well_shaped and np.isfinite(rows).all() and rows.any(axis=1).all():
                return unit(rows)
        raise EmbeddingError(
            f"{self._where} did not answer with one vector for each text. "
            "Check that endpoint.url is an OpenAI-compatible API and endpoint.model an embedding model."
        )

    async def close(self) -> None:
        await self._http.aclose()
