"""What a note says, read as its app reads it."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache
from itertools import chain, islice
from typing import TypeVar

from indexer.base.problems import ProblemKind
from indexer.notes.attributes import without_attributes
from indexer.notes.comments import find_comments, without_code
from indexer.notes.date_order import Order
from indexer.notes.dating import dating_of
from indexer.notes.dialect import PLAIN, Dialect
from indexer.notes.drawings import is_drawing, read_drawing
from indexer.notes.frontmatter import Frontmatter, Properties, read_frontmatter, texts
from indexer.notes.implied_links import block_references, referable_blocks, stated_tag_links, tag_links
from indexer.notes.inline_fields import inline_fields, page_properties
from indexer.notes.layout import Layout, layout_of
from indexer.notes.lines import Span, blank, with_newlines, without_line_ends
from indexer.notes.links import Link, definitions, inline_link, property_links, wikilinks
from indexer.notes.markdown import Structure, read_structure
from indexer.notes.names import fold, name_of
from indexer.notes.periods import Period
from indexer.notes.reuse import reusable
from indexer.notes.site_blocks import with_site_blocks_open
from indexer.notes.tasks import Task, read_task

Item = TypeVar("Item")

HIDDEN = "\x00"
"""This stands in `Note.prose` for each character that is markup or data."""

TAG_KEYS = ("tags", "tag")
TAXONOMIES = "taxonomies"
MAX_LINKS = 250_000
_LABEL_CHARS = 300
_TOO_DENSE = "It holds so much markup that its later headings, tasks, links or fields were skipped; split it."
_DATA_URI = re.compile(r"data:[\w/+.;=-]{0,80}base64,[A-Za-z0-9+/=]+")
_HTML_MARKUP = re.compile(r"</?[A-Za-z][^<>]*>")
_HEADING_MARKERS = re.compile(r"^[ \t]*#+(?:\s+|$)|\n[ \t>]*[=-]+\s*$")
_INLINE_MARKUP = re.compile(r"\[\[(?:[^\[\]|]*\|)?|\]\]|\]\([^()]*\)|[\[`]|\*\*")


@dataclass(frozen=True, slots=True)
class Heading:
    level: int
    text: str
    start: int
    end: int
    anchor: str = ""
    """The id that the heading is given, as in `## Feed {#oats}`. It is no part of the text."""


@dataclass(frozen=True, slots=True)
class Note:
    """Every offset counts characters in `text`, which keeps the file's own line ends."""

    path: str
    text: str
    prose: str
    """`text` at the same length, with frontmatter, link addresses and embedded data overwritten by HIDDEN."""
    frontmatter: Frontmatter
    title: str
    aliases: list[str]
    tags: list[str]
    period: Period | None
    """The day that the note states, or the week, month, quarter or year that it is named for."""
    headings: list[Heading]
    links: list[Link]
    tasks: list[Task]
    code_blocks: list[Span]
    problem: str
    problem_kinds: ProblemKind = ProblemKind.HARMLESS
    own_links: list[Link] = field(default_factory=list)
    """The links to the note's own headings and blocks."""
    comments: list[Span] = field(default_factory=list)
    tag_spans: list[Span] = field(default_factory=list)
    """The name of each tag in the body, without its #."""
    inline_fields: Properties = field(default_factory=dict)
    layout: Layout = field(default_factory=Layout)
    html: list[Span] = field(default_factory=list)
    literals: list[Span] = field(default_factory=list)
    """The inline code and display maths."""
    dialect: Dialect = PLAIN
    implied_links: list[Link] = field(default_factory=list)
    """The tags, mentions and block references that the app reads as links."""
    referable_blocks: list[str] = field(default_factory=list)
    """The target, such as `((id))`, of each block that a block reference may name."""
    numeric_date: str = ""
    """See `Dating.numeric_date`."""
    is_table: bool = False
    """Whether the file is a table or a workbook, of whose rows a sample is enough to embed."""

    @property
    def date(self) -> date | None:
        return self.period.since if self.period else None

    @property
    def is_drawing(self) -> bool:
        return is_drawing(self.path, self.frontmatter)


@reusable
def parse(path: str, text: str, dialect: Dialect = PLAIN, date_order: Order | None = None) -> Note:
    """Read a note. This never fails: what cannot be understood is plain text. For `date_order`, see `dating_of`."""
    frontmatter = read_frontmatter(text)
    body_start = frontmatter.body_start
    source = with_newlines(text)
    hidden = [(0, body_start), *(found.span() for found in _DATA_URI.finditer(source))]
    links = list(property_links(source, frontmatter, dialect)) if frontmatter.properties else []
    has_percent_comments = dialect.has_percent_comments
    if is_drawing(path, frontmatter):
        drawing = read_drawing(source, body_start)
        source = drawing.text
        hidden += drawing.hidden
        links += islice(wikilinks(drawing.link_lists), MAX_LINKS)
        has_percent_comments = False  # The plugin wraps the drawing's own text in one.
    if dialect.has_page_properties:
        frontmatter = replace(frontmatter, properties=page_properties(source, body_start) | frontmatter.properties)

    # Each kind of markup is looked for in a copy of the text, blanked where that kind does not count.
    structure = read_structure(dialect.as_commonmark(with_site_blocks_open(source)), body_start)
    hidden += [found.span() for span in structure.html for found in _HTML_MARKUP.finditer(source, *span)]
    outside_code = without_code(source, body_start, structure, HIDDEN)
    comments = find_comments(outside_code, percent=has_percent_comments)
    unseen = comments.in_order()
    live = blank(outside_code, without_line_ends(source, [*unseen, *structure.html]), HIDDEN)

    links += _links(source, outside_code, structure, hidden, dialect)
    links = sorted(_outside(comments.html, links, lambda link: link.span[0]), key=lambda link: link.target_span)
    prose = blank(source.ljust(len(text)), hidden, HIDDEN)
    shown = _outside(unseen, structure.headings, lambda heading: heading[1][0])
    headings = [read_heading(source, level, span) for level, span in shown if prose[span[0]] != HIDDEN]

    untaggable = [*(span for span in hidden if span[0] >= body_start), *(link.span for link in links)]
    taggable = blank(live, untaggable, HIDDEN) if "#" in live or dialect.mention_pattern else ""
    tags = list(dialect.tag_pattern.finditer(taggable))
    implied = chain(
        stated_tag_links(source, stated_tags(frontmatter, dialect), dialect),
        tag_links((tag for tag in tags if tag_name(tag[1])), dialect),
        tag_links(dialect.mention_pattern.finditer(taggable) if dialect.mention_pattern else (), dialect),
        block_references(live, dialect),
    )
    implied_links = list(islice(implied, MAX_LINKS))
    if dialect.bracketed_tag_pattern:
        tags = sorted([*tags, *dialect.bracketed_tag_pattern.finditer(live)], key=lambda tag: tag.start())

    items = _outside(unseen, structure.items, lambda start: start)
    tasks = (read_task(source, start, dialect.task_keywords) for start in items)
    dating = dating_of(path, frontmatter.properties, dialect, date_order)
    # Dataview also reads a field in a comment, which is how people hide one.
    fields, more_fields = inline_fields(source, outside_code)

    more_links = max(len(links), len(implied_links)) >= MAX_LINKS
    is_dense = structure.cut_short or more_links or more_fields
    has_problem = {
        ProblemKind.FRONTMATTER: frontmatter.problem,
        ProblemKind.AMBIGUOUS_DATE: dating.problem,
        ProblemKind.TOO_MANY_LINKS: more_links,
        ProblemKind.TOO_MANY_FIELDS: more_fields,
        ProblemKind.TOO_MUCH_MARKUP: structure.cut_short,
    }
    return Note(
        path=path,
        text=text,
        prose=prose,
        frontmatter=frontmatter,
        title=_title(path, frontmatter, headings, prose, dialect),
        aliases=_aliases(frontmatter),
        tags=_tag_names([*stated_tags(frontmatter, dialect), *(tag[1] for tag in tags)]),
        period=dating.period,
        headings=headings,
        links=[link for link in links if link.target],
        tasks=[_tagged(task, tags) for task in tasks if task],
        code_blocks=structure.code_blocks,
        problem=frontmatter.problem or (_TOO_DENSE if is_dense else dating.problem),
        problem_kinds=ProblemKind(sum(kind for kind, has_it in has_problem.items() if has_it)),
        own_links=[link for link in links if not link.target],
        comments=unseen,
        tag_spans=[tag.span(1) for tag in tags],
        inline_fields=fields,
        layout=layout_of(source, body_start, structure),
        html=structure.html,
        literals=structure.literals,
        dialect=dialect,
        implied_links=implied_links,
        referable_blocks=referable_blocks(outside_code, dialect),
        numeric_date=dating.numeric_date,
    )


def plain(text: str) -> str:
    """Return a heading or title without its inline markup."""
    return _without_markup(text[:_LABEL_CHARS])


@lru_cache(1024)  # Trails, dates and anchors all ask for each heading of a note.
def _without_markup(label: str) -> str:
    return " ".join(_INLINE_MARKUP.sub("", label).split())


def _outside(spans: list[Span], items: list[Item], offset: Callable[[Item], int]) -> list[Item]:
    """Return the items that lie in none of the spans, which are in order and do not overlap."""
    edges = [edge for span in spans for edge in span]
    if not edges:
        return items
    # Outside the spans, an even number of edges lies before an offset.
    return [item for item in items if bisect_right(edges, offset(item)) % 2 == 0]


def _links(source: str, outside_code: str, structure: Structure, hidden: list[Span], dialect: Dialect) -> list[Link]:
    """Find the body's links, and add their addresses to `hidden`."""
    links = []
    for link in islice(wikilinks(outside_code, dialect, own=True), MAX_LINKS):
        if HIDDEN in link.target:
            continue
        if HIDDEN in link.part:
            link = replace(link, part=dialect.split_wikilink(source[link.target_span[1] : link.span[1] - 2]).part)
        if link.label and link.target:
            start = link.span[0] + len("![[" if link.embed else "[[")
            layout = dialect.wikilink_layout(outside_code[start : link.span[1] - len("]]")])
            hidden.append((start + layout.address[0], start + layout.address[1]))
            if HIDDEN in link.label:
                link = replace(link, label=source[start + layout.label[0] : start + layout.label[1]].strip())
        links.append(link)
    inline = (inline_link(source, span) for span in structure.links)
    for local, address in chain(inline, definitions(outside_code)):
        if len(links) == MAX_LINKS:
            break
        hidden.append(address)
        if local:
            links.append(local)
    return links


def _tagged(task: Task, tags: list[re.Match[str]]) -> Task:
    """Give a task the tags that stand on its lines."""
    first, last = (bisect_left(tags, end, key=lambda tag: tag.start()) for end in (task.start, task.end))
    if first == last:
        return task
    return replace(task, tags=tuple(_tag_names(tag[1] for tag in tags[first:last])))


def read_heading(source: str, level: int, span: Span) -> Heading:
    text, anchor = _text_and_anchor(source[span[0] : min(span[1], span[0] + _LABEL_CHARS)])
    return Heading(level, text, *span, anchor)


@lru_cache(1024)  # The same headings stand in many notes.
def _text_and_anchor(line: str) -> tuple[str, str]:
    text, anchor = without_attributes(_unclosed(_HEADING_MARKERS.sub("", line).strip()))
    return " ".join(_unclosed(text).split()), anchor


def _unclosed(heading: str) -> str:
    """Return a heading without the signs that may close it. In "C#", the sign belongs to the text."""
    unclosed = heading.rstrip("#")
    return unclosed.rstrip() if unclosed.endswith(" ") else heading


def _title(path: str, frontmatter: Frontmatter, headings: list[Heading], prose: str, dialect: Dialect) -> str:
    """Return the `title` property, else a top-level heading that opens the note, else the file's name."""
    if stated := frontmatter.values("title"):
        return " ".join(stated[0][:_LABEL_CHARS].split())
    if dialect.links_by_title:
        return dialect.page_name(path)
    if headings and headings[0].level == 1 and not prose[: headings[0].start].strip(HIDDEN + " \t\n"):
        return plain(headings[0].text) or name_of(path)
    return name_of(path)


def _aliases(frontmatter: Frontmatter) -> list[str]:
    aliases: list[str] = []
    for key, value in frontmatter.properties.items():
        if fold(key).strip() in ("aliases", "alias"):
            aliases += value.split(",") if isinstance(value, str) else texts(value)
    return list(dict.fromkeys(alias.strip()[:_LABEL_CHARS] for alias in aliases if alias.strip()))


def stated_tags(frontmatter: Frontmatter, dialect: Dialect) -> list[str]:
    """Return the tags in the properties, as they are written."""
    return dialect.stated_tags(tag_properties(frontmatter.properties).values())


def tag_properties(properties: Properties) -> dict[tuple[str, ...], object]:
    """Return each value that lists tags, by the names that lead to it. Zola keeps them under `taxonomies`."""
    found: dict[tuple[str, ...], object] = {}
    for name, value in properties.items():
        if fold(name).strip() in TAG_KEYS:
            found[name,] = value
        elif name == TAXONOMIES and isinstance(value, dict) and "tags" in value:
            found[name, "tags"] = value["tags"]
    return found


def _tag_names(written: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(tag_name, written))))


def tag_name(written: str) -> str:
    """Return the name under which a tag is indexed, or "" for what only looks like one, such as #12."""
    name = fold(written.removeprefix("#")).strip("/")
    return "" if name.replace(".", "").isdigit() or len(name) > _LABEL_CHARS else name
