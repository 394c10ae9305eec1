"""The addresses in a note's HTML."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from urllib.parse import unquote

from indexer.notes.lines import with_newlines
from indexer.notes.links import Link
from indexer.notes.parse import Note

HTML_ADDRESS = re.compile(r"""(?i)\s(?:src|href)=(["'])(?![a-z][a-z0-9+.-]*:|//)([^"'#?<>\n]*+)(?:#([^"'<>\n]*+))?""")


def html_links(note: Note) -> Iterator[Link]:
    """Yield the addresses in a note's HTML, such as that of a sized image."""
    if not note.html:
        return
    source = with_newlines(note.text)
    for span in note.html:
        for found in HTML_ADDRESS.finditer(source, *span):
            if found[2] or found[3]:
                part = address(found[3] or "")
                yield Link(address(found[2]), "", False, "markdown", found.span(), found.span(2), part)


def address(written: str) -> str:
    """Decode the value of an HTML attribute that holds an address."""
    return unquote(html.unescape(written))
