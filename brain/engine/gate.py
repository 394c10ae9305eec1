"""The one way to a handler: validate, authorise, run, bound."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from brain.access.grants import OWNER, Grant
from brain.base.envelope import REPLY_BYTES, failure, size_of, success
from brain.base.errors import BrainError, Code, Json, io_error
from brain.toolkit.registry import all_tools, owner_calls
from brain.toolkit.request import Call
from indexer.embedding.base import EmbeddingError
from indexer.notes.names import printable
from indexer.stores.errors import Damaged
from indexer.sync.notes import VaultAway

if TYPE_CHECKING:
    from brain.engine.core import Engine

log = logging.getLogger(__name__)

FIRST_SYNC_SECONDS = 3.0
"""How long a call waits for the notes to be read, before it answers from what there is."""
ARGUMENT_DEPTH = 40


def call_tool(engine: Engine, grant: Grant, caller: str, name: str, arguments: object, key: str = "") -> Json:
    """The envelope. Its `images`, if any, are for a front end to take out. `key` is the default idempotency key."""

    def answer() -> Json:
        _await_notes(engine, grant)
        call = Call.of(engine, grant, caller, name, _clean(arguments))
        page = call.page
        if key and not call.tool.read_only and not call.arguments.get("idempotency_key"):
            call.arguments["idempotency_key"] = key
        data = engine.ledger.guard(call, call.run)
        provenance = {"trust": "untrusted_evidence", "vault": printable(engine.root.name)}
        envelope = success(
            data, page=page.to_json(), coverage=call.coverage, provenance=provenance, warnings=call.warnings
        )
        if size_of(envelope) > REPLY_BYTES and call.tool.read_only:
            raise BrainError(
                Code.TOO_LARGE, "The answer is larger than 32 KB. Ask for less: a lower limit, or a scope."
            )
        return envelope | {"images": call.images} if call.images else envelope

    return _guarded(engine, answer, repeatable=name in all_tools() and all_tools()[name].read_only)


def read_resource(engine: Engine, grant: Grant, caller: str, name: str, arguments: Json) -> Json:
    def answer() -> Json:
        _await_notes(engine, grant)
        if not (tool := all_tools().get(name)) or not tool.resource:
            raise BrainError(Code.NOT_FOUND, "There is no such resource. Use vault://tree or vault://note/<path>.")
        return success(Call(engine, grant, caller, tool, _clean(arguments)).run())

    return _guarded(engine, answer, repeatable=True)


def list_tools(engine: Engine, grant: Grant) -> Json:
    def answer() -> Json:
        rights = engine.rules.offer(grant)
        tools = [tool for tool in all_tools().values() if tool.is_offered(rights) and not tool.resource]
        tools.sort(key=lambda tool: (not tool.name.startswith("search"), not tool.read_only, tool.name))
        guarded: tuple[str, ...] = ()
        with suppress(BrainError):  # each call will say what is wrong with the settings
            guarded = engine.settings().guarded_tools
        return success({"tools": [tool.guarded_listing if tool.name in guarded else tool.listing for tool in tools]})

    return _guarded(engine, answer)


def ask(engine: Engine, name: str, arguments: Json) -> Json:
    """One of the owner's calls."""

    def answer() -> Json:
        if name not in owner_calls():
            raise BrainError(Code.UNKNOWN_TOOL, f"The engine has no call {name!r}. Run `brain stop`, and try again.")
        call = Call(engine, OWNER, "owner", owner_calls()[name], _clean(arguments))
        return success(call.run(), warnings=call.warnings)

    return _guarded(engine, answer)


def _await_notes(engine: Engine, grant: Grant) -> None:
    engine.rules.offer(grant)
    # While the vault is away, so are its folder permissions.
    if engine.index.disk.root_is_new() and engine.index.synced.is_set():
        engine.index.sync()
    if engine.index.synced.wait(FIRST_SYNC_SECONDS):
        engine.rules.follow_ignore(engine.index)


def _guarded(engine: Engine, answer: Callable[[], Json], *, repeatable: bool = False) -> Json:
    rebuilds = engine.index.stores.rebuilds
    try:
        try:
            return answer()
        except Damaged as damage:
            engine.index.heal(damage, rebuilds)
            if not repeatable:
                raise BrainError(Code.IO_ERROR, "The index had to be rebuilt. Check the note, then retry.") from damage
            return answer()
    except BrainError as error:
        return failure(error)
    except VaultAway as away:
        return failure(BrainError(Code.IO_ERROR, f"No note can be reached, as {away.strerror}. {away.fix}"))
    except EmbeddingError as error:
        return failure(BrainError(Code.PROVIDER_UNAVAILABLE, str(error)))
    except OSError as error:
        return failure(io_error(error, "use the vault or its index"))
    except Exception:
        log.exception("A call failed")
        return failure(BrainError(Code.INTERNAL, "brain has a fault. Report it with engine.log from its data folder."))


def _clean(arguments: object) -> Json:
    if not isinstance(arguments, dict):
        raise BrainError(Code.INVALID_REQUEST, 'Arguments must be one JSON object, such as {"query": "tea"}.')
    cleaned: Json = _printable(arguments, 0)
    return cleaned


def _printable(value: Any, depth: int) -> Any:
    if depth > ARGUMENT_DEPTH:
        raise BrainError(Code.TOO_LARGE, f"The arguments nest deeper than {ARGUMENT_DEPTH} levels. Flatten them.")
    if isinstance(value, dict):
        return {printable(str(key)): _printable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_printable(item, depth + 1) for item in value]
    return printable(value) if isinstance(value, str) else value
