"""Ask for approvals and look them up. Nothing in the engine can grant one: see brain/cli/approvals.py."""

from __future__ import annotations

from dataclasses import replace

from brain.base.errors import BrainError, Code, Json
from brain.base.replies.changes import ApprovalStatus
from brain.framework.dispatch import named_files
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.reader import Reader
from brain.framework.safeguards import Safeguards
from brain.history import approvals


def request(vault: Reader, name: str, arguments: Json) -> ApprovalStatus:
    """Ask for a call's approval without making the call. A change is planned, to show every file it touches."""
    services = vault.services
    grant = vault.request.grant
    wanted = services.admit(
        grant, vault.request.caller, services.tool(grant, name), arguments, vault.request.now.tzinfo
    )
    wanted.report_progress = vault.request.report_progress
    wanted.hashes.known = vault.request.hashes.known
    guarded = services.settings().guarded_tools
    # Only its plan shows whether a call of a tool that declares approval_id deletes a note's text.
    may_delete = "approval_id" in wanted.tool.listing["inputSchema"]["properties"] and wanted.tool.destructive
    if name not in guarded and not may_delete:
        message = f"{name} needs no approval. Call it directly."
        raise BrainError(Code.INVALID_REQUEST, message, guarded=list(guarded))
    try:
        if wanted.tool.receiver is Editor:
            with Editor(services, wanted, asking=True) as editor:
                wanted.tool.run(editor, wanted.arguments, wanted.now)
        else:
            Safeguards(services, wanted, asking=True).authorise(named_files(services, wanted))
    except approvals.Required as required:
        return required.summary
    finally:
        vault.request.hashes.wanted = wanted.hashes.wanted
    raise BrainError(Code.INVALID_REQUEST, "That call would change nothing, so it needs no approval.")


def status(vault: Reader, approval_id: str) -> ApprovalStatus:
    with vault.services.history.store.transaction() as db:
        approval = approvals.find(db, approval_id)
    tool = vault.services.tools.get(approval.payload.tool)
    rights = vault.services.rights(vault.request.grant)
    if not tool or not tool.is_offered(rights) or not all(map(rights.can_read, approval.payload.paths)):
        message = "That approval is for something outside your rights. Ask the owner."
        raise BrainError(Code.PERMISSION_DENIED, message)
    tokens = vault.services.rules.tokens
    if approval.status == "pending" and approval.why_lapsed(vault.services.root, tokens.is_valid):
        # The owner is not asked about it, so the agent would wait in vain.
        approval = replace(approval, status="expired")
    return approval.summary()
