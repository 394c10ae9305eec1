"""Builds the web application: every route, behind the one guard."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from brain.base.envelope import ReplyForm
from brain.base.errors import BrainError, Code, io_error
from brain.client.session import Session
from brain.mcp.server import build
from brain.web import asking, bases, briefing, browsing, reading
from brain.web.agents import Agents
from brain.web.auth import auth_routes
from brain.web.controls import Controls
from brain.web.guard import Guard
from brain.web.hosts import Hosts, Mcp
from brain.web.logins import Logins
from brain.web.oauth.routes import OAuth
from brain.web.permissions import Permissions
from brain.web.public_url import PublicUrl
from brain.web.records import Records
from brain.web.replies import Refusal, failure, reply
from brain.web.transports import Transports, token_of
from brain.web.viewpoint import viewing_routes

_STATIC = Path(__file__).with_name("static")
# Python's own table takes the system's word, and Windows may call a script plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_BROWSING = (browsing.version, browsing.outline, browsing.notes, browsing.search, browsing.neighbours)
_READING = (reading.note, reading.picture, bases.base, asking.evidence, briefing.briefing)


def build_app(
    session: Session,
    hosts: Hosts,
    logins: Logins,
    public: PublicUrl | None,
    *,
    mcp: Mcp,
    stopping: Callable[[], bool],
    form: ReplyForm = ReplyForm.JSON,
) -> ASGIApp:
    """Build the application. `session` is the one that agents get. With `public`, they can get tokens by OAuth."""
    transports = Transports(build(session, token_of, form))
    routes = [
        Route("/health", _fixed(reply({"ok": True}).body, "application/json")),
        *_static_routes(),
        *auth_routes(logins, needs_password=hosts.exposed or public is not None),
        *console_routes(session, mcp),
    ]
    if mcp is not Mcp.DISABLED:
        routes += transports.routes()
    open_routes = []
    oauth = OAuth(public, session, logins) if public else None
    if oauth:
        consent_page = Route("/consent", _fixed((_STATIC / "consent.html").read_bytes(), "text/html"))
        open_routes = [*oauth.open_routes(), consent_page]
        routes += [*open_routes, *oauth.owners_routes()]
    handlers = dict.fromkeys((Refusal, BrainError, HTTPException, OSError), _explain)
    app = Starlette(routes=routes, exception_handlers=dict(handlers.items()), lifespan=lambda _: transports.running())
    app.router.redirect_slashes = False

    agents = None if mcp is Mcp.DISABLED else Agents(session, logins, public, is_open=mcp is Mcp.OPEN)
    guard = Guard(app, hosts, logins, agents, stopping, frozenset(route.path for route in open_routes))
    return oauth.around(guard) if oauth else guard


def console_routes(session: Session, mcp: Mcp) -> list[Route]:
    return [
        *viewing_routes(session, *_BROWSING, *_READING),
        *Controls(session, mcp).routes(),
        *Permissions(session).routes(),
        *Records(session).routes(),
    ]


def _static_routes() -> list[Route]:
    """Return a route for each static file, so that no part of a request is ever made into a path."""
    routes = []
    for file in _STATIC.rglob("*"):
        if kind := _TYPES.get(file.suffix):
            path = "/" if file.name == "index.html" else f"/static/{file.relative_to(_STATIC).as_posix()}"
            routes.append(Route(path, _fixed(file.read_bytes(), kind)))
    return routes


def _fixed(content: bytes | memoryview, kind: str) -> Callable[[Request], object]:
    """Return an endpoint that always answers with this content."""

    async def endpoint(request: Request) -> Response:
        return Response(content, media_type=kind)

    return endpoint


async def _explain(request: Request, error: Exception) -> Response:
    """Turn a handler's error into a reply."""
    if isinstance(error, HTTPException):
        code = Code.NOT_FOUND if error.status_code == 404 else Code.INVALID_REQUEST
        return failure(Refusal(error.status_code, code, f"{error.detail}. Check the route and method.", error.headers))
    if isinstance(error, OSError):
        return failure(io_error(error, "use one of brain's files"))
    assert isinstance(error, Refusal | BrainError)
    return failure(error)
