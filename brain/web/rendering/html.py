"""The harmless HTML that notes use for formatting. All other HTML is shown as its source."""

from __future__ import annotations

import re

from bs4 import BeautifulSoup, ParserRejectedMarkup, Tag
from bs4.element import NavigableString, PageElement

from brain.web.rendering.nodes import DEPTH, Element, Node, link
from indexer.notes.dialect import PLAIN

_SAME = "kbd sub sup u ins del em strong small code span p div ul ol li table tr th td blockquote pre br hr"
_TAGS = {tag: tag for tag in (*_SAME.split(), "h1", "h2", "h3", "h4", "h5", "h6", "thead", "tbody", "caption")} | {
    "b": "strong",
    "i": "em",
    "s": "del",
    "strike": "del",
    "cite": "em",
    "tt": "code",
    "summary": "strong",
    **dict.fromkeys(("font", "abbr", "time", "mark"), "span"),
    **dict.fromkeys(("center", "details", "figure", "figcaption", "section", "aside"), "div"),
}
_TOKEN = re.compile(r"<(/?)([a-zA-Z][a-zA-Z0-9]*)(?=[\s/>])")
_EMPTY = ("br", "hr", "img")
_MOST_CHARS = 100_000
_MOST_OPEN = 5


class _Unsupported(Exception):
    pass


def source_of(html: str) -> Element:
    return ["code", {"class": "html"}, html]


def block(html: str) -> list[Node] | None:
    """Return the nodes of a piece of HTML, or None unless all of it can be shown."""
    if len(html) > _MOST_CHARS or not all(name.lower() in (*_TAGS, "a", "img") for _, name in _TOKEN.findall(html)):
        return None
    try:
        return [_node(child, 0) for child in BeautifulSoup(html, "html.parser").contents]
    except (_Unsupported, ParserRejectedMarkup):
        return None


def paired(children: list[Node]) -> list[Node]:
    """The parser gives the tags within a line one by one. Here each pair becomes an element."""
    done: list[Node] = []
    opened: list[tuple[str, int, Element]] = []
    for child in children:
        done.append(child)
        if isinstance(child, str) or child[:2] != source_of("")[:2] or not (token := _TOKEN.match(child[2])):
            continue
        name = token[2].lower()
        if token[1]:
            if opened and opened[-1][0] == name:
                _, at, element = opened.pop()
                done[at:] = [element + done[at + 1 : -1]]
        elif len(opened) < _MOST_OPEN and (found := block(child[2])) and isinstance(found[0], list):
            if name in _EMPTY:
                done[-1] = found[0]
            else:
                opened.append((name, len(done) - 1, found[0]))
    return done


def _node(node: PageElement, depth: int) -> Node:
    if type(node) is NavigableString:
        return str(node)
    if not isinstance(node, Tag) or depth > DEPTH // 2:
        raise _Unsupported
    children = [_node(child, depth + 1) for child in node.contents]
    if node.name == "img":
        picture = link(str(node.get("src", "")), PLAIN, embed=True)
        if picture[0] == "embed":
            raise _Unsupported
        return [*picture, "|".join(str(node[name]) for name in ("alt", "width") if node.get(name))]
    if node.name == "a":
        return [*(link(str(node["href"]), PLAIN) if node.get("href") else ["span", {}]), *children]
    if node.name not in _TAGS:
        raise _Unsupported
    spans = {name: str(node[name]) for name in ("colspan", "rowspan") if node.get(name)}
    return [_TAGS[node.name], {"class": "highlight"} if node.name == "mark" else spans, *children]
