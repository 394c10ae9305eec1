"""Moment's date formats, such as `YYYY-MM-DD`, in which Obsidian names daily notes and fills templates."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta
from functools import cache, lru_cache

from indexer.notes.names import fold

FORMAT_CHARS = 200
FIRST_YEAR = 1000  # site generators write 0001-01-01 for "no date"
_TOKEN = re.compile(
    r"\[(?P<text>[^\[\]]*)\]|\\(?P<escaped>.)|YYYY|YY|Y|gggg|gg|GGGG|GG|Mo|M{1,4}|DDDo|Do|D{1,4}|do|d{1,4}"
    r"|wo|ww?|Wo|WW?|Qo?|[eEaAxX]|hh?|HH?|kk?|mm?|ss?|S{1,6}|ZZ?|LTS?|L{1,4}|(?P<other>.)",
    re.DOTALL,
)
_DIGITS = {"YYYY": "{4}", "Y": "{4}", "YY": "{2}", "MM": "{2}", "DD": "{2}", "DDDD": "{3}", "DDD": "{1,3}"}
_NAME = r"[^\W\d_]{1,12}+\.?"
_ORDINAL_ENDING = r"(?:\.|[^\W\d]{1,3}+)?"
_LANGUAGES = ("en", "de", "fr", "es", "it", "pt_br", "nl", "sv", "da", "nb", "pl", "cs", "ru", "tr", "id")


def format_moment(moment: datetime, pattern: str) -> str:
    """Spell a moment in English. What is no token, or stands in square brackets, is kept as it is."""
    import pendulum  # Slow to import, and most vaults need no format.

    wall = pendulum.instance(moment if moment.tzinfo else moment.astimezone())

    def spelled(found: re.Match[str]) -> str:
        if found.lastgroup:
            return found[found.lastgroup]
        return _beyond_pendulum(moment, found[0]) or wall.format(found[0], locale="en")

    return _TOKEN.sub(spelled, pattern)


def _beyond_pendulum(moment: datetime, token: str) -> str:
    """Spell the tokens that pendulum lacks: weeks, hours to 24, and am or pm. For any other, return nothing."""
    if token == "a":
        return "am" if moment.hour < 12 else "pm"
    if token[0] == "k":
        return str(moment.hour or 24).zfill(len(token))
    if token[0] not in "gwGW":
        return ""
    if token[0].isupper():
        year, week, _ = moment.isocalendar()
    else:
        # In Moment's English, a week starts on Sunday, and the first holds 1 January.
        days_to_saturday = (5 - moment.weekday()) % 7
        if moment.month == 12 and moment.day + days_to_saturday > 31:
            year = moment.year + 1
            week = 1
        else:
            year = moment.year
            week = (moment.timetuple().tm_yday + days_to_saturday + 6) // 7
    if token[0] in "gG":
        return str(year)[-len(token) :]
    if token[-1] == "o":
        return format_moment(datetime(2001, 1, 1) + timedelta(week - 1), "DDDo")
    return str(week).zfill(len(token))


def parse_day(text: str, pattern: str) -> date | None:
    """Return the day that all of `text` spells in that format. Months may be named in any of the commoner languages.

    pendulum's own parser refuses a token that comes twice, as in `YYYY/YYYY-MM-DD`, which many vaults use.
    """
    expression, tokens = _reader(pattern[:FORMAT_CHARS])
    if not (found := expression.fullmatch(text)):
        return None
    read = dict(zip(tokens, found.groups(), strict=True))
    years = [int(read[token]) for token in ("YYYY", "Y") if token in read]
    if "YY" in read:
        years.append(2000 + int(read["YY"]))
    named = [_months().get(fold(read[token]).rstrip("."), 0) for token in ("MMMM", "MMM") if token in read]
    months = [int(read[token]) for token in ("MM", "M", "Mo") if token in read] + named
    days = [int(read[token]) for token in ("DD", "D", "Do") if token in read]
    try:
        if years[0] < FIRST_YEAR:
            return None
        ordinal = read.get("DDDD") or read.get("DDD")
        if ordinal and not (months and days):
            return datetime.strptime(f"{years[0]:04} {ordinal}", "%Y %j").date()
        return date(years[0], months[0], days[0])
    except (IndexError, ValueError):
        return None


@lru_cache(8)
def _reader(pattern: str) -> tuple[re.Pattern[str], list[str]]:
    pieces = []
    tokens = []
    for found in _TOKEN.finditer(pattern):
        if found.lastgroup:
            pieces.append(re.escape(found[found.lastgroup]))
            continue
        token = found[0]
        tokens.append(token)
        if token in ("MMM", "MMMM", "dd", "ddd", "dddd", "a", "A"):
            pieces.append(f"({_NAME})")
        else:
            digits = _DIGITS.get(token, "{4}" if token in ("gggg", "GGGG") else "{1,2}+")
            pieces.append(f"([0-9]{digits})")
            if token.endswith("o"):
                pieces.append(_ORDINAL_ENDING)
    return re.compile("".join(pieces), re.IGNORECASE), tokens


@cache
def _months() -> dict[str, int]:
    from pendulum.locales.locale import Locale

    return {
        fold(name).rstrip("."): number
        for language in reversed(_LANGUAGES)
        for width in ("abbreviated", "wide")
        for number, name in Locale.load(language).translation(f"months.{width}").items()
    }
