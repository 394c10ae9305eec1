"""Cut a file into runs, the units in which passages are chosen: whole lines, or sentences of a long one."""

from __future__ import annotations

import re
from itertools import pairwise

from indexer.records import Document

RUN_CHARS, LONGEST_RUN_CHARS = 160, 400
_SENTENCE_END = re.compile(r"[.!?][\"')\]]? |[。！？]")
_SHORTEST_REST = 60


def run_starts(document: Document) -> list[int]:
    """Each run ends where the next starts. None crosses a heading, or the edge of a chunk or of a page."""
    simple, starts = document.simple, []
    edges = {0, len(simple), *(start for start, _ in document.spans), *document.pages}
    edges.update(heading[0] for heading in document.headings)
    for start, end in pairwise(sorted(edges)):
        while True:
            starts.append(start)
            least, most = start + RUN_CHARS, start + LONGEST_RUN_CHARS
            start = simple.find("\n", least, most) + 1 or (end if end <= most else _within_a_line(simple, start))
            if start > end - _SHORTEST_REST:
                break
    return starts or [0]


def _within_a_line(simple: str, start: int) -> int:
    least, most = start + RUN_CHARS, start + LONGEST_RUN_CHARS
    # Short lines before a long one make a run of their own.
    if (line := simple.rfind("\n", start + _SHORTEST_REST, least)) >= 0:
        return line + 1
    found = _SENTENCE_END.search(simple, least, most)
    return found.end() if found else simple.rfind(" ", least, most) + 1 or most
