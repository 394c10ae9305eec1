"""Look at past changes, and undo them."""

from typing import Annotated

from pydantic import Field

from brain.access.grants import Mode, Pack
from brain.base.errors import BrainError, Code, Json
from brain.history import changes as records
from brain.history.approvals import timestamp
from brain.history.changes import Change
from brain.history.plan import action_of
from brain.toolkit.editor import Editor
from brain.toolkit.registry import owner_call, tool
from brain.toolkit.request import Call
from brain.tools.moves import listed
from indexer.notes.decode import revision_of


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
def undo_change(editor: Editor, change_id: str) -> Json:
    """Restore every file of an earlier change, unless one has changed since. The undo has a change_id of its own."""
    with editor.store.transaction() as db:
        past = records.find(db, change_id)
        repeated = records.repeated_tool(db, past)
    _check_reach(editor, past)
    if not editor.rights.owner and (repeated is None or repeated in editor.terms.guarded_tools):
        message = "That would repeat a change that needs the owner's approval. Make the original call again instead."
        raise BrainError(Code.PERMISSION_DENIED, message)
    plan = past.reversal(editor.root)
    for step in plan.steps:
        if step.source:
            editor.find(step.source)  # raises if it is locked
    reply: Json = {"path": past.paths[0], "undone": past.id}
    if plan.steps:
        first = plan.steps[0]
        reply |= {"path": first.path, "revision": revision_of(first.after if first.target else first.before)}
    return editor.commit(plan, reply | listed("restored", past.paths))


def _check_reach(editor: Editor, past: Change) -> None:
    """The refusal names no path, since the change may be another caller's."""
    places = past.paths if past.files else [f"{folder}/page.md" for folder in past.paths]
    try:
        # A folder that has since become a symlink must not carry the undo elsewhere.
        within = all(editor.locate(path).casefold() == path.casefold() for path in places)
    except BrainError:
        within = False
    if not within or (not past.files and editor.rights.contexts is not None):
        fix = "Check .brainignore and symlinks" if editor.rights.owner else "The owner can run `brain undo`"
        raise BrainError(Code.PERMISSION_DENIED, f"That change touched files that you may not write. {fix}.")


@owner_call
def undo(editor: Editor, id: str) -> Json:
    return undo_change(editor, id)


@owner_call
def history(call: Call, limit: Annotated[int, Field(ge=1)] = 50, path: str = "") -> Json:
    with call.engine.ledger.store.transaction() as db:
        changes = records.recent(db, limit, path)
    return {"changes": [_summary(call, past) for past in changes]}


@owner_call
def change(call: Call, id: str) -> Json:
    with call.engine.ledger.store.transaction() as db:
        past = records.find(db, id)
    files = [
        {"path": file.path, "action": action_of(file.source, file.target), "from": file.source}
        | {"diff": file.patch.diff(file.source, file.target)}
        for file in past.files
    ]
    return _summary(call, past) | {"files": files}


@owner_call
def forget_changes(editor: Editor, days: Annotated[float, Field(ge=0)]) -> Json:
    with editor.store.transaction(write=True) as db:
        return {"forgotten": records.forget(db, days)}


def _summary(call: Call, past: Change) -> Json:
    try:
        can_undo = not past.changed_since(call.engine.root)
    except OSError:
        can_undo = False
    return {
        "id": past.id,
        "at": timestamp(past.at),
        "caller": past.caller,
        "tool": past.tool,
        "paths": past.paths,
        "can_undo": can_undo,
        "undone": bool(past.undone_by) and not can_undo,
        "undoes": past.undoes,
        "interrupted": past.state == "interrupted",
    }
