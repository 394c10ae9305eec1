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
_FILE_KEYS, _TEXT_KEYS = ("file", "background"), ("text", "link")


def canvas_links(source: str) -> list[Link]:
    """File cards have the style `card`, and name a whole path. Whatever is put at a span must be escaped as JSON."""
    return sorted(islice(_links(source), MAX_LINKS), key=lambda link: link.target_span)


def _links(source: str) -> Iterator[Link]:
    return (link for values in json_objects(source) for link in _of_object(source, values))


def json_objects(source: str) -> Iterator[dict[str, Span]]:
    """Each object, with the place of each value that is a string, inside its quotes."""
    objects: list[dict[str, Span]] = [{}]
    for token in _TOKEN.finditer(source):
        if token[0] == "{":
            objects.append({})
        elif token[0] == "}" and len(objects) > 1:
            yield objects.pop()
        elif token[2] is not None:
            objects[-1][token[1]] = token.span(2)


def _of_object(source: str, values: dict[str, Span]) -> Iterator[Link]:
    for key in _FILE_KEYS:
        if (span := values.get(key)) and (path := json_string(source, span)):
            part = json_string(source, values["subpath"]).removeprefix("#") if "subpath" in values else ""
            yield Link(path, "", True, "card", span, span, part)
    for key in _TEXT_KEYS:
        if (span := values.get(key)) and source.find("[", *span) >= 0:
            yield from _in_text(source, span)


def _in_text(source: str, span: Span) -> Iterator[Link]:
    escapes = [found.span() for found in _ESCAPE.finditer(source, *span)]
    extra = [0, *accumulate(end - start - 1 for start, end in escapes)]
    decoded_at = [start - span[0] - before for (start, _), before in zip(escapes, extra, strict=False)]

    def placed(within: Span) -> Span:
        start, end = (span[0] + offset + extra[bisect_left(decoded_at, offset)] for offset in within)
        return start, end

    for link in parse("card.md", json_string(source, span)).links:
        yield replace(link, span=placed(link.span), target_span=placed(link.target_span))


def json_string(source: str, span: Span) -> str:
    try:
        return printable(json.loads(source[span[0] - 1 : span[1] + 1], strict=False))
    except ValueError:
        return ""
