"""Ask for approvals, and see how they stand."""

from brain.access.grants import Pack
from brain.base.errors import Json
from brain.toolkit.approvals import Approvals
from brain.toolkit.arguments import Object
from brain.toolkit.registry import tool as declare


@declare(pack=Pack.OPERATIONS, read_only=False)
def approval_request(approvals: Approvals, tool: str, arguments: Object, idempotency_key: str = "") -> Json:
    """Ask for the owner's approval of a call, without making it. They grant it with `brain approve ID`."""
    return approvals.request(tool, arguments)


@declare(pack=Pack.OPERATIONS)
def approval_status(approvals: Approvals, approval_id: str) -> Json:
    """Tell whether an approval is pending, approved, rejected, used or expired."""
    return approvals.status(approval_id)
