"""Make pictures, scans and recordings searchable: by a model, or else by an agent's description."""

from __future__ import annotations

import threading
import time
from collections import Counter

from brain.base.errors import BrainError, Code, Json
from brain.base.replies.common import Problem
from brain.base.replies.operations import EnrichedVault, OperationReport
from brain.features.attachments.opening import attachment, location_of
from brain.framework.failures import as_error
from brain.framework.receivers.tracker import QUICK_SECONDS, Tracker
from brain.framework.services import Services
from brain.operations import AskAgent, Job
from indexer.attachments.store import Enrichment
from indexer.filters import Filters
from indexer.formats.opening import Unreadable
from indexer.formats.table import SPEECH, Format, format_of
from indexer.records import Entry, by_path

INDEXING_SECONDS = 20
_LISTED = 1000
_NO_EXTRA = "Reading pictures and recordings needs brain's `media` extra, which the owner can install."
_LOOK = "Look at it with preview_file, then give operation_continue the token and, as `text`, what it shows and says."
_TELL = (
    "If you know what it holds, or the user can tell you, give that to operation_continue as `text`, with the token."
)


def has_model_for(file_format: Format) -> bool:
    return file_format.recogniser is not None and file_format.recogniser.is_installed


class _File:
    """One attachment, as its bytes were when this was made. Its methods raise Unreadable or OSError."""

    def __init__(self, services: Services, path: str) -> None:
        self.services = services
        self.index = services.index
        self.path = path
        self.format = format_of(path)
        self.location = location_of(self.index, path)
        self.size, self.revision = self.index.texts.identify(self.location, path)

    @property
    def stored(self) -> Enrichment:
        return self.index.texts.stored.get(self.size, self.revision)

    def read_by_model(self, job: Job, about: Json) -> None:
        recogniser = self.format.recogniser

        def progress(done: int, total: int) -> None:
            report = about | {"done": done, "unit": recogniser.unit if recogniser else ""}
            if total:
                report["total"] = total
            job.progress = report

        speech_model = self.services.settings().speech_model
        self.index.texts.enrich(self.location, self.path, speech_model, job.cancelled, progress)

    def publish(self, cancelled: threading.Event, *, changed: bool) -> Entry | None:
        """Bring what is stored into the index, for every copy of the file. Returns its entry, unless that is late."""
        with self.index.view() as view:
            entry = view.get(self.path)
            if entry and not changed and self._is_indexed(entry):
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

    def _is_indexed(self, entry: Entry) -> bool:
        """Whether the entry's text has all that is stored for the file."""
        stored = self.stored
        origins = {"", *entry.origin.split("+")}
        lacks_pages = bool(stored.pages) and stored.origin not in origins
        lacks_description = bool(stored.description) and "agent" not in origins
        return not (entry.awaits_text or lacks_pages or lacks_description)

    def outcome(self, entry: Entry | None) -> Json:
        if entry is None:
            return {"revision": self.revision, "note": "What was found is stored, and will be searchable shortly."}
        facts = {"origin": entry.origin, "problem": entry.problem}
        return {"revision": self.revision, "has_text": entry.has_text} | {
            key: fact for key, fact in facts.items() if fact
        }


def _enrich(services: Services, path: str, job: Job, describe: bool) -> Json | AskAgent:
    file = _File(services, path)
    visible = file.format.has_preview
    has_model = has_model_for(file.format)
    request = {"revision": file.revision, "next": _LOOK if visible else _TELL}
    if describe:
        return AskAgent(request)
    unread = has_model and not file.stored.origin
    if unread:
        file.read_by_model(job, {})
    entry = file.publish(job.cancelled, changed=unread)
    if entry is None or entry.has_text or (has_model and not visible):
        if file.format.paged and not has_model:
            return {"note": f"Scanned pages were not read. {_NO_EXTRA}"} | file.outcome(entry)
        return file.outcome(entry)
    if visible:
        services.index.texts.preview(file.location, path)  # No agent is asked to look at what cannot be shown.
    return AskAgent(request | {"reason": "No text was found in it." if has_model else _NO_EXTRA})


def _enrich_all(services: Services, paths: list[str], again: bool, job: Job) -> Json:
    counts = Counter(dict.fromkeys(("enriched", "unchanged", "without_text", "failed"), 0))
    problems: list[Problem] = []
    no_speech_model = ""
    for files_done, path in enumerate(paths):
        if job.cancelled.is_set():
            break
        job.progress = about = {"files_done": files_done, "files": len(paths), "path": path}
        try:
            file = _File(services, path)
            unread = again or not file.stored.origin
            changed = False
            if unread:
                # A download that has failed would take as long to fail for each other recording.
                if no_speech_model and file.format.recogniser is SPEECH:
                    raise Unreadable(no_speech_model, "no_model")
                had_text = bool(file.stored.pages)
                file.read_by_model(job, about)
                changed = had_text or bool(file.stored.pages or file.stored.shortfall)
            entry = file.publish(job.cancelled, changed=changed)
        except Unreadable as error:
            if error.cause == "no_model":
                no_speech_model = str(error)
            counts["failed"] += 1
            problems.append({"path": path, "reason": str(error)})
            continue
        if entry and not entry.has_text:
            counts["without_text"] += 1
        else:
            counts["enriched" if unread and file.stored.pages else "unchanged"] += 1
        if entry and entry.problem:
            problems.append({"path": path, "reason": entry.problem})
    result: EnrichedVault = {
        "files": len(paths),
        "enriched": counts["enriched"],
        "unchanged": counts["unchanged"],
        "without_text": counts["without_text"],
        "failed": counts["failed"],
        "problems": problems[:_LISTED],
    }
    return dict(result)


def enrich(tracker: Tracker, entry: Entry, *, describe: bool) -> OperationReport:
    subject = {"path": entry.path, "size": entry.stamp.size, "mtime_ns": entry.stamp.mtime_ns, "describe": describe}
    started = tracker.start("enrich_file", subject, lambda job: _enrich(tracker.services, entry.path, job, describe))
    return tracker.follow(started.id, QUICK_SECONDS)


def describe(tracker: Tracker, operation_id: str, token: str, description: str) -> OperationReport:
    services = tracker.services
    operation = tracker.usable(operation_id)

    def finish() -> Json:
        path = operation.subject["path"]
        stale = "The file was changed or moved after this operation began. Cancel it, and call enrich_file again."
        try:
            file = _File(services, path) if services.index.disk.stamp(path) else None
            if file is None or file.revision != operation.result.get("revision"):
                raise BrainError(Code.CONFLICT, stale, path=path)
            services.index.texts.stored.update(file.size, file.revision, description=description)
            return file.outcome(file.publish(threading.Event(), changed=True))
        except Unreadable as error:
            raise as_error(error, path) from error

    return tracker.report(services.operations.resume(operation.id, token, finish))


def _chosen(tracker: Tracker, places: tuple[str, ...]) -> list[Entry]:
    """Return the attachments at or below each of `places`, once the index has seen what is on disk."""
    tracker.services.index.sync()
    with tracker.vault() as vault:
        found: dict[str, Entry] = {}
        for place in places or ("",):
            folder = "" if place in ("", ".", "./") else vault.locate(place)
            within = vault.view.where(Filters((folder,))).entries
            if not within and folder not in ("", *vault.view.folders):
                within = [attachment(vault, place)]
            found |= {entry.path: entry for entry in within}
    return sorted((entry for entry in found.values() if not entry.is_note), key=by_path)


def enrich_all(tracker: Tracker, places: tuple[str, ...], *, again: bool) -> OperationReport:
    """Start one operation that has the models read every file that they have not."""
    paths = [entry.path for entry in _chosen(tracker, places) if entry.format.recogniser]
    if not all(map(has_model_for, set(map(format_of, paths)))):
        fix = "Install brain[media] as you installed brain."
        message = f"Reading pictures and recordings needs the `media` extra. {fix}"
        raise BrainError(Code.CAPABILITY_UNAVAILABLE, message)
    subject = {"places": list(places), "again": again}
    return tracker.report(
        tracker.start("enrich", subject, lambda job: _enrich_all(tracker.services, paths, again, job))
    )


def forget(tracker: Tracker, places: tuple[str, ...]) -> int:
    """Delete what models and agents have stored for these files, and return how many had any."""
    forgotten = 0
    stored = tracker.services.index.texts.stored
    for entry in _chosen(tracker, places):
        if stored.any_of_size(entry.stamp.size):
            try:
                file = _File(tracker.services, entry.path)
                if stored.forget(file.size, file.revision):
                    forgotten += 1
                    file.publish(threading.Event(), changed=True)
            except Unreadable as error:
                raise as_error(error, entry.path) from error
    return forgotten
