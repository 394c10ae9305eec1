"""What a batch has planned so far, and the editor through which each step adds to that."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from brain.base.errors import BrainError, Code
from brain.base.seen import CallHashes
from brain.features.batch.planned_tree import PlannedTree
from brain.framework.receivers.editor import ChangeReply, Editor, Excerpt
from brain.framework.receivers.files import Files
from brain.framework.receivers.followers import Followers, Obstacle
from brain.framework.receivers.reader import Reader
from brain.framework.request import Request
from brain.framework.seen_text import SeenText
from brain.history.descriptions import Deed
from brain.history.plan import Plan, Step
from indexer.notes.decode import decode
from indexer.notes.names import is_note

MOST_FILES = 20_000
MOST_BYTES = 100 * 2**20
PLANNING_SECONDS = 40
"""Other writers wait while a batch is planned, and they give up a little later than this."""


class OverLimit(BrainError):
    """The batch as a whole is too large, so no single note is to blame."""

    def __init__(self, cause: str) -> None:
        super().__init__(Code.TOO_LARGE, f"{cause}, so nothing was changed. Narrow `where`, or send fewer steps.")


def check_size(files: int, size: int) -> None:
    if files > MOST_FILES or size > MOST_BYTES:
        raise OverLimit(f"One call may change at most {MOST_FILES:,} files and {MOST_BYTES // 2**20} MB")


class Draft:
    def __init__(self, editor: Editor) -> None:
        """`editor` holds the write lock, and commits in the end."""
        self.editor = editor
        index = editor.services.index
        self.tree = PlannedTree(index.disk)
        self.views = index.planned_views()
        self.seen = _SeenSoFar(editor.services.root, editor.request.hashes)
        self.skipped: dict[str, Obstacle] = {}
        self.heirs: dict[str, str] = {}
        """This maps a deleted note's path on the disk to the planned path of the note that its links lead to."""
        self.checks: list[Callable[[], None]] = []
        self.deeds: list[Deed] = []
        """What each commit has done. A step for many notes commits once for each."""
        self._excerpts: dict[Callable[[bytes], Any], dict[str, Any]] = {}
        self._is_synced = False
        self._deadline = time.monotonic() + PLANNING_SECONDS

    def sync(self) -> None:
        """Have the index follow the disk. Once is enough, as no step writes to it."""
        if not self._is_synced:
            self.editor.sync()
            self._is_synced = True

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise OverLimit(f"Planning took more than {PLANNING_SECONDS} seconds")

    def excerpts(self, take: Callable[[bytes], Excerpt | None]) -> Mapping[str, Excerpt]:
        if take not in self._excerpts:
            self.sync()
            self._excerpts[take] = dict(self.editor.excerpts(take))
            self._take_again(take, Plan(self.tree.steps).paths)
        return self._excerpts[take]

    def _take_again(self, take: Callable[[bytes], object], paths: list[str]) -> None:
        kept = self._excerpts[take]
        for path in filter(is_note, paths):
            kept.pop(path, None)
            if (data := self.tree.read(path)) and (excerpt := take(decode(data)[0].encode(errors="replace"))):
                kept[path] = excerpt

    def add(self, plan: Plan) -> None:
        self.views.change_folders(*self.tree.apply(plan))
        check_size(len(self.tree), self.tree.held_bytes)
        moves = {step.source: step.target for step in plan.steps if step.source and step.source != step.target}
        if moves:
            self.skipped = {new: why for path, why in self.skipped.items() if (new := moves.get(path, path))}
            self.heirs = {path: moves.get(heir) or heir for path, heir in self.heirs.items()}
        for path in moves:
            self.views.remove(path)
        for path in self.editor.shown(step.target for step in plan.steps if step.target):
            self._show(path)
        for take in self._excerpts:
            self._take_again(take, plan.paths)

    def _show(self, path: str) -> None:
        """Put a planned file into the views."""
        step = self.tree.step_of(path)
        assert step
        data = (self.tree.read(path) or b"") if is_note(path) else b""
        keeps_date = step.source and (step.keeps_date or step.carried)
        self.views.put(path, data, self.tree.location(path).stat().st_mtime_ns if keeps_date else 0)


class StepEditor(Editor):
    """To a tool it is an editor like any other. But it reads from the draft, and its commit only adds to that."""

    def __init__(self, draft: Draft, request: Request) -> None:
        super().__init__(draft.editor.services, request)
        self._draft = draft
        self.settings = draft.editor.settings
        self._take_rights()

    def _take_rights(self) -> None:
        self.rights = self._draft.editor.rights
        self.files = Files(self._draft.tree, self.rights, self.vault)

    @property
    def seen(self) -> SeenText:
        return self._draft.seen

    def vault(self, *, synced: bool = False, fresh: Iterable[str] = ()) -> Reader:
        if synced or fresh:
            self._draft.sync()
            self._take_rights()
        return Reader(self.services, self.request, planned=self._draft.views)

    def excerpts(self, take: Callable[[bytes], Excerpt | None]) -> Mapping[str, Excerpt]:
        return self._draft.excerpts(take)

    def broken_by(self, steps: list[Step], heirs: Mapping[str, str] | None = None) -> list[str]:
        """A later step may mend what this one breaks, so the batch asks only about its end."""
        for path, heir in (heirs or {}).items():
            earlier = self._draft.tree.step_of(path)
            self._draft.heirs = {old: heir if new == path else new for old, new in self._draft.heirs.items()}
            if on_disk := earlier.source if earlier else path:
                self._draft.heirs[on_disk] = heir
        return []

    def once_saved(self, check: Callable[[], None]) -> None:
        self._draft.checks.append(check)

    def commit(
        self,
        plan: Plan,
        reply: ChangeReply,
        mentions: Iterable[str] = (),
        *,
        followers: Followers | None = None,
        broken: list[str] | None = None,
    ) -> ChangeReply:
        plan = replace(plan, steps=self._steps(plan, followers))
        if self.safeguards.guarded and (plan.steps or plan.make or plan.prune):
            self._draft.editor.safeguards.guard_like(self.safeguards)
        self._follow_what_is_seen(plan)
        self._draft.add(plan)
        if plan.steps or plan.make or plan.prune:
            self._draft.deeds.append(self.deed(plan))
        if followers:
            self._draft.skipped |= followers.skipped
        return reply


class _SeenSoFar(SeenText):
    """A text also counts as seen if the caller's earlier steps have made it from one that was.

    A front end sends a refused call again only once, with the hashes that were wanted. So the first refusal is
    held back until all steps have named theirs.
    """

    def __init__(self, root: Path, hashes: CallHashes) -> None:
        super().__init__(root, hashes)
        self.refusal: BrainError | None = None

    def _require(self, hashes: list[str], refusal: str, path: str) -> None:
        sufficient = set(hashes)
        for condition, gained in reversed(self._hashes.gains):
            if not sufficient.isdisjoint(gained):
                sufficient.add(condition)
        self._hashes.wanted += sorted(sufficient - {""})
        if "" not in sufficient and sufficient.isdisjoint(self._hashes.known):
            self.refusal = self.refusal or BrainError(Code.CONFLICT, refusal, path=path)
