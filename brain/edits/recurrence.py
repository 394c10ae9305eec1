"""The next day of a recurring task, by the rules of Obsidian's Tasks plugin and by Logseq's repeaters."""

from __future__ import annotations

import re
from bisect import bisect_right
from datetime import date, datetime, time
from typing import Literal

from dateutil import rrule
from dateutil.relativedelta import relativedelta

from brain.base.errors import BrainError, Code
from indexer.notes.calendar_words import MONTHS

_Frequency = Literal[0, 1, 2, 3]
_FREQUENCIES: dict[str, _Frequency] = {"year": 0, "month": 1, "week": 2, "day": 3}
"""These are `rrule.YEARLY` to `rrule.DAILY`."""
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5}
_FILLERS = ("on", "the", "in", "of")
_RULE = re.compile(r"every(?: (?P<interval>[1-9]\d{0,3}|other))?(?: (?P<unit>day|week|month|year)s?\b)?(?P<rest>.*)")
_PLACE = re.compile(r"(?:(?P<nth>\d\d?)(?:st|nd|rd|th)|(?P<word>first|second|third|fourth|fifth))")
_AND = re.compile(r"[,&/]")
_WHEN_DONE = " when done"
_REPEATER_UNITS = {"h": "hour", "d": "day", "w": "week", "m": "month", "y": "year"}


def unfollowable(cause: str) -> BrainError:
    fix = "Correct that with edit_note, or tick the box as text and write the next task yourself."
    return BrainError(Code.INVALID_REQUEST, f"The task recurs, but {cause}, so it was not ticked. {fix}")


def next_day(rule: str, reference: date, today: date) -> date:
    """Return the first day of the rule after the task's own day, or with `when done` after today."""
    words = " ".join(_AND.sub(" and ", rule.lower().rstrip(".!")).split())
    after = today if words.endswith(_WHEN_DONE) else reference
    try:
        found = _first_after(words.removesuffix(_WHEN_DONE), datetime.combine(after, time.min))
    except (ValueError, OverflowError):
        raise unfollowable("its rule is none that brain knows, such as `every 2 weeks on Friday`") from None
    if found is None:
        raise unfollowable("its rule has no next day")
    return found.date()


def _first_after(rule: str, after: datetime) -> datetime | None:
    if not (parts := _RULE.fullmatch(rule)):
        raise ValueError(rule)
    interval = 2 if parts["interval"] == "other" else int(parts["interval"] or 1)
    days = _Days([word for word in parts["rest"].split() if word not in _FILLERS])
    if parts["unit"] and not parts["rest"]:
        # As in the plugin, a day that the month lacks becomes its last. rrule would skip that month.
        return after + _span(parts["unit"]) * interval
    unit = parts["unit"] or ("year" if days.months else "week")
    is_weekly = unit in ("day", "week")
    is_given = days.months or days.month_days or days.weekdays
    if not is_given or (is_weekly and days.has_places) or (unit == "day" and interval > 1):
        raise ValueError(rule)
    found: datetime | None = rrule.rrule(
        _FREQUENCIES[unit],
        after,
        interval,
        wkst=rrule.MO,
        bymonth=days.months or None,
        bymonthday=days.month_days or None,
        byweekday=days.weekdays or None,
    ).after(after)
    return found


class _Days:
    """The days that a rule names after its frequency, as in `the 2nd last Friday` or `April on the 1st and 24th`."""

    def __init__(self, words: list[str]) -> None:
        self.months: list[int] = []
        self.month_days: list[int] = []
        self.weekdays: list[rrule.weekday] = []
        self.has_places = False
        places: list[int] = []
        previous = ""
        for word in words:
            if place := _PLACE.fullmatch(word):
                places.append(int(place["nth"] or _ORDINALS[place["word"]]))
            elif word == "last":
                places.append(-places.pop() if _PLACE.fullmatch(previous) else -1)
            elif word in ("weekday", "weekdays") and not places:
                self.weekdays += rrule.weekdays[:5]
            elif (weekday := _weekday(word.removesuffix("s"))) is not None:
                if any(abs(place) > len(_ORDINALS) for place in places):
                    raise ValueError(word)
                self.weekdays += [rrule.weekday(weekday, place) for place in places] or [rrule.weekday(weekday)]
                places = []
            elif word in MONTHS:
                self.months.append(MONTHS[word])
            elif word != "and" and not (word == "day" and places):
                raise ValueError(word)
            self.has_places = self.has_places or bool(places)
            previous = word
        if not all(0 < abs(place) <= 31 for place in places):
            raise ValueError(places)
        self.month_days = places


def _weekday(word: str) -> int | None:
    """Find a day's name, which may be cut short to three letters or more."""
    return next((at for at, name in enumerate(_WEEKDAYS) if len(word) >= 3 and name.startswith(word)), None)


def _span(unit: str) -> relativedelta:
    spans = {
        "hour": relativedelta(hours=1),
        "day": relativedelta(days=1),
        "week": relativedelta(weeks=1),
        "month": relativedelta(months=1),
        "year": relativedelta(years=1),
    }
    return spans[unit]


def next_repeat(moment: datetime, kind: str, count: int, unit: str, now: datetime) -> datetime:
    """Follow a repeater: `+` goes on once, `++` as often as it takes to pass now, and `.+` counts from now."""
    if not count:
        raise ValueError(count)
    step = _span(_REPEATER_UNITS[unit]) * count
    if kind == ".+":
        return (now if unit == "h" else datetime.combine(now.date(), moment.time())) + step
    if kind == "+" or moment + step > now:
        return moment + step
    # Months differ in length, but no step is as short as half of the first.
    most = 2 * ((now - moment) // (moment + step - moment)) + 2
    return moment + step * bisect_right(range(most), now, key=lambda steps: moment + step * steps)
