"""The state of the index: for an agent, of what it may read, and for the owner, of everything."""

import os
import time
from collections import Counter

from brain.access.folders import rule_key
from brain.base.errors import BrainError, Code, Json
from brain.base.version import VERSION
from brain.toolkit.page_tree import PageTree
from brain.toolkit.reader import Reader
from brain.toolkit.registry import all_tools, owner_call, tool
from brain.toolkit.request import Call
from indexer.notes.names import folder_of, lineage

_LOADING = ("waiting", "loading")


@tool(limit=(20, 200))
def vault_status(vault: Reader) -> Json:
    """How many notes you can read, the top-level folders, your mode, indexing progress and notes with problems."""
    vault.wants_vectors()
    contexts = vault.page.take("contexts", PageTree.of(vault).contexts, str, str, limit=500, share=0.5)
    problems = vault.page.take("problems", vault.problems(), _problem, lambda pair: pair[0])
    return {
        "notes": len(vault.view.notes),
        "pending": sum(vault.pending),
        "model": vault.model,
        "contexts": contexts,
        "mode": vault.rights.mode.value,
        "pack": vault.rights.pack.value,
        "problems": problems,
    }


def _problem(pair: tuple[str, str]) -> Json:
    return {"path": pair[0], "reason": pair[1]}


@owner_call
def progress(call: Call) -> Json:
    """What a progress bar needs. Cheap enough to ask often."""
    index = call.engine.index
    backlog = index.backlog
    with index.view() as view:
        pending, space = index.pending(view), view.space
        chunks = view.remember("chunks", lambda: sum(len(entry.chunk_keys) for entry in view.entries) // 8)
        left = (
            sum(len(space.chunks.missing(n)) for n in space.chunks.incomplete - backlog.withheld) if space else chunks
        )
        return {
            "synced": index.synced.is_set(),
            "files": view.allowed.count,
            "files_pending": pending.words,
            "pending": sum(pending),
            "chunks": chunks,
            "chunks_pending": left if backlog.enabled else 0,
            "model": backlog.model,
            "model_ready": space is not None,
            "activity": backlog.activity if not backlog.error else "",
            "model_error": backlog.error,
            "index_error": index.error,
        }


@owner_call
def status(call: Call) -> Json:
    engine, index = call.engine, call.engine.index
    if not index.error:
        index.synced.wait(1)
    with Reader(call) as vault:
        embedder = space.embedder if (space := vault.view.space) else None
        endpoint = index.backlog.settings.endpoint
        return progress(call) | {
            "vault": str(engine.root),
            "pid": os.getpid(),
            "release": VERSION,
            "notes": len(vault.view.notes),
            "attachments": vault.view.allowed.count - len(vault.view.notes),
            "notes_read": index.stores.counts["read"],
            "withheld": len(index.backlog.withheld),
            "runtime": embedder.runtime if embedder else "",
            "fallback_reason": embedder.fallback_reason if embedder else "",
            "destination": embedder.destination if embedder else endpoint and endpoint.destination,
            "watcher": index.watcher.state if index.watcher else "off",
            "index_folder": str(index.stores.folder),
            "data_folder": str(engine.data),
            "problems": list(map(_problem, vault.problems())),
            "notices": _notices(call),
            "renamed_folders": engine.rules.renames.followed,
        }


def _notices(call: Call) -> list[str]:
    engine, stores = call.engine, call.engine.index.stores
    notices = engine.ledger.problems() + engine.operations.damaged
    if engine.index.error:
        return notices
    rules = engine.rules.folders(stores)
    if rules.problem:
        notices.append(f"Agents can read nothing, as {rules.problem}")
    followed = engine.rules.renames.followed
    for new, old in followed.items():
        notices.append(f"{old} was renamed to {new}, and stays restricted. Give {new} its own rule with `brain perms`.")
    known = {rule_key(path) for path in (*stores.folders, *followed.values())}
    for key, rule in rules.rules.items() if engine.index.synced.is_set() else ():
        if key not in known and not (engine.root / rule.folder.strip("/")).exists():
            notices.append(f"A permission is set for {rule.folder}, which is no folder. Check its spelling.")
    unknown = set(engine.settings().guarded_tools) - all_tools().keys()
    return notices + [f"guarded_tools in config.toml names {name}, which is no tool." for name in sorted(unknown)]


@owner_call
def folders(call: Call) -> Json:
    """Every folder, the root first, with the notes in and below it and what agents may do there."""
    call.engine.index.synced.wait(5)
    with Reader(call) as vault:
        rules = call.engine.rules.folders(call.engine.index.stores)
        counts = Counter(above for note in vault.view.notes for above in lineage(folder_of(note.path)))
        rows = []
        for folder in ["", *vault.view.folders]:
            read, write = rules.decide(folder, "read"), rules.decide(folder, "write")
            row = {"path": folder, "notes": counts[folder], "read": read.allowed, "write": write.allowed}
            renamed = {"renamed_from": call.engine.rules.renames.followed.get(folder)}
            rows.append(row | {"read_source": read.source, "write_source": write.source} | renamed)
        return {"folders": rows, "problem": rules.problem}


@owner_call
def ready(call: Call, seconds: float = 10) -> Json:
    """Wait a little for a model that is only being loaded, and for the last few vectors."""
    index, deadline = call.engine.index, time.monotonic() + seconds
    while time.monotonic() < deadline and not index.wait(0.05) and not (index.error or index.backlog.error):
        state = progress(call)
        if state["synced"] and not state["activity"].startswith(_LOADING) and not 0 < state["chunks_pending"] < 50:
            break
    return {}


@owner_call
def reindex(call: Call, full: bool = False) -> Json:
    """Returns when words and vectors match the disk. The counts are since the last reindex or the engine's start."""
    engine, index = call.engine, call.engine.index
    if full:
        index.rebuild()
    else:
        index.sync()
    if index.backlog.error:
        engine.reload_model()
    if index.stores.words.dead_share() > 0.02:
        index.refresh_words()
    if not index.wait():
        reason = index.error or index.backlog.error or "The engine was stopped."
        raise BrainError(Code.PROVIDER_UNAVAILABLE, f"Search by words works, but not all notes have vectors. {reason}")
    counts, engine.reported = index.stores.counts - engine.reported, index.stores.counts.copy()
    with Reader(call) as vault:
        return {
            "notes": len(vault.view.notes),
            **{name: counts[name] for name in ("added", "changed", "removed")},
            "chunks_embedded": counts["embedded"],
            "problems": list(map(_problem, vault.problems())),
        }
