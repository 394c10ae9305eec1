"""The checkboxes in notes: by state and due date, or by meaning."""

import json
from dataclasses import replace
from functools import cache
from operator import attrgetter
from typing import Annotated, Literal

from pydantic import Field

from brain.base.errors import Json
from brain.features.listing.rows import task_row
from brain.features.search.results import task_key
from brain.framework.arguments import Folders, QueryText, read_moment
from brain.framework.receivers.reader import Reader
from brain.framework.registry import tool
from indexer.filters import Filters
from indexer.notes.frontmatter import Frontmatter
from indexer.notes.parse import stated_tags, tag_name
from indexer.queries.gaps import Needs, Part
from indexer.ranking.related.tasks import nearest_tasks
from indexer.records import StoredTask
from indexer.view.view import View

State = Literal["open", "done", "all"]


def _tasks(view: View, state: State) -> list[StoredTask]:
    return view.tasks if state == "all" else [task for task in view.tasks if task.done == (state == "done")]


def _tagged(view: View, tasks: list[StoredTask], tags: tuple[str, ...]) -> list[StoredTask]:
    if not tags:
        return tasks
    columns = {name: view.column(name, inline=False) for name in ("tags", "tag")}

    @cache
    def of_note(number: int) -> list[str]:
        stated = {name: json.loads(column[number]) for name, column in columns.items() if number in column}
        return list(map(tag_name, stated_tags(Frontmatter(properties=stated), view.settings.dialect)))

    has_all, dialect = Filters(tags=tags).tag_test(), view.settings.dialect
    return [task for task in tasks if has_all([*task.tags.splitlines(), *of_note(task.source)], dialect)]


@tool(limit=(100, 500))
def get_tasks(
    vault: Reader,
    filters: Filters,
    filter: Annotated[State | None, Field(description="Default: all, or open with a *_before")] = None,
    due_before: Annotated[str, Field(description="Due earlier than this day: ISO date, today, or 7d ahead")] = "",
    scheduled_before: str = "",
) -> Json:
    """List tasks with their dates; with `due_before`, earliest first. `tags`: on the line or in frontmatter."""
    view = vault.view.where(replace(filters, tags=())).in_use
    vault.depends_on(Needs(Part.TASKS, filters, set_aside=False))
    state = filter or ("open" if due_before or scheduled_before else "all")
    tasks = _tagged(view, _tasks(view, state), filters.tags)
    for name, text in (("scheduled", scheduled_before), ("due", due_before)):
        if text:
            day = read_moment(f"{name}_before", text, vault.now, ahead=True).date().isoformat()
            tasks = sorted((task for task in tasks if "" < getattr(task, name) < day), key=attrgetter(name))
    if not tasks:
        vault.found_nothing()
    rows = vault.page.take("tasks", tasks, lambda task: task_row(view, task), lambda task: task_key(view, task))
    return {"tasks": rows, "total": len(tasks)}


@tool(limit=(10, 50), needs_model=True)
def find_similar_tasks(vault: Reader, query: QueryText, filter: State = "open", scope: Folders = ()) -> Json:
    """Find tasks by meaning, as before adding one that may be there already."""
    model = vault.vectors().model
    vault.release()
    vector = model.embed_query(query) if query.strip() else None
    vectors, view = vault.vectors(model), vault.view.where(Filters(scope)).in_use
    vault.depends_on(Needs(Part.TASKS, Filters(scope), set_aside=False))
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
