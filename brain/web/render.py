"""A note as a tree of elements for the console.

No HTML is made here or parsed there: the page builds each element from this tree, so a note's text stays text.
A node is a string, or `[tag, attributes, *children]`.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import dropwhile
from typing import Any
from urllib.parse import unquote

import pyromark

from indexer.notes.frontmatter import read_frontmatter
from indexer.notes.lines import with_newlines
from indexer.notes.links import split_wikilink
from indexer.notes.names import printable
from indexer.notes.parse import TAG, tag_name

Element = list[Any]
Node = str | Element

DEPTH = 40
"""Elements that nest deeper give their text to the one at this depth."""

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
    "CodeBlock": "pre",
    "Item": "li",
    "Table": "table",
    "TableHead": "tr",
    "TableRow": "tr",
    "Emphasis": "em",
    "Strong": "strong",
    "Strikethrough": "del",
}
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_WRAPPED = range(60, 125)
"""A line of this length was most likely wrapped by an editor. Any other keeps its break, as in Obsidian."""
_AFTER_HEADING = " ›"
_WITH_LINES = _HEADINGS | {"p", "pre", "li", "tr"}
_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_SAFE_URL = re.compile(r"(?i)(?:https?://|mailto:)[^\s\x00-\x1f]+")
_PICTURE = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp|bmp|avif)$")
_BREAK = re.compile(r"(?i)<br\s*/?>")
_TABLE_ROW = re.compile(r"(?m)^\|(?:[-:| ]+$|(.*)\|$)")
_TASK = re.compile(r"\[(.)\](?: +|$)")
_CALLOUT = re.compile(r"\[!([\w-]{1,30})\][+-]? *")
_IN_PROSE = re.compile(
    rf"==(?P<mark>[^=\s][^=]{{0,500}})==|(?P<tag>{TAG.pattern})"
    r"|(?P<url>\bhttps?://[^\s<>]{0,2000}[^\s<>.,;:!?)'\"])"
)


def render(text: str, first_line: int = 1) -> list[Node]:
    """The note's body. Blocks carry `lines`, the first and last line of the file that they come from."""
    source, body_start = with_newlines(text), read_frontmatter(text).body_start if first_line == 1 else 0
    skipped = first_line - 1 + source.count("\n", 0, body_start)
    body = printable(source[body_start:]).encode()
    line_starts = [0, *(found.end() for found in re.finditer(b"\n", body))]
    tree = _Tree()
    events: Any = pyromark.events_with_range(body.decode(), options=_OPTIONS)
    for event, place in events:
        kind, value = _named(event)
        if kind == "Start":
            lines = [skipped + bisect_right(line_starts, at) for at in (place["start"], place["end"] - 1)]
            tree.open(*_named(value), lines)
        elif kind == "End":
            tree.close()
        elif kind == "SoftBreak":
            line = body[line_starts[bisect_right(line_starts, place["start"]) - 1] : place["start"]]
            tree.add(" " if len(line) in _WRAPPED and b"[!" not in line else ["br", {}])
        else:
            tree.add(_leaf(kind, value))
    return tree.root[2:]


def summary(passage: str) -> str:
    """A passage as one line of plain text, without the headings that open it."""
    blocks = render(_TABLE_ROW.sub(lambda row: (row[1] or "").replace(" | ", " · "), passage.strip()), first_line=2)
    prose = dropwhile(lambda block: isinstance(block, list) and block[0] in _HEADINGS, blocks)
    return " ".join("".join(map(_text, list(prose) or blocks)).split()).removesuffix(_AFTER_HEADING)


def _text(node: Node) -> str:
    if isinstance(node, str):
        return node
    text = "".join(map(_text, node[2:]))
    if node[0] in _HEADINGS:
        text += _AFTER_HEADING
    return f" {text} " if node[0] in _WITH_LINES or node[0] in ("br", "td", "th") else text


class _Tree:
    def __init__(self) -> None:
        self.root: Element = ["div", {}]
        self._open = [self.root]
        self._too_deep = 0
        self._cell = "td"

    def open(self, kind: str, value: Any, lines: list[int]) -> None:
        if len(self._open) > DEPTH:
            self._too_deep += 1
            return
        if kind in ("TableHead", "TableRow"):
            self._cell = "th" if kind == "TableHead" else "td"
        element: Element = [self._cell, {}] if kind == "TableCell" else _element(kind, value)
        if element[0] in _WITH_LINES:
            element[1]["lines"] = lines
        self._open[-1].append(element)
        self._open.append(element)

    def close(self) -> None:
        if self._too_deep:
            self._too_deep -= 1
            return
        element = self._open.pop()
        if element[0] == "li":
            _mark_task(element)
        elif element[0] == "blockquote":
            _mark_callout(element)
        if element[0] != "pre" and not any(around[0] in ("a", "img") for around in (element, *self._open)):
            element[2:] = [node for child in element[2:] for node in _decorated(child)]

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
            return _link(value, embed=kind == "Image")
        case "HtmlBlock":
            return ["pre", {"class": "html"}]
        case "FootnoteDefinition":
            return ["div", {"class": "footnote"}, ["sup", {}, value]]
    return [_PLAIN.get(kind, "span"), {}]


def _leaf(kind: str, value: Any) -> Node:
    match kind:
        case "Text" | "Html":
            return str(value)
        case "InlineHtml":
            return ["br", {}] if _BREAK.fullmatch(value) else ["code", {"class": "html"}, value]
        case "Code" | "InlineMath" | "DisplayMath":
            return ["code", {}, value]
        case "FootnoteReference":
            return ["sup", {}, value]
        case "Rule":
            return ["hr", {}]
    return ["br", {}]


def _link(link: Any, *, embed: bool) -> Element:
    address, wiki = link["dest_url"], isinstance(link["link_type"], dict)
    if link["link_type"] == "Email":
        address = f"mailto:{address}"
    if not wiki and _EXTERNAL.match(address):
        # Loading a remote picture would tell its host that the note was read, so it becomes a link.
        attributes = {"class": "remote"} if embed else {}
        return ["a", attributes | {"href": address}] if _SAFE_URL.fullmatch(address) else ["span", attributes]
    if wiki:
        target, heading, _ = split_wikilink(address)
    else:
        target, _, heading = map(unquote, address.partition("#"))
    if embed and _PICTURE.search(target):
        return ["img", {"target": target}]
    return ["a", {"target": target, "heading": heading}]


def _lead(element: Element) -> Element:
    """The element that holds the first text: itself, or its first paragraph."""
    return element[2] if len(element) > 2 and isinstance(element[2], list) and element[2][0] == "p" else element


def _take(pattern: re.Pattern[str], element: Element) -> str | None:
    if len(element) > 2 and isinstance(element[2], str) and (found := pattern.match(element[2])):
        element[2] = element[2][found.end() :]
        return found[1]
    return None


def _mark_task(item: Element) -> None:
    if (status := _take(_TASK, _lead(item))) is not None:
        item[1]["class"] = "task done" if status in "xX-" else "task"


def _mark_callout(quote: Element) -> None:
    lead = _lead(quote)
    if (kind := _take(_CALLOUT, lead)) is not None:
        end = lead.index(["br", {}]) if ["br", {}] in lead else len(lead)
        title = [node for node in lead[2:end] if node] or [kind.capitalize()]
        lead[2 : end + 1] = [["strong", {"class": "title"}, *title]]
        quote[1]["class"] = "callout"


def _decorated(node: Node) -> Iterator[Node]:
    """Obsidian's highlights, tags and bare addresses, which CommonMark leaves as text."""
    at = 0
    if isinstance(node, str):
        for found in _IN_PROSE.finditer(node):
            if found["tag"] and not tag_name(found["tag"]):
                continue
            if found.start() > at:
                yield node[at : found.start()]
            if found["url"]:
                yield ["a", {"href": found["url"]}, found["url"]]
            else:
                yield ["span", {"class": "tag" if found["tag"] else "highlight"}, found["tag"] or found["mark"]]
            at = found.end()
    if at == 0 or at < len(node):
        yield node[at:] if at else node
