"""The functions and fields of Obsidian's manual that need nothing but their arguments."""

from __future__ import annotations

import html
import math
import re
import statistics
from collections.abc import Callable
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal
from itertools import islice
from typing import Any

from indexer.filters import has_tag
from indexer.notes.moment import FORMAT_CHARS, format_moment
from indexer.notes.names import fold
from indexer.queries.bases.syntax import BaseError
from indexer.queries.bases.values import (
    MONTH_SECONDS,
    Duration,
    Mismatch,
    Regex,
    Tag,
    Value,
    as_date,
    as_duration,
    as_list,
    as_number,
    equal,
    identity,
    is_empty,
    sort_key,
    text_of,
    type_of,
)

TEXT_CHARS = 300_000
_SCANNED_CHARS = 1_000_000_000
Functions = dict[str, Any]
"""It maps the name of each function to its code."""


def too_long() -> BaseError:
    return BaseError(f"A formula makes a text of more than {TEXT_CHARS:,} characters.")


def flat(items: Any) -> list[Value]:
    values: list[Value] = []
    for item in items:
        values += flat(item) if isinstance(item, list) else [item]
    return values


def _converted(convert: Callable[[Value], Value], kind: str) -> Callable[[Value], Value]:
    def converted(value: Value) -> Value:
        if (found := convert(value)) is None and not is_empty(value):
            raise Mismatch(f"a {type_of(value)} is no {kind}")
        return found

    return converted


def _number(value: Value) -> float | None:
    if isinstance(value, datetime):
        return value.timestamp() * 1000
    return value.total_seconds * 1000 if isinstance(value, Duration) else as_number(value)


def numbers(items: Any) -> list[float]:
    """A quoted number counts, as it does in arithmetic."""
    read = (as_number(item) for item in flat(items) if isinstance(item, float | str))
    return [number for number in read if number is not None]


def _over_numbers(summary: Callable[[list[float]], float]) -> Callable[..., Value]:
    def summarise(*items: Value) -> Value:
        found = numbers(items)
        return float(summary(found)) if found else None

    return summarise


def _has(items: list[Value], wanted: Value) -> bool:
    """A tag also counts for the tags above it."""
    tags = (fold(item).lstrip("#") for item in items if isinstance(item, Tag))
    is_tagged = isinstance(wanted, str) and wanted != "" and has_tag(tags, wanted)
    return is_tagged or any(equal(item, wanted) for item in items)


def _holds(text: str, wanted: Value) -> bool:
    return wanted is not None and fold(text_of(wanted)) in fold(text)


def _containing(test: Callable[[Any, Value], bool]) -> Functions:
    return {
        "contains": test,
        "containsAll": lambda whole, *wanted: all(test(whole, each) for each in flat(wanted)),
        "containsAny": lambda whole, *wanted: any(test(whole, each) for each in flat(wanted)),
    }


def _replace(text: str, pattern: Value, replacement: Value) -> str:
    new = text_of(replacement)
    if not isinstance(pattern, Regex):
        if text.count(old := text_of(pattern)) * len(new) > TEXT_CHARS:
            raise too_long()
        return text.replace(old, new)
    # Every other part names what to put in: a group, the whole match, the text around it or a dollar sign.
    parts = re.split(r"\$(\d\d?|[&$`']|<\w+>)", new)
    pieces: list[str] = []
    done = size = 0
    matches = pattern.pattern.finditer(text)
    for count, found in enumerate(matches if pattern.everywhere else islice(matches, 1)):
        _check_matches(count, text)
        added = [_referred_to(part, found) if index % 2 else part for index, part in enumerate(parts)]
        size += sum(map(len, added)) + len(added)
        if size > TEXT_CHARS:
            raise too_long()
        pieces += [text[done : found.start()], *added]
        done = found.end()
    return "".join([*pieces, text[done:]])


def _referred_to(reference: str, found: Any) -> str:
    """Return the text that a dollar sign and what follows it stand for in a replacement, as in JavaScript."""
    match reference:
        case "$":
            return "$"
        case "&":
            return str(found[0])
        case "`":
            return str(found.string[: found.start()])
        case "'":
            return str(found.string[found.end() :])
    if reference.startswith("<"):
        named = found.groupdict()
        return (named.get(reference[1:-1]) or "") if named else f"${reference}"
    # With fewer than twelve groups, $12 is the first and a 2.
    for number in (reference, reference[0]):
        if 1 <= int(number) <= len(found.groups()):
            return (found[int(number)] or "") + reference[len(number) :]
    return f"${reference}"


def _check_matches(count: int, text: str) -> None:
    """RE2 may go through all the rest of a text for each match, so a long text may have only so many."""
    if count * len(text) > _SCANNED_CHARS:
        raise BaseError("A regular expression matches too often in a long text. Use a plain text, or a shorter one.")


def _split(text: str, separator: Value, most: float | None = None) -> list[Value]:
    if isinstance(separator, Regex):
        for count, _ in enumerate(separator.pattern.finditer(text)):
            _check_matches(count, text)
        pieces = separator.pattern.split(text)
    else:
        pieces = text.split(text_of(separator)) if text_of(separator) else list(text)
    return list(pieces[: None if most is None else int(most)])


def _repeat(text: str, times: float) -> str:
    if len(text) * times > TEXT_CHARS:
        raise too_long()
    return text * int(times)


def _join(items: list[Value], separator: Value = ",") -> str:
    if len(items) * len(between := text_of(separator)) > TEXT_CHARS:
        raise too_long()
    return between.join(map(text_of, items))


def _slice(whole: Any, start: float, end: float | None = None) -> Value:
    return whole[int(start) : None if end is None else int(end)]


def _round(number: float, digits: float = 0) -> float:
    """Halves go up, as in JavaScript."""
    scale = 10.0 ** int(digits)
    return math.floor(number * scale + 0.5) / scale


def _fixed(number: float, digits: float = 0) -> str:
    return f"{Decimal(number).quantize(Decimal(10) ** -min(int(digits), 20), ROUND_HALF_UP):f}"


def unique(items: list[Value]) -> list[Value]:
    first: dict[object, Value] = {}
    for item in items:
        first.setdefault(identity(item), item)
    return list(first.values())


GLOBAL: Functions = {
    "date": _converted(as_date, "date"),
    "duration": _converted(as_duration, "duration"),
    "number": _converted(_number, "number"),
    "list": as_list,
    "max": _over_numbers(max),
    "min": _over_numbers(min),
    "escapeHTML": lambda value: html.escape(text_of(value)),
    # These only say how a value is drawn.
    **dict.fromkeys(("html", "image", "icon"), lambda value: value),
    # From the first releases of Bases, and still in files.
    "not": lambda value: not value,
    "empty": is_empty,
}
FOR_ANY: Functions = {
    "isEmpty": is_empty,
    "isTruthy": bool,
    "isType": lambda value, name: type_of(value) == text_of(name).lower(),
    "toString": text_of,
}
METHODS: dict[str, Functions] = {
    "string": _containing(_holds)
    | {
        "startsWith": lambda text, start: text.startswith(text_of(start)),
        "endsWith": lambda text, end: text.endswith(text_of(end)),
        "lower": str.lower,
        "title": lambda text: re.sub(r"\S+", lambda word: word[0].capitalize(), text),
        "trim": lambda text: text.strip(),
        "replace": _replace,
        "repeat": _repeat,
        "reverse": lambda text: text[::-1],
        "slice": _slice,
        "split": _split,
    },
    "number": {
        "abs": abs,
        "ceil": lambda number: float(math.ceil(number)),
        "floor": lambda number: float(math.floor(number)),
        "round": _round,
        "toFixed": _fixed,
    },
    "date": {
        "date": lambda moment: datetime.combine(moment.date(), time.min),
        "format": lambda moment, pattern: format_moment(moment, text_of(pattern)[:FORMAT_CHARS]),
        "time": lambda moment: f"{moment:%H:%M:%S}",
    },
    "list": _containing(_has)
    | {
        "flat": flat,
        "join": _join,
        "reverse": lambda items: items[::-1],
        "slice": _slice,
        "sort": lambda items: sorted(items, key=sort_key),
        "unique": unique,
        "sum": lambda items: math.fsum(numbers(items)),
        "mean": _over_numbers(statistics.fmean),
        "median": _over_numbers(statistics.median),
        "stddev": _over_numbers(statistics.pstdev),
        "min": _over_numbers(min),
        "max": _over_numbers(max),
    },
    "object": {"keys": list, "values": lambda fields: list(fields.values())},
    "regexp": {"matches": lambda regex, text: regex.pattern.search(text_of(text)) is not None},
}
_DURATION_FIELDS = {"years": 12 * MONTH_SECONDS, "months": MONTH_SECONDS, "weeks": 604_800, "days": 86_400}
_DURATION_FIELDS |= {"hours": 3600, "minutes": 60, "seconds": 1, "milliseconds": 0.001}


def field_of(value: Value, name: str) -> Value:
    if value is None:
        return None
    if isinstance(value, dict):
        return value.get(name)
    if isinstance(value, str | list) and name == "length":
        return float(len(value))
    if isinstance(value, datetime) and name in ("year", "month", "day", "hour", "minute", "second", "millisecond"):
        return float(value.microsecond // 1000 if name == "millisecond" else getattr(value, name))
    if isinstance(value, Duration) and name in _DURATION_FIELDS:
        return value.total_seconds / _DURATION_FIELDS[name]
    raise Mismatch(f"a {type_of(value)} has no such field")
