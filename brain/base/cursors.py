"""A cursor is some JSON state, with a checksum of that and of the request that it belongs to."""

from __future__ import annotations

import base64
import hashlib
import json
from contextlib import suppress
from typing import Any

from brain.base.envelope import REPLY_BYTES
from brain.base.errors import BrainError, Code, Json


def checksum(value: object) -> str:
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=6).hexdigest()


def next_page(request: object, state: object) -> Json:
    """Return the `page` of a reply that has more."""
    packed = json.dumps([checksum([request, state]), state], separators=(",", ":"))
    return {"has_more": True, "next_cursor": base64.urlsafe_b64encode(packed.encode()).decode().rstrip("=")}


def state_in(cursor: str, request: object) -> Any:
    with suppress(ValueError, TypeError, RecursionError):
        given, state = json.loads(base64.urlsafe_b64decode(cursor[:REPLY_BYTES] + "=="))
        if given == checksum([request, state]):
            return state
    raise invalid_cursor()


def invalid_cursor() -> BrainError:
    message = "This cursor is not from this tool with these arguments. Repeat them exactly, or leave out `cursor`."
    return BrainError(Code.CURSOR_INVALID, message)
