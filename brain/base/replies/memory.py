"""The replies of the briefing, of the list of changes, and of an import of chats."""

from typing import NotRequired, TypedDict


class BriefedNote(TypedDict):
    path: str


class Briefing(TypedDict):
    text: str
    sources: list[BriefedNote]
    truncated: bool


class ListedChange(TypedDict):
    change_id: str
    at: str
    tool: str
    caller: str
    paths: list[str]
    paths_total: NotRequired[int]
    undone: bool


class Changes(TypedDict):
    changes: list[ListedChange]
    diff: NotRequired[str]
    diff_left_out: NotRequired[int]
    """How many files have a change that `diff` does not show in full."""


class Imported(TypedDict):
    """The numbers count conversations."""

    created: int
    updated: int
    unchanged: int
    skipped: int
    change_id: str | None
    dry_run: NotRequired[bool]
    warnings: NotRequired[list[str]]
