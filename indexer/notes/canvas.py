"""The links in a canvas, or in a drawing that is plain JSON, with their places in that JSON."""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, islice

from indexer.notes.lines import Span
from indexer.notes.links import Link
from indexer.notes.names import printable
from indexer.notes.parse import MAX_LINKS, parse

_STRING = r'"((?:[^"\\]++|\\.)*+)"?'
# Every string is matched, so that the text within one is never taken for a key.
_TOKEN = re.compile(rf"{_STRING}(?:\s*+:\s*+{_STRING})?|[{{}}]", re.DOTALL)
_ESCAPE = re.compile(r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\w{4}|\\.", re.DOTALL)
_FILE_KEYS = ("file", "background")
_TEXT_KEYS = ("text", "link")


def canvas_links(source: str) -> list[Link]:
    """Return the links in order. A file card names a whole path. Whatever is put at a span must be escaped as JSON."""
    links = (link for values in json_objects(source) for link in _links_of_object(source, values))
    return sorted(islice(links, MAX_LINKS), key=lambda link: link.target_span)


def json_objects(source: str) -> Iterator[dict[str, Span]]:
    """Yield each object as a map from its keys to the spans of their strings, inside the quotes."""
    objects: list[dict[str, Span]] = [{}]
    for token in _TOKEN.finditer(source):
        if token[0] == "{":
            objects.append({})
        elif token[0] == "}" and len(objects) > 1:
            yield objects.pop()
        elif token[2] is not None:
            objects[-1][token[1]] = token.span(2)


def _links_of_object(source: str, values: dict[str, Span]) -> Iterator[Link]:
    for key in _FILE_KEYS:
        if key in values and (link := card_link(source, values, key)).target:
            yield link
    for key in _TEXT_KEYS:
        if (span := values.get(key)) and source.find("[", *span) >= 0:
            yield from _links_in_text(source, span)


def card_link(source: str, values: dict[str, Span], key: str) -> Link:
    """Read the path under an object's `key` as a link, with the heading or block that its `subpath` names."""
    span = values[key]
    part = json_string(source, values["subpath"]).removeprefix("#") if "subpath" in values else ""
    return Link(json_string(source, span), "", True, "card", span, span, part)


def _links_in_text(source: str, span: Span) -> Iterator[Link]:
    """Yield the links in a card's Markdown, with their spans counted in the JSON, where an escape is longer."""
    text_start = span[0]
    escapes = [found.span() for found in _ESCAPE.finditer(source, *span)]
    added_before = [0, *accumulate(end - start - 1 for start, end in escapes)]
    decoded_offsets = [start - text_start - added for (start, _), added in zip(escapes, added_before, strict=False)]

    def in_json(decoded: Span) -> Span:
        start, end = (text_start + offset + added_before[bisect_left(decoded_offsets, offset)] for offset in decoded)
        return start, end

    for link in parse("card.md", json_string(source, span)).links:
        yield replace(link, span=in_json(link.span), target_span=in_json(link.target_span))


def json_string(source: str, span: Span) -> str:
    """Decode the string at a span. One that is malformed is empty."""
    try:
        return printable(json.loads(source[span[0] - 1 : span[1] + 1], strict=False))
    except ValueError:
        return ""
