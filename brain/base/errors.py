"""The one kind of failure that front ends show: a code, and a message that says what to do next."""

from __future__ import annotations

import errno
from enum import StrEnum
from typing import Any

Json = dict[str, Any]


class Code(StrEnum):
    BUSY = "busy"
    TIMEOUT = "timeout"
    ENGINE_UNAVAILABLE = "engine_unavailable"
    PROVIDER_UNAVAILABLE = "provider_unavailable"
    INVALID_REQUEST = "invalid_request"
    UNKNOWN_TOOL = "unknown_tool"
    NOT_FOUND = "not_found"
    AMBIGUOUS_TARGET = "ambiguous_target"
    PERMISSION_DENIED = "permission_denied"
    CONFLICT = "conflict"
    LOCKED = "locked"
    TOO_LARGE = "too_large"
    CURSOR_INVALID = "cursor_invalid"
    CURSOR_STALE = "cursor_stale"
    APPROVAL_REQUIRED = "approval_required"
    APPROVAL_INVALID = "approval_invalid"
    CAPABILITY_UNAVAILABLE = "capability_unavailable"
    CANCELLED = "cancelled"
    IO_ERROR = "io_error"
    INTERNAL = "internal"


RETRYABLE = frozenset({Code.BUSY, Code.TIMEOUT, Code.ENGINE_UNAVAILABLE, Code.PROVIDER_UNAVAILABLE})


class BrainError(Exception):
    """`message` holds no text from notes; `details` may name paths, headings and line numbers."""

    def __init__(self, code: Code, message: str, *, retryable: bool | None = None, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details
        self.retryable = code in RETRYABLE if retryable is None else retryable

    def to_json(self) -> Json:
        error: Json = {"code": self.code.value, "retryable": self.retryable, "message": self.message}
        return error | {"details": self.details} if self.details else error

    @classmethod
    def from_json(cls, error: Json) -> BrainError:
        return cls(Code(error["code"]), error["message"], retryable=error["retryable"], **error.get("details", {}))


class Fixable(BrainError):
    """This error keeps its cause and its fix apart, for a front end that shows them so."""

    def __init__(self, code: Code, cause: str, fix: str) -> None:
        super().__init__(code, f"{cause} {fix}")
        self.cause = cause
        self.fix = fix


def cancelled() -> BrainError:
    return BrainError(Code.CANCELLED, "The call was cancelled before it began, so nothing was done.")


def io_error(error: OSError, doing: str) -> BrainError:
    """`doing` completes "Could not …". The system's own message is left out, as it names absolute paths."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        fix = "Free some disk space"
    elif error.errno == errno.ENAMETOOLONG:
        fix = "Choose a shorter path"
    else:
        fix = "Check the disk and permissions"
    return BrainError(Code.IO_ERROR, f"Could not {doing}: {error.strerror or type(error).__name__}. {fix}, then retry.")
