"""What follows `#` in a link: a heading, however the link spells it, or a block."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from indexer.notes.attributes import ids_in
from indexer.notes.blocks import read_body
from indexer.notes.layout import Layout
from indexer.notes.lines import Span, line_start, next_line, with_newlines
from indexer.notes.parse import Note
from indexer.notes.sections import Sections, spelling, spellings, without_braces

_HTML_ANCHOR = re.compile(r"""<(?i:[a-z][^<>]{0,300}?\s(?:name|id))\s*=\s*["']?([^\s"'<>]+)""")
_MYST_LABEL = re.compile(r"(?m)^\(([\w:.-]++)\)= *+\r?$")
# GitHub has an anchor for each line, and a browser finds the text after `:~:`.
_MADE_BY_THE_SITE = re.compile(r"L\d++(?:C\d++)?(?:-L\d++(?:C\d++)?)?|:~:.*")
_FOOTNOTE = re.compile(r"fn(?:ref)?[:-](.+)")
_TOP = ("", "top")  # A browser takes these for the top of the page.


class Anchors:
    """The headings, blocks and HTML anchors that a link into one note may name."""

    def __init__(self, text: str, headings: Iterable[str], layout: Layout) -> None:
        self._blocks = {block_id.name.lower() for block_id in layout.block_ids}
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
        return cls(note.text, (heading.text for heading in note.headings), note.layout)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Anchors) and self._all == other._all

    @property
    def _all(self) -> tuple[set[str], list[str], set[str]]:
        return self._blocks, self.headings, self._named_in_html

    @cached_property
    def _named_in_html(self) -> set[str]:
        labels = _MYST_LABEL.findall(self._text) if ")=" in self._text else []
        return set(map(spelling, [*_HTML_ANCHOR.findall(self._text), *labels, *ids_in(self._text)]))

    def lacks(self, part: str) -> Literal["", "block", "heading"]:
        """Return the kind of a part that the note does not have, or "" if it has it."""
        if part.startswith("^"):
            return "" if part[1:].lower() in self._blocks else "block"
        if self._has_heading(part) or self._has_heading(without_braces(part)) or _MADE_BY_THE_SITE.fullmatch(part):
            return ""
        name = part.partition(":~:")[0].removeprefix("user-content-")
        if (footnote := _FOOTNOTE.fullmatch(name)) and f"[^{footnote[1]}]" in self._text:
            return ""
        return "" if spelling(name) in self._named_in_html or self._has_heading(name) else "heading"

    def _has_heading(self, part: str) -> bool:
        return spelling(part) in self._names or all(spelling(step) in self._names for step in part.split("#"))


def parts_named(note: Note, part: str) -> list[Span]:
    """Return each block or section that `^id`, a heading or a link's spelling of one means."""
    bare = part.strip().removeprefix("#")
    if bare.startswith("^") and (block := _block(note, bare[1:].lower())):
        return [block]
    sections = Sections(note)
    return [sections.span(position) for position in sections.find(part)]


def _block(note: Note, name: str) -> Span | None:
    """Return the lines of the block that has the id. A list item comes with its children."""
    offset = next((found.start for found in note.layout.block_ids if found.name.lower() == name), None)
    if offset is None:
        return None
    flat = with_newlines(note.text)
    root = read_body(note.text, note.frontmatter.body_start, note.dialect).root
    trail = root.around(offset)
    if not trail:  # The id stands in a link's definition, which is no block.
        return line_start(flat, offset), next_line(flat, offset)
    items = [block for block in trail if block.kind == "Item"]
    if items and offset > line_start(flat, offset):
        return line_start(flat, items[-1].start), next_line(flat, items[-1].end)
    block = trail[0]
    position = root.children.index(block)
    if block.start == offset and position > 0:  # An id that stands alone names the block above it.
        block = root.children[position - 1]
    return line_start(flat, block.start), next_line(flat, offset)
