"""The revisions of the notes that agents have locked. Such a lock does not show that the owner wrote the text."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from brain.edits.locked import is_locked
from indexer.base import limits
from indexer.base.files import private_folder
from indexer.notes.decode import decode, revision_of
from indexer.notes.names import fold

_FILE_NAME = "locked-by-agents.txt"


def record(data: Path, texts: Iterable[tuple[bytes, bytes]], *, by_owner: bool) -> None:
    """Remember the locked notes whose text is an agent's. It comes before the write, and outlasts the history.

    `texts` has each note's text before and after the change.
    """
    locked = [(before, after) for before, after in texts if _is_locked(decode(after)[0])]
    if by_owner:
        # The owner's move or renamed tag rewrites notes that they have never read.
        locked = [(before, after) for before, after in locked if is_recorded(data, revision_of(before))]
    if revisions := [revision_of(after) for _, after in locked]:
        with (private_folder(data) / _FILE_NAME).open("a", encoding="ascii") as file:
            file.write("".join(f"{revision}\n" for revision in revisions))


def _is_locked(text: str) -> bool:
    """Few notes have the word, or an escape that could spell it, so a large change parses few."""
    start = text[: 2 * limits.FRONTMATTER_CHARS]
    return ("locked" in fold(start) or "\\" in start) and is_locked(text)


def is_recorded(data: Path, revision: str) -> bool:
    try:
        return revision.encode() in (data / _FILE_NAME).read_bytes()
    except FileNotFoundError:
        return False
