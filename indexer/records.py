"""What the index knows of one file, and how that is worked out from its text."""

from __future__ import annotations

import json
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple

from indexer.attachments.mentioned import mentioned_attachments
from indexer.attachments.near_links import nearly_linked
from indexer.base.files import Stamp
from indexer.base.problems import ProblemKind
from indexer.formats.documents.outline import outlined
from indexer.formats.table import NOTE, SOURCE, Format, format_of
from indexer.notes.anchors import Anchors
from indexer.notes.chunk import Chunk, chunk, key_of, readable
from indexer.notes.date_order import Order
from indexer.notes.dated_parts import DatedPart, dated_parts
from indexer.notes.dialect import PLAIN, Dialect
from indexer.notes.fingerprint import attachment_fingerprint, fingerprint_of
from indexer.notes.frontmatter import Properties, texts
from indexer.notes.layout import Layout
from indexer.notes.lines import Lines, Span, blank, with_newlines
from indexer.notes.links import Link, Style
from indexer.notes.names import fold, folder_of, name_of
from indexer.notes.packed_values import pack
from indexer.notes.parse import HIDDEN, Note, parse, plain
from indexer.notes.periods import Period
from indexer.notes.time_of_day import time_of_day
from indexer.text.boilerplate import Boilerplate, without_boilerplate
from indexer.text.language import Language, language_of
from indexer.text.recurring import is_only_a_date
from indexer.text.words import simplify, simplify_in_place

Moment = tuple[date, str]
_FACETS = ("id", "order", "createdat", "title")
"""The properties that name and order pages. Others are fetched from the catalogue."""
_FACET_CHARS = _LABEL_CHARS = 200
_TASK_CHARS = 1000
# Not every system turns a time outside these into a date.
_EARLIEST_SECONDS = 86_400
_LATEST_SECONDS = 32_000_000_000
_USUAL_KEYS = frozenset({"title", "alias", "aliases", "tag", "tags", "date", "created", "modified", "updated", "id"})
"""Names of properties that say nothing of the note. Others, such as "birthday", are words to find it by."""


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
    """The first value of each property in _FACETS, folded: see `facet`."""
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

    def first_value(self, name: str) -> str:
        """Return the folded first value of a property in _FACETS, or "" if there is none."""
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


def as_note(entry: Entry, text: str) -> Note:
    """A note is parsed. Of an attachment's text, only the headings, tables and code are looked for."""
    if entry.is_note:
        return parse(entry.path, text, entry.dialect, entry.date_order)
    return outlined(entry.path, text, entry.format)


def as_embedded(entry: Entry, document: Document) -> Note:
    """Return the note from which a file's chunks are cut."""
    return without_boilerplate(as_note(entry, document.text), document.boilerplate)


def with_chunks(record: Record, document: Document, chunks: list[Chunk]) -> Record:
    """Return the record with that document, cut into those chunks."""
    keys = array("q", [key_of(piece.text) for piece in chunks])
    spans = array("i", [offset for piece in chunks for offset in (piece.start, piece.end)])
    entry = replace(record.entry, chunk_keys=keys.tobytes())
    return replace(record, entry=entry, document=replace(document, packed_spans=spans.tobytes()))


def task_texts(note: Note) -> list[str]:
    """Return the text that is embedded for each task."""
    return [readable(task.text[:_TASK_CHARS]) or "task" for task in note.tasks]


def fields_of(note: Note, boilerplate: Sequence[Span] = ()) -> Fields:
    names = list(dict.fromkeys([name_of(note.path), note.title, *note.aliases]))
    headings = [heading.text for heading in note.headings if heading.text != note.title]
    opening = note.prose[note.frontmatter.body_start : note.frontmatter.body_start + 400]
    unsaid = [name for name in names if name not in opening]
    stated = note.frontmatter.properties.items()
    keys = [key for key, value in stated if texts(value) and fold(key).strip() not in _USUAL_KEYS]
    # Properties that were skipped are still words to find the note by.
    values = [note.text[slice(*note.frontmatter.span)]] if note.frontmatter.problem else []
    values += texts(note.frontmatter.properties)
    return Fields(
        names,
        "\n".join([folder_of(note.path), *note.tags, *headings]),
        "\n".join([*unsaid, *keys, *values, note.prose.replace(HIDDEN, " ")]),
        "\n".join(note.prose[start:end] for start, end in boilerplate).replace(HIDDEN, " "),
    )


def describe(entry: Entry, text: str, pages: tuple[int, ...] = ()) -> Record:
    """Complete an entry that so far knows only its path, kind, stamp and revision."""
    note = as_note(entry, text)
    properties = note.frontmatter.properties
    simple = simplify_in_place(note.prose)
    implied_links = [*note.implied_links, *mentioned_attachments(note)]
    lines = Lines(text if note.links or note.own_links or implied_links or note.tasks else "")
    entry = replace(
        entry,
        title=note.title,
        aliases=tuple(note.aliases),
        tags=tuple(note.tags),
        referable_blocks=tuple(note.referable_blocks),
        nearly_linked=nearly_linked(text, [*note.links, *implied_links]) if entry.is_note else (),
        facets="".join(
            facet(key, text)
            for key, value in properties.items()
            if fold(key).strip() in _FACETS
            for text in texts(value)[:1]
        ),
        stated_day=note.date.toordinal() if note.date else 0,
        stated_length=note.period.days if note.period else 1,
        time_of_day=time_of_day(note),
        dated_parts=dated_parts(note),
        numeric_date=note.numeric_date,
        language=int(language_of(simple[note.frontmatter.body_start :])),
        problem=entry.problem or note.problem,
        problem_kinds=entry.problem_kinds | note.problem_kinds,
        text_fingerprint=fingerprint_of(text) if entry.is_note else "",
        task_keys=array("q", map(key_of, task_texts(note))).tobytes(),
    )
    document = Document(
        text,
        simple,
        packed_headings=json.dumps([(heading.start, heading.level, plain(heading.text)) for heading in note.headings]),
        packed_properties=json.dumps(properties),
        packed_pages=json.dumps(pages),
        packed_layout=note.layout.packed(),
    )
    links = [_stored(entry, link, lines) for link in (*note.links, *implied_links, *_broken_own_links(note))]
    record = Record(entry, None, fields_of(note), links, _tasks(entry, note, lines), _properties(entry, note), note)
    return with_chunks(record, document, chunk(note))


def _properties(entry: Entry, note: Note) -> list[StoredProperty]:
    """A property in the frontmatter wins over an inline field of its name."""
    stated = note.frontmatter.properties
    taken = {fold(name).strip() for name in stated}
    inline = {name: value for name, value in note.inline_fields.items() if fold(name) not in taken}
    rows = {}
    for name, value in (stated | inline).items():
        key = fold(name).strip()
        rows[key] = StoredProperty(entry.id, key, name, pack(value), inline=name in inline)
    return list(rows.values())


def _stored(entry: Entry, link: Link, lines: Lines) -> StoredLink:
    start = link.span[0]
    label = "" if link.embed else simplify(link.label[:_LABEL_CHARS])
    return StoredLink(entry.id, link.target, link.style, link.embed, lines.at(start), start, link.part, label)


def _broken_own_links(note: Note) -> list[Link]:
    """No other file can mend or break a note's links to itself, so only the broken ones are stored."""
    anchors = Anchors.of(note) if note.own_links else None
    return [link for link in note.own_links if anchors and anchors.lacks(link.part)]


def _tasks(entry: Entry, note: Note, lines: Lines) -> list[StoredTask]:
    return [
        StoredTask(
            source=entry.id,
            number=number,
            line=lines.at(task.start),
            text=task.text[:_TASK_CHARS],
            status=task.status,
            is_finished=task.status in note.dialect.finished_marks,
            due=str(task.due or ""),
            scheduled=str(task.scheduled or ""),
            start=str(task.starts or ""),
            done_on=str(task.done_on or ""),
            priority=task.priority,
            recurs=task.recurs,
            tags="".join(f"{tag}\n" for tag in task.tags),
        )
        for number, task in enumerate(note.tasks)
    ]
