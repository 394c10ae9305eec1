"""The ways in which an index fails, and what to tell the owner of each."""

from __future__ import annotations

import logging
from enum import StrEnum
from functools import partial

log = logging.getLogger(__name__)


class Store(StrEnum):
    CATALOGUE = "catalogue"
    WORDS = "words"
    VECTORS = "vectors"


class Damaged(Exception):
    """A store seems unusable. Unless that is `certain`, it is checked before anything is deleted."""

    def __init__(self, store: Store, why: object, *, certain: bool = False) -> None:
        super().__init__(f"{store}: {why}")
        self.store = store
        self.certain = certain
        self._why = str(why)

    def __reduce__(self) -> tuple[object, ...]:
        """A child process sends this error to its parent."""
        return partial(Damaged, certain=self.certain), (self.store, self._why)


class VaultAway(OSError):
    """The vault's folder is gone or empty, as when its drive is not mounted. The index is kept."""

    fix = (
        "Mount or restore it. If it has moved, run `brain setup NEW` and restart the client; "
        "if it is meant to be empty, `brain reindex --full`."
    )


class ProcessEnded(OSError):
    """A child process that holds a store has ended in the middle of its work, or could not start."""

    fix = "brain starts it again. If this lasts, free some memory, or run `brain doctor`."


def explain(error: BaseException, failure: str) -> str:
    """Tell why work in the background failed, with the fix. `failure` is like "Vectors cannot be stored"."""
    if isinstance(error, VaultAway):
        return f"The index is kept as it was, as {error.strerror}. {error.fix}"
    if isinstance(error, ProcessEnded):
        return f"{failure}: {error.strerror}. {error.fix}"
    if isinstance(error, OSError):
        return f"{failure}: {error.strerror}. Free some space, or check the permissions of the index and the vault."
    log.error(failure, exc_info=error)
    return f"{failure}; see engine.log, and run `brain doctor --repair`."
