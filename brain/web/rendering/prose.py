"""What notes apps read in text that CommonMark leaves plain: highlights, tags, addresses, and links in properties."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cache

from brain.web.rendering.nodes import Element, Node, link, text_of, vault_link, wikilink
from indexer.notes.dialect import Dialect
from indexer.notes.parse import tag_name

_URL = r"(?P<url>\bhttps?://[^\s<>]{0,2000}[^\s<>.,;:!?)'\"])"
_HIGHLIGHT = r"==(?P<highlight>[^=\s][^=]{0,500})=="
_WIKILINK = r"!?\[\[(?P<wiki>[^\[\]\n]{1,1000})\]\]"
_MARKDOWN_LINK = r"\[(?P<label>[^\[\]\n]{1,500})\]\((?P<address>[^\s()]{1,2000})\)"
_IN_VALUES = re.compile(f"{_WIKILINK}|{_MARKDOWN_LINK}|{_URL}")
_BRACKET = re.compile(r"(\^?\[|\])")
_HIGHLIGHT_START = re.compile(r"(?<![=\w])==(?=[^=\s]|\Z)")
_HIGHLIGHT_END = re.compile(r"(?<![=\s])==(?!=)")


def decorated(children: list[Node], dialect: Dialect) -> list[Node]:
    nodes: list[Node] = []
    for child in children:
        if isinstance(child, str):
            nodes += _split(_in_prose(dialect), child, dialect)
        elif tag := _bracketed_tag(nodes[-1] if nodes else "", child, dialect):
            nodes[-1:] = [nodes[-1][:-1], tag]
        else:
            nodes.append(child)
    return _with_asides(_highlighted(nodes))


def value_nodes(name: str, value: object, dialect: Dialect, *, is_item: bool = False) -> list[Node]:
    """Show a property's whole value."""
    if isinstance(value, list):
        items = [["span", {"class": "item"}, *value_nodes(name, item, dialect, is_item=True)] for item in value]
        return [node for item in items for node in (" ", item)][1:]
    if isinstance(value, dict):
        rows: list[Node] = [
            ["div", {}, ["span", {"class": "key"}, str(key)], " ", *value_nodes(str(key), item, dialect)]
            for key, item in value.items()
        ]
        return [["div", {"class": "nested"}, *rows]]
    if not isinstance(value, str):
        return [] if value is None else [json.dumps(value)]
    if name.lower() in ("tag", "tags", "file.tags") and (tag := tag_name(value)):
        is_one_tag = [value[slice(*span)] for span in dialect.tags_in(value, is_item=is_item)] == [value.lstrip("#")]
        return [["a", {"tag": tag}, value]] if is_one_tag else [value]
    return list(_split(_IN_VALUES, value, dialect))


@cache
def _in_prose(dialect: Dialect) -> re.Pattern[str]:
    own = {"tag": dialect.tag_pattern, "mention": dialect.mention_pattern, "block": dialect.block_reference}
    named = [f"(?P<{name}>{pattern.pattern})" for name, pattern in own.items() if pattern]
    return re.compile("|".join([_HIGHLIGHT, *named, _URL]))


def _bracketed_tag(before: Node, element: Element, dialect: Dialect) -> Element | None:
    """The parser gives `#[[two words]]` as text that ends in #, and then a wikilink."""
    if not dialect.bracketed_tag_pattern or not isinstance(before, str) or element[1].get("style") != "wiki":
        return None
    name = text_of(element[2:])
    if element[0] == "a" and dialect.bracketed_tag_pattern.search(f"{before[-2:]}[[{name}]]") and tag_name(name):
        return ["a", {"tag": tag_name(name)}, f"#{name}"]
    return None


def _split(pattern: re.Pattern[str], text: str, dialect: Dialect) -> Iterator[Node]:
    at = 0
    for found in pattern.finditer(text):
        if element := _element({name: part for name, part in found.groupdict().items() if part}, dialect):
            if found.start() > at:
                yield text[at : found.start()]
            yield element
            at = found.end()
    if at < len(text):
        yield text[at:]


def _element(found: dict[str, str], dialect: Dialect) -> Element | None:
    match found:
        case {"url": url}:
            return ["a", {"href": url}, url]
        case {"highlight": text}:
            return ["span", {"class": "highlight"}, *decorated([text], dialect)]
        case {"wiki": inner}:
            return [*wikilink(inner, dialect), dialect.split_wikilink(inner).label or inner]
        case {"label": label, "address": address}:
            return [*link(address, dialect), label]
        case {"mention": mention}:
            return [*vault_link(dialect.page_of_tag(mention), "tag"), mention]
        case {"block": reference}:
            return [*vault_link(reference, "block"), reference]
    tag = tag_name(found["tag"])
    return ["a", {"tag": tag}, found["tag"]] if tag else None


def _highlighted(nodes: list[Node]) -> list[Node]:
    """A highlight around bold text or a link has its two markers in different strings."""
    done: list[Node] = []
    opened: tuple[int, str, str] | None = None
    for node in nodes:
        if isinstance(node, str) and opened and (end := _HIGHLIGHT_END.search(node)):
            at, before, after = opened
            done[at:] = [before, ["span", {"class": "highlight"}, after, *done[at + 1 :], node[: end.start()]]]
            node = node[end.end() :]
            opened = None
        if isinstance(node, str) and (start := _HIGHLIGHT_START.search(node)):
            opened = (len(done), node[: start.start()], node[start.end() :])
        done.append(node)
    return done


def _with_asides(nodes: list[Node]) -> list[Node]:
    """Make an element of each inline footnote, `^[like this]`. It may hold other elements, and brackets."""
    if not any(isinstance(node, str) and "^[" in node for node in nodes):
        return nodes
    done: list[Node] = []
    start = 0
    depth = 0
    for node in nodes:
        for piece in _BRACKET.split(node) if isinstance(node, str) else [node]:
            if piece == "^[" and not depth:
                start = len(done)
                depth = 1
            elif piece in ("^[", "[") and depth:
                depth += 1
            elif piece == "]" and depth:
                depth -= 1
                if not depth:
                    done[start:] = [["small", {"class": "aside"}, *done[start + 1 :]]]
                    continue
            if piece:
                done.append(piece)
    return done
