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


def record(data: Path, written: Iterable[bytes]) -> None:
    """Remember those of the texts that are locked. It comes before the write, and outlasts the history."""
    revisions = [revision_of(text) for text in written if _is_locked(decode(text)[0])]
    if revisions:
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
