"""Parts that the replies of several features share."""

from typing import NotRequired, TypedDict


class Problem(TypedDict):
    path: str
    reason: str


class LineRange(TypedDict):
    """Lines are counted from 1, and both ends are included."""

    line_start: int
    line_end: int


class DatedNote(TypedDict):
    path: str
    title: str
    date: str
    dated_by: NotRequired[str]
    """It is `mtime` if the note states no date of its own."""


class Task(TypedDict):
    path: str
    line: int
    text: str
    status: str
    done: bool
    due: str | None
    scheduled: NotRequired[str]
    start: NotRequired[str]
    done_on: NotRequired[str]
    priority: NotRequired[str]
    recurs: NotRequired[str]
    tags: NotRequired[list[str]]
    similarity: NotRequired[float]
    """Only `find_similar_tasks` gives it."""


class Tasks(TypedDict):
    tasks: list[Task]
    total: NotRequired[int]
    """Only `get_tasks` gives it."""


class Nothing(TypedDict):
    """The reply of a call that only waits."""
