"""Times of day as people write them: alone, or after a date."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime, time

_VALUE_CHARS = 100
_ZONED = re.compile(r"\d{4}-?\d\d-?\d\d[Tt ]\d[\d:.,]* ?(?:Z|[-+]\d\d(?::?\d\d)?)", re.ASCII)
_AFTERNOON = r"p\.? ?m\b|nachmittags|abends|下午|晚上|午後|오후"
_HALVES = rf"a\.? ?m\b|vormittags|上午|凌晨|午前|오전|{_AFTERNOON}"
_HALF = rf"(?:\s?(?P<half>{_HALVES}))?"
_CLOCK = re.compile(
    rf"(?:(?P<half_in_front>{_HALVES}) ?)?(?<![\d:+])"
    rf"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?!\d){_HALF}"
)
# A file's name cannot hold a colon on every system.
_AFTER_A_DAY = re.compile(
    r"(?<!\d)(?:\d{4}[-._]?\d\d[-._]?\d\d(?:[-_t .]| at )?|\d\d?[-./]\d\d?[-./]\d{4}(?:[-_ ]| at ))"
    rf"(?P<hour>\d\d|\d(?=[.h]))[-._h]?(?P<minute>\d\d)(?:[-._]?(?P<second>\d\d))?(?!\d){_HALF}"
)


def zoned_moment(text: str) -> datetime | None:
    """Read an ISO moment that has a zone. In 2024-03-07-21-30, which Python takes for one, there is none."""
    with suppress(ValueError):
        return datetime.fromisoformat(text) if _ZONED.fullmatch(text) else None
    return None


def read_clock(text: str) -> time | None:
    """Return the local time of day in a short text."""
    text = text[:_VALUE_CHARS].strip()
    if moment := zoned_moment(text):
        with suppress(ValueError, OverflowError, OSError):
            # Exporters write midnight for a date that has no time.
            return moment.astimezone().time() if moment.time() != time.min else None
    found = _CLOCK.search(text.lower()) or _AFTER_A_DAY.search(text.lower())
    return _time(found) if found else None


def lone_clock(text: str) -> time | None:
    """Read a text that is a time of day and nothing else."""
    found = _CLOCK.fullmatch(text.lower().removesuffix(".")) if ":" in text[:_VALUE_CHARS] else None
    return _time(found) if found else None


def _time(found: re.Match[str]) -> time | None:
    hour = int(found["hour"])
    half = found["half"] or found.groupdict().get("half_in_front")
    if half and hour <= 12:
        hour = hour % 12 + (12 if re.fullmatch(_AFTERNOON, half) else 0)
    with suppress(ValueError):
        return time(hour, int(found["minute"]), int(found["second"] or 0))
    return None
