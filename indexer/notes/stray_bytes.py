"""UTF-8 with stray bytes in it. Each reads as the character that it is in Windows-1252, and stays a byte in an edit."""

from __future__ import annotations

import re
from collections import defaultdict, deque

# Python's `surrogateescape` stands for a stray byte by a lone surrogate, which no library accepts.
_CHARACTERS = {0xDC00 + byte: bytes([byte]).decode("windows-1252", "ignore") or chr(byte) for byte in range(128, 256)}
_SURROUNDINGS = ((30, 30), (2, 8), (8, 2), (8, 0), (0, 8), (2, 0), (0, 2), (0, 0))
"""How many characters before and after it must agree for a character to be the same one. The surest comes first."""


def readable(escaped: str) -> str:
    """Return the text with a character in the place of each stray byte."""
    return escaped.translate(_CHARACTERS)


def with_strays(escaped: str, edited: str) -> str:
    """Put the stray bytes back into an edit of `readable(escaped)`, wherever their places remain."""
    original = readable(escaped)
    if edited == original:
        return escaped
    # The same characters may also be in the text as proper UTF-8, so every one of them is followed.
    characters = {_CHARACTERS[ord(char)] for char in set(escaped) if ord(char) in _CHARACTERS}
    pattern = re.compile("|".join(characters))
    old_places = [found.start() for found in pattern.finditer(original)]
    new_places = [found.start() for found in pattern.finditer(edited)]
    result = list(edited)
    for before, after in _SURROUNDINGS:
        waiting: dict[tuple[str, str], deque[int]] = defaultdict(deque)
        for place in old_places:
            waiting[_around(original, place, before, after)].append(place)
        unmatched = []
        for place in new_places:
            if alike := waiting.get(_around(edited, place, before, after)):
                result[place] = escaped[alike.popleft()]
            else:
                unmatched.append(place)
        old_places = sorted(place for places in waiting.values() for place in places)
        new_places = unmatched
    return "".join(result)


def _around(text: str, place: int, before: int, after: int) -> tuple[str, str]:
    return text[max(place - before, 0) : place], text[place : place + after + 1]
