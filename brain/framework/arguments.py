"""The argument types that tools share, and the filters."""

from __future__ import annotations

import json
import re
from calendar import monthrange
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from brain.base.envelope import compact
from brain.base.errors import BrainError, Code, Json
from brain.framework.conditions import conditions_from
from indexer.base import limits
from indexer.filters import Filters
from indexer.notes.calendar_words import DAYS_FROM_TODAY
from indexer.notes.date_order import AmbiguousDate
from indexer.notes.dates import read_date
from indexer.notes.values import Condition

_RELATIVE = re.compile(r"(?i)([+-]?)(\d{1,5}) ?([hdwmy])")
_PERIOD = re.compile(r"([12][0-9]{3})(?:-(0[1-9]|1[0-2]))?")
_UNIT_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24, "y": 365 * 24}

_MOST_NAMES = 1000
PART = "-part"
"""This suffix ends the revision that a read of only a part of a note gives."""
LATER = object()
"""This marker is for an argument that a tool gained after its release. At its default it is no part of what a request
asks, so that the idempotency keys and approvals that an earlier release stored still fit."""
DryRun = Annotated[bool, LATER, Field(description="Only list the files")]
Daily = Annotated[str, LATER, Field(description="In place of path: today, yesterday or an ISO day")]
Template = Annotated[str, LATER, Field(description="Name or path; a new note starts from it")]


def decoded(value: object, opening: str) -> object:
    """Some clients send a list or an object as JSON text."""
    if isinstance(value, str) and value.lstrip().startswith(opening):
        with suppress(ValueError, RecursionError):
            # An escape may spell half a character, which the gate could not see.
            return json.loads(compact(json.loads(value)))
    return value


def _listed(value: object) -> object:
    if value in ("", "[]"):
        return []
    value = decoded(value, '["')
    return value if isinstance(value, list | tuple) else [value]


def _query(text: str) -> str:
    if len(text) > limits.QUERY_CHARS:
        message = f"The query is over {limits.QUERY_CHARS:,} characters. Shorten it, or give it to similar_notes."
        raise BrainError(Code.TOO_LARGE, message)
    return text


def _draft(text: str) -> str:
    if len(text) > limits.DRAFT_CHARS:
        message = f"The draft is over {limits.DRAFT_CHARS:,} characters. Give a part, or save it and give its path."
        raise BrainError(Code.TOO_LARGE, message)
    return text


Names = Annotated[tuple[str, ...], BeforeValidator(_listed), Field(max_length=_MOST_NAMES)]
"""A list of strings, or a lone one."""
Object = Annotated[dict[str, Any], BeforeValidator(lambda value: decoded(value, "{"))]
Objects = Annotated[
    list[Any],
    BeforeValidator(lambda value: decoded(value, "[")),
    WithJsonSchema({"type": "array", "items": {"type": "object"}}),
]
"""The handler checks each item, so that its refusal can say which is wrong."""
QueryText = Annotated[str, AfterValidator(_query)]
DraftText = Annotated[str, AfterValidator(_draft)]
NAMES_FILE = object()
"""This marker is for an argument that names a file. It is checked on disk first, and an approval holds for it."""
NotePath = Annotated[str, NAMES_FILE, Field(description="Path, name, alias or [[link]]")]
FilePath = Annotated[str, NAMES_FILE, Field(description="Path, file name or ![[link]]")]
ExactPath = Annotated[str, NAMES_FILE, Field(description="Exact, with .md")]
Revision = Annotated[str, Field(description="The revision that you read")]
ApprovalId = Annotated[str, Field(description="Once the owner has approved")]
Folders = Annotated[Names, Field(description="Folders")]
Share = Annotated[float, Field(ge=0, le=1)]

FILTER_FIELDS: dict[str, Any] = {
    "scope": (Folders, ()),
    "exclude": (Annotated[Names, Field(description="Not these folders")], ()),
    "tags": (Annotated[Names, Field(description="All must hold; a covers a/b")], ()),
    "properties": (Annotated[Object, Field(description="name: value, or {gt,gte,lt,lte,ne,in,contains,exists}")], {}),
    "since": (Annotated[str, Field(description="Note's date: ISO date or 7d")], ""),
    "until": (str, ""),
    "modified_since": (Annotated[str, LATER, Field(description="Last saved")], ""),
}


def read_moment(name: str, text: str, now: datetime, *, ahead: bool = False) -> datetime:
    """Read a date as its first moment in the zone of `now`. A span such as 7d is before now, or with `ahead` after."""
    text = text.strip()
    with suppress(AmbiguousDate, OverflowError):
        if found := _RELATIVE.fullmatch(text):
            span = timedelta(hours=int(found[2]) * _UNIT_HOURS[found[3].lower()])
            is_ahead = found[1] == "+" if found[1] else ahead
            return now + span if is_ahead else now - span
        if text.lower() in DAYS_FROM_TODAY:
            return datetime.combine(now.date() + timedelta(DAYS_FROM_TODAY[text.lower()]), time.min, now.tzinfo)
        if day := read_date(text):
            return datetime.combine(day, time.min, now.tzinfo)
    message = f"`{name}` is not a date, or its day and month could be swapped. Write it like 2026-03-31, or like 7d."
    raise BrainError(Code.INVALID_REQUEST, message)


def read_bound(name: str, text: str, now: datetime) -> date:
    """A month or a year counts from its first day, but to its last for `until`."""
    if not (period := _PERIOD.fullmatch(text.strip())):
        return read_moment(name, text, now).date()
    year = int(period[1])
    if name != "until":
        return date(year, int(period[2] or 1), 1)
    month = int(period[2] or 12)
    return date(year, month, monthrange(year, month)[1])


def read_earliest(name: str, text: str, now: datetime) -> datetime:
    """Read a bound in time. A span is cut to the minute, so that the pages of one list share their filters."""
    if _RELATIVE.fullmatch(text.strip()):
        return read_moment(name, text, now).replace(second=0, microsecond=0)
    day = read_bound(name, text, now)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.strip())
        return moment.replace(tzinfo=moment.tzinfo or now.tzinfo)
    return datetime.combine(day, time.min, now.tzinfo)


def filters_from(values: Json, now: datetime) -> Filters:
    """Take the filters out of a tool's arguments."""
    since_text = values.pop("since")
    until_text = values.pop("until")
    since = read_bound("since", since_text, now) if since_text else None
    until = read_bound("until", until_text, now) if until_text else None
    if since and until and since > until:
        raise BrainError(Code.INVALID_REQUEST, "`since` is later than `until`. Swap them.")
    conditions = read_conditions(values.pop("properties"), now)
    saved_text = values.pop("modified_since")
    saved = read_earliest("modified_since", saved_text, now) if saved_text else None
    return Filters(
        values.pop("scope"), values.pop("exclude"), values.pop("tags"), since, until, conditions, modified_since=saved
    )


def read_conditions(properties: Json, now: datetime) -> tuple[Condition, ...]:
    def day_of(text: str) -> str:
        is_relative = _RELATIVE.fullmatch(text) or text.lower() in DAYS_FROM_TODAY
        return read_moment("properties", text, now).date().isoformat() if is_relative else text

    return conditions_from(properties, day_of)
