"""The structure of a note's body, as a CommonMark parser sees it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pyromark

from indexer.notes.lines import Span
from indexer.notes.markers import FENCE_MARKER, ITEM_MARKER

MAX_EVENTS = 4_000_000
"""Ordinary Markdown of the largest size allowed has about half as many. Dense markup can have eight times as many."""

_OPTIONS = pyromark.Options.ENABLE_MATH | pyromark.Options.ENABLE_FOOTNOTES
# The parser's tree takes up to a hundred bytes for a character, so a long note is parsed a stretch at a time.
_STRETCH = 200_000
_CUTS = tuple(map(re.compile, (r"\n\n(?=\S)", r"\n(?=\S)", r"\n", r"\s")))
_ANGLE_AND_LETTER = re.compile(r"<[^\x00-\x7f]")
_MATHS_BLOCK = re.compile(r"(?m)^[ \t]*+\$\$[^$\n]*+(?:\n(?![ \t]*+(?:$|```|~~~))[^$\n]*+){1,200}+\$\$[ \t]*+$")
_BEFORE_A_MARKER = re.compile(r"\n(?=[ \t]*+[-+*=#>|\d])")
_TOO_DEEP = re.compile(rf"(?m)^(?:[ \t]*+(?:>|{ITEM_MARKER}[ \t])){{100}}")
_MAY_BE_TOO_DEEP = re.compile(r"\n[-*+>\d.) \t]{100}")  # A pattern that opens with a plain character is quicker.
_ROWS = re.compile(r"(?:[^|\n]*+\|.*+\n?)*+")
_TABLE_RULE = re.compile(r"\|[ \t]*+:?-[-:| \t]{30,}")


@dataclass(slots=True)
class Structure:
    code_blocks: list[Span] = field(default_factory=list)
    indented: set[int] = field(default_factory=set)
    """Where those code blocks start that have no fence."""
    tables: list[Span] = field(default_factory=list)
    literals: list[Span] = field(default_factory=list)
    """Inline code and display maths."""
    html: list[Span] = field(default_factory=list)
    headings: list[tuple[int, Span]] = field(default_factory=list)
    links: list[Span] = field(default_factory=list)
    items: list[int] = field(default_factory=list)
    """Where each list item starts."""
    events: int = 0

    @property
    def fences(self) -> list[Span]:
        return [span for span in self.code_blocks if span[0] not in self.indented]

    @property
    def cut_short(self) -> bool:
        return self.events >= MAX_EVENTS


def read_structure(text: str, start: int, observe: Callable[[Any, Span], None] | None = None) -> Structure:
    """Parse `text` from `start` on. Its lines must end in LF. `observe` is shown each of the parser's events."""
    source = with_maths_whole(_as_ascii(text))
    structure = Structure()
    first = start
    while start < len(source) and not structure.cut_short:
        end = _cut(source, start)
        stretch = source[start:end]
        if start > first and source[start - 1] != "\n":
            stretch = "?" + stretch[1:]  # the rest of a line opens no block
        events = _events(stretch, MAX_EVENTS - structure.events)
        last = _collect(_observed(events, start, observe) if observe else events, start, structure)
        if end < len(source) and last == {"End": "CodeBlock"}:
            end = _finish_fence(source, end, structure.code_blocks)
        elif end < len(source) and structure.tables:
            _finish_table(source, end, structure.tables)
        start = end
    return structure


def with_maths_whole(text: str) -> str:
    """Join a formula's lines, at the same length. The parser takes it for inline, so a line of `=` would end it."""
    return _MATHS_BLOCK.sub(lambda block: _BEFORE_A_MARKER.sub(" ", block[0]), text) if "$$" in text else text


def _as_ascii(text: str) -> str:
    """The parser counts bytes. With one stand-in byte for each other character, those are our offsets."""
    if text.isascii():
        return text
    # The usual stand-in would make `<?`, which opens an HTML block that runs to the end of the note.
    return _ANGLE_AND_LETTER.sub("<,", text).encode("ascii", "replace").decode()


def _cut(source: str, start: int) -> int:
    """Return where a stretch ends: between blocks if possible."""
    least, most = start + _STRETCH, start + 2 * _STRETCH
    if most >= len(source):
        return len(source)
    return next((found.end() for cut in _CUTS if (found := cut.search(source, least, most))), most)


def _events(stretch: str, limit: int) -> Iterable[Any]:
    """Two shapes cost the parser the product of their width and their lines, and are read as plain text."""
    if _MAY_BE_TOO_DEEP.search(f"\n{stretch}"):
        stretch = _TOO_DEEP.sub(lambda markers: "?" * len(markers[0]), stretch)
    columns = max((rule.count("|") for rule in _TABLE_RULE.findall(stretch)), default=0)
    tables_fit = not columns or columns * stretch.count("\n") <= 4 * len(stretch)
    options = _OPTIONS | pyromark.Options.ENABLE_TABLES if tables_fit else _OPTIONS
    return islice(pyromark.events_with_range(stretch, options=options, merge_text=True), limit)


def _observed(events: Iterable[Any], base: int, observe: Callable[[Any, Span], None]) -> Iterator[Any]:
    for event, place in events:
        observe(event, (base + place["start"], base + place["end"]))
        yield event, place


def _finish_fence(source: str, cut: int, code_blocks: list[Span]) -> int:
    """Extend a fenced block that the cut went through to its closing fence. Returns where to read on."""
    start, end = code_blocks[-1]
    opening = FENCE_MARKER.match(source, start)
    if end != cut or not opening:
        return cut
    closing = re.compile(rf"\n {{0,3}}{opening[0][0]}{{{len(opening[0])},}}+[ \t]*+(?=\n|\Z)").search(source, start)
    end = closing.end() if closing else len(source)
    if end <= cut:
        return cut
    code_blocks[-1] = (start, end)
    return end


def _finish_table(source: str, cut: int, tables: list[Span]) -> None:
    """Extend a table that the cut went through to its last row."""
    start, end = tables[-1]
    if end == cut and (rows := _ROWS.match(source, cut)):
        tables[-1] = (start, rows.end())


def _collect(events: Iterable[Any], base: int, structure: Structure) -> object:
    """Add the events' spans to the structure, and return the last event."""
    event = None
    count = 0
    for event, place in events:
        count += 1
        if type(event) is not dict or "Text" in event or "End" in event:
            continue
        span = (base + place["start"], base + place["end"])
        tag = event.get("Start")
        if tag == "Item":
            structure.items.append(span[0])
        elif type(tag) is dict:
            if "CodeBlock" in tag:
                structure.code_blocks.append(span)
                if tag["CodeBlock"] == "Indented":
                    structure.indented.add(span[0])
            elif "Table" in tag:
                structure.tables.append(span)
            elif "Heading" in tag:
                structure.headings.append((int(tag["Heading"]["level"].removeprefix("H")), span))
            elif (link := tag.get("Link") or tag.get("Image")) and link["link_type"] == "Inline":
                structure.links.append(span)
        elif tag == "HtmlBlock" or "InlineHtml" in event:
            structure.html.append(span)
        elif "Code" in event or "DisplayMath" in event:
            structure.literals.append(span)
    structure.events += count
    return event
