"""Reads JSON requests and writes JSON replies. Every failure has one shape: `{"error": {"code", "message"}}`."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from anyio import to_thread
from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from brain.base.errors import RETRYABLE, BrainError, Code, Json

_STATUS = {
    Code.INVALID_REQUEST: 400,
    Code.CURSOR_INVALID: 400,
    Code.PERMISSION_DENIED: 403,
    Code.NOT_FOUND: 404,
    Code.TOO_LARGE: 413,
    Code.IO_ERROR: 500,
    Code.INTERNAL: 500,
} | dict.fromkeys(RETRYABLE, 503)


class Refusal(Exception):
    """A failure that only HTTP has."""

    def __init__(self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message
        self.headers = headers


class Body(BaseModel):
    """The base of every request body. Unknown fields and wrong types are refused."""

    model_config = ConfigDict(strict=True, extra="forbid")


B = TypeVar("B", bound=Body)


def reply(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    # Escaped to ASCII, as a file's name may hold what UTF-8 cannot.
    return Response(json.dumps(content, separators=(",", ":")), status, headers, "application/json")


def failure(error: Refusal | BrainError) -> Response:
    if isinstance(error, Refusal):
        return reply({"error": {"code": error.code, "message": error.message}}, error.status, error.headers)
    return reply({"error": error.to_json()}, _STATUS.get(error.code, 409))


async def read_body(request: Request, shape: type[B]) -> B:
    try:
        return shape.model_validate_json((await request.body()).removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        cause = fault["msg"]
        if fault["loc"]:
            cause = f"{str(fault['loc'][0])[:40]}: {cause}"
        names = (field.alias or name for name, field in shape.model_fields.items())
        message = f"Send a JSON object with {', '.join(names)} ({cause})."
        raise BrainError(Code.INVALID_REQUEST, message) from None


def whole_number(query: Mapping[str, str], name: str, default: int) -> int:
    text = query.get(name)
    if not text:
        return default
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise BrainError(Code.INVALID_REQUEST, f"`{name}` must be a whole number from 1 up. Correct the address.")
    return int(text)


def route(path: str, handler: Callable[[Any], Json], method: str = "GET", shape: type[Body] | None = None) -> Route:
    """Return a route for a blocking handler, which runs in a thread.

    It gets the request or, with a `shape`, its body.
    """

    async def endpoint(request: Request) -> Response:
        given = await read_body(request, shape) if shape else request
        return reply(await to_thread.run_sync(handler, given, abandon_on_cancel=True))

    return Route(path, endpoint, methods=[method])
