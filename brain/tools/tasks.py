"""The checkboxes in notes: by state and due date, or by meaning."""

from typing import Annotated, Literal

from pydantic import Field

from brain.base.errors import Json
from brain.toolkit.arguments import Folders, QueryText, read_moment
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from brain.toolkit.results import task_key, task_row
from indexer.filters import Filters
from indexer.ranking.tasks import nearest_tasks
from indexer.records import StoredTask
from indexer.view.view import View

State = Literal["open", "done", "all"]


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
        day = read_moment("due_before", due_before, vault.now, ahead=True).date().isoformat()
        tasks = sorted((task for task in tasks if task.due and task.due < day), key=lambda task: task.due)
    if not tasks:
        vault.found_nothing()
    rows = vault.page.take("tasks", tasks, lambda task: task_row(view, task), lambda task: task_key(view, task))
    return {"tasks": rows, "total": len(tasks)}


@tool(limit=(10, 50))
def find_similar_tasks(vault: Reader, query: QueryText, filter: State = "open", scope: Folders = ()) -> Json:
    """Find tasks by meaning, as before adding one that may be there already."""
    model = vault.vectors().model
    vault.release()
    vector = model.embed_query(query) if query.strip() else None
    vectors, view = vault.vectors(model), vault.view.where(Filters(scope))
    tasks = [task for task in _tasks(view, filter) if task.text]
    rows = vault.page.take(
        "tasks",
        nearest_tasks(vectors, tasks, vector) if tasks and vector is not None else (),
        lambda pair: task_row(view, pair[0]) | {"similarity": round(pair[1], 3)},
        lambda pair: task_key(view, pair[0]),
    )
    if not rows:
        vault.found_nothing()
    return {"tasks": rows}
