"""Dates as people write them in properties, file names and tasks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from indexer.notes.calendar_words import HAN_OR_ARABIC, LETTER, WORD, YEAR, month_of, number_of, weekday_of
from indexer.notes.clock import zoned_moment
from indexer.notes.date_order import AmbiguousDate, NumericDate, Order, numeric_date, valid_day
from indexer.notes.locales import COMMON_LANGUAGES, LANGUAGES
from indexer.notes.moment import FIRST_YEAR, full_year, parse_day

Stated = date | NumericDate
"""A date as it is written. One in digits alone may have to be told the order of its parts."""

_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})([-/._ ]|\. )(\d{1,2})\2(\d{1,2})(?!\d)")
_COMPACT = re.compile(r"(?<![^\W_])((?:19|20)\d\d)(\d\d)(\d\d)(?:T?\d{4}|T?\d{6}|\d{9})?(?![^\W_])")
# Patterns with large classes of letters stay text until they are used, as compiling them would slow every start.
_EAST_ASIAN = rf"({HAN_OR_ARABIC}) ?[年년][ /]?({HAN_OR_ARABIC}) ?[月월][ /]?({HAN_OR_ARABIC})(?: ?[日일号號]|$)"
_EAST_ASIAN_YEAR_LAST = rf"({HAN_OR_ARABIC})[月월] (\d\d?)[日일]?,? (\d{{4}})"
_VIETNAMESE = re.compile(r"(?i)(?<!\d)(\d\d?) th(?:án)?g (\d\d?),? (?:năm )?(\d{4})(?!\d)")
_ISO_WEEK_DAY = re.compile(rf"(?<!\d){YEAR}-?W(\d\d)-?([1-7])(?![^\W_])")

_DAY = r"(?<!\d)(?P<day>\d\d?)(?:st|nd|rd|th|er|\.?[º°ª]|\.|-?го|-е|:[ea]|[eèη]|de|ste)?"
_MONTH = rf"(?P<month>{WORD})\.?"
_ANY_YEAR = r"(?P<year>\d{4}|['’]?\d\d(?![:.]\d| ?[ap]m\b| (?-i:[a-z])))(?![^\W_])"
_UNIX_TIME = r"(?:\d\d:\d\d(?::\d\d)? (?:[A-Z]{2,5} )?)?"
_WITH_A_NAME = (
    rf"{_DAY}[-_/ ]?(?:(?:de|of) |d['’])?{_MONTH},?[-_/ ]?(?:del? )?{_ANY_YEAR}",
    rf"{_MONTH}[-_/ ]?{_DAY}(?:, ?|[-_/ ]){_UNIX_TIME}{_ANY_YEAR}",
    rf"(?<!\d)(?P<year>\d{{4}})\.?[-_ ]?{_MONTH}[-_ ]?{_DAY}(?![^\W_])",
)
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-/._]|\. |(?<=\d\d) (?=\d\d ))(\d\d?)\2(\d{4})(?!\d)")
_SPACED = re.compile(r"(?<!\d)(\d\d?)( )(\d\d?) ((?:19|20)\d\d)(?!\d)")
_SHORT_YEAR = re.compile(r"(?<![^\s(\[_])(\d\d?)([-/._])(\d\d?)\2(\d\d)(?![^\W_]|[-/.]\d+(?![:\d]))")
_EIGHT_DIGITS = re.compile(r"(\d\d)()(\d\d)((?:19|20)\d\d)")
_LEAST_SHORT_YEAR = 15
"""After other words, a smaller last number is more likely a version's, as in "Ubuntu 22.04.03"."""
_IN_FOLDERS = (
    rf"(?<!\d)(\d{{4}})[-/](?:Q[1-4]/)?(?:(?:\1[-_. ]?)?(\d\d?)(?:[-_. ]+{WORD}\.?)?/|(\d\d)[-_.]|({WORD})\.?/)"
    r"(\d\d?(?:st|nd|rd|th)?(?![^/])|\d\d(?![^\W_]|[-_.]\d\d[-_.]\d))"
)
_WORDS = rf"{LETTER}++(?:-feira)?"
_EPOCH = re.compile(r"[1-9]\d{9}(\d{3})?")
_VALUE_CHARS = 100


def find_date(text: str) -> date | None:
    """Return the first date in a short text, by the surest form. This raises AmbiguousDate."""
    return day_of(stated_in(text))


def read_date(value: str, order: Order | None = None) -> date | None:
    """Read a property's date in local time. This raises AmbiguousDate, unless `order` settles it."""
    return day_of(stated_by_value(value), order)


def day_of(stated: Stated | None, order: Order | None = None) -> date | None:
    return stated.day(order) if isinstance(stated, NumericDate) else stated


def stated_in(text: str) -> Stated | None:
    """Find a date in a short text. What only looks like one is passed over."""
    return next(filter(None, _readings(text)), None) if any(map(str.isnumeric, text)) else None


def stated_by_value(value: str) -> Stated | None:
    """Find the date of a property. It may also be a moment with a zone, or epoch seconds or milliseconds."""
    value = " ".join(value[:_VALUE_CHARS].split())
    with suppress(ValueError, OverflowError, OSError):
        if moment := zoned_moment(value):
            return moment.astimezone().date() if moment.year >= FIRST_YEAR else None
    found = stated_in(value)
    if not found and (epoch := _EPOCH.fullmatch(value)):
        return date.fromtimestamp(int(value) / (1000 if epoch[1] else 1))
    return found


def stated_by_path(path: str, daily_format: str = "") -> Stated | None:
    """Find the date that a note's name or folders spell. `path` has no suffix."""
    *folders, name = steps = path.split("/")
    if daily_format:
        tail = "/".join(steps[-1 - daily_format.count("/") :])
        if day := parse_day(tail, daily_format) or parse_day(name, daily_format.rpartition("/")[2]):
            return day
    own = stated_in(name)
    if isinstance(own, NumericDate):
        return own.within(folders)
    return own or _across_folders(path) or next(filter(None, map(stated_in, reversed(folders))), None)


def date_in_path(path: str, daily_format: str = "") -> date | None:
    """Return the day that a note's name or folders spell, if they leave no doubt. `path` has no suffix."""
    with suppress(AmbiguousDate):
        return day_of(stated_by_path(path, daily_format))
    return None


def _across_folders(path: str) -> Stated | None:
    """Read a date whose year, and perhaps its month, is a folder: `2024/03/07`, `2024/March 7` or `2024年/3月/7日`."""
    if not re.search(r"\d{4}", path):
        return None
    *folders, name = path.split("/")
    year = next((folder for folder in reversed(folders) if re.fullmatch(YEAR, folder)), "")
    if year and (day := _with_a_name(f"{name} {year}", at_start=True)):
        return day
    if spelled := re.search(_IN_FOLDERS, path):
        year, month, joined_month, word, number = spelled.groups()
        in_month = int(month or joined_month or month_of(word, short_in=LANGUAGES))
        return valid_day(int(year), in_month, int(number.rstrip("stndrh")))
    return None if path.isascii() else _east_asian("/".join(path.split("/")[-3:]))


def _readings(text: str) -> Iterator[Stated | None]:
    yield from (valid_day(int(year), int(month), int(day)) for year, _, month, day in _YEAR_FIRST.findall(text))
    yield from (valid_day(*map(int, parts)) for parts in _COMPACT.findall(text))
    if not text.isascii():
        yield _east_asian(text)
    yield from (valid_day(int(year), int(month), int(day)) for day, month, year in _VIETNAMESE.findall(text))
    for year, week, weekday in _ISO_WEEK_DAY.findall(text):
        with suppress(ValueError):
            yield date.fromisocalendar(int(year), int(week), int(weekday))
    yield _with_a_name(text)
    yield from map(numeric_date, _YEAR_LAST.finditer(text))
    # After other words, as in "Chapter 1 2 2024", single digits between spaces are no date.
    yield from (numeric_date(found) for found in _SPACED.finditer(text) if _opens(text, found))
    for found in _SHORT_YEAR.finditer(text):
        is_padded = len(found[1]) == len(found[3]) == 2
        if _opens(text, found) or (int(found[4]) >= _LEAST_SHORT_YEAR and (is_padded or found[2] != ".")):
            yield numeric_date(found)
    if found_whole := _EIGHT_DIGITS.fullmatch(text):
        yield numeric_date(found_whole)


def _east_asian(text: str) -> date | None:
    if found := re.search(_EAST_ASIAN, text):
        year, month, day = map(number_of, found.groups())
        return valid_day(full_year(year) if len(found[1]) == 2 else year, month, day)
    if found := re.search(_EAST_ASIAN_YEAR_LAST, text):
        month, day, year = map(number_of, found.groups())
        return valid_day(year, month, day)
    return None


def _with_a_name(text: str, *, at_start: bool = False) -> date | None:
    """Read a date whose month is a word. A short year, or a rare abbreviation, counts only if it opens the text."""
    for form in _WITH_A_NAME:
        for found in re.finditer(form, text, re.IGNORECASE):
            year = int(found["year"].lstrip("'’"))
            is_short = len(found["year"]) < 4
            if not 1 <= int(found["day"]) <= 31:
                continue
            month = month_of(found["month"], short_in=COMMON_LANGUAGES, full_in=COMMON_LANGUAGES)
            month = month or (0 if is_short else _rare_month(text, found))
            if not month or ((is_short or at_start) and not _opens(text, found)):
                continue
            if day := valid_day(full_year(year) if is_short else year, month, int(found["day"])):
                return day
    return None


def _rare_month(text: str, found: re.Match[str]) -> int:
    """In "iPhone 15 Pro 2023" and "Gen 2 2024", the Czech and the Italian abbreviation are none."""
    word = found["month"]
    leads = found.start("month") == found.start() == 0
    may_be_short = not word.isascii() or (not leads and _opens(text, found))
    return month_of(word, short_in=LANGUAGES if may_be_short else ())


def _opens(text: str, found: re.Match[str]) -> bool:
    """Whether nothing but a weekday stands before a date."""
    return all(map(weekday_of, re.findall(_WORDS, text[: found.start()])))
