"""From the Markdown parser's events to the tree."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, dropwhile
from typing import Any

import pyromark

from brain.web.rendering import html
from brain.web.rendering.maths import maths
from brain.web.rendering.nodes import DEPTH, Element, Node, elements, link, text_of
from brain.web.rendering.prose import decorated
from indexer.notes.lines import Span, with_newlines
from indexer.notes.markdown import read_structure, with_maths_whole
from indexer.notes.names import printable

_OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_MATH
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_WIKILINKS
)
_PLAIN = {
    "Paragraph": "p",
    "BlockQuote": "blockquote",
    "Item": "li",
    "Table": "table",
    "TableHead": "tr",
    "TableRow": "tr",
    "Emphasis": "em",
    "Strong": "strong",
    "Strikethrough": "del",
}
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_AFTER_HEADING = " ›"
_WITH_LINES = _HEADINGS | {"p", "pre", "li", "tr", "div"}
_TABLE_ROW = re.compile(r"(?m)^\|(?:[-:| ]+$|(.*)\|$)")
_TASK = re.compile(r"\[(.)\](?: +|$)")
_TASK_CLASSES = {" ": "task", "x": "task done", "X": "task done", "-": "task cancelled"}
_CALLOUT = re.compile(r"\[!([\w-]{1,30})(?:\|[^\]]{0,100})?\]([+-]?) *")
_BLOCK_ID = re.compile(r"(?:^|\s)\^[\w-]+\s*\Z")
_SIZE = re.compile(r"(?:^|\\?\|)\s*([1-9][0-9]{0,3})(?:x[0-9]{1,4})?\s*\Z")


def render(text: str, hidden: Iterable[Span] = (), *, flowing: bool = False) -> list[Node]:
    """All but the `hidden` spans. Blocks carry `lines`, the first and last line of `text` that they come from.

    Each line keeps its break, as in Obsidian, unless `flowing`.
    """
    lines = _lines_without(with_newlines(text), hidden)
    body, line_starts = b"".join(lines), [0, *accumulate(map(len, lines[:-1]))]
    tree = _Tree()
    events: Any = pyromark.events_with_range(_for_the_parser(body.decode()), options=_OPTIONS)
    for event, place in events:
        kind, value = _named(event)
        if kind == "Start":
            tree.open(*_named(value), [bisect_right(line_starts, at) for at in (place["start"], place["end"] - 1)])
        elif kind == "End":
            tree.close()
        elif kind == "SoftBreak" and flowing:
            # A callout's title is its first line.
            line = lines[bisect_right(line_starts, place["start"]) - 1]
            tree.add(["br", {}] if b"[!" in line else " ")
        elif kind == "InlineMath" and body[place["end"] : place["end"] + 1].isdigit():
            tree.add(f"${value}$")  # Prices, as in $20/$30.
        else:
            tree.add(_leaf(kind, value))
    _link_footnotes(tree.root[2:])
    return tree.root[2:]


def summary(passage: str) -> str:
    """A passage as one line of plain text, without the headings that open it."""
    blocks = render(_TABLE_ROW.sub(lambda row: (row[1] or "").replace(" | ", " · "), passage.strip()))
    prose = dropwhile(lambda block: isinstance(block, list) and block[0] in _HEADINGS, blocks)
    return " ".join("".join(map(_plain, list(prose) or blocks)).split()).removesuffix(_AFTER_HEADING)


def _for_the_parser(text: str) -> str:
    """A formula's lines are joined, but not where code only shows one."""
    if (joined := with_maths_whole(text)) != text:
        for start, end in read_structure(text, 0).code_blocks:
            joined = joined[:start] + text[start:end] + joined[end:]
    return joined


def _lines_without(text: str, hidden: Iterable[Span]) -> list[bytes]:
    """What is left of each line. One whose end is hidden runs on into the next."""
    lines, done = [""], 0
    for start, end in [*sorted(hidden), (len(text), len(text))]:
        first, *others = re.split(r"(?<=\n)", text[done:start])
        lines[-1] += first
        lines += others + [""] * text.count("\n", max(start, done), end)
        done = max(done, end)
    return [printable(line).encode() for line in lines]


def _plain(node: Node) -> str:
    if isinstance(node, str):
        return node
    if node[0] == "math":
        return str(node[1]["source"])
    text = "".join(map(_plain, node[2:]))
    if node[0] in _HEADINGS:
        text += _AFTER_HEADING
    apart = node[0] in _WITH_LINES or node[0] in ("br", "td", "th") or node[1].get("class") in ("title", "aside")
    return f" {text} " if apart else text


class _Tree:
    def __init__(self) -> None:
        self.root: Element = ["div", {}]
        self._open = [self.root]
        self._too_deep = 0
        self._cell, self._alignments = "td", list[str]()

    def open(self, kind: str, value: Any, lines: list[int]) -> None:
        if len(self._open) > DEPTH:
            self._too_deep += 1
            return
        if kind == "Table":
            self._alignments = [str(side).lower() for side in value]
        if kind in ("TableHead", "TableRow"):
            self._cell = "th" if kind == "TableHead" else "td"
        element = self._next_cell() if kind == "TableCell" else _element(kind, value)
        if element[0] in _WITH_LINES:
            element[1]["lines"] = lines
        self._open[-1].append(element)
        self._open.append(element)

    def _next_cell(self) -> Element:
        side = self._alignments[len(self._open[-1]) - 2]
        return [self._cell, {} if side == "none" else {"class": side}]

    def close(self) -> None:
        if self._too_deep:
            self._too_deep -= 1
            return
        element = self._open.pop()
        if element[0] == "pre":
            if element[1].get("class") == "html" and (shown := html.block(text_of(element[2:]))) is not None:
                element[:] = ["div", {"lines": element[1]["lines"]}, *shown]
            for picture in elements(element[2:]):
                _take_size(picture)
            return
        if element[0] == "li":
            _mark_task(element)
        elif element[0] == "blockquote":
            _mark_callout(element)
        if element[0] in ("p", "li"):
            _drop_block_id(element)
        if not any(around[0] in ("a", "img", "embed") for around in (element, *self._open)):
            element[2:] = decorated(element[2:])
        element[2:] = html.paired(element[2:])
        for picture in element[2:]:
            _take_size(picture)

    def add(self, node: Node) -> None:
        parent = self._open[-1]
        if isinstance(node, str) and isinstance(parent[-1], str) and parent[0] != "pre" and len(parent[-1]) < 4000:
            parent[-1] += node
        else:
            parent.append(node)


def _named(item: Any) -> tuple[str, Any]:
    return (item, None) if isinstance(item, str) else next(iter(item.items()))


def _element(kind: str, value: Any) -> Element:
    match kind:
        case "Heading":
            return [value["level"].lower(), {}]
        case "List":
            return ["ul", {}] if value is None else ["ol", {"start": value}]
        case "Link" | "Image":
            address = ("mailto:" if value["link_type"] == "Email" else "") + value["dest_url"]
            return link(address, wiki=isinstance(value["link_type"], dict), embed=kind == "Image")
        case "CodeBlock":
            return ["pre", {"class": "base"} if str(_named(value)[1]).strip() == "base" else {}]
        case "HtmlBlock":
            return ["pre", {"class": "html"}]
        case "FootnoteDefinition":
            return ["div", {"class": "footnote", "name": value}]
    return [_PLAIN.get(kind, "span"), {}]


def _leaf(kind: str, value: Any) -> Node:
    match kind:
        case "Text" | "Html":
            return str(value)
        case "InlineHtml":
            return html.source_of(value)
        case "Code":
            return ["code", {}, value]
        case "InlineMath" | "DisplayMath":
            return maths(value, display=kind == "DisplayMath")
        case "FootnoteReference":
            return ["sup", {"name": value}]
        case "Rule":
            return ["hr", {}]
    return ["br", {}]


def _lead(element: Element) -> Element:
    """The element that holds the first text: itself, or its first paragraph."""
    return element[2] if len(element) > 2 and isinstance(element[2], list) and element[2][0] == "p" else element


def _take(pattern: re.Pattern[str], element: Element) -> re.Match[str] | None:
    if len(element) > 2 and isinstance(element[2], str) and (found := pattern.match(element[2])):
        element[2] = element[2][found.end() :]
        return found
    return None


def _mark_task(item: Element) -> None:
    if found := _take(_TASK, _lead(item)):
        item[1] |= {"class": _TASK_CLASSES.get(found[1], "task"), "status": found[1]}


def _mark_callout(quote: Element) -> None:
    lead = _lead(quote)
    if lead is quote or not (found := _take(_CALLOUT, lead)):
        return
    kind, fold = found.groups()
    end = next((at for at, node in enumerate(lead[2:], 2) if isinstance(node, list) and node[0] == "br"), len(lead))
    words, first = [node for node in lead[2:end] if node] or [kind.capitalize()], lead[1]["lines"][0]
    title = ["summary" if fold else "div", {"class": "title", "lines": [first, first]}, *words]
    del lead[2 : end + 1]
    attributes = {"class": "callout", "kind": kind.lower()} | ({"open": True} if fold == "+" else {})
    quote[:3] = ["details" if fold else "blockquote", attributes, title, *([lead] if lead[2:] else [])]


def _drop_block_id(block: Element) -> None:
    """It ends a paragraph, or an item's own text."""
    lists = (at for at, node in enumerate(block[2:], 2) if isinstance(node, list) and node[0] in ("ul", "ol"))
    if isinstance(block[last := next(lists, len(block)) - 1], str):
        block[last] = _BLOCK_ID.sub("", block[last])


def _take_size(node: Node) -> None:
    """Obsidian gives a picture's width at the end of its description, as `|120` or `|120x80`."""
    if isinstance(node, list) and node[0] == "img" and (found := _SIZE.search(description := text_of(node[2:]))):
        node[1]["width"] = int(found[1])
        node[2:] = [description[: found.start()]]


def _link_footnotes(blocks: list[Node]) -> None:
    """Number them as they are met, and link each mark to its text and back."""
    marks: dict[str, list[Element]] = {}
    texts, line, first_met = {}, 1, dict[str, int]()
    for element in elements(blocks):
        line = element[1].get("lines", [line])[0]
        if name := element[1].pop("name", "").casefold():
            marks.setdefault(name, [])
            if element[0] == "sup":
                marks[name].append(element)
                first_met.setdefault(name, line)
            else:
                texts[name] = element
    for number, name in enumerate(marks, 1):
        text, to = texts.get(name), {"target": "", "heading": ""}
        about = {"line": text[1]["lines"][0], "title": " ".join(_plain(text).split())[:500]} if text else {}
        for mark in marks[name]:
            mark.append(["a", to | about, str(number)])
        if text:
            text.insert(2, ["a", to | {"line": first_met.get(name, line)}, f"{number}."])
