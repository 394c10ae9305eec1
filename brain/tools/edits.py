"""Change one note, or take a change back."""

from typing import Annotated

from pydantic import Field

from brain.access.grants import Mode, Pack
from brain.base.errors import BrainError, Code, Json
from brain.edits.append import appended
from brain.edits.properties import with_properties
from brain.edits.text import check_size, overwritten, replaced
from brain.history.plan import Plan, Step
from brain.toolkit.arguments import PART, ApprovalId, ExactPath, Names, Object, Revision
from brain.toolkit.editor import Editor
from brain.toolkit.registry import tool
from brain.toolkit.undo import Undoer
from indexer.notes.frontmatter import read_frontmatter
from indexer.notes.parse import parse


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True, idempotent=True)
def write_note(
    editor: Editor,
    path: ExactPath,
    content: str,
    create_only: Annotated[bool, Field(description="Fail if the note exists")] = False,
    base_revision: Revision = "",
) -> Json:
    """Create a note, or replace all of it, frontmatter included. To change a part, use edit_note or append_note."""
    path = editor.note_path(path)
    if base_revision.strip().lower().endswith(PART):
        message = "You read only a part of the note, so this would drop the rest. Use edit_note, or read all of it."
        raise BrainError(Code.INVALID_REQUEST, message, path=path)
    note = editor.find(path, base_revision)
    if note is None:
        return editor.save_new(path, content)
    if create_only:
        raise BrainError(Code.CONFLICT, "The note exists. Choose another path, or use append_note.", path=path)
    text = overwritten(note.text, content.removeprefix("\ufeff"))
    try:
        step = note.edited(text)
    except BrainError:
        check_size(len(data := text.encode()))
        step = Step(path, path, note.data, data)
        editor.warn(f"The note is now saved as UTF-8, since {note.encoding.codec} could not hold it.")
    if 2 * len(text) < len(note.text):
        editor.warn(f"The note shrank from {len(note.text):,} to {len(text):,} characters. undo_change restores it.")
    if read_frontmatter(note.text).properties and not read_frontmatter(text).body_start:
        editor.warn("The note had properties, and the new content has none. undo_change restores them.")
    return editor.save(step, created=False)


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE)
def append_note(
    editor: Editor,
    path: ExactPath,
    content: str,
    heading: Annotated[str, Field(description="An existing heading; Parent#Child if it repeats")] = "",
    base_revision: Revision = "",
) -> Json:
    """Add a paragraph at the end of a note, or of one section. A missing note is created."""
    path = editor.note_path(path)
    if note := editor.find(path, base_revision):
        return editor.save(note.edited(appended(parse(path, note.text), content, heading)), created=False)
    text = appended(parse(path, ""), content)
    if title := " ".join(heading.split()):
        text = appended(parse(path, title if title.startswith("#") else f"## {title}"), content)
    return editor.save_new(path, text)


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
def edit_note(
    editor: Editor,
    path: ExactPath,
    old_text: Annotated[str, Field(description="Exactly as in the note; must occur once unless replace_all")],
    new_text: str,
    replace_all: bool = False,
    base_revision: Revision = "",
) -> Json:
    """Replace exact text in a note. Everything else stays as it is."""
    note = editor.note(path, base_revision)
    text, count = replaced(note.path, note.text, old_text, new_text, every=replace_all)
    return editor.save(note.edited(text), replacements=count)


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True, idempotent=True)
def update_properties(
    editor: Editor,
    path: ExactPath,
    set: Annotated[Object, Field(description="Names with their new values; a list replaces the old list")] = {},  # noqa: B006
    unset: Annotated[Names, Field(description="Names to remove")] = (),
    base_revision: Revision = "",
) -> Json:
    """Set or remove frontmatter properties. Other properties, comments and quoting stay as they are."""
    if not set and not unset:
        raise BrainError(Code.INVALID_REQUEST, 'Give `set`, such as {"status": "done"}, or `unset`.')
    note = editor.note(path, base_revision)
    return editor.save(note.edited(with_properties(note.text, set, unset)))


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
def delete_note(editor: Editor, path: ExactPath, base_revision: Revision = "", approval_id: ApprovalId = "") -> Json:
    """Delete a note. The first call gives an approval_id for the owner to approve; then repeat it with that id."""
    note = editor.note(path, base_revision)
    step = Step(note.path, None, note.data, mode=note.mode)
    return editor.commit(Plan([step]), {"path": note.path, "revision": step.revision, "deleted": True})


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
def undo_change(undoer: Undoer, change_id: str) -> Json:
    """Restore every file of an earlier change, unless one has changed since. The undo has a change_id of its own."""
    return undoer.undo(change_id)
