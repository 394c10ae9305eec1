"""Builds the tree from the Markdown parser's events."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import pyromark

from brain.web.rendering import extensions, html
from brain.web.rendering.footnotes import link_footnotes
from brain.web.rendering.nodes import (
    DEPTH,
    WITH_LINES,
    Element,
    Node,
    elements,
    link,
    text_of,
    wikilink,
)
from brain.web.rendering.prose import decorated
from indexer.notes.dialect import PLAIN, Dialect
from indexer.notes.lines import Span, with_newlines
from indexer.notes.markdown import read_structure, with_maths_whole
from indexer.notes.names import printable
from indexer.notes.plain import named

_OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_MATH
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_WIKILINKS
)
_TAGS = {
    "Paragraph": "p",
    "BlockQuote": "blockquote",
    "CodeBlock": "pre",
    "Item": "li",
    "Table": "table",
    "TableHead": "tr",
    "TableRow": "tr",
    "Emphasis": "em",
    "Strong": "strong",
    "Strikethrough": "del",
}
_LONGEST_JOINED_TEXT = 4000


def render(
    text: str, dialect: Dialect, hidden: Iterable[Span] = (), *, flowing: bool = False, extended: bool = True
) -> list[Node]:
    """Show all but the `hidden` spans. Blocks carry `lines`, the first and last line of `text` that they come from.

    Each line keeps its break, as in Obsidian, unless `flowing`. Highlights, tags, block ids and inline footnotes are
    read only if it is `extended`.
    """
    lines = _lines_without(dialect.as_nested_commonmark(with_newlines(text)), hidden)
    body = b"".join(lines)
    line_starts = [0, *accumulate(map(len, lines[:-1]))]
    tree = _Tree(dialect, extended=extended)
    events: Any = pyromark.events_with_range(_for_the_parser(body.decode()), options=_OPTIONS)
    for event, place in events:
        kind, value = named(event)
        start, end = place["start"], place["end"]
        if kind == "Start":
            kind, value = named(value)
            if kind in ("Link", "Image") and isinstance(value["link_type"], dict):
                tree.open_wikilink(body[start:end].decode(errors="replace"))
            else:
                tree.open(kind, value, [bisect_right(line_starts, start), bisect_right(line_starts, end - 1)])
        elif kind == "End":
            tree.close()
        elif kind == "SoftBreak" and flowing:
            # A callout's title is its first line.
            line = lines[bisect_right(line_starts, start) - 1]
            tree.add(["br", {}] if b"[!" in line else " ")
        elif kind == "InlineMath" and body[end : end + 1].isdigit():
            tree.add(f"${value}$")  # Prices, as in $20/$30.
        else:
            tree.add(_leaf(kind, value))
    blocks = html.folded(tree.root[2:])
    link_footnotes(blocks)
    return blocks


def _for_the_parser(text: str) -> str:
    """Join each formula's lines, but not where code only shows a formula."""
    joined = with_maths_whole(text)
    if joined != text:
        for start, end in read_structure(text, 0).code_blocks:
            joined = joined[:start] + text[start:end] + joined[end:]
    return joined


def _lines_without(text: str, hidden: Iterable[Span]) -> list[bytes]:
    """Return what is left of each line. A line whose end is hidden runs on into the next."""
    lines = [""]
    done = 0
    for start, end in [*sorted(hidden), (len(text), len(text))]:
        first, *others = re.split(r"(?<=\n)", text[done:start])
        lines[-1] += first
        lines += others + [""] * text.count("\n", max(start, done), end)
        done = max(done, end)
    return [printable(line).encode() for line in lines]


class _Tree:
    def __init__(self, dialect: Dialect, *, extended: bool) -> None:
        self.root: Element = ["div", {}]
        self._dialect = dialect
        self._extended = extended
        self._open = [self.root]
        self._too_deep = 0
        self._cell = "td"
        self._alignments: list[str] = []
        self._labels: dict[int, str] = {}
        """The text that an open wikilink is to show, by its depth, where the parser misreads the link."""

    def open(self, kind: str, value: Any, lines: list[int]) -> None:
        if self._is_full():
            return
        if kind == "Table":
            self._alignments = [str(side).lower() for side in value]
        if kind in ("TableHead", "TableRow"):
            self._cell = "th" if kind == "TableHead" else "td"
        element = self._next_cell() if kind == "TableCell" else _element(kind, value, self._dialect)
        if element[0] in WITH_LINES:
            element[1]["lines"] = lines
        self._enter(element)

    def open_wikilink(self, written: str) -> None:
        """The parser reads every wikilink as Obsidian does, so the dialect is asked what it means."""
        if self._is_full():
            return
        inner = written.removeprefix("!").removeprefix("[[").removesuffix("]]")
        self._enter(wikilink(inner, self._dialect, embed=written.startswith("!")))
        pieces = self._dialect.split_wikilink(inner)
        if pieces != PLAIN.split_wikilink(inner):
            self._labels[len(self._open)] = pieces.label or "#".join(filter(None, [pieces.target, pieces.part]))

    def _is_full(self) -> bool:
        """Whether the tree is too deep for another element. If so, that element's end will be passed over too."""
        if len(self._open) <= DEPTH:
            return False
        self._too_deep += 1
        return True

    def _enter(self, element: Element) -> None:
        self._open[-1].append(element)
        self._open.append(element)

    def _next_cell(self) -> Element:
        side = self._alignments[len(self._open[-1]) - 2]
        return [self._cell, {} if side == "none" else {"class": side}]

    def close(self) -> None:
        if self._too_deep:
            self._too_deep -= 1
            return
        label = self._labels.pop(len(self._open), "")
        element = self._open.pop()
        if label:
            element[2:] = [label]
        if element[0] == "pre":
            _finish_preformatted(element)
        elif self._extended:
            self._extend(element)

    def _extend(self, element: Element) -> None:
        """Read what notes apps add to Markdown."""
        if element[0] == "li":
            extensions.show_task(element, self._dialect)
        elif element[0] == "blockquote":
            extensions.show_callout(element)
        if element[0] in ("p", "li"):
            extensions.drop_block_id(element)
        if not any(around[0] in ("a", "img", "embed") for around in (element, *self._open)):
            element[2:] = decorated(element[2:], self._dialect)
        element[2:] = html.folded(html.paired(element[2:]))
        for child in element[2:]:
            extensions.take_size(child)

    def add(self, node: Node) -> None:
        parent = self._open[-1]
        last = parent[-1]
        if isinstance(node, str) and isinstance(last, str) and parent[0] != "pre" and len(last) < _LONGEST_JOINED_TEXT:
            parent[-1] += node
        else:
            parent.append(node)


def _finish_preformatted(element: Element) -> None:
    """A block of HTML is shown as elements if it is harmless, and else as its source."""
    source = text_of(element[2:])
    if element[1].get("class") == "html" and (shown := html.block(source)) is not None:
        element[:] = ["div", {"lines": element[1]["lines"], **html.unpaired_folds(source)}, *shown]
    for child in elements(element[2:]):
        extensions.take_size(child)


def _element(kind: str, value: Any, dialect: Dialect) -> Element:
    match kind:
        case "Heading":
            return [value["level"].lower(), {}]
        case "List":
            return ["ul", {}] if value is None else ["ol", {"start": value}]
        case "Link" | "Image":
            scheme = "mailto:" if value["link_type"] == "Email" else ""
            return link(scheme + value["dest_url"], dialect, embed=kind == "Image")
        case "HtmlBlock":
            return ["pre", {"class": "html"}]
        case "FootnoteDefinition":
            return ["div", {"class": "footnote", "name": value}]
    return [_TAGS.get(kind, "span"), {}]


def _leaf(kind: str, value: Any) -> Node:
    match kind:
        case "Text" | "Html":
            return str(value)
        case "InlineHtml":
            return html.source_of(value)
        case "Code":
            return ["code", {}, value]
        case "InlineMath" | "DisplayMath":
            return ["math", {"display": kind == "DisplayMath"}, value]
        case "FootnoteReference":
            return ["sup", {"name": value}]
        case "Rule":
            return ["hr", {}]
    return ["br", {}]
