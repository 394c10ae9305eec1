"""The attachments that a note uses without a link: through its HTML, or through a property such as `cover`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from indexer.formats.table import UNKNOWN, format_of
from indexer.notes.frontmatter import texts
from indexer.notes.html_links import html_links
from indexer.notes.links import Link
from indexer.notes.names import fold, is_note
from indexer.notes.parse import Note

NEVER_PATHS = ("id", "title", "tags", "tag", "aliases", "alias")
"""The values of these properties are names, even if they look like paths."""
_MOST = 2000


def mentioned_attachments(note: Note) -> list[Link]:
    """Return a link of the style `path` for each. It is not broken if there is no such file."""
    in_html = (replace(link, style="path", part="") for link in html_links(note) if _is_attachment(link.target))
    return list(islice(chain(in_html, _in_properties(note)), _MOST))


def _in_properties(note: Note) -> Iterator[Link]:
    for key, stated in (*note.frontmatter.properties.items(), *note.inline_fields.items()):
        if fold(key).strip() in NEVER_PATHS:
            continue
        for value in filter(_is_attachment, texts(stated)):
            # YAML may spell the value otherwise, and the link then stands at the note's start.
            start = max(note.text.find(value), 0)
            span = (start, start + len(value))
            yield Link(value, "", False, "path", span, span)


def _is_attachment(written: str) -> bool:
    return format_of(written) is not UNKNOWN and not is_note(written) and "://" not in written
