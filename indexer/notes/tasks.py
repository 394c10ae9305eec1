"""Tasks, with their dates and priorities as the Tasks, Dataview, Kanban and Reminder plugins and Logseq write them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from indexer.notes.date_order import AmbiguousDate
from indexer.notes.dates import find_date
from indexer.notes.markers import FENCE_MARKER, ITEM_MARKER

_ITEM = rf"[ \t>]*{ITEM_MARKER}[ \t]+"
# A Kanban card, a Logseq block or a wrapped task has its dates on the indented lines below its first.
_BELOW = rf"((?:\n[ \t]++(?!{ITEM_MARKER}\s|{FENCE_MARKER.pattern}|\n)[^\n]*){{0,20}})"
_CHECKBOX = re.compile(rf"{_ITEM}\[([^\n])\](?:[ \t]+([^\n]*)|(?=\n)|\Z){_BELOW}")
_FIRST_WORD = re.compile(rf"{_ITEM}(?:#{{1,6}} )?(([A-Z-]++)(?!\S)[^\n]*){_BELOW}")
# The value ends where another of the task's fields begins.
_VALUE = r"[\s\[<{]{0,4}((?:(?![a-z]+:)[\w\s,./-]){6,30})"


def _field(*markers: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?:{'|'.join(markers)}){_VALUE}")


DUE = _field(r"[📅📆🗓]\ufe0f?", r"\bdue ?::", r"\bdue:", r"@due\(", r"\bdeadline::?")
KANBAN_OR_REMINDER = _field(r"(?<![@\w])@\{", r"(?<![@\w])@\[\[", r"\(@(?=[\d\[])", r"⏰\ufe0f?")
SCHEDULED = _field(r"[⏳⌛]\ufe0f?", r"\bscheduled ?::?")
START = _field(r"🛫\ufe0f?", r"\bstart ?::", r"@start\(")
_DONE = _field(r"✅\ufe0f?", r"\bcompletion ?::", r"@done\(", r"@completed\(")
RULE = re.compile(r"(?:🔁\ufe0f?|[\[(]repeat ?::) *+((?:[\w,.;&+/ \t\u00a0!\u2013\u2014-](?![a-z]{0,20}+::)){0,200}+)")
"""The pattern captures how a task recurs, such as `every week on Friday`.

It takes more signs than a rule may have, so that no rule is followed in part, as `every week on Mon/Thu` would be.
"""
REPEATER = re.compile(
    r"(?:SCHEDULED|DEADLINE): *+<(?P<moment>(?P<day>\d{4}-\d\d-\d\d)(?: [^\W\d]++\.?)?(?: (?P<time>\d\d?:\d\d))?)"
    r" (?P<repeater>(?P<kind>\.\+|\+\+|\+)(?P<count>\d{1,4})(?P<unit>[hdwmy]))>"
)
"""A date that recurs, in Logseq."""
_PRIORITIES = {"🔺": "highest", "⏫": "high", "🔼": "medium", "🔽": "low", "⏬": "lowest"}
_PRIORITIES |= {"[#A]": "high", "[#B]": "medium", "[#C]": "low"}
_PRIORITY = re.compile(rf"{'|'.join(map(re.escape, _PRIORITIES))}|(?i:\bpriority ?:: *(\w{{1,20}}))")


@dataclass(frozen=True, slots=True)
class Task:
    start: int
    text: str
    status: str
    due: date | None
    scheduled: date | None = None
    starts: date | None = None
    done_on: date | None = None
    priority: str = ""
    tags: tuple[str, ...] = ()
    """These are the tags on the task's own lines."""
    end: int = 0
    recurs: str = ""


def read_task(source: str, start: int, keywords: Mapping[str, str]) -> Task | None:
    """Read the list item at `start` as a task, if it is one. `keywords` are the dialect's."""
    # The parser may start an item at the line end before its indenting tab.
    if source[start] == "\n":
        start += 1
    if found := _CHECKBOX.match(source, start):
        return _task(found.start(1), (found[2] or "").strip(), found[1], found[3], found.end())
    if keywords and (found := _FIRST_WORD.match(source, start)) and found[2] in keywords:
        return _task(found.start(1), found[1].strip(), keywords[found[2]], found[3], found.end())
    return None


def _task(start: int, text: str, status: str, below: str, end: int) -> Task:
    said = text + below
    priority = _priority(said)
    recurs = _recurrence(said)
    if not any(map(str.isdigit, said)):
        return Task(start, text, status, None, priority=priority, end=end, recurs=recurs)
    due = _day(DUE, said) or _day(KANBAN_OR_REMINDER, said)
    scheduled, starts, done_on = (_day(field, said) for field in (SCHEDULED, START, _DONE))
    return Task(start, text, status, due, scheduled, starts, done_on, priority, end=end, recurs=recurs)


def _recurrence(text: str) -> str:
    if found := RULE.search(text):
        # An empty rule is still a sign that the task was meant to come again.
        return found[1].strip() or "unknown"
    found = REPEATER.search(text)
    return found["repeater"] if found else ""


def _priority(text: str) -> str:
    found = _PRIORITY.search(text)
    if not found:
        return ""
    return _PRIORITIES.get(found[0]) or found[1].lower()


def _day(field: re.Pattern[str], text: str) -> date | None:
    with suppress(AmbiguousDate):
        return next(filter(None, map(find_date, field.findall(text))), None)
    return None
