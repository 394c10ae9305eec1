"""Put the times of a query that is in another language into English, so that one grammar reads them all."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from indexer.notes.calendar_words import (
    ENGLISH_MONTHS,
    ENGLISH_WEEKDAYS,
    HAN_OR_ARABIC,
    MONTHS,
    WORD,
    month_of,
    number_of,
    weekday_of,
)
from indexer.notes.lines import Span
from indexer.notes.locales import COMMON_LANGUAGES, LANGUAGES
from indexer.notes.moment import full_year
from indexer.text.words import STOP_WORDS, UNSPACED

_MOST_OF_A_FORM = 50


class Piece(NamedTuple):
    """Some words of the query, with their English."""

    span: Span
    english: str
    is_sure: bool = True
    """This tells whether they are a time whatever stands around them."""


class Translation:
    """A query with some of its pieces in English."""

    def __init__(self, query: str, pieces: list[Piece]) -> None:
        self.text = ""
        self._placed: list[tuple[Span, Piece]] = []
        done = 0
        for piece in sorted(pieces):
            self.text += query[done : piece.span[0]]
            done = piece.span[1]
            start = len(self.text)
            # Chinese and Japanese have no spaces to part a time from the words around it.
            before = " " if self.text[-1:].isalpha() else ""
            after = " " if query[done : done + 1].isalnum() else ""
            self.text += before + piece.english + after
            self._placed.append(((start, len(self.text)), piece))
        self.text += query[done:]

    def is_sure(self, span: Span) -> bool:
        """Whether a span of the text holds something that is a time whatever stands around it."""
        return any(piece.is_sure and start < span[1] and span[0] < end for (start, end), piece in self._placed)

    def source(self, span: Span) -> Span:
        """Return where a span of the text lies in the query."""
        return self._source(span[0])[0], self._source(span[1] - 1)[1]

    def _source(self, offset: int) -> Span:
        shift = 0
        for (start, end), piece in self._placed:
            if start <= offset < end:
                return piece.span
            if end <= offset:
                shift = piece.span[1] - end
        return offset + shift, offset + shift + 1


def translate(simple: str, *, multilingual: bool) -> Translation:
    """Translate the times in a simplified query. With `multilingual`, any language's month may follow "in"."""
    pieces: list[Piece] = []
    found = [*_phrases(simple), *_months(simple, multilingual)]
    if not simple.isascii() and UNSPACED.search(simple):
        found += _east_asian(simple)
    for piece in found:
        if not any(piece.span[0] < other.span[1] and other.span[0] < piece.span[1] for other in pieces):
            pieces.append(piece)
    return Translation(simple, pieces)


# Languages with spaces

_PHRASES = {
    "today": "heute|hoy|aujourd['’]hui|oggi|hoje|vandaag|сегодня",
    "the day before yesterday": "vorgestern|anteayer|antes de ayer|avant-hier|anteontem|eergisteren|позавчера",
    "yesterday": "gestern|ayer|ieri|ontem|gisteren|вчера",
    "last week": "(?:letzte|vorige)n? woche|la semaine derniere|la semana pasada",
    "last month": "(?:letzte|vorige)n monat|le mois dernier|el mes pasado",
    "last year": "(?:letzte|vorige)[sn] jahr|l['’]annee derniere|el ano pasado",
    "since": "seit|depuis|desde",
}
_PHRASE = re.compile(rf"\b(?:{'|'.join(f'({words})' for words in _PHRASES.values())})\b")
_FOREIGN_LEAD = r"im|en|em|nel|seit|depuis|desde|bis"
_MAYBE_A_MONTH = re.compile(
    rf"(?:\b(?:(?P<lead>{_FOREIGN_LEAD})|(?P<english_lead>in|since)|(?P<day>\d\d?)(?:\.|er)?(?: de)?)[ -])?"
    rf"(?P<word>{WORD})(?=(?:\.?,?[ -](?:de )?(?:(?P<year>(?:19|20)\d\d)|(?P<day_after>\d\d?))\b)?)"
)
_HAS_COMPANY = re.compile(rf"\d|\b(?:{_FOREIGN_LEAD}|in|since) ")
_ALSO_NAMES = ("mars", "mayo", "julio", "mart", "marc", "ago")


def _phrases(simple: str) -> Iterator[Piece]:
    for found in islice(_PHRASE.finditer(simple), _MOST_OF_A_FORM):
        assert found.lastindex
        yield Piece(found.span(), list(_PHRASES)[found.lastindex - 1], is_sure=False)


def _months(simple: str, multilingual: bool) -> Iterator[Piece]:
    """Only a word in the company of a number or a preposition is looked up, as the names take time to load."""
    if not _HAS_COMPANY.search(simple):
        return
    months = (_month(found, multilingual) for found in _MAYBE_A_MONTH.finditer(simple))
    yield from islice(filter(None, months), _MOST_OF_A_FORM)


def _month(found: re.Match[str], multilingual: bool) -> Piece | None:
    word = found["word"]
    is_whole_date = bool(found["day"] and found["year"])
    is_foreign = bool(found["lead"]) or not word.isascii()
    has_number = found["day"] or found["year"] or (found["day_after"] and (multilingual or is_foreign))
    if word in MONTHS:
        return Piece(found.span("word"), word) if found["lead"] and word != "mar" else None
    if word in STOP_WORDS or not (has_number or found["lead"] or (found["english_lead"] and multilingual)):
        return None
    if word in _ALSO_NAMES and not (is_whole_date or found["lead"] or (found["year"] and word != "ago")):
        return Piece(found.span("word"), "march", is_sure=False) if word == "mars" and found["day"] else None
    full_in = LANGUAGES if multilingual or is_foreign or is_whole_date else COMMON_LANGUAGES
    month = month_of(word, short_in=COMMON_LANGUAGES if has_number else (), full_in=full_in)
    return (
        Piece(found.span("word"), ENGLISH_MONTHS[month - 1], is_sure=is_foreign or bool(found["day"]))
        if month
        else None
    )


# Chinese, Japanese and Korean

_Found = re.Match[str]
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925}
_YEAR = rf"(?P<era>{'|'.join(_ERAS)})?(?P<year>{HAN_OR_ARABIC}) ?[年년]"
_MONTH = rf"(?P<month>{HAN_OR_ARABIC}) ?[月월]份?"
_DAY = rf"(?P<day>{HAN_OR_ARABIC}) ?[日号號일]"
_TO = r" ?(?:到|至|から|부터|[~〜-]) ?"
_THIRDS = {"early": "上旬|初", "mid": "中旬", "late": "下旬|底|末"}
_UNITS = {
    "day": "天|日|일",
    "week": "[个個]?(?:周|週間?|星期|礼拜|禮拜)|주일?",
    "month": "[个個ヶケかカヵ]月|개월|달",
    "year": "年|년",
}
_WEEK = "[个個]?(?:周|週|星期|礼拜|禮拜)"
# What stands before some of these makes another word of their first sign, as in 目前天气 and 早上周三.
_LAST = "(?<![早晚马馬线網网以])上"
_NAMED = {
    "3 days ago": "大前天",
    "the day before yesterday": "(?<![目以之当當眼提])前天|一昨日|おととい|그저께|그제",
    "the day after tomorrow": "(?<![以之然最])[后後]天|明後日|あさって|모레",
    "yesterday": "昨[天日晚夜]|きのう|어제",
    "today": "(?<!如)今[天日晚夜朝早]|오늘",
    "tomorrow": "(?<![说說证證表发透文])明[天日]|あした|내일",
    "2 weeks ago": f"上上{_WEEK}|先々週",
    "last weekend": f"{_LAST}{_WEEK}末|先週末|지난 ?주말",
    "last week": f"{_LAST}{_WEEK}|先週|(?:지난|저번) ?주",
    "this week": f"(?<![基日])[本这這]{_WEEK}|今週|이번 ?주",
    "next week": f"(?<![一以])下{_WEEK}|来週|다음 ?주",
    "last month": f"{_LAST}[个個]?月|先月|(?:지난|저번) ?달",
    "this month": "(?<![基日])本月|[这這][个個]月|今月|이번 ?달",
    "next month": "(?<![一以])下[个個]?月|来月|다음 ?달",
    "2 years ago": "一昨年|재작년",
    "last year": "(?<![过過])去年|昨年|작년|지난해",
    "this year": "(?<!如)今年|올해",
    "next year": "(?<![说說证證])明年|(?<![未本以])来年|내년",
}
_SIDES = {"since": "以来|以來|以降|이후|부터", "after": "[以之][后後]", "before": "[以之]前|이전"}


def _choice(table: dict[str, str], name: str) -> str:
    return f"(?P<{name}>{'|'.join(table.values())})"


def _chosen(table: dict[str, str], written: str) -> str:
    return next(english for english, pattern in table.items() if re.fullmatch(pattern, written))


def _year(found: _Found) -> str:
    year = number_of(found["year"])
    if found["era"]:
        return str(_ERAS[found["era"]] + year)
    return str(full_year(year) if len(found["year"]) == 2 else year)


def _date(found: _Found) -> str:
    month = number_of(found["month"])
    if not 1 <= month <= 12:
        return ""
    words = [_chosen(_THIRDS, found["third"])] if found["third"] else []
    words.append(ENGLISH_MONTHS[month - 1])
    if found["day"]:
        words.append("-".join(str(number_of(day)) for day in (found["day"], found["until"]) if day))
    return " ".join([*words, _year(found)] if found["year"] else words)


def _stretch(found: _Found) -> str:
    return f"{number_of(found['count'])} {_chosen(_UNITS, found['unit'])}s"


def _weekday(written: str | None) -> str:
    """Chinese numbers its weekdays, and the others name them."""
    if not written:
        return ""
    if "曜" in written or "요" in written:
        return f"on {ENGLISH_WEEKDAYS[weekday_of(written[0]) - 1]}" if weekday_of(written[0]) else ""
    return f"on {ENGLISH_WEEKDAYS[6 if written in '日天' else number_of(written) - 1]}"


def _named(found: _Found) -> str:
    english = _chosen(_NAMED, found["named"])
    if not found["weekday"]:
        return english
    return f"{english} {_weekday(found['weekday'])}"


@cache
def _forms() -> list[tuple[re.Pattern[str], Callable[[_Found], str]]]:
    count = rf"(?P<count>{HAN_OR_ARABIC}) ?{_choice(_UNITS, 'unit')}"
    days = rf"{_DAY}(?:{_TO}(?P<until>{HAN_OR_ARABIC}) ?[日号號일])?"
    chinese_weekday = "(?P<weekday>[一二三四五六日天])(?![次个個])"
    forms: list[tuple[str, Callable[[_Found], str]]] = [
        (rf"(?:{_YEAR}[の的 ]?)?{_MONTH}(?: ?{days}|{_choice(_THIRDS, 'third')})?", _date),
        (rf"{count} ?(?:[以之]?前|전)(?<!\d{{4}}年前)(?<!\d{{4}}年[以之]前)", lambda found: f"{_stretch(found)} ago"),
        (rf"(?:最近|过去|過去|近|지난|최근)[の的 ]?{count}[間간]?", lambda found: f"past {_stretch(found)}"),
        (rf"(?=\d{{4}}|[二一][〇零九]|{'|'.join(_ERAS)}){_YEAR}", _year),
        (rf"{_choice(_NAMED, 'named')}(?:(?<=[周週期拜]){chinese_weekday})?", _named),
        (rf"(?<![每一二两三\d])(?:周|週|星期|礼拜|禮拜){chinese_weekday}", lambda found: _weekday(found["weekday"])),
        (r"(?P<weekday>\w(?:曜日?|요일))", lambda found: _weekday(found["weekday"])),
    ]
    ending = rf"(?: ?{_choice(_SIDES, 'side')}(?!{_TO}| ?\d))?[の的]?"
    return [(re.compile(form + ending), write) for form, write in forms]


def _east_asian(simple: str) -> Iterator[Piece]:
    for pattern, write in _forms():
        for found in islice(pattern.finditer(simple), _MOST_OF_A_FORM):
            if english := write(found):
                side = f"{_chosen(_SIDES, found['side'])} " if found["side"] else ""
                yield Piece(found.span(), side + english)
    for found in islice(re.finditer(rf"(?<=[年月日号號天周週년월일]){_TO}", simple), _MOST_OF_A_FORM):
        yield Piece(found.span(), " to " if found[0][0] == " " else "to", is_sure=False)
