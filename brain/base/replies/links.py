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


class Fix(TypedDict):
    """The arguments of an `edit_note`."""

    path: str
    line: int
    old_text: str
    new_text: str
    replace_all: NotRequired[bool]


class UnlinkedMention(TypedDict):
    path: str
    line: int
    text: str
    fix: NotRequired[Fix]


class Backlinks(TypedDict):
    path: str
    total_backlinks: int
    backlinks: list[Backlink]
    outgoing: list[OutgoingLink]
    unlinked: NotRequired[list[UnlinkedMention]]
    nearby: NotRequired[list[NearbyNote]]
    total_nearby: NotRequired[int]


class BrokenLink(TypedDict):
    path: str
    line: int
    target: str
    reason: str
    suggestion: NotRequired[str]
    fix: NotRequired[Fix]


class MissingTarget(TypedDict):
    target: str
    count: int


class BrokenLinks(TypedDict):
    """It has `targets` in place of `links` if those are grouped. `total` counts the links."""

    links: NotRequired[list[BrokenLink]]
    targets: NotRequired[list[MissingTarget]]
    total: int


class DuplicateGroup(TypedDict):
    paths: list[str]
    paths_total: NotRequired[int]
    shared: float


class Duplicates(TypedDict):
    duplicates: list[DuplicateGroup]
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
