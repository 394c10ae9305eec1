"""The console's controls: access, tokens and the state of the index."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import asdict, replace

from pydantic import Field
from starlette.requests import Request
from starlette.routing import Route

from brain.access.grants import Allowance, Mode, change_access, check_access, read_access
from brain.access.tokens import Token, Tokens, present_allowance
from brain.base.errors import BrainError, Code, Json
from brain.base.replies import calls
from brain.base.replies.owner import ConsoleNotice, ConsoleStatus
from brain.client.session import Session
from brain.setup.clients import agent_prompt, instructions
from brain.setup.launch import launch
from brain.web.hosts import Mcp
from brain.web.replies import Body, route

_MOST_PROBLEMS = 500
_DAY = 24 * 3600


class _AccessChange(Body):
    """A change to the vault's access. A field that is left out stays as it is."""

    enabled: bool | None = None
    mode: Mode | None = None
    contexts: tuple[str, ...] | None = Field(None, alias="allowedContexts")
    documents: bool | None = None


class _NewToken(Body):
    name: str
    mode: Mode
    days: int | None = Field(ge=1, le=36_500)


class _Revocation(Body):
    name: str


class Controls:
    """The handlers of the routes for access, tokens and status."""

    def __init__(self, served: Session, mcp: Mcp) -> None:
        self._session = served
        self._mcp = mcp
        self._places = served.places
        self._vault = served.vault
        self._tokens = Tokens(self._places.config)

    def routes(self) -> list[Route]:
        shown = (self.overview, self.status, self.access, self.clients, self.tokens)
        return [
            *(route(f"/api/{handler.__name__}", handler) for handler in shown),
            route("/api/access", self.set_access, "PATCH", _AccessChange),
            route("/api/tokens", self.create_token, "POST", _NewToken),
            route("/api/tokens", self.revoke_token, "DELETE", _Revocation),
        ]

    def overview(self, request: Request) -> Json:
        found = self._session.ask(calls.CONSOLE_STATUS)
        state = found["status"]
        approvals = 0
        with suppress(BrainError):
            approvals = len(self._session.ask(calls.APPROVALS)["approvals"])
        return {
            "vault": self._vault.name,
            **self._what_agents_get(),
            "locked_out": bool(found["rules_problem"]),
            "notes": state["notes"],
            "pending": state["pending"],
            "problems": len(state["problems"]) + len(_notices(found)),
            "approvals": approvals,
        }

    def _what_agents_get(self) -> Json:
        """Return the mode, or None while access is off, and the chosen contexts that are there."""
        try:
            allowed = check_access(self._places, self._vault, self._session.grant)
        except BrainError:
            return {"mode": None, "contexts": None}
        missing = allowed.missing_contexts(self._vault)
        present = allowed.contexts and [name for name in allowed.contexts if name not in missing]
        return {"mode": allowed.mode, "contexts": present}

    def status(self, request: Request) -> Json:
        found = self._session.ask(calls.CONSOLE_STATUS)
        state = found["status"]
        problems = {"problems": state["problems"][:_MOST_PROBLEMS], "problems_total": len(state["problems"])}
        # `brain` need not be on the PATH, nor find its files without this server's variables.
        program = launch(self._vault).command()
        notices = [{**each, "text": each["text"].replace("`brain ", f"`{program} ")} for each in _notices(found)]
        return state | problems | {"notices": notices}

    def access(self, request: Request) -> Json:
        access = read_access(self._places)
        asked = self._session.grant.mode
        notices = []
        entry = self._allowance()
        if access.missing and not access.is_on(self._vault):
            notices.append(f"Access is off, as {self._places.access_file} is missing. Put it back, or turn access on.")
        if access.entry(self._vault) is None:
            notices.append("This vault is not set up, so each client's own `--mode` holds. Choose one here for all.")
        elif asked and not asked.covers(entry.mode):
            notices.append(f"This server was started with `--mode {asked}`, so its own agents get no more than that.")
        listing = self._session.ask(calls.FOLDERS)
        if listing["problem"]:
            notices.append(f"Agents can read nothing, as {listing['problem']}")
        folders = [folder["path"] for folder in listing["folders"]]
        return {
            "enabled": access.is_on(self._vault),
            "mode": entry.mode if access.entry(self._vault) else None,
            "allowedContexts": entry.contexts,
            "missingContexts": entry.missing_contexts(self._vault),
            "documents": bool(entry.documents),
            "contexts": [folder for folder in folders if folder and "/" not in folder],
            "notices": notices,
        }

    def set_access(self, given: _AccessChange) -> Json:
        entry = self._allowance()
        named = given.model_fields_set
        contexts = given.contexts if "contexts" in named else entry.contexts
        documents = entry.documents if given.documents is None else given.documents
        allowance = Allowance(given.mode or entry.mode, contexts, documents)
        vault = self._vault if named - {"enabled"} else None
        if given.enabled:
            # The console shows one vault, so it opens no other.
            change_access(self._places, turn_on=self._vault, vault=vault, allowance=allowance)
        else:
            change_access(self._places, enabled=given.enabled, vault=vault, allowance=allowance)
        return {"ok": True}

    def clients(self, request: Request) -> Json:
        return {"clients": list(map(asdict, instructions(self._vault))), "prompt": agent_prompt(self._vault)}

    def tokens(self, request: Request) -> Json:
        most = Mode.READ
        # Tokens can be listed and revoked while the access file is damaged.
        with suppress(BrainError):
            most = self._for_new_token().mode
        modes = [mode for mode in Mode if most.covers(mode)]
        missing = {
            each.name: each.ceiling.missing_contexts(self._vault) for each in self._tokens.for_vault(self._vault)
        }
        tokens = [{**token, "missing_contexts": missing.get(token["name"], [])} for token in self._tokens.summaries()]
        return {"tokens": tokens, "modes": modes, "mcp": self._mcp, "vault": str(self._vault)}

    def create_token(self, given: _NewToken) -> Json:
        allowed = self._for_new_token()
        if not allowed.mode.covers(given.mode):
            message = (
                f"This server's agents may only {allowed.mode}. "
                f"Allow {given.mode} under Access first, and start the server with no narrower --mode."
            )
            raise BrainError(Code.CONFLICT, message)
        expires = time.time() + given.days * _DAY if given.days else None
        wanted = Token(given.name.strip(), given.mode, allowed.contexts, str(self._vault), expires)
        return {"token": self._tokens.create(replace(wanted, documents=bool(allowed.documents)))}

    def _for_new_token(self) -> Allowance:
        return present_allowance(read_access(self._places), self._vault, self._session.grant)

    def revoke_token(self, given: _Revocation) -> Json:
        return {"revoked": self._tokens.revoke(given.name).name}

    def _allowance(self) -> Allowance:
        return read_access(self._places).entry(self._vault) or Allowance()


def _notices(found: ConsoleStatus) -> list[ConsoleNotice]:
    errors = filter(None, [found["status"]["index_error"], found["status"]["model_error"]])
    return [*(ConsoleNotice(text=error, page=None) for error in errors), *found["notices"]]
