"""The recorded changes that one caller may know of, and their diffs."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime
from functools import partial

from brain.access.grants import Mode
from brain.access.look import is_most
from brain.base.errors import BrainError, Code
from brain.base.fitting import Room, joined_within
from brain.base.replies.memory import Changes, ListedChange
from brain.edits.text import is_blank
from brain.framework.arguments import read_earliest
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.reader import Reader
from brain.framework.rows import Rows
from brain.history import changes
from brain.history.changes import KEPT_DAYS, FileRecord
from brain.history.fates import ChangedFile, Summary, summaries
from brain.history.patch import Patch
from indexer.notes.decode import decode
from indexer.notes.names import NOTE_SUFFIX, fold, folder_of, is_note, is_within

_MOST_PATHS = 10
_DIFF_BYTES = 16_000


class _Sight:
    """It decides which changes a caller may see. It goes by copies, and needs no open view."""

    def __init__(self, vault: Reader) -> None:
        with vault.copying() as view:
            self._files = view.graph.files
            self._folders = {"", *view.folders}
        self._can_read = vault.rights.can_read
        self._ignore = vault.services.index.disk.ignore
        self._is_owner = vault.rights.owner
        self.is_restricted = self._can_read.hides_files or bool(self._ignore.files)

    def admits(self, change: Summary) -> bool:
        if change.was_hidden and not self._is_owner:
            return False
        if files := _shown(change):
            return all(self._admits_file(file, change) for file in files)
        return bool(change.folders) and all(map(self._admits_folder, change.folders))

    def _admits_file(self, file: ChangedFile, change: Summary) -> bool:
        fate = file.fate
        if not all(map(self._is_readable, filter(None, {file.source, file.target, fate.path}))):
            return False
        if not self.is_restricted:
            return True
        # What has gone without a record may lie in a hidden folder, or its folder may be hidden under a new name.
        if fate.is_deleted:
            return folder_of(fate.path) in self._folders or folder_of(fate.path) in change.folders
        return not fate.is_lost and self._files.get(fate.path) is not None

    def _admits_folder(self, folder: str) -> bool:
        return self._can_read(f"{folder}/") and not self._ignore.hides(folder, folder=True)

    def _is_readable(self, path: str) -> bool:
        return self._can_read(path) and not self._ignore.hides(path)


def listed(vault: Reader, path: str, since: str) -> Changes:
    earliest = read_earliest("since", since, vault.now).timestamp() if since else 0
    places = _places(vault, path)
    sight = _Sight(vault)
    with vault.services.history.store.transaction() as db:
        found = summaries(db, earliest)
    wanted = [change for change in found if _concerns(change, places) and sight.admits(change)]
    if path and not wanted:
        vault.warn("Only changes made through brain are recorded. `path` is a note, or a folder from the vault's root.")
    return {"changes": _rows(vault, wanted)}


def one(vault: Reader, change_id: str, path: str) -> Changes:
    """Describe a change with its diff. With `path`, the diff is of that note or folder alone."""
    if not vault.rights.mode.covers(Mode.WRITE):
        message = (
            "A diff holds text that was removed, so it needs the mode write. Leave out `change_id`, or ask the owner."
        )
        raise BrainError(Code.PERMISSION_DENIED, message)
    places = _places(vault, path)
    sight = _Sight(vault)
    with vault.services.history.store.transaction() as db:
        change = next((each for each in summaries(db) if each.id == change_id.strip().lower()), None)
        if not change or not sight.admits(change):
            message = (
                f"No change that you may see has that id. Leave it out for the list; changes last {KEPT_DAYS} days."
            )
            raise BrainError(Code.NOT_FOUND, message)
        files = [file for file in _shown(change) if _is_at(file, places)]
        ids = {change.id, *(file.fate.last_change for file in files)}
        records = {(each, record.path): record for each in ids for record in changes.find(db, each).files}
    if change.files and not files:
        raise BrainError(Code.NOT_FOUND, "That change has no file at `path`. Leave `path` out.")
    withheld = []

    def diff(file: ChangedFile) -> str:
        record = records[change.id, file.target or file.source or ""]
        latest = records.get((file.fate.last_change, file.fate.path), record)
        if record.carried or _may_show_text(vault, sight, file, record, latest):
            return record.patch.diff(file.source, file.target)
        withheld.append(file)
        return Patch.between(b"", b"").diff(file.source, file.target)

    text, whole = joined_within(Room(_DIFF_BYTES), map(diff, files))
    reply: Changes = {"changes": _rows(vault, [change]), "diff": text}
    if withheld:
        vault.warn("The diff never shows the text of a canvas, or of a note that was deleted, emptied or replaced.")
    if whole < len(files):
        vault.warn(f"The diff has room for {whole:,} of {len(files):,} files in full. Give `path` for one of them.")
    if left_out := len({*withheld, *files[whole:]}):
        reply["diff_left_out"] = left_out
    return reply


def _may_show_text(vault: Reader, sight: _Sight, file: ChangedFile, record: FileRecord, latest: FileRecord) -> bool:
    """Old text is shown only of a note that is still there for the caller to read."""
    fate = file.fate
    if not file.target or fate.is_deleted or fate.is_lost or not is_note(fate.path):
        return False
    present = next((document.text for _, document in vault.lease.documents([fate.path])), "")
    if is_blank(present) or is_blank(decode(record.patch.new)[0]):
        return False
    if not sight.is_restricted:
        return True
    # The owner may have moved the note to a hidden folder, and begun another of its name.
    last_known = record if latest.carried else latest
    lines = list(filter(None, map(str.strip, decode(last_known.patch.new)[0].splitlines())))
    present_lines = set(map(str.strip, present.splitlines()))
    return is_most([line for line in lines if line in present_lines], lines)


def _places(vault: Reader, path: str) -> set[str]:
    """Return the folded paths that the argument may mean. The note or folder need not exist any more."""
    if not path.strip("/. "):
        return set()
    with vault.copying():
        places = {path.strip().strip("/")}
        with suppress(BrainError):
            places.add(vault.find(path).path)
        with suppress(BrainError):
            places.add(vault.locate(path.rstrip("/")))
    return {fold(place + suffix) for place in places for suffix in ("", NOTE_SUFFIX)}


def _shown(change: Summary) -> list[ChangedFile]:
    return [file for file in change.files if Editor.is_shown(file.fate.path)]


def _lies_in(path: str | None, places: set[str]) -> bool:
    return any(is_within(fold(path), place) for place in places) if path else False


def _is_at(file: ChangedFile, places: set[str]) -> bool:
    return not places or any(_lies_in(path, places) for path in {file.source, file.target, file.fate.path})


def _concerns(change: Summary, places: set[str]) -> bool:
    if not places or any(_is_at(file, places) for file in _shown(change)):
        return True
    return any(_lies_in(folder, places) for folder in change.folders)


def _rows(vault: Reader, found: list[Summary]) -> list[ListedChange]:
    show = partial(_row, now=vault.now)
    return Rows(found, show, identity=lambda change: change.id, order=lambda change: (-change.at, ""))


def _row(change: Summary, now: datetime) -> ListedChange:
    ends = (path for file in _shown(change) for path in (file.source, file.target) if path)
    paths = list(dict.fromkeys(ends)) or change.folders
    row: ListedChange = {
        "change_id": change.id,
        "at": datetime.fromtimestamp(change.at, now.tzinfo).isoformat(timespec="seconds"),
        "tool": change.tool,
        "caller": change.caller,
        "paths": paths[:_MOST_PATHS],
        "undone": change.is_undone,
    }
    if len(paths) > _MOST_PATHS:
        row["paths_total"] = len(paths)
    return row
