"""How far an answer can be trusted to be whole."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from brain.base.errors import Json
from indexer.status import IndexStatus
from indexer.view.view import View

_REASON_CHARS = 600


@dataclass(slots=True)
class Coverage:
    """What each view that a call used still lacked. One that lacked anything makes the answer partial."""

    uses_vectors: bool = False
    found_nothing: bool = False
    failure: str = ""
    """Why the query could not be embedded."""
    behind: Collection[str] = ()
    """The files and folders that had changed before the call, and were not yet synced when it began."""
    _words: str = ""
    _vectors: str = ""

    def note(self, status: IndexStatus, view: View) -> None:
        model, (words, vectors) = status.model, status.pending
        if status.error:
            self._words = status.error
        elif words or not status.synced:
            self._words = f"{words or 'Some'} files are still being read"
        elif any(not place or view.readable(f"{place}/") for place in self.behind):
            self._words = "Files have just changed, and are still being read"
        if model.enabled and view.model is None:
            self._vectors = f"By words alone. {model.why_not_ready}"
        elif vectors:
            total, partly = len(view.with_text), vectors - status.blank
            part = "for their opening" if partly == status.opened else "in part"
            detail = f", {partly} of them only {part}" if partly else ""
            self._vectors = f"{total - status.blank} of {total} notes have vectors so far{detail}. {model.error}"

    def to_json(self) -> Json:
        vectors = f"By words alone. {self.failure}" if self.failure else self._vectors
        if reason := self._words or (self.uses_vectors and vectors):
            return {"state": "partial", "reason": reason.strip()[:_REASON_CHARS]}
        return {"state": "no_results" if self.found_nothing else "complete"}
