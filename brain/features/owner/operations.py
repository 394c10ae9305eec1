"""The owner's long work."""

import time

from brain.base.errors import BrainError, Code, Json
from brain.features.admin import maintenance
from brain.features.attachments import enrichment
from brain.framework.arguments import Names
from brain.framework.receivers.tracker import MOST_WAIT, REINDEX, Tracker
from brain.framework.registry import owner_call
from brain.operations import State

_LOOK_SECONDS = 0.2


@owner_call
def follow_operation(tracker: Tracker, operation_id: str, wait: float = 0) -> Json:
    return tracker.follow(operation_id, wait)


@owner_call
def enrich_vault(tracker: Tracker, places: Names = (), again: bool = False) -> Json:
    return enrichment.enrich_all(tracker, places, again=again)


@owner_call
def forget_enrichments(tracker: Tracker, places: Names) -> Json:
    return {"forgotten": enrichment.forget(tracker, places)}


@owner_call
def reindex(owner: Tracker, full: bool = False, first_stage: bool = False) -> Json:
    """Start the operation and wait for it, or with `first_stage` only until every note has some vector.

    The counts are since the last reindex or the engine's start.
    """
    services, asked = owner.services, time.time()
    operations = services.operations
    for other in operations.all() if full else ():
        if other.kind == REINDEX and other.open and not other.subject["full"]:
            operations.cancel(other.id)  # Its vectors are about to be thrown away.
    while True:
        operation = maintenance.reindex(owner, full=full)
        while operation.open:
            operation = operations.get(operation.id, _LOOK_SECONDS if first_stage else MOST_WAIT)
            with owner.vault() as vault:
                if first_stage and operation.open and vault.status.first_stage_done:
                    return _report(owner)
        if operation.state is State.FAILED:
            raise BrainError.from_json(operation.error)
        # One that was under way already may have looked at the disk before the last save.
        if operation.state is State.COMPLETED and (full or operation.started >= asked):
            break
        if operation.state is State.CANCELLED:
            raise BrainError(Code.CONFLICT, "This was cancelled elsewhere. Run it again to go on.")
        asked = 0
    return _report(owner)


def _report(owner: Tracker) -> Json:
    services = owner.services
    counts = services.index.counts - services.reported
    services.reported.update(counts)
    with owner.vault() as vault:
        return {
            "notes": len(vault.view.notes),
            **{name: counts[name] for name in ("added", "changed", "removed")},
            "chunks_embedded": counts["embedded"],
            "openings_embedded": counts["openings"],
            "vectors_pulled": counts["pulled"],
            "vectors_pushed": counts["pushed"],
            "sharing_error": vault.status.model.sharing_error,
            "problems": [{"path": path, "reason": reason} for path, reason in vault.status.problems],
        }
