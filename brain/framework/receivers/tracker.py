"""Start, follow and cancel long work. Whoever may start an operation now may use it, and nobody else."""

from __future__ import annotations

import time

from brain.access import paths
from brain.access.rights import Rights
from brain.base.errors import BrainError, Code, Json
from brain.base.replies.operations import OperationReport
from brain.framework.failures import as_error
from brain.framework.receivers.base import Receiver
from brain.framework.receivers.reader import Reader
from brain.operations import AskAgent, Job, Operation, State, Work

MOST_WAIT = 25
QUICK_SECONDS = 5
"""Work that ends this soon is answered by the call that started it."""
REINDEX = "reindex"
_REPORT_SECONDS = 0.5


class Tracker(Receiver):
    """A Tracker holds no view and no lock, so the owner's calls, which may wait, take one too."""

    def vault(self) -> Reader:
        return Reader(self.services, self.request)

    def start(self, kind: str, subject: Json, work: Work) -> Operation:
        def explained(job: Job) -> Json | AskAgent:
            try:
                return work(job)
            except Exception as error:
                raise as_error(error, subject.get("path", "")) from error

        return self.services.operations.start(kind, subject, explained)

    def _may_use(self, rights: Rights, operation: Operation) -> bool:
        if rights.owner:
            return True
        starter = self.services.tools.get(operation.kind)
        path = operation.subject.get("path")
        if starter is None or not starter.is_offered(rights):
            return False
        try:
            return path is None or bool(paths.locate(self.services.index.disk, rights.can_read, path))
        except BrainError:
            return False

    def usable(self, operation_id: str, wait: float = 0) -> Operation:
        """Wait for the operation, and return it. Rights are checked before the wait and again after it."""
        for seconds in (0, min(wait, MOST_WAIT)):
            operation = self.services.operations.get(operation_id, seconds)
            if not self._may_use(self.services.rights(self.request.grant), operation):
                message = "That operation concerns a file or a tool that is outside what you may use. Ask the owner."
                raise BrainError(Code.PERMISSION_DENIED, message)
        return operation

    def states(self) -> list[State]:
        """Return the state of every operation that the caller may use."""
        rights = self.services.rights(self.request.grant)
        return [each.state for each in self.services.operations.all() if self._may_use(rights, each)]

    def follow(self, operation_id: str, wait: float = 0) -> OperationReport:
        """Report on an operation once it has stopped running, the wait is over or the caller has stopped waiting."""
        deadline = time.monotonic() + min(wait, MOST_WAIT)
        report = self.report(self.usable(operation_id))
        while report["state"] == State.RUNNING and (left := deadline - time.monotonic()) > 0:
            facts = ", ".join(f"{name} {value}" for name, value in report.get("progress", {}).items())
            try:
                self.request.report_progress(f"{report['kind']} is running{': ' if facts else ''}{facts}")
            except BrainError:
                break  # The work goes on, so the call must not count as one that did nothing.
            report = self.report(self.usable(operation_id, min(left, _REPORT_SECONDS)))
        return report

    def cancel(self, operation_id: str) -> OperationReport:
        return self.report(self.services.operations.cancel(self.usable(operation_id).id))

    def report(self, operation: Operation) -> OperationReport:
        progress = operation.progress
        result = operation.result
        if operation.kind == REINDEX and operation.state in (State.RUNNING, State.COMPLETED):
            # Counted for each caller, so that nothing is told of folders that it may not read.
            with self.vault() as vault:
                progress = {"notes": len(vault.view.notes), "pending": sum(vault.status.pending)}
                result = {"notes": len(vault.view.notes), "problems": len(vault.status.problems)}
        report: OperationReport = {"operation_id": operation.id, "kind": operation.kind, "state": operation.state.value}
        if path := operation.subject.get("path"):
            report["path"] = path
        if progress and operation.state is State.RUNNING:
            report["progress"] = progress
        if result and operation.state is not State.RUNNING:
            report["result"] = result
        if operation.error:
            report["error"] = operation.error
        if operation.token:
            report["token"] = operation.token
        return report
