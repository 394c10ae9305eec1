"""The SDK's OAuth routes, which are open to all, and the consent page's, which are the owner's."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from anyio import to_thread
from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.handlers.metadata import MetadataHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.middleware.client_auth import ClientAuthenticator
from mcp.server.auth.provider import construct_redirect_uri
from mcp.server.auth.routes import (
    AUTHORIZATION_PATH,
    TOKEN_PATH,
    build_metadata,
    cors_middleware,
    create_auth_routes,
    create_protected_resource_routes,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from pydantic import AnyHttpUrl
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from brain.access.grants import Allowance, Mode, check_access
from brain.access.tokens import Tokens
from brain.base.errors import BrainError, Code
from brain.base.quoting import one_line
from brain.base.replies import calls
from brain.client.session import Session
from brain.web.guard import CONSENT_HEADER, CONSENT_PATH
from brain.web.logins import Logins, Role
from brain.web.oauth.challenges import Challenges
from brain.web.oauth.provider import Asked, Provider
from brain.web.public_url import PublicUrl
from brain.web.replies import Body, read_body, reply


class _Decision(Body):
    id: str
    mode: Mode | None
    """The mode to grant, or None to refuse the request."""
    contexts: tuple[str, ...] | None = None


class OAuth:
    """The OAuth routes of one server."""

    def __init__(self, public: PublicUrl, session: Session, logins: Logins) -> None:
        self._public = public
        self._session = session
        self._logins = logins
        self._challenges = Challenges()
        self._provider = Provider(public, session.vault, Tokens(session.places.config), self._challenges)
        self._exchange = TokenHandler(self._provider, ClientAuthenticator(self._provider))

    def open_routes(self) -> list[Route]:
        # These settings keep the issuer free of a closing slash. Clients compare it letter by letter.
        settings = AuthSettings.model_validate({"issuer_url": self._public.origin, "resource_server_url": None})
        issuer = settings.issuer_url
        scopes = [mode.value for mode in Mode]
        options = (ClientRegistrationOptions(enabled=True), RevocationOptions(enabled=True))
        about_server = build_metadata(issuer, None, *options)
        about_server.authorization_response_iss_parameter_supported = True
        about_resource = create_protected_resource_routes(AnyHttpUrl(self._public.resource), [issuer], scopes, "brain")
        return [
            # The first route that fits is taken, so these three stand in for the SDK's.
            _for_any_origin("/.well-known/oauth-authorization-server", MetadataHandler(about_server).handle, "GET"),
            _for_any_origin(TOKEN_PATH, self._token, "POST"),
            Route(AUTHORIZATION_PATH, self._authorize, methods=["GET", "POST"]),
            *create_auth_routes(self._provider, issuer, None, *options),
            *about_resource,
            Route("/.well-known/oauth-protected-resource", about_resource[0].endpoint, methods=["GET", "OPTIONS"]),
        ]

    def owners_routes(self) -> list[Route]:
        return [Route(CONSENT_PATH, self._question), Route(CONSENT_PATH, self._decide, methods=["POST"])]

    def around(self, guard: ASGIApp) -> ASGIApp:
        """Return the guard with what OAuth clients need of `/mcp*`."""
        return _with_cors_for_mcp(self._challenges.around(guard))

    async def _authorize(self, request: Request) -> Response:
        """Call the SDK's handler, and name the issuer in the refusals that it sends back to the client."""
        answer: Response = await AuthorizationHandler(self._provider).handle(request)
        location = answer.headers.get("location")
        if location and not location.startswith(f"{self._public.origin}/consent#"):
            answer.headers["location"] = construct_redirect_uri(location, iss=self._public.origin)
        return answer

    async def _token(self, request: Request) -> Response:
        """Check `resource`, which the SDK's token handler takes but ignores, then call that handler."""
        form = await request.form()
        if all(self._public.is_resource(str(asked)) for asked in form.getlist("resource") if asked):
            answer: Response = await self._exchange.handle(request)
            return answer
        cause = f"This server gives access only to {self._public.resource}."
        return reply({"error": "invalid_target", "error_description": cause}, 400)

    def _offer(self, asked: Asked) -> Allowance:
        """Return the most that the owner can give."""
        session = self._session
        return check_access(session.places, session.vault, session.grant).at_most(asked.most)

    async def _question(self, request: Request) -> Response:
        """Describe a request for the consent page."""
        asked = self._provider.asked(request.query_params.get("id", ""))
        redirect = asked.params.redirect_uri
        question = {
            "client": one_line((asked.client.client_name or "").strip()[:80]) or "A client with no name",
            "redirect": str(redirect),
            "destination": redirect.host if redirect.scheme in ("http", "https") else f"{redirect.scheme}:",
            "vault": self._session.vault.name,
        }
        try:
            offer = self._offer(asked)
        except BrainError as error:
            # The client still waits, so the owner must be able to turn it away.
            return reply({**question, "modes": [], "contexts": [], "obstacle": error.message})
        folders = (await to_thread.run_sync(self._session.ask, calls.FOLDERS))["folders"]
        contexts = [folder["path"] for folder in folders if folder["path"] and "/" not in folder["path"]]
        modes = [mode for mode in Mode if offer.mode.covers(mode)]
        return reply({**question, "modes": modes, "contexts": list(filter(offer.reaches, contexts))})

    async def _decide(self, request: Request) -> Response:
        decision = await read_body(request, _Decision)
        given = None
        if decision.mode:
            if decision.contexts == ():
                raise BrainError(Code.INVALID_REQUEST, "Choose at least one context, or deny the request.")
            # A grant is what the page showed, even if the vault's entry is widened later.
            offer = self._offer(self._provider.asked(decision.id))
            given = Allowance(decision.mode, decision.contexts, offer.documents).within(offer)
        redirect = await self._provider.decide(decision.id, given)
        self._logins.end(request.headers.get(CONSENT_HEADER, ""), Role.CONSENT)
        return reply({"redirect": redirect})


def _for_any_origin(path: str, handler: Callable[[Request], Awaitable[Response]], method: str) -> Route:
    methods = [method, "OPTIONS"]
    return Route(path, cors_middleware(handler, methods), methods=methods)


def _with_cors_for_mcp(guard: ASGIApp) -> ASGIApp:
    """Let a browser show replies of `/mcp*` to other sites' pages. The guard decides, by the token, which get any."""
    exposed = ["WWW-Authenticate", "Mcp-Session-Id"]
    cors = CORSMiddleware(guard, ["*"], ["GET", "POST", "DELETE"], allow_headers=["*"], expose_headers=exposed)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        chosen = cors if scope.get("path", "").startswith("/mcp") else guard
        await chosen(scope, receive, send)

    return app
