"""A note's opening: so little text that every note can have a vector early. It stands in for the first chunk."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Key = TypeVar("Key", int, "NDArray[np.int64]")

OPENINGS_FROM = 500
"""Openings are embedded first while more chunks than this wait."""
_OPENING_BYTES = 160
_KEY_MASK = 0x6F70656E696E6701


def opening_of(first_chunk: str) -> str:
    """Return the chunk's title and first words, or all of it if that is little more."""
    title, _, body = first_chunk.partition("\n")
    data = body.encode()
    if len(data) <= 1.5 * _OPENING_BYTES:
        return first_chunk
    start = data[: _OPENING_BYTES + 1].decode(errors="ignore")
    words = start.rpartition(" ")[0]
    return f"{title}\n{words if len(words) > len(start) // 2 else start}"


def opening_key(first_chunk_key: Key) -> Key:
    """An opening follows from its chunk, and so its key can be known without its text."""
    return first_chunk_key ^ _KEY_MASK
