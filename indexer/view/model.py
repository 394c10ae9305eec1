"""The model, as a reader may use it. It outlasts a view."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from indexer.base.locks import SharedLock
from indexer.embedding.base import Embedder, Vectors
from indexer.stores.stores import Stores

Cosines = TypeVar("Cosines", float, Vectors)
Value = TypeVar("Value")
# The model releases the interpreter, so it runs side by side with the rest of a search.
_QUERY_POOL = ThreadPoolExecutor(8, "query")


class PendingQuery(NamedTuple):
    """A query that is being embedded on another thread."""

    model: Model
    text: str
    vector: Future[Vectors]


@dataclass(frozen=True)
class Model:
    _embedder: Embedder
    _lock: SharedLock
    _remembered: dict[str, Any] = field(compare=False, repr=False)

    @classmethod
    def of(cls, stores: Stores) -> Model | None:
        """Return None until the model is loaded."""
        index = stores.vectors
        return cls(index.embedder, stores.lock, index.remembered) if index else None

    def remember(self, key: str, make: Callable[[], Value]) -> Value:
        """Work something out once for as long as the model is loaded. All readers share it."""
        if key not in self._remembered:
            self._remembered[key] = make()
        value: Value = self._remembered[key]
        return value

    @property
    def identity(self) -> str:
        return self._embedder.identity

    @property
    def dimensions(self) -> int:
        return self._embedder.dimensions

    @property
    def unrelated(self) -> float:
        """The typical cosine of unrelated texts."""
        return self._embedder.unrelated

    @property
    def is_local(self) -> bool:
        """Whether text stays on this machine. Only then may a call embed passages, as the owner's may be denied."""
        return self._embedder.destination is None

    def knows(self, word: str) -> bool:
        return self._embedder.knows(word)

    def embed_query(self, text: str) -> Vectors:
        return self._outside_views().embed_query(text)

    def begin_query(self, text: str, begun: PendingQuery | None = None) -> PendingQuery:
        """Start to embed a query, unless this model has `begun` with that very text."""
        if begun and begun.model == self and begun.text == text:
            return begun
        return PendingQuery(self, text, _QUERY_POOL.submit(self.embed_query, text))

    def embed_queries(self, texts: Sequence[str]) -> list[Vectors]:
        """Embed a few texts side by side. Unlike passages, they never wait behind the indexing."""
        return list(_QUERY_POOL.map(self._outside_views().embed_query, texts))

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        return self._outside_views().embed_passages(texts)

    def _outside_views(self) -> Embedder:
        if self._lock.held:
            raise RuntimeError("Embedding may wait for the network; release the view first.")
        return self._embedder

    def calibrated(self, cosines: Cosines) -> Cosines:
        """Put cosines on the scale where unrelated text is 0, whatever the model."""
        return (cosines - self.unrelated) / (1 - self.unrelated)

    def similarity(self, cosine: float) -> float:
        """Return a calibrated cosine, kept within 0 and 1."""
        return min(max(self.calibrated(cosine), 0.0), 1.0)
