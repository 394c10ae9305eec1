"""Notes and tasks as rows of a list."""

from __future__ import annotations

import json

from brain.base.envelope import size_of
from brain.base.errors import Json
from brain.framework.receivers.reader import Reader
from indexer.records import Entry, StoredTask
from indexer.view.view import View

_ROW_BYTES, _TASK_TAGS = 6000, 20


def dated_row(note: Entry) -> Json:
    row = {"path": note.path, "title": note.title, "date": note.date.isoformat()}
    return row if note.stated_day else row | {"dated_by": "mtime"}


def note_row(note: Entry) -> Json:
    return dated_row(note) | {"mtime": note.mtime}


def task_row(view: View, task: StoredTask) -> Json:
    shown = {"path": view[task.source].path, "line": task.line, "text": task.text}
    optional = {"scheduled": task.scheduled, "start": task.start, "done_on": task.done_on, "priority": task.priority}
    given = {name: value for name, value in (optional | {"tags": task.tags.splitlines()[:_TASK_TAGS]}).items() if value}
    return shown | {"status": task.status, "done": task.done, "due": task.due or None} | given


def fitted(vault: Reader, cells: Json) -> Json:
    """The cells, with the longest cut short if they would crowd out the other rows."""
    if size_of(cells) <= _ROW_BYTES:
        return cells
    vault.warn("Some values are too long for a row, and were cut short; read_note has them whole.")
    room = _ROW_BYTES // len(cells)

    def cut(value: object) -> object:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return value if size_of(value) <= room else text[: room // 6] + "…"

    return {name[: max(room // 6, 8)] if size_of(name) > room else name: cut(value) for name, value in cells.items()}
