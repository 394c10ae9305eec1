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
from typing import Any, Self, cast

from brain.access import audit
from brain.access.grants import Allowance, Grant
from brain.base.envelope import REQUEST_BYTES, failure, unwrap
from brain.base.errors import BrainError, Code, Json, cancelled
from brain.base.places import Places, real_path
from brain.base.quoting import one_line
from brain.base.replies.calls import OwnerCall, Reply
from brain.base.replies.merging import Offer
from brain.base.seen import Seen
from brain.client.control import Control
from brain.client.link import Link, NotBegun, Suspended

CALL_SECONDS = 110
_ATTEMPTS = 4
_TOOL_LIST_SECONDS = 2
"""An engine that has just failed to answer gets this long to list its tools, which tell if the call was a write."""


class Session:
    """A session starts the engine when it is needed, and keeps it from leaving. It is thread-safe."""

    def __init__(
        self,
        vault: str | os.PathLike[str],
        grant: Grant | None = None,
        *,
        places: Places | None = None,
        audited: bool = True,
    ) -> None:
        """The owner's calls are never audited."""
        self.grant = grant or Grant()
        self.places = places or Places.find()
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
        """Return a session that may do no more than this one or the ceiling, on the same connections."""
        other = copy.copy(self)
        other.grant = replace(self.grant, owner=False, ceiling=ceiling.within(self.grant.ceiling))
        return other

    def remembering(self, seen: Seen) -> Session:
        """Return the same session for another client, to which this one's reads do not count."""
        other = copy.copy(self)
        other.seen = seen
        return other

    def call(self, tool: str, arguments: object = None, *, caller: str = "") -> Json:
        """Return a tool's envelope. Failures are in it too; nothing is raised."""
        return self.call_with_images(tool, arguments, caller=caller)[0]

    def call_with_images(
        self,
        tool: str,
        arguments: object = None,
        *,
        caller: str = "",
        control: Control | None = None,
        merging: bool = False,
    ) -> tuple[Json, list[Json]]:
        """With `merging`, the envelope has `orders`, by which its rows compare with those of other vaults."""
        given = {} if arguments is None else arguments
        envelope = self._request("call", tool, given, caller, control, merging=merging)
        return envelope, envelope.pop("images", [])

    def resource(self, name: str, arguments: Json, *, caller: str = "") -> Json:
        """Return a resource's data. Raises BrainError."""
        return unwrap(self._request("resource", name, arguments, caller))

    def tools(self) -> list[Json]:
        """List the tools as `tools/list` shows them. Raises BrainError."""
        return self.offer()["tools"]

    def offer(self, seconds: float = CALL_SECONDS) -> Offer:
        """List the tools, with how each spans several vaults. Raises BrainError."""
        return cast(Offer, unwrap(self._send({"do": "list", "grant": self._grant}, seconds)))

    def ask(self, name: OwnerCall[Reply], /, **arguments: object) -> Reply:
        """Make one of the owner's calls, whatever the grant. Never expose it to an agent. Raises BrainError."""
        return cast(Reply, unwrap(self._send({"do": "ask", "name": name, "arguments": arguments}, math.inf)))

    def ask_within_grant(self, name: OwnerCall[Reply], /, **arguments: object) -> Reply:
        """Make one of the owner's calls that read, on no more than this session's grant may read."""
        request = {"do": "ask_within_grant", "name": name, "arguments": arguments, "grant": self._grant}
        return cast(Reply, unwrap(self._send(request, math.inf)))

    def _request(
        self,
        kind: str,
        name: str,
        arguments: object,
        caller: str,
        control: Control | None = None,
        *,
        merging: bool = False,
    ) -> Json:
        """Send a call of a tool or a resource, and write it to the audit log."""
        caller = one_line(caller[:60]) or ("owner" if self.grant.owner else "agent")
        request: Json = {"do": kind, "name": name, "arguments": arguments, "grant": self._grant, "caller": caller}
        local = time.localtime()
        request |= {"zone": (local.tm_gmtoff, local.tm_zone), "progress": control is not None, "merging": merging}
        # With a key, a write whose reply was lost can be sent again without being applied twice.
        request["key"] = f"auto-{secrets.token_hex(12)}"
        try:
            envelope = self.seen.call(
                lambda hashes: self._send(request | {"seen": hashes} if hashes else request, CALL_SECONDS, control),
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
            tools = self.offer(_TOOL_LIST_SECONDS)["tools"]
            return all(tool["annotations"]["readOnlyHint"] for tool in tools if tool["name"] == name)
        except BrainError:
            return False

    def _send(self, request: Json, timeout: float, control: Control | None = None) -> Json:
        """Send a request, again if the engine stops. An error has the detail `begun` if the call may have run."""
        try:
            packed = json.dumps(request, ensure_ascii=False).encode("utf-8", "surrogatepass")
        except (RecursionError, TypeError, ValueError) as error:
            raise BrainError(Code.INVALID_REQUEST, "The arguments are not plain JSON, or nest too deeply.") from error
        if len(packed) > REQUEST_BYTES:
            raise BrainError(
                Code.TOO_LARGE, f"The request is larger than {REQUEST_BYTES // 2**20} MB. Send less at once."
            )
        deadline = time.monotonic() + timeout
        begun = 0
        while begun < _ATTEMPTS:
            try:
                connection = self._connection(deadline)
            except BrainError as error:
                if begun:
                    error.details["begun"] = True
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
                if not isinstance(error, NotBegun):
                    begun += 1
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
