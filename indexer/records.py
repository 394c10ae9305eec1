"""What the index knows of one file."""

from __future__ import annotations

import json
from array import array
from bisect import bisect_right
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property, lru_cache
from typing import NamedTuple

from indexer.base.files import Stamp
from indexer.base.problems import ProblemKind
from indexer.formats.table import NOTE, SOURCE, Format, format_of
from indexer.notes.date_order import Order
from indexer.notes.dated_parts import DatedPart
from indexer.notes.dialect import PLAIN, Dialect
from indexer.notes.fingerprint import attachment_fingerprint
from indexer.notes.frontmatter import Properties
from indexer.notes.layout import Layout
from indexer.notes.lines import Span, blank, with_newlines
from indexer.notes.links import Style
from indexer.notes.names import fold, name_of
from indexer.notes.parse import HIDDEN, Note
from indexer.notes.passages import passage_starts
from indexer.notes.periods import Period
from indexer.text.boilerplate import Boilerplate
from indexer.text.language import Language
from indexer.text.recurring import is_only_a_date

Moment = tuple[date, str]
FACETS = ("id", "order", "createdat", "title")
"""The properties that name and order pages. Others are fetched from the catalogue."""
_FACET_CHARS = 200
_FEW_CHUNKS = 20
_FEW_BYTES = 20_000
# Not every system turns a time outside these into a date.
_EARLIEST_SECONDS = 86_400
_LATEST_SECONDS = 32_000_000_000
_OFTEN_EQUAL = ("kind", "tags", "stated_day")
"""Many entries have the same value in these fields."""


@lru_cache(8192)
def _shared(value: Hashable) -> Hashable:
    """Return an equal value that was met before, so that memory holds it once."""
    return value


@dataclass(frozen=True, slots=True)
class Entry:
    """A note or an attachment. Entries stay in memory, so they hold no more than filters and lists need."""

    id: int
    path: str
    kind: str
    """The kind that the file's format names."""
    stamp: Stamp
    title: str
    revision: str = ""
    aliases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    facets: str = ""
    """The first value of each property in FACETS, folded: see `facet`."""
    stated_day: int = 0
    """The ordinal of the date that the note states, or 0 if it states none."""
    stated_length: int = 1
    """The note is of so many days from then on: 7 for a weekly note."""
    time_of_day: str = ""
    """The time that the note states on its day, as HH:MM, or "" if it states none."""
    dated_parts: tuple[DatedPart, ...] = ()
    numeric_date: str = ""
    """See `Dating.numeric_date`."""
    date_order: Order | None = None
    """The order in which that was read, if the notes beside it had to tell it."""
    dialect: Dialect = PLAIN
    language: int = Language.UNKNOWN
    origin: str = ""
    """Where an attachment's text came from."""
    awaits_text: bool = False
    problem: str = ""
    problem_kinds: ProblemKind = ProblemKind.HARMLESS
    text_fingerprint: str = ""
    chunk_keys: bytes = b""
    task_keys: bytes = b""
    referable_blocks: tuple[str, ...] = ()
    """See `Note.referable_blocks`."""
    nearly_linked: tuple[str, ...] = ()
    """The folded names of the attachments that the note names like a link, where the parser reads none."""
    is_unfilled: bool = False
    """Whether the note is nothing but its template. It is then like no other."""
    has_listed_suffix: bool = False
    """Whether it is read as text because the owner has listed its suffix."""

    def __post_init__(self) -> None:
        for name in _OFTEN_EQUAL:
            object.__setattr__(self, name, _shared(getattr(self, name)))

    @property
    def is_note(self) -> bool:
        return self.kind == NOTE.kind

    @property
    def format(self) -> Format:
        return SOURCE if self.has_listed_suffix else format_of(self.path)

    @property
    def has_document_text(self) -> bool:
        """Whether what the index has of the file, or will have, is only for those who may read documents."""
        return not self.is_note and self.format.is_document and self.origin != "agent"

    def unread(self) -> Entry:
        """Return what is known of the file without opening it."""
        bare = Entry(self.id, self.path, self.kind, self.stamp, name_of(self.path), dialect=self.dialect)
        return replace(bare, date_order=self.date_order, has_listed_suffix=self.has_listed_suffix)

    @property
    def fingerprint(self) -> str:
        """The file is known by this when it turns up in another folder."""
        return self.text_fingerprint or attachment_fingerprint(self.path, self.stamp.size)

    @property
    def link_names(self) -> tuple[str, ...]:
        """A link may call the file by these besides its path: in Logseq, its title, aliases and blocks' ids."""
        return link_names_of(self, self.dialect)

    @property
    def has_text(self) -> bool:
        return bool(self.chunk_keys)

    @property
    def is_named_by_date(self) -> bool:
        return bool(self.stated_day) and is_only_a_date(self.title)

    @property
    def chunks(self) -> int:
        return len(self.chunk_keys) // 8

    @property
    def is_short(self) -> bool:
        """Whether the file's text is small enough to be kept in memory, or to be read in case it is needed."""
        return self.chunks <= _FEW_CHUNKS and self.stamp.size <= _FEW_BYTES

    def first_value(self, name: str) -> str:
        """Return the folded first value of a property in FACETS, or "" if there is none."""
        return self.facets.partition(f"\n{name}\t")[2].partition("\n")[0]

    @property
    def mtime(self) -> int:
        return self.stamp.mtime_ns // 1_000_000

    @property
    def date(self) -> date:
        """The date that a property, the name or the folders state, else the day of the last change."""
        if self.stated_day:
            return date.fromordinal(self.stated_day)
        return date.fromtimestamp(min(max(self.mtime / 1000, _EARLIEST_SECONDS), _LATEST_SECONDS))

    @property
    def period(self) -> Period:
        """The days that the file is of, from its date on."""
        first = self.date
        return Period(first, first + timedelta(self.stated_length - 1))

    def period_at(self, offset: int, end: int = 0) -> Period | None:
        """Return the stated days of the text at an offset: a heading's if it holds up to `end`, else the note's."""
        after = bisect_right(self.dated_parts, offset, key=lambda part: part.start)
        runs_on = after < len(self.dated_parts) and self.dated_parts[after].start < end
        if after and not runs_on and (period := self.dated_parts[after - 1].period):
            return period
        return self.period if self.stated_day else None

    def moment_at(self, offset: int) -> Moment | None:
        """Return when the text at an offset says that it was written: its first day, and any time of day."""
        period = self.period_at(offset)
        if period is None:
            return None
        return period.since, self.time_of_day if period == self.period else ""

    @property
    def own_moment(self) -> Moment | None:
        """When the note as a whole says that it was written."""
        return (self.date, self.time_of_day) if self.stated_day else None

    @property
    def latest_moment(self) -> Moment | None:
        """The latest moment of any part of the note."""
        moments = [(part.period.since, "") for part in self.dated_parts if part.period]
        return max(filter(None, [*moments, self.own_moment]), default=None)


def by_path(entry: Entry) -> tuple[str, str]:
    """Return the key that sorts files by path, whatever their letter case."""
    return fold(entry.path), entry.path


def link_names_of(page: Entry | Note, dialect: Dialect) -> tuple[str, ...]:
    """Return `Entry.link_names`, also for a note that is not indexed yet."""
    return (page.title, *page.aliases, *page.referable_blocks) if dialect.links_by_title else ()


class StoredLink(NamedTuple):
    source: int
    target: str
    style: Style
    embed: bool
    line: int
    start: int
    """The offset in the document's text. It is -1 in a canvas, whose text is not its file."""
    part: str = ""
    label: str = ""
    """The label is simplified, for matching. It is empty if the link shows only its target."""


class StoredTask(NamedTuple):
    source: int
    number: int
    """The task's place among the note's tasks, and so among their vectors."""
    line: int
    text: str
    status: str
    due: str
    """An ISO date, or "", like the next three."""
    scheduled: str = ""
    start: str = ""
    done_on: str = ""
    priority: str = ""
    tags: str = ""
    """The tags on the task's lines, each followed by a line end."""
    is_finished: bool = False
    """Whether the vault's app counts its status as done or given up. SQLite gives this back as a number."""
    recurs: str = ""

    @property
    def done(self) -> bool:
        return bool(self.is_finished)


class StoredProperty(NamedTuple):
    source: int
    key: str
    """The property's name, folded."""
    name: str
    packed: str
    """The value as JSON."""
    inline: bool


@dataclass(frozen=True)
class Document:
    """A file's text with its layout, fetched when a passage is wanted."""

    text: str = ""
    simple: str = ""
    """The prose at the same offsets, simplified for finding words in it."""
    packed_spans: bytes = b""
    packed_headings: str = "[]"
    packed_properties: str = "{}"
    packed_pages: str = "[]"
    packed_layout: str = ""
    packed_boilerplate: str = ""

    @cached_property
    def spans(self) -> list[Span]:
        """Where each chunk lies."""
        offsets = array("i", self.packed_spans)
        return list(zip(offsets[::2], offsets[1::2], strict=True))

    @cached_property
    def headings(self) -> list[tuple[int, int, str]]:
        """Each heading's offset, level and text."""
        return json.loads(self.packed_headings)  # type: ignore[no-any-return]

    @property
    def properties(self) -> Properties:
        return json.loads(self.packed_properties)  # type: ignore[no-any-return]

    @cached_property
    def pages(self) -> tuple[int, ...]:
        """Where each page starts. Empty if the file has no pages."""
        return tuple(json.loads(self.packed_pages))

    @cached_property
    def layout(self) -> Layout:
        return Layout.unpacked(self.packed_layout)

    @cached_property
    def boilerplate(self) -> Boilerplate:
        return Boilerplate.unpacked(self.packed_boilerplate)

    @cached_property
    def passage_starts(self) -> list[int]:
        """Where each passage starts. None crosses a heading, a prompt, or the edge of a chunk, page or boilerplate."""
        edges = [start for start, _ in self.spans]
        edges += [heading[0] for heading in self.headings]
        edges += [edge for run in self.boilerplate.runs for edge in run]
        edges += [start for start, end in self.boilerplate.prompts if self.text.startswith(("\r", "\n"), end)]
        return passage_starts(self.simple, [*edges, *self.pages])

    @property
    def written(self) -> str:
        """This is `simple` without the boilerplate, at the same offsets."""
        return blank(self.simple, self.boilerplate.spans, HIDDEN)

    def heading_at(self, offset: int) -> str:
        above = bisect_right(self.headings, offset, key=lambda heading: heading[0])
        return self.headings[above - 1][2] if above else ""

    def page_at(self, offset: int) -> int:
        """Return the page, counted from 1, or 0 if the file has no pages."""
        return bisect_right(self.pages, offset)

    def pages_around(self, span: Span, within: Span) -> Span:
        """Return as much of `within` as is on the span's own pages."""
        if not self.pages:
            return within
        edges = [*self.pages, len(self.text)]
        first = self.page_at(span[0])
        last = self.page_at(max(span[0], span[1] - 1))
        return max(edges[first - 1], within[0]), min(edges[last], within[1])

    def lines(self, span: Span) -> tuple[int, int]:
        text = with_newlines(self.text)
        first = text.count("\n", 0, span[0]) + 1
        return first, first + text.count("\n", span[0], max(span[0], span[1] - 1))


class Fields(NamedTuple):
    """The text to find a file by, in parts that weigh differently."""

    names: list[str]
    headings: str
    body: str
    boilerplate: str = ""
    """This is in the body too."""


FieldTexts = dict[str, str]
"""`Fields` as the word index takes them, by the names of its own fields."""


@dataclass(frozen=True, slots=True)
class Record:
    """All that is stored for one file. Without a document, only its entry changes."""

    entry: Entry
    document: Document | None = None
    fields: Fields | FieldTexts | None = None
    links: list[StoredLink] = field(default_factory=list)
    tasks: list[StoredTask] = field(default_factory=list)
    properties: list[StoredProperty] = field(default_factory=list)
    note: Note | None = None
    """This is not stored. It spares a second parse once the note's boilerplate is known."""
    line_keys: bytes = b""
    """The keys by which the lines of a template are found among the notes of a folder."""
    recurring_keys: bytes = b""
    """Those of them that were taken for a template's."""


def facet(key: str, value: str) -> str:
    """Return a property's value as an entry holds it."""
    return f"\n{fold(key).strip()}\t{' '.join(fold(value[:_FACET_CHARS]).split())}\n"
