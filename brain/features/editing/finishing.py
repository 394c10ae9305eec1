"""How an edit of a task or of prose is saved, and what it warns of."""

from __future__ import annotations

from functools import partial

from brain.base.replies.changes import Saved
from brain.edits.tasks import State, ends_a_series, with_task
from brain.features.reorganising import linked_headings, reorganiser
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.files import NoteFile
from brain.framework.receivers.followers import skipping
from brain.history.plan import Plan
from indexer.notes.decode import revision_of


def set_task(editor: Editor, note: NoteFile, state: State, line: int | None, quoted: str) -> Saved:
    text, task = with_task(editor.parse(note.path, note.text), line, quoted, state, editor.now, editor.settings)
    if state == "cancelled" and task.recurs:
        editor.warn("The task recurred, and cancelling it has ended the series. `done` would write the next one.")
    elif state == "done" and len(text.splitlines()) != len(note.text.splitlines()):
        editor.warn("The lines below this task have moved. Tick those from the bottom up, or by their old_text.")
    step = note.edited(text)
    editor.guard_emptying(step)
    return editor.save(step, broken=editor.broken_by([step]))


def warn_of_ended_series(editor: Editor, note: NoteFile, text: str) -> None:
    if ends_a_series(note.text, text, partial(editor.parse, note.path)):
        editor.warn('That ticked a recurring task, and wrote no next one. Undo it, and use task: "done" with `line`.')


def save_prose(editor: Editor, note: NoteFile, text: str, replacements: int, spared: int) -> Saved:
    """Save a replacement in prose. If that has changed a heading, the links to it follow."""
    step = note.edited(text)
    followers = None
    if not editor.is_one_of_many:
        paths, rewrite = linked_headings.after_edits(editor, [step])
        if paths:
            step = note.edited(rewrite(note.path, text))
            followers = reorganiser.followers(editor, paths - {note.path}, skipping(rewrite))
    reply: Saved = {"path": note.path, "revision": revision_of(step.after), "replacements": replacements}
    if spared:
        reply["spared"] = spared
    broken = editor.broken_by([step, *(followers.steps.values() if followers else ())])
    return editor.commit(Plan([step]), reply, followers=followers, broken=broken)
