"""The replies of the tools that list and count what a vault holds."""

from typing import NotRequired, TypedDict

from brain.base.errors import Json
from brain.base.replies.common import DatedNote, Problem


class ListedNote(DatedNote):
    mtime: int
    group: NotRequired[object]
    """The value by which a base's view groups it."""
    properties: NotRequired[Json]


class FailedExpression(TypedDict):
    expression: str
    reason: str
    files: int
    path: str


class Listing(TypedDict):
    """`list_notes` gives folders and notes, or the counts of a property, or a view of a base with its notes."""

    total: int
    folders: NotRequired[list[str]]
    notes: NotRequired[list[ListedNote]]

    counts: NotRequired[dict[str, int]]
    without: NotRequired[int]

    view: NotRequired[str]
    views: NotRequired[list[str]]
    labels: NotRequired[Json]
    summaries: NotRequired[Json]
    summary_names: NotRequired[Json]
    """What each summary is, such as Average."""
    failures: NotRequired[list[FailedExpression]]


class Tags(TypedDict):
    tags: dict[str, int]


class Now(TypedDict):
    iso: str
    unix_ms: int
    timezone: str | None
    human: str


class VaultStatus(TypedDict):
    notes: int
    pending: int
    model: str
    contexts: list[str]
    mode: str
    pack: str
    problems: list[Problem]
    today: str
    daily_note: str | None
    templates: list[str]
    templates_total: NotRequired[int]
