"""What a change will do, before any of it is done."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from brain.edits.text import is_blank
from brain.history.metadata import Dates
from indexer.notes.decode import decode, revision_of


@dataclass(frozen=True, slots=True)
class Step:
    """One file's fate. It has no `source` if it is created, and no `target` if it is deleted."""

    source: str | None
    target: str | None
    before: bytes = b""
    after: bytes = b""
    mode: int | None = None
    """The permissions of a file that is deleted, or brought back."""
    carried: bool = False
    """The file only moves, and may be large: `before` and `after` are its `disk.fingerprint`, not its bytes."""
    keeps_date: bool = False
    """The edit is upkeep, which must not make an old note look recent."""
    dates: Dates | None = None
    """For an undo: those that the file had before the change."""
    again: Callable[[], Step | None] | None = field(default=None, compare=False)
    """For an edit that the change can do without: plans it anew, should another program save the file first."""

    @property
    def path(self) -> str:
        return self.target or self.source or ""

    @property
    def revision(self) -> str | None:
        """The revision that the step starts from."""
        return revision_of(self.before) if self.source else None

    @property
    def empties(self) -> bool:
        """Whether a file that had text stays, with nothing in it to be seen."""
        return bool(self.target) and is_blank(decode(self.after)[0]) and not is_blank(decode(self.before)[0])


@dataclass(frozen=True, slots=True)
class Plan:
    steps: list[Step]
    make: list[str] = field(default_factory=list)
    """Folders to create, besides those that the steps need."""
    prune: list[str] = field(default_factory=list)
    """Folders to remove if the steps leave them empty."""
    undoes: str | None = None
    whole: bool = False
    """No file may stay behind in the folders to remove."""

    @property
    def paths(self) -> list[str]:
        """Every file that the steps touch, at either end."""
        return list(dict.fromkeys(path for step in self.steps for path in (step.source, step.target) if path))


def action_of(source: str | None, target: str | None) -> str:
    return "create" if not source else "delete" if not target else "edit" if source == target else "move"
