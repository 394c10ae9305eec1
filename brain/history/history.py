"""An engine's one ledger: every call passes it, and every change is written in it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

from brain.access.paths import denied
from brain.base.errors import BrainError, Code, Json
from brain.history import approvals, changes
from brain.history.disk import Overtaken
from brain.history.journal import Journal
from brain.history.keys import Key
from brain.history.store import Store
from brain.toolkit.editor import Editor
from brain.toolkit.reader import Reader
from brain.toolkit.request import Call
from brain.toolkit.safeguards import Safeguards

WAIT_SECONDS = 45
_ATTEMPTS = 4
_NAMING_FILES = ("path", "a", "b", "id")


class History:
    def __init__(self, root: Path, data: Path) -> None:
        """Settles an interrupted change. If that fails, it is tried again before each write."""
        self.store = Store(data)
        self.journal = Journal(root, self.store)
        self._writing, self._listing, self._closed = threading.Lock(), threading.Lock(), False
        self._keys_in_use: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        with suppress(BrainError):
            self.journal.recover()
            if self.store.path.exists():
                with self.store.transaction(write=True) as db:
                    changes.forget(db)

    def problems(self) -> list[str]:
        """What the owner should know. Names no note."""
        try:
            with self.store.transaction() as db:
                stuck = changes.pending(db) if not self._writing.locked() else []
        except BrainError as error:
            return [f"Notes cannot be changed. {error.message}"]
        unfinished = "An interrupted change could not be finished yet. Check the vault's disk; the next write retries."
        return [*self.journal.notices, *(unfinished for _ in stuck)]

    def close(self) -> None:
        """Wait for the change in progress, and allow no other."""
        with self._writing:
            self._closed = True

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Be the only writer."""
        with _held(self._writing):
            if self._closed:
                raise BrainError(Code.ENGINE_UNAVAILABLE, "The engine is stopping; nothing was changed. Try again.")
            yield

    def guard(self, call: Call, run: Callable[[], Json]) -> Json:
        """Run a call at most once for its idempotency key, and only with the approval that it needs."""
        terms, edits = Safeguards(call), call.tool.receiver is Editor
        if terms.key and terms.key.automatic and not edits:
            terms.key = None  # such tools can be repeated, and must work while the history does not
        if not terms.key:
            return _retried(run) if edits else self._run_other(call, terms, run)
        with self._listing:
            lock = self._keys_in_use.setdefault(terms.key.text, threading.Lock())
        with _held(lock):
            if (earlier := self._replay(call, terms.key)) is not None:
                return earlier
            return _retried(run) if edits else self._run_other(call, terms, run)

    def solicit(self, call: Call) -> Json:
        """Ask for a call's approval without making the call. A change is planned, to show every file it touches."""
        try:
            if call.tool.receiver is Editor:
                with Editor(call, asking=True) as editor:
                    call.tool.run(editor, call.arguments)
            else:
                Safeguards(call, asking=True).authorise(_named_files(call))
        except approvals.Required as required:
            return dict(required.details)
        raise BrainError(Code.INVALID_REQUEST, "That call would change nothing, so it needs no approval.")

    def _replay(self, call: Call, key: Key) -> Json | None:
        with self.store.transaction() as db:
            unsettled = changes.pending(db)
        if unsettled:  # its key is stored, though it may yet be dropped
            with Editor(call):
                pass
        with self.store.transaction() as db:
            earlier = key.recall(db)
        if earlier is None:
            return None
        if not all(map(call.rights.can_read, earlier[1])):
            raise denied()
        if not key.automatic:
            call.warn("This idempotency_key was used before, so this is the earlier reply and nothing was done again.")
        return earlier[0]

    def _run_other(self, call: Call, terms: Safeguards, run: Callable[[], Json]) -> Json:
        """For a tool with no Editor to settle its terms along with its change."""
        if not terms.guarded and not terms.key:
            return run()
        files, use = _named_files(call), changes.new_id()
        terms.authorise(files)
        with self.store.transaction(write=True) as db:
            terms.spend(db, use)
        try:
            reply = run()
        except BrainError:
            with suppress(BrainError), self.store.transaction(write=True) as db:
                approvals.refund(db, use)
            raise
        with suppress(BrainError), self.store.transaction(write=True) as db:
            terms.remember(db, reply, [file["path"] for file in files])
        return reply


@contextmanager
def _held(lock: threading.Lock) -> Iterator[None]:
    if not lock.acquire(timeout=WAIT_SECONDS):
        raise BrainError(Code.BUSY, "Another change is taking long; this one was not begun. Try again.")
    try:
        yield
    finally:
        lock.release()


def _retried(run: Callable[[], Json]) -> Json:
    """Plan again on top of a save that came in between. A base_revision then gives its conflict."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(Overtaken):
            return run()
    return run()


def _named_files(call: Call) -> list[Json]:
    files = []
    with Reader(call) as vault:
        for reference in filter(None, map(call.arguments.get, _NAMING_FILES)):
            with suppress(BrainError):
                entry = vault.find(str(reference))
                version = entry.revision or f"{entry.stamp.size}-{entry.stamp.mtime_ns}"
                files.append({"action": "read", "path": entry.path, "revision": version})
    return files
