"""Opens an attachment, and names the ways in which reading one fails."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal

from indexer.base.files import open_regular
from indexer.formats.limits import MB

Cause = Literal["broken", "too_large", "timeout", "no_such_page", "unavailable", "no_model", "stopped"]


class Unreadable(Exception):
    """The message names the cause and the fix, and quotes nothing from the file.

    The causes `unavailable`, `no_model` and `stopped` are not the file's fault, so a later try may succeed.
    """

    def __init__(self, message: str, cause: Cause = "broken") -> None:
        super().__init__(message)
        self.cause = cause


def stopped() -> Unreadable:
    return Unreadable("Reading it was stopped; try again.", "stopped")


@contextmanager
def opened(location: Path, most_bytes: int) -> Iterator[BinaryIO]:
    """A regular file within the limit. A symlink or a pipe that has taken its place is refused."""
    try:
        with open_regular(location) as file:
            if os.fstat(file.fileno()).st_size > most_bytes:
                raise Unreadable(f"It is larger than {most_bytes / MB:,g} MB; split or compress it.", "too_large")
            yield file
    except OSError as error:
        reason = error.strerror or type(error).__name__
        raise Unreadable(
            f"It cannot be read ({reason}); check that it is there, and its permissions.", "unavailable"
        ) from error


def identify(file: BinaryIO, stop: threading.Event) -> tuple[int, str]:
    """Return the file's size and SHA-256."""
    digest = hashlib.sha256()
    size = 0
    while block := file.read(4 * MB):
        if stop.is_set():
            raise stopped()
        digest.update(block)
        size += len(block)
    return size, digest.hexdigest()
