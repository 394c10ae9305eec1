"""Keep a batch from ticking the wrong task, once a recurring one has moved the lines below it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from brain.base.errors import BrainError, Code
from brain.edits.diff import shared_start
from brain.edits.text import with_lf
from brain.framework.receivers.editor import Editor
from indexer.notes.decode import decode
from indexer.notes.lines import Lines


class Ticks:
    """A caller takes its lines from get_tasks, and cannot well know by how many a tick moves them."""

    def __init__(self) -> None:
        self._moved: dict[str, set[int]] = {}
        """For each note, these are the lines that tasks have left."""

    @contextmanager
    def checking(self, editor: Editor) -> Iterator[None]:
        """Run an `edit_note` with `task` within this block."""
        arguments = editor.request.arguments
        note = editor.files.note(arguments["path"])
        moved = self._moved.setdefault(note.path, set())
        if arguments["line"] in moved and not arguments["old_text"]:
            message = (
                "An earlier tick has moved the task that was on that line. "
                "Tick from the bottom up, or give each task's old_text in place of `line`."
            )
            raise BrainError(Code.AMBIGUOUS_TARGET, message, path=note.path, candidates=[])
        yield
        before = with_lf(note.text)
        after = with_lf(decode(editor.files.read(note.path))[0])
        if before.count("\n") != after.count("\n"):
            lines = Lines(before)
            first_change = lines.at(shared_start(before, after))
            task_lines = (lines.at(task.start) for task in editor.parse(note.path, before).tasks)
            moved.update(line for line in task_lines if line > first_change)
