"""The replies of the owner's calls that serve the console."""

from typing import NotRequired, TypedDict


class VaultVersion(TypedDict):
    version: str


class FinishedWord(TypedDict):
    word: str
    sure: bool


class Outline(TypedDict):
    """Each name comes with the number of notes in and below it."""

    folders: list[tuple[str, int]]
    tags: list[tuple[str, int]]


class BrowsedFile(TypedDict):
    path: str
    title: str
    date: NotRequired[str]
    mtime: NotRequired[int]


class Browsed(TypedDict):
    hits: list[BrowsedFile]
    total: int
    notes: int
    """So many of the `total` are notes."""


class WholeFile(TypedDict):
    """Only a note or a document has the keys that are not required."""

    path: str
    title: str
    mtime: int
    problem: str
    revision: NotRequired[str]
    dialect: NotRequired[tuple[str, str]]
    flowing: NotRequired[bool]
    text: NotRequired[str]
    warnings: NotRequired[list[str]]


class VaultDialect(TypedDict):
    dialect: tuple[str, str]
    """It is packed as the index stores it."""


class LinkTargets(TypedDict):
    files: list[tuple[str, int] | None]
    """Each link's path and mtime, or None if it is broken."""


class Image(TypedDict):
    data: str
    mimeType: str


class Previews(TypedDict):
    previews: list[str]


class BestFit(TypedDict):
    place: int | None


class MarkedLine(TypedDict):
    line: int
    parts: list[str]
    """Every second part is a match."""
    page: NotRequired[int]


class FileLines(TypedDict):
    path: str
    title: str
    date: NotRequired[str]
    lines: list[MarkedLine]
    lines_total: int


class FoundLines(TypedDict):
    hits: list[FileLines]
    total: int
    notes: int
    """So many of the `total` are notes."""
    unread: int
    behind: str | None
    """Why the answer may be partial."""
    warnings: NotRequired[list[str]]


class NamedFiles(TypedDict):
    paths: list[str]
