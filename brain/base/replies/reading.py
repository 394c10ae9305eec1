"""The replies of the tools and resources that read a note, compare two, or tell of topics."""

from typing import NotRequired, TypedDict

from brain.base.errors import Json
from brain.base.replies.common import LineRange


class AboutNote(TypedDict):
    path: str
    title: str
    mtime: int
    properties: Json
    format: NotRequired[str]
    """The suffix of a file that is no note."""
    origin: NotRequired[str]


class Excerpt(AboutNote, LineRange):
    revision: NotRequired[str]
    """Only a note has one, as no other file can be written."""
    total_lines: int


class NoteText(Excerpt):
    content: str
    header: NotRequired[str]
    """The header of the document's table in whose rows the content starts."""
    continues: NotRequired[bool]
    """Among several notes, it says that the next row goes on with this one."""


class OutlineHeading(TypedDict):
    text: str
    level: int
    line: int


class NoteOutline(Excerpt):
    headings: list[OutlineHeading]
    headings_total: NotRequired[int]
    """Among several notes, a long outline is cut short."""


class UnreadNote(TypedDict):
    path: str
    error: Json


class NoteTexts(TypedDict):
    notes: list[NoteText | NoteOutline | UnreadNote]


class Comparison(TypedDict):
    a: str
    b: str
    similarity: float | None
    shared_headings: list[str]
    diff: str | None


class Tree(TypedDict):
    folders: list[str]
    notes: list[str]


class Content(TypedDict):
    content: str


class Completions(TypedDict):
    paths: list[str]
    total: int


class NoteTopic(LineRange):
    heading: str
    representative: str


class NoteTopics(TypedDict):
    path: str
    threshold: float
    topics: list[NoteTopic]


class DigestTopic(TypedDict):
    label: str
    notes: int
    tags: list[str]
    paths: list[str]
    representative: str
    continued: NotRequired[bool]


class Digest(TypedDict):
    topics: list[DigestTopic]
    total_notes: int
