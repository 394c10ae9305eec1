"""The state of the whole index, and of the folders' permissions."""

import os
import time
from collections import Counter
from dataclasses import replace

from brain.access.folders import FLAGS
from brain.access.notices import Notice
from brain.base.replies.common import Nothing
from brain.base.replies.owner import ConsoleStatus, FolderRights, Folders, Progress, Status
from brain.base.version import VERSION
from brain.features.listing.rows import problem_rows
from brain.framework.receivers.tracker import Tracker
from brain.framework.registry import owner_call
from indexer.notes.names import folder_of, lineage
from indexer.notes.opening import OPENINGS_FROM
from indexer.status import IndexStatus
from indexer.view.view import View

_FEW_CHUNKS = 50


@owner_call
def progress(owner: Tracker) -> Progress:
    """Tell what a progress bar needs. It is cheap enough to ask often."""
    with owner.vault() as vault:
        return _progress(vault.view, vault.status)


def _chunks_pending(view: View, state: IndexStatus) -> int:
    if not state.model.enabled:
        return 0
    return view.vectors.missing_chunks(state.withheld) if view.vectors else view.chunks


def _stage(state: IndexStatus, chunks_pending: int) -> str:
    if state.pending.words or not state.synced:
        return "words"
    if state.blank and chunks_pending > OPENINGS_FROM:
        return "openings"
    return "passages" if state.pending.vectors else "done"


def _progress(view: View, state: IndexStatus) -> Progress:
    chunks_pending = _chunks_pending(view, state)
    return {
        "stage": _stage(state, chunks_pending),
        "openings": len(view.with_text) - len(state.withheld),
        "openings_pending": state.blank,
        "synced": state.synced,
        "files": view.count,
        "files_pending": state.pending.words,
        "pending": sum(state.pending),
        "chunks": view.chunks,
        "chunks_pending": chunks_pending,
        "model": state.model.model,
        "model_ready": view.model is not None,
        "activity": state.model.activity.text if state.model.activity else "",
        "model_error": state.model.error,
        "index_error": state.error,
    }


@owner_call
def status(owner: Tracker) -> Status:
    return _status(owner)[0]


@owner_call
def console_status(owner: Tracker) -> ConsoleStatus:
    """Give the status, and each notice with the page that settles it in place of a command."""
    state, notices = _status(owner)
    services = owner.services
    return {
        "status": state,
        "notices": [{"text": notice.text, "page": notice.page} for notice in notices],
        "rules_problem": "" if services.index.error else services.rules.folders(services.index).problem,
    }


def _status(owner: Tracker) -> tuple[Status, list[Notice]]:
    services = owner.services
    index = services.index
    if not index.error:
        index.synced.wait(1)
    behind = index.catch_up()
    notices = _notices(owner)
    reranker = index.reranking.status
    with owner.vault() as vault:
        view = vault.view
        state = vault.status
        unread = max(state.pending.words, len(behind))
        state = replace(state, pending=state.pending._replace(words=unread))
        found: Status = {
            **_progress(view, state),
            "vault": str(services.root),
            "pid": os.getpid(),
            "release": VERSION,
            "notes": len(view.notes),
            "attachments": view.count - len(view.notes),
            "notes_read": index.counts["read"],
            "withheld": len(state.withheld),
            "runtime": state.model.runtime,
            "fallback_reason": state.model.fallback_reason,
            "reranker": reranker.name,
            "reranker_state": reranker.in_words,
            "reranker_error": reranker.error,
            "destination": state.model.destination,
            "shared_at": state.model.settings.shared,
            "not_served_by": services.models.config.not_served_by(),
            "sharing_error": state.model.sharing_error,
            "watcher": state.watcher,
            "index_folder": str(index.folder),
            "data_folder": str(services.data),
            "problems": problem_rows(state),
            "notices": [notice.in_full for notice in notices],
            "git_ignored": index.disk.ignored.notes_by_git,
            "renamed_folders": services.rules.followed,
        }
    return found, notices


def _notices(owner: Tracker) -> list[Notice]:
    services = owner.services
    damage = list(map(Notice, services.history.problems() + services.operations.damaged))
    if services.index.error:
        return damage
    return [*damage, *services.rules.notices(services.index), *map(Notice, _notices_of_settings(owner))]


def _notices_of_settings(owner: Tracker) -> list[str]:
    services = owner.services
    index = services.index
    notices = []
    if hidden := index.disk.ignored.notes_by_git:
        notes = "1 note" if hidden == 1 else f"{hidden:,} notes"
        notices.append(f".gitignore hides {notes}. To bring one back, name it after a `!` in .brainignore.")
    for own in (services.data, index.folder):
        inside = own.relative_to(services.root).as_posix() if own.is_relative_to(services.root) else ""
        if inside and not index.disk.ignore.hides(inside, folder=True):
            notices.append(f"brain's own folder {own} is in the vault. Name it in .brainignore, or move BRAIN_HOME.")
    settings = services.settings()
    for key, names in (("guarded_tools", settings.guarded_tools), ("unguarded_tools", settings.unguarded_tools)):
        unknown = sorted(set(names) - services.tools.keys())
        notices += [f"{key} in config.toml names {name}, which is no tool." for name in unknown]
    return notices + services.models.config.notices()


@owner_call
def folders(owner: Tracker) -> Folders:
    """List every folder, the root first, with the notes in and below it and what agents may do there."""
    owner.services.index.synced.wait(5)
    with owner.vault() as vault:
        rules = owner.services.rules.folders(owner.services.index)
        counts = Counter(above for note in vault.view.notes for above in lineage(folder_of(note.path)))
        followed = owner.services.rules.followed
        origins = {flag: owner.services.rules.origins(flag) for flag in FLAGS}
        withheld_files = owner.services.rules.withheld_files
        rows: list[FolderRights] = []
        for folder in ["", *vault.view.folders]:
            read = rules.decide(folder, "read")
            write = rules.decide(folder, "write")
            row: FolderRights = {
                "path": folder,
                "notes": counts[folder],
                "read": read.allowed,
                "write": write.allowed,
                "read_source": read.source,
                "write_source": write.source,
                "renamed_from": followed.get(folder),
                "origins": {flag: held[folder] for flag, held in origins.items() if folder in held},
                "withheld_files": withheld_files[folder],
            }
            rows.append(row)
        return {"folders": rows, "problem": rules.problem}


@owner_call
def ready(owner: Tracker, seconds: float = 10) -> Nothing:
    """Wait a little for a model that is only being loaded, and for the last few vectors."""
    services = owner.services
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and not services.index.wait(0.05) and not services.operations.closed:
        with owner.vault() as vault:
            state = vault.status
            few_left = 0 < _chunks_pending(vault.view, state) < _FEW_CHUNKS
        loading = state.model.activity and not state.model.activity.lengthy
        if state.error or state.model.error or (state.synced and not loading and not few_left):
            break
    return {}
