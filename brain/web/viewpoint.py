"""Whose rules a request of the console reads under: the owner's, or with `view=agent` the agents'."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from starlette.requests import Request
from starlette.routing import Route

from brain.access.grants import OWNER, Grant
from brain.base.envelope import unwrap
from brain.base.errors import BrainError, Code, Json
from brain.client.session import Session
from brain.web.replies import route, whole_number

_ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class Viewpoint:
    session: Session
    query: Mapping[str, str]

    def __getitem__(self, name: str) -> str:
        return self.query.get(name, "")

    def number(self, name: str, default: int) -> int:
        return whole_number(self.query, name, default)

    def call(self, tool: str, **arguments: object) -> Json:
        return unwrap(self.session.call(tool, arguments))

    def ask(self, name: str, **arguments: object) -> Json:
        return self.session.ask(name, as_agent=not self.session.grant.owner, **arguments)

    def rows(self, tool: str, key: str, most: int, **arguments: object) -> Json:
        """The first page's envelope, with up to `most` rows under `key`, and `more` if there are others.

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
        first = last = self.session.call(tool, arguments)
        rows = unwrap(first)[key]
        while (cursor := last.get("page", {}).get("next_cursor")) and len(rows) < most:
            last = self.session.call(tool, arguments | {"cursor": cursor})
            rows += unwrap(last)[key]
        more = bool(cursor) or len(rows) > most
        del rows[most:]
        return first | {"more": more}


def viewing_routes(served: Session, *handlers: Callable[[Viewpoint], Json]) -> list[Route]:
    owner = Session(served.vault, OWNER, places=served.places)
    agent = Session(served.vault, Grant(named=served.grant.named), places=served.places, audited=False)

    def viewing(handler: Callable[[Viewpoint], Json]) -> Route:
        def answer(request: Request) -> Json:
            query = request.query_params
            return handler(Viewpoint(agent if query.get("view") == "agent" else owner, query))

        return route(f"/api/{handler.__name__}", answer)

    return list(map(viewing, handlers))
