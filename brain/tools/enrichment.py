"""Make pictures, scans and recordings searchable: by a model, or else by an agent's description."""

import threading
import time
from collections import Counter
from typing import Annotated

from pydantic import Field

from brain.access.grants import Pack
from brain.base.errors import BrainError, Code, Json, io_error
from brain.engine.core import Engine
from brain.operations import AskAgent, Run
from brain.toolkit.arguments import Names
from brain.toolkit.reader import Reader
from brain.toolkit.registry import owner_call, tool
from brain.toolkit.request import Call
from brain.tools.files import FilePath, as_error, attachment, location_of
from brain.tools.operations import report, usable
from indexer.attachments.kinds import ENRICHABLE, RECORDED, kind_of
from indexer.attachments.plain import tidy
from indexer.attachments.source import Unreadable
from indexer.attachments.store import Enrichment
from indexer.attachments.texts import has_model_for
from indexer.filters import Filters
from indexer.records import Entry
from indexer.view.view import by_path

DESCRIPTION_CHARS = 100_000
QUICK_SECONDS = 5
"""Work that ends this soon is answered by the call that started it."""
INDEXING_SECONDS = 20
_LISTED = 1000
_NO_EXTRA = "Reading pictures and recordings needs brain's `media` extra, which the owner can install."
_LOOK = "Look at it with preview_file, then give operation_continue the token and, as `text`, what it shows and says."
_TELL = (
    "If you know what it holds, or the user can tell you, give that to operation_continue as `text`, with the token."
)


class _File:
    """One attachment, as its bytes were when this was made. Its methods raise Unreadable or OSError."""

    def __init__(self, engine: Engine, path: str) -> None:
        self.engine, self.index, self.path, self.kind = engine, engine.index, path, kind_of(path)
        self.location = location_of(self.index, path)
        self.size, self.revision = self.index.texts.identify(self.location, path)

    @property
    def stored(self) -> Enrichment:
        return self.index.texts.stored.get(self.size, self.revision)

    def read_by_model(self, run: Run, about: Json) -> None:
        def progress(done: int, total: int) -> None:
            unit = "seconds" if self.kind in RECORDED else "pages"
            run.progress = about | {"done": done, "unit": unit} | ({"total": total} if total else {})

        self.index.texts.enrich(self.location, self.path, self.engine.settings().speech_model, run.cancelled, progress)

    def publish(self, cancelled: threading.Event, *, changed: bool) -> Entry | None:
        """Bring what is stored into the index, for every copy of the file. Returns its entry, unless that is late."""
        with self.index.view() as view:
            entry, stored = view.get(self.path), self.stored
            wanted = {stored.origin if stored.pages else "", "agent" if stored.description else ""}
            if entry and not changed and not entry.awaits_text and wanted <= {"", *entry.origin.split("+")}:
                return entry
            alike = (each for each in view.entries if each.stamp.size == self.size and not each.is_note)
            paths = {self.path, *(each.path for each in alike if each.revision in ("", self.revision))}
        self.index.sync(paths, force=True)
        deadline = time.monotonic() + INDEXING_SECONDS
        while not cancelled.wait(0.01) and time.monotonic() < deadline:
            with self.index.view() as view:
                if not any(each.awaits_text for each in map(view.get, paths) if each):
                    return view.get(self.path)
        return None

    def outcome(self, entry: Entry | None) -> Json:
        if entry is None:
            return {"revision": self.revision, "note": "What was found is stored, and will be searchable shortly."}
        facts = {"origin": entry.origin, "problem": entry.problem}
        return {"revision": self.revision, "has_text": entry.has_text} | {k: v for k, v in facts.items() if v}


def _failure(error: Unreadable | OSError, path: str) -> BrainError:
    return as_error(error, path) if isinstance(error, Unreadable) else io_error(error, "store the file's text")


def _enrich(engine: Engine, path: str, run: Run, describe: bool) -> Json | AskAgent:
    file = _File(engine, path)
    visible, has_model = file.kind in ("pdf", "image"), has_model_for(file.kind)
    request = {"revision": file.revision, "next": _LOOK if visible else _TELL}
    if describe:
        return AskAgent(request)
    if unread := has_model and not file.stored.origin:
        file.read_by_model(run, {})
    entry = file.publish(run.cancelled, changed=unread)
    if entry is None or entry.has_text or (has_model and not visible):
        no_scans = {"note": f"Scanned pages were not read. {_NO_EXTRA}"} if file.kind == "pdf" and not has_model else {}
        return no_scans | file.outcome(entry)
    if visible:
        engine.index.texts.preview(file.location, path)  # No agent is asked to look at what cannot be shown.
    return AskAgent(request | {"reason": "No text was found in it." if has_model else _NO_EXTRA})


@tool(pack=Pack.OPERATIONS, read_only=False)
def enrich_file(
    call: Call,
    path: FilePath,
    describe: Annotated[bool, Field(description="Skip the models: add or replace your own description")] = False,
) -> Json:
    """Make a picture, a scanned PDF or a recording searchable, by OCR or transcription; the file is not changed.
    Starts an operation: follow it with operation_status. If its state is awaiting_agent, look with preview_file and
    give a description to operation_continue."""
    engine = call.engine
    with Reader(call) as vault:
        entry = attachment(vault, path)
    if entry.kind in ("text", "canvas"):
        raise BrainError(
            Code.INVALID_REQUEST, "The text of this kind of file is searchable as it is. Use search_notes."
        )
    if entry.kind not in ENRICHABLE and not describe:
        message = "No model reads this kind of file. To describe it yourself, call again with describe=true."
        raise BrainError(Code.INVALID_REQUEST, message)

    def work(run: Run) -> Json | AskAgent:
        try:
            return _enrich(engine, entry.path, run, describe)
        except (Unreadable, OSError) as error:
            raise _failure(error, entry.path) from error

    subject = {"path": entry.path, "size": entry.stamp.size, "mtime_ns": entry.stamp.mtime_ns, "describe": describe}
    operation = engine.operations.start(call.tool.name, subject, work)
    return report(call, usable(call, operation.id, QUICK_SECONDS))


@tool(pack=Pack.OPERATIONS, read_only=False, idempotent=False)
def operation_continue(call: Call, operation_id: str, token: str, text: str) -> Json:
    """Complete an operation that is awaiting_agent: `text` becomes the file's searchable description. The token
    works once."""
    operation, description = usable(call, operation_id), tidy(text).strip()
    if len(description) > DESCRIPTION_CHARS:
        raise BrainError(Code.TOO_LARGE, f"`text` is longer than {DESCRIPTION_CHARS:,} characters. Shorten it.")
    if not description:
        raise BrainError(Code.INVALID_REQUEST, "`text` is empty. Describe the file, or use operation_cancel.")

    def finish() -> Json:
        path = operation.subject["path"]
        stale = "The file was changed or moved after this operation began. Cancel it, and call enrich_file again."
        try:
            if not call.engine.index.disk.location(path).exists():
                raise BrainError(Code.CONFLICT, stale, path=path)
            file = _File(call.engine, path)
            if file.revision != operation.result.get("revision"):
                raise BrainError(Code.CONFLICT, stale, path=path)
            call.engine.index.texts.stored.update(file.size, file.revision, description=description)
            return file.outcome(file.publish(threading.Event(), changed=True))
        except (Unreadable, OSError) as error:
            raise _failure(error, path) from error

    return report(call, call.engine.operations.resume(operation.id, token, finish))


def _chosen(call: Call, places: Names) -> list[Entry]:
    """The attachments at or below each of `places`, once the index has seen what is on disk."""
    call.engine.index.sync()
    with Reader(call) as vault:
        found: dict[str, Entry] = {}
        for place in places or ("",):
            folder = "" if place in ("", ".", "./") else vault.locate(place)
            within, is_folder = vault.view.where(Filters((folder,))).entries, vault.location(folder).is_dir()
            found |= {entry.path: entry for entry in within or ([] if is_folder else [attachment(vault, place)])}
    return sorted((entry for entry in found.values() if not entry.is_note), key=by_path)


@owner_call
def enrich_vault(call: Call, places: Names = (), again: bool = False) -> Json:
    """Start one operation that has the models read every file that they have not."""
    # Drawings are common in vaults and cannot be rendered, so each would fail every run.
    engine, chosen = call.engine, (entry for entry in _chosen(call, places) if not entry.path.lower().endswith(".svg"))
    entries = [entry for entry in chosen if kind_of(entry.path) in ENRICHABLE]
    if not all(map(has_model_for, {kind_of(entry.path) for entry in entries})):
        message = (
            "Reading pictures and recordings needs the `media` extra. Install brain[media] as you installed brain."
        )
        raise BrainError(Code.CAPABILITY_UNAVAILABLE, message)
    paths = [entry.path for entry in entries]
    subject = {"places": list(places), "again": again}
    return report(call, engine.operations.start("enrich", subject, lambda run: _enrich_all(engine, paths, again, run)))


def _enrich_all(engine: Engine, paths: list[str], again: bool, run: Run) -> Json:
    counts = Counter(dict.fromkeys(("enriched", "unchanged", "without_text", "failed"), 0))
    problems: list[Json] = []
    no_speech_model = ""
    for number, path in enumerate(paths):
        if run.cancelled.is_set():
            break
        run.progress = about = {"files_done": number, "files": len(paths), "path": path}
        try:
            file = _File(engine, path)
            if unread := again or not file.stored.origin:
                # A download that has failed would take as long to fail for each other recording.
                if no_speech_model and file.kind in RECORDED:
                    raise Unreadable(no_speech_model, "no_model")
                had_text = bool(file.stored.pages)
                file.read_by_model(run, about)
                changed = had_text or bool(file.stored.pages or file.stored.shortfall)
            entry = file.publish(run.cancelled, changed=unread and changed)
        except Unreadable as error:
            no_speech_model = str(error) if error.cause == "no_model" else no_speech_model
            counts["failed"] += 1
            problems.append({"path": path, "reason": str(error)})
            continue
        except OSError as error:
            raise _failure(error, path) from error
        if entry and not entry.has_text:
            counts["without_text"] += 1
        else:
            counts["enriched" if unread and file.stored.pages else "unchanged"] += 1
        problems += [{"path": path, "reason": entry.problem}] if entry and entry.problem else []
    return {"files": len(paths), **counts, "problems": problems[:_LISTED]}


@owner_call
def forget_enrichments(call: Call, places: Names) -> Json:
    """Delete what models and agents have stored for these files."""
    forgotten, texts = 0, call.engine.index.texts
    for entry in _chosen(call, places):
        if texts.stored.any_of_size(entry.stamp.size):
            try:
                file = _File(call.engine, entry.path)
                if texts.stored.forget(file.size, file.revision):
                    forgotten += 1
                    file.publish(threading.Event(), changed=True)
            except (Unreadable, OSError) as error:
                raise _failure(error, entry.path) from error
    return {"forgotten": forgotten}
