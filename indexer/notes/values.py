"""How the values of properties compare: numbers as numbers, dates as dates, and a link as the name that it shows."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from indexer.notes.clock import lone_clock, read_clock, zoned_moment
from indexer.notes.date_order import AmbiguousDate, NumericDate, Order
from indexer.notes.dates import Stated, day_of, stated_by_value
from indexer.notes.dialect import PLAIN, Dialect
from indexer.notes.frontmatter import texts
from indexer.notes.links import whole_wikilink
from indexer.notes.names import fold, name_of, without_suffix

ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
OPERATORS = ("eq", "ne", *ORDERINGS, "in", "contains", "exists")

_NUMBER = re.compile(r"[-+]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})", re.ASCII)
_ISO = re.compile(r"\d{4}-(?:0[1-9]|1[0-2])(?:-\d\d(?!\d)|(?!-?\d))", re.ASCII)
_VERSION = re.compile(r"(?!\d\d\.\d\d\.)\d\d?\.\d\d?\.\d\d")
_DATE_CHARS = 70


class Kind(IntEnum):
    NUMBER = 0
    DATE = 1
    TEXT = 2


class Ordered(NamedTuple):
    kind: Kind
    value: Any
    """A float, an ISO date as precise as it was written, or folded text."""


def link_in(text: str, dialect: Dialect = PLAIN) -> tuple[str, str] | None:
    """Return the target and the label of a value that is one wikilink."""
    link = whole_wikilink(text, dialect)
    return (without_suffix(link.target), link.label) if link else None


def _target(text: str) -> str:
    link = link_in(text)
    return normal(link[0] if link else text)


def _may_be_one(text: str, path: str) -> bool:
    """`Ann` and `[[Ann]]` may be `People/Ann`, but `[[Firms/Ann]]` is another."""
    own = "/" + _target(text).lstrip("./")
    wanted = "/" + path.lstrip("./")
    return wanted.endswith(own) or (link_in(text) is not None and own.endswith(wanted))


def normal(text: str) -> str:
    return " ".join(fold(text).split())


def ordered(text: str, order: Order | None = None) -> Ordered:
    """`order` is that of the dates among which the text stands."""
    if link := link_in(text):
        text = name_of(link[0])
    if _NUMBER.fullmatch(text):
        return Ordered(Kind.NUMBER, float(text))
    iso = _ISO.match(text)
    if iso and not (zoned_moment(text) and read_clock(text)):
        return Ordered(Kind.DATE, iso[0] + _time_in(text[:_DATE_CHARS]) if len(text) > len(iso[0]) > 7 else iso[0])
    with suppress(AmbiguousDate):
        if day := day_of(_stated(text), order):
            return Ordered(Kind.DATE, day.isoformat() + _time_in(text))
    clock = lone_clock(text)
    return Ordered(Kind.TEXT, clock.isoformat() if clock else normal(text))


def _stated(text: str) -> Stated | None:
    is_short = len(text) <= _DATE_CHARS
    return stated_by_value(text) if is_short and not _VERSION.fullmatch(text) else None


@lru_cache(16384)
def numeric_date_in(text: str) -> NumericDate | None:
    """Return a value's date if it is one whose parts could stand in several orders."""
    link = link_in(text)
    stated = None if _NUMBER.fullmatch(text) else _stated(name_of(link[0]) if link else text)
    return stated if isinstance(stated, NumericDate) else None


def _time_in(text: str) -> str:
    """Return the time of day as it follows an ISO date, or "" if there is none."""
    clock = read_clock(text)
    return f"T{clock.isoformat('seconds' if clock.second else 'minutes')}" if clock else ""


class Value:
    """A property's value, or None for a note that lacks it."""

    def __init__(self, stated: object, order: Order | None = None) -> None:
        """`order` is that of the dates that the property has in all notes."""
        self._order = order
        self.stated = stated
        self.texts = texts(stated)

    @cached_property
    def forms(self) -> set[str]:
        """The value equals all of these: each of its texts, and a link's label and target, with and without folders."""
        pieces = [piece for text in self.texts for piece in link_in(text) or ()]
        return {normal(form) for form in (*self.texts, *pieces, *map(name_of, pieces)) if form}

    @cached_property
    def ordered(self) -> list[Ordered]:
        return [ordered(text, self._order) for text in self.texts]


def _is_year(bound: Ordered) -> bool:
    return bound.kind is Kind.NUMBER and 1000 <= bound.value <= 9999


def _aligned(own: Ordered, wanted: Ordered) -> tuple[Any, Any] | None:
    """Return the two in the form in which they compare, if they do. A date is cut to the precision asked for."""
    if own.kind is Kind.DATE and _is_year(wanted):
        return int(own.value[:4]), wanted.value
    if own.kind is not wanted.kind:
        return None
    return (own.value[: len(wanted.value)] if own.kind is Kind.DATE else own.value), wanted.value


@dataclass(frozen=True)
class Condition:
    """A condition tests one property. A list passes if one of its items does."""

    name: str
    operator: str
    """`in`, `ne`, `contains`, `exists`, `missing`, or `within` the bounds."""
    wanted: tuple[str, ...] = ()
    numbers: tuple[float, ...] = ()
    """The wanted values that were given as numbers, so that 7 equals 7.0, though version 1.1 is not 1.10."""
    bounds: tuple[tuple[str, str], ...] = ()
    """Each is one of ORDERINGS, with its value."""

    def holds(self, value: Value) -> bool:
        if self.operator == "within":
            return any(map(self._is_within_bounds, value.ordered))
        if self.operator in ("in", "ne"):
            return self._equals(value) == (self.operator == "in")
        if self.operator == "contains":
            return all(any(part in form for form in value.forms) for part in self._parts)
        return bool(value.texts) == (self.operator == "exists")

    @cached_property
    def kinds(self) -> frozenset[tuple[Kind, bool]]:
        """Each bound's kind, and whether it is a year. `cannot_order` depends on nothing else."""
        return frozenset((bound.kind, _is_year(bound)) for _, bound in self._bounds)

    @cached_property
    def is_about_days(self) -> bool:
        """Whether it matters which day a value means."""
        return bool(self._days) or any(kind is not Kind.TEXT for kind, _ in self.kinds)

    def cannot_order(self, value: Value) -> bool:
        """Whether the value is of another kind than the bounds, as `7/10` is no number."""
        return any(not any(_aligned(own, bound) for own in value.ordered) for _, bound in self._bounds)

    @cached_property
    def _forms(self) -> frozenset[str]:
        """A link is asked for by its target."""
        return frozenset(map(_target, self.wanted))

    @cached_property
    def _paths(self) -> list[str]:
        """The targets that are asked for with their folders, which a value may leave out."""
        targets = (_target(text) for text in self.wanted if link_in(text))
        return [target for target in targets if "/" in target]

    @cached_property
    def _parts(self) -> list[str]:
        return [name_of(form) if form in self._paths else form for form in self._forms]

    @cached_property
    def _days(self) -> tuple[str, ...]:
        return tuple(form for form in self._parts if len(form) == 10 and _ISO.fullmatch(form))

    @cached_property
    def _bounds(self) -> list[tuple[Callable[[Any, Any], bool], Ordered]]:
        return [(ORDERINGS[name], ordered(text)) for name, text in self.bounds]

    def _is_within_bounds(self, own: Ordered) -> bool:
        for compare, bound in self._bounds:
            pair = _aligned(own, bound)
            if pair is None or not compare(*pair):
                return False
        return True

    def _equals(self, value: Value) -> bool:
        if not value.forms.isdisjoint(self._forms):
            return True
        if any(_may_be_one(text, path) for path in self._paths for text in value.texts):
            return True
        if self.numbers and any(kind is Kind.NUMBER and own in self.numbers for kind, own in value.ordered):
            return True
        return bool(self._days) and any(kind is Kind.DATE and own[:10] in self._days for kind, own in value.ordered)
