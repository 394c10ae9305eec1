"""The replies of the tools that follow links."""

from typing import NotRequired, TypedDict

from brain.base.errors import Json
from brain.base.replies.common import DatedNote, Task


class Backlink(TypedDict):
    path: str
    line: int
    context: str
    embed: bool


class OutgoingLink(TypedDict):
    target: str
    path: str | None
    """It is None if the link is broken."""
    line: int


class NearbyNote(TypedDict):
    path: str
    distance: int


class Backlinks(TypedDict):
    path: str
    total_backlinks: int
    backlinks: list[Backlink]
    outgoing: list[OutgoingLink]
    nearby: NotRequired[list[NearbyNote]]
    total_nearby: NotRequired[int]


class BrokenLink(TypedDict):
    path: str
    line: int
    target: str
    reason: str
    suggestion: NotRequired[str]


class BrokenLinks(TypedDict):
    links: list[BrokenLink]
    total: int


class Orphan(TypedDict):
    path: str
    title: str
    isolation: float | None
    nearest: NotRequired[str | None]


class Orphans(TypedDict):
    notes: list[Orphan]
    total: int


class Mention(DatedNote):
    linked: bool
    line: int
    context: str


class Subject(TypedDict):
    """A subject with a note of its own has a title and a summary. One without has candidates."""

    note: str | None
    title: NotRequired[str]
    summary: NotRequired[str]
    aliases: list[str]
    properties: Json
    candidates: NotRequired[list[str]]


class Profile(Subject):
    total_mentions: int
    mentions: list[Mention]
    open_tasks: list[Task]
