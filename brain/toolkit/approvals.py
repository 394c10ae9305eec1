"""What the handlers of approvals get."""

from __future__ import annotations

from brain.base.errors import BrainError, Code, Json
from brain.history import approvals
from brain.toolkit.dispatch import named_files
from brain.toolkit.editor import Editor
from brain.toolkit.safeguards import Safeguards
from brain.toolkit.services import Receiver


class Approvals(Receiver):
    """Asks for approvals and looks them up. Nothing in the engine can grant one: see brain/cli/approvals.py."""

    def request(self, name: str, arguments: Json) -> Json:
        """Ask for a call's approval without making the call. A change is planned, to show every file it touches."""
        services, grant = self._services, self._request.grant
        wanted = services.admit(
            grant, self._request.caller, services.tool(grant, name), arguments, self._request.now.tzinfo
        )
        wanted.attend = self._request.attend
        wanted.marks.known = self._request.marks.known
        guarded = services.settings().guarded_tools
        # Only its plan shows whether a call of a tool that declares approval_id deletes a note's text.
        may_delete = "approval_id" in wanted.tool.listing["inputSchema"]["properties"] and wanted.tool.destructive
        if name not in guarded and not may_delete:
            message = f"{name} needs no approval. Call it directly."
            raise BrainError(Code.INVALID_REQUEST, message, guarded=list(guarded))
        try:
            if issubclass(wanted.tool.receiver, Editor):
                with wanted.tool.receiver(services, wanted, asking=True) as editor:
                    wanted.tool.run(editor, wanted.arguments, wanted.now)
            else:
                Safeguards(services, wanted, asking=True).authorise(named_files(services, wanted))
        except approvals.Required as required:
            return dict(required.details)
        finally:
            self._request.marks.wanted = wanted.marks.wanted
        raise BrainError(Code.INVALID_REQUEST, "That call would change nothing, so it needs no approval.")

    def status(self, approval_id: str) -> Json:
        with self._services.history.store.transaction() as db:
            approval = approvals.find(db, approval_id)
        tool, rights = self._services.tools.get(approval.payload.tool), self._services.rights(self._request.grant)
        if not tool or not tool.is_offered(rights) or not all(map(rights.can_read, approval.payload.paths)):
            message = "That approval is for something outside your rights. Ask the owner."
            raise BrainError(Code.PERMISSION_DENIED, message)
        return approval.summary()
