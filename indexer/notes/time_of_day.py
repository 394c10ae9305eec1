"""The time of day that a note states, in its properties or its name."""

from __future__ import annotations

from indexer.notes.clock import read_clock
from indexer.notes.date_order import NumericDate
from indexer.notes.dates import stated_by_value
from indexer.notes.dating import dating_properties
from indexer.notes.frontmatter import texts
from indexer.notes.names import name_of
from indexer.notes.parse import Note


def time_of_day(note: Note) -> str:
    """Return the local time on the note's day as HH:MM, or "" if it states none. Midnight stands for none."""
    if not note.period or note.period.days > 1:
        return ""
    properties = note.frontmatter.properties
    dates = [text for name in dating_properties(properties) for text in texts(properties[name])[:1]]
    of_its_day = [text for text in (*dates, name_of(note.path)) if read_clock(text) and _is_of_its_day(text, note)]
    clocks = map(read_clock, [*note.frontmatter.values("time")[:1], *of_its_day])
    return next((f"{clock:%H:%M}" for clock in clocks if clock and (clock.hour or clock.minute)), "")


def _is_of_its_day(text: str, note: Note) -> bool:
    stated = stated_by_value(text)
    return note.date in stated.readings.values() if isinstance(stated, NumericDate) else stated == note.date
