"""What a briefing tells of the whole vault, or of a scope. It is worked out once until a file changes."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable
from datetime import date, datetime, timedelta
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from indexer.apps.settings import AppSettings
from indexer.filters import Filters
from indexer.queries.daily_notes import DailyNotes
from indexer.records import Entry, StoredTask
from indexer.view.lease import Lease
from indexer.view.tasks import TaskList
from indexer.view.view import View

DAYS_AHEAD = 7
_MOST_ROWS = 60
_DATED_NOTES = 80
"""So many of the latest dated notes show where daily notes go."""


class DailyNote(NamedTuple):
    path: str
    exists: bool


class Survey(NamedTuple):
    notes: int
    latest: list[Entry]
    due: list[tuple[str, StoredTask]]
    """Each task is paired with its note's path. The nearest to today come first."""
    folders: list[tuple[str, int]]
    tags: list[tuple[str, int]]
    daily_note: DailyNote | None


def survey_of(lease: Lease, scope: tuple[str, ...], now: datetime) -> Survey:
    def gather(view: View) -> Callable[[], Survey]:
        within = view.where(Filters(scope))
        within = within.in_use if within.set_aside else within
        entries = within.entries
        tasks = within.tasks
        everything = view.entries
        settings = view.settings

        def compute() -> Survey:
            notes = [entry for entry in entries if entry.is_note]
            return Survey(
                notes=len(notes),
                latest=_latest(notes, now),
                due=_due(tasks, now.date()),
                folders=_folders(notes, scope),
                tags=_commonest(Counter(chain.from_iterable([note.tags for note in notes]))),
                daily_note=_daily_note(everything, settings, now),
            )

        return compute

    return lease.worked_out(("survey", scope, now.date()), gather)


def _latest(notes: list[Entry], now: datetime) -> list[Entry]:
    # A wrong clock must not keep a note at the top for years.
    horizon = int((now + timedelta(1)).timestamp() * 1e9)
    saved = [note for note in notes if note.stamp.mtime_ns < horizon and not note.is_unfilled]
    return _highest(saved, attrgetter("stamp.mtime_ns"), _MOST_ROWS)


def _highest(notes: list[Entry], key: Callable[[Entry], int], count: int) -> list[Entry]:
    """Equal notes go by path. Comparing the numbers alone first is much quicker."""
    values = list(map(key, notes))
    least = min(sorted(values)[-count:], default=0)
    leading = [note for note, value in zip(notes, values, strict=True) if value >= least]
    return sorted(leading, key=lambda note: (-key(note), note.path))[:count]


def _due(tasks: TaskList, today: date) -> list[tuple[str, StoredTask]]:
    """What was due years ago must not crowd out this week, so the nearest come first."""
    due = [(tasks.path_of(task), task) for task in tasks.open_and_due_by(today + timedelta(DAYS_AHEAD))]

    def nearest_first(pair: tuple[str, StoredTask]) -> tuple[timedelta, str, str, int]:
        path, task = pair
        return abs(date.fromisoformat(task.due) - today), task.due, path, task.line

    return sorted(due, key=nearest_first)


def _folders(notes: list[Entry], scope: tuple[str, ...]) -> list[tuple[str, int]]:
    """Count the notes in each top folder. Within a scope of one folder, those are the folders below it."""
    only = scope[0].strip("/") if len(scope) == 1 else ""
    depth = len(only.split("/")) if only else 0
    counts = Counter[str]()
    for folder, count in Counter([note.path.rpartition("/")[0] for note in notes]).items():
        steps = folder.split("/")
        if folder and len(steps) > depth:
            counts["/".join(steps[: depth + 1])] += count
    return _commonest(counts)


def _commonest(counts: Counter[str]) -> list[tuple[str, int]]:
    return heapq.nsmallest(_MOST_ROWS, counts.items(), key=lambda pair: (-pair[1], pair[0]))


def _daily_note(entries: list[Entry], settings: AppSettings, now: datetime) -> DailyNote | None:
    """Return today's note, or where it belongs. A vault with no sign of daily notes has none."""
    today = now.date()
    last_day = today.toordinal()
    dated = [entry for entry in entries if 0 < entry.stated_day <= last_day and entry.is_note]
    daily = DailyNotes(settings, _highest(dated, attrgetter("stated_day"), _DATED_NOTES))
    if existing := daily.of_day(today):
        return DailyNote(existing[0], exists=True)
    if not (settings.places_daily_notes or daily.habit):
        return None
    path = daily.habitual_path(now) or daily.new_path(now)
    return DailyNote(path, exists=any(entry.path == path for entry in entries))
