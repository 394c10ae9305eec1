"""Names that every platform and every sync service can hold."""

from __future__ import annotations

import re
import unicodedata

from brain.base.errors import BrainError, Code
from indexer.notes.names import is_device

NAME_BYTES = 255
TITLE_BYTES = 120
_FORBIDDEN = re.compile(r'[<>:"|?*\\\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]')
_BREAKS_LINKS = re.compile(r"[/#^\[\]`$]|%%")


def check_name(name: str) -> None:
    """Refuse a new file's or folder's name that another platform forbids."""
    if found := _FORBIDDEN.search(name):
        character = found[0] if found[0].isprintable() else f"U+{ord(found[0]):04X}"
        fault = f"holds {character}, which is not allowed on every platform. Leave it out"
    elif name != name.strip() or name.endswith(".") or not name:
        fault = "is empty, starts with a space, or ends with a space or a dot, which Windows drops. Trim it"
    elif is_device(name):
        fault = "is reserved for a device on Windows. Choose another"
    elif len(name.encode()) > NAME_BYTES:
        fault = f"is longer than {NAME_BYTES} bytes. Shorten it"
    else:
        return
    raise BrainError(Code.INVALID_REQUEST, f"A name in that path {fault}.")


def safe_name(title: str) -> str:
    """Return the name nearest to a title that is portable and can be linked to."""
    words = _BREAKS_LINKS.sub(" ", _FORBIDDEN.sub(" ", unicodedata.normalize("NFC", title))).split()
    whole = " ".join(words).lstrip(". ")
    name = whole.encode()[:TITLE_BYTES].decode(errors="ignore").rstrip(". ")
    name = re.sub(r"(?i)\.(?=md$)", " ", name)  # a link would take it for the suffix
    return f"_{name}" if is_device(name) else name or "Untitled"
