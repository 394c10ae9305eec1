"""Patterns that are valid, but written as for another program, so that they find nothing or far too much."""

from __future__ import annotations

import re

_ESCAPE = re.compile(r"\\.", re.DOTALL)
_BETWEEN_SLASHES = re.compile(r"/.+/[dgimsuvxy]*", re.DOTALL)
_GREP_OPERATOR = re.compile(r"\\[|+?]|\\\(.+\\\)|\\\{\d+,?\d*\\\}")
_WIKILINK = re.compile(r"\[\[(?!:\^?[a-z]+:\])[^\[\]]+\]\]")


def slip_in(pattern: str, *, has_found: bool) -> str:
    """Return a warning of what the pattern seems to mean and does not, or ""."""
    if _WIKILINK.search(_ESCAPE.sub("_", pattern)):
        return r"In a pattern, [[ab]] matches any one of those characters. For a link, write \[\[ab\]\], or use exact."
    if has_found:
        return ""
    if _BETWEEN_SLASHES.fullmatch(pattern):
        return "The slashes around a pattern, and any flags after them, were searched for as text. Leave them out."
    if _GREP_OPERATOR.search(pattern.replace("\\\\", "")):
        return (
            r"Unlike in grep, \| \( \) \+ \? and \{ match those very signs. For an operator, leave out the backslash."
        )
    return ""
