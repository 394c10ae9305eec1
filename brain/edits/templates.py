"""Fill a template as Obsidian's core plugins do. No code is run."""

from __future__ import annotations

import re
from datetime import datetime
from typing import TYPE_CHECKING

from brain.base.errors import BrainError, Code
from indexer.notes.calendar_words import DAYS_FROM_TODAY
from indexer.notes.moment import FORMAT_CHARS, Locale, format_moment

if TYPE_CHECKING:
    from indexer.apps.settings import AppSettings

MOST_VARIABLES = 1000
_VARIABLE = re.compile(
    rf"(?i)\{{\{{ ?(?:title|(?P<name>date|time|yesterday|tomorrow) ?(?:(?P<count>[+-]\d{{1,3}})(?P<unit>[yqmwdh]))?"
    rf"(?::(?P<format>[^{{}}\n]{{1,{FORMAT_CHARS}}}))?) ?\}}\}}"
)
# As Moment reads them: M is a month, and m a minute.
_UNITS = {"y": ("years", 1), "q": ("months", 3), "M": ("months", 1), "w": ("weeks", 1), "d": ("days", 1)}
_UNITS |= {"h": ("hours", 1), "m": ("minutes", 1)}


def filled(template: str, title: str, moment: datetime, settings: AppSettings, locale: Locale | None = None) -> str:
    """Fill in the variables. {{yesterday}}, {{tomorrow}} and {{date+1d}} come from the Periodic Notes plugin."""
    import pendulum  # Slow to import.

    def value(found: re.Match[str]) -> str:
        if not found["name"]:
            return title
        name = found["name"].lower()
        shifted = pendulum.instance(moment).add(days=DAYS_FROM_TODAY.get(name, 0))
        if found["unit"]:
            unit, size = _UNITS.get(found["unit"]) or _UNITS[found["unit"].lower()]
            shifted = shifted.add(**{unit: size * int(found["count"])})
        usual = {"date": settings.date_format, "time": settings.time_format}.get(name, settings.daily_format)
        return format_moment(shifted, (found["format"] or "").strip() or usual, locale or settings.locale)

    if len(_VARIABLE.findall(template)) > MOST_VARIABLES:
        raise BrainError(Code.TOO_LARGE, f"The template has over {MOST_VARIABLES:,} variables. Use a shorter one.")
    try:
        return _VARIABLE.sub(value, template)
    except (OverflowError, ValueError) as error:
        message = "A variable of the template names a day outside the years 1 to 9999. Give another day or template."
        raise BrainError(Code.INVALID_REQUEST, message) from error
