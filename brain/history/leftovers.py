"""Files that a change displaced or staged. One that is not known to be ours may be somebody's save, and is kept."""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Collection
from pathlib import Path

from brain.history.atomic_rename import rename_new

PATTERN = ".brain-*.tmp"


def keep_beside(spare: Path, file: Path) -> Path:
    """Rename `spare` to a conflict copy of `file`, so that neither of two saves is lost."""
    kept = file.with_name(f"{file.stem[:50]} (conflict {secrets.token_hex(3)}){file.suffix}")
    rename_new(spare, kept)
    return kept


def discard(spare: Path, file: Path, digests: Collection[bytes], whole: Collection[bytes] = ()) -> Path | None:
    """Remove `spare` if it is ours. Otherwise keep it as a conflict copy of `file`, and return the copy's path.

    It is ours if it has one of the SHA-256 `digests`, is empty, or is the start of one of the texts in `whole`.
    """
    try:
        data = spare.read_bytes()
    except FileNotFoundError:
        return None
    if hashlib.sha256(data).digest() in digests or any(text.startswith(data) for text in (b"", *whole)):
        spare.unlink()
        return None
    return keep_beside(spare, file)
