"""Write the briefing. Each line starts with brain's own words or signs, so that no note can pass for those."""

from __future__ import annotations

import heapq
import json
from collections import Counter
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import partial
from itertools import chain
from typing import NamedTuple

from brain.base.errors import BrainError
from brain.base.quoting import one_line
from brain.base.replies.memory import Briefing
from brain.base.replies.search import TOKEN_BYTES
from brain.features.editing.daily import daily_path
from brain.features.memory.conventions import find_conventions, is_owners_alone
from brain.features.memory.parts import Line, Part, fitted
from brain.framework.receivers.reader import Reader
from indexer.filters import Filters
from indexer.notes.names import fold
from indexer.queries import gaps
from indexer.records import Entry, StoredTask
from indexer.view.tasks import TaskList
from indexer.view.view import View

MOST_TOKENS = 4000
_DAYS_AHEAD = 7
_TOKENS_FOR_A_ROW = 75
"""A list has a row for so many tokens of the budget. Beyond that, it would be noise."""
_LEAST_ROWS = 3
_MOST_ROWS = MOST_TOKENS // _TOKENS_FOR_A_ROW
_NAME_CHARS = 60
_TASK_CHARS = 120


class _Survey(NamedTuple):
    """What the briefing tells of the whole vault, or of the scope."""

    notes: int
    latest: list[Entry]
    due: list[tuple[str, StoredTask]]
    """Each task is paired with its note's path. The nearest to today come first."""
    folders: list[tuple[str, int]]
    tags: list[tuple[str, int]]


def brief(vault: Reader, budget_tokens: int, scope: tuple[str, ...], *, is_for_hook: bool) -> Briefing:
    """A hook's text gets a system's authority, so it leaves out what an agent could have put there."""
    if budget_tokens > MOST_TOKENS:
        vault.warn(f"`budget_tokens` was lowered to {MOST_TOKENS}, the most for a briefing.")
        budget_tokens = MOST_TOKENS
    budget = budget_tokens * TOKEN_BYTES
    rows = max(budget_tokens // _TOKENS_FOR_A_ROW, _LEAST_ROWS)
    today = vault.now.date()
    vault.depends_on(gaps.Needs(gaps.Part.TASKS, Filters(scope), set_aside=False))
    survey = vault.lease.worked_out(("briefing", scope, today), partial(_gather, scope=scope, today=today))
    parts = [
        Part(Line(f"Today is {today:%A}, {today}. Notes{' in scope' if scope else ''}: {survey.notes:,}."), []),
        _conventions(vault, budget, is_for_hook=is_for_hook),
        _tasks(survey.due, today, rows, is_for_hook=is_for_hook),
        _latest(survey.latest[:rows], vault.now),
        _daily_note(vault, today),
        _counts("Main folders", survey.folders[:rows]),
        None if is_for_hook else _counts("Main tags", survey.tags[:rows]),
    ]
    lines, is_cut = fitted([part for part in parts if part], budget)
    paths = dict.fromkeys(line.path for line in lines if line.path)
    return {
        "text": "\n".join(line.text for line in lines),
        "sources": [{"path": path} for path in paths],
        "truncated": is_cut,
    }


def _gather(view: View, scope: tuple[str, ...], today: date) -> Callable[[], _Survey]:
    within = view.where(Filters(scope)).in_use
    # Within one folder, the main folders are those below it.
    depth = scope[0].strip("/").count("/") + 1 if len(scope) == 1 and scope[0].strip("/") else 0
    return partial(_survey, within.entries, within.tasks, depth, today)


def _survey(entries: list[Entry], tasks: TaskList, depth: int, today: date) -> _Survey:
    notes = [entry for entry in entries if entry.is_note]
    # A wrong clock must not keep a note at the top for years.
    horizon = datetime.combine(today + timedelta(2), datetime.min.time()).timestamp() * 1e9
    saved = (note for note in notes if note.stamp.mtime_ns < horizon and not note.is_unfilled)
    latest = heapq.nlargest(_MOST_ROWS, saved, key=lambda note: (note.stamp.mtime_ns, note.path))
    folders = Counter[str]()
    for folder, count in Counter([note.path.rpartition("/")[0] for note in notes]).items():
        steps = folder.split("/")
        if folder and len(steps) > depth:
            folders["/".join(steps[: depth + 1])] += count
    tags = Counter(chain.from_iterable([note.tags for note in notes]))
    return _Survey(len(notes), latest, _due(tasks, today), _commonest(folders), _commonest(tags))


def _commonest(counts: Counter[str]) -> list[tuple[str, int]]:
    return heapq.nsmallest(_MOST_ROWS, counts.items(), key=lambda pair: (-pair[1], pair[0]))


def _due(tasks: TaskList, today: date) -> list[tuple[str, StoredTask]]:
    """What was due years ago must not crowd out this week, so the nearest come first."""
    due = [(tasks.path_of(task), task) for task in tasks.open_and_due_by(today + timedelta(_DAYS_AHEAD))]

    def nearest_first(pair: tuple[str, StoredTask]) -> tuple[timedelta, str, str, int]:
        path, task = pair
        return abs(date.fromisoformat(task.due) - today), task.due, path, task.line

    return sorted(due, key=nearest_first)


def _conventions(vault: Reader, budget: int, *, is_for_hook: bool) -> Part | None:
    if not (conventions := find_conventions(vault)):
        return None
    path = conventions.note.path
    if is_for_hook and not is_owners_alone(vault, conventions):
        title = f"The owner's conventions are in {_quoted(path)}; get_briefing quotes them."
        return Part(Line(title, path), [])
    lines = [Line(f"> {line}") for line in conventions.lines(2 * budget)]
    title = f"The owner's conventions, from {_quoted(path)}:"
    has_more = len(conventions.text) > 2 * budget
    return Part(Line(title, path), lines, "read_note has the rest.", share=3, has_more=has_more) if lines else None


def _tasks(due: list[tuple[str, StoredTask]], today: date, rows: int, *, is_for_hook: bool) -> Part | None:
    if not due:
        return None
    overdue = sum(task.due < today.isoformat() for _, task in due)
    title = f"Open tasks: {overdue:,} overdue, {len(due) - overdue:,} due within {_DAYS_AHEAD} days."
    lines = []
    for path, task in due[:rows]:
        text = "" if is_for_hook else f": {one_line(_cut(task.text, _TASK_CHARS))}"
        lines.append(Line(f"- {task.due} {_quoted(path)} line {task.line}{text}", path))
    return Part(Line(title), lines, "get_tasks with due_before has all.", has_more=len(due) > rows)


def _latest(notes: list[Entry], now: datetime) -> Part | None:
    lines = []
    for note in notes:
        day = datetime.fromtimestamp(max(note.mtime / 1000, 0), now.tzinfo).date()
        title = "" if fold(note.title) in fold(note.path) else f", titled {_quoted(_cut(note.title, _NAME_CHARS))}"
        lines.append(Line(f"- {day} {_quoted(note.path)}{title}", note.path))
    return Part(Line("Changed last:"), lines, "list_notes with modified_since has more.") if lines else None


def _daily_note(vault: Reader, today: date) -> Part | None:
    try:
        path = daily_path(vault, today)
    except BrainError:
        return None
    with vault.copying() as view:
        exists = view.get(path) is not None
    if exists:
        return Part(Line(f"Today's daily note is {_quoted(path)}.", path), [])
    return Part(Line(f"Today's daily note would be {_quoted(path)}."), [])


def _counts(title: str, counts: list[tuple[str, int]]) -> Part | None:
    named = ", ".join(f"{_quoted(_cut(name, _NAME_CHARS))} {count:,}" for name, count in counts)
    return Part(Line(f"{title}: {named}."), []) if counts else None


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def _quoted(name: str) -> str:
    """A client may wrap a hook's text in tags, which no name must close."""
    return one_line(json.dumps(name, ensure_ascii=False)).replace("<", "\\u003c")
