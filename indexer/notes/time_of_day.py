"""The time of day that a note states, in its properties or its name."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime

from indexer.notes.dates import AmbiguousDate, read_date
from indexer.notes.frontmatter import texts
from indexer.notes.names import name_of
from indexer.notes.parse import Note, dating_properties

_VALUE_CHARS = 100
_HALF = r"(?: ?(?P<half>[ap]\.?m\b|vormittags|nachmittags))?"
_CLOCK = re.compile(rf"(?<![\d:+])(?P<hour>\d\d?):(?P<minute>\d\d)(?::\d\d)?(?!\d){_HALF}")
# A file's name cannot hold a colon on every system.
_AFTER_A_DAY = re.compile(
    r"(?<!\d)\d{4}[-._]?\d\d[-._]?\d\d(?:[-_t ]| at )?"
    rf"(?P<hour>\d\d|\d(?=[.h]))[-._h]?(?P<minute>\d\d)(?:[-._]?\d\d)?(?!\d){_HALF}"
)


def time_of_day(note: Note) -> str:
    """Return the local time on the note's day as HH:MM, or "" if it states none."""
    if not note.period or note.period.days > 1:
        return ""
    properties = note.frontmatter.properties
    dates = [text for name in dating_properties(properties) for text in texts(properties[name])[:1]]
    of_its_day = [text for text in (*dates, name_of(note.path)) if _is_of_its_day(text, note)]
    return next(filter(None, map(_read, [*note.frontmatter.values("time")[:1], *of_its_day])), "")


def _is_of_its_day(text: str, note: Note) -> bool:
    try:
        return read_date(text) == note.date
    except AmbiguousDate:
        return False


def _read(text: str) -> str:
    text = text[:_VALUE_CHARS].strip()
    with suppress(ValueError, OverflowError, OSError):
        if (moment := datetime.fromisoformat(text)).tzinfo and ":" in text:
            # Exporters write midnight for a date that has no time.
            return f"{moment.astimezone():%H:%M}" if moment.hour or moment.minute else ""
    found = _CLOCK.search(text.lower()) or _AFTER_A_DAY.search(text.lower())
    if not found:
        return ""
    hour = int(found["hour"])
    minute = int(found["minute"])
    if hour > 23 or minute > 59 or not (hour or minute):
        return ""
    if found["half"] and hour <= 12:
        is_afternoon = found["half"].startswith(("p", "n"))
        hour = hour % 12 + (12 if is_afternoon else 0)
    return f"{hour:02}:{minute:02}"
