"""What the daily notes that exist show of how they are named: their language, their weeks, and their format."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, time
from itertools import islice, product
from typing import NamedTuple

from indexer.notes.calendar_words import LETTER, bare, month_of, weekday_of
from indexer.notes.locales import (
    AMERICAN_WEEKS,
    COMMON_LANGUAGES,
    ENGLISH,
    ISO_WEEKS,
    LANGUAGES,
    NAME_TOKENS,
    WeekRule,
    lists_for,
    names_in,
)
from indexer.notes.moment import Locale, format_moment, number_for, number_in, read_tokens, week_of

Sample = tuple[date, dict[str, str]]
"""A daily note's day, with the text that stands for each token of the format in its path."""

_PIECE = re.compile(rf"(?P<ordinal>\d+)(?:st|nd|rd|th)|(?P<number>\d+)|(?P<word>{LETTER}+)|.")
_WEEK_WORDS = ("w", "week", "kw")
_JOINING_WORDS = frozenset({*_WEEK_WORDS, "q", "de", "of", *"年月日년월일"})
_JOURNAL_WORD = re.compile(
    r"dail(?:y|ies)|diary|journal|\bdays?\b|tagebuch|tagesnotiz|diario|dagbo[eg]?k|dziennik|дневник|日记|日記|일기"
)
_MOST_PATTERNS = 200


class DailyFormat(NamedTuple):
    folder: str
    pattern: str
    """It is in Moment's tokens, and may have folders of its own."""

    @property
    def is_called_a_journal(self) -> bool:
        return _JOURNAL_WORD.search(bare(f"{self.folder}/{self.pattern}")) is not None


def may_be_only_a_day(name: str) -> bool:
    """Rule out most other names without reading a date in them, which may load the months of every language.

    A day's name has words for a month and a weekday at most, and a short form begins as its full one does.
    """
    words = (bare(word) for _, _, word in _PIECE.findall(name) if word)
    return len({word[:1] for word in words if not _is_fixed_text(word)}) <= 2


def _is_fixed_text(bare_word: str) -> bool:
    return bare_word in _JOINING_WORDS or _JOURNAL_WORD.fullmatch(bare_word) is not None


def formats_of(path: str, day: date) -> list[DailyFormat]:
    """Return the formats that give a day this path, which has no suffix. There are none if its name says more."""
    *folders, name = path.split("/")
    choices = _choices(name, day)
    while choices and folders and (above := _choices(folders[-1], day)):
        choices = [*above, ["/"], *choices]
        folders.pop()
    patterns = map("".join, islice(product(*choices), _MOST_PATTERNS))
    return [DailyFormat("/".join(folders), pattern) for pattern in patterns if _names_a_day(pattern)]


def _names_a_day(pattern: str) -> bool:
    return set(re.sub(r"\[.*?\]", "", pattern)).issuperset("YMD")


def _choices(step: str, day: date) -> list[list[str]]:
    """Return the tokens that could stand for each piece of a name. It is empty if a piece is no part of the date."""
    choices = []
    has_a_token = False
    for piece in _PIECE.finditer(step):
        text = piece[0]
        if _is_fixed_text(bare(text)) or not piece.lastgroup:
            choices.append([f"[{text}]" if piece.lastgroup else text])
            continue
        before = bare(step[: piece.start()]).rstrip(" -_")
        if piece["ordinal"]:
            tokens = ["Do"] if int(piece["ordinal"]) == day.day else []
        else:
            tokens = _for_a_number(text, day, before) if piece["number"] else _for_a_word(text, day)
        if not tokens:
            return []
        choices.append(tokens)
        has_a_token = True
    return choices if has_a_token else []


def _for_a_number(digits: str, day: date, before: str) -> list[str]:
    if before.endswith(_WEEK_WORDS):
        return ["ww" if len(digits) == 2 else "w"]
    if before.endswith("q"):
        return ["Q"]
    formats = {"YYYY": "%Y", "MM": "%m", "DD": "%d", "YY": "%y", "YYYYMM": "%Y%m", "YYYYMMDD": "%Y%m%d"}
    formats |= {"DDMMYYYY": "%d%m%Y", "MMDDYYYY": "%m%d%Y"}
    spelled = {token: day.strftime(form) for token, form in formats.items()} | {"M": str(day.month), "D": str(day.day)}
    return [token for token, text in spelled.items() if text == digits]


def _for_a_word(word: str, day: date) -> list[str]:
    tokens = []
    if month_of(word, short_in=LANGUAGES) == day.month:
        tokens += ["MMMM", "MMM"]
    if weekday_of(word) == day.isoweekday():
        tokens += ["dddd", "ddd"]
    return [token for token in tokens if _is_a_name_for(token, word, day)] or tokens[1::2]


def _is_a_name_for(token: str, word: str, day: date) -> bool:
    tiers = ((ENGLISH,), COMMON_LANGUAGES, LANGUAGES) if len(token) == 4 else ((ENGLISH,),)
    number = number_for(token, day)
    return any(_is_same(word, names[number - 1]) for tier in tiers for names in lists_for(token, tier))


def _is_same(one: str, other: str) -> bool:
    return bare(one).rstrip(".") == bare(other).rstrip(".")


def locale_of(pattern: str, samples: Sequence[Sample], stated: Locale, known_weeks: Sequence[WeekRule]) -> Locale:
    """Return the locale that spells most of those notes' paths. Where they leave it open, it is the `stated` one.

    `known_weeks` are the rules that the app's settings allow, or none if they say nothing of weeks.
    """
    language = _language_of(samples, stated.language)
    # Nearly every country whose language could show in a path counts weeks as ISO 8601 does.
    usual = stated.weeks if language == stated.language else ISO_WEEKS
    rules = known_weeks or [usual, ISO_WEEKS, AMERICAN_WEEKS, *map(WeekRule._make, product((0, 6, 5), range(1, 8)))]
    weeks = max(rules, key=lambda rule: sum(_fits_weeks(sample, rule) for sample in samples))
    plain = Locale(language, weeks)
    if language == ENGLISH or all(_spells(plain, pattern, sample) for sample in samples):
        return plain
    return plain._replace(spelled=_spellings(samples, language))


def _spells(locale: Locale, pattern: str, sample: Sample) -> bool:
    day, read = sample
    own = read_tokens(format_moment(datetime.combine(day, time()), pattern, locale), pattern) or {}
    return all(own.get(token) == read.get(token) for token in (*NAME_TOKENS, "Do"))


def _fits_weeks(sample: Sample, rule: WeekRule) -> bool:
    day, read = sample
    year, week = week_of(day, rule)
    return number_in(read, "ww", "w", "wo") in (0, week) and number_in(read, "gggg", "gg") in (0, year, year % 100)


def _seen(samples: Sequence[Sample], token: str) -> list[tuple[int, str]]:
    """Return each text that stands for a token, after the number of its month, weekday or day."""
    return [(number_for(token, day), read[token]) for day, read in samples if token in read]


def _language_of(samples: Sequence[Sample], stated: str) -> str:
    seen = [(token, number, text) for token in NAME_TOKENS for number, text in _seen(samples, token)]

    def agreement(language: str) -> int:
        """An app may cut a name otherwise than the CLDR does, so its start counts for half."""
        total = 0
        for token, number, text in seen:
            names = [names[number - 1] for names in names_in(language)[token]]
            full = names_in(language)[token[0] * 4][0][number - 1]
            if any(_is_same(text, name) for name in names):
                total += 2
            elif bare(full).startswith(bare(text).rstrip(".")):
                total += 1
        return total

    if not seen or agreement(stated) == 2 * len(seen):
        return stated
    return max((stated, ENGLISH, *LANGUAGES), key=agreement)


def _spellings(samples: Sequence[Sample], language: str) -> dict[tuple[str, int], str]:
    """Spell every name and ordinal as those that were seen are: in their case, with their dot, in their form."""
    spelled: dict[tuple[str, int], str] = {}
    for token in NAME_TOKENS:
        english = names_in(ENGLISH)[token][0]
        lists = names_in(language)[token]
        # A note that was named in English by mistake is no example.
        seen = [
            (number, text)
            for number, text in _seen(samples, token)
            if text != english[number - 1] or any(text == names[number - 1] for names in lists)
        ]
        if seen:
            names = _styled(lists[::-1], seen) | dict(seen)
            spelled |= {(token, number): name for number, name in names.items()}
    ordinals = _seen(samples, "Do")
    if endings := Counter(text.lstrip("0123456789") for number, text in ordinals if number != 1):
        ending = endings.most_common(1)[0][0]
        spelled |= {("Do", number): f"{number}{ending}" for number in range(1, 32)}
    return spelled | {("Do", number): text for number, text in ordinals if number == 1}


def _styled(lists: Sequence[Sequence[str]], seen: list[tuple[int, str]]) -> dict[int, str]:
    names = max(lists, key=lambda names: sum(_is_same(text, names[number - 1]) for number, text in seen))
    lacks_dots = any(names[number - 1] == f"{text.lower()}." for number, text in seen)
    adds_dots = any(f"{names[number - 1]}." == text for number, text in seen)
    has_capitals = seen[0][1][0].isupper()

    def styled(name: str) -> str:
        if adds_dots:
            name = name.rstrip(".") + "."
        elif lacks_dots:
            name = name.rstrip(".")
        return (name[0].upper() if has_capitals else name[0].lower()) + name[1:]

    return {number: styled(name) for number, name in enumerate(names, 1)}
