"""Ask for approvals, and see how they stand."""

from brain.access.grants import Pack
from brain.base.replies.changes import ApprovalStatus
from brain.features.approvals import requests
from brain.framework.arguments import Object
from brain.framework.receivers.reader import Reader
from brain.framework.registry import tool as declare


@declare(pack=Pack.OPERATIONS, read_only=False, tells_coverage=False)
def approval_request(vault: Reader, tool: str, arguments: Object, idempotency_key: str = "") -> ApprovalStatus:
    """Ask for the owner's approval of a call, without making it. They grant it with `brain approve ID`."""
    return requests.request(vault, tool, arguments)


@declare(pack=Pack.OPERATIONS, tells_coverage=False)
def approval_status(vault: Reader, approval_id: str) -> ApprovalStatus:
    """Tell whether an approval is pending, approved, rejected, used or expired."""
    return requests.status(vault, approval_id)
