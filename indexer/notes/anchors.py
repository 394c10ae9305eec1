"""What follows `#` in a link: a heading, however the link spells it, or a block."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from indexer.notes.lines import Span, blank, with_newlines
from indexer.notes.parse import Note
from indexer.notes.sections import Sections, spelling, spellings

_BLOCK_ID = re.compile(r"(?m)\^(?<![^\s\]]\^)([\w-]+)[ \t\r]*$")
_NAMED = re.compile(r"""(?i)<[a-z][^<>]{0,300}?\s(?:name|id)\s*=\s*["']?([^\s"'<>]+)|\{\s*#([^\s{}]+)\s*\}""")
_ITEM = re.compile(r"([ \t>]*)(?:[-*+]|\d{1,9}[.)])[ \t]")
_ANYWHERE = ("", "top")  # A browser takes these for the top of the page.


class Anchors:
    """All that a link into one note may name."""

    def __init__(self, text: str, headings: Iterable[str]) -> None:
        self._text, self.headings, self._names = text, list(headings), set(_ANYWHERE)
        seen = Counter[str]()
        for heading in self.headings:
            for name in spellings(heading):
                # GitHub numbers the slugs of headings that come again.
                self._names.add(f"{name}{seen[name] or ''}")
                seen[name] += 1

    @classmethod
    def of(cls, note: Note) -> Anchors:
        return cls(note.text, (heading.text for heading in note.headings))

    @cached_property
    def _blocks(self) -> set[str]:
        return {found.lower() for found in _BLOCK_ID.findall(self._text)}

    @cached_property
    def _named_in_html(self) -> set[str]:
        return {spelling(tagged or braced) for tagged, braced in _NAMED.findall(self._text)}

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
    if bare.startswith("^") and (blocks := _blocks(note, bare[1:].lower())):
        return blocks
    sections = Sections(note)
    return [sections.span(position) for position in sections.find(part)]


def block_ids(note: Note) -> list[tuple[str, int]]:
    """Each id outside code, with its offset."""
    return [(found[1], found.start()) for found in _BLOCK_ID.finditer(blank(note.text, note.code_blocks))]


def _blocks(note: Note, name: str) -> list[Span]:
    """The paragraph, or list item with its children, that the id ends; an id on its own line follows its block."""
    places = [offset for found, offset in block_ids(note) if found.lower() == name]
    if not places:
        return []
    text, at = with_newlines(note.text), places[0]
    start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at) + 1 or len(text)
    floor = max([note.frontmatter.body_start, *(heading.end for heading in note.headings if heading.end <= start)])
    if not text[start:at].strip():
        last = len(text[:start].rstrip())
        fenced = [first for first, stop in note.code_blocks if first < last <= stop]
        return [(fenced[0] if fenced else max(_paragraph_start(text, last), min(floor, start)), end)]
    first = max(_paragraph_start(text, at), min(floor, start))
    while not (item := _ITEM.match(text, start)) and start > first:
        start = text.rfind("\n", 0, start - 1) + 1
    if item:
        children = re.compile(rf"(?:{re.escape(item[1])}[ \t]+\S[^\n]*(?:\n|\Z))*").match(text, end)
        end = children.end() if children else end
    return [(start, end)]


def _paragraph_start(text: str, offset: int) -> int:
    return max((found.end() for found in re.finditer(r"\n[ \t]*\n", text[:offset])), default=0)
