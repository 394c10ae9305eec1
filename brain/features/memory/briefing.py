"""Write the briefing. Each line starts with brain's own words or signs, so that no note can pass for those."""

from __future__ import annotations

import json
from datetime import date, datetime

from brain.base.errors import BrainError
from brain.base.quoting import one_line
from brain.base.replies.memory import Briefing
from brain.base.replies.search import TOKEN_BYTES
from brain.features.memory.conventions import find_conventions, is_owners_alone
from brain.features.memory.parts import Line, Part, fitted
from brain.features.memory.survey import DAYS_AHEAD, DailyNote, survey_of
from brain.framework.receivers.reader import Reader
from indexer.filters import Filters
from indexer.notes.names import fold
from indexer.queries import gaps
from indexer.records import Entry, StoredTask

MOST_TOKENS = 4000
_TOKENS_FOR_A_ROW = 75
"""A list has a row for so many tokens of the budget. Beyond that, it would be noise."""
_LEAST_ROWS = 3
_NAME_CHARS = 60
_TASK_CHARS = 120


def brief(vault: Reader, budget_tokens: int, scope: tuple[str, ...], *, is_for_hook: bool) -> Briefing:
    """A hook's text gets a system's authority, so it leaves out what an agent could have put there."""
    if budget_tokens > MOST_TOKENS:
        vault.warn(f"`budget_tokens` was lowered to {MOST_TOKENS}, the most for a briefing.")
        budget_tokens = MOST_TOKENS
    budget = budget_tokens * TOKEN_BYTES
    rows = max(budget_tokens // _TOKENS_FOR_A_ROW, _LEAST_ROWS)
    today = vault.now.date()
    vault.depends_on(gaps.Needs(gaps.Part.TASKS, Filters(scope), set_aside=False))
    survey = survey_of(vault.lease, scope, vault.now)
    parts = [
        Part(Line(f"Today is {today:%A}, {today}. Notes{' in scope' if scope else ''}: {survey.notes:,}."), []),
        _conventions(vault, budget, is_for_hook=is_for_hook),
        _tasks(survey.due, today, rows, is_for_hook=is_for_hook),
        _latest(survey.latest[:rows], vault.now),
        _daily_note(vault, survey.daily_note),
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
    title = f"Open tasks: {overdue:,} overdue, {len(due) - overdue:,} due within {DAYS_AHEAD} days."
    lines = []
    for path, task in due[:rows]:
        text = "" if is_for_hook else f": {one_line(_cut(task.text, _TASK_CHARS))}"
        lines.append(Line(f"- {task.due} {_quoted(path)} line {task.line}{text}", path))
    return Part(Line(title), lines, "get_tasks with due_before has all.", has_more=len(due) > rows)


def _latest(notes: list[Entry], now: datetime) -> Part | None:
    lines = []
    for note in notes:
        day = datetime.fromtimestamp(max(note.mtime / 1000, 0), now.tzinfo).date()
        title = (
            "" if _letters(note.title) in _letters(note.path) else f", titled {_quoted(_cut(note.title, _NAME_CHARS))}"
        )
        lines.append(Line(f"- {day} {_quoted(note.path)}{title}", note.path))
    return Part(Line("Changed last:"), lines, "list_notes with modified_since has more.") if lines else None


def _daily_note(vault: Reader, note: DailyNote | None) -> Part | None:
    if note is None:
        return None
    if note.exists:
        return Part(Line(f"Today's daily note is {_quoted(note.path)}.", note.path), [])
    try:
        vault.locate(note.path)
    except BrainError:
        return None
    return Part(Line(f"Today has no daily note yet. It belongs at {_quoted(note.path)}."), [])


def _counts(title: str, counts: list[tuple[str, int]]) -> Part | None:
    named = ", ".join(f"{_quoted(_cut(name, _NAME_CHARS))} {count:,}" for name, count in counts)
    return Part(Line(f"{title}: {named}."), []) if counts else None


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def _quoted(name: str) -> str:
    """A client may wrap a hook's text in tags, which no name must close."""
    return one_line(json.dumps(name, ensure_ascii=False)).replace("<", "\\u003c")
