"""Where a note may name a file or a tag without a link that the index has. One pass over the vault finds it all."""

from __future__ import annotations

import re
from typing import NamedTuple

from brain.edits.mentions import naming_excerpt
from brain.edits.queries import may_hold_query
from indexer.links.resolver import link_name
from indexer.notes.html_links import HTML_ADDRESS, address
from indexer.notes.names import fold

# These only spare parsing the notes that cannot hold such a thing. A pattern that starts with plain text is quick.
_BASE_FENCES = (re.compile(rb"```[ \t]*base"), re.compile(rb"~~~[ \t]*base"))
_HTML_ATTRIBUTE = re.compile(rb"=(?i:(?<=src=)|(?<=href=))")


class Traces(NamedTuple):
    naming: str
    """See `naming_excerpt`."""
    in_html: tuple[str, ...]
    """The names that the note's HTML may link to."""
    with_query: str
    """The note's folded text, if it may hold a query."""
    with_base: str
    """The note's text, if it may hold a base."""


def traces_in(data: bytes) -> Traces | None:
    """Return None for a note that has none."""
    has_query = may_hold_query(data)
    has_base = any(fence.search(data) for fence in _BASE_FENCES)
    traces = Traces(
        naming_excerpt(data, has_query=has_query),
        _in_html(data.decode(errors="replace")) if _HTML_ATTRIBUTE.search(data) else (),
        fold(data.decode(errors="replace")) if has_query else "",
        data.decode() if has_base else "",
    )
    return traces if any(traces) else None


def _in_html(text: str) -> tuple[str, ...]:
    return tuple(link_name(address(found[2])) for found in HTML_ADDRESS.finditer(text))
