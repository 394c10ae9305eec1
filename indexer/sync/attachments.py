"""Get the text of attachments in the background, and index it like a note's."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from dataclasses import replace

from indexer.attachments.texts import FileTexts
from indexer.notes.names import printable
from indexer.records import Document, Record, describe
from indexer.stores.errors import Damaged
from indexer.stores.stores import Stores
from indexer.sync.notes import Sync

log = logging.getLogger(__name__)


def extract(
    stores: Stores,
    sync: Sync,
    texts: FileTexts,
    heal: Callable[[Damaged], None],
    wake: threading.Event,
    stopping: threading.Event,
) -> None:
    """Runs until `stopping` and then `wake` are set."""
    while not stopping.is_set():
        wake.clear()
        with stores.lock.reading():
            waiting = sorted((stores.entries[n] for n in stores.entries.awaiting_text), key=lambda e: e.stamp.size)
        for entry in waiting:
            found = texts.read(sync.location(entry.path), entry.path)
            if stopping.is_set():
                return
            done = replace(
                entry, awaits_text=False, revision=found.revision, origin=found.origin, problem=found.problem
            )
            if found.retry:  # With a stamp that matches nothing, the next sync asks again.
                done = replace(done, stamp=done.stamp._replace(ctime_ns=0))
            record = (
                describe(done, printable(found.text), found.pages) if found.text.strip() else Record(done, Document())
            )
            try:
                with stores.changing:
                    if stores.entries.get(entry.id) is entry:
                        _commit(stores, record, heal)
            except (OSError, Damaged) as error:
                log.warning("Could not index %r: %s", entry.path, error)
                stopping.wait(5)
        if not waiting:
            wake.wait()


def _commit(stores: Stores, record: Record, heal: Callable[[Damaged], None]) -> None:
    try:
        stores.commit([record])
    except Damaged as damage:
        heal(damage)
        raise
