"""Follow and cancel long work."""

from typing import Annotated

from pydantic import Field

from brain.access.grants import Pack
from brain.base.errors import Json
from brain.toolkit.registry import tool
from brain.toolkit.tracker import MOST_WAIT, Tracker

Wait = Annotated[float, Field(ge=0, description=f"Seconds to wait for it to stop running, at most {MOST_WAIT}")]


@tool(pack=Pack.OPERATIONS)
def operation_status(tracker: Tracker, operation_id: str, wait: Wait = 0) -> Json:
    """The state of an operation: running (with progress), awaiting_agent (with the token for operation_continue),
    completed, failed or cancelled."""
    return tracker.follow(operation_id, wait)


@tool(pack=Pack.OPERATIONS, read_only=False)
def operation_cancel(tracker: Tracker, operation_id: str) -> Json:
    """Stop an operation that is running or awaits you. One that has ended stays as it is."""
    return tracker.cancel(operation_id)
