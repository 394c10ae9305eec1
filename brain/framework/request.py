"""One call of one tool, once it has been validated and authorised, and what gathers beside its reply."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from brain.access.grants import Grant
from brain.base.errors import Json
from brain.base.seen import CallHashes
from brain.framework.paging import Page
from brain.framework.registry import Tool
from indexer.index import Moment
from indexer.view.model import PendingQuery

_NOT_IN_CURSOR = ("cursor", "limit", "approval_id", "idempotency_key")
"""These arguments may differ from one page to the next."""
_MOST_WARNINGS = 5
_WARNING_CHARS = 300


@dataclass
class Request:
    grant: Grant
    caller: str
    tool: Tool
    arguments: Json
    now: datetime
    """It is in the caller's time zone, which need not be the engine's."""
    warnings: list[str] = field(default_factory=list)
    images: list[Json] = field(default_factory=list)
    coverage: Json = field(default_factory=dict)
    merging: bool = False
    """Whether the front end merges this reply's rows with those of other vaults."""
    arrived: Moment | None = None
    """When the call came, among the vault's file events. A reader waits for the saves before that."""
    pending_query: PendingQuery | None = None
    """The gate began to embed this when the call came."""
    hashes: CallHashes = field(default_factory=CallHashes)
    report_progress: Callable[[str], None] = field(default=lambda progress: None)
    """A waiting handler calls this often, with a message or "". It raises if the caller has cancelled the call."""

    @cached_property
    def page(self) -> Page:
        question = {name: value for name, value in self.arguments.items() if name not in _NOT_IN_CURSOR}
        limit = self.arguments.get("limit", 1)
        _, most = self.tool.limit or (limit, limit)
        if limit > most:
            limit = most
            self.warn(f"`limit` was lowered to {limit}, the most for one page.")
        return Page([self.tool.name, question], limit, self.arguments.get("cursor", ""), merging=self.merging)

    @property
    def references(self) -> list[str]:
        """The files that the arguments name, as they were typed."""
        references: list[str] = []
        for name in self.tool.file_arguments:
            value = self.arguments.get(name)
            if isinstance(value, list):
                references += map(str, value)
            elif value:
                references.append(str(value))
        return references

    def warn(self, text: str) -> None:
        """`text` must hold nothing from a note."""
        if text not in self.warnings and len(self.warnings) < _MOST_WARNINGS:
            self.warnings.append(text[:_WARNING_CHARS])
