"""The places in a file's text that are no headings or pages: slides, a notebook's cells, and times."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

_FIRST_REACH = 2000


@dataclass(frozen=True, slots=True)
class Places:
    """A reader starts each place with a marker. The pattern finds those, and has the place's number as its group."""

    pattern: str
    unit: str = ""

    def markers(self, text: str, start: int = 0) -> Iterator[re.Match[str]]:
        return re.compile(self.pattern, re.MULTILINE).finditer(text, start)

    def removed_from(self, text: bytes) -> bytes:
        return re.sub(self.pattern.encode(), b"", text, flags=re.MULTILINE)

    def at(self, text: str, offset: int) -> str:
        """Name the place that holds the offset, such as "slide 3". It is "" before the first."""
        pattern = re.compile(self.pattern, re.MULTILINE)
        end = text.find("\n", offset) + 1 or len(text)
        reach = _FIRST_REACH
        while not (found := pattern.findall(text, max(offset - reach, 0), end)) and reach < offset:
            reach *= 8
        return f"{self.unit} {found[-1]}".strip() if found else ""


SLIDES = Places(r"^## Slide (\d+)$", "slide")
CELLS = Places(r"^\[cell (\d+)\]$", "cell")
TIMES = Places(r"^\[(\d+:\d\d:\d\d)\] ")
