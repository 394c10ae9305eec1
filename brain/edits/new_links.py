"""Write a link that a note does not have yet, in the style that the vault's app is set to."""

from __future__ import annotations

import re
from urllib.parse import quote

from brain.edits.relink import relative
from indexer.apps.settings import AppSettings
from indexer.notes.names import without_suffix
from indexer.notes.parse import Note

_NOT_IN_ADDRESS = re.compile(r"[\s%#()<>]")


def new_link(settings: AppSettings, source: str, path: str, label: str, *, is_unique: bool) -> tuple[str, str]:
    """Return a link from `source` to the file at `path`, and its target. `is_unique` is said of that file's name.

    Not every name can stand in every style, so read the link again before it is used.
    """
    forms = {
        "shortest": path.rpartition("/")[2] if is_unique else path,
        "relative": relative(path, source, dotted=False),
        "absolute": path,
    }
    target = forms[settings.link_format]
    if settings.markdown_links:
        return f"[{label}]({_NOT_IN_ADDRESS.sub(lambda found: quote(found[0]), target)})", target
    return settings.dialect.wikilink(without_suffix(target), label), without_suffix(target)


def fitted_link(note: Note, offset: int, link: str) -> str:
    """Return a link as it must be written at that place. In a table, a bare `|` would end the cell."""
    return link.replace("|", "\\|") if any(table.start <= offset < table.end for table in note.layout.tables) else link


def plain_link(source: str, path: str, label: str) -> str:
    """Return a link in the form that can hold any folder's name, in any encoding."""
    return f"[{label}]({quote(relative(path, source, dotted=False))})"
