"""Cut a file into passages, the units that are scored and quoted: whole lines, or sentences of a long one."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise

PASSAGE_CHARS = 160
LONGEST_PASSAGE_CHARS = 400
_SENTENCE_END = re.compile(r"[.!?][\"')\]]? |[。！？]")
_SHORTEST_REST = 60


def passage_starts(simple: str, edges: Iterable[int]) -> list[int]:
    """Return where each passage starts, and the one before ends. None crosses one of the `edges`."""
    starts = []
    for start, end in pairwise(sorted({0, len(simple), *edges})):
        while True:
            starts.append(start)
            most = start + LONGEST_PASSAGE_CHARS
            line_end = simple.find("\n", start + PASSAGE_CHARS, most)
            if line_end >= 0:
                start = line_end + 1
            elif end <= most:
                start = end
            else:
                start = _within_a_line(simple, start)
            if start > end - _SHORTEST_REST:
                break
    return starts or [0]


def _within_a_line(simple: str, start: int) -> int:
    least = start + PASSAGE_CHARS
    most = start + LONGEST_PASSAGE_CHARS
    # Short lines before a long one make a passage of their own.
    if (line := simple.rfind("\n", start + _SHORTEST_REST, least)) >= 0:
        return line + 1
    found = _SENTENCE_END.search(simple, least, most)
    return found.end() if found else simple.rfind(" ", least, most) + 1 or most
