"""What Obsidian reads in text that CommonMark leaves plain: highlights, tags, addresses, and links in properties."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from brain.web.rendering.nodes import Element, Node, link
from indexer.notes.dialect import PLAIN
from indexer.notes.parse import tag_name

_URL = r"(?P<url>\bhttps?://[^\s<>]{0,2000}[^\s<>.,;:!?)'\"])"
_IN_PROSE = re.compile(
    rf"==(?P<mark>[^=\s][^=]{{0,500}})==|\^\[(?P<aside>[^\[\]]{{1,2000}})\]|(?P<tag>{PLAIN.tag_pattern.pattern})|{_URL}"
)
_IN_VALUES = re.compile(
    rf"!?\[\[(?P<wiki>[^\[\]\n]{{1,1000}})\]\]|\[(?P<label>[^\[\]\n]{{1,500}})\]\((?P<address>[^\s()]{{1,2000}})\)|{_URL}"
)
_HIGHLIGHT_START, _HIGHLIGHT_END = re.compile(r"(?<![=\w])==(?=[^=\s]|\Z)"), re.compile(r"(?<![=\s])==(?!=)")


def decorated(children: list[Node]) -> list[Node]:
    nodes = [node for child in children for node in (_split(_IN_PROSE, child) if isinstance(child, str) else [child])]
    return _highlighted(nodes)


def value_nodes(name: str, value: object) -> list[Node]:
    """A property's whole value."""
    if isinstance(value, list):
        items = [["span", {"class": "item"}, *value_nodes(name, item)] for item in value]
        return [node for item in items for node in (" ", item)][1:]
    if not isinstance(value, str):
        return [] if value is None else [json.dumps(value, ensure_ascii=False)]
    if name.lower() in ("tag", "tags", "file.tags") and (tag := tag_name("#" + value.removeprefix("#"))):
        return [["a", {"tag": tag}, value]] if PLAIN.tag_pattern.fullmatch("#" + value.removeprefix("#")) else [value]
    return list(_split(_IN_VALUES, value))


def _split(pattern: re.Pattern[str], text: str) -> Iterator[Node]:
    at = 0
    for found in pattern.finditer(text):
        if element := _element({name: part for name, part in found.groupdict().items() if part}):
            if found.start() > at:
                yield text[at : found.start()]
            yield element
            at = found.end()
    if at < len(text):
        yield text[at:]


def _element(found: dict[str, str]) -> Element | None:
    match found:
        case {"url": url}:
            return ["a", {"href": url}, url]
        case {"mark": text}:
            return ["span", {"class": "highlight"}, *decorated([text])]
        case {"aside": text}:
            return ["small", {"class": "aside"}, *decorated([text])]
        case {"wiki": inner}:
            return [*link(inner, wiki=True), PLAIN.split_wikilink(inner).label or inner]
        case {"label": label, "address": address}:
            return [*link(address), label]
    return ["a", {"tag": tag}, found["tag"]] if (tag := tag_name(found["tag"])) else None


def _highlighted(nodes: list[Node]) -> list[Node]:
    """A highlight around bold text or a link has its two marks in different strings."""
    done: list[Node] = []
    start: tuple[int, str, str] | None = None
    for node in nodes:
        if isinstance(node, str) and start and (end := _HIGHLIGHT_END.search(node)):
            at, before, after = start
            done[at:] = [before, ["span", {"class": "highlight"}, after, *done[at + 1 :], node[: end.start()]]]
            node, start = node[end.end() :], None
        if isinstance(node, str) and (found := _HIGHLIGHT_START.search(node)):
            start = len(done), node[: found.start()], node[found.end() :]
        done.append(node)
    return done
