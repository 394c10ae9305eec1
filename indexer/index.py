"""A live index of one folder of notes."""

from __future__ import annotations

import errno
import logging
import os
import shutil
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

from indexer.attachments.texts import FileTexts
from indexer.embedding.base import ModelSettings
from indexer.embedding.models import check_name
from indexer.filters import Filters
from indexer.ranking.search import Hit, Mode, Search
from indexer.stores.errors import Damaged
from indexer.stores.stores import Stores
from indexer.sync.attachments import extract
from indexer.sync.notes import Sync, VaultAway
from indexer.sync.vectors import VectorSync
from indexer.sync.watch import Watcher
from indexer.view.view import View

log = logging.getLogger(__name__)

_VIEWS = 8
_DEAD_WORDS = 0.2


class Pending(NamedTuple):
    """Of the files in a view, how many lack their words, and how many of the others lack vectors."""

    words: int
    vectors: int


def _everything(path: str) -> bool:
    return True


class Index:
    """Search by words works once `sync` has run. Vectors follow in the background; `wait` returns when they have.

    Only one Index may be open on a folder at a time. Its methods may be called from any thread.
    """

    def __init__(
        self,
        vault: str | os.PathLike[str],
        folder: str | os.PathLike[str],
        model: str | ModelSettings = "auto",
        *,
        data: Path | None = None,
        may_send: Callable[[str], bool] = _everything,
    ) -> None:
        """`folder` is for the index and `data` for attachments' descriptions. `may_send` guards an endpoint."""
        settings = ModelSettings(model) if isinstance(model, str) else model
        check_name(settings.model)
        self.root = Path(os.path.realpath(vault))
        self.stores = Stores(Path(folder).absolute())
        self.texts = FileTexts(data or self.stores.folder)
        self.error = ""
        """Why the last sync in the background failed."""
        self.watcher: Watcher | None = None
        self.synced = threading.Event()
        """Set while every note has been read at least once."""
        self._stopping, self._new_files = threading.Event(), threading.Event()
        self._may_send, self._switching = may_send, threading.Lock()
        self._views: dict[Hashable, tuple[int, View]] = {}
        self.disk = Sync(self.root, self.stores, self.texts, self._stopping)
        self._start_model(settings)
        self.stores.listeners += [lambda: self.backlog.wake.set(), self._new_files.set]
        self._threads = [
            _start(extract, self.stores, self.disk, self.texts, self.heal, self._new_files, self._stopping)
        ]

    def _start_model(self, settings: ModelSettings) -> None:
        self._check_open()
        self.backlog = VectorSync(self.stores, settings, self._may_send, self.heal)
        self._embedding = _start(self.backlog.run, self.synced)

    def _check_open(self) -> None:
        if self._stopping.is_set():
            raise OSError(errno.ECANCELED, "the index is closed")

    def use_model(self, settings: ModelSettings) -> None:
        """Load the model afresh, even if it is the same."""
        check_name(settings.model)
        with self._switching:
            self.backlog.stop()
            self._embedding.join()
            self._start_model(settings)

    def watch(self) -> None:
        """Sync now and on every change, in the background."""
        if not self.watcher:
            self.watcher = Watcher(self.root, self._sync_quietly, self._stopping)
            self._threads.append(_start(self.watcher.run))

    def sync(self, paths: Iterable[str] = ("",), *, force: bool = False) -> None:
        """Bring those files and folders up to date in words. Raises OSError, or VaultAway if the vault is."""
        places = list(paths) if self.stores.entries.by_path or self.synced.is_set() or self.watcher else [""]
        rebuilds = self.stores.rebuilds
        try:
            self.disk.run(places, force=force)
        except Damaged as damage:
            self.heal(damage, rebuilds)
        if "" in places and self.backlog.withheld:
            self.backlog.reconsider()
        if "" in places and rebuilds == self.stores.rebuilds:
            self._settle()

    def _settle(self) -> None:
        self._check_open()
        self.stores.settled = True
        self.error = ""
        self.synced.set()

    def _sync_quietly(self, places: Iterable[str]) -> bool:
        try:
            self.sync(places)
            if self.stores.words.dead_share() > _DEAD_WORDS:
                self.refresh_words()
        except VaultAway as away:
            self.error = f"The index is kept as it was, as {away.strerror}. {away.fix}"
        except OSError as error:
            self.error = f"The index cannot be updated: {error.strerror}. Check the disk and .brainignore."
        except Exception:
            log.exception("The sync failed")
            self.error = "The index cannot be updated; see engine.log, and run `brain doctor --repair`."
        else:
            return True
        return False

    def refresh_words(self) -> None:
        """Index every file's words again from the catalogue, so that replaced ones leave BM25's statistics."""
        count, rebuilds = len(self.stores.entries.by_id), self.stores.rebuilds
        try:
            for start in range(0, count, 300):
                self._check_open()
                self.stores.commit([], reworded=range(start, min(start + 300, count)))
                time.sleep(0)
        except Damaged as damage:
            self.heal(damage, rebuilds)

    def heal(self, damage: Exception, rebuilds: int | None = None) -> None:
        """Read every note again into a new catalogue, unless that has happened since `rebuilds` was noted."""
        with self.stores.changing:
            self._check_open()  # A store that was closed under a call is not damaged.
            if rebuilds not in (None, self.stores.rebuilds):
                return
            log.warning("Rebuilding the index: %s", damage)
            self.synced.clear()
            self.stores.settled = False
            self.stores.clear()
        self.disk.run()
        self._settle()

    def rebuild(self) -> None:
        """Start afresh, vectors included. An empty folder is then taken for the vault, but a missing one is not."""
        if not self.root.is_dir():
            self.disk.root_is_new()
        with self._switching:
            self.backlog.stop()
            self._embedding.join()
            try:
                shutil.rmtree(self.stores.folder / "vectors", ignore_errors=True)
                self.heal(Damaged("as asked"))
            finally:
                self._start_model(self.backlog.settings)

    def repair(self) -> list[str]:
        """Check every store, mend what is wrong, and say what was done."""
        done = []
        try:
            self.stores.catalogue.check()
            with self.stores.changing, self.stores.lock.writing():
                self.stores.words.publish()  # Opens their files again.
            self.sync(force=True)
        except Damaged as damage:
            self.heal(damage)
            done.append("The index was damaged, and was rebuilt from the notes.")
        if self.backlog.error:
            done.append("The model had failed, and is being loaded again.")
        self.use_model(self.backlog.settings)
        return done

    @contextmanager
    def view(self, readable: Callable[[str], bool] = _everything) -> Iterator[View]:
        """The files whose paths are `readable`, which is asked of folders with a final slash.

        Equal callables share a view. Nothing changes within the block, so keep it short and do not sync in it.
        """
        stores = self.stores
        with stores.lock.reading():
            version, view = self._views.get(readable, (-1, None))
            if view is None or version != stores.version:
                view = View.of(stores, readable)
                current = [item for item in list(self._views.items()) if item[1][0] == stores.version]
                self._views = dict([*current[-_VIEWS:], (readable, (stores.version, view))])
            yield view

    def pending(self, view: View) -> Pending:
        waiting = {path for path in list(self.disk.waiting) if view.readable(path)}
        unread = {number for number in self.stores.entries.awaiting_text if view.flags[number]}
        if not self.backlog.enabled:
            return Pending(len(waiting) + len(unread), 0)
        if space := view.space:
            lacking = view.remember("lacking", lambda: {n for n in space.incomplete if view.flags[n]}, vectors=True)
        else:
            lacking = view.remember("with text", lambda: {entry.id for entry in view.entries if entry.has_text})
        withheld = self.backlog.withheld
        return Pending(len(waiting) + len(unread), len(lacking - withheld) if withheld else len(lacking))

    def wait(self, timeout: float | None = None) -> bool:
        """Whether words and vectors have caught up. Returns early if the model fails: see `backlog.error`."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            with self.view() as view:
                pending = self.pending(view)
            if self.synced.is_set() and pending == (0, 0):
                return True
            failed = self.error or (self.backlog.error and not pending.words and self.synced.is_set())
            if failed or self._stopping.wait(0.02) or (deadline and time.monotonic() > deadline):
                return False

    def search(
        self, query: str, *, mode: Mode = "hybrid", filters: Filters | None = None, limit: int = 10
    ) -> list[Hit]:
        with self.view() as view:
            search = Search.for_text(view.where(filters or Filters()), query, mode)
            return [search.hit(ranked) for ranked in islice(search.ranking(), limit)]

    def close(self) -> None:
        self._stopping.set()
        self._new_files.set()
        self.backlog.stop()
        self.texts.close()
        for thread in (*self._threads, self._embedding):
            thread.join()
        with self.stores.changing, self.stores.lock.writing(), suppress(Damaged, OSError):
            self.stores.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _start(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True, name=work.__qualname__)
    thread.start()
    return thread
