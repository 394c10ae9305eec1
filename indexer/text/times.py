"""Find the time that a query speaks of: "yesterday", "in October", "on 3 June 2023", "10.01.2024".

A name of a month or a number counts only where its company makes it a date, so "may" and "march" stay words.
The grammar is brain's own because dateparser takes "we", "may" and "50%" for dates.
"""

from __future__ import annotations

import math
import re
from calendar import SUNDAY, monthrange
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from itertools import islice
from typing import NamedTuple

from indexer.notes.calendar_words import DAY, DAYS_FROM_TODAY, ENGLISH_WEEKDAYS, MONTH_NAME, MONTHS, YEAR, in_english
from indexer.notes.locales import COMMON_LANGUAGES
from indexer.notes.periods import Period, months
from indexer.text.foreign_times import translate
from indexer.text.translation import MOST_OF_A_FORM, Translation
from indexer.text.words import outside_quotes

_YEARS_BACK = 30
_A_LEAP_YEAR = 2000
_JUST_PAST_DAYS = 92
"""For so long after its end, "this autumn" is that one, even in the next year."""


class Time(NamedTuple):
    span: tuple[int, int]
    """The words that name the time lie here in the text."""
    readings: list[Period]
    """The words may mean any of these periods, the likeliest first."""
    either: bool = False
    """This tells whether the readings are equally likely, as when day and month could be swapped."""
    is_relative: bool = False
    """This tells whether it is told from today, as "last week" is. In a note, the same words mean other days."""


_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_COUNTS = {name: number for number, name in enumerate(_NUMBERS, 1)}
_COUNTS |= {"a": 1, "an": 1, "a couple of": 2, "couple of": 2, "a few": 3, "few": 3}
_NAMED_DAYS = {
    **DAYS_FROM_TODAY,
    **dict.fromkeys(("tonight", "this morning", "this afternoon", "this evening"), 0),
    "last night": -1,
    **dict.fromkeys(("the day before yesterday", "day before yesterday"), -2),
    **dict.fromkeys(("the day after tomorrow", "day after tomorrow"), 2),
}
_STEPS = {"this": 0, "last": -1, "previous": -1, "past": -1, "next": 1}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 31, "year": 365}


def _any_of(names: Iterable[str]) -> str:
    return "|".join(sorted(names, key=len, reverse=True))


_MONTH = rf"(?P<month>{MONTH_NAME})\b\.?"
_DASH = r" ?[-–] ?"
_TO = r" (?:to|until|till|through) (?:the )?"
_UNTIL = r"(?P<until>[0-3]?\d)(?:st|nd|rd|th)?(?!:\d| ?[ap]m\b)"
_NO_MONTH = rf"(?! (?:of )?(?:{MONTH_NAME})\b)"
_SPANNED = r"(?:(?<=from )|(?=\w+\.? \d+[a-z]{2} ))"
"""This tells "from March 3 to 20" and "March 3rd to 20th" from "on March 3 to 20 people"."""
_COUNT = rf"(?P<count>\d{{1,3}}|{_any_of(_COUNTS)})"
_SEASON = rf"(?P<season>{_any_of(_SEASONS)})"
_STEP = r"(?P<step>this|last|previous|past|next)"
_LEADS_TO_A_TIME = re.compile(
    r"\b(?:in|on|during|since|until|till|before|after|between|from|through|throughout|around|as of"
    r"|early|mid|late|\w+day,?|(?:beginning|start|middle|end|week|weekend|half|month|most) of)[ -](?:the )?$"
)
_PART = re.compile(
    r"\b(?:(?P<third>early|mid|late|(?:beginning|start|middle|end) of)"
    r"|(?P<nth>first|second|third|fourth|last) (?P<unit>week|weekend|half) of)[ -](?:the )?$"
)
_OPEN_END = re.compile(
    r"\b(?:the )?(?:(?P<unit>day|night|week|weekend|month|\w+day) )?(?P<side>since|after|before|until|till) $"
)
_JOINS = re.compile(r" ?(?:and|and before|to|until|till|through|-|–) ?(?:the )?")
_WITHIN = re.compile(r",? (?:(?:of|in|on) )?(?:the )?")
_THIRDS = {"early": 0, "beginning": 0, "start": 0, "mid": 1, "middle": 1, "late": 2, "end": 2}
_ORDINALS = ("first", "second", "third", "fourth")

Found = re.Match[str]
Reader = Callable[[Found, date], list[Period]]


def _day(day: date) -> Period:
    return Period(day, day)


def _calendar(unit: str, today: date, steps: int) -> Period:
    """Return the week, month or the like that lies so many from today's. Weeks start on Monday."""
    monday = today + timedelta(7 * steps - today.weekday())
    match unit:
        case "day":
            return _day(today + timedelta(steps))
        case "week":
            return Period(monday, monday + timedelta(6))
        case "weekend":
            return Period(monday + timedelta(5), monday + timedelta(6))
        case "month":
            return months(today.year, today.month + steps)
        case "quarter":
            return months(today.year, (today.month - 1) // 3 * 3 + 1 + 3 * steps, 3)
    return months(today.year + steps, 1, 12)


def _each_year(found: Found, today: date, of_year: Callable[[int], Period]) -> list[Period]:
    """Return the period in the stated year, or else in each past year from the latest on, and then in the next."""
    parts = found.groupdict()
    if parts.get("year"):
        return [of_year(int(found["year"]))]
    periods = []
    for year in range(today.year + 1, today.year - _YEARS_BACK, -1):
        with suppress(ValueError):  # The 29th of February.
            periods.append(of_year(year))
    past = [period for period in periods if period.since <= today]
    coming = [period for period in periods if period.since > today][-1:]
    match parts.get("step"):
        case "next":
            return coming
        case "this":
            current = [period for period in periods if period.holds(today)]  # A winter began last year.
            just_past = [period for period in past if (today - period.until).days <= _JUST_PAST_DAYS]
            return current or just_past or [period for period in periods if period.since.year == today.year]
        case None:
            return past + coming
    return [period for period in past if period.until < today][:1]


def _count(found: Found) -> int:
    return _COUNTS.get(found["count"]) or int(found["count"])


def _spelt_day(found: Found, today: date) -> list[Period]:
    return _each_year(found, today, lambda year: _day(date(year, MONTHS[found["month"]], int(found["day"]))))


def _spelt_days(found: Found, today: date) -> list[Period]:
    """Read "June 3-5". "February 1-29" is in the leap years, and "June 1-31" ends with its month."""
    month = MONTHS[found["month"]]
    first = int(found["day"])
    last = int(found["until"])
    if not first <= last <= 31:
        return []
    last = min(last, monthrange(int(found["year"] or _A_LEAP_YEAR), month)[1])
    return _each_year(found, today, lambda year: Period(date(year, month, first), date(year, month, last)))


def _spelt_month(found: Found, today: date) -> list[Period]:
    return _each_year(found, today, lambda year: months(year, MONTHS[found["month"]]))


def _season(found: Found, today: date) -> list[Period]:
    return _each_year(found, today, lambda year: months(year, _SEASONS[found["season"]], 3))


def _quarter(found: Found, today: date) -> list[Period]:
    return _each_year(found, today, lambda year: months(year, 3 * int(found["quarter"]) - 2, 3))


def _numeric(found: Found, today: date) -> list[Period]:
    year = int(found["last"])
    one = int(found["one"])
    other = int(found["other"])
    days = []
    for day, month in dict.fromkeys([(one, other), (other, one)]):
        with suppress(ValueError):
            days.append(_day(date(year if year > 99 else 2000 + year, month, day)))
    return days


def _ago(found: Found, today: date) -> list[Period]:
    if found["count"].endswith(("few", "couple of")):
        return [Period(_calendar(found["unit"], today, -5).since, _calendar(found["unit"], today, -2).until)]
    return [_calendar(found["unit"], today, -_count(found))]


def _stretch(found: Found, today: date) -> list[Period]:
    count = _count(found) if found.groupdict().get("count") else 1
    return [Period(today - timedelta(count * _UNIT_DAYS[found["unit"]]), today)]


def _weekday(found: Found, today: date) -> list[Period]:
    ahead = ENGLISH_WEEKDAYS.index(found["weekday"]) - today.weekday()
    match found["step"]:
        case "this":
            days = ahead
        case "next":
            days = ahead % 7 or 7
        case "on":  # It may be today.
            days = -(-ahead % 7)
        case _:
            days = -(-ahead % 7 or 7)
    return [_day(today + timedelta(days))]


# The form, its reading, and whether it is a time only after a word such as "in".
_FORMS: list[tuple[str, Reader, bool]] = [
    (
        rf"{YEAR}(?P<sign>[-/.])(?P<m>[01]?\d)(?P=sign)(?P<d>[0-3]?\d)(?:t\d\d:[\d:.]+z?)?",
        lambda found, _: [_day(date(int(found["year"]), int(found["m"]), int(found["d"])))],
        False,
    ),
    (r"(?P<one>[0-3]?\d)(?P<sign>[-/.])(?P<other>[0-3]?\d)(?P=sign)(?P<last>(?:19|20)\d\d)", _numeric, False),
    (r"(?P<one>[0-3]?\d)/(?P<other>[0-3]?\d)/(?P<last>\d\d)", _numeric, False),
    (r"(?P<one>[0-3]?\d)\.(?P<other>[0-3]?\d)\.(?P<last>\d\d)(?<=\d\d\.\d\d\.\d\d)", _numeric, True),
    (rf"{_MONTH} {DAY}{_DASH}{_UNTIL}(?:,? {YEAR})?", _spelt_days, False),
    (rf"{_SPANNED}{_MONTH} {DAY}{_TO}{_UNTIL}{_NO_MONTH}(?:,? {YEAR})?", _spelt_days, False),
    (rf"{DAY}(?:{_DASH}|{_TO}){_UNTIL} (?:of )?(?!may (?!\d{{4}})){_MONTH}(?:,? {YEAR})?", _spelt_days, False),
    (rf"between (?:the )?{DAY} and (?:the )?{_UNTIL} (?:of )?{_MONTH}(?:,? {YEAR})?", _spelt_days, False),
    (rf"between {_MONTH} {DAY} and {_UNTIL}(?:,? {YEAR})?", _spelt_days, False),
    (rf"{DAY}[ -]?(?:of |de )?{_MONTH},?[ -]?(?:de )?{YEAR}", _spelt_day, False),
    (rf"{_MONTH} (?:the )?{DAY},? ?{YEAR}", _spelt_day, False),
    (rf"{_MONTH},? (?:of |de )?{YEAR}", _spelt_month, False),
    (rf"{DAY} (?:of |de )?(?!(?:may|mar|march)\b){_MONTH}", _spelt_day, False),
    (rf"(?!(?:may|mar|march)\b){_MONTH} (?:the )?{DAY}", _spelt_day, False),
    (rf"(?=\d\d?(?:st|nd|rd|th) of ){DAY} of {_MONTH}", _spelt_day, False),
    (rf"{_MONTH} (?=\d\d?(?:st|nd|rd|th)){DAY}", _spelt_day, False),
    (rf"{DAY} (?:of |de )?{_MONTH}", _spelt_day, True),
    (rf"{_MONTH} (?:the )?{DAY}", _spelt_day, True),
    (rf"{YEAR}-(?P<m>0[1-9]|1[0-2])", lambda found, _: [months(int(found["year"]), int(found["m"]))], False),
    (rf"{_COUNT} years? ago today", lambda f, today: [_day(today.replace(year=today.year - _count(f)))], False),
    (rf"(?P<named>{_any_of(_NAMED_DAYS)})", lambda f, today: [_calendar("day", today, _NAMED_DAYS[f["named"]])], False),
    (rf"{_COUNT} (?P<unit>day|week|weekend|month|year)s? (?:ago|back)", _ago, False),
    (rf"(?:last|past|previous) {_COUNT} (?P<unit>day|week|month|year)s", _stretch, False),
    (r"(?:past|the last) (?P<unit>week|month|year)(?! of| before)", _stretch, False),
    (
        rf"{_STEP} (?P<unit>weekend|week|month|quarter|year)(?! of| before)",
        lambda found, today: [_calendar(found["unit"], today, _STEPS[found["step"]])],
        False,
    ),
    (
        rf"(?P<step>on|this|last|next) (?P<weekday>{_any_of(ENGLISH_WEEKDAYS)})(?! of (?!last|this|next))",
        _weekday,
        False,
    ),
    (rf"{_SEASON} (?:of )?{YEAR}", _season, False),
    (rf"{_STEP} {_SEASON}", _season, False),
    (rf"(?P<step>last|next|this(?! may| march)) {_MONTH}", _spelt_month, False),
    (rf"q(?P<quarter>[1-4]),? (?:of )?{YEAR}", _quarter, False),
    (r"q(?P<quarter>[1-4])", _quarter, True),
    (
        rf"{YEAR}(?! (?:words|characters|tokens|lines|steps)\b)",
        lambda found, _: [months(int(found["year"]), 1, 12)],
        True,
    ),
    (rf"(?!mar\b|(?<=from )jan\b(?! to)){_MONTH}", _spelt_month, True),
]
_PATTERNS = [(re.compile(rf"(?<![\w./-]){form}(?![\w/]|[.-]\d)"), read, led) for form, read, led in _FORMS]
_OF_THE_CALENDAR = re.compile(rf"\d{{4}}|\d[./]\d|q\d|\b(?:{_any_of([*MONTHS, *_SEASONS])})\b")
_SHORT_WEEKDAYS = ("mon", "tue", "tues", "wed", "thu", "thurs", "fri", "sat", "sun")
_DATE_WORDS = _any_of({*MONTHS, *ENGLISH_WEEKDAYS, *_SHORT_WEEKDAYS, "w", "week", "of"})
_EAST_ASIAN_WEEKDAY = r"(?:星期|[周週])[一二三四五六日天]|[月火水木金土日](?:曜日?|(?=[)）]))|[월화수목금토일]요일"
_DATE_PART = re.compile(
    rf"\d+(?:st|nd|rd|th|[年月日년월일])?|(?<![a-z])(?:{_DATE_WORDS})(?![a-z])|{_EAST_ASIAN_WEEKDAY}"
)
_MAY_HOLD_A_TIME = re.compile(rf"\d|\b(?:{_any_of([*MONTHS, *_NAMED_DAYS, *_STEPS, *ENGLISH_WEEKDAYS])}|ago|back)\b")


def find_time(simple: str, today: date, *, multilingual: bool = False) -> Time | None:
    """Find the time in a simplified query, outside its quotes. `multilingual` says that not all notes are English."""
    english = translate(outside_quotes(simple).replace("mid-", "mid "), multilingual=multilingual)
    time = _find(english, today) if _MAY_HOLD_A_TIME.search(english.text) else None
    if not time:
        return None
    return time._replace(span=english.source(time.span), is_relative=is_relative(english.text[slice(*time.span)]))


def _find(english: Translation, today: date) -> Time | None:
    """Two times that are joined, as by "to", make one."""
    text = english.text
    times = sorted(_times(english, today))
    if not times:
        return None
    first = times[0]
    join = _JOINS.fullmatch(text, first.span[1], times[1].span[0]) if times[1:] else None
    if join and join[0].split() == ["and"] and not text.endswith("between ", 0, first.span[0]):
        return Time((first.span[0], times[1].span[1]), [first.readings[0], times[1].readings[0]], either=True)
    if join and (ranges := list(_ranges(first, times[1]))):
        return _framed(text, Time((first.span[0], times[1].span[1]), ranges), times)
    # "On Monday, 3 June" is told best by its date.
    best = min(times, key=lambda t: (t.readings[0].until - t.readings[0].since, is_relative(text[slice(*t.span)])))
    return _opened(text, _framed(text, _narrowed(text, best), times), today)


def _times(english: Translation, today: date) -> Iterator[Time]:
    text = english.text
    taken: list[tuple[int, int]] = []
    for pattern, read, needs_lead in _PATTERNS:
        for found in islice(pattern.finditer(text), MOST_OF_A_FORM):
            start, end = found.span()
            if any(start < last and first < end for first, last in taken):
                continue
            is_sure = english.is_sure((start, end)) or any(_JOINS.fullmatch(text, last, start) for _, last in taken)
            if needs_lead and not (is_sure or _LEADS_TO_A_TIME.search(text, max(start - 20, 0), start)):
                continue
            with suppress(ValueError, OverflowError):  # No such day.
                if readings := read(found, today):
                    taken.append((start, end))
                    yield Time((start, end), readings, either=read is _numeric)


def _ranges(first: Time, second: Time) -> Iterator[Period]:
    for end in second.readings:
        if starts := [start.since for start in first.readings if start.since <= end.until]:
            yield Period(max(starts), end.until)


def _narrowed(text: str, time: Time) -> Time:
    """Narrow a time to a part of it, after "early" or "the last week of"."""
    if not (found := _PART.search(text, max(time.span[0] - 30, 0), time.span[0])):
        return time

    def part(period: Period) -> Period:
        days = (period.until - period.since).days + 1
        if found["third"]:
            size = math.ceil(days / 3)
            offset = _THIRDS[found["third"].split()[0]] * (days - size) // 2
        else:
            size = math.ceil(days / 2) if found["unit"] == "half" else 7
            offset = days if found["nth"] == "last" else _ORDINALS.index(found["nth"]) * size
        since = period.since + timedelta(max(min(offset, days - size), 0))
        if found["unit"] == "weekend":
            if since.weekday() == SUNDAY:  # That weekend began before the period.
                since += timedelta(1)
            return _calendar("weekend", since, 0)
        return Period(since, min(since + timedelta(size - 1), period.until))

    return Time((found.start(), time.span[1]), list(map(part, time.readings)), time.either)


def _framed(text: str, time: Time, times: list[Time]) -> Time:
    """Fit a time into the longer one that stands next to it, as in "in October last year" or "last week on Tuesday"."""
    for other in times:
        (start, gap), (resumed, end) = sorted([time.span, other.span])
        if gap > resumed or not _WITHIN.fullmatch(text, gap, resumed):
            continue
        frame = other.readings[0]
        readings = time.readings
        if text[slice(*time.span)].endswith(ENGLISH_WEEKDAYS) and (frame.until - frame.since).days == 6:
            readings = [_day(frame.since + timedelta((readings[0].since - frame.since).days % 7))]
        if inside := [period for period in readings if frame.holds(period.since)]:
            return Time((start, end), inside, time.either)
    return time


def _opened(text: str, time: Time, today: date) -> Time:
    """Extend a time to one side, after a word such as "since" or "before". "The week before" reaches only so far."""
    if not (found := _OPEN_END.search(text, max(time.span[0] - 30, 0), time.span[0])):
        return time
    unit = found["unit"]
    reach = timedelta({"day": 1, "night": 1, "month": 31}.get(unit, 7) if unit else 365 * _YEARS_BACK)

    def side(period: Period) -> Period:
        if found["side"] == "before":
            return Period(period.since - reach, period.since - timedelta(1))
        if found["side"] in ("until", "till"):
            return Period(period.since - reach, period.until)
        since = period.since if found["side"] == "since" else period.until + timedelta(1)
        return Period(since, period.until + reach if unit else max(today, since))

    return Time((found.start(), time.span[1]), list(map(side, time.readings)), time.either)


def without_date_words(simple: str) -> str:
    """Return simplified text without the numbers and words with which a day or a week may be spelled."""
    rest = _DATE_PART.sub("", simple)
    return _DATE_PART.sub("", in_english(rest, COMMON_LANGUAGES)) if any(map(str.isalpha, rest)) else rest


def is_relative(spelt: str) -> bool:
    """Whether a time is told from today, as "last week" is. In a note, the same words mean other days."""
    return not _OF_THE_CALENDAR.search(spelt)
