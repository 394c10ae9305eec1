"""Read the draft that `brain similar` is given, on stdin or in a file outside the vault."""

import os
from pathlib import Path
from typing import BinaryIO

from brain.base.errors import BrainError, Code
from brain.base.places import real_path
from indexer.base import limits
from indexer.notes.decode import decode

# No character takes more than four bytes, so a longer file is still too long for the tool, which says so.
_MOST_BYTES = 4 * limits.DRAFT_CHARS + 8


def typed_file(typed: str) -> Path | None:
    """Return the file that was typed, if there is one."""
    try:
        file = real_path(typed)
        return file if file.is_file() else None
    except (OSError, ValueError):  # A sentence may be too long for a file's name.
        return None


def check_not_a_missing_file(typed: str) -> None:
    """Refuse a mistyped file name, whose letters would otherwise be taken for the draft."""
    path = os.path.expanduser(typed)
    has_suffix = os.path.splitext(path)[1][1:].isalnum()
    if has_suffix and os.path.isdir(os.path.dirname(path)) and not os.path.exists(path):
        raise BrainError(Code.NOT_FOUND, f"There is no file or note {typed!r}. Check its path.")


def read_draft(source: BinaryIO) -> str:
    text, _ = decode(source.read(_MOST_BYTES))
    if "\x00" in text:
        raise BrainError(Code.INVALID_REQUEST, "The draft is not plain text. Save it as Markdown or text, in UTF-8.")
    if not text.strip():
        raise BrainError(Code.INVALID_REQUEST, "The draft is empty. Give some text, or a note's path.")
    return text
