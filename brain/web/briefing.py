"""The console's view of what an agent is told first."""

from __future__ import annotations

from math import ceil

from starlette.requests import Request
from starlette.routing import Route

from brain.access.grants import Grant
from brain.base.envelope import unwrap
from brain.base.errors import Json
from brain.base.replies import calls
from brain.base.replies.search import TOKEN_BYTES
from brain.client.session import Session
from brain.web.replies import route


def briefing_route(served: Session) -> Route:
    """Return the route that gives the briefing under the agents' rules, or with `for=hook` that of a start hook."""
    grant = Grant(served.grant.mode, named=served.grant.named, documents=served.grant.documents)
    agent = Session(served.vault, grant, places=served.places, audited=False)

    def briefing(request: Request) -> Json:
        warnings = []
        if request.query_params.get("for") == "hook":
            found = agent.resource(calls.START_BRIEFING, {})
        else:
            envelope = agent.call(calls.GET_BRIEFING)
            found = unwrap(envelope)
            warnings = envelope.get("warnings", [])
        return {**found, "warnings": warnings, "tokens": ceil(len(found["text"].encode()) / TOKEN_BYTES)}

    return route("/api/briefing", briefing)
