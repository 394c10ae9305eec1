"""The parts of a note that a heading dates, as in a running log."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from indexer.notes.calendar_words import DAY, MONTH_NAME, MONTHS, ORDINAL, YEAR, in_english, month_of
from indexer.notes.date_order import AmbiguousDate
from indexer.notes.dates import find_date
from indexer.notes.locales import COMMON_LANGUAGES, LANGUAGES
from indexer.notes.parse import Note, plain
from indexer.notes.periods import Period, find_period, months

_MOST_HEADINGS = 20_000
_MOST_STEP_BACK = 2
"""An entry may be so many months out of order, and not be taken for one of another year."""
_NEW_YEAR_MONTHS = 5
"""Passing a new year is as unlikely as a gap of so many months."""

_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? )"
_LAST_DAY = rf"(?P<last_day>[0-3]?\d){ORDINAL}?"
_MONTH = rf"(?P<month>{MONTH_NAME})\.?"
_TO = r"(?: ?[-–] ?| to )"
# Words that follow with no sign between make it a phrase, as in "March 3 miles".
_END = rf"(?:,? (?:de )?{YEAR})?(?:$| ?[:,(|]| [-–—] )"
_FORMS = [
    re.compile(rf"\W*{form}")
    for form in (
        rf"{_WEEKDAY}?{_MONTH} {DAY}(?:{_TO}(?:(?P<last_month>{MONTH_NAME})\.? )?{_LAST_DAY})?{_END}",
        rf"{_WEEKDAY}?{DAY}(?:{_TO}{_LAST_DAY})? (?:of |de )?{_MONTH}{_END}",
        rf"(?={_WEEKDAY}|\d+[a-z]{{2}}){_WEEKDAY}?(?:the )?{DAY}{_END}",
        rf"{_MONTH}{_END}",
        rf"{YEAR}[年년]?$",
        r"(?P<month>1[0-2]|0?[1-9])[月월](?: ?(?P<day>[0-3]?\d)[日일号]|$)",
    )
]
_DAY_AND_A_WORD = re.compile(r"(?:\w+,? )?\d\d?(?!\. [A-Z])\.? (?:de )?[^\s\d]+")
"""Only in such a heading is a month looked for in every language. One such as "1. Setup" is a step."""
_ONLY_WORDS = re.compile(r"[^A-Za-z0-9]*+([A-Za-z]++)\D*+")
_WHOLE_YEAR = re.compile(rf"(?<![\w-]){YEAR}(?![\w-])")
_DATE_CHARS = 80


class DatedPart(NamedTuple):
    """The text from `start` up to the next part is of these days, given as ordinals. They are 0 if it has no date."""

    start: int
    first_day: int
    last_day: int

    @property
    def period(self) -> Period | None:
        return Period(date.fromordinal(self.first_day), date.fromordinal(self.last_day)) if self.first_day else None


class _Reading(NamedTuple):
    """What a heading says of its date. What it leaves open is 0."""

    year: int = 0
    month: int = 0
    day: int = 0
    last_month: int = 0
    last_day: int = 0

    def period(self, year: int) -> Period | None:
        """Return its days in that year, or None if there are no such days."""
        with suppress(ValueError):
            if not self.day:
                return months(year, self.month)
            first = date(year, self.month, self.day)
            last_month = self.last_month or self.month
            last_year = year + 1 if last_month < self.month else year
            return Period(first, max(first, date(last_year, last_month, self.last_day or self.day)))
        return None


def dated_parts(note: Note) -> tuple[DatedPart, ...]:
    """Return each place at which the date changes. A subheading has the date of the heading above it."""
    if not any(_may_be_a_date(plain(heading.text)) for heading in note.headings[:_MOST_HEADINGS]):
        return ()
    readings = _readings(note)
    years = _missing_years(readings, note.period or _year_in_title(note))
    parts = [DatedPart(0, 0, 0)]
    for start, reading in readings.items():
        period = reading.period(reading.year or years.get(start, 0)) if reading.month else None
        days = (period.since.toordinal(), period.until.toordinal()) if period else (0, 0)
        if days != (parts[-1].first_day, parts[-1].last_day):
            parts.append(DatedPart(start, *days))
    return tuple(parts[1:])


def _readings(note: Note) -> dict[int, _Reading]:
    """Read each heading, by its offset, together with what the headings above it say."""
    readings = {}
    above = [(0, _Reading())]
    for heading in note.headings[:_MOST_HEADINGS]:
        while above[-1][0] >= heading.level:
            above.pop()
        text = plain(heading.text)
        reading = _completed(_read(text), above[-1][1])
        # A note's own date is surer than its title, which may name what it plans or looks back on.
        if note.period and reading.month and text == note.title:
            reading = _Reading()
        above.append((heading.level, reading))
        readings[heading.start] = reading
    return readings


@lru_cache(1024)  # The same headings stand in many notes.
def _may_be_a_date(text: str) -> bool:
    """Most headings have no digit and open with no month, which is quick to see."""
    words = _ONLY_WORDS.fullmatch(text) if text.isascii() else None
    return not words or bool(month_of(words[1], full_in=COMMON_LANGUAGES))


def _read(text: str) -> _Reading:
    if not _may_be_a_date(text):
        return _Reading()
    simple = in_english(text[:_DATE_CHARS], LANGUAGES if _DAY_AND_A_WORD.fullmatch(text) else COMMON_LANGUAGES)
    if found := next(filter(None, (form.match(simple) for form in _FORMS)), None):
        said = {name: MONTHS.get(value) or int(value) for name, value in found.groupdict().items() if value}
        return _Reading(**said)
    if not any(map(str.isdigit, text)):
        return _Reading()
    try:
        day = find_date(text)
    except AmbiguousDate:
        return _Reading()
    if day:
        return _Reading(day.year, day.month, day.day)
    spelled = find_period(text)
    if not spelled:
        return _Reading()
    first, last = spelled.period
    return _Reading(first.year, first.month, first.day, last.month, last.day)


def _completed(own: _Reading, outer: _Reading) -> _Reading:
    # In one day's entry, "Jan" or "May" alone is somebody's name.
    if own == _Reading(month=own.month) and outer.day and not outer.last_day:
        return outer
    if own.month:
        return own._replace(year=own.year or outer.year)
    if own.day and outer.month and outer.last_month in (0, outer.month):
        return own._replace(year=outer.year, month=outer.month)
    return _Reading(own.year) if own.year else outer


def _year_in_title(note: Note) -> Period | None:
    """Return the one year in a title such as "Running log 2026"."""
    years = set(_WHOLE_YEAR.findall(note.title))
    return months(int(years.pop()), 1, 12) if len(years) == 1 else None


def _missing_years(readings: dict[int, _Reading], own: Period | None) -> dict[int, int]:
    """Work out the years that no heading gives, from the order of the months and the note's date or a full heading."""
    lacking = {start: reading for start, reading in readings.items() if reading.month and not reading.year}
    full = (reading.period(reading.year) for reading in readings.values() if reading.month and reading.year)
    anchor = own or next(filter(None, full), None)
    distinct = set(lacking.values())
    # One such word alone, as "May" or "Jan", is as likely a name.
    if not anchor or not (len(distinct) > 1 or any(reading.day for reading in distinct)):
        return {}
    spelled = [reading.month - 1 for reading in lacking.values()]
    counted = min(_counted_on(spelled, 1), _counted_on(spelled, -1), key=_unlikeliness)
    year = _nearest_year(min(counted), max(counted), anchor)
    return {start: year + month // 12 for start, month in zip(lacking, counted, strict=True)}


def _counted_on(spelled: Sequence[int], direction: int) -> list[int]:
    """Count months from the January of the first one's year, in a log that runs forwards (1) or backwards (-1)."""
    counted = [spelled[0]]
    for before, month in pairwise(spelled):
        step = (direction * (month - before) + _MOST_STEP_BACK) % 12 - _MOST_STEP_BACK
        counted.append(counted[-1] + direction * step)
    return counted


def _unlikeliness(counted: Sequence[int]) -> int:
    return sum(abs(one - other) + _NEW_YEAR_MONTHS * abs(one // 12 - other // 12) for one, other in pairwise(counted))


def _nearest_year(earliest: int, latest: int, anchor: Period) -> int:
    """Return the year to count from that brings those months nearest to the anchor.

    Of several it is the last, since a note's date is that of a log's beginning.
    """
    since, until = (12 * day.year + day.month - 1 for day in anchor)
    # A long log may have been begun in the month before its first entry.
    if earliest // 12 != latest // 12 and anchor.days == 1:
        earliest -= 1

    def distance(year: int) -> int:
        return max(12 * year + earliest - until, since - (12 * year + latest), 0)

    middle = (since - earliest) // 12
    return min((middle + 1, middle, middle - 1), key=distance)
