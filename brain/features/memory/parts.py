"""Fit the parts of a briefing into its budget. Each gets a share, and what one leaves goes to the others."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from brain.base.errors import BrainError, Code

_PARTS_LEFT_OUT = "Cut: more parts did not fit. Raise budget_tokens."


class Line(NamedTuple):
    text: str
    path: str = ""
    """The note that it tells of."""


@dataclass
class Part:
    title: Line
    lines: list[Line]
    """The most important come first."""
    rest: str = ""
    """It says how to get what was cut."""
    share: float = 1.0
    has_more: bool = False
    """Whether there was more than `lines` to begin with."""
    shown: int = 0

    @property
    def is_cut(self) -> bool:
        return self.has_more or self.shown < len(self.lines)

    def written(self) -> list[Line]:
        notice = [Line(f"Cut: {self.rest}")] if self.is_cut else []
        return [self.title, *self.lines[: self.shown], *notice]

    @property
    def size(self) -> int:
        return _size(self.written())


def fitted(parts: list[Part], budget: int) -> tuple[list[Line], bool]:
    """Return the lines that fit into so many bytes, and whether any were cut. The last parts are dropped first."""
    for part in parts:
        part.shown = len(part.lines)
    if sum(part.size for part in parts) <= budget:
        return _joined(parts), any(part.is_cut for part in parts)
    for part in parts:
        part.shown = 0
    kept = list(parts)
    ending: list[Line] = []
    while kept and sum(part.size for part in kept) + _size(ending) > budget:
        kept.pop()
        ending = [Line(_PARTS_LEFT_OUT)]
    if not kept:
        raise BrainError(Code.INVALID_REQUEST, "No line fits in `budget_tokens`. Raise it.")
    _fill(kept, budget - _size(ending))
    return [*_joined(kept), *ending], True


def _fill(parts: list[Part], budget: int) -> None:
    """Give a line at a time to the part that has had the least of its share."""
    left = budget - sum(part.size for part in parts)
    used = dict.fromkeys(range(len(parts)), 0)
    while used:
        number = min(used, key=lambda number: used[number] / parts[number].share)
        part = parts[number]
        cost = _size(part.lines[part.shown : part.shown + 1])
        if not cost or cost > left:
            del used[number]
            continue
        part.shown += 1
        used[number] += cost
        left -= cost


def _joined(parts: list[Part]) -> list[Line]:
    return [line for part in parts for line in part.written()]


def _size(lines: list[Line]) -> int:
    return sum(len(line.text.encode(errors="replace")) + len("\n") for line in lines)
