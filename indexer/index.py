"""A live index of one folder of notes: the stores, the threads that keep them, and the views of them."""

from __future__ import annotations

import os
import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self

from indexer.attachments.texts import Choices, FileTexts
from indexer.base.errors import Damaged, Store
from indexer.base.problems import Problem
from indexer.disk.folder import VaultFolder
from indexer.embedding.base import ModelSettings
from indexer.embedding.models import check_name
from indexer.filters import Filters
from indexer.ranking.notes.pipeline import Mode
from indexer.ranking.notes.search import search_text
from indexer.ranking.passages.hits import Hit, hits_of
from indexer.status import IndexStatus, ModelStatus, Pending
from indexer.stores.stores import Stores
from indexer.sync.attachments import AttachmentSync
from indexer.sync.notes import NoteSync
from indexer.sync.reranking import Reranking
from indexer.sync.upkeep import Upkeep
from indexer.sync.vectors import VectorSync
from indexer.sync.watch import Moment as Moment
from indexer.sync.watch import Watcher
from indexer.sync.worker import UNTIL_WOKEN, Worker
from indexer.view.lease import Lease, Views
from indexer.view.planned import PlannedViews
from indexer.view.view import View, everything

_LARGE_CHANGE = 100
"""While a change of so many files is saved, the watcher waits."""
_SHARE_FOR_LOOKING = 0.05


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
        may_send: Callable[[str], bool] = everything,
        choices: Choices | None = None,
        resident: bool = False,
    ) -> None:
        """`folder` is for the index and `data` for attachments' descriptions. `may_send` guards what is sent.

        A `resident` index stays open for hours. It fetches the reranker unasked, and runs LanceDB in a child process
        that leaves when it is idle.
        """
        self._is_resident = resident
        settings = ModelSettings(model) if isinstance(model, str) else model
        check_name(settings.model)
        self.root = Path(os.path.realpath(vault))
        self.folder = Path(folder).absolute()
        self._stores = stores = Stores(self.folder)
        identity = stores.catalogue.fact("root")
        self.disk = VaultFolder(self.root, identity, lambda: bool(stores.entries.by_path), data or self.folder)
        self.texts = FileTexts(data or self.folder)
        self.views = Views(stores, self.disk)
        self.counts: Counter[str] = Counter()
        """Notes added, changed, removed and read, and chunks embedded, since the start."""
        self._stopping = threading.Event()
        self._switching = threading.Lock()
        self._may_send = may_send
        self._notes = NoteSync(self.disk, stores, self.texts, self.counts, self._stopping)
        self._upkeep = Upkeep(self._notes, stores, self._stopping)
        self._attachments = AttachmentSync(self.disk, stores, self.texts, self._upkeep)
        self.texts.choices = choices or Choices()
        self._has_followed = False
        self._watcher: Watcher | None = None
        self._changing: frozenset[str] = frozenset()
        self.synced = self._upkeep.synced
        """Set while every note has been read at least once."""
        self._start_model(settings)
        self.listeners = stores.listeners
        """Called after each change to the files."""
        self.before_sync: list[Callable[[], None]] = []
        """Called while the index still shows the files as they were."""
        self.listeners += [lambda: self._vectors.wake(), self._attachments.worker.wake]
        self._attachments.worker.start()
        self._upkeep.worker.start(UNTIL_WOKEN)

    def _start_model(self, settings: ModelSettings) -> None:
        self._upkeep.check_open()
        self.reranking = Reranking(settings)
        self._vectors = VectorSync(
            self._stores,
            self._upkeep,
            settings,
            self._may_send,
            self.counts,
            self.reranking,
            resident=self._is_resident,
        )

    def _stop_model(self) -> None:
        self._vectors.stop()
        self.reranking.stop()
        self._vectors.join()
        self.reranking.join()

    def use_model(self, settings: ModelSettings) -> None:
        """Load the model afresh, even if it is the same."""
        check_name(settings.model)
        with self._switching:
            self._stop_model()
            self._start_model(settings)

    def follow(self, choices: Choices) -> None:
        """Read the files as the owner has chosen. What was indexed against these choices is gone when this returns."""
        if choices != self.texts.choices or not self._has_followed:
            self._attachments.follow(choices)
            self._has_followed = True

    def watch(self) -> None:
        """Sync now and on every change, in the background."""
        if not self._watcher:
            self._watcher = Watcher(
                self.disk,
                self.folder / "marker",
                partial(self._upkeep.succeeds, self.sync),
                self._list_ignored,
                lambda: self._stores.folders,
            )
            self._watcher.start()

    def list_ignored(self) -> None:
        """Bring the names and sizes of ignored files up to date, which a watcher otherwise does every few seconds."""
        self.catch_up()
        changed = self._watcher.take_changed_ignored() if self._watcher else set()
        self._list_ignored(self.disk.ignored.folders | changed)

    def _list_ignored(self, places: Collection[str]) -> None:
        earlier = self.disk.ignored
        self.disk.list_ignored(places)
        if self.disk.ignored is not earlier:
            for listener in self.before_sync:
                listener()

    def moment(self) -> Moment | None:
        """This moment, for a later `catch_up`. The system tells of earlier saves while the caller does other work."""
        return self._watcher.moment() if self._watcher else None

    def catch_up(self, moment: Moment | None = None) -> set[str]:
        """Wait a little until every save before that moment, or now, is indexed. Returns the places still to do."""
        return self._watcher.catch_up(moment) if self._watcher else set()

    def look_if_polled(self) -> bool:
        """Where the system tells of no changes, have the vault looked at now. False if that takes too long."""
        return self._watcher.look_if_polled() if self._watcher else True

    def sync(self, paths: Iterable[str] = ("",), *, force: bool = False, with_unread: bool = False) -> None:
        """Bring those files and folders up to date in words. Raises OSError, or VaultAway if the vault is.

        `with_unread` takes in the whole vault, unless that has been read once.
        """
        is_begun = self.synced.is_set() or (not with_unread and (self._stores.entries.by_path or self._watcher))
        places = list(map(self._place, paths)) if is_begun else [""]
        for listener in self.before_sync:
            listener()
        self._upkeep.sync(places, force=force)
        if "" in places and self._vectors.backlog.withheld:
            self._vectors.backlog.reconsider()
            self._vectors.wake()

    @contextmanager
    def changing(self, paths: Collection[str]) -> Iterator[None]:
        """Count those files as unread while the block changes and syncs them, as a view may hold half of that change.

        There is one such block at a time. A single file is never half changed.
        """
        self._changing = frozenset(paths if len(paths) > 1 else ())
        # The watcher would race the block for the files, and parse again what the change has parsed.
        watcher = self._watcher if len(paths) >= _LARGE_CHANGE else None
        try:
            with watcher.paused() if watcher else nullcontext():
                yield
        finally:
            self._changing = frozenset()

    def planned_views(self) -> PlannedViews:
        """Return views of the vault as a plan would leave it. Close them after use."""
        return PlannedViews(self._stores, self.disk)

    def _place(self, path: str) -> str:
        """Return the one spelling under which a path is indexed. Raises ValueError for a path outside the vault."""
        return "/".join(Path(os.path.normpath(self.root / path)).relative_to(self.root).parts)

    def refresh_words(self, least_dead: float | None = None) -> None:
        """Index every file's words again, so that replaced ones leave BM25's mean length.

        With `least_dead`, only if they are more than that share.
        """
        self._upkeep.refresh_words(least_dead)

    def heal(self, damage: Exception, rebuilds: int | None = None) -> None:
        """Read every note again into a new catalogue, unless that has happened since `rebuilds` was noted.

        A store's own complaint is checked first, and nothing is rebuilt if its files are sound.
        """
        self._upkeep.heal(damage, rebuilds)

    def rebuild(self) -> None:
        """Start afresh, vectors included. An empty folder is then taken for the vault, but a missing one is not."""
        if not self.root.is_dir():
            self.disk.check()
        with self._switching:
            self._stop_model()
            try:
                shutil.rmtree(self.folder / "vectors", ignore_errors=True)
                self.heal(Damaged(Store.CATALOGUE, "as asked", certain=True))
            finally:
                self._start_model(self._vectors.settings)

    def repair(self) -> list[str]:
        """Check every store, mend what is wrong, and say what was done."""
        done = []
        rebuilds = self._stores.rebuilds
        self.heal(Damaged(Store.CATALOGUE, "a check was asked for"))
        self.sync(force=True)
        if rebuilds != self._stores.rebuilds:
            done.append("The index was damaged, and was rebuilt from the notes.")
        if self.backlog.error:
            done.append("The model had failed, and is being loaded again.")
        if self.reranking.status.error:
            done.append("The reranker had failed, and the next context tries it again.")
        self.use_model(self._vectors.settings)
        return done

    def view(self, readable: Callable[[str], bool] = everything) -> AbstractContextManager[View]:
        """Open a view of the files whose paths are `readable`, which is asked of folders with a final slash.

        Equal callables share a view. Nothing changes within the block, so keep it short and do not sync in it.
        """
        return self.views.open(lambda: readable)

    @property
    def error(self) -> str:
        """Why the last work in the background failed."""
        return self._upkeep.error or self._attachments.worker.error

    @property
    def backlog(self) -> ModelStatus:
        """The state of the model that works off the notes without vectors."""
        return self._vectors.status

    def status(self, view: View) -> IndexStatus:
        """Return the state of the index. Nothing in it tells of a file outside the view."""
        model = self.backlog
        withheld = frozenset(filter(view.has, list(self._vectors.backlog.withheld)))
        unread = sum(map(view.readable, self._changing.union(self._notes.waiting))) + view.awaiting_text
        lacking = view.lacking_vectors if model.enabled else frozenset()
        pending = Pending(unread, len(lacking) - len(lacking & withheld))
        problems = [(entry.path, entry.problem) for entry in view.troubled]
        problems += [(path, problem.reason) for path, problem in self.skipped(view).items()]
        watcher = self._watcher.state if self._watcher else "off"
        vectors = view.vectors
        blank = len(vectors.blank - withheld) if vectors else pending.vectors
        opened = len(vectors.opened - withheld) if vectors else 0
        synced = self.synced.is_set()
        return IndexStatus(synced, self.error, watcher, pending, withheld, sorted(problems), model, blank, opened)

    def skipped(self, view: View) -> dict[str, Problem]:
        """Return the problems of the places in view that a scan could not take in."""
        problems = self._notes.problems.items()
        return {path: each for path, each in problems if view.readable(f"{path}/" if each.is_folder else path)}

    def wait(self, timeout: float | None = None) -> bool:
        """Whether words and vectors have caught up. Returns early if the model fails: see `backlog.error`."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            behind = self.catch_up()
            begun = time.thread_time()
            with self.view() as view:
                status = self.status(view)
            # A look costs more the more is pending, and must not take the time from the work that it waits for.
            pause = 0.02 + (time.thread_time() - begun) / _SHARE_FOR_LOOKING
            if status.complete and not behind:
                return True
            failed = status.error or (status.synced and not status.working and not behind)
            is_late = deadline is not None and time.monotonic() > deadline
            if failed or is_late or self._stopping.wait(pause):
                return False

    def share(self, cancelled: threading.Event | None = None) -> None:
        """Exchange vectors with the shared place now, if there is one. A failure shows in `backlog.sharing_error`."""
        self._vectors.share(cancelled or self._stopping)

    def search(
        self, query: str, *, mode: Mode = "hybrid", filters: Filters | None = None, limit: int = 10
    ) -> list[Hit]:
        with Lease(self.views) as lease:
            search = search_text(lease, query, filters or Filters(), mode)
            return hits_of(lease, search, list(islice(search.ranking(), limit)))

    def close(self) -> None:
        self._stopping.set()
        workers: list[Worker | VectorSync | Reranking | Watcher] = [self._attachments.worker, self._upkeep.worker]
        workers += [self._vectors, self.reranking]
        if self._watcher:
            workers.append(self._watcher)
        for worker in workers:
            worker.stop()
        self.texts.close()
        for worker in workers:
            worker.join()
        with self._stores.changing, self._stores.lock.writing(), suppress(Damaged, OSError):
            self._stores.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
