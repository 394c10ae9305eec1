"""Whether the owner has locked a note. A typo in its frontmatter must not unlock it."""

from __future__ import annotations

import re

from brain.edits.text import with_lf
from indexer.base import limits
from indexer.notes.frontmatter import Frontmatter, read_frontmatter
from indexer.notes.inline_fields import page_properties

_YES = ("true", "yes", "on")
_SETTING = rf"""locked["']?[ \t]*+[:=][ \t"']*+(?:{"|".join(_YES)})\b"""
_ANYWHERE = re.compile(rf"(?i)\b{_SETTING}")
_UNINDENTED = re.compile(rf"""(?im)^["']?{_SETTING}""")
_OPENING_PARAGRAPH = re.compile(r"\s*+(?:--|\+\+)[^\n]*+\n++(?:[^\n]++\n?)*+")


def is_locked(text: str) -> bool:
    front = read_frontmatter(text)
    block = with_lf(text[slice(*front.span)])
    fields = page_properties(with_lf(text[front.body_start :][: limits.FRONTMATTER_CHARS]), 0)
    if _says_locked(Frontmatter(properties=fields)):
        return True
    if front.problem and front.body_start:
        return bool(_ANYWHERE.search(block))
    if front.body_start:
        # A valid block can lose the line too: to a repeated name, an open quote or a table above it.
        return _says_locked(front) or bool(_UNINDENTED.search(block))
    # A fence is missing or misplaced, or the block reads as prose.
    opening = _OPENING_PARAGRAPH.match(with_lf(text[: limits.FRONTMATTER_CHARS]))
    return bool(opening and _ANYWHERE.search(opening[0]))


def _says_locked(front: Frontmatter) -> bool:
    return any(value.lower() in _YES for value in front.values("locked"))
