"""A note's body as a tree of blocks. It is parsed on demand, for edits and for links to a block."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from indexer.notes.comments import find_comments, without_code
from indexer.notes.dialect import Dialect
from indexer.notes.lines import Span, with_newlines
from indexer.notes.markdown import read_structure

_CONTAINERS = {"BlockQuote", "List", "Item", "FootnoteDefinition", "Table"}
_LEAVES = {"Paragraph", "Heading", "CodeBlock", "HtmlBlock", "TableHead", "TableRow", "Rule"}
_INDENT = re.compile(r"\s*")
_INDENT_IN_QUOTE = re.compile(r"[\s>]*")


@dataclass(slots=True)
class Block:
    """It runs from its first character to its last. A comment that opens a line is an HtmlBlock, whatever it holds."""

    kind: str
    start: int
    end: int
    level: int = 0
    """Only a heading has a level."""
    children: list[Block] = field(default_factory=list)

    def walk(self) -> Iterator[Block]:
        """Yield every block within this one, in the order of their starts."""
        waiting = self.children[::-1]
        while waiting:
            block = waiting.pop()
            yield block
            waiting += block.children[::-1]

    def around(self, offset: int) -> list[Block]:
        """Return the blocks within this one that hold the offset, outermost first."""
        trail = [self]
        while inner := next((child for child in trail[-1].children if child.start <= offset < child.end), None):
            trail.append(inner)
        return trail[1:]


@dataclass(frozen=True, slots=True)
class Body:
    root: Block
    verbatim: list[Span]
    """These are the fenced code, HTML and comments. What is put within them is not Markdown."""


def read_body(text: str, start: int, dialect: Dialect) -> Body:
    source = dialect.as_nested_commonmark(with_newlines(text))
    comments = _comments(source, start, dialect)
    tree = _Tree(_with_comments_as_html(source, comments), start)
    structure = read_structure(tree.source, start, tree.add)
    return Body(tree.root, [*structure.fences, *structure.html, *comments])


def _comments(source: str, start: int, dialect: Dialect) -> list[Span]:
    if "%%" not in source and "<!--" not in source:
        return []
    outside_code = without_code(source, start, read_structure(source, start), "x")
    return find_comments(outside_code, percent=dialect.has_percent_comments).in_order()


def _with_comments_as_html(source: str, comments: list[Span]) -> str:
    """Overwrite each comment with what the parser takes for one piece of HTML."""
    pieces = []
    done = 0
    for start, end in comments:
        filling = end - start - len("<??>")
        if filling >= 0:
            pieces += [source[done:start], f"<?{'x' * filling}?>"]
            done = end
    return "".join([*pieces, source[done:]])


class _Tree:
    """Builds the blocks from the parser's events."""

    def __init__(self, source: str, start: int) -> None:
        self.source = source
        self.root = Block("Body", start, len(source))
        self._open = [self.root]
        self._depth_in_leaf = 0
        self._bare_text: Block | None = None

    def add(self, event: Any, span: Span) -> None:
        opens = type(event) is dict and "Start" in event
        closes = type(event) is dict and "End" in event
        if self._depth_in_leaf:
            if opens:
                self._depth_in_leaf += 1
            elif closes:
                self._depth_in_leaf -= 1
            return
        if closes:
            self._close()
            return
        tag = event["Start"] if opens else event
        kind = tag if type(tag) is str else next(iter(tag))
        if kind in _CONTAINERS:
            self._open.append(self._new(kind, span))
            return
        if opens:
            self._depth_in_leaf = 1
        if kind == "Heading":
            self._new(kind, span).level = int(tag[kind]["level"].removeprefix("H"))
        elif kind in _LEAVES:
            self._new(kind, span)
        else:
            # The items of a tight list hold their text without a paragraph.
            self._bare_text = self._bare_text or self._new("Paragraph", span)
            self._bare_text.end = max(self._bare_text.end, self._trimmed_end(span))

    def _new(self, kind: str, span: Span) -> Block:
        indent = (_INDENT_IN_QUOTE if kind in ("List", "Item") else _INDENT).match(self.source, *span)
        assert indent
        block = Block(kind, indent.end(), max(indent.end(), self._trimmed_end(span)))
        self._open[-1].children.append(block)
        self._bare_text = None
        return block

    def _trimmed_end(self, span: Span) -> int:
        start, end = span
        while end > start and self.source[end - 1] in " \t\n":
            end -= 1
        return end

    def _close(self) -> None:
        block = self._open.pop()
        self._bare_text = None
        # The parser's span runs on to the next block, over blank lines and link definitions.
        if block.kind not in ("BlockQuote", "Table"):
            block.end = block.children[-1].end if block.children else block.start + 1
