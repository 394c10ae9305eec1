"""Notes, tasks and problems as rows of a list."""

from __future__ import annotations

from brain.base.errors import Json
from brain.base.fitting import with_cells_cut
from brain.base.replies.common import DatedNote, Problem, Task
from brain.base.replies.listing import ListedNote
from brain.framework.receivers.reader import Reader
from indexer.records import Entry, StoredTask
from indexer.status import IndexStatus
from indexer.view.tasks import TaskList

_TASK_TAGS = 20


def dated_row(note: Entry) -> DatedNote:
    row: DatedNote = {"path": note.path, "title": note.title, "date": note.date.isoformat()}
    if not note.stated_day:
        row["dated_by"] = "mtime"
    return row


def note_row(note: Entry) -> ListedNote:
    row: ListedNote = {"path": note.path, "title": note.title, "date": note.date.isoformat(), "mtime": note.mtime}
    if not note.stated_day:
        row["dated_by"] = "mtime"
    return row


def task_key(tasks: TaskList, task: StoredTask) -> object:
    return tasks.path_of(task), task.text


def task_row(tasks: TaskList, task: StoredTask) -> Task:
    row: Task = {
        "path": tasks.path_of(task),
        "line": task.line,
        "text": task.text,
        "status": task.status,
        "done": task.done,
        "due": task.due or None,
    }
    if task.scheduled:
        row["scheduled"] = task.scheduled
    if task.start:
        row["start"] = task.start
    if task.done_on:
        row["done_on"] = task.done_on
    if task.priority:
        row["priority"] = task.priority
    if task.recurs:
        row["recurs"] = task.recurs
    if task.tags:
        row["tags"] = task.tags.splitlines()[:_TASK_TAGS]
    return row


def problem_rows(status: IndexStatus) -> list[Problem]:
    return [{"path": path, "reason": reason} for path, reason in status.problems]


def fitted(vault: Reader, cells: Json) -> Json:
    """Return the cells of one row, and warn if some had to be cut short."""
    shown = with_cells_cut(cells)
    if shown is not cells:
        vault.warn("Some values are too long for a row, and were cut short; read_note has them whole.")
    return shown
