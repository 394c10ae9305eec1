"""Whose rules a request of the console reads under: the owner's, or with `view=agent` the agents'."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from starlette.requests import Request
from starlette.routing import Route

from brain.access.grants import OWNER, Grant
from brain.base.envelope import unwrap
from brain.base.errors import BrainError, Code, Json
from brain.base.replies import calls
from brain.base.replies.calls import OwnerCall, Reply, ToolCall
from brain.client.session import Session
from brain.web.replies import route, whole_number
from brain.web.wording import for_the_owner
from indexer.apps.known import unpack_dialect
from indexer.notes.dialect import Dialect

_ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class Viewpoint:
    """One request of the console: its query parameters, and the session whose rules it reads under."""

    session: Session
    query: Mapping[str, str]
    agents: Session
    """The session with the agents' rules, whatever the request's `view`."""

    def __getitem__(self, name: str) -> str:
        return self.query.get(name, "")

    def number(self, name: str, default: int) -> int:
        return whole_number(self.query, name, default)

    def call(self, tool: ToolCall[Reply], **arguments: object) -> Reply:
        """Call a tool, and return its data."""
        return tool.data(self.session.call(tool, arguments))

    def ask(self, name: OwnerCall[Reply], **arguments: object) -> Reply:
        """Make one of the owner's calls, narrowed to what agents may see if this is their viewpoint."""
        return self.session.ask_within_grant(name, **arguments)

    def dialect(self) -> Dialect:
        return unpack_dialect(*self.session.ask(calls.VAULT_DIALECT)["dialect"])

    def rows(self, tool: str, key: str, most: int, **arguments: object) -> Json:
        """Return the first page's envelope, with up to `most` rows under `key`, and `more` if there are others.

        The page asks for all that it shows each time, so it holds no cursor that a save could spoil.
        """
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._rows(tool, key, most, arguments)
            except BrainError as error:
                if error.code != Code.CURSOR_STALE:
                    raise
        return self._rows(tool, key, most, arguments)

    def _rows(self, tool: str, key: str, most: int, arguments: Json) -> Json:
        first = self.session.call(tool, arguments)
        rows = unwrap(first)[key]
        cursor = next_cursor(first)
        while cursor and len(rows) < most:
            envelope = self.session.call(tool, arguments | {"cursor": cursor})
            rows += unwrap(envelope)[key]
            cursor = next_cursor(envelope)
        more = bool(cursor) or len(rows) > most
        del rows[most:]
        return first | {"more": more}


def next_cursor(envelope: Json) -> str | None:
    cursor: str | None = envelope.get("page", {}).get("next_cursor")
    return cursor


def viewing_routes(served: Session, *handlers: Callable[[Viewpoint], Json]) -> list[Route]:
    """Return a route for each handler, named after it."""
    owner = Session(served.vault, OWNER, places=served.places)
    grant = Grant(served.grant.mode, named=served.grant.named, documents=served.grant.documents)
    agent = Session(served.vault, grant, places=served.places, audited=False)

    def viewing(handler: Callable[[Viewpoint], Json]) -> Route:
        def answer(request: Request) -> Json:
            query = request.query_params
            session = agent if query.get("view") == "agent" else owner
            try:
                return _reworded(handler(Viewpoint(session, query, agent)))
            except BrainError as error:
                raise BrainError(error.code, for_the_owner(error.message)) from error

        return route(f"/api/{handler.__name__}", answer)

    return list(map(viewing, handlers))


def _reworded(reply: Json) -> Json:
    if reply.get("behind"):
        reply["behind"] = for_the_owner(reply["behind"])
    if "warnings" in reply:
        reply["warnings"] = list(map(for_the_owner, reply["warnings"]))
    return reply
