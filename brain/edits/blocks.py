"""A note's body as a tree of blocks, so that an edit can land between two of them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from indexer.notes.comments import find_comments
from indexer.notes.lines import Span, blank, with_newlines
from indexer.notes.markdown import read_structure

_CONTAINERS = {"BlockQuote", "List", "Item", "FootnoteDefinition", "Table"}
_LEAVES = {"Paragraph", "Heading", "CodeBlock", "HtmlBlock", "TableHead", "TableRow", "Rule"}
_INDENT = re.compile(r"\s*")
_INDENT_IN_QUOTE = re.compile(r"[\s>]*")


@dataclass(slots=True)
class Block:
    """From its first character to its last. A comment that opens a line is an HtmlBlock, whatever it holds."""

    kind: str
    start: int
    end: int
    level: int = 0
    """Of a heading."""
    children: list[Block] = field(default_factory=list)

    def walk(self) -> Iterator[Block]:
        """Every block within this one, in the order of their starts."""
        waiting = self.children[::-1]
        while waiting:
            yield (block := waiting.pop())
            waiting += block.children[::-1]


@dataclass(frozen=True, slots=True)
class Body:
    root: Block
    verbatim: list[Span]
    """Fenced code, HTML and comments: what is put within them is not Markdown."""


def read_body(text: str, start: int) -> Body:
    source = with_newlines(text)
    comments = _comments(source, start)
    pieces, done = [], 0
    for first, last in comments:
        # To the parser, this is one piece of HTML.
        pieces += [
            source[done:first],
            "<?" + "x" * (last - first - 4) + "?>" if last - first > 3 else source[first:last],
        ]
        done = last
    tree = _Tree("".join([*pieces, source[done:]]), start)
    structure = read_structure(tree.source, start, tree.add)
    fenced = [span for span in structure.code_blocks if source.startswith(("```", "~~~"), span[0])]
    return Body(tree.root, [*fenced, *structure.html, *comments])


def _comments(source: str, start: int) -> list[Span]:
    if "%%" not in source and "<!--" not in source:
        return []
    structure = read_structure(source, start)
    code = [(first, last - source.startswith("\n", last - 1)) for first, last in [(0, start), *structure.code_blocks]]
    found = find_comments(blank(source, [*code, *structure.literals], "x"))
    return sorted([*found.html, *found.percent])


class _Tree:
    def __init__(self, source: str, start: int) -> None:
        self.source, self.root = source, Block("Body", start, len(source))
        self._open = [self.root]
        self._within_leaf = 0
        self._bare: Block | None = None

    def add(self, event: Any, span: Span) -> None:
        opens, closes = (type(event) is dict and key in event for key in ("Start", "End"))
        if self._within_leaf:
            self._within_leaf += opens - closes
            return
        if closes:
            self._close()
            return
        tag = event["Start"] if opens else event
        kind = tag if type(tag) is str else next(iter(tag))
        if kind in _CONTAINERS:
            self._open.append(self._new(kind, span))
            return
        self._within_leaf = int(opens)
        if kind in _LEAVES:
            self._new(kind, span).level = int(tag[kind]["level"][1]) if kind == "Heading" else 0
        else:
            # The items of a tight list hold their text without a paragraph.
            self._bare = self._bare or self._new("Paragraph", span)
            self._bare.end = max(self._bare.end, self._trimmed(span))

    def _new(self, kind: str, span: Span) -> Block:
        indent = (_INDENT_IN_QUOTE if kind in ("List", "Item") else _INDENT).match(self.source, *span)
        assert indent
        self._open[-1].children.append(block := Block(kind, indent.end(), max(indent.end(), self._trimmed(span))))
        self._bare = None
        return block

    def _trimmed(self, span: Span) -> int:
        start, end = span
        while end > start and self.source[end - 1] in " \t\n":
            end -= 1
        return end

    def _close(self) -> None:
        block, self._bare = self._open.pop(), None
        # The parser's span runs on to the next block, over blank lines and link definitions.
        if block.kind not in ("BlockQuote", "Table"):
            block.end = block.children[-1].end if block.children else block.start + 1
