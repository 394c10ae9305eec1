"""Unified diffs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from indexer.notes.lines import with_newlines

CONTEXT = 3
DIFF_LINES = 20_000
"""Memory grows with the product of the two lengths, which may be at most the square of this."""
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class _Change(NamedTuple):
    old_start: int
    old_end: int
    new_start: int
    new_end: int


def unified(old: str, new: str, old_name: str, new_name: str) -> str | None:
    """Return the diff, which is empty if the texts are equal, or None if they have too many lines to compare."""
    if old == new:
        return ""
    if _too_long(_LINE.findall(old), _LINE.findall(new)):
        return None
    return "".join([f"--- {old_name}\n+++ {new_name}\n", *hunks(old, new)])


def hunks(old_text: str, new_text: str, lines_before: int = 0) -> Iterator[str]:
    """Yield the lines of a diff below its header, with line ends. Texts too long to compare are replaced whole."""
    old, new = _LINE.findall(old_text), _LINE.findall(new_text)
    groups: list[list[_Change]] = []
    for change in _changes(old, new):
        if not groups or change.old_start - groups[-1][-1].old_end > 2 * CONTEXT:
            groups.append([])
        groups[-1].append(change)
    for group in groups:
        first, last = group[0], group[-1]
        before = min(CONTEXT, first.old_start)
        after = min(CONTEXT, len(old) - last.old_end)
        old_range = _range(lines_before + first.old_start - before, lines_before + last.old_end + after)
        new_range = _range(lines_before + first.new_start - before, lines_before + last.new_end + after)
        yield f"@@ -{old_range} +{new_range} @@\n"
        done = first.old_start - before
        for change in group:
            yield from _prefixed(" ", old[done : change.old_start])
            yield from _prefixed("-", old[change.old_start : change.old_end])
            yield from _prefixed("+", new[change.new_start : change.new_end])
            done = change.old_end
        yield from _prefixed(" ", old[done : done + after])


def added_lines(old_text: str, new_text: str) -> Iterator[int]:
    """Yield the number, from 1, of each line that is new or changed."""
    old = list(map(str.rstrip, with_newlines(old_text).split("\n")))
    new = list(map(str.rstrip, with_newlines(new_text).split("\n")))
    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])
    for change in _changes(old[start : len(old) - end], new[start : len(new) - end]):
        yield from range(start + change.new_start + 1, start + change.new_end + 1)


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    """Count the items that the two have in common before they first differ."""
    differing = (at for at, (mine, theirs) in enumerate(zip(one, other, strict=False)) if mine != theirs)
    return next(differing, min(len(one), len(other)))


def _too_long(old: list[str], new: list[str]) -> bool:
    return len(old) * len(new) > DIFF_LINES**2


def _changes(old: list[str], new: list[str]) -> Iterator[_Change]:
    """Yield what lies between the stretches of equal lines."""
    # difflib takes minutes on long notes with many equal lines. The import is late, as front ends load this module.
    from rapidfuzz.distance import Indel

    equal = [(len(old), len(new), 0)] if _too_long(old, new) else Indel.opcodes(old, new).as_matching_blocks()
    old_done = new_done = 0
    for old_start, new_start, length in equal:
        if (old_start, new_start) != (old_done, new_done):
            yield _Change(old_done, old_start, new_done, new_start)
        old_done, new_done = old_start + length, new_start + length


def _range(start: int, end: int) -> str:
    length = end - start
    if length == 1:
        return str(end)
    return f"{start + 1 if length else start},{length}"


def _prefixed(sign: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        if line.endswith(("\n", "\r")):
            yield sign + line
        else:
            yield f"{sign}{line}\n"
            yield "\\ No newline at end of file\n"
