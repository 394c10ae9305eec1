"""A conversation, in the same form whatever exported it."""

from __future__ import annotations

from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

from brain.base.errors import Json

_YEARS = range(2000, 2200)
_LEAST_MILLISECONDS = 10**11


class Message(NamedTuple):
    is_users: bool
    text: str
    at: str = ""
    """Its local time in ISO form with the offset, or "" if the export gives none."""


class Conversation(NamedTuple):
    assistant: str
    """The product's name, such as ChatGPT."""
    id: str
    title: str
    began: str
    """Its time, in the form of a message's."""
    messages: list[Message]

    @property
    def key(self) -> str:
        """A later export, and the conversation's note, have the same key."""
        return f"{self.assistant.lower()}/{self.id}"

    @property
    def ended(self) -> str:
        return next((message.at for message in reversed(self.messages) if message.at), self.began)


def local_time(value: object) -> str:
    """Read seconds or milliseconds since 1970, or an ISO time. Anything else gives ""."""
    moment = None
    with suppress(ValueError, ArithmeticError, OSError):
        if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
            moment = datetime.fromisoformat(value)
        elif isinstance(value, str | int | float | Decimal):
            seconds = float(value)
            moment = datetime.fromtimestamp(seconds / 1000 if seconds > _LEAST_MILLISECONDS else seconds, UTC)
    if moment is None or moment.year not in _YEARS:
        return ""
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone().isoformat(timespec="seconds")


def seconds_of(time: str) -> float:
    """Turn what `local_time` gives into seconds since 1970. An unknown time is 0."""
    return datetime.fromisoformat(time).timestamp() if time else 0


def text_in(record: Json, *keys: str) -> str:
    """Return the first of those values that is a text."""
    return next((record[key] for key in keys if isinstance(record.get(key), str) and record[key].strip()), "")


def branch_to(leaf: str, parents: dict[str, str | None]) -> list[str]:
    """Return the ids from the root down to a leaf. Edits and retries leave other branches, which nobody sees."""
    branch: dict[str, None] = {}
    step: str | None = leaf
    while step is not None and step in parents and step not in branch:
        branch[step] = None
        step = parents[step]
    return list(reversed(branch))
