"""The admin pack. It acts on the whole index, but every count is of what the caller may read."""

import platform
from collections import Counter
from typing import Annotated

from pydantic import Field

from brain.access.grants import Pack
from brain.base.errors import BrainError, Code, Json
from brain.base.version import VERSION
from brain.toolkit.maintenance import LOAD_SECONDS, Maintenance
from brain.toolkit.registry import tool
from brain.toolkit.tracker import QUICK_SECONDS, REINDEX
from indexer.attachments.texts import has_model_for
from indexer.status import ModelState, ModelStatus


@tool(name=REINDEX, pack=Pack.ADMIN, read_only=False)
def reindex(
    index: Maintenance, full: Annotated[bool, Field(description="Start afresh, and embed everything again")] = False
) -> Json:
    """Bring words and vectors up to date with the disk; rarely needed, as changes are watched. Starts an operation:
    follow it with operation_status."""
    return index.follow(index.reindex(full=full).id, QUICK_SECONDS)


@tool(pack=Pack.ADMIN, read_only=False)
def repair(index: Maintenance) -> Json:
    """Check the index against the notes, rebuild what is damaged and load the model again. No note is changed.
    On a large vault it may answer `running`: follow it with operation_status."""
    return index.follow(index.repair().id, LOAD_SECONDS)


@tool(pack=Pack.ADMIN, read_only=False)
def reload_provider(index: Maintenance) -> Json:
    """Read the model's settings again, and load the embedding model or reconnect to its server."""
    if (model := index.reload_model()).state == ModelState.FAILED:
        raise BrainError(Code.PROVIDER_UNAVAILABLE, model.error)
    return {"provider": _provider(model)}


def _provider(model: ModelStatus) -> Json:
    facts: Json = {"state": model.state.value, "model": model.model, "error": model.error}
    facts |= {"destination": model.destination, "activity": model.activity and model.activity.text}
    facts |= {"runtime": model.runtime, "dimensions": model.dimensions, "fallback_reason": model.fallback_reason}
    return {name: value for name, value in facts.items() if value}


@tool(pack=Pack.ADMIN, limit=(20, 200))
def diagnostics(index: Maintenance) -> Json:
    """The state of the index, the watcher, the embedding provider, the media models and recent operations, with the
    files that have problems."""
    with index.vault() as vault:
        view, status = vault.view, vault.status
        state = {
            "notes": len(view.notes),
            "attachments": view.count - len(view.notes),
            "passages": view.chunks,
            "pending_words": status.pending.words,
            "pending_vectors": status.pending.vectors,
            "problems": len(status.problems),
            "watcher": status.watcher,
        }
    about = {
        "release": VERSION,
        "platform": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "index": state | ({"error": status.error} if status.error else {}),
        "provider": _provider(status.model),
        "media": {"ocr": has_model_for("image"), "speech": has_model_for("audio")},
        "operations": dict(Counter(each.value for each in index.states())),
    }
    rows = [{"path": path, "reason": reason} for path, reason in status.problems]
    return index.page.reserve(about) | {"problems": index.page.take("problems", rows, dict, lambda row: row["path"])}
