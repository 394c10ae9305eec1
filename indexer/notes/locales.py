"""What the CLDR knows of each language's calendar. Babel has that data, and is imported only when it is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from indexer.base.collector import collector_paused

ENGLISH = "en"
COMMON_LANGUAGES = ("de", "fr", "es")
"""Their names of months are tried first, and are trusted among other words."""
LANGUAGES = (
    *COMMON_LANGUAGES,
    *("it", "pt", "nl", "sv", "da", "nb", "fi", "pl", "cs", "sk", "hu", "ro", "tr", "id", "ca", "gl", "de_AT"),
    *("ru", "uk", "be", "bg", "sr", "el", "sl", "hr", "et", "lv", "lt", "sq", "af"),
    *("zh", "zh_Hant", "ja", "ko", "vi", "th", "hi", "bn", "ta", "ar", "fa", "he", "ka"),
)
"""Where two languages give one name to different months, the earlier counts."""

NameLists = dict[str, list[tuple[str, ...]]]
"""This maps each of Moment's tokens for a name to its lists of names: from January on, or from Monday on.

The first list stands alone, and the second within a date, which in Slavic languages takes another case.
"""
_WIDTHS = {"MMMM": "wide", "MMM": "abbreviated", "dddd": "wide", "ddd": "abbreviated", "dd": "short"}
NAME_TOKENS = tuple(_WIDTHS)


class WeekRule(NamedTuple):
    """How a year's weeks are counted."""

    first_weekday: int
    """Monday is 0."""
    january_day: int
    """The first week is the one that holds this day of January."""

    def starting_on(self, weekday: int) -> WeekRule:
        """Return the rule that Moment has once a plugin changes only its first day."""
        # Moment counts from Sunday, and keeps the distance of the two numbers.
        shift = (weekday + 1) % 7 - (self.first_weekday + 1) % 7
        return WeekRule(weekday, self.january_day + shift)


ISO_WEEKS = WeekRule(0, 4)
AMERICAN_WEEKS = WeekRule(6, 1)


@cache
@collector_paused()
def names_in(language: str) -> NameLists:
    """Return the names of months and weekdays in a language that Babel knows."""
    from babel import Locale, localedata

    locale = Locale.parse(language)
    lists: NameLists = {}
    for token, width in _WIDTHS.items():
        forms = locale.months if token.startswith("M") else locale.days
        lists[token] = [_in_order(forms[context][width]) for context in ("stand-alone", "format")]
    # Each language's data takes a megabyte, of which only these names are needed.
    localedata.clear_caches()
    return lists


def _in_order(names: dict[int, str]) -> tuple[str, ...]:
    return tuple(names[number] for number in sorted(names))


@cache
def read_locale(tag: str) -> tuple[str, WeekRule] | None:
    """Return the language and the week rule of a tag such as `de` or `en-gb`, or None if there is no such locale."""
    from babel import Locale, UnknownLocaleError
    from babel.core import get_global

    name = tag.replace("-", "_")
    try:
        # Weeks go by the country, so a language alone stands for its likeliest one.
        locale = Locale.parse(get_global("likely_subtags").get(name, name))
    except (UnknownLocaleError, ValueError):
        return None
    language = ENGLISH if locale.language == ENGLISH else str(locale)
    return language, WeekRule(locale.first_week_day, locale.min_week_days)


def lists_for(token: str, languages: Sequence[str]) -> list[tuple[str, ...]]:
    """Return every list of names that those languages have for a token."""
    return [names for language in languages for names in names_in(language)[token]]
