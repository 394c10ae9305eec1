"""The admin pack. It acts on the whole index, but every count is of what the caller may read."""

import platform
import time
from collections import Counter
from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from brain.access.grants import Pack
from brain.base.errors import BrainError, Code, Json, io_error
from brain.base.version import VERSION
from brain.operations import Run
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from brain.toolkit.request import Call
from brain.tools.operations import REINDEX, may_use, report, usable
from indexer.attachments.texts import has_model_for
from indexer.embedding.base import EmbeddingError
from indexer.index import Index
from indexer.stores.errors import Damaged
from indexer.sync.notes import VaultAway

QUICK_SECONDS = 5
LOAD_SECONDS = 20


def _start(call: Call, subject: Json, work: Callable[[Run], Json], wait: float) -> Json:
    def guarded(run: Run) -> Json:
        try:
            return work(run)
        except VaultAway as away:
            raise BrainError(Code.IO_ERROR, f"Nothing was indexed, as {away.strerror}. {away.fix}") from away
        except OSError as error:
            raise io_error(error, "update the index") from error
        except Damaged as damage:
            raise BrainError(Code.IO_ERROR, "The index is damaged. Call repair.") from damage
        except EmbeddingError as error:
            raise BrainError(Code.PROVIDER_UNAVAILABLE, str(error)) from error

    return report(call, usable(call, call.engine.operations.start(call.tool.name, subject, guarded).id, wait))


@tool(name=REINDEX, pack=Pack.ADMIN, read_only=False)
def reindex(
    call: Call, full: Annotated[bool, Field(description="Start afresh, and embed everything again")] = False
) -> Json:
    """Bring words and vectors up to date with the disk; rarely needed, as changes are watched. Starts an operation:
    follow it with operation_status."""
    engine, index = call.engine, call.engine.index

    def work(run: Run) -> Json:
        if full:
            index.rebuild()
        else:
            index.sync()
        if index.backlog.error:
            engine.reload_model()
        while not index.wait(0.1) and not run.cancelled.wait(0.1):
            if index.error:
                raise BrainError(Code.IO_ERROR, index.error)
            if reason := index.backlog.error:
                raise BrainError(Code.PROVIDER_UNAVAILABLE, f"Words are indexed, but not all vectors. {reason}")
        return {}

    return _start(call, {"full": full}, work, QUICK_SECONDS)


@tool(pack=Pack.ADMIN, read_only=False)
def repair(call: Call) -> Json:
    """Check the index against the notes, rebuild what is damaged and load the model again. No note is changed.
    On a large vault it may answer `running`: follow it with operation_status."""
    index = call.engine.index
    return _start(call, {}, lambda _: {"repaired": index.repair()}, LOAD_SECONDS)


@tool(pack=Pack.ADMIN, read_only=False)
def reload_provider(call: Call) -> Json:
    """Read the model's settings again, and load the embedding model or reconnect to its server."""
    index, deadline = call.engine.index, time.monotonic() + LOAD_SECONDS
    call.engine.reload_model()
    while (provider := _provider(index))["state"] == "loading" and time.monotonic() < deadline:
        time.sleep(0.05)
    if provider["state"] == "failed":
        raise BrainError(Code.PROVIDER_UNAVAILABLE, provider["error"])
    return {"provider": provider}


def _provider(index: Index) -> Json:
    backlog, space = index.backlog, index.stores.space
    error, endpoint = backlog.error, backlog.settings.endpoint
    state = "off" if not backlog.enabled else "failed" if error else "ready" if space else "loading"
    facts: Json = {"state": state, "model": backlog.model, "error": error}
    facts |= {"destination": endpoint and endpoint.destination, "activity": state == "loading" and backlog.activity}
    if space:
        facts |= {name: getattr(space.embedder, name) for name in ("runtime", "dimensions", "fallback_reason")}
    return {name: value for name, value in facts.items() if value}


@tool(pack=Pack.ADMIN, limit=(20, 200))
def diagnostics(call: Call) -> Json:
    """The state of the index, the watcher, the embedding provider, the media models and recent operations, with the
    files that have problems."""
    index = call.engine.index
    operations = Counter(each.state.value for each in call.engine.operations.all() if may_use(call, each))
    with Reader(call) as vault:
        entries, problems = vault.view.entries, vault.problems()
        state = {
            "notes": len(vault.view.notes),
            "attachments": len(entries) - len(vault.view.notes),
            "passages": sum(len(entry.chunk_keys) for entry in entries) // 8,
            "pending_words": vault.pending.words,
            "pending_vectors": vault.pending.vectors,
            "problems": len(problems),
            "watcher": index.watcher.state if index.watcher else "off",
        }
    about = {
        "release": VERSION,
        "platform": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "index": state | ({"error": index.error} if index.error else {}),
        "provider": _provider(index),
        "media": {"ocr": has_model_for("image"), "speech": has_model_for("audio")},
        "operations": dict(operations),
    }
    rows = [{"path": path, "reason": reason} for path, reason in problems]
    return call.page.reserve(about) | {"problems": call.page.take("problems", rows, dict, lambda row: row["path"])}
