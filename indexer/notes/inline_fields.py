"""Properties in a note's body, `key:: value`, as Dataview and Logseq write them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from indexer.notes.dialect import Dialect
from indexer.notes.frontmatter import Properties, scalar
from indexer.notes.lines import Span, end_of_line, line_start
from indexer.notes.markers import ITEM_MARKER
from indexer.notes.names import fold

_KEY = r"[^\W\d][\w /-]{0,60}?"
# `std::vector` is no field, so a space, a number or a link must follow the colons.
_WHOLE_LINE = re.compile(rf"[ \t>]*+(?:[-*+][ \t]+)?[*_]{{0,2}}({_KEY})[*_]{{0,2}}::[*_]{{0,2}}(?=[ \t\d]|\[\[)(.*)")
_WITHIN_LINE = re.compile(
    rf"\[(?<!\[\[)({_KEY})::((?:\[\[[^\[\]]{{0,300}}\]\]|[^\[\]]){{0,300}}+)\]"
    rf"|\(({_KEY})::[ \t]((?:\([^()]{{0,300}}\)|[^()]){{0,300}}+)\)"
)
_TASK_LINE = re.compile(rf"[ \t>]*+{ITEM_MARKER}[ \t]+\[.\]")
_LINKS = re.compile(r"\[\[[^\[\]]+\]\]")
PAGE_PROPERTIES = re.compile(r"\s*+(?:- )?(?:[ \t]*+[^\s:]++::(?: [^\n]*+)?(?:\n|\Z))++")
FIELD_START = r"(?m)^[ \t]*+(?:[-*+] )?([\w-][\w.-]*+)::"
"""The start of a line that is one field with a name of one word, which is the pattern's group."""
_MOST_FIELDS = 2000
_VALUE_CHARS = 2000
LIST_PROPERTIES = ("tags", "alias")
"""In these page properties, commas part the items of a list."""


def inline_fields(source: str, live: str) -> tuple[Properties, bool]:
    """Return the fields, and whether they were too many. `live` is `source` with code blanked.

    A repeated key makes a list. A field on a task's line is the task's, as in Dataview.
    """
    found: dict[str, tuple[str, list[object]]] = {}
    pairs = _pairs(source, live)
    for key, written in islice(pairs, _MOST_FIELDS):
        found.setdefault(fold(key), (key, []))[1].extend(_values(written))
    return {key: values[0] if len(values) == 1 else values for key, values in found.values()}, any(pairs)


def page_properties(source: str, start: int) -> Properties:
    """Return the `key:: value` lines that open a page, for a dialect that has such properties."""
    block = PAGE_PROPERTIES.match(source, start)
    properties = inline_fields(block[0], block[0])[0] if block else {}
    for key, value in properties.items():
        if fold(key) in LIST_PROPERTIES:
            written = ",".join(map(str, value)) if isinstance(value, list) else str(value or "")
            properties[key] = [name for part in written.split(",") if (name := part.strip(" #[]"))]
    return properties


def page_properties_span(source: str, start: int, dialect: Dialect) -> Span | None:
    """Return where the lines of a page's properties lie, if the dialect reads any there."""
    if dialect.has_page_properties and page_properties(source, start):
        block = PAGE_PROPERTIES.match(source, start)
        return block.span() if block else None
    return None


def _pairs(source: str, live: str) -> Iterator[tuple[str, str]]:
    end = 0
    while (colons := live.find("::", end)) >= 0:
        start = line_start(live, colons)
        end = end_of_line(live, colons)
        if _TASK_LINE.match(live, start, end):
            continue
        if whole := _WHOLE_LINE.match(live, start, end):
            yield whole[1].strip(), source[whole.start(2) : end]
            continue
        for found in _WITHIN_LINE.finditer(live, start, end):
            key, value = (1, 2) if found[1] else (3, 4)  # The field stands in square or in round brackets.
            yield found[key].strip(), source[found.start(value) : found.end(value)]


def _values(written: str) -> list[object]:
    text = written.strip()[:_VALUE_CHARS]
    if (links := _LINKS.findall(text)) and not _LINKS.sub("", text).strip(", "):
        return list(links)
    return [scalar(text, quoted=False)]
