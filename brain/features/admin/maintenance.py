"""Care of the whole index. Nothing here tells of a note."""

from __future__ import annotations

import time

from brain.base.errors import BrainError, Code, Json
from brain.framework.receivers.tracker import REINDEX, Tracker
from brain.operations import Job, Operation
from indexer.status import ModelState, ModelStatus

LOAD_SECONDS = 20
_DEAD_WORDS = 0.02
"""A reindex leaves BM25's mean length this near to that of a fresh index."""


def reindex(tracker: Tracker, *, full: bool) -> Operation:
    """Start an operation that ends when words and vectors match the disk, and have been shared if they can be."""
    index = tracker.services.index

    def work(job: Job) -> Json:
        if full:
            index.rebuild()
        else:
            index.sync()
        if index.backlog.error:
            tracker.services.models.reload()
        index.refresh_words(_DEAD_WORDS)
        while not index.wait(0.1) and not job.cancelled.wait(0.01):
            if index.error:
                raise BrainError(Code.IO_ERROR, index.error)
            if reason := index.backlog.error:
                message = f"Search by words works, but not all notes have vectors. {reason}"
                raise BrainError(Code.PROVIDER_UNAVAILABLE, message)
        index.share(job.cancelled)
        return {}

    return tracker.start(REINDEX, {"full": full}, work)


def repair(tracker: Tracker) -> Operation:
    return tracker.start("repair", {}, lambda _: {"repaired": tracker.services.index.repair()})


def reload_model(tracker: Tracker) -> ModelStatus:
    """Load the model again, and wait a while for it to have loaded or failed."""
    index = tracker.services.index
    deadline = time.monotonic() + LOAD_SECONDS
    tracker.services.models.reload()
    while index.backlog.state == ModelState.LOADING and time.monotonic() < deadline:
        time.sleep(0.05)
    return index.backlog
