"""The tasks of the files in a view, as a copy that outlasts it."""

from __future__ import annotations

from datetime import date
from functools import cache, cached_property

from indexer.links.files import Files
from indexer.records import StoredTask, by_path


class TaskList:
    def __init__(self, rows: list[StoredTask], files: Files) -> None:
        """`rows` may have the tasks of other files too, which are never given out."""
        self._rows = rows
        self.files = files

    @cached_property
    def in_order(self) -> list[StoredTask]:
        """The tasks in the order of path and line. Ask for them after the view is closed."""
        has = cache(self.files.has)
        place_of = cache(lambda doc_id: by_path(self.files[doc_id]))
        tasks = [task for task in self._rows if has(task.source)]
        return sorted(tasks, key=lambda task: (place_of(task.source), task.number))

    def open_and_due_by(self, day: date) -> list[StoredTask]:
        """Return the open tasks that are due on that day or earlier, in no set order."""
        last = day.isoformat()
        return [task for task in self._rows if "" < task.due <= last and not task.done and self.files.has(task.source)]

    def path_of(self, task: StoredTask) -> str:
        return self.files[task.source].path
