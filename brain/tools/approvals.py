"""Ask for approvals, and see how they stand. Nothing in the engine can grant one: see brain/cli/approvals.py."""

from brain.access.grants import Pack
from brain.base.errors import BrainError, Code, Json
from brain.history import approvals as records
from brain.toolkit.arguments import Object
from brain.toolkit.registry import all_tools, owner_call
from brain.toolkit.registry import tool as declare
from brain.toolkit.request import Call


@declare(pack=Pack.OPERATIONS, read_only=False)
def approval_request(call: Call, tool: str, arguments: Object, idempotency_key: str = "") -> Json:
    """Ask for the owner's approval of a call, without making it. They grant it with `brain approve ID`."""
    wanted, guarded = call.as_tool(tool, arguments), call.engine.settings().guarded_tools
    if tool not in guarded:
        raise BrainError(Code.INVALID_REQUEST, f"{tool} needs no approval. Call it directly.", guarded=list(guarded))
    return call.engine.ledger.solicit(wanted)


@declare(pack=Pack.OPERATIONS)
def approval_status(call: Call, approval_id: str) -> Json:
    """Tell whether an approval is pending, approved, rejected, used or expired."""
    with call.engine.ledger.store.transaction() as db:
        approval = records.find(db, approval_id)
    guarded = all_tools().get(approval.payload.tool)
    if not guarded or not guarded.is_offered(call.rights) or not all(map(call.rights.can_read, approval.payload.paths)):
        raise BrainError(Code.PERMISSION_DENIED, "That approval is for something outside your rights. Ask the owner.")
    return approval.summary()


@owner_call
def approvals(call: Call) -> Json:
    with call.engine.ledger.store.transaction() as db:
        return {"approvals": [approval.in_full() for approval in records.pending(db)]}
