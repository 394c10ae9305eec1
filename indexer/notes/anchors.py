"""What follows `#` in a link: a heading, however the link spells it, or a block."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from indexer.notes.lines import Span, line_start, with_newlines
from indexer.notes.markers import BLOCK_ID, ITEM_MARKER
from indexer.notes.parse import Note
from indexer.notes.sections import Sections, spelling, spellings

_NAMED_ANCHOR = re.compile(r"""(?i)<[a-z][^<>]{0,300}?\s(?:name|id)\s*=\s*["']?([^\s"'<>]+)|\{\s*#([^\s{}]+)\s*\}""")
_ITEM = re.compile(rf"([ \t>]*){ITEM_MARKER}[ \t]")
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_TOP = ("", "top")  # A browser takes these for the top of the page.


class Anchors:
    """The headings, blocks and HTML anchors that a link into one note may name."""

    def __init__(self, text: str, headings: Iterable[str]) -> None:
        self.headings = list(headings)
        self._text = text
        self._names = set(_TOP)
        seen = Counter[str]()
        for heading in self.headings:
            for name in spellings(heading):
                # GitHub numbers the slugs of headings that come again.
                self._names.add(f"{name}{seen[name]}" if seen[name] else name)
                seen[name] += 1

    @classmethod
    def of(cls, note: Note) -> Anchors:
        return cls(note.text, (heading.text for heading in note.headings))

    @cached_property
    def _blocks(self) -> set[str]:
        return {found.lower() for found in BLOCK_ID.findall(self._text)}

    @cached_property
    def _named_in_html(self) -> set[str]:
        return {spelling(tagged or braced) for tagged, braced in _NAMED_ANCHOR.findall(self._text)}

    def lacks(self, part: str) -> Literal["", "block", "heading"]:
        """Return the kind of a part that the note does not have, or "" if it has it."""
        if part.startswith("^"):
            return "" if part[1:].lower() in self._blocks else "block"
        if spelling(part) in self._names or all(spelling(step) in self._names for step in part.split("#")):
            return ""
        return "" if spelling(part) in self._named_in_html else "heading"


def parts_named(note: Note, part: str) -> list[Span]:
    """Return each block or section that `^id`, a heading or a link's spelling of one means."""
    bare = part.strip().removeprefix("#")
    if bare.startswith("^") and (block := _block(note, bare[1:].lower())):
        return [block]
    sections = Sections(note)
    return [sections.span(position) for position in sections.find(part)]


def _block(note: Note, name: str) -> Span | None:
    """Return the paragraph, or the list item with its children, that an id ends or follows on a line of its own."""
    offset = next((found.start for found in note.layout.block_ids if found.name.lower() == name), None)
    if offset is None:
        return None
    text = with_newlines(note.text)
    start = line_start(text, offset)
    end = text.find("\n", offset) + 1 or len(text)
    headings_above = (heading.end for heading in note.headings if heading.end <= start)
    earliest = min(max([note.frontmatter.body_start, *headings_above]), start)
    if not text[start:offset].strip():
        block_end = len(text[:start].rstrip())
        for code_start, code_end in note.code_blocks:
            if code_start < block_end <= code_end:
                return code_start, end
        return max(_paragraph_start(text, block_end), earliest), end
    paragraph_start = max(_paragraph_start(text, offset), earliest)
    while not _ITEM.match(text, start) and start > paragraph_start:
        start = line_start(text, start - 1)
    if item := _ITEM.match(text, start):
        deeper_lines = re.compile(rf"(?:{re.escape(item[1])}[ \t]+\S[^\n]*(?:\n|\Z))*")
        if children := deeper_lines.match(text, end):
            end = children.end()
    return start, end


def _paragraph_start(text: str, offset: int) -> int:
    return max((found.end() for found in _BLANK_LINE.finditer(text, 0, offset)), default=0)
