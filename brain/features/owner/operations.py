"""The owner's long work."""

import time

from brain.base.errors import BrainError, Code
from brain.base.replies.operations import OperationReport
from brain.base.replies.owner import Forgotten, Reindexed
from brain.features.admin import maintenance
from brain.features.attachments import enrichment
from brain.features.listing.rows import problem_rows
from brain.framework.arguments import Names
from brain.framework.receivers.tracker import MOST_WAIT, REINDEX, Tracker
from brain.framework.registry import owner_call
from brain.operations import State

_LOOK_SECONDS = 0.2


@owner_call
def follow_operation(tracker: Tracker, operation_id: str, wait: float = 0) -> OperationReport:
    return tracker.follow(operation_id, wait)


@owner_call
def enrich_vault(tracker: Tracker, places: Names = (), again: bool = False) -> OperationReport:
    return enrichment.enrich_all(tracker, places, again=again)


@owner_call
def forget_enrichments(tracker: Tracker, places: Names) -> Forgotten:
    return {"forgotten": enrichment.forget(tracker, places)}


@owner_call
def reindex(owner: Tracker, full: bool = False, first_stage: bool = False) -> Reindexed:
    """Start the operation and wait for it, or with `first_stage` only until every note has some vector.

    The counts are since the last reindex or the engine's start.
    """
    asked = time.time()
    operations = owner.services.operations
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


def _report(owner: Tracker) -> Reindexed:
    services = owner.services
    counts = services.index.counts - services.reported
    services.reported.update(counts)
    with owner.vault() as vault:
        return {
            "notes": len(vault.view.notes),
            "added": counts["added"],
            "changed": counts["changed"],
            "removed": counts["removed"],
            "chunks_embedded": counts["embedded"],
            "openings_embedded": counts["openings"],
            "vectors_pulled": counts["pulled"],
            "vectors_pushed": counts["pushed"],
            "sharing_error": vault.status.model.sharing_error,
            "problems": problem_rows(vault.status),
        }
