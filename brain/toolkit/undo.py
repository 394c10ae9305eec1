"""Take a change back, within the caller's present rights."""

from __future__ import annotations

from brain.base.errors import BrainError, Code, Json
from brain.history import changes
from brain.history.changes import Change
from brain.toolkit.editor import Editor
from brain.toolkit.paging import listed
from indexer.notes.decode import revision_of


class Undoer(Editor):
    def undo(self, change_id: str) -> Json:
        with self._history.store.transaction() as db:
            past = changes.find(db, change_id)
            repeated = changes.repeated_tool(db, past)
        self._check_reach(past)
        if not self.rights.owner and (repeated is None or repeated in self._safeguards.guarded_tools):
            message = "That would repeat a change that needs the owner's approval. Make the original call again."
            raise BrainError(Code.PERMISSION_DENIED, message)
        plan = past.reversal(self._root)
        for step in plan.steps:
            if step.source:
                self.find(step.source)  # raises if it is locked
        reply: Json = {"path": past.paths[0], "undone": past.id}
        if plan.steps:
            first = plan.steps[0]
            reply |= {"path": first.path, "revision": revision_of(first.after if first.target else first.before)}
        return self.commit(plan, reply | listed("restored", past.paths))

    def _check_reach(self, past: Change) -> None:
        """The refusal names no path, since the change may be another caller's."""
        places = past.paths if past.files else [f"{folder}/page.md" for folder in past.paths]
        try:
            # A folder that has since become a symlink must not carry the undo elsewhere.
            within = all(self.locate(path).casefold() == path.casefold() for path in places)
        except BrainError:
            within = False
        if not within or (not past.files and self.rights.contexts is not None):
            fix = "Check .brainignore and symlinks" if self.rights.owner else "The owner can run `brain undo`"
            raise BrainError(Code.PERMISSION_DENIED, f"That change touched files that you may not write. {fix}.")
