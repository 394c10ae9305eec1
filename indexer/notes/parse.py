"""What a note says, read as Obsidian reads it."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain, islice

from indexer.notes.dates import AmbiguousDate, date_in_path, find_date, read_date
from indexer.notes.dialect import PLAIN, Dialect
from indexer.notes.frontmatter import Frontmatter, read_frontmatter, texts
from indexer.notes.lines import Span, blank, with_newlines
from indexer.notes.links import Link, definitions, inline_link, property_links, wikilinks
from indexer.notes.markdown import Structure, read_structure
from indexer.notes.names import fold, name_of, without_suffix

HIDDEN = "\x00"
"""Stands in `Note.prose` for each character that is markup or data."""

MAX_LINKS = 250_000
_LABEL_CHARS = 300
_TOO_DENSE = "It holds so much markup that its later headings, tasks or links were skipped; split it."
_TAG_BODY = r"""[^\s\x00-\x1f\u2000-\u200c\u200e-\u206f\u2e00-\u2e7f\u3001-\u3003，！？：；（）'!"#$%&()*+,.:;<=>?@^`{|}~\[\]\\]+"""  # noqa: E501
TAG = re.compile(rf"#(?<![^\s]#)({_TAG_BODY})")
_WHOLE_TAG = re.compile(_TAG_BODY)
_TASK = re.compile(r"[ \t>]*(?:[-*+]|\d{1,9}[.)])[ \t]+\[([^\n])\](?:[ \t]+([^\n]*)|(?=\n)|\Z)")
# The value ends where another of the task's fields begins.
_DUE = re.compile(r"(?i)(?:[📅📆🗓]\ufe0f?|\bdue ?::|\bdue:|@due\()[\s\[]{0,4}((?:(?![a-z]+:)[\w\s,./-]){6,30})")
_DATA_URI = re.compile(r"data:[\w/+.;=-]{0,80}base64,[A-Za-z0-9+/=]+")
_HTML_MARKUP = re.compile(r"</?[A-Za-z][^<>]*>")
_DRAWING = re.compile(r"(?m)^(?:%% *\n)?#{1,2} (?:Drawing|Embedded [Ff]iles|Element Links) *$")
_DRAWING_MARKUP = re.compile(r"(?m) \^\w{8} *$|^#{1,2} (?:Excalidraw Data|Text Elements) *$|^==⚠.*")
_HEADING_MARKS = re.compile(r"^[ \t]*#+(?:\s+|$)|\n[ \t>]*[=-]+\s*$")
_INLINE_MARKUP = re.compile(r"\[\[(?:[^\[\]|]*\|)?|\]\]|\]\([^()]*\)|[\[`]|\*\*")


@dataclass(frozen=True, slots=True)
class Heading:
    level: int
    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Task:
    start: int
    text: str
    status: str
    due: date | None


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
    date: date | None
    headings: list[Heading]
    links: list[Link]
    tasks: list[Task]
    code_blocks: list[Span]
    problem: str

    def sections(self, heading: str) -> list[Span]:
        """Each section under that heading, subsections included. `Parent#Child` tells two of one name apart."""
        whole = fold(heading.strip().lstrip("#").strip())
        steps = [fold(step.strip()) for step in re.split(r"#| > ", heading) if step.strip()]
        spans: list[Span] = []
        trail: list[Heading] = []
        for number, found in enumerate(self.headings):
            trail = [above for above in trail if above.level < found.level]
            names, parents = {fold(found.text), fold(plain(found.text))}, {fold(above.text) for above in trail}
            if whole in names or (len(steps) > 1 and steps[-1] in names and parents.issuperset(steps[:-1])):
                ends = (self.headings[n] for n in range(number + 1, len(self.headings)))
                spans.append((found.start, next((e.start for e in ends if e.level <= found.level), len(self.text))))
            trail.append(found)
        return spans


def parse(path: str, text: str, dialect: Dialect = PLAIN) -> Note:
    """Never fails: what cannot be understood is plain text."""
    frontmatter = read_frontmatter(text)
    source, body_start = with_newlines(text), frontmatter.body_start
    hidden = [(0, body_start), *(found.span() for found in _DATA_URI.finditer(source))]
    if path.lower().endswith(".excalidraw.md") or "excalidraw-plugin" in frontmatter.properties:
        drawing = _DRAWING.search(source, body_start)
        source = source[: drawing.start()] if drawing else source
        hidden += [(len(source), len(text)), *(found.span() for found in _DRAWING_MARKUP.finditer(source))]
    structure = read_structure(source, body_start)
    hidden += [found.span() for span in structure.html for found in _HTML_MARKUP.finditer(source, *span)]
    # A block keeps its last line end, so that a tag or a definition may start the next line.
    blocks = [
        (start, end - (source[end - 1 : end] == "\n")) for start, end in [(0, body_start), *structure.code_blocks]
    ]
    outside_code = blank(source, [*blocks, *structure.literals], HIDDEN)
    links = _links(source, outside_code, structure, hidden)
    if frontmatter.properties:
        links = [*property_links(source[:body_start]), *links]
    prose = blank(source.ljust(len(text)), hidden, HIDDEN)
    headings = [_heading(source, level, span) for level, span in structure.headings if prose[span[0]] != HIDDEN]
    dated, date_problem = _date(path, frontmatter, dialect)
    unlinked = [*(span for span in hidden if span[0] >= body_start), *(link.span for link in links)]
    return Note(
        path=path,
        text=text,
        prose=prose,
        frontmatter=frontmatter,
        title=_title(path, frontmatter, headings, prose),
        aliases=_aliases(frontmatter),
        tags=_tags(frontmatter, blank(outside_code, unlinked, HIDDEN) if "#" in outside_code else ""),
        date=dated,
        headings=headings,
        links=links,
        tasks=[task for start in structure.items if (task := _task(source, start))],
        code_blocks=structure.code_blocks,
        problem=frontmatter.problem or (_TOO_DENSE if structure.cut_short or len(links) >= MAX_LINKS else date_problem),
    )


def plain(text: str) -> str:
    """A heading or title without its inline markup."""
    return " ".join(_INLINE_MARKUP.sub("", text[:_LABEL_CHARS]).split())


def _links(source: str, outside_code: str, structure: Structure, hidden: list[Span]) -> list[Link]:
    """Find the body's links, and add their addresses to `hidden`."""
    links = []
    for link in islice(wikilinks(outside_code), MAX_LINKS):
        if HIDDEN in link.target:
            continue
        if link.label:
            label_start = outside_code.index("|", link.target_span[1]) + 1
            hidden.append((link.target_span[0], label_start))
            if HIDDEN in link.label:
                link = replace(link, label=source[label_start : link.span[1] - 2].strip())
        links.append(link)
    inline = (inline_link(source, span) for span in structure.links)
    for local, address in chain(inline, definitions(outside_code)):
        if len(links) == MAX_LINKS:
            break
        hidden.append(address)
        if local:
            links.append(local)
    return sorted(links, key=lambda link: link.target_span)


def _heading(source: str, level: int, span: Span) -> Heading:
    text = _HEADING_MARKS.sub("", source[span[0] : min(span[1], span[0] + _LABEL_CHARS)]).strip()
    unclosed = text.rstrip("#")
    return Heading(level, " ".join((unclosed if unclosed.endswith(" ") else text).split()), *span)


def _title(path: str, frontmatter: Frontmatter, headings: list[Heading], prose: str) -> str:
    """The `title` property, else a top-level heading that opens the note, else the file's name."""
    if stated := frontmatter.values("title"):
        return " ".join(stated[0][:_LABEL_CHARS].split())
    if headings and headings[0].level == 1 and not prose[: headings[0].start].strip(HIDDEN + " \t\n"):
        return plain(headings[0].text) or name_of(path)
    return name_of(path)


def _aliases(frontmatter: Frontmatter) -> list[str]:
    aliases: list[str] = []
    for key, value in frontmatter.properties.items():
        if fold(key).strip() in ("aliases", "alias"):
            aliases += value.split(",") if isinstance(value, str) else texts(value)
    return list(dict.fromkeys(alias.strip()[:_LABEL_CHARS] for alias in aliases if alias.strip()))


def _tags(frontmatter: Frontmatter, body: str) -> list[str]:
    stated = [word.lstrip("#") for value in frontmatter.values("tags", "tag") for word in re.split(r"[,\s]+", value)]
    names = map(tag_name, [*filter(_WHOLE_TAG.fullmatch, stated), *TAG.findall(body)])
    return list(dict.fromkeys(filter(None, names)))


def tag_name(written: str) -> str:
    """The name under which a tag is indexed, or "" for what only looks like one, such as #12."""
    name = fold(written.removeprefix("#")).strip("/")
    return "" if name.isdigit() or len(name) > _LABEL_CHARS else name


def _task(source: str, start: int) -> Task | None:
    # The parser may start an item at the line end before its indenting tab.
    found = _TASK.match(source, start + (source[start] == "\n"))
    if not found:
        return None
    text, due = (found[2] or "").strip(), None
    with suppress(AmbiguousDate):
        due = next(filter(None, map(find_date, _DUE.findall(text))), None)
    return Task(found.start(1), text, found[1], due)


def _date(path: str, frontmatter: Frontmatter, dialect: Dialect) -> tuple[date | None, str]:
    problem = ""
    stated = {re.sub(r"[-_\s]", "", fold(key)): value for key, value in frontmatter.properties.items()}
    for name in ("date", "created", "date created"):
        try:
            if found := next(filter(None, map(read_date, texts(stated.get(name.replace(" ", ""))))), None):
                return found, problem
        except AmbiguousDate as doubt:
            problem = f"Its {name} {doubt} was skipped, as day and month could be swapped; write it as YYYY-MM-DD."
    return date_in_path(without_suffix(path), dialect.daily_format), problem
