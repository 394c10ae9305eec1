"""The one guard around the whole app: Host, Origin, login and body size, then the headers that confine the page."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import anyio
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from brain.base.errors import BrainError, Code
from brain.web.agents import Agents
from brain.web.hosts import Hosts
from brain.web.logins import Logins, Role
from brain.web.replies import Refusal, failure

MCP_BODY_BYTES = 32 * 1024 * 1024
"""This leaves room for the largest note, escaped as JSON."""
BODY_BYTES = 64 * 1024
LOGGED_REFUSALS = 60
_LOGGED_SECONDS = 3600
KEY_HEADER = "x-console-key"
CONSENT_HEADER = "x-consent-key"
CONSENT_PATH = "/api/consent"
TOKEN = "brain.token"
"""The key under which the scope of an admitted MCP request holds its stored token, or None."""

_PUBLIC = frozenset(
    {
        "/",
        "/health",
        "/api/auth/login",
        "/api/auth/logout",
        "/api/auth/status",
        "/api/auth/console",
        "/api/auth/consent",
    }
)
_RECHECK_SECONDS = 0.5
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
}


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def cookie_name(request: Request) -> str:
    """Return the name of the owner's cookie.

    It has the port in it, as browsers keep one jar for all of a host's ports.
    """
    _, port = request.scope.get("server") or ("", 0)
    return f"brain-owner-{port}"


def owner_token(request: Request) -> str:
    """Return the owner's token, joined from its halves.

    One half is in the cookie, which scripts cannot read, and the other in the page's storage. A cookie also goes to
    every other program that listens on this host; the other half does not.
    """
    return request.cookies.get(cookie_name(request), "") + request.headers.get(KEY_HEADER, "")


@dataclass(frozen=True, slots=True)
class Guard:
    """The middleware that checks every request.

    A route is the owner's alone unless it is named here, so a new one cannot forget its check.
    """

    app: ASGIApp
    hosts: Hosts
    logins: Logins
    agents: Agents | None
    """This is None when MCP is disabled."""
    stopping: Callable[[], bool]
    open_paths: frozenset[str] = frozenset()
    """The paths of OAuth, when it is on. They need no login and go by no cookie, so any Origin may use them."""
    _logged: deque[float] = field(default_factory=lambda: deque(maxlen=LOGGED_REFUSALS), init=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            if scope["type"] == "lifespan":
                await self.app(scope, receive, send)
            return
        request = Request(scope, receive)
        outgoing = _Outgoing(send)
        for_mcp = scope["path"].startswith("/mcp")
        try:
            self._admit(request, for_mcp=for_mcp)
            body = await _read(request, MCP_BODY_BYTES if for_mcp else BODY_BYTES)
        except ClientDisconnect:
            return
        except (Refusal, BrainError) as refusal:
            if for_mcp and self.agents and self._may_log():
                await anyio.to_thread.run_sync(self.agents.log_refusal, refusal.message, bearer_token(request))
            await failure(refusal)(scope, receive, outgoing)
            return
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async with anyio.create_task_group() as tasks:
            if for_mcp:
                tasks.start_soon(self._end_stream, request, outgoing, tasks.cancel_scope)
            await self.app(scope, replay, outgoing)
            tasks.cancel_scope.cancel()
        await outgoing.finish()

    def _may_log(self) -> bool:
        """Count a refusal, and say whether it may be logged.

        Anyone can be refused, and the log is capped, so refusals must not push the agents' calls out of it.
        """
        if len(self._logged) == LOGGED_REFUSALS and time.monotonic() - self._logged[0] < _LOGGED_SECONDS:
            return False
        self._logged.append(time.monotonic())
        return True

    def _admit(self, request: Request, *, for_mcp: bool) -> None:
        """Raise Refusal unless the request's Host, Origin and login fit its route."""
        hosts = request.headers.getlist("host")
        if len(hosts) != 1 or not self.hosts.knows(hosts[0]):
            message = "This server does not answer to that Host. Use its own address, or start it with --allow-host."
            raise Refusal(403, "foreign_host", message)
        path = request.scope["path"]
        if path in self.open_paths:
            return
        foreign = [origin for origin in request.headers.getlist("origin") if not self.hosts.trusts(origin, hosts[0])]
        if foreign and not (for_mcp and self.agents and self.agents.allows_origins(bearer_token(request), foreign)):
            raise Refusal(403, "foreign_origin", "Pages from another Origin may not use this server.")
        if for_mcp:
            self._admit_agent(request)
        elif path.startswith("/static/") or path in _PUBLIC:
            return
        elif not path.startswith("/api/"):
            raise Refusal(404, Code.NOT_FOUND, "There is nothing here. The console is at /, and MCP at /mcp.")
        elif path == CONSENT_PATH and self.logins.holds(request.headers.get(CONSENT_HEADER, ""), Role.CONSENT):
            return
        elif not self.logins.holds(owner_token(request), Role.OWNER):
            if bearer_token(request):
                raise Refusal(403, "owner_only", "An agent's token opens only /mcp. The owner uses the console.")
            raise Refusal(401, "login_required", "Sign in to the console first.")

    def _admit_agent(self, request: Request) -> None:
        if self.agents is None:
            raise Refusal(404, Code.NOT_FOUND, "MCP is disabled. Start `brain serve` without --mcp-disabled.")
        request.scope[TOKEN] = self.agents.admit(bearer_token(request), request.headers)

    async def _end_stream(self, request: Request, outgoing: _Outgoing, running: anyio.CancelScope) -> None:
        """Cancel an event stream once its token, the agents' access or the server has ended."""
        while True:
            await anyio.sleep(_RECHECK_SECONDS)
            if not outgoing.open:
                continue
            if self.stopping():
                break
            try:
                self._admit_agent(request)
            except Refusal:
                break
        running.cancel()


class _Outgoing:
    """Wraps ASGI's `send` to add the security headers, and to know whether a reply is under way."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._started = False
        self.open = False

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            # After an event stream, the SDK's transports may start a second reply.
            if self._started:
                return
            self._started = True
            self.open = True
            headers = MutableHeaders(scope=message)
            headers.update(_HEADERS)
            headers.setdefault("cache-control", "no-store")
        elif not self.open:
            return
        elif not message.get("more_body"):
            self.open = False
        await self._send(message)

    async def finish(self) -> None:
        await self({"type": "http.response.body", "body": b""})


async def _read(request: Request, most: int) -> bytes:
    """The request's body. One of more than `most` bytes is refused before it has been read whole."""
    too_large = Refusal(413, Code.TOO_LARGE, f"A request to this route holds at most {most:,} bytes. Send less.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and (len(declared) > 18 or int(declared) > most):
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise too_large
    return bytes(body)
