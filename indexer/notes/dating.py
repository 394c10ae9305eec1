"""Which days a note is of, by its properties, its name and its folders."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from indexer.notes.date_order import AmbiguousDate, NumericDate, Order, order_of_format
from indexer.notes.dates import Stated, day_of, stated_by_path, stated_by_value
from indexer.notes.dialect import Dialect
from indexer.notes.frontmatter import Properties, texts
from indexer.notes.names import fold, without_suffix
from indexer.notes.periods import Period, find_period, period_in_path

_SEPARATOR = re.compile(r"[-_\s]")
_PERIOD_CHARS = 40
_QUARTER_DAYS = 92


class Dating(NamedTuple):
    period: Period | None
    problem: str = ""
    """It tells of a date that was passed over."""
    numeric_date: str = ""
    """The date that comes first, as it is written, if it is one whose parts could stand in several orders."""


def dating_properties(properties: Properties) -> list[str]:
    """Return the names of the properties that date a note. The first of them decides."""
    names = {_SEPARATOR.sub("", fold(name)): name for name in properties}
    return [names[key] for key in ("date", "created", "datecreated") if key in names]


def dating_of(path: str, properties: Properties, dialect: Dialect, order: Order | None) -> Dating:
    """`order` is the one in which the notes beside it write their dates, if they show that."""
    spelled = period_in_path(without_suffix(path), dialect.period_formats, dialect.weeks)
    # The property of a weekly note only tells when it was begun.
    if spelled and spelled.is_all:
        return Dating(spelled.period)
    problem = numeric_date = ""
    for source, stated in _stated_dates(path, properties, dialect):
        own_order = None
        if isinstance(stated, NumericDate) and not numeric_date:
            numeric_date = stated.written
            own_order = order
        try:
            day = day_of(stated, own_order or order_of_format(dialect.daily_format))
        except AmbiguousDate as doubt:
            cause = "as day and year" if "ymd" in doubt.orders else "as day and month"
            problem = problem or f"Its {source} {doubt} was skipped, {cause} could be swapped; write it as YYYY-MM-DD."
            continue
        assert day
        return Dating(Period(day, day), problem, numeric_date)
    return Dating(spelled.period if spelled else _stated_period(properties, dialect), problem, numeric_date)


def _stated_period(properties: Properties, dialect: Dialect) -> Period | None:
    """Return the week, month or quarter of a property such as `date: 2024-03`. A year alone is mostly a book's."""
    for name in dating_properties(properties):
        for value in texts(properties[name]):
            spelled = find_period(value[:_PERIOD_CHARS].strip("[]"), dialect.weeks)
            if spelled and spelled.is_all and spelled.period.days <= _QUARTER_DAYS:
                return spelled.period
    return None


def _stated_dates(path: str, properties: Properties, dialect: Dialect) -> Iterator[tuple[str, Stated]]:
    """Yield each date that could be the note's, after the name of what states it."""
    for name in dating_properties(properties):
        if stated := next(filter(None, map(stated_by_value, texts(properties[name]))), None):
            yield name, stated
    if stated := stated_by_path(without_suffix(path), dialect.daily_format):
        yield "name's date", stated
