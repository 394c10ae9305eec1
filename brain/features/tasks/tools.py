"""The checkboxes in notes: by state and due date, or by meaning."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Annotated, Literal

from pydantic import Field

from brain.base.replies.common import Task, Tasks
from brain.base.replies.merging import SortKey
from brain.features.listing.rows import task_key, task_row
from brain.framework.arguments import Folders, QueryText, read_bound, read_moment
from brain.framework.receivers.reader import Reader
from brain.framework.registry import tool
from brain.framework.rows import Rows, in_path_order
from indexer.filters import Filters
from indexer.notes.frontmatter import Frontmatter
from indexer.notes.parse import TAG_KEYS, TAXONOMIES, stated_tags, tag_name
from indexer.queries.gaps import Needs, Part
from indexer.ranking.related.tasks import nearest_tasks
from indexer.records import StoredTask
from indexer.view.tasks import TaskList
from indexer.view.view import View

State = Literal["open", "done", "all"]


def _in_state(copy: TaskList, state: State) -> list[StoredTask]:
    if state == "all":
        return copy.in_order
    wants_done = state == "done"
    return [task for task in copy.in_order if task.done == wants_done]


def _tag_test(view: View, tags: tuple[str, ...]) -> Callable[[StoredTask], bool]:
    """Return a test of whether a task has all the tags, on its line or in its note's properties. It needs no view."""
    if not tags:
        return lambda task: True
    columns = {name: view.column(name, inline=False) for name in (*TAG_KEYS, TAXONOMIES)}
    dialect = view.settings.dialect
    has_all = Filters(tags=tags).tag_test()

    @cache
    def of_note(doc_id: int) -> list[str]:
        stated = {name: json.loads(column[doc_id]) for name, column in columns.items() if doc_id in column}
        return list(map(tag_name, stated_tags(Frontmatter(properties=stated), dialect)))

    return lambda task: has_all([*task.tags.splitlines(), *of_note(task.source)], dialect)


@tool(limit=(100, 500), finds=("tasks",), joining="rows")
def get_tasks(
    vault: Reader,
    filters: Filters,
    filter: Annotated[State | None, Field(description="Default: all, or open with a *_before")] = None,
    due_before: Annotated[str, Field(description="Due earlier than this day: ISO date, today, or 7d ahead")] = "",
    scheduled_before: str = "",
    done_since: Annotated[str, Field(description="By the day on which it was done")] = "",
) -> Tasks:
    """List tasks with their dates; with `due_before`, earliest first. `tags`: on the line or in frontmatter."""
    with vault.copying() as whole:
        view = whole.where(replace(filters, tags=())).in_use
        copy = view.tasks
        is_tagged = _tag_test(view, filters.tags)
        vault.depends_on(Needs(Part.TASKS, filters, set_aside=False))
    has_deadline = (due_before or scheduled_before) and not done_since
    state = filter or ("open" if has_deadline else "all")
    tasks = [task for task in _in_state(copy, state) if is_tagged(task)]
    if done_since:
        tasks = _done_since(vault, tasks, done_since)
    bounds = {name: text for name, text in (("due", due_before), ("scheduled", scheduled_before)) if text}
    for name, text in bounds.items():
        day = read_moment(f"{name}_before", text, vault.now, ahead=True).date().isoformat()
        tasks = [task for task in tasks if "" < getattr(task, name) < day]

    def order(task: StoredTask) -> SortKey:
        days = " ".join(getattr(task, name) for name in bounds)
        return (0, days) if bounds else in_path_order(copy.path_of(task))

    if bounds:
        tasks.sort(key=order)
    rows = Rows(tasks, partial(task_row, copy), identity=partial(task_key, copy), order=order)
    return {"tasks": rows, "total": len(tasks)}


def _done_since(vault: Reader, tasks: list[StoredTask], since: str) -> list[StoredTask]:
    day = read_bound("done_since", since, vault.now).isoformat()
    done = [task for task in tasks if task.done and task.status != "-"]
    if undated := sum(not task.done_on for task in done):
        vault.warn(f'Done tasks that state no day of completion are left out: {undated}. See filter: "done".')
    return [task for task in done if task.done_on >= day]


@tool(limit=(10, 50), needs_model=True, finds=("tasks",), joining="rows")
def find_similar_tasks(vault: Reader, query: QueryText, filter: State = "open", scope: Folders = ()) -> Tasks:
    """Find tasks by meaning, as before adding one that may be there already."""
    with vault.copying():
        model = vault.vectors().model
    vector = model.embed_query(query) if query.strip() else None
    with vault.copying() as view:
        vectors = vault.vectors(model)
        copy = view.where(Filters(scope)).in_use.tasks
        vault.depends_on(Needs(Part.TASKS, Filters(scope), set_aside=False))
        cosines = {} if vector is None else vectors.task_cosines(vector)
    tasks = [task for task in _in_state(copy, filter) if task.text]
    nearest = nearest_tasks(model, tasks, cosines) if cosines else ()

    def row(match: tuple[StoredTask, float]) -> Task:
        task, similarity = match
        return {**task_row(copy, task), "similarity": round(similarity, 3)}

    def most_similar_first(match: tuple[StoredTask, float]) -> SortKey:
        return -match[1], ""

    return {"tasks": Rows(nearest, row, identity=lambda match: task_key(copy, match[0]), order=most_similar_first)}
