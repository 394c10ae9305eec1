"""The one way to a handler: validate, authorise, run, page."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from datetime import tzinfo
from typing import Any

from brain.access.grants import OWNER, Grant
from brain.base.envelope import REPLY_BYTES, failure, size_of, success
from brain.base.errors import BrainError, Code, Json
from brain.base.seen import CallHashes
from brain.framework import dispatch
from brain.framework.failures import as_error
from brain.framework.request import Request
from brain.framework.services import Services
from indexer.base.errors import Damaged
from indexer.notes.names import printable
from indexer.view.model import PendingQuery

FIRST_SYNC_SECONDS = 3.0
"""How long a call waits for the notes to be read, before it answers from what there is."""
ARGUMENT_DEPTH = 40
_EARLY_QUERY_CHARS = 500
"""A longer query gains little from an early start, and would keep a core busy long after a refusal."""


def call_tool(
    services: Services,
    grant: Grant,
    caller: str,
    name: str,
    arguments: object,
    *,
    key: str = "",
    zone: tzinfo | None = None,
    report_progress: Callable[[str], None] = lambda progress: None,
    hashes: CallHashes | None = None,
    merging: bool = False,
) -> Json:
    """Return the envelope. `key` is the default idempotency key.

    A front end takes out its `images`, and the `orders` of its lists, which it gets if it is `merging` vaults.
    """

    def answer(pending_query: PendingQuery | None) -> Json:
        arrived = services.index.moment()
        _await_notes(services, grant)
        cleaned = _clean(arguments)
        request = services.admit(grant, caller, services.tool(grant, name), cleaned, zone)
        request.arrived = arrived
        request.pending_query = pending_query
        request.report_progress = report_progress
        request.merging = merging
        page = request.page  # A cursor that is not valid is refused before any work.
        request.hashes = hashes or request.hashes
        report_progress("")  # The call may have been cancelled during the wait for the notes.
        if key and not request.tool.read_only and not request.arguments.get("idempotency_key"):
            request.arguments["idempotency_key"] = key
        data = dispatch.run_guarded(services, request)
        provenance = {"trust": "untrusted_evidence", "vault": printable(services.root.name)}
        coverage = _coverage(request, data)
        envelope = success(
            data, page=page.to_json(), coverage=coverage, provenance=provenance, warnings=request.warnings
        )
        if size_of(envelope) > REPLY_BYTES and request.tool.read_only:
            message = "The answer is larger than 32 KB. Ask for less: a lower limit, or a scope."
            raise BrainError(Code.TOO_LARGE, message)
        if request.images:
            envelope["images"] = request.images
        if merging:
            envelope["orders"] = page.orders
        return envelope

    def answer_with_early_query() -> Json:
        pending_query = _begin_query(services, grant, name, arguments)
        try:
            return answer(pending_query)
        finally:
            if pending_query:
                pending_query.vector.cancel()  # Refused calls must not queue up ahead of others.

    only_reads = name in services.tools and services.tools[name].read_only
    return _enveloped(services, answer_with_early_query, repeatable=only_reads)


def _begin_query(services: Services, grant: Grant, name: str, arguments: object) -> PendingQuery | None:
    """Start to embed the call's query, which takes longer than all that the gate does.

    The folder rules and the arguments are not checked yet, so only a model on this machine gets the text.
    """
    tool = services.tools.get(name)
    model = services.index.views.model
    if not (tool and tool.embeds and model and model.is_local and isinstance(arguments, dict)):
        return None
    query = arguments.get("query")
    if not (isinstance(query, str) and len(query) <= _EARLY_QUERY_CHARS and query.strip() and query.isprintable()):
        return None
    if not (tool.embeds(arguments) and tool.is_offered(services.rules.offer(grant))):
        return None
    return model.begin_query(query)


def _coverage(request: Request, data: Json) -> Json:
    """Only a complete answer can say that there is nothing."""
    finds = request.tool.finds
    found = any(data.get(name) or request.page.has_rows(name) for name in finds)
    if finds and not found and request.coverage.get("state") == "complete":
        return {"state": "no_results"}
    return request.coverage


def read_resource(
    services: Services,
    grant: Grant,
    caller: str,
    name: str,
    arguments: Json,
    hashes: CallHashes | None = None,
    zone: tzinfo | None = None,
) -> Json:
    def answer() -> Json:
        _await_notes(services, grant)
        if not (tool := services.tools.get(name)) or not tool.resource:
            raise BrainError(Code.NOT_FOUND, "There is no such resource. Use vault://tree or vault://note/<path>.")
        request = services.admit(grant, caller, tool, _clean(arguments), zone)
        request.hashes = hashes or request.hashes
        return success(dispatch.run_guarded(services, request))

    return _enveloped(services, answer, repeatable=True)


def list_tools(services: Services, grant: Grant) -> Json:
    """Return the `tools` for `tools/list`, and beside them how each spans several vaults."""

    def answer() -> Json:
        failing = _sure_to_fail(services, grant)
        tools = [tool for tool in services.offered(grant) if tool.name not in failing]
        tools.sort(key=lambda tool: (not tool.name.startswith("search"), not tool.read_only, tool.name))
        guarded: tuple[str, ...] = ()
        with suppress(BrainError):  # each call will say what is wrong with the settings
            guarded = services.settings().guarded_tools
        listings = [tool.guarded_listing if tool.name in guarded else tool.listing for tool in tools]
        return success({"tools": listings, "spanning": {tool.name: tool.spanning for tool in tools}})

    return _enveloped(services, answer)


def _sure_to_fail(services: Services, grant: Grant) -> set[str]:
    """Name the tools that are not worth listing. A call of one still says why it fails."""
    names = set()
    if services.models.stays_none():
        names = {name for name, tool in services.tools.items() if tool.needs_model}
    if services.rules.offer(grant).contexts is not None:
        names.add("create_context")
    return names


def ask(services: Services, name: str, arguments: Json, grant: Grant = OWNER) -> Json:
    """Run one of the owner's calls. With an agent's `grant`, it sees only what that agent may read."""

    def answer() -> Json:
        if name not in services.owner_calls:
            raise BrainError(Code.UNKNOWN_TOOL, f"The engine has no call {name!r}. Run `brain stop`, and try again.")
        arrived = services.index.moment()
        request = services.admit(OWNER, "owner", services.owner_calls[name], _clean(arguments))
        request.grant = grant
        request.arrived = arrived
        data = dispatch.run(services, request)
        if reason := request.coverage.get("reason"):
            request.warn(reason)
        if request.warnings:
            return success(data | {"warnings": request.warnings})
        return success(data)

    return _enveloped(services, answer)


def _await_notes(services: Services, grant: Grant) -> None:
    """Wait a moment for the first sync, and sync again if the vault has come back or .brainignore has changed."""
    index = services.index
    services.rules.offer(grant)  # It raises if the grant gets nothing, and such a caller need not wait.
    # While the vault is away, so are its folder permissions.
    is_new = index.disk.check()
    # A view hides at once what .brainignore has just hidden, but what it has just let in needs a sync.
    ignore = index.disk.read_ignore()
    if not index.synced.wait(FIRST_SYNC_SECONDS):
        return
    if (is_new and index.disk.check()) or ignore is not index.disk.applied:
        index.sync()


def _enveloped(services: Services, answer: Callable[[], Json], *, repeatable: bool = False) -> Json:
    """Return the answer, or a failure's envelope. A `repeatable` answer is tried again once the index is mended."""
    rebuilds = services.index.views.rebuilds
    try:
        try:
            return answer()
        except Damaged as damage:
            services.index.heal(damage, rebuilds)
            if not repeatable:
                raise BrainError(Code.IO_ERROR, "The index had to be checked. Check the note, then retry.") from damage
            return answer()
    except Exception as error:
        return failure(as_error(error))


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
