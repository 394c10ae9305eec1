"""The tools that move or delete a file, or rename a tag, together with every link to it."""

from difflib import get_close_matches
from typing import Annotated

from pydantic import Field

from brain.access.grants import Mode, Pack
from brain.base.errors import BrainError, Code
from brain.base.replies.changes import Deleted, Moved, Retagged
from brain.edits.retag import Retagger
from brain.features.reorganising import on_disk
from brain.features.reorganising.following import MoveRewriter, tag_followers
from brain.features.reorganising.moves import move
from brain.framework.arguments import LATER, NAMES_FILE, ApprovalId, DryRun, ExactPath, Folders, Revision
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.names import resembling
from brain.framework.registry import tool
from brain.history.plan import Plan, Step
from indexer.filters import Filters
from indexer.notes.names import is_note


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
def move_note(
    editor: Editor,
    path: Annotated[str, NAMES_FILE, Field(description="Exact path of a note, attachment or folder")],
    to: Annotated[str, NAMES_FILE, Field(description="Its whole new path")],
    base_revision: Revision = "",
    dry_run: DryRun = False,
) -> Moved:
    """Move or rename; never overwrites. Child pages and links follow, except in the files listed in `skipped`."""
    return move(editor, path, to, base_revision)


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
def delete_note(
    editor: Editor,
    path: ExactPath,
    redirect_to: Annotated[str, LATER, Field(description="Path of the note that links lead to instead")] = "",
    base_revision: Revision = "",
    approval_id: ApprovalId = "",
    dry_run: DryRun = False,
) -> Deleted:
    """Delete a note. The first call gives an approval_id for the owner to approve; then repeat it with that id."""
    note = editor.files.note(path, base_revision)
    on_disk.check_no_symlink(editor, path)
    step = Step(note.path, None, note.data, mode=note.mode)
    reply: Deleted = {"path": note.path, "revision": step.revision, "deleted": not dry_run}
    if not redirect_to:
        return editor.commit(Plan([step]), reply, broken=editor.broken_by([step]))
    heir = _heir(editor, note.path, redirect_to)
    moves = {note.path: heir}
    rewriter = MoveRewriter(editor, moves, None, whole=False)
    followers = rewriter.followers([note.path])
    followers.leave(rewriter.unmended())
    broken = editor.broken_by([step, *followers.steps.values()], moves)
    broken = [path for path in broken if path not in followers.skipped]
    reply["redirect_to"] = heir
    return editor.commit(Plan([step]), reply, [heir], followers=followers, broken=broken)


def _heir(editor: Editor, path: str, redirect_to: str) -> str:
    heir = editor.files.readable(redirect_to)
    if heir == path:
        raise BrainError(Code.INVALID_REQUEST, "`redirect_to` is the note to delete. Give the one that stays.")
    with editor.vault(fresh=[heir]) as vault:
        entry = vault.view.get(heir)
        if entry is None or not entry.is_note:
            message = "No note has the exact path in `redirect_to`. Try a candidate."
            raise BrainError(Code.NOT_FOUND, message, candidates=resembling(vault.view, heir))
        vault.whole_text(entry)  # raises if it is too large, or cannot be read
    return heir


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
def rename_tag(editor: Editor, tag: str, to: str, scope: Folders = (), dry_run: DryRun = False) -> Retagged:
    """Rename or merge a tag and those nested under it, in properties and text."""
    retagger = Retagger(tag, to, editor.settings.dialect)
    in_scope = Filters(scope).place_test()
    with editor.vault(synced=True) as vault:
        vault.check_folders()
        notes = [note for note in vault.view.notes if in_scope(note.path)]
        files = vault.view.graph.files
    tagged = [note.path for note in notes if any(map(retagger.covers, note.tags))]
    # Broken frontmatter may hold the tag without the index knowing.
    holders = {*tagged, *(note.path for note in notes if note.problem)}
    followers = tag_followers(editor, retagger, holders, in_scope, everywhere=not scope)
    if not tagged and all(map(is_note, followers.steps)):  # The index has no canvas's tags.
        known = sorted({name for note in notes for name in note.tags})
        message = f"No note{' in that scope' if scope else ''} has that tag. Try a candidate, or list_tags."
        raise BrainError(Code.NOT_FOUND, message, candidates=get_close_matches(retagger.old, known[:5000], 5))
    page_name = editor.settings.dialect.page_of_tag(f"#{retagger.old}")
    if page_name and files.resolve(page_name, "", "tag"):
        editor.warn("The tag has a page, which keeps its name and loses those links. move_note would rename both.")
    reply: Retagged = {"tag": retagger.old, "to": retagger.new}
    return editor.commit(Plan([]), reply, followers=followers)
