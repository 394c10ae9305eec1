"""The owner's long work."""

import time

from brain.base.errors import BrainError, Code, Json
from brain.operations import State
from brain.toolkit.arguments import Names
from brain.toolkit.enrichment import Enricher
from brain.toolkit.maintenance import Maintenance
from brain.toolkit.registry import owner_call
from brain.toolkit.tracker import MOST_WAIT, REINDEX, Tracker
from brain.tools.owner import Owner

_LOOK_SECONDS = 0.2


@owner_call
def follow_operation(tracker: Tracker, operation_id: str, wait: float = 0) -> Json:
    return tracker.follow(operation_id, wait)


@owner_call
def enrich_vault(enricher: Enricher, places: Names = (), again: bool = False) -> Json:
    return enricher.enrich_all(places, again=again)


@owner_call
def forget_enrichments(enricher: Enricher, places: Names) -> Json:
    return {"forgotten": enricher.forget(places)}


@owner_call
def reindex(owner: Owner, full: bool = False, first_stage: bool = False) -> Json:
    """Start the operation and wait for it, or with `first_stage` only until every note has some vector.

    The counts are since the last reindex or the engine's start.
    """
    services, asked = owner.services, time.time()
    maintenance, operations = Maintenance(services, owner.request), services.operations
    for other in operations.all() if full else ():
        if other.kind == REINDEX and other.open and not other.subject["full"]:
            operations.cancel(other.id)  # Its vectors are about to be thrown away.
    while True:
        operation = maintenance.reindex(full=full)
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


def _report(owner: Owner) -> Json:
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
