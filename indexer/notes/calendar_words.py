"""The names of months and days, for every reader of dates: in notes, in queries and in tools' arguments."""

from __future__ import annotations

import re
import unicodedata
from calendar import LocaleTextCalendar
from datetime import date
from functools import cache

from indexer.notes.locales import COMMON_LANGUAGES, LANGUAGES, lists_for

_C = LocaleTextCalendar(locale=("C", None))
ENGLISH_MONTHS = tuple(_C.formatmonthname(2000, month, 0, withyear=False).lower() for month in range(1, 13))
ENGLISH_WEEKDAYS = tuple(_C.formatweekday(day, 9).strip().lower() for day in range(7))
MONTHS = {form: month for month, name in enumerate(ENGLISH_MONTHS, 1) for form in (name, name[:3])} | {"sept": 9}
"""The English names, in lower case. `month_of` knows the other languages."""
MONTH_NAME = "|".join(sorted(MONTHS, key=len, reverse=True))
"""This and the next five are parts of patterns that find a date."""
YEAR = r"(?P<year>(?:19|20)\d\d)"
ORDINAL = r"(?:st|nd|rd|th|er|\.)"
DAY = rf"(?P<day>[0-3]?\d){ORDINAL}?"
# The vowel signs of Indic scripts and of Thai are no letters to `re`.
LETTER = r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0981-\u09d7\u0b82-\u0bd7\u0e31-\u0e4e])"
WORD = rf"(?<!{LETTER}){LETTER}{{2,14}}+(?!{LETTER})"
DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}
WEEKDAY_TOKENS = ("dddd", "ddd", "dd")
"""These stand for a weekday's name in Moment's formats."""

_SHORTEST_START = 3
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_WORD = re.compile(WORD)
_ASCII_WORD = re.compile(r"[a-z]+")
_HAN_DIGITS = "〇零一二两兩三四五六七八九"
_HAN_NUMBER = re.compile(rf"[{_HAN_DIGITS}十]++")
HAN_OR_ARABIC = rf"(?<![\d{_HAN_DIGITS}十])(?:\d{{1,4}}|[{_HAN_DIGITS}十]{{1,4}})"
"""A pattern for a number that `number_of` reads."""


def bare(text: str) -> str:
    """Return a text in the form in which names are looked up: in lower case, and without accents."""
    if text.isascii():
        return text.lower()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", plain).replace("ı", "i")


def month_of(word: str, *, short_in: tuple[str, ...] = (), full_in: tuple[str, ...] = LANGUAGES) -> int:
    """Return the month that a word names, or 0. Beside English, it may be in full or cut short in those languages.

    Many languages' abbreviations are words too, such as "set", "out" and "pro".
    """
    name = bare(word).rstrip(".")
    if name in MONTHS:
        return MONTHS[name]
    # Most vaults never need the other languages, which take long to load.
    for tier in (COMMON_LANGUAGES, LANGUAGES):
        if len(full_in) >= len(tier) and (month := _numbers("MMMM", tier).get(name)):
            return month
        if len(short_in) >= len(tier) and (month := _numbers("MMM", tier).get(name) or _month_starting(name, tier)):
            return month
    return 0


def _month_starting(start: str, languages: tuple[str, ...]) -> int:
    """People cut names anywhere, as in "Febr". A start that two months share names neither."""
    names = MONTHS | _numbers("MMMM", languages)
    fitting = {month for name, month in names.items() if name.startswith(start)}
    return fitting.pop() if len(fitting) == 1 and len(start) >= _SHORTEST_START else 0


def weekday_of(word: str) -> int:
    """Return the weekday that a word names in some language, in full or cut short, from 1 for Monday. Else it is 0."""
    name = bare(word).rstrip(".")
    english = (number for number, day in enumerate(ENGLISH_WEEKDAYS, 1) if len(name) > 1 and day.startswith(name))
    tables = (_numbers(token, tier) for tier in (COMMON_LANGUAGES, LANGUAGES) for token in WEEKDAY_TOKENS)
    return next(english, 0) or next((table[name] for table in tables if name in table), 0)


def names_weekday(word: str, weekday: int) -> bool:
    """Whether a word is some language's name of a weekday, from 1 for Monday, however an app has cut it short."""
    start = bare(word).rstrip(".")
    if ENGLISH_WEEKDAYS[weekday - 1].startswith(start):
        return True
    lists = (
        names for tier in (COMMON_LANGUAGES, LANGUAGES) for token in WEEKDAY_TOKENS for names in lists_for(token, tier)
    )
    # Thai and Hebrew may leave out the word for "day" in front.
    known = (bare(names[weekday - 1]) for names in lists)
    return any(name.startswith(start) or (not start.isascii() and name.endswith(start)) for name in known)


def in_english(text: str, languages: tuple[str, ...]) -> str:
    """Return a short text in bare form, with English for each full name of a month or weekday in those languages."""
    english = _english_names(languages)
    simple = bare(text)
    # Most texts name none, which a plainer pattern shows sooner.
    if simple.isascii() and english.keys().isdisjoint(_ASCII_WORD.findall(simple)):
        return simple
    return _WORD.sub(lambda word: english.get(word[0], word[0]), simple)


@cache
def _english_names(languages: tuple[str, ...]) -> dict[str, str]:
    """Map the full names of months and weekdays in those languages to the English ones."""
    weekdays = {name: ENGLISH_WEEKDAYS[day - 1] for name, day in _numbers("dddd", languages).items()}
    months = _numbers("MMMM", languages) | MONTHS
    return weekdays | {name: ENGLISH_MONTHS[month - 1] for name, month in months.items()}


def is_weekday_of(word: str, day: date) -> bool:
    """Whether a word is the full name of that day's weekday, in a common language or, if it is not ASCII, in any."""
    name = bare(word)
    if name in ENGLISH_WEEKDAYS:
        return name == ENGLISH_WEEKDAYS[day.weekday()]
    return _numbers("dddd", COMMON_LANGUAGES if word.isascii() else LANGUAGES).get(name) == day.isoweekday()


@cache
def _numbers(token: str, languages: tuple[str, ...]) -> dict[str, int]:
    """Map the names that those languages have for one of Moment's tokens to their numbers, from 1."""
    numbers: dict[str, int] = {}
    for names in lists_for(token, languages):
        for number, name in enumerate(names, 1):
            for spelling in (name, name.replace("ä", "ae")):
                numbers.setdefault(bare(spelling).rstrip("."), number)
    return numbers


def number_of(written: str) -> int:
    """Read digits, or a Chinese or Japanese number below 100, or a year in their digits."""
    if not _HAN_NUMBER.fullmatch(written):
        return int(written)
    tens, has_ten, ones = written.replace("两", "二").replace("兩", "二").partition("十")
    if has_ten:
        return 10 * number_of(tens or "1") + number_of(ones or "0")
    return int("".join(str(int(unicodedata.numeric(digit))) for digit in tens))
