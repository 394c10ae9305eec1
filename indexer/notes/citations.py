"""Tell the citations in a context from the text that they cite. No line of a note can pass for one."""

from __future__ import annotations

import json
import re

_BREAKS = r"\n\r\v\f\x1c-\x1e\x85\u2028\u2029"
"""Some program ends a line at each of these characters."""
_BREAK = re.compile(f"[{_BREAKS}]")
_NUMBER = rf"\[\d+\] (?=[^{_BREAKS}]*, (?:lines? \d|page \d|empty))"
CITATION = re.compile(f"^{_NUMBER}", re.MULTILINE)
"""It matches the number that starts a file's citation."""
_ANY = re.compile(rf"{_NUMBER}|\[(?:lines|page) \d")
_UNSEEN = rf"(?:[^\S{_BREAKS}]|[\xad\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff])"
"""It matches a space, or a character of no width."""
_LOOKALIKE = re.compile(rf"(?<![^{_BREAKS}]){_UNSEEN}*+(?={_ANY.pattern})")


def is_citation(line: str) -> bool:
    """Whether the line cites a file, or a later part of one."""
    return bool(_ANY.match(line))


def with_citations_escaped(text: str) -> str:
    """Put Markdown's backslash before each line of a note's text that reads like a citation."""
    return _LOOKALIKE.sub(r"\g<0>\\", text) if "[" in text else text


def on_one_line(text: str) -> str:
    """Write each line break as JSON's escape. A file's name may hold some."""
    return _BREAK.sub(lambda found: json.dumps(found[0])[1:-1], text)
