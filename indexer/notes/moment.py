"""Moment's date formats, such as `YYYY-MM-DD`, in which Obsidian names daily notes and fills templates."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple

from indexer.notes.calendar_words import LETTER, month_of, weekday_of
from indexer.notes.locales import AMERICAN_WEEKS, ENGLISH, ISO_WEEKS, LANGUAGES, NAME_TOKENS, WeekRule, names_in

FORMAT_CHARS = 200
FIRST_YEAR = 1000  # site generators write 0001-01-01 for "no date"
_LAST_SHORT_YEAR = 68
_TOKEN = re.compile(
    r"\[(?P<text>[^\[\]]*)\]|\\(?P<escaped>.)|Y{4,6}|YY|Y|y{2,4}|yo?|g{4,5}|gg|G{4,5}|GG|Mo|M{1,4}|DDDo|Do|D{1,4}"
    r"|do|d{1,4}|wo|ww?|Wo|WW?|Qo?|N{1,5}|[eEaAxX]|hh?|HH?|kk?|mm?|ss?|S{1,9}|ZZ?|zz?|LTS?|L{1,4}|l{1,4}|(?P<other>.)",
    re.DOTALL,
)
_SHORTHANDS = {
    "LT": "h:mm A",
    "LTS": "h:mm:ss A",
    "L": "MM/DD/YYYY",
    "LL": "MMMM D, YYYY",
    "LLL": "MMMM D, YYYY h:mm A",
    "LLLL": "dddd, MMMM D, YYYY h:mm A",
    "l": "M/D/YYYY",
    "ll": "MMM D, YYYY",
    "lll": "MMM D, YYYY h:mm A",
    "llll": "ddd, MMM D, YYYY h:mm A",
}
_LDML_TOKEN = re.compile(r"'(?P<quoted>[^']*)'|do|(?P<letter>[A-Za-z])(?P=letter)*|(?P<other>.)", re.DOTALL)
_FROM_LDML = {"y": "YYYY", "yy": "YY", "yyyy": "YYYY", "d": "D", "dd": "DD", "do": "Do", "o": "DDD", "ooo": "DDDD"}
_FROM_LDML |= {"E": "ddd", "EE": "ddd", "EEE": "ddd", "EEEE": "dddd", "c": "E", "ccc": "ddd", "cccc": "dddd"}
_FROM_LDML |= {"L": "M", "LL": "MM", "LLL": "MMM", "LLLL": "MMMM", "kk": "GG", "kkkk": "GGGG", "q": "Q", "a": "A"}

_YEARS = ("YYYY", "Y", "y", "yy", "yyy", "yyyy", "yo", "YYYYY", "YYYYYY")
_DIGITS = dict.fromkeys((*_YEARS, "gggg", "GGGG"), r"\d{4}") | dict.fromkeys(("ggggg", "GGGGG", "YYYYY"), r"\d{5}")
_DIGITS |= dict.fromkeys(("YY", "MM", "DD", "gg", "GG"), r"\d\d") | {"DDDD": r"\d{3}", "YYYYYY": r"\+\d{6}"}
_DIGITS |= {"DDD": r"\d{1,3}+", "DDDo": r"\d{1,3}+", "X": r"\d{9,10}+", "x": r"\d{12,13}+", "z": "", "zz": ""}
_DIGITS |= {"Z": r"[-+]\d\d:\d\d", "ZZ": r"[-+]\d{4}", "S": r"\d", "Q": r"\d"}
_NAME = rf"\d\d?[月월]|th(?:án)?g \d\d?|{LETTER}{{1,14}}+(?:-feira)?\.?"
_ORDINAL_ENDING = rf"(?:\.?[º°ª]|\.|[-:']?{LETTER}{{1,3}}+|)"


class Locale(NamedTuple):
    """How an app spells dates."""

    language: str = ENGLISH
    weeks: WeekRule = AMERICAN_WEEKS
    spelled: Mapping[tuple[str, int], str] = MappingProxyType({})
    """The texts that differ from the language's own, by token and number. Monday is 1."""


_DEFAULT = Locale()


def full_year(short: int) -> int:
    """Return the year that two digits mean, as Moment and strptime read them."""
    return short + (2000 if short <= _LAST_SHORT_YEAR else 1900)


def from_ldml(pattern: str) -> str:
    """Translate a format of Java's or Luxon's, such as `yyyy_MM_dd`, as Logseq and Dendron have them."""

    def translated(token: re.Match[str]) -> str:
        if token["quoted"] is not None:
            return f"[{token['quoted']}]"
        return _FROM_LDML.get(token[0], token[0])

    return _LDML_TOKEN.sub(translated, pattern)


def tokens_of(pattern: str) -> list[str]:
    return _reader(pattern[:FORMAT_CHARS])[1]


def format_moment(moment: datetime, pattern: str, locale: Locale = _DEFAULT) -> str:
    """Spell a moment. What is no token, or stands in square brackets, is kept as it is."""
    follows_day = False

    def spelled(found: re.Match[str]) -> str:
        nonlocal follows_day
        if found.lastgroup:
            follows_day = follows_day and found[0] != "/"
            return found[found.lastgroup]
        text = _spell(moment, found[0], locale, within_date=follows_day)
        follows_day = found[0] in ("D", "DD", "Do")
        return text

    return _TOKEN.sub(spelled, _in_full(pattern))


def _in_full(pattern: str) -> str:
    return _TOKEN.sub(lambda token: _SHORTHANDS.get(token[0], token[0]), pattern)


def number_for(token: str, day: date) -> int:
    """Return the number of the month, weekday or day that a token spells."""
    return {"M": day.month, "d": day.isoweekday()}.get(token[0], day.day)


def _spell(moment: datetime, token: str, locale: Locale, *, within_date: bool) -> str:
    number = number_for(token, moment)
    if (token, number) in locale.spelled:
        return locale.spelled[token, number]
    if locale.language != ENGLISH and token in NAME_TOKENS:
        alone, in_a_date = names_in(locale.language)[token]
        return (in_a_date if within_date or token in ("ddd", "MMM") else alone)[number - 1]
    if locale.language != ENGLISH and token == "Do":
        return f"{number}."
    if (text := _beyond_pendulum(moment, token, locale.weeks)) is not None:
        return text
    import pendulum  # Slow to import, and most formats have only plain numbers.

    return pendulum.instance(moment if moment.tzinfo else moment.astimezone()).format(token, locale=ENGLISH)


def _beyond_pendulum(moment: datetime, token: str, weeks: WeekRule) -> str | None:
    """Spell the commonest tokens, and those that pendulum lacks or spells otherwise than Moment."""
    match token[0]:
        case "g" | "G" | "w" | "W":
            return _spell_week(moment, token, ISO_WEEKS if token[0].isupper() else weeks)
        case "k":
            return str(moment.hour or 24).zfill(len(token))
        case "N":
            return "Anno Domini" if token == "NNNN" else "AD"
        case "S":
            return f"{moment.microsecond // 1000:03}".ljust(len(token), "0")[: len(token)]
        case "y" | "Y" if token not in ("YY", "yo"):
            return f"{moment.year:+07}" if token == "YYYYYY" else str(moment.year).zfill(len(token))
    return {
        "MM": f"{moment.month:02}",
        "DD": f"{moment.day:02}",
        "a": "am" if moment.hour < 12 else "pm",
        "e": str((moment.weekday() - weeks.first_weekday) % 7),
        "yo": _ordinal(moment.year) if token == "yo" else "",
        "z": "",
        "zz": "",
    }.get(token)


def _spell_week(day: date, token: str, rule: WeekRule) -> str:
    year, week = week_of(day, rule)
    if token[0] in "gG":
        return str(year).zfill(len(token))[-len(token) :]
    return _ordinal(week) if token.endswith("o") else str(week).zfill(len(token))


def _ordinal(number: int) -> str:
    import pendulum

    return pendulum.locale(ENGLISH).ordinalize(number)


def week_of(day: date, rule: WeekRule) -> tuple[int, int]:
    """Return the year and the number of a day's week."""
    ordinal = day.toordinal()
    year = next(year for year in (day.year + 1, day.year, day.year - 1) if _first_week(year, rule) <= ordinal)
    return year, (ordinal - _first_week(year, rule)) // 7 + 1


def week_start(year: int, week: int, rule: WeekRule) -> date:
    """Return a week's first day. A 53rd that the year lacks by this rule, though not by another, is its last."""
    return date.fromordinal(min(_first_week(year, rule) + 7 * (week - 1), _first_week(year + 1, rule) - 7))


def _first_week(year: int, rule: WeekRule) -> int:
    """Return the ordinal of the day on which a year's first week starts, also for the years 0 and 10000."""
    past = year - 1
    held = 365 * past + past // 4 - past // 100 + past // 400 + rule.january_day
    return held - (held - 1 - rule.first_weekday) % 7


def read_tokens(text: str, pattern: str) -> dict[str, str] | None:
    """Return what stands for each token, if all of `text` has that format. An ordinal comes with its ending.

    pendulum's own parser refuses a token that comes twice, as in `YYYY/YYYY-MM-DD`, which many vaults use.
    """
    expression, tokens = _reader(pattern[:FORMAT_CHARS])
    found = expression.fullmatch(text)
    return dict(zip(tokens, found.groups(), strict=True)) if found else None


def parse_day(text: str, pattern: str, weeks: WeekRule = AMERICAN_WEEKS) -> date | None:
    """Return the day that all of `text` spells in that format, in any language and at any time of day."""
    read = read_tokens(text, pattern)
    if not read:
        return None
    year = year_in(read)
    month = month_in(read)
    day = number_in(read, "DD", "D", "Do")
    with suppress(ValueError, OverflowError):
        if year < FIRST_YEAR:
            return None
        if month and day:
            return date(year, month, day)
        if day_of_year := number_in(read, "DDDD", "DDD", "DDDo"):
            return datetime.strptime(f"{year:04} {day_of_year}", "%Y %j").date()
        first = week_in(read, weeks)
        if first and (weekday := _weekday_in(read, weeks)) is not None:
            return first + timedelta((weekday - first.weekday()) % 7)
    return None


def number_in(read: dict[str, str], *tokens: str) -> int:
    """Return the number that stands for the first of those tokens that was read, or 0."""
    digits = next((re.search(r"\d+", read[token]) for token in tokens if token in read), None)
    return int(digits[0]) if digits else 0


def year_in(read: dict[str, str]) -> int:
    """Return the year of the calendar, else that of the week, else 0."""
    for full, short in ((_YEARS, ("YY",)), (("gggg", "GGGG", "ggggg", "GGGGG"), ("gg", "GG"))):
        if not read.keys().isdisjoint(full):
            return number_in(read, *full)
        if not read.keys().isdisjoint(short):
            return full_year(number_in(read, *short))
    return 0


def month_in(read: dict[str, str]) -> int:
    name = read.get("MMMM") or read.get("MMM")
    return number_in(read, "MM", "M", "Mo", "MMMM", "MMM") or (month_of(name, short_in=LANGUAGES) if name else 0)


def week_in(read: dict[str, str], weeks: WeekRule) -> date | None:
    """Return the first day of the week that was read, if one was."""
    iso_week = number_in(read, "WW", "W", "Wo")
    week = iso_week or number_in(read, "ww", "w", "wo")
    year = number_in(read, "gggg", "GGGG") or year_in(read)
    if not (1 <= week <= 53 and FIRST_YEAR < year < date.max.year):
        return None
    return week_start(year, week, ISO_WEEKS if iso_week else weeks)


def _weekday_in(read: dict[str, str], weeks: WeekRule) -> int | None:
    """Return the weekday that was read, from 0 for Monday."""
    if "E" in read or "d" in read:
        return (number_in(read, "E", "d") - 1) % 7
    if "e" in read:
        return (number_in(read, "e") + weeks.first_weekday) % 7
    token = next((token for token in ("dddd", "ddd", "dd") if token in read), None)
    weekday = weekday_of(read[token]) if token else 0
    return weekday - 1 if weekday else None


@lru_cache(64)
def _reader(pattern: str) -> tuple[re.Pattern[str], list[str]]:
    pieces = []
    tokens = []
    for found in _TOKEN.finditer(_in_full(pattern)):
        if found.lastgroup:
            pieces.append(re.escape(found[found.lastgroup]))
            continue
        token = found[0]
        tokens.append(token)
        if token in (*NAME_TOKENS, "a", "A") or token[0] == "N":
            pieces.append(f"({_NAME})")
        else:
            digits = _DIGITS.get(token, r"\d{1,9}+" if token[0] == "S" else r"\d\d?+")
            pieces.append(f"({digits}{_ORDINAL_ENDING if token.endswith('o') else ''})")
    return re.compile("".join(pieces), re.IGNORECASE), tokens
