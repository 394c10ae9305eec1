"""The kinds of problem that keep a file, or a part of it, out of the index."""

from __future__ import annotations

from enum import IntFlag, auto
from typing import NamedTuple


class ProblemKind(IntFlag):
    """What is wrong with a file, which may be several things. The values are stored in the catalogue."""

    HARMLESS = 0
    """The owner should know of it, but the index lacks nothing."""
    UNREADABLE = auto()
    EVICTED = auto()
    OUTSIDE = auto()
    """A symlink that leaves the vault."""
    TOO_DEEP = auto()
    TWIN = auto()
    """Its name is another file's, in another encoding."""
    TOO_LARGE = auto()
    BINARY = auto()
    UNPARSED = auto()
    NOT_EXTRACTED = auto()
    """Some or all of an attachment's text could not be had."""
    FRONTMATTER = auto()
    """Its properties were skipped. Their words are indexed."""
    AMBIGUOUS_DATE = auto()
    TOO_MANY_LINKS = auto()
    TOO_MANY_FIELDS = auto()
    TOO_MUCH_MARKUP = auto()


class Problem(NamedTuple):
    """What is wrong with a place that a scan could not take in."""

    kind: ProblemKind
    reason: str
    """The cause and the fix, for the owner."""
    is_folder: bool = False
