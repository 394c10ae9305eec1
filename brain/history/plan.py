"""What a change will do, before any of it is done."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from brain.edits.text import is_blank
from brain.history.metadata import Dates
from indexer.notes.decode import decode, revision_of


@dataclass(frozen=True, slots=True)
class Step:
    """What happens to one file. There is no `source` if it is created, and no `target` if it is deleted."""

    source: str | None
    target: str | None
    before: bytes = b""
    after: bytes = b""
    mode: int | None = None
    """The permissions of a file that is deleted, or brought back."""
    carried: bool = False
    """Whether the file only moves. It may be large, so `before` and `after` are then its `disk.fingerprint`."""
    keeps_date: bool = False
    """Whether the edit is upkeep, which must not make an old note look recent."""
    dates: Dates | None = None
    """An undo restores these dates, which the file had before the change."""
    again: Callable[[], Step | None] | None = field(default=None, compare=False)
    """A function that plans the step anew if another program saves the file first. Only optional steps have one."""

    @property
    def path(self) -> str:
        return self.target or self.source or ""

    @property
    def revision(self) -> str | None:
        """The revision that the step starts from."""
        return revision_of(self.before) if self.source else None

    @property
    def empties(self) -> bool:
        """Whether the step leaves blank a file that had text."""
        return bool(self.target) and is_blank(decode(self.after)[0]) and not is_blank(decode(self.before)[0])


@dataclass(frozen=True, slots=True)
class Plan:
    """The steps of one change, and the folders that it creates and removes."""

    steps: list[Step]
    make: list[str] = field(default_factory=list)
    """Folders to create, besides those that the steps need."""
    prune: list[str] = field(default_factory=list)
    """Folders to remove if the steps leave them empty."""
    undoes: str | None = None
    whole: bool = False
    """Whether the folders to remove move whole, so that no file may stay behind in them."""
    description: str = ""
    """What the change does, in words for the owner. If it is empty, the commit describes the call."""

    @property
    def paths(self) -> list[str]:
        """Every file that the steps touch, at either end."""
        return list(dict.fromkeys(path for step in self.steps for path in (step.source, step.target) if path))

    def created_in_parts(self, part_bytes: int) -> list[list[str]]:
        """Split the paths of the new files into parts of about that size. The last, unfilled part is left out."""
        parts: list[list[str]] = [[]]
        size = 0
        for step in self.steps:
            if not step.source:
                parts[-1].append(step.path)
                size += len(step.after)
            if size >= part_bytes:
                parts.append([])
                size = 0
        return parts[:-1]


def action_of(source: str | None, target: str | None) -> str:
    if not source:
        return "create"
    if not target:
        return "delete"
    return "edit" if source == target else "move"
