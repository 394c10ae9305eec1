"""Dates as people write them in properties, file names and tasks."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime

from indexer.notes.moment import parse_day

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})([-/._ ])(\d{1,2})\2(\d{1,2})(?!\d)")
_COMPACT = re.compile(r"(?<![^\W_])((?:19|20)\d\d)(\d\d)(\d\d)(?:T?\d{4}|T?\d{6})?(?![^\W_])")
_YEAR_LAST = re.compile(r"(?<!\d)(\d{1,2})([-/.])(\d{1,2})\2(\d{4})(?!\d)")
_MONTH_FIRST = re.compile(r"(?i)\b([a-z]{3,9})\.? (\d{1,2})(?:st|nd|rd|th)?,? (\d{4})\b")
_DAY_FIRST = re.compile(r"(?i)\b(\d{1,2})(?:st|nd|rd|th)?\.?[ -]([a-z]{3,9})\.?,?[ -](\d{4})\b")
_IN_FOLDERS = re.compile(
    r"(?i)(?<!\d)(\d{4})[-/](?:(\d\d)(?:[-. ]+[^\W\d]+)?/|(\d\d)-|([a-z]{3,9})/)(\d\d?(?![^/])|\d\d(?![^\W_]))"
)
_FIRST_YEAR = 1000  # site generators write 0001-01-01 for "no date"
_EPOCH = re.compile(r"[1-9]\d{9}(\d{3})?")


class AmbiguousDate(ValueError):
    """Day and month could be swapped."""


def find_date(text: str) -> date | None:
    """The first date in a short text."""
    if found := _YEAR_FIRST.search(text):
        return _valid(found[1], found[3], found[4])
    if found := _COMPACT.search(text):
        return _valid(*found.groups())
    if found := _DAY_FIRST.search(text):
        return _valid(found[3], _month(found[2]), found[1])
    if found := _MONTH_FIRST.search(text):
        return _valid(found[3], _month(found[1]), found[2])
    if found := _YEAR_LAST.search(text):
        day_first, month_first = _valid(found[4], found[3], found[1]), _valid(found[4], found[1], found[3])
        # Nobody writes the month first with dots.
        if found[2] != "." and day_first and month_first and day_first != month_first:
            raise AmbiguousDate(found[0])
        return day_first or month_first
    return None


def date_in_path(path: str, daily_format: str = "") -> date | None:
    """The date that a note's name or folders spell. `path` has no suffix."""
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
    """A property's date in local time. It may also be a moment with a zone, or epoch seconds or milliseconds."""
    value = " ".join(value[:100].split())
    try:
        if len(value) > 10 and (moment := datetime.fromisoformat(value)).tzinfo:
            return moment.astimezone().date() if moment.year >= _FIRST_YEAR else None
    except (ValueError, OverflowError, OSError):
        pass
    found = find_date(value)
    if not found and (epoch := _EPOCH.fullmatch(value)):
        return date.fromtimestamp(int(value) / (1000 if epoch[1] else 1))
    return found


def _month(word: str) -> int:
    return next((number for number, name in enumerate(_MONTHS, 1) if name.startswith(word.lower())), 0)


def _valid(year: str, month: str | int, day: str) -> date | None:
    try:
        return date(int(year), int(month), int(day)) if int(year) >= _FIRST_YEAR else None
    except ValueError:
        return None
