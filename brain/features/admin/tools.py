"""The tools that care for the whole index and follow long work. Every count is of what the caller may read."""

import platform
from collections import Counter
from typing import Annotated

from pydantic import Field

from brain.access.grants import Pack
from brain.base.errors import BrainError, Code
from brain.base.replies.operations import Diagnostics, IndexState, OperationReport, Provider, Reloaded
from brain.base.version import VERSION
from brain.features.admin import maintenance
from brain.features.admin.maintenance import LOAD_SECONDS
from brain.features.listing.rows import problem_rows
from brain.framework.receivers.tracker import MOST_WAIT, QUICK_SECONDS, REINDEX, Tracker
from brain.framework.registry import tool
from brain.framework.rows import Rows
from indexer.formats.table import OCR, SPEECH
from indexer.status import ModelState, ModelStatus

Wait = Annotated[float, Field(ge=0, description=f"Seconds to wait for it to stop running, at most {MOST_WAIT}")]


@tool(name=REINDEX, pack=Pack.ADMIN, read_only=False)
def reindex(
    tracker: Tracker, full: Annotated[bool, Field(description="Start afresh, and embed everything again")] = False
) -> OperationReport:
    """Bring words and vectors up to date with the disk; rarely needed, as changes are watched. Starts an operation:
    follow it with operation_status."""
    return tracker.follow(maintenance.reindex(tracker, full=full).id, QUICK_SECONDS)


@tool(pack=Pack.ADMIN, read_only=False)
def repair(tracker: Tracker) -> OperationReport:
    """Check the index against the notes, rebuild what is damaged and load the model again. No note is changed.
    On a large vault it may answer `running`: follow it with operation_status."""
    return tracker.follow(maintenance.repair(tracker).id, LOAD_SECONDS)


@tool(pack=Pack.ADMIN, read_only=False)
def reload_provider(tracker: Tracker) -> Reloaded:
    """Read the model's settings again, and load the embedding model or reconnect to its server."""
    if (model := maintenance.reload_model(tracker)).state == ModelState.FAILED:
        raise BrainError(Code.PROVIDER_UNAVAILABLE, model.error)
    return {"provider": _provider(model)}


def _provider(model: ModelStatus) -> Provider:
    provider: Provider = {"state": model.state.value}
    if model.model:
        provider["model"] = model.model
    if model.error:
        provider["error"] = model.error
    if model.destination:
        provider["destination"] = model.destination
    if model.activity:
        provider["activity"] = model.activity.text
    if model.runtime:
        provider["runtime"] = model.runtime
    if model.dimensions:
        provider["dimensions"] = model.dimensions
    if model.fallback_reason:
        provider["fallback_reason"] = model.fallback_reason
    return provider


@tool(pack=Pack.ADMIN, limit=(20, 200))
def diagnostics(tracker: Tracker) -> Diagnostics:
    """The state of the index, the watcher, the embedding provider, the media models and recent operations, with the
    files that have problems."""
    with tracker.vault() as vault:
        view = vault.view
        status = vault.status
        state: IndexState = {
            "notes": len(view.notes),
            "attachments": view.count - len(view.notes),
            "passages": view.chunks,
            "pending_words": status.pending.words,
            "pending_vectors": status.pending.vectors,
            "problems": len(status.problems),
            "watcher": status.watcher,
        }
    if status.error:
        state["error"] = status.error
    return {
        "release": VERSION,
        "platform": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "index": state,
        "provider": _provider(status.model),
        "media": {"ocr": OCR.is_installed, "speech": SPEECH.is_installed},
        "operations": dict(Counter(each.value for each in tracker.states())),
        "problems": Rows(problem_rows(status), lambda row: row, identity=lambda row: row["path"]),
    }


@tool(pack=Pack.OPERATIONS)
def operation_status(tracker: Tracker, operation_id: str, wait: Wait = 0) -> OperationReport:
    """The state of an operation: running (with progress), awaiting_agent (with the token for operation_continue),
    completed, failed or cancelled."""
    return tracker.follow(operation_id, wait)


@tool(pack=Pack.OPERATIONS, read_only=False)
def operation_cancel(tracker: Tracker, operation_id: str) -> OperationReport:
    """Stop an operation that is running or awaits you. One that has ended stays as it is."""
    return tracker.cancel(operation_id)
