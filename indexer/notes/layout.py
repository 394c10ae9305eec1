"""Where a note's fenced blocks, tables and block ids lie. The index stores this, so that readers need not parse."""

from __future__ import annotations

import json
import re
import textwrap
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from indexer.notes.lines import Span, blank, end_of_line, line_start, with_newlines
from indexer.notes.markdown import Structure
from indexer.notes.markers import BLOCK_ID, FENCE_MARKER

_HEADER_CHARS = 600
_OPENING = re.compile(rf"({FENCE_MARKER.pattern})[ \t]*+(\S{{0,40}})")
_QUOTE_MARKERS = re.compile(r"(?m)^(?:[ \t]*+> ?)+")

QUERY_LANGUAGES = ("base", "dataview", "dataviewjs", "datacorejs", "datacorejsx", "query", "tasks", "toc", "tracker")
"""An app shows other notes in the place of a fenced block in one of these."""


class Fence(NamedTuple):
    """A fenced block of code, or a plugin's block such as a base. It runs over whole lines."""

    start: int
    end: int
    content_start: int
    content_end: int
    language: str
    """The first word after the opening fence, such as `python`, `base` or `dataview`."""

    @property
    def frame(self) -> list[Span]:
        """The opening line, and the closing line if there is one."""
        lines = [(self.start, self.content_start), (self.content_end, self.end)]
        return [(start, end) for start, end in lines if start < end]

    def code(self, text: str) -> str:
        """Return the content without the margin of the list item or quote that holds the block."""
        content = with_newlines(text[self.content_start : self.content_end].replace("\r\n", "\n"))
        margin = FENCE_MARKER.split(text[self.start : self.content_start], maxsplit=1)[0]
        if ">" in margin:
            content = _QUOTE_MARKERS.sub("", content)
        return textwrap.dedent(content)


class Table(NamedTuple):
    """A table runs over whole lines."""

    start: int
    end: int
    header_end: int

    @property
    def frame(self) -> list[Span]:
        """The header, with the rule below it."""
        return [(self.start, self.header_end)]


class BlockId(NamedTuple):
    name: str
    start: int
    """The offset of its `^`."""


class Layout(NamedTuple):
    """A note's layout. Each list is in the order of the text."""

    fences: Sequence[Fence] = ()
    tables: Sequence[Table] = ()
    block_ids: Sequence[BlockId] = ()

    def fenced(self, *languages: str) -> list[Fence]:
        return [fence for fence in self.fences if fence.language in languages]

    def header_above(self, text: str, offset: int) -> str:
        """Return the header of the table in whose rows the offset lies, or ""."""
        above = bisect_right(self.tables, offset, key=lambda table: table.start)
        table = self.tables[above - 1] if above else None
        if not table or not table.header_end <= offset < table.end:
            return ""
        header = text[table.start : table.header_end].partition("\n")[0].rstrip()
        return header if len(header) <= _HEADER_CHARS else f"{header[:_HEADER_CHARS]}…"

    def packed(self) -> str:
        return json.dumps(self) if any(self) else ""

    @classmethod
    def unpacked(cls, packed: str) -> Layout:
        if not packed:
            return cls()
        fences, tables, block_ids = json.loads(packed)
        return cls(list(map(Fence._make, fences)), list(map(Table._make, tables)), list(map(BlockId._make, block_ids)))


def layout_of(source: str, body_start: int, structure: Structure) -> Layout:
    """Turn the parser's spans into a layout. The lines of `source` must end in LF."""
    fences = [_fence(source, span) for span in structure.fences]
    tables = [_table(source, span) for span in structure.tables]
    if "^" not in source:
        return Layout(fences, tables, [])
    found = BLOCK_ID.finditer(blank(source, structure.code_blocks), body_start)
    return Layout(fences, tables, [BlockId(each[1], each.start()) for each in found])


def _fence(source: str, span: Span) -> Fence:
    opening = _OPENING.search(source, *span)
    assert opening
    marker, language = opening.groups()
    start, end = _whole_lines(source, (opening.start(), span[1]))
    content_start = source.find("\n", start, end) + 1 or end
    last_line = line_start(source, end)
    closing = source[last_line:end].lstrip(" \t>").rstrip()
    is_closed = last_line >= content_start and closing.startswith(marker) and not closing.strip(marker[0])
    return Fence(start, end, content_start, last_line if is_closed else end, language)


def _table(source: str, span: Span) -> Table:
    start, end = _whole_lines(source, span)
    rule = source.find("\n", start, end) + 1
    return Table(start, end, end_of_line(source, rule))


def _whole_lines(source: str, span: Span) -> Span:
    """The parser's span may start after a bullet, and run on over blank lines."""
    start, end = span
    last = start + len(source[start:end].rstrip())
    return line_start(source, start), end_of_line(source, last)
