"""Which vault a call goes to, or how their answers are joined."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Self
from urllib.parse import quote

from brain.access import audit
from brain.access.grants import Allowance, Mode, ToolSet
from brain.base.envelope import failure, success, unwrap
from brain.base.errors import BrainError, Code, Json
from brain.base.quoting import one_line
from brain.base.seen import Draft, Seen
from brain.client.control import Control
from brain.client.session import Session
from brain.client.vaults import wholes
from brain.client.vaults.asking import Asking, at_once, check_there, of_vault
from brain.client.vaults.rows import LISTS, merged_rows
from indexer.notes.names import fold

MOST_VAULTS = 20
_NAME_ONE = ("path", "paths", "a", "id", "base", "daily", "approval_id", "operation_id")
"""With one of these arguments, a call is about something that one vault has."""
_NOT_ROWS = ("count_by", "order_by")
_MOST_PATHS = 100


def unique_names(folders: Iterable[Path]) -> list[str]:
    """Each folder's own name, with a number if an earlier one has it."""
    names: dict[str, str] = {}
    for folder in folders:
        stem = re.sub(r"[:,\\]+", "-", one_line(folder.name))[:40].strip() or "vault"
        name = next(name for n in count(1) if fold(name := f"{stem}-{n}" if n > 1 else stem) not in names)
        names[fold(name)] = name
    return list(names.values())


class Vaults:
    """Like a Session, over two or more. Every tool gains the argument `vault`."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        if len(sessions) > MOST_VAULTS:
            message = f"One server takes at most {MOST_VAULTS} vaults. Name those that you need with --vault."
            raise BrainError(Code.TOO_LARGE, message)
        self.sessions = dict(zip(unique_names(session.vault for session in sessions), sessions, strict=True))
        self.grant, self.places = sessions[0].grant, sessions[0].places
        self._listed: dict[str, Json] = {}

    def within(self, ceiling: Allowance) -> Vaults:
        return Vaults([session.within(ceiling) for session in self.sessions.values()])

    def remembering(self, seen: Seen) -> Vaults:
        return Vaults([session.remembering(seen) for session in self.sessions.values()])

    def _drafting(self) -> tuple[dict[str, Session], dict[str, Draft]]:
        """Sessions whose reads count only once their draft is kept: the caller does not get every vault's reply."""
        drafts = {name: Draft(session.seen) for name, session in self.sessions.items()}
        return {name: self.sessions[name].remembering(draft) for name, draft in drafts.items()}, drafts

    def tools(self) -> list[Json]:
        """Those that any vault offers. Raises BrainError if none answers."""
        replies = at_once(self.sessions, lambda name: success({"tools": self.sessions[name].tools()}))
        offers = [reply["data"]["tools"] for reply in replies.values() if reply["ok"]]
        if not offers:
            raise next(of_vault(name, reply["error"]) for name, reply in replies.items())
        listed: dict[str, Json] = {}
        for tool in (tool for offer in sorted(offers, key=len, reverse=True) for tool in offer):
            # The shorter description is that of a vault in which the tool is available.
            listed[tool["name"]] = min(listed.get(tool["name"], tool), tool, key=lambda t: len(t["description"]))
        self._listed = listed
        return list(map(self._with_vault, listed.values()))

    def _with_vault(self, tool: Json) -> Json:
        schema = tool["inputSchema"]
        more: Json = {"properties": schema["properties"] | {"vault": {"type": "string", "enum": list(self.sessions)}}}
        if not tool["annotations"]["readOnlyHint"]:
            more["required"] = [*schema.get("required", ()), "vault"]
        return tool | {"inputSchema": schema | more}

    def call(self, tool: str, arguments: object = None, *, caller: str = "") -> Json:
        return self.call_with_images(tool, arguments, caller=caller)[0]

    def call_with_images(
        self, tool: str, arguments: object = None, *, caller: str = "", control: Control | None = None
    ) -> tuple[Json, list[Json]]:
        given = {} if arguments is None else arguments
        if not isinstance(given, dict):
            return next(iter(self.sessions.values())).call_with_images(tool, given, caller=caller)
        sessions, drafts = self._drafting()
        asking = Asking(sessions, tool, {k: v for k, v in given.items() if v is not None}, caller, control)
        try:
            name, envelope = self._answer(asking)
        except BrainError as error:
            if not asking.images:  # No session has logged it.
                audit.record(self.places, tool, given, failure(error), client=one_line(caller[:60]) or "agent")
            return failure(error), []
        for answering in [name] if name else [row["vault"] for row in envelope["data"].get("vaults", ())]:
            drafts[answering].keep()
        if envelope["ok"] and self.grant.tools == ToolSet.RESEARCH:
            _name_in_ids(envelope["data"], name)
        return envelope, asking.images.get(name, [])

    def _answer(self, asking: Asking) -> tuple[str, Json]:
        """The envelope, and the vault's name if it is from one alone."""
        arguments = asking.arguments
        if named := self._named(arguments):
            check_there(self.sessions[named])
            envelope = asking.call(named, arguments)
            if "provenance" in envelope:
                envelope["provenance"]["vault"] = named
            return named, envelope
        if asking.tool not in self._listed:
            self.tools()
        if not (tool := self._listed.get(asking.tool)):
            # For the engine's own refusal. Should a mode have been widened just now, nothing is written.
            asking.sessions = {name: copy(session) for name, session in asking.sessions.items()}
            for session in asking.sessions.values():
                session.grant = replace(session.grant, mode=Mode.READ)
            return wholes.the_one(asking)
        if not tool["annotations"]["readOnlyHint"]:
            message = f"{asking.tool} changes something, so it needs `vault`. Give one of the candidates."
            raise BrainError(Code.INVALID_REQUEST, message, candidates=list(self.sessions))
        if any(map(arguments.get, _NAME_ONE)):
            return wholes.the_one(asking)
        return "", self._span(asking, tool["inputSchema"]["properties"])

    def _span(self, asking: Asking, fields: Json) -> Json:
        if asking.tool == "context_for_query":
            field = fields["budget_tokens"]
            return wholes.context(asking, min(_number(asking, field, "budget_tokens"), field["maximum"]))
        if asking.tool in LISTS and not any(map(asking.arguments.get, _NOT_ROWS)):
            return merged_rows(asking, _number(asking, fields["limit"], "limit", "k"), fields["limit"]["maximum"])
        if asking.tool == "current_datetime":
            replies = asking.ask(dict.fromkeys(self.sessions, asking.arguments))
            asking.check()
            return next(iter(replies.values()))
        return wholes.each(asking)

    def _named(self, arguments: Json) -> str:
        """The vault that the arguments name, if any. It is taken out of them."""
        known, typed = {fold(name): name for name in self.sessions}, str(arguments.pop("vault", "")).strip()
        if self.grant.tools == ToolSet.RESEARCH:
            prefix, colon, path = str(arguments.get("id", "")).partition(":")
            if colon and fold(prefix) in known and fold(typed) in ("", fold(prefix)):
                typed, arguments["id"] = prefix, path
        if typed and fold(typed) not in known:
            message = f"There is no vault {typed[:60]!r} here. Give one of the candidates."
            raise BrainError(Code.NOT_FOUND, message, candidates=list(self.sessions))
        return known.get(fold(typed), "")

    def resource(self, name: str, arguments: Json, *, caller: str = "") -> Json:
        """Raises BrainError."""
        given = dict(arguments)
        sessions, drafts = self._drafting()
        if named := self._named(given):
            sessions = {named: sessions[named]}
        replies = at_once(sessions, lambda vault: success(sessions[vault].resource(name, given, caller=caller)))
        found = {vault: reply["data"] for vault, reply in replies.items() if reply["ok"]}
        if not found:
            return unwrap(min(replies.values(), key=lambda reply: reply["error"]["code"] == Code.NOT_FOUND))
        if "path" in given:
            if len(found) > 1:
                message = "That fits more than one vault. Add ?vault=NAME to the address."
                raise BrainError(Code.AMBIGUOUS_TARGET, message, candidates=list(found))
            vault, note = found.popitem()
            drafts[vault].keep()
            return dict(note)
        if "query" in given:
            paths = list(dict.fromkeys(path for data in found.values() for path in data["paths"]))
            unlisted = sum(data["total"] - len(data["paths"]) for data in found.values())
            return {"paths": paths[:_MOST_PATHS], "total": len(paths) + unlisted}
        return {
            "vaults": [{"vault": vault} | found.get(vault, {"error": r.get("error")}) for vault, r in replies.items()]
        }

    def close(self) -> None:
        for session in self.sessions.values():
            session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def joined(sessions: Sequence[Session]) -> Session | Vaults:
    """With one vault, no schema and no reply changes."""
    return Vaults(sessions) if len(sessions) > 1 else sessions[0]


def sessions_of(served: Session | Vaults) -> dict[str, Session]:
    """By the names that agents know them by."""
    return served.sessions if isinstance(served, Vaults) else {served.vault.name: served}


def _number(asking: Asking, field: Json, *names: str) -> int:
    given = next((asking.arguments[name] for name in names if name in asking.arguments), field["default"])
    if not (found := re.fullmatch(r"\s*0*([1-9][0-9]{0,17})(?:\.0*)?\s*", str(given))):
        message = f"`{names[0]}` must be a whole number from 1. Correct the call to {asking.tool}."
        raise BrainError(Code.INVALID_REQUEST, message)
    return int(found[1])


def _name_in_ids(data: Json, vault: str) -> None:
    """ChatGPT hands back an id and nothing else, so the id holds the vault."""
    for row in data.get("results", [data]):
        name = row.get("vault", vault)
        row |= {"id": f"{name}:{row['id']}", "url": f"{row['url']}?vault={quote(name)}"}
