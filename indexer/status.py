"""The state of an index at one moment, as one reader may know it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from indexer.embedding.base import Activity, ModelSettings


class Pending(NamedTuple):
    """`words` counts a view's files that are not read yet, and `vectors` those that are read but not embedded."""

    words: int
    vectors: int


class ModelState(StrEnum):
    OFF = "off"
    LOADING = "loading"
    READY = "ready"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class ModelStatus:
    model: str
    """The model's name, with "auto" resolved."""
    settings: ModelSettings
    state: ModelState
    activity: Activity | None = None
    error: str = ""
    runtime: str = ""
    """Empty until the model is loaded, like `dimensions` and `fallback_reason`."""
    dimensions: int = 0
    fallback_reason: str = ""
    sharing_error: str = ""
    """Why the last round with the shared vectors failed."""

    @property
    def enabled(self) -> bool:
        return self.state != ModelState.OFF

    @property
    def destination(self) -> str | None:
        """Where text is sent; None if it stays on this machine."""
        return self.settings.endpoint.destination if self.settings.endpoint else None

    @property
    def why_not_ready(self) -> str:
        return self.error or f"The model is not ready: {self.activity.text if self.activity else 'starting'}."


class RerankerStatus(NamedTuple):
    name: str
    runtime: str
    """It is empty while the reranker is not in memory."""
    activity: str
    """This tells what a first use is waiting for, such as the download."""
    error: str

    @property
    def in_words(self) -> str:
        if self.name == "none":
            return "contexts get no second look"
        if self.error:
            return f"contexts come without it. {self.error}" + (f" Now {self.activity}." if self.activity else "")
        return self.activity or self.runtime or "it is loaded when a context needs it"


@dataclass(frozen=True, slots=True)
class IndexStatus:
    synced: bool
    """Whether every note has been read at least once."""
    error: str
    """Why the index cannot follow the disk."""
    watcher: str
    pending: Pending
    withheld: frozenset[int]
    """The files that are not to be sent to an endpoint, and so get no vectors."""
    problems: list[tuple[str, str]]
    """Each path that is not wholly indexed, with the reason."""
    model: ModelStatus
    blank: int = 0
    """How many of the files that lack vectors have none at all."""
    opened: int = 0
    """How many files have the vector of their opening in place of that of their first chunk."""

    @property
    def first_stage_done(self) -> bool:
        """Whether every file can be found by meaning, though some only by their opening."""
        return self.synced and not self.pending.words and not self.blank and self.opened > 0

    @property
    def complete(self) -> bool:
        return self.synced and self.pending == (0, 0)

    @property
    def working(self) -> bool:
        """Whether there is work that can go forward."""
        reads = self.pending.words > 0 and not self.error
        embeds = self.pending.vectors > 0 and not self.model.error
        return reads or embeds
