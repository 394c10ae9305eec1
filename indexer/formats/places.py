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

    def markers(self, text: str) -> Iterator[re.Match[str]]:
        return re.compile(self.pattern, re.MULTILINE).finditer(text)

    def removed_from(self, text: bytes) -> bytes:
        return re.sub(self.pattern.encode(), b"", text, flags=re.MULTILINE)

    def named(self, text: str, start: int, last: int) -> str:
        """Name the places from one offset to another, such as "slide 3" or "slides 3-4". It is "" before the first."""
        numbers = list(dict.fromkeys(filter(None, (self._number_at(text, start), self._number_at(text, last)))))
        unit = f"{self.unit}s" if self.unit and len(numbers) > 1 else self.unit
        return f"{unit} {'-'.join(numbers)}".strip() if numbers else ""

    def _number_at(self, text: str, offset: int) -> str:
        pattern = re.compile(self.pattern, re.MULTILINE)
        end = text.find("\n", offset) + 1 or len(text)
        reach = _FIRST_REACH
        while not (found := pattern.findall(text, max(offset - reach, 0), end)) and reach < offset:
            reach *= 8
        return found[-1] if found else ""


SLIDES = Places(r"^## Slide (\d+)$", "slide")
CELLS = Places(r"^\[cell (\d+)\]$", "cell")
TIMES = Places(r"^\[(\d+:\d\d:\d\d)\] ")
