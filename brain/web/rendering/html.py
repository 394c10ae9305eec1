"""The harmless HTML that notes use for formatting. All other HTML is shown as its source."""

from __future__ import annotations

import re

from bs4 import BeautifulSoup, ParserRejectedMarkup, Tag
from bs4.element import NavigableString, PageElement

from brain.web.rendering.nodes import DEPTH, Element, Node, elements, link
from indexer.notes.dialect import PLAIN

_SAME = (
    "kbd sub sup u ins del em strong small code span p div ul ol li table tr th td blockquote pre br hr details summary"
)
_TAGS = {tag: tag for tag in (*_SAME.split(), "h1", "h2", "h3", "h4", "h5", "h6", "thead", "tbody", "caption")} | {
    "b": "strong",
    "i": "em",
    "s": "del",
    "strike": "del",
    "cite": "em",
    "tt": "code",
    **dict.fromkeys(("font", "abbr", "time", "mark"), "span"),
    **dict.fromkeys(("center", "figure", "figcaption", "section", "aside"), "div"),
}
_TOKEN = re.compile(r"<(/?)([a-zA-Z][a-zA-Z0-9]*)(?=[\s/>])")
_EMPTY = ("br", "hr", "img")
_MOST_CHARS = 100_000
_MOST_OPEN = 5
_UNPAIRED = "unpaired_folds"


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


def unpaired_folds(html: str) -> dict[str, int]:
    """Return an attribute for `folded`: how many more `<details>` a block of HTML opens than it closes."""
    excess = sum(-1 if closes else 1 for closes, name in _TOKEN.findall(html) if name.lower() == "details")
    return {_UNPAIRED: excess} if excess else {}


def folded(blocks: list[Node]) -> list[Node]:
    """A `<details>` with Markdown in it opens in one block and closes in a later one. Move those between into it."""
    done: list[Node] = []
    opened = [done]
    for each in blocks:
        excess = each[1].pop(_UNPAIRED, 0) if isinstance(each, list) else 0
        opened[-1].append(each)
        if excess > 0:
            folds = [element for element in elements([each]) if element[0] == "details"]
            opened += folds[-excess:][: _MOST_OPEN + 1 - len(opened)]
        elif excess < 0:
            del opened[max(len(opened) + excess, 1) :]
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
    if node.name == "details":
        return ["details", {"open": node.has_attr("open")}, *children]
    spans = {name: str(node[name]) for name in ("colspan", "rowspan") if node.get(name)}
    return [_TAGS[node.name], {"class": "highlight"} if node.name == "mark" else spans, *children]
