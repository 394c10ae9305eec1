"""How the values of properties compare: numbers as numbers, dates as dates, and a link as the name that it shows."""

from __future__ import annotations

import operator
import re
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

from indexer.notes.dates import AmbiguousDate, read_date
from indexer.notes.frontmatter import texts
from indexer.notes.links import split_wikilink
from indexer.notes.names import fold, name_of

ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
OPERATORS = ("eq", "ne", *ORDERINGS, "in", "contains", "exists")

_NUMBER = re.compile(r"[-+]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})", re.ASCII)
_ISO = re.compile(r"\d{4}-\d\d(?:-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?)?", re.ASCII)
_DATE_CHARS = 50


class Kind(IntEnum):
    NUMBER = 0
    DATE = 1
    TEXT = 2


class Ordered(NamedTuple):
    kind: Kind
    value: Any
    """A float, an ISO date as precise as it was written, or folded text."""


def link_in(text: str) -> tuple[str, str] | None:
    """The name and the label of a value that is one wikilink."""
    if text.startswith("[[") and text.endswith("]]") and "[[" not in text[2:]:
        target, _, label = split_wikilink(text[2:-2])
        return name_of(target), name_of(label)
    return None


def normal(text: str) -> str:
    return " ".join(fold(text).split())


def forms(value: object) -> set[str]:
    """All that a value equals: each of its texts, and the name that a link shows or leads to."""
    written = texts(value)
    return {normal(form) for text in written for form in (text, *(link_in(text) or ())) if form}


def ordered(text: str) -> Ordered:
    text = link[0] if (link := link_in(text)) else text
    if _NUMBER.fullmatch(text):
        return Ordered(Kind.NUMBER, float(text))
    if iso := _ISO.match(text):
        return Ordered(Kind.DATE, iso[0].replace(" ", "T"))
    with suppress(AmbiguousDate):
        if len(text) <= _DATE_CHARS and any(map(str.isdigit, text)) and (day := read_date(text)):
            return Ordered(Kind.DATE, day.isoformat())
    return Ordered(Kind.TEXT, normal(text))


def _aligned(own: Ordered, wanted: Ordered) -> tuple[Any, Any] | None:
    """The two as they compare, if they do. A date is cut to the precision that is asked for, be that a year."""
    if own.kind is Kind.DATE and wanted.kind is Kind.NUMBER and 1000 <= wanted.value <= 9999:
        return int(own.value[:4]), wanted.value
    if own.kind is not wanted.kind:
        return None
    return (own.value[: len(wanted.value)] if own.kind is Kind.DATE else own.value), wanted.value


@dataclass(frozen=True)
class Condition:
    """On one property. A list passes if one of its items does."""

    name: str
    operator: str
    """`in`, `ne`, `contains`, `exists`, `missing`, or `within` the bounds."""
    wanted: tuple[str, ...] = ()
    numbers: tuple[float, ...] = ()
    """Those of `wanted` that were given as numbers, so that 7 equals 7.0, though version 1.1 is not 1.10."""
    bounds: tuple[tuple[str, str], ...] = ()
    """Each is one of ORDERINGS, with its value."""

    def holds(self, value: object) -> bool:
        """`value` is None for a note that lacks the property."""
        match self.operator:
            case "exists" | "missing":
                return bool(texts(value)) == (self.operator == "exists")
            case "in" | "ne":
                return self._equals(value) == (self.operator == "in")
            case "contains":
                return all(any(part in form for form in forms(value)) for part in self._forms)
        return any(self._within(ordered(text)) for text in texts(value))

    def cannot_order(self, value: object) -> bool:
        """Whether the value is of another kind than the bounds, as `7/10` is no number."""
        owns = [ordered(text) for text in texts(value)]
        return bool(owns) and any(not any(_aligned(own, bound) for own in owns) for _, bound in self._bounds)

    @cached_property
    def _forms(self) -> frozenset[str]:
        """A link is asked for by the name of its target, however either side spells it."""
        return frozenset(normal(link[0] if (link := link_in(text)) else text) for text in self.wanted)

    @cached_property
    def _days(self) -> tuple[str, ...]:
        return tuple(form for form in self._forms if len(form) == 10 and _ISO.fullmatch(form))

    @cached_property
    def _bounds(self) -> list[tuple[str, Ordered]]:
        return [(name, ordered(text)) for name, text in self.bounds]

    def _equals(self, value: object) -> bool:
        own = forms(value)
        if not own.isdisjoint(self._forms):
            return True
        if self.numbers and any(_NUMBER.fullmatch(form) and float(form) in self.numbers for form in own):
            return True
        return bool(self._days) and any(form[:10] in self._days and form[10:11] in ("t", " ") for form in own)

    def _within(self, own: Ordered) -> bool:
        pairs = ((name, _aligned(own, bound)) for name, bound in self._bounds)
        return all(pair is not None and ORDERINGS[name](*pair) for name, pair in pairs)
