"""The settings, errors and interface of embedding. This module imports no heavy library."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias
from urllib.parse import urlsplit

from indexer.base.network import travels_unencrypted

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"

_ENDPOINT_RANGES = {
    "batch_size": (1, 2048),
    "concurrency": (1, 256),
    "timeout": (0.1, 3600),
    "query_timeout": (0.1, 3600),
    "retries": (0, 20),
    "dimensions": (0, 65536),
    "window_bytes": (64, 300_000),
}
S3_VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT_URL_S3",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT",
)


class Activity(NamedTuple):
    """A status line about a model that is being loaded."""

    text: str
    lengthy: bool = False
    """Whether this step may take minutes. A command waits for such a step only when told to."""


Report: TypeAlias = Callable[[Activity], None]


class EmbeddingError(Exception):
    """Embedding failed for now. The message names the cause and the fix."""


class UnknownModel(EmbeddingError):
    """The model does not exist, so trying again will not help."""


class Stopped(EmbeddingError):
    """The embedder was closed, or its loading cancelled."""

    def __init__(self) -> None:
        super().__init__("The model was stopped.")


class ModelChanged(EmbeddingError):
    """The server now runs another model. Load again, which gives a new identity, and embed everything anew."""


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible `/v1/embeddings` server: the `[endpoint]` table of config.toml.

    A value that cannot work raises `ValueError`, with a message for the owner.
    """

    url: str
    model: str
    api_key_env: str = ""
    batch_size: int = 32
    concurrency: int = 4
    timeout: float = 60.0
    query_timeout: float = 3.0
    retries: int = 5
    dimensions: int = 0
    window_bytes: int = 2000
    query_prefix: str = ""
    passage_prefix: str = ""
    allow_http: bool = False

    def __post_init__(self) -> None:
        # No message repeats the URL, which may hold a secret.
        try:
            parts = urlsplit(self.url.strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise ValueError("endpoint.url must be an http or https address, such as http://localhost:11434/v1.")
        if "@" in parts.netloc:
            raise ValueError("endpoint.url must not hold a password. Name the key's variable in endpoint.api_key_env.")
        if travels_unencrypted(self.url) and not self.allow_http:
            raise ValueError(
                "endpoint.url is plain http to another machine, so notes and the key would travel unencrypted. "
                "Use https or, on a network that you trust, add `allow_http = true` to [endpoint]."
            )
        if not self.model.strip():
            raise ValueError("endpoint.model is empty. Set it to the name by which the server knows the model.")
        for key, (least, most) in _ENDPOINT_RANGES.items():
            if not least <= getattr(self, key) <= most:
                raise ValueError(f"endpoint.{key} must be from {least} to {most}.")

    @property
    def address(self) -> str:
        """The URL that requests go to. `url` may name the host alone, the API's root or the route itself."""
        parts = urlsplit(self.url.strip())
        root = "/v1"
        if parts.path.strip("/"):
            root = parts.path.rstrip("/").removesuffix("/embeddings")
        return parts._replace(path=f"{root}/embeddings", fragment="").geturl()

    @property
    def destination(self) -> str:
        """The address without its query, which may hold a secret. This form is safe to show."""
        return self.address.partition("?")[0].removesuffix("/embeddings")


@dataclass(frozen=True)
class ModelSettings:
    """Which model to run, and where. An endpoint takes the place of `model` and `device`."""

    model: str = "auto"
    device: str = "cpu"
    endpoint: Endpoint | None = None
    shared: str = ""
    """Where machines share their vectors: `s3://bucket/folder`, or a folder's absolute path."""
    shared_allows_http: bool = False
    """Whether an S3 server on another machine may be reached by plain HTTP."""
    keep_other_models: bool = False
    """Whether the stored vectors of every other model stay, and not only those of the last."""
    reranker: str = ""
    """The cross-encoder that rereads a context's passages: "" for the default, or "none"."""

    @property
    def has_model(self) -> bool:
        return self.model != "none" or self.endpoint is not None


class Embedder(Protocol):
    """A loaded model. Its methods are thread-safe and raise `EmbeddingError`."""

    name: str
    identity: str
    """A file name that is equal for two embedders only if their vectors can be compared."""
    dimensions: int
    runtime: str
    fallback_reason: str
    """Why a slower runtime or another device is used, or ""."""
    destination: str | None
    """Where text is sent, without secrets; None if it stays on this machine."""
    batch: int
    """How many passages to hand over at once: about half a second of work."""
    unrelated: float
    """The typical cosine of unrelated texts."""
    outdated: bool
    """Whether a call has raised `ModelChanged`, so that the model must be loaded again."""

    def embed_query(self, text: str) -> Vectors:
        """Embed a query as one unit vector, ahead of any bulk work."""

    def knows(self, word: str) -> bool:
        """Whether the word is one token of the model's vocabulary, as a typo rarely is. False if unknown."""

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        """Embed each text as one unit row. A long text is embedded in windows, which are averaged."""

    def close(self) -> None:
        """Stop at once, leaving no thread or process. Calls in progress raise."""


class Reranker(Protocol):
    """A loaded cross-encoder. Its methods are thread-safe and raise `EmbeddingError`."""

    runtime: str
    is_multilingual: bool
    """Whether it knows languages other than English."""

    def relevance(self, question: str, passages: Sequence[str]) -> Vectors:
        """Return for each passage about 1 if it answers the question, and 0 if it is on another subject."""

    def close(self) -> None:
        """Stop, leaving no thread or process. Calls in progress raise."""


def hashed_name(name: str, *facts: object) -> str:
    """Return a readable file name that changes with any of the facts."""
    label = re.sub(r"[^a-z0-9]+", "-", name.lower())[-40:].strip("-") or "model"
    digest = hashlib.sha256(ascii(facts).encode()).hexdigest()
    return f"{label}-{digest[:12]}"
