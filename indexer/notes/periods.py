"""Periods of days, and the week, month, quarter or year that a note's name spells."""

from __future__ import annotations

import re
from calendar import monthrange
from datetime import date, timedelta
from typing import NamedTuple

from indexer.notes.calendar_words import MONTH_NAME, MONTHS, YEAR, bare


class Period(NamedTuple):
    since: date
    until: date

    @property
    def days(self) -> int:
        return (self.until - self.since).days + 1

    def holds(self, day: date) -> bool:
        return self.since <= day <= self.until

    def overlaps(self, other: Period) -> bool:
        return self.since <= other.until and other.since <= self.until

    def __str__(self) -> str:
        if self.since == self.until:
            return str(self.since)
        if self == months(self.since.year, self.since.month):
            return f"{self.since:%Y-%m}"
        return f"{self.since} to {self.until}"


class Spelled(NamedTuple):
    period: Period
    is_all: bool
    """This tells whether the name says nothing else."""


_GAP = r"[-_., /]{0,3}"
_WEEK = r"(?:week|[ck]?w)[-_ ]?(?P<week>[0-4]?[1-9]|[1-5]0|5[1-3])"
_QUARTER = r"q(?P<quarter>[1-4])"
_NAMED_MONTH = rf"(?P<name>{MONTH_NAME})"
_MONTH = r"(?P<month>0[1-9]|1[0-2])"
_FORMS = [
    re.compile(rf"(?<![^\W_]){form}(?![^\W_])")
    for form in (
        rf"{YEAR}{_GAP}(?:\d\d[-_./ ])?{_WEEK}",
        rf"{_WEEK}{_GAP}(?:of )?{YEAR}",
        rf"{YEAR}{_GAP}{_QUARTER}",
        rf"{_QUARTER}{_GAP}{YEAR}",
        rf"{YEAR}{_GAP}(?:\d\d?[-_. ]+)?{_NAMED_MONTH}",
        rf"{_NAMED_MONTH}{_GAP}(?:de )?{YEAR}",
        # After a word, such digits are as often an invoice's or a version's. Dendron's names end in them.
        rf"^{YEAR}[-_./ ]{_MONTH}(?![-_./]\d)",
        rf"(?<=[a-z]\.){YEAR}\.{_MONTH}$",
        # Other numbers, such as 1984 and 2048, are titles.
        r"^(?P<year>20[0-3]\d)$",
    )
]


def months(year: int, month: int, count: int = 1) -> Period:
    """Return the period of `count` months from `month` on, which may lie outside 1 to 12."""
    first_year, first = divmod(12 * year + month - 1, 12)
    last_year, last = divmod(12 * year + month + count - 2, 12)
    return Period(date(first_year, first + 1, 1), date(last_year, last + 1, monthrange(last_year, last + 1)[1]))


def find_period(text: str) -> Spelled | None:
    """Return the week, month, quarter or year that a name or a heading spells."""
    text = bare(text).strip()
    for form in _FORMS:
        if (found := form.search(text)) and not _spans_two_years(found):
            return Spelled(_period(found.groupdict()), is_all=found[0] == text)
    return None


def _spans_two_years(found: re.Match[str]) -> bool:
    """Whether other words follow digits that can be two years, as in "2011-12 season"."""
    month = found.groupdict().get("month")
    return bool(month and int(month) == int(found["year"]) % 100 + 1 and found.end() < len(found.string))


def period_in_path(path: str) -> Spelled | None:
    """Return the period that a note's name spells. Its folder may give the year. `path` has no suffix."""
    *folders, name = path.split("/")
    if spelled := find_period(name):
        return spelled
    if not folders or not re.fullmatch(YEAR, folders[-1]):
        return None
    spelled = find_period(f"{folders[-1]}/{name}")
    return spelled if spelled and spelled.is_all else None


def _period(parts: dict[str, str]) -> Period:
    year = int(parts["year"])
    if "week" in parts:
        # Where weeks start on Sunday, a year may have a 53rd that ISO 8601 lacks.
        last_week = date(year, 12, 28).isocalendar().week
        monday = date.fromisocalendar(year, min(int(parts["week"]), last_week), 1)
        return Period(monday, monday + timedelta(6))
    if "quarter" in parts:
        return months(year, 3 * int(parts["quarter"]) - 2, 3)
    if "name" in parts:
        return months(year, MONTHS[parts["name"]])
    if "month" in parts:
        return months(year, int(parts["month"]))
    return months(year, 1, 12)
