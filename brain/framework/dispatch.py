"""Run a request's handler at most once for its idempotency key, and only with the approval that it needs."""

from __future__ import annotations

from contextlib import nullcontext, suppress

from brain.access.paths import denied
from brain.base.errors import BrainError, Code, Json
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.reader import Reader
from brain.framework.request import Request
from brain.framework.safeguards import Safeguards
from brain.framework.services import Services
from brain.history import approvals, changes
from brain.history.disk import WriteConflict
from brain.history.keys import Key

_ATTEMPTS = 4


def run(services: Services, request: Request) -> Json:
    """Run the handler and page its reply. This applies no safeguard, as the owner's calls need none."""
    services.follow_choices()
    kind = request.tool.receiver
    receiver = Reader(services, request, answers=True) if kind is Reader else kind(services, request)
    with receiver:
        reply = request.tool.run(receiver, request.arguments, request.now)
        request.page.fill(reply)
        return reply


def run_guarded(services: Services, request: Request) -> Json:
    """Run a tool, or give its earlier reply if its idempotency key has been used."""
    safeguards = Safeguards(services, request)
    edits = request.tool.receiver is Editor
    if closed := sorted(set(request.tool.stands_for) & set(safeguards.guarded_tools)):
        raise BrainError(Code.PERMISSION_DENIED, f"{closed[0]} needs the owner's approval. Call that tool instead.")
    if safeguards.key and safeguards.key.automatic and not edits:
        safeguards.key = None  # Such tools can be repeated, and must work while the history does not.
    key = safeguards.key
    with services.history.key_lock(key.text, request.report_progress) if key else nullcontext():
        if key and (earlier := _replay(services, request, key)) is not None:
            return earlier
        return _run_editor(services, request) if edits else _run_other(services, request, safeguards)


def _replay(services: Services, request: Request, key: Key) -> Json | None:
    store = services.history.store
    with store.transaction() as db:
        unsettled = changes.pending(db)
    if unsettled:
        # An interrupted change has stored its key, and may yet be dropped. Opening an Editor settles it.
        with Editor(services, request):
            pass
    with store.transaction() as db:
        earlier = key.recall(db)
    if earlier is None:
        return None
    reply, paths = earlier
    if not all(map(services.rights(request.grant).can_read, paths)):
        raise denied()
    request.hashes.gains += reply.pop("gains", [])
    if not key.automatic:
        request.warn("This idempotency_key was used before, so this is the earlier reply and nothing was done again.")
    return reply


def _run_editor(services: Services, request: Request) -> Json:
    """Plan again on top of a save that came in between. A base_revision then gives its conflict."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(WriteConflict):
            return run(services, request)
    return run(services, request)


def _run_other(services: Services, request: Request, safeguards: Safeguards) -> Json:
    """Run a tool that has no Editor, which would settle the safeguards along with its change."""
    if not safeguards.guarded and not safeguards.key:
        return run(services, request)
    store = services.history.store
    files = named_files(services, request)
    use_id = changes.new_id()
    safeguards.authorise(files)
    with store.transaction(write=True) as db:
        safeguards.spend(db, use_id)
    try:
        reply = run(services, request)
    except BrainError:
        with suppress(BrainError), store.transaction(write=True) as db:
            approvals.refund(db, use_id)
        raise
    with suppress(BrainError), store.transaction(write=True) as db:
        safeguards.remember(db, reply, [file["path"] for file in files])
    return reply


def named_files(services: Services, request: Request) -> list[Json]:
    """Describe the files that the arguments name, as an approval holds them."""
    files = []
    with Reader(services, request) as vault:
        for reference in request.references:
            with suppress(BrainError):
                entry = vault.find(reference)
                version = entry.revision or f"{entry.stamp.size}-{entry.stamp.mtime_ns}"
                files.append({"action": "read", "path": entry.path, "revision": version})
    return files
