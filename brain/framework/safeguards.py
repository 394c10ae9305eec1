"""What a request carries besides its question: an idempotency key, and an approval."""

from __future__ import annotations

from sqlite3 import Connection

from brain.base.errors import BrainError, Code, Json
from brain.framework.request import Request
from brain.framework.services import Services
from brain.history import approvals
from brain.history.approvals import Approval, Payload
from brain.history.keys import Key, fingerprint


class Safeguards:
    def __init__(self, services: Services, request: Request, *, asking: bool = False) -> None:
        """With `asking`, the request only asks for its approval, and can never get past `authorise`."""
        self._request = request
        self._services = services
        self._store = services.history.store
        self._command = services.rules.command
        self._asked = request.tool.asked(request.arguments)
        key = self._asked.pop("idempotency_key", "")
        approval_id = self._asked.pop("approval_id", "")
        self._approval_id = "" if asking else approval_id
        self._payload: Payload | None = None
        self.guarded_tools = services.settings().guarded_tools
        # One of the owner's calls may have a tool's name.
        self.is_tool = services.tools.get(request.tool.name) is request.tool
        self.guarded = self.is_tool and request.tool.name in self.guarded_tools
        self._asking = asking
        self._reason = ""
        # A misspelt name must not leave the tool that it meant unguarded.
        if not request.tool.read_only and (unknown := sorted({*self.guarded_tools} - services.tools.keys())):
            message = (
                f"guarded_tools in config.toml names {unknown[0]!r}, which is no tool. Ask the owner to correct it."
            )
            raise BrainError(Code.PERMISSION_DENIED, message)
        only_asks = asking or self._asked.get("dry_run")
        self.key = Key(key, fingerprint(request.tool.name, self._asked)) if key and not only_asks else None

    def guard_as(self, tool: str, reason: str) -> None:
        """Ask for an approval if that tool needs one, as the request would do its work."""
        if not self.guarded and tool in self.guarded_tools:
            self.guarded = True
            self._reason = reason

    def guard_like(self, step: Safeguards) -> None:
        """Ask for an approval, as a step of this batch would need one alone."""
        if not self.guarded:
            self.guarded = True
            self._reason = step._reason or f"A step calls {step._request.tool.name}."

    def authorise(self, files: list[Json]) -> None:
        """Return only if the request needs no approval, or has one for these files as they are."""
        if not self.guarded:
            if self._asking:
                message = f"That call of {self._request.tool.name} needs no approval. Make it directly."
                raise BrainError(Code.INVALID_REQUEST, message, guarded=list(self.guarded_tools))
            return
        self._payload = Payload(self._request.tool.name, self._asked, files)
        with self._store.transaction(write=not self._approval_id) as db:
            if self._approval_id:
                approvals.check(db, self._approval_id, self._payload, self._command)
                return
            ceiling = self._request.grant.ceiling
            token = ceiling.token_id if ceiling else None
            approval = approvals.request(db, self._payload, self._request.caller, token, self._why_lapsed)
        raise approvals.Required(approval, self._command, self._reason)

    def _why_lapsed(self, approval: Approval) -> str:
        return approval.why_lapsed(self._services.root, self._services.rules.tokens.is_valid)

    def spend(self, db: Connection, change_id: str) -> None:
        if self._payload:
            approvals.spend(db, approvals.check(db, self._approval_id, self._payload, self._command), change_id)

    def remember(self, db: Connection, reply: Json, paths: list[str], change_id: str | None = None) -> None:
        """`paths` are all that the reply tells of."""
        if self.key:
            self.key.remember(db, reply, paths, change_id)
