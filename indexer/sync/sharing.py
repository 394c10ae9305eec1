"""Pull the vectors that other machines have embedded, and push this one's. Nothing local depends on it."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable

import numpy as np

from indexer.base.errors import explain
from indexer.embedding.base import ModelSettings
from indexer.stores.shared import SharedVectors, SharingError
from indexer.stores.stores import Stores
from indexer.stores.vector_index import VectorIndex
from indexer.sync.worker import AT_ONCE, Rest, Worker

# Long enough that most drafts of a note being typed are never pushed.
ROUND_SECONDS = 30.0
# How long embedding waits for a store that says nothing: for a few chunks, and for many or at the first look.
_PATIENCE_SECONDS = (0.5, 15.0)
_FILES_AT_ONCE = 2000


class Sharing:
    """Works for as long as one model is loaded. Each round compares both sides afresh, so none can be missed."""

    def __init__(
        self,
        settings: ModelSettings,
        stores: Stores,
        vectors: VectorIndex,
        may_send: Callable[[str], bool],
        counts: Counter[str],
        pulled: Callable[[], None],
    ) -> None:
        self._remote = SharedVectors(
            settings.shared,
            vectors.embedder.identity,
            vectors.embedder.dimensions,
            allow_http=settings.shared_allows_http,
        )
        self._stores = stores
        self._vectors = vectors
        self._may_send = may_send
        self._counts = counts
        self._pulled = pulled
        self._round_due = time.monotonic() + ROUND_SECONDS / 10
        self._parts_pulled = 0

        self._changed = threading.Condition()
        """Guards the requests and the progress that follow."""
        self._is_away = False
        self._is_round_wanted = False
        self._rounds_begun = 0
        self._rounds_ended = 0
        # Versions of the stores: the last that a pull was made for, and the last that embedding has waited for.
        self._pulled_for = -1
        self._waited_for = -1

        self._worker = Worker(self._step, _explain)
        self._worker.start(ROUND_SECONDS / 10)

    @property
    def error(self) -> str:
        """Why the last round failed."""
        return self._worker.error

    @property
    def _is_stopped(self) -> bool:
        return self._worker.stopping.is_set()

    def stop(self) -> None:
        """Does not wait for a request under way, whose outcome no longer counts."""
        self._worker.stop()
        with self._changed:
            self._changed.notify_all()

    def wait_for_pull(self, *, many: bool) -> bool:
        """Before embedding, let the store give what it has for the files as they are now. Says if it was asked."""
        version = self._stores.version

        def is_over() -> bool:
            return self._pulled_for >= version or self._is_away or self._is_stopped

        with self._changed:
            if self._waited_for == version or self._is_away:
                return False
            self._waited_for = version
            self._worker.wake()
            short, long = _PATIENCE_SECONDS
            seconds = long if many or self._pulled_for < 0 else short
            # The wait goes on for as long as parts keep coming.
            while True:
                parts = self._parts_pulled
                if self._changed.wait_for(is_over, seconds) or parts == self._parts_pulled:
                    return True

    def catch_up(self, cancelled: threading.Event) -> None:
        """Returns after a whole round that began after this call, whether it failed or not."""
        with self._changed:
            self._is_round_wanted = True
            wanted = self._rounds_begun + 1
            self._worker.wake()
            while self._rounds_ended < wanted and not self._is_stopped and not cancelled.is_set():
                self._changed.wait(0.1)

    def _step(self) -> Rest:
        """Pull, and also push if a round is due or wanted."""
        with self._changed:
            is_round = self._is_round_wanted or not self._worker.was_woken or time.monotonic() >= self._round_due
            self._is_round_wanted = False
            if is_round:
                self._rounds_begun += 1
        try:
            self._pull()
            if is_round:
                self._push()
                self._worker.note_success()
        except Exception as error:  # The next round tries again, and whoever waits for this one must hear of its end.
            self._worker.note_failure(error)
        if is_round:
            self._round_due = time.monotonic() + ROUND_SECONDS
            with self._changed:
                self._rounds_ended += 1
                self._changed.notify_all()
        return max(self._round_due - time.monotonic(), AT_ONCE)

    def _pull(self) -> None:
        stores = self._stores
        vectors = self._vectors
        is_away = True
        version = stores.version
        try:
            self._remote.refresh()
            with stores.lock.reading():
                doc_ids = list(vectors.incomplete)
                missing = vectors.missing()
            wanted = np.fromiter(missing - vectors.store.keys, np.int64)
            for keys, rows in self._remote.get(wanted):
                if self._is_stopped:
                    return
                self._counts["pulled"] += int(np.isin(wanted, keys).sum())
                wanted = wanted[~np.isin(wanted, keys)]
                stores.fill(vectors, doc_ids, keys, rows)
                self._parts_pulled += 1
                self._pulled()
            is_away = False
        finally:
            with self._changed:
                self._is_away = is_away
                self._pulled_for = version
                self._changed.notify_all()

    def _push(self) -> None:
        stores = self._stores
        vectors = self._vectors
        known = self._remote.keys
        with stores.lock.reading():
            if stores.vectors is not vectors:
                return
            files = [stores.entries[doc_id] for doc_id in vectors.holding_other_than(known)]
        for first in range(0, len(files), _FILES_AT_ONCE):
            # Asked anew for each part, as a folder may be denied at any moment.
            allowed = [entry for entry in files[first : first + _FILES_AT_ONCE] if self._may_send(entry.path)]
            with stores.lock.reading():
                unchanged = [entry.id for entry in allowed if stores.entries.get(entry.id) is entry]
                keys, rows = vectors.held(unchanged, known)
            if len(keys) and not self._is_stopped:
                self._remote.add(keys, rows)
                self._counts["pushed"] += len(keys)
                known = np.concatenate([known, keys])
        if known is not self._remote.keys:
            self._remote.compact_if_due()


def _explain(error: Exception) -> str:
    return str(error) if isinstance(error, SharingError) else explain(error, "Vectors cannot be shared")
