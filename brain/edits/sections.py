"""Find a section among a note's blocks, and replace its body or its heading."""

from __future__ import annotations

import difflib
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

from brain.base.errors import BrainError, Code
from brain.edits.text import SHOWN, line_end, with_lf
from indexer.notes.anchors import parts_named
from indexer.notes.attributes import without_attributes
from indexer.notes.blocks import Block, read_body
from indexer.notes.dialect import Dialect
from indexer.notes.drawings import PLUGINS_PART
from indexer.notes.inline_fields import page_properties_span
from indexer.notes.lines import Lines, Span, line_start, next_line, with_newlines
from indexer.notes.markers import BLOCK_ID
from indexer.notes.parse import Heading, Note

_PLUGIN_SETTINGS = re.compile(r"%%\s*[\w-]+:settings\b")
_CLOSING_TAG = re.compile(r"</(\w+)>")
_BLANK_LINES = re.compile(r"\A\s*\n")
_ANCHORS = re.compile(r"(?s)((?:<a [^<>]*+>(?:</a>)?[ \t]*+)*+).*?((?: <a [^<>]*+></a>| \^[\w-]++)?)")
_TITLE = re.compile(r"#{1,6}(?:[ \t]+|$)(.*?)(?:[ \t]+#+)?[ \t]*$|(?s:(.*?))[ \t]*\n[ \t>]*[=-]+")


@dataclass(frozen=True, slots=True)
class Section:
    """A section is what lies under a heading, subsections included. With no heading, it is a note's body."""

    text: str
    flat: str
    """The text at the same offsets, with LF alone for line ends."""
    dialect: Dialect
    body_start: int
    heading: Block | None
    blocks: list[Block]
    after: Block | None
    """The block that comes next in the note."""
    prefix: str
    """What each line starts with, for a section within a quote, a callout or a list item."""

    @property
    def start(self) -> int:
        return next_line(self.flat, self.heading.end) if self.heading else self.body_start

    def source(self, block: Block) -> str:
        return self.flat[block.start : block.end]

    def content(self, blocks: list[Block]) -> list[Block]:
        """Return the blocks without what closes them: rules, footnotes, plugins' settings, outer HTML's end."""
        count = len(blocks)
        while count and (self._closes(blocks[count - 1]) or self._is_id(blocks[count - 1])):
            count -= 1
        # An id names the block above it, so nothing may come between the two.
        if 0 < count < len(blocks) and self._is_id(blocks[count]):
            count += 1
        return blocks[:count]

    def _closes(self, block: Block) -> bool:
        if block.kind != "HtmlBlock":
            return block.kind in ("Rule", "FootnoteDefinition")
        if tag := _CLOSING_TAG.fullmatch(self.flat, block.start, block.end):
            return self.flat.find(f"<{tag[1]}", self.start, block.start) < 0
        return bool(_PLUGIN_SETTINGS.match(self.flat, block.start))

    def _is_id(self, block: Block) -> bool:
        return bool(BLOCK_ID.fullmatch(self.flat, block.start, block.end))

    def put(self, span: Span, lines: str, *, gap: int = 0, apart: bool = True) -> str:
        """Return the note with whole lines in place of `span`, after `gap` blank lines. `apart` leaves one below."""
        start, end = span
        rows = [""] * gap + lines.split("\n")
        following = self.flat[end : next_line(self.flat, end)].removeprefix(self.prefix.rstrip())
        if apart and following.strip():
            rows.append("")
        rows = [self.prefix + row if row else self.prefix.rstrip() for row in rows]
        if start and self.flat[start - 1] != "\n":
            rows.insert(0, "")  # The line above has no end yet.
        ending = line_end(self.text)
        added = "".join(row + ending for row in rows)
        text = self.text[:start] + added + self.text[end:]
        self._check(text, span, added)
        return text

    def _check(self, text: str, span: Span, added: str) -> None:
        """Read the result: the new lines must not run into the block above, nor swallow the one below."""
        start, end = span
        content_start = start + len(added) - len(added.lstrip("> \t\r\n"))
        body = read_body(text, self.body_start, self.dialect)
        if opened := [first for first, last in body.verbatim if first < start and content_start < last]:
            line = Lines(text).at(min(opened))
            raise BrainError(
                Code.INVALID_REQUEST,
                f"The code fence, comment or HTML that opens on line {line} is never closed, so the new text would "
                "land inside it. Close it with edit_note first.",
                line=line,
            )
        below = next((block for block in (*self.blocks, self.after) if block and block.start >= end), None)
        if below is None:
            return
        # A list may go on from the new lines, so its first item is what must remain.
        below = below.children[0] if below.kind == "List" else below
        moved = (below.kind, below.start - end + start + len(added))
        if not any((block.kind, block.start) == moved for block in body.root.walk()):
            raise Swallows


class Swallows(BrainError):
    def __init__(self) -> None:
        super().__init__(
            Code.INVALID_REQUEST,
            "The new text would swallow what follows it in the note. Close any code fence, comment or HTML in it, "
            "or place it with old_text in edit_note.",
        )


def section_of(note: Note, heading: Heading | None) -> Section:
    flat = with_newlines(note.text)
    body_start = note.frontmatter.body_start
    # Page properties count only while they open the page, so nothing may come before them.
    if not heading and (fields := page_properties_span(flat, body_start, note.dialect)):
        body_start = fields[1]
    root = read_body(note.text, body_start, note.dialect).root
    if note.is_drawing and (data := PLUGINS_PART.search(flat, body_start)):
        root.children = [block for block in root.children if block.start < data.start()]
    if heading is None:
        return Section(note.text, flat, note.dialect, body_start, None, root.children, None, "")
    parent, position = _place_of(heading, root)
    own = parent.children[position]
    blocks = list(takewhile(lambda block: not 0 < block.level <= own.level, parent.children[position + 1 :]))
    end = blocks[-1].end if blocks else own.end
    after = next((block for block in root.walk() if block.start >= end), None)
    prefix = ""
    if parent is not root:
        has_sub_items = parent.kind == "Item" and blocks and blocks[0].kind == "List"
        prefix = margin(flat, blocks[0] if has_sub_items else own)
    return Section(note.text, flat, note.dialect, body_start, own, blocks, after, prefix)


def _place_of(heading: Heading, root: Block) -> tuple[Block, int]:
    """Return the block that holds a heading, and the heading's position among its children."""
    for parent in (root, *root.walk()):
        for position, child in enumerate(parent.children):
            if child.kind == "Heading" and heading.start <= child.start < heading.end:
                return parent, position
    raise BrainError(Code.INVALID_REQUEST, "That heading opens no section of Markdown. Use old_text in edit_note.")


def margin(flat: str, block: Block) -> str:
    """Return what a later line needs in front to line up with the block."""
    return re.sub(r"[^\s>]", " ", flat[line_start(flat, block.start) : block.start])


def find_heading(note: Note, name: str, line: int | None = None) -> tuple[Heading, Span]:
    """Return the one heading of that name, with the span of its section. `line` picks among several."""
    starting = {heading.start: heading for heading in note.headings}
    lines = Lines(note.text)
    spans = [span for span in parts_named(note, name) if span[0] in starting]
    if not spans:
        names = list(dict.fromkeys(found.text for found in note.headings))
        near = difflib.get_close_matches(name[:300], names[:2000], n=5)
        raise BrainError(
            Code.NOT_FOUND,
            "The note has no such heading. Use one of the candidates, or append a new heading as part of content.",
            path=note.path,
            candidates=list(dict.fromkeys([*near, *names]))[:SHOWN],
        )
    picked = [span for span in spans if line and lines.around(span)[0] <= line <= lines.around(span)[1]][-1:]
    if len(picked if line else spans) != 1:
        raise BrainError(
            Code.NOT_FOUND if line else Code.AMBIGUOUS_TARGET,
            "No section of that name holds that line. Use a candidate's."
            if line
            else "Several headings have that name. Give its parent too, as Parent#Heading, or its level, as "
            "## Heading; edit_note also takes a candidate's `line`.",
            path=note.path,
            candidates=[{"line": lines.at(start)} for start, _ in spans[:SHOWN]],
        )
    span = (picked or spans)[0]
    return starting[span[0]], span


def as_lines(content: str) -> str:
    """Return the content with LF for line ends, and no blank line at either end."""
    lines = _BLANK_LINES.sub("", with_lf(content)).rstrip("\n")
    return lines if lines.strip() else ""


def with_body(note: Note, heading: Heading, content: str) -> str:
    """Replace a section's content, subsections included. Its heading, its spacing and what closes it stay."""
    section = section_of(note, heading)
    lines = as_lines(content)
    assert section.heading
    # Whoever read the section and sends it back changed has its heading and its closing blocks in it too.
    own = with_lf(note.text[section.heading.start : section.heading.end])
    if lines.startswith(own) and not lines[len(own) :].partition("\n")[0].strip():
        lines = as_lines(lines[len(own) :])
    old = section.content(section.blocks)
    closing = " ".join(section.source(block) for block in section.blocks[len(old) :]).split()
    if closing and lines.split()[-len(closing) :] == closing:
        old = section.blocks
    if not old:
        return section.put((section.start, section.start), lines, gap=1) if lines else note.text
    start = line_start(section.flat, old[0].start)
    end = next_line(section.flat, old[-1].end)
    if not lines:
        return note.text[: section.start] + note.text[end:]
    with suppress(Swallows):
        return section.put((start, end), lines, apart=not section.flat.startswith(f"{section.prefix}#", end))
    return section.put((start, end), lines)


def with_title(note: Note, heading: Heading, title: str) -> str:
    """Give a heading another text. It keeps its level unless `title` starts with its own # signs."""
    title = title.strip()
    if not title.strip("# ") or "\n" in with_lf(title):
        raise BrainError(Code.INVALID_REQUEST, "`new_heading` must be one line of text.")
    flat = with_newlines(note.text)
    written = flat[heading.start : heading.end].rstrip()
    start = heading.start + len(written) - len(written.lstrip())
    found = _TITLE.match(written.lstrip())
    assert found
    group = 2 if found[1] is None else 1  # The second is the text of an underlined heading.
    first, last = found.span(group)
    if re.match(r"#{1,6}[ \t]", title):
        first = 0
        last = len(written.lstrip())
    else:
        # Links may name the heading by an anchor in it.
        own, _ = without_attributes(found[group])
        ends = _ANCHORS.fullmatch(own)
        assert ends
        leading, trailing = ends.groups()
        if without_attributes(title)[0] == title:
            last -= len(found[group]) - len(own)
        if leading not in title:
            first += len(leading)
        if trailing not in title:
            last -= len(trailing)
        if group == 1 and written[first - 1] == "#":  # The heading had no text.
            title = f" {title}"
    return note.text[: start + first] + title + note.text[start + last :]
