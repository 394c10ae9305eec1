"""Keep the catalogue and the words right: sync them, heal them, and clear out what replaced notes left."""

from __future__ import annotations

import errno
import logging
import threading
import time
from collections.abc import Callable, Iterable

from indexer.base.errors import Damaged, explain
from indexer.stores.stores import Stores
from indexer.sync.notes import NoteSync
from indexer.sync.worker import UNTIL_WOKEN, Rest, Worker

log = logging.getLogger(__name__)

_DEAD_WORDS = 0.2
_REWORDED_AT_ONCE = 300
_SEGMENTS_OF_A_MERGE = 8


class Upkeep:
    def __init__(self, notes: NoteSync, stores: Stores, stopping: threading.Event) -> None:
        self._notes = notes
        self._stores = stores
        self._stopping = stopping
        self.synced = threading.Event()
        """Set while the catalogue has met every file on disk, so that what it lacks is really gone."""
        self.error = ""
        """Why the last sync in the background failed."""
        self.worker = Worker(self._tidy, _log_failure)
        """Refreshes the words after the watcher's syncs, so that saves do not wait for that."""

    def check_open(self) -> None:
        if self._stopping.is_set():
            raise OSError(errno.ECANCELED, "the index is closed")

    def sync(self, places: list[str], *, force: bool = False) -> None:
        self.check_open()
        rebuilds = self._stores.rebuilds
        try:
            self._notes.run(places, force=force)
        except Damaged as damage:
            self.heal(damage, rebuilds)
            self._notes.run(places, force=force)
        if "" in places and rebuilds == self._stores.rebuilds:
            self._settle()

    def _settle(self) -> None:
        self.check_open()
        self.error = ""
        self.synced.set()

    def heal(self, damage: Exception, rebuilds: int | None = None) -> None:
        """Build the stores again from the notes, if they are damaged and that has not happened since `rebuilds`."""
        stores = self._stores
        with stores.changing:
            self.check_open()  # A store that was closed under a call is not damaged.
            if rebuilds not in (None, stores.rebuilds):
                return
            if isinstance(damage, Damaged) and not damage.certain and stores.is_sound():
                log.warning("The index's files are sound, and are kept: %s", damage)
                return
            log.warning("Rebuilding the index: %s", damage)
            self.synced.clear()
            stores.clear()
        self._notes.run()
        self._settle()

    def refresh_words(self, least_dead: float | None = None) -> None:
        stores = self._stores
        count = len(stores.entries.by_id)
        rebuilds = stores.rebuilds
        try:
            if least_dead is not None and stores.words.dead_share() <= least_dead:
                return
            for start in range(0, count, _REWORDED_AT_ONCE):
                self.check_open()
                doc_ids = range(start, min(start + _REWORDED_AT_ONCE, count))
                # Replaced notes do nothing to the shard of the documents.
                spared = () if least_dead is None else stores.entries.documents
                stores.commit([], reworded=[doc_id for doc_id in doc_ids if doc_id not in spared])
                time.sleep(0.001)  # Let a waiting save have the lock.
            if least_dead is not None:
                self._merge_words(least_dead)
        except Damaged as damage:
            self.heal(damage, rebuilds)

    def _merge_words(self, least_dead: float) -> None:
        """Drop the old words that a merge amid a refresh has put beside new ones, or the refresh would be due again.

        Tantivy merges only of its own accord, once there are enough segments. Each commit of a note adds one.
        """
        stores = self._stores
        with stores.changing:
            notes = [entry.id for entry in stores.entries.by_path.values() if entry.is_note and entry.has_text]
        for doc_id in notes[: _SEGMENTS_OF_A_MERGE + 1]:
            self.check_open()
            if stores.words.dead_share() <= least_dead:
                return
            with stores.changing:
                stores.words.await_merges()
                stores.commit([], reworded=[doc_id])

    def _tidy(self) -> Rest:
        self.refresh_words(_DEAD_WORDS)
        self.worker.note_success()
        return UNTIL_WOKEN

    def succeeds(self, sync: Callable[[Iterable[str]], None], places: Iterable[str]) -> bool:
        """Run a sync for the watcher, and say whether it succeeded. A failure goes to `error`."""
        try:
            sync(places)
        except Exception as error:
            self.error = explain(error, "The index cannot be updated")
            return False
        self.worker.wake()
        return True


def _log_failure(error: Exception) -> str:
    """The words are still right, so only the log hears of it."""
    explanation = explain(error, "The words cannot be refreshed")
    log.warning("%s", explanation)
    return explanation
