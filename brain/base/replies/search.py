"""The replies of the tools that search, and of `context_for_query`."""

from typing import Generic, NotRequired, TypedDict, TypeVar

from brain.base.replies.common import LineRange

TOKEN_BYTES = 4
"""A context's `budget_tokens` counts so many bytes of its text as one token."""
WHOLE_NOTES_TOKENS = 2000
"""This is the budget of a context with no query, if the caller gives none."""


class MatchingLine(TypedDict):
    line: int
    text: str


class Found(TypedDict):
    path: str
    date: NotRequired[str]


class PathHit(Found):
    """With `detail: paths`, it stands for a hit. It has a date only in a search that is sorted by date."""

    count: NotRequired[int]
    """How many lines match, in the modes `exact` and `regex`."""


class Hit(Found, LineRange):
    title: str
    score: float
    similarity: float | None
    matched: str
    snippet: str
    heading: str
    via: NotRequired[str]
    page: NotRequired[int]
    place: NotRequired[str]
    """The slide, the cell or the time of the match."""
    header: NotRequired[str]
    """The header of the document's table that has the match, unless the snippet shows it."""
    format: NotRequired[str]
    """The suffix of a file that is no note."""
    origin: NotRequired[str]
    lines: NotRequired[list[MatchingLine]]
    """Only the modes `exact` and `regex` give them."""
    lines_total: NotRequired[int]


class Address(TypedDict):
    """How ChatGPT's connectors name a note."""

    id: str
    url: str


class ResearchHit(Hit, Address):
    pass


class Period(TypedDict):
    since: str
    until: str


_OtherPeriod = TypedDict("_OtherPeriod", {"or": Period}, total=False)


class Understood(_OtherPeriod, total=False):
    """What was read out of a query: a time, a recency intent, and the operators `tag:`, `path:` and `file:`."""

    since: str
    until: str
    prefer: str
    tags: list[str]
    path: list[str]
    file: list[str]


class AboutQuery(TypedDict, total=False):
    corrected: dict[str, str]
    understood: Understood
    absent: list[str]
    """The words that no readable note holds."""


AnyHit = TypeVar("AnyHit", bound=Found)


class Results(AboutQuery, Generic[AnyHit]):
    results: list[AnyHit]
    total: NotRequired[int]
    """Only a search that is not ranked gives it."""
    attachments: NotRequired[list[str]]
    """The files other than notes that an exact search matches."""
    attachments_total: NotRequired[int]
    unread: NotRequired[int]
    """How many files an exact search could not look through, as brain lacks some or all of their text."""


class FileMatches(TypedDict):
    path: str
    lines: list[tuple[int, str]]
    """Each is a line's number and its text."""


class Matches(TypedDict):
    files: list[FileMatches]
    total: int
    unread: int
    warnings: NotRequired[list[str]]


class Metadata(TypedDict):
    path: str


class Fetched(Address):
    title: str
    metadata: Metadata
    text: str


class Source(LineRange):
    path: str
    heading: str
    date: NotRequired[str]
    page: NotRequired[int]
    place: NotRequired[str]
    format: NotRequired[str]
    parts: NotRequired[list[list[int]]]
    """Each is a first and a last line."""
    also_in: NotRequired[list[str]]
    also_in_total: NotRequired[int]
    via: NotRequired[str]


class Context(AboutQuery):
    text: str
    sources: list[Source]
    truncated: bool
    left_out: NotRequired[int]
    weak: NotRequired[bool]
    total: NotRequired[int]
    """Only a call with no query gives it."""
