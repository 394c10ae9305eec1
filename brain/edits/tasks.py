"""Tick, cancel or reopen a task as its app would: with the day, and with a recurring task's next occurrence."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Literal

from brain.base.errors import BrainError, Code
from brain.edits.recurrence import next_day, next_repeat, unfollowable
from brain.edits.text import SHOWN, Edit, splice, splice_flat, with_lf
from indexer.apps.settings import AppSettings
from indexer.notes.lines import Lines, end_of_line, line_start, next_line
from indexer.notes.markers import BLOCK_ID
from indexer.notes.parse import Note, parse
from indexer.notes.tasks import DUE, KANBAN_OR_REMINDER, REPEATER, RULE, SCHEDULED, START, Task

State = Literal["done", "open", "cancelled"]

_STATUS: dict[State, str] = {"done": "x", "open": " ", "cancelled": "-"}
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ENDINGS = {
    re.compile(r"[📅📆🗓⏳⌛🛫➕✅❌]\ufe0f? *\d{4}-|🔁"): {"done": "✅ {}", "cancelled": "❌ {}"},
    re.compile(r"[\[(](?:due|scheduled|start|created|completion|cancelled|repeat) ?::"): {
        "done": "[completion:: {}]",
        "cancelled": "[cancelled:: {}]",
    },
    re.compile(r"@(?:due|start|done|cancelled)\("): {"done": "@done({})", "cancelled": "@cancelled({})"},
}
"""For each way to write a task's dates, this has how the day of its end is written."""
_ENDED = re.compile(
    r"(?<! ) *+(?:[✅❌]\ufe0f? *+\d{4}-\d\d-\d\d|[\[(](?:completion|cancelled) ?::[^\])]{0,200}+[\])]"
    r"|@(?:done|cancelled)\([^)]{0,200}+\))"
)
_DEPENDENCIES = re.compile(
    r"(?<! ) *+(?:[🆔⛔]\ufe0f? *+[\w-]++(?: *+, *+[\w-]++)*+(?! *+\w)"
    r"|[\[(](?:id|dependsOn) ?::[^\])]{0,200}+[\])])"
)
"""Where more words follow, the sign is part of the description."""
_CREATED = re.compile(r"(➕\ufe0f? *+|\bcreated ?:: *+)\d{4}-\d\d-\d\d")
_DELETES_ITSELF = re.compile(r"(?:🏁\ufe0f?|\bonCompletion ?::) *+delete\b")
_WAITING_KEYWORD = {"DOING": "TODO", "IN-PROGRESS": "TODO", "NOW": "LATER"}
_DAY_NAMES = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def with_task(
    note: Note, line: int | None, quoted: str, state: State, now: datetime, settings: AppSettings
) -> tuple[str, Task]:
    """Return the note with that task in the state, and the task as it was. It is known by its line, a text or both."""
    flat = with_lf(note.text)
    parsed = note if flat == note.text else parse(note.path, flat, note.dialect)
    task = _find(parsed, line, with_lf(quoted))
    if task.status.lower() == _STATUS[state]:
        return note.text, task
    has_box = flat[task.start - 1] == "[" and flat[task.start + 1 : task.start + 2] == "]"
    edits = _box_edits(flat, task, state, now, settings) if has_box else _keyword_edits(parsed, task, state, now)
    return splice_flat(note.text, edits), task


def _find(note: Note, line: int | None, quoted: str) -> Task:
    lines = Lines(note.text)
    if not (line or quoted):
        raise BrainError(Code.INVALID_REQUEST, "`task` needs the task's `line`, as get_tasks gives it.")
    having = [task for task in note.tasks if quoted.strip() in note.text[line_start(note.text, task.start) : task.end]]
    found = [task for task in having if not line or lines.at(task.start) == line]
    if not line and len(found) > 1:
        # The ticked occurrences of a recurring task have its text too.
        found = [task for task in found if task.status not in note.dialect.finished_marks] or found
    if len(found) == 1:
        return found[0]
    nearest = sorted((lines.at(task.start) for task in found or having), key=lambda at: abs(at - (line or 0)))
    candidates = [{"line": at} for at in sorted(nearest[:SHOWN])]
    if found:
        message = "Several tasks have that text. Give a candidate as `line`."
        raise BrainError(Code.AMBIGUOUS_TARGET, message, path=note.path, candidates=candidates)
    message = f"No task{' with that text' if quoted else ''} is there. Use a candidate, or get_tasks."
    raise BrainError(Code.NOT_FOUND, message, path=note.path, candidates=candidates)


def _box_edits(flat: str, task: Task, state: State, now: datetime, settings: AppSettings) -> list[Edit]:
    start = line_start(flat, task.start)
    end = end_of_line(flat, task.start)
    box = (task.start - start, task.start - start + 1)
    if state == "done" and REPEATER.search(flat, start, task.end):
        return _repeated(flat, task, "TODO", now)
    ended = _with_ending(splice(flat[start:end], [(box, _STATUS[state])]), state, now.date())
    edits = [((start, end), ended)]
    if state != "done":
        return edits
    if _DELETES_ITSELF.search(ended) and end == task.end:
        edits = [((start, next_line(flat, end)), "")]
    if not task.recurs:
        return edits
    # The plugin knows only tasks of one line. One that is wrapped comes again whole.
    is_wrapped = any(field.search(flat, end, task.end) for field in (RULE, DUE, SCHEDULED, START))
    following = _next_occurrence(splice(flat[start : task.end if is_wrapped else end], [(box, " ")]), task, now.date())
    if flat.endswith(f"\n{following}\n", 0, start) or flat[:start] == f"{following}\n":
        return edits  # It was ticked before, and opened again.
    if flat.startswith(f"\n{following}\n", task.end) or flat[task.end :] == f"\n{following}":
        return edits
    if not edits[0][1]:
        return [((start, end), following)]
    if settings.next_task_below:
        return [*edits, ((task.end, task.end), f"\n{following}")]
    return [((start, start), f"{following}\n"), *edits]


def _with_ending(line: str, state: State, today: date) -> str:
    """Write the day on which the task ends in the way of its other dates, if it has any. A block id stays last."""
    ending = next((endings.get(state) for style, endings in _ENDINGS.items() if style.search(line)), None)
    line = _ENDED.sub("", line)
    if not ending:
        return line
    block_id = BLOCK_ID.search(line)
    end = len(line[: block_id.start() if block_id else len(line)].rstrip())
    return f"{line[:end]} {ending.format(today)}{line[end:]}"


def _next_occurrence(text: str, task: Task, today: date) -> str:
    """All dates keep their distance from the first that the task has of due, scheduled and start."""
    fields = [found for field in (DUE, SCHEDULED, START, KANBAN_OR_REMINDER) for found in field.finditer(text)]
    written = [_ISO_DAY.match(text, found.start(1)) for found in fields if not _is_description(found)]
    try:
        days = {found.span(): date.fromisoformat(found[0]) for found in written if found}
        if not all(written):
            raise ValueError(text)
        reference = next(iter(days.values()), today)
        shift = next_day(task.recurs, reference, today) - reference
        text = splice(text, ((span, (day + shift).isoformat()) for span, day in days.items()))
    except (ValueError, OverflowError):
        raise unfollowable("one of its dates is no day in the form 2026-03-31") from None
    text = _CREATED.sub(lambda created: f"{created[1]}{today}", _DEPENDENCIES.sub("", _ENDED.sub("", text)))
    return "\n".join(BLOCK_ID.sub("", line).rstrip() for line in text.split("\n"))


def _is_description(field: re.Match[str]) -> bool:
    """Whether what looks like a date's field is only words before the rule, as in `⏰ wake early 🔁 every day`."""
    return not any(map(str.isdigit, field[1])) and RULE.search(field.string, field.start(1)) is not None


def _keyword_edits(note: Note, task: Task, state: State, now: datetime) -> list[Edit]:
    keyword = task.text.split()[0]
    span = (task.start, task.start + len(keyword))
    if state == "done" and REPEATER.search(note.text, task.start, task.end):
        return [(span, _WAITING_KEYWORD.get(keyword, keyword)), *_repeated(note.text, task, keyword, now)]
    if state == "done" and task.recurs:
        raise unfollowable("this app knows only repeaters, such as `SCHEDULED: <2026-03-31 Tue .+1w>`")
    return [(span, next(word for word, status in note.dialect.task_keywords.items() if status == _STATUS[state]))]


def _repeated(flat: str, task: Task, keyword: str, now: datetime) -> list[Edit]:
    """A task with a repeater stays open. Its dates move on, and its logbook says that it was done."""
    now = now.replace(tzinfo=None, second=0, microsecond=0)
    repeaters = list(REPEATER.finditer(flat, task.start, task.end))
    edits = [(found.span("moment"), _next_moment(found, now)) for found in repeaters]
    last = repeaters[-1].start()
    indent = re.sub(r"\S", " ", flat[line_start(flat, last) : last]) if "\n" in flat[task.start : last] else "  "
    entry = f'* State "DONE" from "{keyword}" [{_stamp(now, has_time=True)}]'
    if closing := re.compile(r"\n([ \t]*+):END:").search(flat, last):
        is_own = ":LOGBOOK:" in flat[task.start : task.end] and closing.start() >= flat.index(":LOGBOOK:", task.start)
        if is_own:
            return [*edits, ((closing.start(), closing.start()), f"\n{closing[1]}{entry}")]
    drawer = "".join(f"\n{indent}{line}" for line in (":LOGBOOK:", entry, ":END:"))
    return [*edits, ((task.end, task.end), drawer)]


def _next_moment(repeater: re.Match[str], now: datetime) -> str:
    hours, _, minutes = (repeater["time"] or "0:0").partition(":")
    try:
        moment = datetime.fromisoformat(repeater["day"]).replace(hour=int(hours), minute=int(minutes))
        following = next_repeat(moment, repeater["kind"], int(repeater["count"]), repeater["unit"], now)
    except (ValueError, OverflowError):
        raise unfollowable("its repeater has no next day") from None
    return _stamp(following, has_time=bool(repeater["time"]) or repeater["unit"] == "h")


def _stamp(moment: datetime, *, has_time: bool) -> str:
    day = f"{moment.date()} {_DAY_NAMES[moment.weekday()]}"
    return f"{day} {moment:%H:%M}" if has_time else day


def ends_a_series(before: str, after: str, parse_text: Callable[[str], Note]) -> bool:
    """Whether an edit has ticked a recurring task, and written no next one."""
    if not (RULE.search(after) or REPEATER.search(after)):
        return False

    def count(text: str) -> tuple[int, int]:
        note = parse_text(text)
        statuses = [task.status for task in note.tasks if task.recurs]
        finished = [status for status in statuses if status in note.dialect.finished_marks]
        return len(statuses) - len(finished), len(finished) - finished.count(_STATUS["cancelled"])

    (open_before, done_before), (open_after, done_after) = count(before), count(after)
    return open_after < open_before and done_after > done_before
