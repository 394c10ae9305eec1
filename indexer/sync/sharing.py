"""Pull the vectors that other machines have embedded, and push this one's. Nothing local depends on it."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable

import numpy as np

from indexer.base.errors import explain
from indexer.base.threads import start
from indexer.embedding.base import ModelSettings
from indexer.stores.shared import SharedVectors, SharingError
from indexer.stores.stores import Stores
from indexer.stores.vector_index import VectorIndex

# Long enough that most drafts of a note being typed are never pushed.
ROUND_SECONDS = 30.0
# How long embedding waits for a store that says nothing: for a few chunks, and for many or at the first look.
_PATIENCE_SECONDS = (0.5, 15.0)
_FILES_AT_ONCE = 2000


class Sharing:
    """A thread for as long as one model is loaded. Each round compares both sides afresh, so none can be missed."""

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
        self._stores, self._vectors, self._may_send = stores, vectors, may_send
        self._counts, self._pulled = counts, pulled
        self.error = ""
        self._changed = threading.Condition()
        self._stopped = self._away = self._pull_wanted = self._round_wanted = False
        self._pulled_for = self._waited_for = -1
        self._begun = self._ended = self._parts = 0
        start(self._run)

    def stop(self) -> None:
        """Does not wait for a request under way, whose outcome no longer counts."""
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def wait_for_pull(self, *, many: bool) -> bool:
        """Before embedding, let the store give what it has for the files as they are now. Says if it was asked."""
        version = self._stores.version
        with self._changed:
            if self._waited_for == version or self._away:
                return False
            self._waited_for, self._pull_wanted = version, True
            self._changed.notify_all()
            seconds, parts = _PATIENCE_SECONDS[many or self._pulled_for < 0], -1
            while parts != self._parts:
                parts = self._parts
                if self._changed.wait_for(lambda: self._pulled_for >= version or self._away or self._stopped, seconds):
                    break
        return True

    def catch_up(self, cancelled: threading.Event) -> None:
        """Returns after a whole round that began after this call, whether it failed or not."""
        with self._changed:
            self._round_wanted, wanted = True, self._begun + 1
            self._changed.notify_all()
            while self._ended < wanted and not self._stopped and not cancelled.is_set():
                self._changed.wait(0.1)

    def _run(self) -> None:
        due = time.monotonic() + ROUND_SECONDS / 10
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._stopped or self._pull_wanted or self._round_wanted, due - time.monotonic()
                )
                if self._stopped:
                    return
                whole = self._round_wanted or time.monotonic() >= due
                self._pull_wanted = self._round_wanted = False
                self._begun += whole
            try:
                self._pull()
                if whole:
                    self._push()
                    self.error = ""
            except SharingError as error:
                self.error = str(error)
            except Exception as error:  # Whoever waits for this round must hear of its end.
                self.error = explain(error, "Vectors cannot be shared")
            with self._changed:
                self._ended += whole
                self._changed.notify_all()
            if whole:
                due = time.monotonic() + ROUND_SECONDS

    def _pull(self) -> None:
        stores, vectors, away = self._stores, self._vectors, True
        version = stores.version
        try:
            self._remote.refresh()
            with stores.lock.reading():
                numbers, missing = list(vectors.incomplete), vectors.missing()
            wanted = np.fromiter(missing - vectors.store.keys, np.int64)
            for keys, rows in self._remote.get(wanted):
                if self._stopped:
                    return
                self._counts["pulled"] += int(np.isin(wanted, keys).sum())
                wanted = wanted[~np.isin(wanted, keys)]
                stores.fill(vectors, numbers, keys, rows)
                self._parts += 1
                self._pulled()
            away = False
        finally:
            with self._changed:
                self._away, self._pulled_for = away, version
                self._changed.notify_all()

    def _push(self) -> None:
        stores, vectors, known = self._stores, self._vectors, self._remote.keys
        with stores.lock.reading():
            if stores.vectors is not vectors:
                return
            files = [stores.entries[number] for number in vectors.holding_other_than(known)]
        for first in range(0, len(files), _FILES_AT_ONCE):
            # Asked anew for each part, as a folder may be denied at any moment.
            allowed = [entry for entry in files[first : first + _FILES_AT_ONCE] if self._may_send(entry.path)]
            with stores.lock.reading():
                keys, rows = vectors.held([e.id for e in allowed if stores.entries.get(e.id) is e], known)
            if len(keys) and not self._stopped:
                self._remote.add(keys, rows)
                self._counts["pushed"] += len(keys)
                known = np.concatenate([known, keys])
        if known is not self._remote.keys:
            self._remote.compact_if_due()
