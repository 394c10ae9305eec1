"""The attachments that a note names in the manner of a link, where the parser reads none.

Such a near link stands in a plugin's code block, a comment or broken properties, or has a spelling that only some
apps show. It leads nowhere, but the access rules must not take its file for one that no note uses.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable

from indexer.formats.table import BY_SUFFIX
from indexer.notes.html_links import address
from indexer.notes.links import Link
from indexer.notes.names import fold, is_note

_WITHOUT_FORMAT = ".doc .xls .ppt .pages .numbers .zip .7z"
"""brain reads no text in such a file, but it lists the name and exports the file."""
_SUFFIXES = "|".join(
    suffix.removeprefix(".") for suffix in (*BY_SUFFIX, *_WITHOUT_FORMAT.split()) if not is_note(f"name{suffix}")
)
_SUFFIX = re.compile(rf"\.(?:{_SUFFIXES})\b", re.IGNORECASE | re.ASCII)
# What stands just before a file's name: a link's bracket, a folder, a quote, an attribute or a property's key.
_UP_TO_NAME = re.compile(r""".*(?:\[\[|\]\(|[/\\"=<]|(?<!\w)'|:\s)""")
_WEB_ADDRESS = re.compile(r"https?://[^\s()<>\"']*+$")
_MOST_ADDRESS_CHARS = 500
_SUFFIXES_IN_A_NAME = 3
_MOST = 2000


def nearly_linked(text: str, links: Iterable[Link]) -> tuple[str, ...]:
    """Return the folded names of those attachments. `links` are the links that the parser has read in the text."""
    # A path with backslashes is parsed, but leads nowhere.
    linked_ends = {link.target_span[1] for link in links if "\\" not in link.target}
    names: set[str] = set()
    # An address or a name may hold another suffix, as `.org`. Looking back past a few keeps the cost linear.
    previous_ends = deque([0], maxlen=_SUFFIXES_IN_A_NAME)
    for suffix in _SUFFIX.finditer(text):
        if suffix.end() not in linked_ends:
            start = max(previous_ends[0], suffix.start() - _MOST_ADDRESS_CHARS)
            if name := _name_at_end(text[start : suffix.end()].rpartition("\n")[2]):
                names.add(name)
        if len(names) == _MOST:
            break
        previous_ends.append(suffix.end())
    return tuple(sorted(names))


def _name_at_end(line: str) -> str:
    if "://" in line and _WEB_ADDRESS.search(line):
        return ""
    decoded = address(line)
    before = _UP_TO_NAME.match(decoded)
    return fold(decoded[before.end() :]).strip() if before else ""
