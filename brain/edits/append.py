"""Add text to a note where a person would put it."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import takewhile
from typing import Literal

from brain.base.errors import BrainError, Code
from brain.edits.sections import Section, Swallows, as_lines, find_heading, margin, section_of
from indexer.notes.blocks import Block, read_body
from indexer.notes.lines import line_start, next_line
from indexer.notes.markers import BLOCK_ID, ITEM_MARKER
from indexer.notes.parse import Note

Position = Literal["end", "start"]

_ITEM = re.compile(rf"(?m)[ \t>]*({ITEM_MARKER})(?=[ \t]|$)")
_BULLETS = ("-", "*", "+")
_ROWS = re.compile(r"(?:[ \t>]*\|.*\n?)+")


def appended(note: Note, content: str, heading: str = "", position: Position = "end") -> str:
    """Add to the note or to one section. Items join a list, rows a table, and anything else stands apart."""
    lines = as_lines(content)
    if not lines:
        raise BrainError(Code.INVALID_REQUEST, "There is nothing to append. Give some text as content.")
    section = section_of(note, find_heading(note, heading)[0] if heading.strip() else None)
    added = read_body(lines, 0, note.dialect).root.children
    if position == "start" and section.blocks:
        return _prepended(section, lines, added)
    blocks = section.blocks
    # Text under a subsection would be read as a part of that one.
    if section.heading and not any(block.level for block in added):
        blocks = list(takewhile(lambda block: block.kind != "Heading", blocks))
    above = _with_closing(section, blocks, added)
    if host := _host(section, above, lines, added):
        return _joined(section, host, lines, added)
    at = next_line(section.flat, above[-1].end) if above else section.start
    if section.prefix or section.flat[at:].strip():
        return section.put((at, at), lines, gap=1 if at else 0)
    needs_gap = at > 0 and "\n" not in section.flat[at:]
    return section.put((len(note.text), len(note.text)), lines, gap=1 if needs_gap else 0)


def _with_closing(section: Section, blocks: list[Block], added: list[Block]) -> list[Block]:
    """Return the blocks that stay above the new ones. A footnote follows footnotes, and a new entry a rule."""
    content = section.content(blocks)
    closing = [block.kind for block in blocks[len(content) :]]
    if not added or not closing:
        return content
    if added[0].kind == "FootnoteDefinition" and added[0].kind in closing:
        return blocks[: len(blocks) - closing[::-1].index(added[0].kind)]
    opens_section = 0 < added[0].level <= (section.heading.level if section.heading else 6)
    if closing[0] == "Rule" and "FootnoteDefinition" not in closing and (opens_section or added[-1].kind == "Rule"):
        return blocks[: len(content) + 1]
    return content


def _host(section: Section, above: list[Block], lines: str, added: list[Block]) -> Block | None:
    """Find the list or table that the new lines join: the last block, or under a heading the last of its kind."""
    kind = _joins(lines, added)
    blocks = [block for block in above if not BLOCK_ID.fullmatch(section.flat, block.start, block.end)]
    if kind and lines.startswith(">"):
        quoted = blocks[-1].children[-1:] if blocks and blocks[-1].kind == "BlockQuote" else []
        return blocks[-1] if quoted and quoted[0].kind == kind else None
    if len(added) > 1:
        blocks = blocks[-1:]
    elif not section.heading:
        blocks = [block for block in blocks if not _is_comment(section, block)][-1:]
    host = next((block for block in reversed(blocks) if block.kind == kind), None)
    # What is added to an outline as a whole is a top-level block, and no child of the last heading.
    if host and section.dialect.is_outline and not section.heading and margin(section.flat, host.children[-1]):
        return None
    return host


def _is_comment(section: Section, block: Block) -> bool:
    return block.kind == "HtmlBlock" and section.flat.startswith(("%%", "<!--"), block.start)


def _joins(lines: str, added: list[Block]) -> str:
    """Return the kind of block that these lines can continue, or "" if they stand apart."""
    if added and added[0].kind != "Rule" and _ITEM.match(lines):
        return "List"
    return "Table" if added and added[0].kind != "Table" and _ROWS.match(lines) else ""


def _joined(section: Section, host: Block, lines: str, added: list[Block]) -> str:
    flat = section.flat
    at = next_line(flat, host.end)
    last_line = line_start(flat, host.end)
    if BLOCK_ID.fullmatch(flat[last_line:at].removeprefix(section.prefix).rstrip()):
        at = last_line
    gap = 0
    if host.kind == "List":
        lines = _like(section, host, lines, added[0])
        gap = 1 if _is_spaced(flat, host) else 0
    with suppress(Swallows):
        return section.put((at, at), lines, gap=gap, apart=False)
    return section.put((at, at), lines, gap=gap)


def _prepended(section: Section, lines: str, added: list[Block]) -> str:
    flat = section.flat
    first = section.blocks[0]
    at = line_start(flat, first.start)
    if len(added) != 1 or _joins(lines, added) != first.kind or lines.startswith(">"):
        at -= len(flat[section.start : at].lstrip(" \t\n>"))  # above any link definitions
        at = line_start(flat, at)
        return section.put((at, at), lines)
    if first.kind == "List":
        lines = _like(section, first, lines, added[0], before=True)
        return section.put((at, at), lines, apart=_is_spaced(flat, first))
    at = next_line(flat, next_line(flat, first.start))  # below the header and its rule
    return section.put((at, at), lines, apart=False)


def _is_spaced(flat: str, host: Block) -> bool:
    items = host.children[-2:]
    return len(items) == 2 and flat.count("\n", items[0].end, items[1].start) > 1


def _like(section: Section, host: Block, lines: str, added: Block, *, before: bool = False) -> str:
    """Give the items the list's own markers and indent, as another marker would start another list."""
    theirs = [_ITEM.match(section.flat, item.start) for item in host.children[-2:]]
    if added.kind != "List" or added.start or not all(theirs):
        return lines
    markers = [found[1] for found in theirs if found]
    ends = [*(line_start(lines, item.start) for item in added.children[1:]), added.end]
    pieces = []
    for item, end in zip(added.children, ends, strict=True):
        own = _ITEM.match(lines, item.start)
        marker = own and _next_marker(markers, own[1], renumber=not before)
        if not own or not marker:
            return lines
        markers.append(marker)
        # Sub-items stay sub-items behind a wider marker.
        pieces.append(_hanging(marker + lines[own.end() : end], " " * (len(marker) - len(own[0]))))
    neighbour = host.children[0] if before else host.children[-1]
    indent = margin(section.flat, neighbour).removeprefix(section.prefix)
    return indent + _hanging("".join(pieces), indent) + lines[added.end :]


def _next_marker(markers: list[str], own: str, *, renumber: bool) -> str:
    """Return the marker that follows those of a list, for an item written with `own`, or "" if it cannot join."""
    last = markers[-1]
    if last in _BULLETS:
        return last if own in _BULLETS else ""
    sign = last[-1]
    if not renumber:
        return "" if own in _BULLETS else own[:-1] + sign
    is_repeated = len(markers) > 1 and markers[-2] == last  # Some people number every item 1.
    return last if is_repeated else f"{int(last[:-1]) + 1}{sign}"


def _hanging(lines: str, indent: str) -> str:
    """Indent every line but the first."""
    return re.sub(r"\n(?=.)", f"\n{indent}", lines)
