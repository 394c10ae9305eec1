"""One MCP server on both HTTP transports. The guard has checked each request, so the SDK's own checks stay off."""

from __future__ import annotations

from contextlib import AbstractAsyncContextManager
from typing import Any

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from brain.access.tokens import Token
from brain.mcp.connections import SSE_MESSAGES
from brain.web.guard import MCP_BODY_BYTES, TOKEN


def token_of(context: ServerRequestContext[Any, Any]) -> Token | None:
    """Return the token that the guard found on the request that carried a message.

    Raises if the guard did not see it.
    """
    assert context.request is not None
    token: Token | None = context.request.scope[TOKEN]
    return token


class Transports:
    def __init__(self, server: Server[Any]) -> None:
        self._server = server
        self._streamable = StreamableHTTPSessionManager(server, max_request_body_size=MCP_BODY_BYTES)
        self._sse = SseServerTransport(SSE_MESSAGES, max_request_body_size=MCP_BODY_BYTES)

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._streamable.run()

    def routes(self) -> list[Route]:
        streamable = _Endpoint(self._streamable.handle_request)
        return [
            Route("/mcp", streamable),
            Route("/mcp/", streamable),
            Route("/mcp/sse", _Endpoint(self._serve_sse), methods=["GET"]),
            Route(SSE_MESSAGES, _Endpoint(self._sse.handle_post_message)),
        ]

    async def _serve_sse(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._sse.connect_sse(scope, receive, send) as (incoming, outgoing):
            await self._server.run(incoming, outgoing, self._server.create_initialization_options())


class _Endpoint:
    """Wraps an ASGI function, since Starlette takes a function for a request handler, and only an object for an app."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if token := scope[TOKEN]:
            # The SDK then keeps each MCP session to the token that opened it.
            scope["user"] = AuthenticatedUser(AccessToken(token="", client_id=token.id, scopes=[]))
        await self._app(scope, receive, send)
