"""Which vault a call goes to, or how their answers are joined."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Self, cast
from urllib.parse import quote

from brain.access import audit
from brain.access.grants import Allowance, Mode, ToolSet
from brain.base.envelope import failure, success, unwrap
from brain.base.errors import BrainError, Code, Json
from brain.base.quoting import one_line
from brain.base.replies.calls import COMPLETE_PATH
from brain.base.replies.merging import Offer, Spanning
from brain.base.seen import Draft, Seen
from brain.client.control import Control
from brain.client.session import Session
from brain.client.vaults import wholes
from brain.client.vaults.asking import Asking, at_once, check_there, of_vault
from brain.client.vaults.context import joined_context
from brain.client.vaults.rows import merged_rows
from indexer.notes.names import fold

MOST_VAULTS = 20
_MOST_PATHS = 100


def unique_names(folders: Iterable[Path]) -> list[str]:
    """Give each folder its own name, with a number if an earlier one has it."""
    names: dict[str, str] = {}
    for folder in folders:
        stem = re.sub(r"[:,\\]+", "-", one_line(folder.name))[:40].strip() or "vault"
        candidates = chain([stem], (f"{stem}-{number}" for number in count(2)))
        name = next(candidate for candidate in candidates if fold(candidate) not in names)
        names[fold(name)] = name
    return list(names.values())


class Vaults:
    """It serves two or more vaults as a Session serves one. Every tool gains the argument `vault`."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        if len(sessions) > MOST_VAULTS:
            message = f"One server takes at most {MOST_VAULTS} vaults. Name those that you need with --vault."
            raise BrainError(Code.TOO_LARGE, message)
        self.sessions = dict(zip(unique_names(session.vault for session in sessions), sessions, strict=True))
        self.grant = sessions[0].grant
        self.places = sessions[0].places
        self._offer: Offer = {"tools": [], "spanning": {}}

    def within(self, ceiling: Allowance) -> Vaults:
        return Vaults([session.within(ceiling) for session in self.sessions.values()])

    def remembering(self, seen: Seen) -> Vaults:
        return Vaults([session.remembering(seen) for session in self.sessions.values()])

    def _drafting(self) -> tuple[dict[str, Session], dict[str, Draft]]:
        """Return sessions whose reads count only once their draft is kept, as not every reply reaches the caller."""
        drafts = {name: Draft(session.seen) for name, session in self.sessions.items()}
        return {name: self.sessions[name].remembering(draft) for name, draft in drafts.items()}, drafts

    def tools(self) -> list[Json]:
        """List the tools that any vault offers. Raises BrainError if none answers."""
        replies = at_once(self.sessions, lambda name: success(dict(self.sessions[name].offer())))
        offers = [cast(Offer, reply["data"]) for reply in replies.values() if reply["ok"]]
        if not offers:
            raise next(of_vault(name, reply["error"]) for name, reply in replies.items())
        listed: dict[str, Json] = {}
        offers.sort(key=lambda offer: -len(offer["tools"]))
        for tool in (tool for offer in offers for tool in offer["tools"]):
            listed.setdefault(tool["name"], tool)
        spanning = {name: spans for offer in offers for name, spans in offer["spanning"].items()}
        self._offer = {"tools": list(listed.values()), "spanning": spanning}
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
        """Return the vault's name if the answer is from one alone, and the envelope."""
        arguments = asking.arguments
        if named := self._named(arguments):
            check_there(self.sessions[named])
            envelope = asking.call(named, arguments)
            if "provenance" in envelope:
                envelope["provenance"]["vault"] = named
            return named, envelope
        if asking.tool not in self._offer["spanning"]:
            self.tools()
        offer = self._offer
        tool = next((tool for tool in offer["tools"] if tool["name"] == asking.tool), None)
        if tool is None:
            # The engines word the refusal. Should a mode have been widened just now, nothing is written.
            asking.sessions = {name: copy(session) for name, session in asking.sessions.items()}
            for session in asking.sessions.values():
                session.grant = replace(session.grant, mode=Mode.READ)
            return wholes.the_one(asking)
        if not tool["annotations"]["readOnlyHint"]:
            message = f"{asking.tool} changes something, so it needs `vault`. Give one of the candidates."
            raise BrainError(Code.INVALID_REQUEST, message, candidates=list(self.sessions))
        spanning = offer["spanning"][asking.tool]
        if any(map(arguments.get, spanning["names_one"])):
            return wholes.the_one(asking)
        return "", self._span(asking, spanning, tool["inputSchema"]["properties"])

    def _span(self, asking: Asking, spanning: Spanning, fields: Json) -> Json:
        """Answer from all vaults, as the tool declares. `fields` are the schemas of its arguments."""
        joining = spanning["joining"]
        if joining == "side by side" or any(map(asking.arguments.get, spanning["side_by_side_with"])):
            return wholes.each(asking)
        if joining == "context":
            field = fields["budget_tokens"]
            if asking.arguments.get("budget_tokens") is None:
                return joined_context(asking, None)
            return joined_context(asking, min(_number(asking, field, "budget_tokens"), field["maximum"]))
        if joining == "rows":
            return merged_rows(asking, _number(asking, fields["limit"], "limit", "k"), fields["limit"]["maximum"])
        replies = asking.ask(dict.fromkeys(self.sessions, asking.arguments))
        asking.check()
        return next(iter(replies.values()))

    def _named(self, arguments: Json) -> str:
        """Return the vault that the arguments name, if any, and take it out of them."""
        known = {fold(name): name for name in self.sessions}
        typed = str(arguments.pop("vault", "")).strip()
        if self.grant.tools == ToolSet.RESEARCH:
            prefix, colon, path = str(arguments.get("id", "")).partition(":")
            if colon and fold(prefix) in known and fold(typed) in ("", fold(prefix)):
                typed = prefix
                arguments["id"] = path
        if typed and fold(typed) not in known:
            message = f"There is no vault {typed[:60]!r} here. Give one of the candidates."
            raise BrainError(Code.NOT_FOUND, message, candidates=list(self.sessions))
        return known.get(fold(typed), "")

    def resource(self, name: str, arguments: Json, *, caller: str = "") -> Json:
        """Return a resource's data. Raises BrainError."""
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
            completions = [COMPLETE_PATH.data(replies[vault]) for vault in found]
            paths = list(dict.fromkeys(path for data in completions for path in data["paths"]))
            unlisted = sum(data["total"] - len(data["paths"]) for data in completions)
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
    """Return the sessions by the names that agents know their vaults by."""
    return served.sessions if isinstance(served, Vaults) else {served.vault.name: served}


def _number(asking: Asking, field: Json, *names: str) -> int:
    given = next((asking.arguments[name] for name in names if name in asking.arguments), field.get("default"))
    if not (found := re.fullmatch(r"\s*0*([1-9][0-9]{0,17})(?:\.0*)?\s*", str(given))):
        message = f"`{names[0]}` must be a whole number from 1. Correct the call to {asking.tool}."
        raise BrainError(Code.INVALID_REQUEST, message)
    return int(found[1])


def _name_in_ids(data: Json, vault: str) -> None:
    """ChatGPT hands back an id and nothing else, so the id holds the vault."""
    for row in data.get("results", [data]):
        name = row.get("vault", vault)
        row |= {"id": f"{name}:{row['id']}", "url": f"{row['url']}?vault={quote(name)}"}
