"""What a file is known by when it turns up in another folder."""

from __future__ import annotations

import hashlib
import re

from indexer.notes.names import fold
from indexer.records import Entry
from indexer.view.view import View

_READ_CHARS, _MARKED_CHARS = 200_000, 100_000
# What an editor rewrites when a folder is renamed: the folders in links and in other paths, and a link's label.
_REWRITTEN = re.compile(
    r"""(?<=\[\[)[^\[\]|#\n]{0,300}/ | (?<=\]\()[^\[\]\n]{0,300}?/(?=[^/()\n]{0,300}+\)) | \|[^\[\]|\n]{0,300}+(?=\]\])
    | (?<![^\s\[(<"'/]) [^\s\[(<"'/]*+/ | [<>]""",
    re.VERBOSE,
)
# What an app or a template puts in a note before anyone has written in it.
_SKELETON = re.compile(
    r"(?im)^(?:\#{1,6}[ \t].*|(?:title|date|created|modified|updated|tags):.*|[\w-]++:\W*?|todo|tbd|untitled)$"
)


def version_of(entry: Entry) -> str:
    """Equal for files with the same bytes. An attachment is not read, so its name and size stand for them."""
    return entry.revision[:12] if entry.is_note else attachment_version(entry.path, entry.stamp.size)


def attachment_version(path: str, size: object) -> str:
    return f"{fold(path.rpartition('/')[2])}:{size}"


def mark_of(view: View, entry: Entry) -> str:
    """Equal for notes that differ only in spacing and in their links' folders. "" if there is nothing to know it by."""
    if not entry.is_note:
        return version_of(entry) if entry.stamp.size else ""
    text = view.document(entry).text[:_READ_CHARS].replace("\r", "")
    if not re.search(r"[^\W_]", _SKELETON.sub("", text)):
        return ""
    bare = "".join(_REWRITTEN.sub("", text).split())[:_MARKED_CHARS]
    return hashlib.sha256(bare.encode(errors="replace")).hexdigest()[:12]
