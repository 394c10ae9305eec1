"""The settings of Obsidian's plugins Periodic Notes and Calendar."""

from __future__ import annotations

from typing import Any

from indexer.apps.settings import clean_format, clean_path
from indexer.notes.calendar_words import ENGLISH_WEEKDAYS
from indexer.notes.periods import PeriodFormat, Unit

Stated = dict[str, Any]
_DEFAULT_FORMATS: dict[Unit, str] = {"week": "gggg-[W]ww", "month": "YYYY-MM", "quarter": "YYYY-[Q]Q", "year": "YYYY"}


def enabled_notes(periodic: Stated, unit: str) -> Stated | None:
    """Return the folder, format and template of the notes for each day, week or the like, if those are switched on."""
    sets = periodic.get("calendarSets")
    if isinstance(sets, list) and (known := [each for each in sets if isinstance(each, dict)]):
        # Version 1.0 has several sets, and leaves the keys of version 0 behind.
        active = next((each for each in known if each.get("id") == periodic.get("activeCalendarSet")), known[0])
        stated = active.get(unit)
    else:
        stated = periodic.get("daily" if unit == "day" else f"{unit}ly")
    if not (isinstance(stated, dict) and stated.get("enabled") is True):
        return None
    return {"template": stated.get("templatePath"), **stated}


def period_formats(periodic: Stated, calendar: Stated) -> tuple[PeriodFormat, ...]:
    """Periodic Notes takes the weekly notes over from Calendar."""
    stated = {unit: enabled_notes(periodic, unit) for unit in _DEFAULT_FORMATS}
    if not stated["week"] and calendar.get("weeklyNoteFormat"):
        stated["week"] = {"folder": calendar.get("weeklyNoteFolder"), "format": calendar["weeklyNoteFormat"]}
    return tuple(
        PeriodFormat(unit, clean_path(notes.get("folder")), clean_format(notes.get("format")) or _DEFAULT_FORMATS[unit])
        for unit, notes in stated.items()
        if notes
    )


def locale_tag(*plugins: Stated) -> str:
    """Return the locale that a plugin sets for all of Obsidian, or "" if it follows the app's language."""
    tags = (clean_format(plugin.get("localeOverride")) for plugin in plugins)
    return next((tag for tag in tags if tag not in ("", "system-default")), "")


def first_weekday(*plugins: Stated) -> int | None:
    """Return the day on which a plugin starts the week, from 0 for Monday."""
    names = (plugin.get("weekStart") for plugin in plugins)
    return next((ENGLISH_WEEKDAYS.index(name) for name in names if name in ENGLISH_WEEKDAYS), None)
