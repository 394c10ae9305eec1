"""Tell apart the clients that share one server over HTTP, so that what one has read never counts for another."""

from __future__ import annotations

from cachetools import LRUCache
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS

from brain.base.seen import Seen
from brain.mcp.announce import Context

SSE_MESSAGES = "/mcp/messages/"
MOST_CONNECTIONS = 200


class Connections:
    """What each of the latest connections has read. Only the event loop's thread uses it."""

    def __init__(self) -> None:
        self._seen: LRUCache[str, Seen] = LRUCache(MOST_CONNECTIONS)

    def seen_by(self, context: Context) -> Seen:
        """Return what an HTTP request's connection has read. A stateless one has read nothing, whatever it names."""
        assert context.request is not None
        if context.request.scope["path"] == SSE_MESSAGES:
            session_id = context.request.query_params.get("session_id")
        elif context.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS:
            session_id = context.request.headers.get("mcp-session-id")
        else:
            session_id = None
        return self._seen.setdefault(session_id, Seen()) if session_id else Seen()
