"""Dates in digits whose parts could stand in several orders, and the order that a group of them shows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Literal, NamedTuple

from indexer.notes.moment import FIRST_YEAR, full_year

Order = Literal["dmy", "mdy", "ymd"]
_LEAST_DATES = 3
"""It takes so many different dates to tell which end is the year by its staying the same."""


class AmbiguousDate(ValueError):
    """Day and month, or day and year, could be swapped."""

    def __init__(self, written: str, orders: Iterable[Order]) -> None:
        super().__init__(written)
        self.orders = tuple(orders)


class NumericDate(NamedTuple):
    """A date such as 05-03-2024 or 3/27/24."""

    written: str
    readings: dict[Order, date]
    """The day that it means in each order in which it is one."""
    usual: date | None
    """The day that it means if nothing else is known of it. It is None if that is in doubt."""

    def day(self, order: Order | None = None) -> date:
        """Return the day that it means among dates of that order, or raise AmbiguousDate."""
        if day := self.day_if_sure(order):
            return day
        raise AmbiguousDate(self.written, self.readings)

    def day_if_sure(self, order: Order | None) -> date | None:
        return self.readings.get(order, self.usual) if order else self.usual

    def within(self, folders: Sequence[str]) -> NumericDate:
        """Keep the readings that fit the folders of a year and a month, as in `2024/03/05-03-2024`."""
        numbers = {int(number) for folder in folders[-2:] for number in re.findall(r"^\d+|(?<=^\d{4}-)\d\d", folder)}
        in_year = {order: day for order, day in self.readings.items() if day.year in numbers}
        in_month = {order: day for order, day in in_year.items() if day.month in numbers}
        fitting = in_month or in_year
        days = set(fitting.values())
        return NumericDate(self.written, fitting, days.pop()) if len(days) == 1 else self


def numeric_date(found: re.Match[str]) -> NumericDate | None:
    """Read a match of a number, a sign, and two more numbers. It is None if they are no day in any order."""
    first, middle, last = (int(found[group]) for group in (1, 3, 4))
    sign = found[2].strip()
    has_short_year = len(found[4]) == 2
    year = full_year(last) if has_short_year else last
    days: dict[Order, date | None] = {"dmy": valid_day(year, middle, first), "mdy": valid_day(year, first, middle)}
    if has_short_year and len(found[1]) == 2:
        days["ymd"] = valid_day(full_year(first), middle, last)
    readings = {order: day for order, day in days.items() if day}
    # Few write the month first with dots, or a short year first with dots or slashes.
    customs: dict[str, tuple[Order, ...]] = {".": ("dmy",), "/": ("dmy", "mdy")}
    likely = {readings[order] for order in customs.get(sign, ()) if order in readings} or set(readings.values())
    return NumericDate(found[0], readings, likely.pop() if len(likely) == 1 else None) if readings else None


def shared_order(dates: Iterable[dict[Order, date]]) -> Order | None:
    """Return the one order in which all those dates, given by their readings, can be read."""
    distinct = list({tuple(readings.items()): readings for readings in dates}.values())
    if not distinct:
        return None
    orders = [order for order in distinct[0] if all(order in readings for readings in distinct)]
    if len(distinct) >= _LEAST_DATES:
        years = {order: len({readings[order].year for readings in distinct}) for order in orders}
        orders = [order for order in orders if years[order] == min(years.values())]
    return orders[0] if len(orders) == 1 else None


def order_of_format(pattern: str) -> Order | None:
    """Return the order of a file name in Moment's tokens, if that has its year last."""
    tokens = "".join(re.findall(r"[DMY]", re.sub(r"\[.*?\]", "", pattern.rpartition("/")[2])))
    if not tokens.endswith("Y") or "MMM" in tokens:
        return None
    return "dmy" if tokens.startswith("D") else "mdy"


def valid_day(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if year >= FIRST_YEAR else None
    except ValueError:
        return None
