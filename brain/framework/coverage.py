"""How far an answer can be trusted to be whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from brain.base.errors import Json
from indexer.base.problems import ProblemKind
from indexer.queries.gaps import Gaps
from indexer.status import IndexStatus
from indexer.view.view import View

_REASON_CHARS = 600
_CAUSES = {
    ProblemKind.UNREADABLE: "a file or folder cannot be opened",
    ProblemKind.EVICTED: "iCloud has taken a file off the disk",
    ProblemKind.OUTSIDE: "a symlink leaves the vault",
    ProblemKind.TOO_DEEP: "a folder lies too deep",
    ProblemKind.TWIN: "two files have one name in different encodings",
    ProblemKind.TOO_LARGE: "a note is too large",
    ProblemKind.BINARY: "a note holds binary data",
    ProblemKind.UNPARSED: "a note could not be parsed",
    ProblemKind.NOT_EXTRACTED: "an attachment's text could not be read in full",
    ProblemKind.FRONTMATTER: "a note's properties were skipped, as its YAML or TOML is broken or too large",
    ProblemKind.AMBIGUOUS_DATE: "a note's day and month could be swapped",
    ProblemKind.TOO_MANY_LINKS: "a note has too many links",
    ProblemKind.TOO_MANY_FIELDS: "a note has too many inline fields",
    ProblemKind.TOO_MUCH_MARKUP: "a note has too much markup",
}


def told(gaps: Gaps) -> str:
    """Tell the causes in words. A path or a problem's own text may come from a note, and belongs in `data` alone."""
    counts = Counter(gaps.values())
    causes = [_CAUSES[kind] + (f" ({count} of them)" if count > 1 else "") for kind, count in sorted(counts.items())]
    return f"Something may be missing: {'; '.join(causes)}. vault_status or `brain status` names each, with its fix."


@dataclass(slots=True)
class Coverage:
    """What each view that a call used still lacked. One that lacked anything makes the answer partial."""

    uses_vectors: bool = False
    failure: str = ""
    """Why the query could not be embedded."""
    reranker: str = ""
    """Why a context lacks the second look that it will soon get."""
    behind: Collection[str] = ()
    """The files and folders that had changed before the call, and were not yet synced when it began."""
    unseen: bool = False
    """Whether the vault is polled, and could not be looked at in time for the call."""
    gaps: Gaps = field(default_factory=dict)
    """The files that were not wholly read, and could have changed the answer."""
    _words: str = ""
    _vectors: str = ""

    @property
    def is_behind(self) -> bool:
        return bool(self._words)

    def note(self, status: IndexStatus, view: View) -> None:
        """Take note of what a view still lacks."""
        model = status.model
        words, vectors = status.pending
        if status.error:
            self._words = status.error
        elif words or not status.synced:
            self._words = f"{words or 'Some'} files are still being read"
        elif any(not place or view.readable(f"{place}/") for place in self.behind):
            self._words = "Files have just changed, and are still being read"
        elif self.unseen:
            self._words = "The vault is polled, which takes a while, so its latest changes may be missing"
        if model.enabled and view.model is None:
            self._vectors = f"By words alone. {model.why_not_ready}"
        elif vectors:
            total = len(view.with_text)
            partly = vectors - status.blank
            part = "for their opening" if partly == status.opened else "in part"
            detail = f", {partly} of them only {part}" if partly else ""
            self._vectors = f"{total - status.blank} of {total} notes have vectors so far{detail}. {model.error}"

    def to_json(self) -> Json:
        vectors = f"By words alone. {self.failure}" if self.failure else self._vectors
        passing = self._words or (vectors if self.uses_vectors else "") or self.reranker
        reason = f"{passing.rstrip('. ')}. {told(self.gaps)}".lstrip(". ") if self.gaps else passing.strip()
        if reason:
            return {"state": "partial", "reason": reason[:_REASON_CHARS]}
        return {"state": "complete"}
