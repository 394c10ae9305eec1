"""How an engine claims a vault, and how front ends find it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from brain.base.errors import BrainError, Code
from indexer.base.files import private_folder

CLAIMED = 3
"""The exit status of an engine that found another in its place."""


def address_file(data: Path) -> Path:
    """This file holds the running engine's socket, token, process id and release."""
    return data / "engine.json"


def lock_file(data: Path) -> Path:
    return data / "engine.lock"


def log_file(data: Path) -> Path:
    return data / "engine.log"


@contextmanager
def claim(data: Path, patience: float = 1.0) -> Iterator[None]:
    """Hold the vault's lock, which the system frees however the process ends. Raises `busy` if another does."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file(private_folder(data)), mode=0o600, thread_local=False)
    try:
        lock.acquire(timeout=patience)
    except Timeout:
        message = "Another engine has this vault open. Use a Session to share it, or run `brain stop`."
        raise BrainError(Code.BUSY, message) from None
    try:
        yield
    finally:
        lock.release()


def is_claimed(data: Path) -> bool:
    try:
        with claim(data, 0):
            return False
    except BrainError:
        return True
