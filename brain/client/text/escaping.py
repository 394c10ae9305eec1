"""Write a note's names and text so that none can pass for brain's own words.

A remark starts its line with a label and a colon. Nothing that is written here does.
"""

from __future__ import annotations

import re
import unicodedata

from brain.base.envelope import compact
from indexer.notes.citations import on_one_line

_WORD = re.compile(r"\w[\w./@#+:-]*")
_NOT_A_STRING = re.compile(r"true|false|null|[\d.]+")
_LIKE_A_COLON = "\u02d0\u02f8\u0589\u05c3\u2236\ua789"
_NAME = re.compile(rf'\w[^:{_LIKE_A_COLON},">×]*(?<! )')
_LONGEST_FENCE = 20


def value(item: object) -> str:
    """Write one word as it is, and anything else as JSON."""
    if isinstance(item, str) and _WORD.fullmatch(item) and not _NOT_A_STRING.fullmatch(item):
        return item
    return on_one_line(compact(item))


def name(path: str) -> str:
    """Write a path or a heading. It is a JSON string if it holds a sign with which brain parts a line."""
    is_plain = path.isprintable() and _NAME.fullmatch(unicodedata.normalize("NFKC", path))
    return path if is_plain else on_one_line(compact(path))


def quoted(text: str) -> list[str]:
    """Start every line with `>`, whichever character ends the line before it."""
    return [f">{line.rstrip()}" for line in text.splitlines()]


def fenced(text: str) -> list[str]:
    """Give a text unchanged, so that it can be copied, between two fences that it does not hold."""
    fence = min((_fence(text, sign) for sign in "`~"), key=len)
    if len(fence) > _LONGEST_FENCE:
        return quoted(text)
    return [fence, text.removesuffix("\n"), fence]


def _fence(text: str, sign: str) -> str:
    longest = max(map(len, re.findall(f"{sign}+", text)), default=0)
    return sign * max(3, longest + 1)
