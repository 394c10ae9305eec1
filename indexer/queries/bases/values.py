"""The values of the language: how they are read from properties, compared and shown.

Beside the classes here, they are None, booleans, floats, strings, naive datetimes in local time, lists and dicts.
"""

from __future__ import annotations

import math
import re
from calendar import monthrange
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta, tzinfo
from typing import Any

from indexer.notes.names import fold, without_suffix
from indexer.records import Entry

Value = Any
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?)?", re.ASCII)
# These patterns never backtrack: a formula can make a long text, and no other thread runs while `re` matches.
_NUMBER = re.compile(r"\s*+[-+]?(?:\d++(?:\.\d*+)?|\.\d++)(?:[eE][-+]?\d++)?\s*+", re.ASCII)
_DURATION_PART = (
    r"\s*+([-+]?\d++(?:\.\d++)?)\s*+(years?|months?|weeks?|days?|hours?|minutes?|seconds?|[yMwdhms])(?![a-z])"
)
_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\.")
_ESCAPE_OR_CLASS = re.compile(rf"{_ESCAPE.pattern}|\[(?:[^\]\\]|\\.)*+\]")
_SPACES = r"\t-\r\x{feff}\p{Z}"
_NO_SPACES = (
    r"\x00-\x08\x0e-\x1f!-\x{9f}\x{a1}-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}\x{2030}-\x{205e}"
    r"\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}"
)
_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
MONTH_SECONDS = 86_400 * 365.2425 / 12
_EXACT_UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}


class Mismatch(Exception):
    """One file's values do not fit an expression. The message holds none of them."""


@dataclass(frozen=True)
class Link:
    target: str
    entry: Entry | None = field(compare=False)
    label: str = ""


class Tag(str):
    """A tag equals its name in any letter case, with or without #."""

    __slots__ = ()


def _for_re2(found: re.Match[str]) -> str:
    """Rewrite an escape or a class of JavaScript's. RE2's `\\s` knows only the spaces of ASCII."""
    if found[0].startswith("["):
        return _ESCAPE.sub(lambda escape: _escape_for_re2(escape[0]), found[0])
    written = _escape_for_re2(found[0])
    return f"[{written}]" if found[0] in (r"\s", r"\S") else written


def _escape_for_re2(escape: str) -> str:
    """Return an escape as it stands within a class."""
    if escape.startswith(r"\u") and len(escape) > 2:
        return rf"\x{{{escape[2:]}}}"
    return {r"\s": _SPACES, r"\S": _NO_SPACES}.get(escape, escape)


class Regex:
    """RE2 reads `\\w`, `\\d` and `\\b` as JavaScript does, and takes linear time. Raises ValueError."""

    def __init__(self, written: str) -> None:
        import re2

        source, _, flags = written[1:].rpartition("/")
        inline = "".join(flag for flag in "ims" if flag in flags)
        options = re2.Options()
        options.log_errors = False
        source = _ESCAPE_OR_CLASS.sub(_for_re2, source)
        try:
            self.pattern = re2.compile(f"(?{inline}){source}" if inline else source, options)
        except re2.error as error:
            raise ValueError(written) from error
        self.written = written
        self.everywhere = "g" in flags


@dataclass(frozen=True)
class Duration:
    months: float = 0
    seconds: float = 0

    @property
    def total_seconds(self) -> float:
        return self.months * MONTH_SECONDS + self.seconds

    def times(self, factor: float) -> Duration:
        return Duration(self.months * factor, self.seconds * factor)

    def after(self, moment: datetime) -> datetime:
        whole = int(self.months)
        rest = timedelta(seconds=self.seconds + (self.months - whole) * MONTH_SECONDS)
        year, month = divmod(moment.year * 12 + moment.month - 1 + whole, 12)
        return moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1])) + rest


def as_duration(value: Value) -> Duration | None:
    if not isinstance(value, str):
        return value if isinstance(value, Duration) else None
    if not re.fullmatch(rf"(?:{_DURATION_PART})++\s*", value):
        return None
    months = seconds = 0.0
    for amount, unit in re.findall(_DURATION_PART, value.rstrip()):
        if unit[0] in "yM" or unit.startswith("mo"):
            months += float(amount) * (12 if unit[0] == "y" else 1)
        else:
            seconds += float(amount) * _SECONDS[unit[0]]
    return Duration(months, seconds)


def as_date(value: Value, zone: tzinfo | None = None) -> datetime | None:
    """A link to a daily note stands for its day."""
    if isinstance(value, Link):
        value = value.target.rpartition("/")[2]
    if isinstance(value, str) and _ISO.fullmatch(value):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(value)
            return moment.astimezone(zone).replace(tzinfo=None) if moment.tzinfo else moment
    return value if isinstance(value, datetime) else None


def as_number(value: Value) -> float | None:
    is_number = isinstance(value, float | int) or (isinstance(value, str) and _NUMBER.fullmatch(value))
    return float(value) if is_number else None


def type_of(value: Value) -> str:
    kinds = {bool: "boolean", float: "number", str: "string", datetime: "date", list: "list", dict: "object"}
    kinds |= {Link: "link", Entry: "file", Duration: "duration", Regex: "regexp", Tag: "string", type(None): "null"}
    return kinds[type(value)]


def is_empty(value: Value) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def text_of(value: Value) -> str:
    match value:
        case str():
            return str(value)
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return str(int(value)) if value.is_integer() and abs(value) < 1e21 else repr(value)
        case datetime():
            return value.date().isoformat() if value.time() == time.min else value.isoformat(timespec="seconds")
        case Link():
            return f"[[{value.target}|{value.label}]]" if value.label else f"[[{value.target}]]"
        case Entry():
            return value.path
        case Duration() if value.months and not value.seconds and not value.months % 1:
            return _counted(int(value.months), "month")
        case Duration():
            return _in_words(value.total_seconds)
        case Regex():
            return value.written
        case dict():
            return ", ".join(f"{key}: {text_of(item)}" for key, item in value.items())
    return ", ".join(map(text_of, value))


def _in_words(seconds: float) -> str:
    """Spell a duration to the second. Obsidian rounds 44 days to a month, which an agent would take as exact."""
    left = round(abs(seconds))
    parts = []
    for unit, size in _EXACT_UNITS.items():
        amount, left = divmod(left, size)
        if amount:
            parts.append(_counted(amount, unit))
    sign = "-" if seconds < 0 else ""
    return sign + " ".join(parts) if parts else "0 seconds"


def relative(seconds: float) -> str:
    """Say roughly how far ahead or ago a time is."""
    units = {"year": 12 * MONTH_SECONDS, "month": MONTH_SECONDS, **_EXACT_UNITS}
    unit = next((unit for unit, size in units.items() if abs(seconds) >= size), "second")
    span = _counted(round(abs(seconds) / units[unit]), unit)
    return f"in {span}" if seconds > 0 else f"{span} ago"


def _counted(amount: int, unit: str) -> str:
    return f"{amount} {unit}" if amount == 1 else f"{amount} {unit}s"


def to_json(value: Value) -> object:
    if isinstance(value, list):
        return list(map(to_json, value))
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    return value if value is None or isinstance(value, bool) else text_of(value)


def identity(value: Value) -> object:
    """Return a hashable key that equal values share. A link is the file that it leads to."""
    match value:
        case Link():
            return ("file", value.entry.path) if value.entry else ("link", fold(without_suffix(value.target)))
        case Entry():
            return "file", value.path
        case bool():
            return "boolean", value
        case Duration():
            return "duration", value.total_seconds
        case list():
            return "list", *map(identity, value)
        case dict():
            return "object", *((key, identity(value[key])) for key in sorted(value))
    return value


def equal(one: Value, other: Value) -> bool:
    """Compare as loosely as JavaScript does: a text equals the number, the date or the link that it spells."""
    if isinstance(one, Tag) or isinstance(other, Tag):
        return fold(text_of(one)).removeprefix("#") == fold(text_of(other)).removeprefix("#")
    if isinstance(one, str) == isinstance(other, str):
        return identity(one) == identity(other)
    text, rest = (one, other) if isinstance(one, str) else (other, one)
    if isinstance(rest, Link):
        return text in (rest.target, text_of(rest), f"[[{rest.target}]]")
    if isinstance(rest, list):
        return len(rest) == 1 and equal(text, rest[0])
    if isinstance(rest, datetime):
        return as_date(text) == rest
    return as_number(text) == rest if isinstance(rest, float) else rest is not None and text == text_of(rest)


def sort_key(value: Value) -> tuple[int, Any]:
    """Return the key that a value sorts by. Within text, digits compare as numbers."""
    match value:
        case bool() | float():
            return 0, float(value)
        case Duration():
            return 0, value.total_seconds
        case datetime():
            return 1, value
        case list():
            return (*sort_key(value[0]),) if len(value) == 1 else (2, _natural(", ".join(map(_sorted_as, value))))
    return 2, _natural(_sorted_as(value))


def _sorted_as(value: Value) -> str:
    return value.label or value.target if isinstance(value, Link) else text_of(value)


def _natural(text: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), fold(text))


def as_list(value: object = None) -> list[Any]:
    """Return a list as it is, no items for null, and any other value as the only item."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
