"""The console's routes for what agents have done: their calls, their changes, and their requests for approval."""

from __future__ import annotations

from starlette.requests import Request
from starlette.routing import Route

from brain.access.audit import read_log
from brain.base.errors import Json
from brain.base.replies import calls
from brain.client.session import Session
from brain.setup.launch import launch
from brain.web.replies import Body, route, whole_number
from indexer.notes.names import fold

_PAGE = 50
_WHOLE_LOG = 2**31


class _Undo(Body):
    id: str


class Records:
    """The handlers of those routes. They show approvals but never decide one, as that takes a terminal."""

    def __init__(self, served: Session) -> None:
        self._session = served
        self._vault = served.vault

    def routes(self) -> list[Route]:
        shown = (self.activity, self.changes, self.change, self.approvals)
        return [
            *(route(f"/api/{handler.__name__}", handler) for handler in shown),
            route("/api/undo", self.undo, "POST", _Undo),
        ]

    def activity(self, request: Request) -> Json:
        query = request.query_params
        words = fold(query.get("q", "")).split()
        most = whole_number(query, "shown", _PAGE)

        def fits(entry: Json) -> bool:
            if query.get("failed") and entry["ok"]:
                return False
            text = fold(" ".join(str(entry.get(key, "")) for key in ("tool", "client", "detail", "error")))
            text += " changed" if entry.get("change") else ""  # The word that the page shows for it.
            return all(word in text for word in words)

        # A connection that was turned away may have named no vault.
        log = read_log(self._session.places, _WHOLE_LOG)
        entries = [entry for entry in log if entry.get("vault") in (None, str(self._vault)) and fits(entry)]
        return {"entries": entries[:most], "total": len(entries)}

    def changes(self, request: Request) -> Json:
        most = whole_number(request.query_params, "shown", _PAGE)
        words = request.query_params.get("q", "")
        found = self._session.ask(calls.CHANGE_TITLES, limit=most + 1, words=words)["changes"]
        return {"changes": found[:most], "more": len(found) > most}

    def change(self, request: Request) -> Json:
        query = request.query_params
        most_files = whole_number(query, "shown", _PAGE)
        return dict(self._session.ask(calls.CHANGE, id=query.get("id", ""), most_files=most_files))

    def undo(self, given: _Undo) -> Json:
        return dict(self._session.ask(calls.UNDO, id=given.id))

    def approvals(self, request: Request) -> Json:
        server = launch(self._vault)

        def commands(approval_id: str) -> Json:
            return {
                verb: server.command(verb, approval_id, "--vault", str(self._vault)) for verb in ("approve", "reject")
            }

        found = self._session.ask(calls.APPROVALS)
        return {**found, "approvals": [{**approval, **commands(approval["id"])} for approval in found["approvals"]]}
