"""The one shape of every tool's reply."""

from __future__ import annotations

import json
from enum import StrEnum

from brain.base.errors import BrainError, Json
from indexer.notes.names import printable

PROTOCOL = "brain/1"
REPLY_BYTES = 32_000
REQUEST_BYTES = 40 * 2**20
"""A request has room for the largest note, escaped."""
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class ReplyForm(StrEnum):
    """How a front end gives the envelope to an agent."""

    JSON = "json"
    TEXT = "text"


def compact(value: object) -> str:
    """Write JSON without spaces, and without the lone surrogates that no client accepts."""
    return printable(_encode(value))


def size_of(value: object) -> int:
    return len(_encode(value).encode("utf-8", "surrogatepass"))


def success(data: Json, **parts: object) -> Json:
    return {"protocol": PROTOCOL, "ok": True, "data": data} | {name: part for name, part in parts.items() if part}


def failure(error: BrainError) -> Json:
    shown = error.to_json()
    shown["message"] = shown["message"][:2000]
    for keep in (50, 10, 2, 0):
        if size_of(shown) < REPLY_BYTES - 100:
            break
        shown["details"] = {
            key: part[:keep] if isinstance(part, list | str) else part for key, part in error.details.items()
        }
    return {"protocol": PROTOCOL, "ok": False, "error": shown}


def unwrap(envelope: Json) -> Json:
    """Return a reply's data, or raise its error."""
    if not envelope["ok"]:
        raise BrainError.from_json(envelope["error"])
    data: Json = envelope["data"]
    return data
