"""The tool that makes many changes as one."""

from typing import Annotated

from pydantic import Field

from brain.access.grants import Mode, Pack
from brain.base.replies.changes import Applied
from brain.features.batch import batch
from brain.features.feedback.remarks import with_feedback
from brain.framework.arguments import ApprovalId, Object, Objects
from brain.framework.receivers.editor import Editor
from brain.framework.registry import tool


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
@with_feedback
def apply_changes(
    editor: Editor,
    steps: Annotated[Objects, Field(description="Each is {tool, arguments}")],
    where: Annotated[Object | None, Field(description="Filters as in search_notes; {} is all notes")] = None,
    approval_id: ApprovalId = "",
    dry_run: Annotated[bool, Field(description="Only give the diff")] = False,
) -> Applied:
    """Run write_note, append_note, edit_note, update_properties, move_note, rename_tag and delete_note steps in order:
    all or nothing, one undo. An edit_note or update_properties with no path runs on every note that fits `where`."""
    return batch.apply(editor, steps, where)
