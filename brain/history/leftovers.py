"""Files that a change displaced or staged. One that is not known to be ours may be somebody's save, and is kept."""

from __future__ import annotations

import hashlib
import secrets
from bisect import bisect_left
from collections.abc import Collection, Sequence
from pathlib import Path

from brain.history.atomic_rename import rename_new

PATTERN = ".brain-*.tmp"


def keep_beside(spare: Path, file: Path) -> Path:
    """Rename `spare` to a conflict copy of `file`, so that neither of two saves is lost."""
    kept = file.with_name(f"{file.stem[:50]} (conflict {secrets.token_hex(3)}){file.suffix}")
    rename_new(spare, kept)
    return kept


def discard(spare: Path, file: Path, digests: Collection[bytes], whole: Sequence[bytes] = ()) -> Path | None:
    """Remove a spare file that is ours, or else keep it beside `file` and return where.

    It is ours if it is empty, has one of the SHA-256 `digests`, or is the start of a text in `whole`, which is sorted.
    """
    try:
        data = spare.read_bytes()
    except FileNotFoundError:
        return None
    at = bisect_left(whole, data)
    is_a_start = at < len(whole) and whole[at].startswith(data)
    if not data or is_a_start or hashlib.sha256(data).digest() in digests:
        spare.unlink()
        return None
    return keep_beside(spare, file)
