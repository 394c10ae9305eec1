"""Look at past changes and waiting approvals, undo changes, and reorganise the vault."""

from contextlib import suppress
from typing import Annotated

from pydantic import Field

from brain.base.replies.changes import Moved, Retagged, Undone
from brain.base.replies.owner import (
    Approvals,
    ChangeInFull,
    ChangeTitle,
    ChangeTitles,
    FileDiff,
    Forgotten,
    History,
    Obstacle,
    PastChange,
)
from brain.features.editing.undo import take_back
from brain.features.reorganising import tools as reorganising
from brain.framework.arguments import Folders
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.tracker import Tracker
from brain.framework.registry import owner_call
from brain.history import approvals as approval_records
from brain.history import changes as records
from brain.history.approvals import timestamp
from brain.history.changes import Change
from brain.history.obstacles import obstacles
from brain.history.plan import action_of

_Count = Annotated[int, Field(ge=1)]


@owner_call
def approvals(owner: Tracker) -> Approvals:
    with owner.services.history.store.transaction() as db:
        pending = approval_records.pending(db)
    return approval_records.sorted_out(pending, owner.services.root, owner.services.rules.tokens.is_valid)


@owner_call
def undo(editor: Editor, id: str) -> Undone:
    return take_back(editor, id)


# An Editor takes `dry_run` from the request.
@owner_call
def move_note(editor: Editor, path: str, to: str, dry_run: bool = False) -> Moved:
    return reorganising.move_note(editor, path, to)


@owner_call
def rename_tag(editor: Editor, tag: str, to: str, scope: Folders = (), dry_run: bool = False) -> Retagged:
    return reorganising.rename_tag(editor, tag, to, scope)


@owner_call
def history(owner: Tracker, limit: _Count = 50, path: str = "", words: str = "") -> History:
    with owner.services.history.store.transaction() as db:
        changes = records.recent(db, limit, path, words)
    return {"changes": [_summary(owner, past) for past in changes]}


@owner_call
def change_titles(owner: Tracker, limit: _Count, words: str) -> ChangeTitles:
    """List changes without looking at their files, which a page that asks every few seconds cannot afford."""
    with owner.services.history.store.transaction() as db:
        return {"changes": list(map(_title, records.recent(db, limit, words=words)))}


@owner_call
def change(owner: Tracker, id: str, most_files: _Count | None = None) -> ChangeInFull:
    """Describe one change with its diffs, and the files that are in the way of its undo."""
    root = owner.services.root
    in_the_way: list[Obstacle] = []
    with owner.services.history.store.transaction() as db, suppress(OSError):
        past = records.find(db, id)
        in_the_way = obstacles(db, past, root)
    files: list[FileDiff] = [
        {
            "path": file.path,
            "action": action_of(file.source, file.target),
            "from": file.source,
            "diff": file.patch.diff(file.source, file.target),
        }
        for file in past.files[:most_files]
    ]
    return {
        **_summary(owner, past),
        "steps": past.description.split("\n")[1:],
        "files": files,
        "files_total": len(past.files),
        "undone_by": past.undone_by,
        "changed_since": in_the_way,
    }


@owner_call
def forget_changes(owner: Tracker, days: Annotated[float, Field(ge=0)]) -> Forgotten:
    with owner.services.history.write_lock(), owner.services.history.store.transaction(write=True) as db:
        return {"forgotten": records.forget(db, days)}


def _summary(owner: Tracker, past: Change) -> PastChange:
    try:
        can_undo = not past.changed_since(owner.services.root)
    except OSError:
        can_undo = False
    return {
        **_title(past),
        "paths": past.paths,
        "moves": [(file.source, file.target) for file in past.files if action_of(file.source, file.target) == "move"],
        "can_undo": can_undo,
        "undoes": past.undoes,
    }


def _title(past: Change) -> ChangeTitle:
    return {
        "id": past.id,
        "at": timestamp(past.at),
        "caller": past.caller,
        "tool": past.tool,
        "description": past.title,
        "undone": bool(past.undone_by),
        "interrupted": past.state == "interrupted",
    }
