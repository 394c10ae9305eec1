"""Record a change, then apply it; and settle one that a crash cut short."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from sqlite3 import Connection

from brain.base.errors import BrainError, Code, io_error
from brain.history import approvals, changes, disk, keys, leftovers, writers
from brain.history.atomic_rename import is_listed
from brain.history.changes import Change, FileRecord, digest
from brain.history.displaced import Displaced
from brain.history.metadata import Dates
from brain.history.notices import Notices
from brain.history.plan import Plan, Step
from brain.history.store import Store
from indexer.notes.names import folder_of

_RETRIES = 2
_FORGET_SECONDS = 3600


class Journal:
    """Commits changes so that a crash cannot leave one half made. The caller must hold the write lock."""

    def __init__(self, root: Path, store: Store) -> None:
        self.root = root
        self.store = store
        self.notices = Notices(store.path.parent)
        self.displaced = Displaced(root, store.path.parent, self.notices)
        self._forget_at = 0.0
        self._taken_back: set[str] = set()

    def commit(
        self,
        change_id: str,
        plan: Plan,
        *,
        caller: str,
        tool: str,
        on_record: Callable[[Connection], None] | None = None,
        on_amend: Callable[[Connection, list[str]], None] | None = None,
    ) -> None:
        """Record and apply a change, durably. What `on_record` stores stands or falls with it.

        If optional steps had to be planned again, `on_amend` is told which files were left out in the end.
        """
        made = disk.missing_folders(self.root, plan)
        with self.store.transaction(write=True) as db:
            self.forget_old(db)
            changes.record(db, self.root, change_id, plan, made, caller=caller, tool=tool)
            if on_record:
                on_record(db)
        try:
            with ExitStack() as stack:
                missed = stack.enter_context(self._applied(plan))
                left_out = self._catch_up(change_id, missed, stack)
                with self.store.transaction(write=True) as db:
                    changes.set_state(db, change_id, "done")
                    if missed and on_amend:
                        on_amend(db, left_out)
        except disk.Stranded:
            raise
        except BaseException as error:
            # On a full disk even the record cannot be dropped yet.
            self._taken_back.add(change_id)
            with suppress(BrainError):
                self.settle()
            if isinstance(error, OSError):
                raise io_error(error, "save the change, so the vault was left as it was") from error
            raise

    def _applied(self, plan: Plan) -> AbstractContextManager[list[Step]]:
        return disk.applied(self.root, plan, None if writers.are_noticed() else self.displaced.keep)

    def forget_old(self, db: Connection) -> None:
        """Drop expired changes, at most once an hour."""
        if time.monotonic() >= self._forget_at:
            changes.expire(db)
            self._forget_at = time.monotonic() + _FORGET_SECONDS

    def _catch_up(self, change_id: str, missed: list[Step], stack: ExitStack) -> list[str]:
        """Redo only the files that were saved meanwhile. Redoing all would take long enough to meet the next save."""
        for attempt in range(_RETRIES + 1):
            if not missed:
                break
            may_retry = attempt < _RETRIES
            replanned = [step.again() for step in missed if step.again] if may_retry else []
            steps = [step for step in replanned if step]
            with self.store.transaction(write=True) as db:
                changes.amend(db, self.root, change_id, missed, steps)
            if may_retry:
                missed = stack.enter_context(self._applied(Plan(steps)))
        return [step.path for step in missed]

    def recover(self) -> None:
        """Settle pending changes, and clear away what a crash just after the last change would have left."""
        self.settle()
        with self.store.transaction() as db:
            latest = changes.recent(db, 1)
        with suppress(OSError):
            if latest and self._sweep(latest[0]):
                disk.prune(self.root, latest[0].pruned)

    def settle(self) -> list[str]:
        """Finish each pending change that had reached the vault, and drop the others. Returns the paths written."""
        with self.store.transaction() as db:
            pending = changes.pending(db)
        try:
            return [path for change in pending for path in self._settle(change)]
        except OSError as error:
            raise io_error(error, "finish an interrupted change") from error

    def _settle(self, change: Change) -> list[str]:
        if change.id in self._taken_back:
            self._drop(change)
            return []
        if not self.root.is_dir():
            raise BrainError(Code.IO_ERROR, "The vault's folder is missing. Connect its drive, then retry.")
        self._sweep(change)
        with self.store.transaction() as db:
            dates = changes.dates_to_restore(db, change)
        rest = _Remainder(begun=not change.files, keeps_dates=len(change.files) > 1, dates=dates)
        for file in change.files:
            rest.add(self.root, file)
        if not rest.begun and not rest.foreign:
            disk.prune(self.root, change.made)
            self._drop(change)
            return []
        plan = Plan(rest.steps, change.made, change.pruned) if rest.begun else Plan([])
        with self._applied(plan), self.store.transaction(write=True) as db:
            changes.set_state(db, change.id, "interrupted" if rest.foreign else "done")
            if rest.foreign:
                keys.forget_reply(db, change.id)
        if rest.foreign:
            self.notices.add(
                f"Change {change.id} was interrupted, and {len(rest.foreign)} of its files were saved by another "
                f"program before it could be finished. Those saves were kept; see `brain history {change.id}`."
            )
        return plan.paths

    def _sweep(self, change: Change) -> bool:
        """Clear away what a crash left beside the change's files, and tell whether there was anything."""
        folders = set(map(folder_of, change.paths))
        found = [file for folder in folders for file in (self.root / folder).glob(leftovers.PATTERN)]
        if not found:
            return False
        digests = {digest for file in change.files for digest in (file.before, file.after)}
        # A file that was being staged or copied holds the start of its text.
        whole = sorted(text for file in change.files for text in file.texts_to_write(self.root))
        files_in = defaultdict(list)
        for file in change.files:
            location = self.root / file.path
            files_in[location.parent].append(location)
        for spare in found:
            beside = files_in[spare.parent]
            note = beside[0] if len(beside) == 1 else spare.with_name("Recovered.md")
            if kept := leftovers.discard(spare, note, digests, whole):
                self.notices.add(
                    f"Another program saved a note while change {change.id} was being made, and brain was cut short. "
                    f"That save is kept as {kept.relative_to(self.root).as_posix()}; merge it, or delete it."
                )
        return True

    def _drop(self, change: Change) -> None:
        with self.store.transaction(write=True) as db:
            changes.drop(db, change.id)
            keys.release(db, change.id)
            approvals.refund(db, change.id)
        self._taken_back.discard(change.id)


@dataclass(slots=True)
class _Remainder:
    """What is left to do of an interrupted change, judged by the files alone."""

    begun: bool
    keeps_dates: bool
    dates: dict[str | None, Dates | None]
    steps: list[Step] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)
    """Files that are neither as the change found them nor as it would leave them."""

    def add(self, root: Path, file: FileRecord) -> None:
        """Compare a file with its record, and note the step, if any, that would finish its change."""
        if file.as_left(root) is not None:
            self.begun = True
            return
        source = file.source
        if file.target and file.target != source and is_listed(root / file.target):
            if not source or is_listed(root / source):
                self.foreign.append(file.path)
                return
            # The file has moved, but has not been rewritten yet.
            self.begun = True
            source = file.target
        present = disk.read(root / source, carried=file.carried) if source else b""
        if present is not None and digest(present) == file.before:
            after = file.redo(present)
            dates = self.dates.get(file.target)
            step = Step(source, file.target, present, after, file.mode, file.carried, self.keeps_dates, dates)
            self.steps.append(step)
            return
        self.foreign.append(file.path)
        if present is not None and file.target and source != file.target:
            # Other links already lead there.
            self.steps.append(Step(source, file.target, present, present, carried=file.carried))
