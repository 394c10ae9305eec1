"""What every front end holds: calls to the vault's engine, retried safely and audited."""

from __future__ import annotations

import copy
import json
import math
import os
import secrets
import sys
import time
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

from brain.access import audit
from brain.access.grants import Allowance, Grant
from brain.base.envelope import REQUEST_BYTES, failure, unwrap
from brain.base.errors import BrainError, Code, Json, cancelled
from brain.base.places import Places, real_path
from brain.base.quoting import one_line
from brain.base.seen import Seen
from brain.client.control import Control
from brain.client.link import Link, NotBegun, Suspended

CALL_SECONDS = 110
_ATTEMPTS = 4
_ASIDE_SECONDS = 2
"""For asking an engine that has just failed to answer whether that call was a write."""


class Session:
    """Starts the engine when it is needed, and keeps it from leaving. Thread-safe."""

    def __init__(
        self,
        vault: str | os.PathLike[str],
        grant: Grant | None = None,
        *,
        places: Places | None = None,
        audited: bool = True,
    ) -> None:
        """The owner's calls are never audited."""
        self.grant, self.places = grant or Grant(), places or Places.find()
        self.link = Link(real_path(vault), self.places)
        self.seen = Seen()
        self._audited = audited
        self._idle: list[Any] = []
        self._notice = ""

    @property
    def vault(self) -> Path:
        return self.link.vault

    @property
    def _grant(self) -> Json:
        return asdict(self.grant)

    def within(self, ceiling: Allowance) -> Session:
        """A session that may do no more than this one or the ceiling, on the same connections."""
        other = copy.copy(self)
        other.grant = replace(self.grant, owner=False, ceiling=ceiling.within(self.grant.ceiling))
        return other

    def remembering(self, seen: Seen) -> Session:
        """The same session for another client, to which this one's reads do not count."""
        other = copy.copy(self)
        other.seen = seen
        return other

    def call(self, tool: str, arguments: object = None, *, caller: str = "") -> Json:
        """A tool's envelope. Failures are in it too; nothing is raised."""
        return self.call_with_images(tool, arguments, caller=caller)[0]

    def call_with_images(
        self, tool: str, arguments: object = None, *, caller: str = "", control: Control | None = None
    ) -> tuple[Json, list[Json]]:
        envelope = self._audit("call", tool, {} if arguments is None else arguments, caller, control)
        return envelope, envelope.pop("images", [])

    def resource(self, name: str, arguments: Json, *, caller: str = "") -> Json:
        """Raises BrainError."""
        return unwrap(self._audit("resource", name, arguments, caller))

    def tools(self) -> list[Json]:
        """As `tools/list` shows them. Raises BrainError."""
        return self._tools(CALL_SECONDS)

    def _tools(self, seconds: float) -> list[Json]:
        return list(unwrap(self._send({"do": "list", "grant": self._grant}, seconds))["tools"])

    def ask(self, name: str, /, **arguments: object) -> Json:
        """One of the owner's calls, whatever the grant. Never expose it to an agent. Raises BrainError."""
        return unwrap(self._send({"do": "ask", "name": name, "arguments": arguments}, math.inf))

    def _audit(self, kind: str, name: str, arguments: object, caller: str, control: Control | None = None) -> Json:
        caller = one_line(caller[:60]) or ("owner" if self.grant.owner else "agent")
        request: Json = {"do": kind, "name": name, "arguments": arguments, "grant": self._grant, "caller": caller}
        local = time.localtime()
        request |= {"zone": (local.tm_gmtoff, local.tm_zone), "progress": control is not None}
        # With a key, a write whose reply was lost can be sent again without being applied twice.
        request["key"] = f"auto-{secrets.token_hex(12)}"
        try:
            envelope = self.seen.call(
                lambda marks: self._send(request | {"seen": marks} if marks else request, CALL_SECONDS, control),
                delivered=lambda: not (control and control.cancelled),
            )
        except BrainError as error:
            keyed = isinstance(arguments, dict) and arguments.get("idempotency_key")
            if error.details.pop("begun", False) and not keyed and not self._only_reads(name):
                error = BrainError(error.code, f"{error.message} Check whether it took effect first.", retryable=False)
            envelope = failure(error)
        if self._audited and not self.grant.owner:
            audit.record(self.places, name, arguments, envelope, client=caller, vault=str(self.vault))
        return envelope

    def _only_reads(self, name: str) -> bool:
        try:
            tools = self._tools(_ASIDE_SECONDS)
            return all(tool["annotations"]["readOnlyHint"] for tool in tools if tool["name"] == name)
        except BrainError:
            return False

    def _send(self, request: Json, timeout: float, control: Control | None = None) -> Json:
        try:
            packed = json.dumps(request, ensure_ascii=False).encode("utf-8", "surrogatepass")
        except (RecursionError, TypeError, ValueError) as error:
            raise BrainError(Code.INVALID_REQUEST, "The arguments are not plain JSON, or nest too deeply.") from error
        if len(packed) > REQUEST_BYTES:
            raise BrainError(
                Code.TOO_LARGE, f"The request is larger than {REQUEST_BYTES // 2**20} MB. Send less at once."
            )
        begun, deadline = 0, time.monotonic() + timeout
        while begun < _ATTEMPTS:
            try:
                connection = self._connection(deadline)
            except BrainError as error:
                error.details |= {"begun": True} if begun else {}
                raise
            if control and control.cancelled and not begun:
                self._idle.append(connection)
                raise cancelled()
            try:
                reply = self.link.exchange(connection, packed, deadline, control)
            except BaseException as error:
                connection.close()
                if isinstance(error, TimeoutError):
                    raise BrainError(Code.TIMEOUT, f"No answer came in {timeout} s. Try again.", begun=True) from None
                if isinstance(error, Suspended):
                    error.details["begun"] = True
                if not isinstance(error, NotBegun | EOFError | OSError):
                    raise
                begun += not isinstance(error, NotBegun)
                self.close()
            else:
                self._idle.append(connection)
                return reply
        raise BrainError(Code.ENGINE_UNAVAILABLE, "The engine keeps stopping. Run `brain doctor`.", begun=True)

    def _connection(self, deadline: float) -> Any:
        try:
            return self._idle.pop()
        except IndexError:
            connection, notice = self.link.connect(deadline)
        if notice and notice != self._notice:
            self._notice = notice
            print(f"brain: {one_line(notice)}", file=sys.stderr)
        return connection

    def close(self) -> None:
        """Let go of the engine, which leaves once it has been idle for a while."""
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
