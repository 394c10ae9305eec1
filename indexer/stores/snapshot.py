"""A copy of the vectors in use, left by the last engine, so that a start need not wait for LanceDB's import."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.embedding.base import Vectors

MOST_ROWS = 60_000
"""Past this the import is a small part of a start, and writing a copy would slow every stop."""
_FILE = "snapshot-1.npz"


class Snapshot(NamedTuple):
    """The copy. Vectors are keyed by content, so an old snapshot is incomplete at worst."""

    keys: NDArray[np.int64]
    vectors: Vectors
    stored: NDArray[np.int64]
    """Every key that LanceDB held."""


def read(folder: Path) -> Snapshot | None:
    try:
        with (folder / _FILE).open("rb") as file, np.load(file) as arrays:
            return Snapshot(**arrays)
    except Exception:  # Its checksums find damage, in many kinds of error. LanceDB has it all.
        return None


def remove(folder: Path) -> None:
    with suppress(OSError):
        (folder / _FILE).unlink()


def write(folder: Path, snapshot: Snapshot) -> None:
    draft = folder / f"{_FILE}.draft"
    with suppress(OSError):
        try:
            with draft.open("wb") as file:
                np.savez(file, **snapshot._asdict())
            os.replace(draft, folder / _FILE)
        finally:
            draft.unlink(missing_ok=True)
