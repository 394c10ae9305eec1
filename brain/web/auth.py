"""The routes that log in and out, and that change the password."""

from __future__ import annotations

import anyio
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from brain.base.errors import BrainError, Code, Json
from brain.web.guard import bearer_token, cookie_name, owner_token
from brain.web.logins import LIFETIME, Login, Logins, Role
from brain.web.replies import Body, read_body, reply


class _Password(Body):
    password: str


class _PasswordOrLink(Body):
    password: str = ""
    link: str = ""


class _NewPassword(Body):
    current: str = ""
    password: str | None


def auth_routes(logins: Logins, *, needs_password: bool) -> list[Route]:
    # Each hash takes 64 MB, so they wait in line, and not in the threads that serve agents.
    one_at_a_time = anyio.CapacityLimiter(1)

    async def log_in(request: Request, password: str, role: Role) -> Login:
        address = _address(request)
        return await anyio.to_thread.run_sync(logins.with_password, password, role, address, limiter=one_at_a_time)

    async def login(request: Request) -> Response:
        given = await read_body(request, _Password)
        issued = await log_in(request, given.password, Role.AGENT)
        return reply(_token(issued))

    async def console(request: Request) -> Response:
        given = await read_body(request, _PasswordOrLink)
        issued = logins.with_link(given.link) if given.link else await log_in(request, given.password, Role.OWNER)
        return _as_owner(request, issued)

    async def consent(request: Request) -> Response:
        """Log in for the consent page. The browser may be borrowed, so the key is no cookie and ends with the page."""
        given = await read_body(request, _Password)
        issued = await log_in(request, given.password, Role.CONSENT)
        return reply({"key": issued.token})

    async def logout(request: Request) -> Response:
        logins.end(bearer_token(request), Role.AGENT)
        logins.end(owner_token(request), Role.OWNER)
        response = reply({"ok": True})
        if cookie_name(request) in request.cookies:
            response.delete_cookie(cookie_name(request), path="/api", httponly=True, samesite="strict")
        return response

    async def status(request: Request) -> Response:
        owner = logins.holds(owner_token(request), Role.OWNER)
        agent = logins.holds(bearer_token(request), Role.AGENT)
        return reply({"passwordSet": logins.has_password(), "authenticated": owner or agent, "owner": owner})

    async def change_password(request: Request) -> Response:
        given = await read_body(request, _NewPassword)
        if given.password is None and needs_password:
            message = (
                "This server needs its password, as it offers OAuth or answers other machines. "
                "To remove it, start `brain serve` without --public-url, --allow-host and --host."
            )
            raise BrainError(Code.CONFLICT, message)

        def change() -> None:
            if logins.has_password():
                logins.verify(given.current, _address(request))
            logins.set_password(given.password)

        await anyio.to_thread.run_sync(change, limiter=one_at_a_time)
        return _as_owner(request, logins.issue(Role.OWNER))

    return [
        Route("/api/auth/login", login, methods=["POST"]),
        Route("/api/auth/console", console, methods=["POST"]),
        Route("/api/auth/consent", consent, methods=["POST"]),
        Route("/api/auth/logout", logout, methods=["POST"]),
        Route("/api/auth/status", status),
        Route("/api/password", change_password, methods=["PUT"]),
    ]


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _token(login: Login) -> Json:
    return {"token": login.token, "expiresAt": int(login.expires * 1000)}


def _as_owner(request: Request, login: Login) -> Response:
    """Return the reply that logs the owner in: half of the token is in a cookie, and half in the body for the page.

    A cookie alone would not do, as a browser sends it to every port of the host.
    """
    half = len(login.token) // 2
    response = reply({"key": login.token[half:]})
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        cookie_name(request), login.token[:half], LIFETIME, path="/api", secure=secure, httponly=True, samesite="strict"
    )
    return response
