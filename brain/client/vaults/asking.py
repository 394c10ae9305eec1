"""Put one call to several vaults at once, and say in one envelope how that went."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from brain.base.cursors import next_page, state_in
from brain.base.envelope import REPLY_BYTES, failure, success
from brain.base.errors import RETRYABLE, BrainError, Code, Json
from brain.client.control import Control
from brain.client.session import Session

PATIENCE_SECONDS = 30
"""A vault that takes longer counts as away, so that it does not hold up the others."""
ROOM = REPLY_BYTES - 4000
"""`data` may take this many bytes. The rest is for the cursor, the coverage and the warnings."""
_REASON_CHARS = 800
_MOST_WARNINGS = 5


def at_once(sessions: Mapping[str, Session], work: Callable[[str], Json]) -> dict[str, Json]:
    """Do the work for all vaults at the same time, and return each one's envelope by its name."""

    def attempt(name: str) -> Json:
        try:
            check_there(sessions[name])
            return work(name)
        except BrainError as error:
            return failure(error)

    pool = ThreadPoolExecutor(len(sessions) or 1)
    futures = {name: pool.submit(attempt, name) for name in sessions}
    pool.shutdown(wait=False)
    done = wait(futures.values(), PATIENCE_SECONDS).done
    late = failure(BrainError(Code.TIMEOUT, f"No answer came in {PATIENCE_SECONDS} s. Try again."))
    return {name: future.result() if future in done else late for name, future in futures.items()}


def check_there(session: Session) -> None:
    """Raise if the vault's folder is missing, which spares starting an engine that can only fail."""
    if not os.path.isdir(session.vault):
        raise BrainError(Code.IO_ERROR, "Its folder is not there. The owner can mount its drive.")


class Asking:
    """One call of a tool. It keeps every vault's envelopes, from which the coverage and the warnings come."""

    def __init__(
        self, sessions: Mapping[str, Session], tool: str, arguments: Json, caller: str, control: Control | None
    ) -> None:
        self.sessions = sessions
        self.tool = tool
        self.arguments = arguments
        self._caller = caller
        self._control = control
        self.heard: dict[str, Json] = {}
        """The newest envelope of each vault."""
        self.images: dict[str, list[Json]] = {}

    def call(self, name: str, arguments: Json, tool: str = "", *, merging: bool = False) -> Json:
        envelope, self.images[name] = self.sessions[name].call_with_images(
            tool or self.tool, arguments, caller=self._caller, control=self._control, merging=merging
        )
        return envelope

    def ask(self, arguments: Mapping[str, Json], tool: str = "", *, merging: bool = False) -> dict[str, Json]:
        """Each named vault gets its own arguments. Returns the envelopes of those that answered."""
        sessions = {name: self.sessions[name] for name in arguments}
        replies = at_once(sessions, lambda name: self.call(name, arguments[name], tool, merging=merging))
        self.heard |= replies
        return {name: reply for name, reply in replies.items() if reply["ok"]}

    def without_cursor(self) -> Json:
        return {name: value for name, value in self.arguments.items() if name != "cursor"}

    def errors(self) -> dict[str, Json]:
        return {name: reply["error"] for name, reply in self.heard.items() if not reply["ok"]}

    def check(self) -> None:
        """Raise if no vault has answered, or if one cannot go on from its cursor."""
        errors = self.errors()
        for name, error in errors.items():
            if error["code"] in (Code.CURSOR_STALE, Code.CURSOR_INVALID):
                raise of_vault(name, error)
        if errors and len(errors) == len(self.heard):
            name = min(errors, key=lambda name: is_away(errors[name]))
            alike = all(error == errors[name] for error in errors.values()) and len(errors) == len(self.sessions)
            raise BrainError.from_json(errors[name]) if alike else of_vault(name, errors[name])

    def envelope(self, data: Json, page: Json | None, *, found: bool) -> Json:
        gaps = {name: error["message"] for name, error in self.errors().items() if error["code"] != Code.NOT_FOUND}
        reasons = [f"The vault {name} is left out. {message}" for name, message in gaps.items()]
        said: dict[str, list[str]] = {}
        for name, reply in self.heard.items():
            if reply.get("coverage", {}).get("state") == "partial":
                reasons.append(f"In {name}: {reply['coverage']['reason']}")
            for warning in reply.get("warnings", ()):
                said.setdefault(warning, []).append(name)
        warnings = [
            text if len(by) == len(self.sessions) else f"In {', '.join(by)}: {text}" for text, by in said.items()
        ]
        coverage: Json = {"state": "complete" if found else "no_results"}
        if reasons:
            each_chars = _REASON_CHARS // len(reasons)
            coverage = {"state": "partial", "reason": " ".join(reason[:each_chars] for reason in reasons)}
        if gaps:  # A vault that is left out may hold the words.
            data = {key: value for key, value in data.items() if key != "absent"}
        answering = [name for name in self.sessions if name not in gaps]
        provenance = {"trust": "untrusted_evidence", "vault": ", ".join(answering)}
        return success(data, page=page, coverage=coverage, provenance=provenance, warnings=warnings[:_MOST_WARNINGS])

    def resume(self) -> Any:
        """Return what `pause` put into the call's cursor, or None on a first page."""
        return state_in(str(cursor), self._question()) if (cursor := self.arguments.get("cursor")) else None

    def pause(self, state: object, *, more: bool) -> Json:
        return next_page(self._question(), state) if more else {"has_more": False}

    def _question(self) -> object:
        asked = {name: value for name, value in self.arguments.items() if name not in ("cursor", "limit", "k")}
        return [self.tool, asked, list(self.sessions)]


def is_away(error: Json) -> bool:
    """Whether the vault could not say, as against having said no."""
    return error["code"] in (*RETRYABLE, Code.IO_ERROR, Code.INTERNAL)


def of_vault(name: str, error: Json) -> BrainError:
    named = {
        "message": f"In the vault {name}: {error['message']}",
        "details": error.get("details", {}) | {"vault": name},
    }
    return BrainError.from_json(error | named)


def next_cursor(reply: Json) -> str | None:
    cursor: str | None = reply.get("page", {}).get("next_cursor")
    return cursor


def found_any(replies: Mapping[str, Json]) -> bool:
    return any(reply.get("coverage", {}).get("state") != "no_results" for reply in replies.values())


def combined(parts: Sequence[Mapping[str, Any]]) -> Json:
    """Join what replies say beside their rows. Counts add up, and a word is absent only if every vault lacks it."""
    facts: Json = {}
    for key in dict.fromkeys(key for part in parts for key in part):
        values = [part[key] for part in parts if key in part]
        if key == "absent":
            absent = [word for word in values[0] if all(word in part.get(key, ()) for part in parts)]
            if absent:
                facts[key] = absent
        elif type(values[0]) is int:
            facts[key] = sum(values)
        elif not isinstance(values[0], list):
            facts[key] = values[0]
    return facts
