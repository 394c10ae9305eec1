"""Follow and cancel long work. Whoever may start an operation now may use it, and nobody else."""

from typing import Annotated

from pydantic import Field

from brain.access.grants import Pack
from brain.base.errors import BrainError, Code, Json
from brain.operations import Operation, State
from brain.toolkit.reader import Reader
from brain.toolkit.registry import all_tools, owner_call, tool
from brain.toolkit.request import Call

MOST_WAIT = 25
Wait = Annotated[float, Field(ge=0, description=f"Seconds to wait for it to stop running, at most {MOST_WAIT}")]
REINDEX = "reindex"


def may_use(call: Call, operation: Operation) -> bool:
    if call.rights.owner:
        return True
    starter, path = all_tools().get(operation.kind), operation.subject.get("path")
    if starter is None or not starter.is_offered(call.rights):
        return False
    try:
        return path is None or bool(Reader(call).locate(path))
    except BrainError:
        return False


def usable(call: Call, operation_id: str, wait: float = 0) -> Operation:
    """The operation, after waiting for it. Rights are checked before the wait and again after it."""
    for seconds in (0, min(wait, MOST_WAIT)):
        operation = call.engine.operations.get(operation_id, seconds)
        call.rights = call.present_rights()
        if not may_use(call, operation):
            message = "That operation concerns a file or a tool that is outside what you may use. Ask the owner."
            raise BrainError(Code.PERMISSION_DENIED, message)
    return operation


def report(call: Call, operation: Operation) -> Json:
    progress, result = operation.progress, operation.result
    if operation.kind == REINDEX and operation.state in (State.RUNNING, State.COMPLETED):
        # Counted for each caller, so that nothing is told of folders that it may not read.
        with Reader(call) as vault:
            progress = {"notes": len(vault.view.notes), "pending": sum(vault.pending)}
            result = {"notes": len(vault.view.notes), "problems": len(vault.problems())}
    shown = {
        "path": operation.subject.get("path"),
        "progress": progress if operation.state is State.RUNNING else None,
        "result": result if operation.state is not State.RUNNING else None,
        "error": operation.error,
        "token": operation.token,
    }
    about = {"operation_id": operation.id, "kind": operation.kind, "state": operation.state.value}
    return about | {key: value for key, value in shown.items() if value}


@tool(pack=Pack.OPERATIONS)
def operation_status(call: Call, operation_id: str, wait: Wait = 0) -> Json:
    """The state of an operation: running (with progress), awaiting_agent (with the token for operation_continue),
    completed, failed or cancelled."""
    return report(call, usable(call, operation_id, wait))


@tool(pack=Pack.OPERATIONS, read_only=False)
def operation_cancel(call: Call, operation_id: str) -> Json:
    """Stop an operation that is running or awaits you. One that has ended stays as it is."""
    return report(call, call.engine.operations.cancel(usable(call, operation_id).id))


@owner_call
def follow_operation(call: Call, operation_id: str, wait: float = 0) -> Json:
    return operation_status(call, operation_id, wait)
