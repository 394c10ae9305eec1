"""The console's controls: access, folder permissions, activity, changes and the index."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict

from pydantic import Field
from starlette.requests import Request
from starlette.routing import Route

from brain.access.audit import read_log
from brain.access.folders import Flag, change_rule
from brain.access.grants import Allowance, Mode, change_access, check_access, read_access
from brain.access.tokens import Tokens
from brain.base.errors import BrainError, Json
from brain.client.session import Session
from brain.setup.clients import agent_prompt, instructions
from brain.web.logins import Logins
from brain.web.replies import Body, route

_CALLS, _CHANGES, _PROBLEMS = 300, 200, 500


class _AccessChange(Body):
    """What is left out stays as it is."""

    enabled: bool | None = None
    mode: Mode | None = None
    contexts: tuple[str, ...] | None = Field(None, alias="allowedContexts")


class _RuleChange(Body):
    folder: str
    flag: Flag
    value: bool | None


class _Undo(Body):
    id: str


class Controls:
    """Approvals are shown here and never decided: that takes a terminal."""

    def __init__(self, served: Session, logins: Logins, *, mcp: bool) -> None:
        self._session, self._logins, self._mcp = served, logins, mcp
        self._places, self._vault = served.places, served.vault

    def routes(self) -> list[Route]:
        shown = (self.overview, self.status, self.access, self.clients, self.folders, self.activity)
        return [
            *(route(f"/api/{handler.__name__}", handler) for handler in shown),
            *(route(f"/api/{handler.__name__}", handler) for handler in (self.changes, self.change, self.approvals)),
            route("/api/access", self.set_access, "PATCH", _AccessChange),
            route("/api/folders", self.set_rule, "PATCH", _RuleChange),
            route("/api/undo", self.undo, "POST", _Undo),
        ]

    def overview(self, request: Request) -> Json:
        state, mode, approvals = self._session.ask("status"), None, 0
        with suppress(BrainError):
            mode = check_access(self._places, self._vault, self._session.grant).mode
        with suppress(BrainError):
            approvals = len(self.approvals(request)["approvals"])
        problems = len(state["problems"]) + len(_notices(state))
        counts = {"notes": state["notes"], "pending": state["pending"], "problems": problems, "approvals": approvals}
        return {"vault": self._vault.name, "mode": mode} | counts

    def status(self, request: Request) -> Json:
        state = self._session.ask("status")
        problems = {"problems": state["problems"][:_PROBLEMS], "problems_total": len(state["problems"])}
        return state | problems | {"notices": _notices(state)}

    def access(self, request: Request) -> Json:
        access, asked, notices = read_access(self._places), self._session.grant.mode, []
        entry = self._allowance()
        if access.entry(self._vault) is None:
            notices.append("This vault is not set up, so each client's own `--mode` holds. Choose one here for all.")
        elif asked and not asked.covers(entry.mode):
            notices.append(f"This server was started with `--mode {asked}`, so its own agents get no more than that.")
        folders = [folder["path"] for folder in self._session.ask("folders")["folders"]]
        return {
            "enabled": access.enabled,
            "mode": entry.mode if access.entry(self._vault) else None,
            "allowedContexts": entry.contexts,
            "contexts": [folder for folder in folders if folder and "/" not in folder],
            "notices": notices,
        }

    def set_access(self, given: _AccessChange) -> Json:
        entry, named = self._allowance(), given.model_fields_set
        allowance = Allowance(given.mode or entry.mode, given.contexts if "contexts" in named else entry.contexts)
        vault = self._vault if named - {"enabled"} else None
        change_access(self._places, enabled=given.enabled, vault=vault, allowance=allowance)
        return {"ok": True}

    def clients(self, request: Request) -> Json:
        has_password = self._logins.has_password()
        http = {"passwordSet": has_password, "tokenRequired": has_password or Tokens(self._places.config).required}
        return {
            "clients": list(map(asdict, instructions(self._vault))),
            "prompt": agent_prompt(self._vault),
            "http": http if self._mcp else None,
        }

    def folders(self, request: Request) -> Json:
        return self._session.ask("folders")

    def set_rule(self, given: _RuleChange) -> Json:
        change_rule(self._places, self._vault, given.folder, {given.flag: given.value})
        return {"ok": True}

    def activity(self, request: Request) -> Json:
        entries = read_log(self._places, _CALLS)
        return {"entries": [entry for entry in entries if entry.get("vault") in (None, str(self._vault))]}

    def changes(self, request: Request) -> Json:
        return self._session.ask("history", limit=_CHANGES)

    def change(self, request: Request) -> Json:
        return self._session.ask("change", id=request.query_params.get("id", ""))

    def undo(self, given: _Undo) -> Json:
        return self._session.ask("undo", id=given.id)

    def approvals(self, request: Request) -> Json:
        return self._session.ask("approvals")

    def _allowance(self) -> Allowance:
        return read_access(self._places).entry(self._vault) or Allowance()


def _notices(state: Json) -> list[str]:
    return list(filter(None, [state["index_error"], state["model_error"], *state["notices"]]))
