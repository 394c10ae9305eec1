"""Dates as people write them in properties, file names and tasks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime

from indexer.notes.calendar_words import MONTHS, bare
from indexer.notes.moment import FIRST_YEAR, parse_day

_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})([-/._ ])(\d{1,2})\2(\d{1,2})(?!\d)")
_COMPACT = re.compile(r"(?<![^\W_])((?:19|20)\d\d)(\d\d)(\d\d)(?:T?\d{4}|T?\d{6})?(?![^\W_])")
_YEAR_LAST = re.compile(r"(?<!\d)(\d{1,2})([-/.])(\d{1,2})\2(\d{4})(?!\d)")
_MONTH_FIRST = re.compile(r"(?i)\b([a-zäéû]{3,10})\.? (\d{1,2})(?:st|nd|rd|th)?,? (\d{4})\b")
_DAY_FIRST = re.compile(r"(?i)\b(\d{1,2})(?:st|nd|rd|th)?\.?[ -](?:de )?([a-zäéû]{3,10})\.?,?[ -](?:de )?(\d{4})\b")
_IN_FOLDERS = re.compile(
    r"(?i)(?<!\d)(\d{4})[-/](?:(\d\d)(?:[-. ]+[^\W\d]+)?/|(\d\d)-|([a-zäéû]{3,10})/)(\d\d?(?![^/])|\d\d(?![^\W_]))"
)
_EPOCH = re.compile(r"[1-9]\d{9}(\d{3})?")


class AmbiguousDate(ValueError):
    """Day and month could be swapped."""


def find_date(text: str) -> date | None:
    """Return the first date in a short text, by the surest form. What only looks like a date is passed over."""
    return next(filter(None, _readings(text)), None)


def _readings(text: str) -> Iterator[date | None]:
    yield from (_valid(year, month, day) for year, _, month, day in _YEAR_FIRST.findall(text))
    yield from (_valid(year, month, day) for year, month, day in _COMPACT.findall(text))
    yield from (_valid(year, _month(name), day) for day, name, year in _DAY_FIRST.findall(text))
    yield from (_valid(year, _month(name), day) for name, day, year in _MONTH_FIRST.findall(text))
    for found in _YEAR_LAST.finditer(text):
        first, sign, second, year = found.groups()
        day_first = _valid(year, second, first)
        month_first = _valid(year, first, second)
        # Nobody writes the month first with dots.
        if sign != "." and day_first and month_first and day_first != month_first:
            raise AmbiguousDate(found[0])
        yield day_first or month_first


def date_in_path(path: str, daily_format: str = "") -> date | None:
    """Return the date that a note's name or folders spell. `path` has no suffix."""
    steps = path.split("/")
    if daily_format:
        tail = "/".join(steps[-1 - daily_format.count("/") :])
        if found := parse_day(tail, daily_format) or parse_day(steps[-1], daily_format.rpartition("/")[2]):
            return found
    with suppress(AmbiguousDate):
        if found := find_date(steps[-1]):
            return found
    if spelled := _IN_FOLDERS.search(path):
        year, month, joined_month, name, day = spelled.groups()
        return _valid(year, month or joined_month or _month(name), day)
    with suppress(AmbiguousDate):
        return next(filter(None, map(find_date, reversed(steps[:-1]))), None)
    return None


def read_date(value: str) -> date | None:
    """Read a property's date in local time. It may also be a moment with a zone, or epoch seconds or milliseconds."""
    value = " ".join(value[:100].split())
    try:
        if len(value) > 10 and (moment := datetime.fromisoformat(value)).tzinfo:
            return moment.astimezone().date() if moment.year >= FIRST_YEAR else None
    except (ValueError, OverflowError, OSError):
        pass
    found = find_date(value)
    if not found and (epoch := _EPOCH.fullmatch(value)):
        return date.fromtimestamp(int(value) / (1000 if epoch[1] else 1))
    return found


def _month(word: str) -> int:
    """Return the month that a word names, in full or cut short, or else 0."""
    start = bare(word)
    return MONTHS.get(start) or next((month for name, month in MONTHS.items() if name.startswith(start)), 0)


def _valid(year: str, month: str | int, day: str) -> date | None:
    try:
        return date(int(year), int(month), int(day)) if int(year) >= FIRST_YEAR else None
    except ValueError:
        return None
