"""Periods of days, and the week, month, quarter or year that a note's name spells."""

from __future__ import annotations

import re
from calendar import monthrange
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Literal, NamedTuple

from indexer.notes.calendar_words import HAN_OR_ARABIC, WORD, YEAR, bare, month_of, number_of
from indexer.notes.locales import COMMON_LANGUAGES, ISO_WEEKS, LANGUAGES, WeekRule
from indexer.notes.moment import FIRST_YEAR, month_in, number_in, parse_day, read_tokens, week_in, week_start, year_in
from indexer.notes.names import fold, is_within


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


Unit = Literal["week", "month", "quarter", "year"]


class PeriodFormat(NamedTuple):
    """Where an app puts the notes of each week, month, quarter or year."""

    unit: Unit
    folder: str
    pattern: str
    """It is in Moment's tokens."""

    def read(self, path: str, weeks: WeekRule) -> Period | None:
        """Return the period whose note has this path, which is without its suffix."""
        tail = "/".join(path.split("/")[-1 - self.pattern.count("/") :])
        read = read_tokens(tail, self.pattern) if is_within(fold(path), fold(self.folder)) else None
        if not read:
            return None
        if self.unit == "week":
            # A week may also be named for its first day.
            first = parse_day(tail, self.pattern) or week_in(read, weeks)
            return _week(first) if first and first.year < date.max.year else None
        length = {"month": 1, "quarter": 3, "year": 12}[self.unit]
        month = 1 if self.unit == "year" else month_in(read) or 3 * number_in(read, "Q", "Qo") - 2
        is_valid = 1 <= month <= 12 and FIRST_YEAR <= year_in(read) < date.max.year
        return months(year_in(read), month, length) if is_valid else None


_GAP = r"[-_., /]{0,3}"
_WEEK = r"(?:week|wk|woche|semaine|semana|[ck]?w)[-_ ]?(?P<week>[0-4]?[1-9]|[1-5]0|5[1-3])"
_QUARTER = r"q(?P<quarter>[1-4])"
_NAMED_MONTH = rf"(?P<name>{WORD})"
_MONTH = r"(?P<month>0[1-9]|1[0-2])"
_ENGLISH_WORDS = ("ago", "marc", "mart")
"""These spell or start a month in another language."""
_FORMS = [
    re.compile(rf"(?<![a-z\d]){form}(?![a-z\d])")
    for form in (
        rf"{YEAR}{_GAP}(?:\d\d[-_./ ])?{_WEEK}",
        rf"{YEAR}[年년] ?第?(?P<week>[0-4]?[1-9]|[1-5]0|5[1-3])[周週주]",
        rf"{_WEEK}{_GAP}(?:of )?{YEAR}",
        rf"{YEAR}{_GAP}{_QUARTER}",
        rf"{_QUARTER}{_GAP}{YEAR}",
        rf"{YEAR}{_GAP}(?:(?P<number>\d\d?)[-_. ]+)?{_NAMED_MONTH}",
        rf"{_NAMED_MONTH}{_GAP}(?:de )?{YEAR}",
        rf"{YEAR}[年년][ /]?(?P<month>{HAN_OR_ARABIC})[月월](?! ?\d)",
        rf"{YEAR}{_GAP}m{_MONTH}",
        rf"^{_MONTH}[-_. ]{YEAR}$",
        # Before 2013, such digits could be a day's, with a short year.
        rf"^(?P<year>20(?:1[3-9]|[23]\d)){_MONTH}$",
        # After a word, such digits are as often an invoice's or a version's. Dendron's names end in them.
        rf"^{YEAR}[-_./ ]{_MONTH}(?![-_./]\d)",
        rf"(?<=[a-z]\.){YEAR}\.{_MONTH}$",
        # Other numbers, such as 1984 and 2048, are titles.
        r"^(?P<year>20[0-3]\d)[年년]?$",
    )
]


def months(year: int, month: int, count: int = 1) -> Period:
    """Return the period of `count` months from `month` on, which may lie outside 1 to 12."""
    first_year, first = divmod(12 * year + month - 1, 12)
    last_year, last = divmod(12 * year + month + count - 2, 12)
    return Period(date(first_year, first + 1, 1), date(last_year, last + 1, monthrange(last_year, last + 1)[1]))


def find_period(text: str, weeks: WeekRule = ISO_WEEKS) -> Spelled | None:
    """Return the week, month, quarter or year that a name or a heading spells."""
    text = bare(text).strip()
    if not re.search(YEAR, text):
        return None
    for form in _FORMS:
        for found in form.finditer(text):
            is_all = found[0] == text
            if not _spans_two_years(found) and (period := _period(found.groupdict(), weeks, is_all=is_all)):
                return Spelled(period, is_all)
    return None


def _spans_two_years(found: re.Match[str]) -> bool:
    """Whether other words follow digits that can be two years, as in "2011-12 season"."""
    month = found.groupdict().get("month")
    return bool(month and number_of(month) == int(found["year"]) % 100 + 1 and found.end() < len(found.string))


def period_in_path(path: str, formats: Iterable[PeriodFormat] = (), weeks: WeekRule = ISO_WEEKS) -> Spelled | None:
    """Return the period that a note's name spells. Its folder may give the year. `path` has no suffix."""
    *folders, name = path.split("/")
    if period := next(filter(None, (each.read(path, weeks) for each in formats)), None):
        return Spelled(period, is_all=True)
    if spelled := find_period(name, weeks):
        return spelled
    # A week may lie in its month's folder, or a month in its quarter's.
    is_deeper = re.fullmatch(_WEEK, bare(name)) or re.search(r"(?i)/q[1-4]/[^/]*$", path)
    year = next((up for up in folders[-2 if is_deeper else -1 :] if re.fullmatch(YEAR, up)), None)
    spelled = find_period(f"{year}/{name}", weeks) if year else None
    return spelled if spelled and spelled.is_all else None


def _week(first: date) -> Period:
    return Period(first, first + timedelta(6))


def _period(parts: dict[str, str], weeks: WeekRule, *, is_all: bool) -> Period | None:
    year = int(parts["year"])
    if "week" in parts:
        return _week(week_start(year, int(parts["week"]), weeks))
    if "quarter" in parts:
        return months(year, 3 * int(parts["quarter"]) - 2, 3)
    if "name" in parts:
        month = _month_named(parts["name"], is_all=is_all)
        # "2024/03 March" is that month, and "2024/27 March" a day.
        if int(parts.get("number") or month) != month:
            return None
    elif "month" in parts:
        month = number_of(parts["month"])
    else:
        return months(year, 1, 12)
    return months(year, month) if 1 <= month <= 12 else None


def _month_named(word: str, *, is_all: bool) -> int:
    """Beside a year alone, "Pro", "Out" or "Ago" is a word, and among other words "Mart" or "Mei" is a name."""
    if not word.isascii():
        return month_of(word, short_in=LANGUAGES)
    if is_all and word not in _ENGLISH_WORDS:
        return month_of(word, short_in=COMMON_LANGUAGES)
    return month_of(word, full_in=COMMON_LANGUAGES)
