"""The checkboxes in notes: by state and due date, or by meaning."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from brain.base.errors import Json
from brain.toolkit.arguments import Folders, QueryText, read_moment
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from indexer.embedding.base import Vectors
from indexer.filters import Filters
from indexer.records import StoredTask
from indexer.stores.stores import VectorIndex
from indexer.view.view import View

State = Literal["open", "done", "all"]
LEAST_SIMILARITY = 0.2


def task_row(view: View, task: StoredTask) -> Json:
    shown = {"path": view[task.source].path, "line": task.line, "text": task.text}
    return shown | {"status": task.status, "done": task.done, "due": task.due or None}


def task_key(view: View, task: StoredTask) -> object:
    return view[task.source].path, task.text


def _tasks(view: View, state: State) -> list[StoredTask]:
    return view.tasks if state == "all" else [task for task in view.tasks if task.done == (state == "done")]


@tool(limit=(100, 500))
def get_tasks(
    vault: Reader,
    filters: Filters,
    filter: State = "all",
    due_before: Annotated[str, Field(description="Due earlier than this day: ISO date, today, or 7d ahead")] = "",
) -> Json:
    """List checkbox tasks with their due dates, in the notes' order; with `due_before`, the earliest due first."""
    view = vault.view.where(filters)
    tasks = _tasks(view, filter)
    if due_before:
        day = read_moment("due_before", due_before, ahead=True).date().isoformat()
        tasks = sorted((task for task in tasks if task.due and task.due < day), key=lambda task: task.due)
    if not tasks:
        vault.found_nothing()
    rows = vault.page.take("tasks", tasks, lambda task: task_row(view, task), lambda task: task_key(view, task))
    return {"tasks": rows, "total": len(tasks)}


@tool(limit=(10, 50))
def find_similar_tasks(vault: Reader, query: QueryText, filter: State = "open", scope: Folders = ()) -> Json:
    """Find tasks by meaning, as before adding one that may be there already."""
    space, view = vault.space(), vault.view.where(Filters(scope))
    tasks = [task for task in _tasks(view, filter) if task.text] if query.strip() else []
    rows = vault.page.take(
        "tasks",
        _nearest(space, tasks, space.embedder.embed_query(query)) if tasks else (),
        lambda pair: task_row(view, pair[0]) | {"similarity": round(pair[1], 3)},
        lambda pair: task_key(view, pair[0]),
    )
    if not rows:
        vault.found_nothing()
    return {"tasks": rows}


def _nearest(space: VectorIndex, tasks: list[StoredTask], query: Vectors) -> Iterator[tuple[StoredTask, float]]:
    sources, starts, cosines = space.tasks.cosines(query, space.tasks.runs_of(list({task.source for task in tasks})))
    start_of = dict(zip(sources.tolist(), starts.tolist(), strict=True))
    cosines = cosines[[start_of[task.source] + task.number for task in tasks]]
    for place in np.argsort(-cosines.round(4), kind="stable").tolist():
        if (similarity := space.similarity(float(cosines[place]))) < LEAST_SIMILARITY:
            break
        yield tasks[place], similarity
