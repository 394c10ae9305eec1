"""The English for the times in a Chinese, Japanese or Korean query."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

from indexer.notes.calendar_words import (
    ENGLISH_MONTHS,
    ENGLISH_WEEKDAYS,
    HAN_OR_ARABIC,
    number_of,
    weekday_of,
)
from indexer.notes.moment import full_year
from indexer.text.translation import MOST_OF_A_FORM, Piece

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


def east_asian_times(simple: str) -> Iterator[Piece]:
    """Yield the times in a simplified query, and the words that join two. Of pieces that overlap, the first holds."""
    for pattern, write in _forms():
        for found in islice(pattern.finditer(simple), MOST_OF_A_FORM):
            if english := write(found):
                side = f"{_chosen(_SIDES, found['side'])} " if found["side"] else ""
                yield Piece(found.span(), side + english)
    for found in islice(re.finditer(rf"(?<=[年月日号號天周週년월일]){_TO}", simple), MOST_OF_A_FORM):
        yield Piece(found.span(), " to " if found[0][0] == " " else "to", is_sure=False)
