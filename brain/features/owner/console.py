"""What the console asks of the engine, beyond the agents' own tools. The view is that of the request's grant."""

import base64
import secrets
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Literal

from brain.access.grants import Grant
from brain.base.errors import BrainError, Code
from brain.base.replies.console import (
    Browsed,
    BrowsedFile,
    FinishedWord,
    Image,
    LinkTargets,
    Outline,
    VaultDialect,
    VaultVersion,
    WholeFile,
)
from brain.features.attachments.opening import attachment, is_closed, location_of, whole_text
from brain.framework.arguments import FilePath, NotePath
from brain.framework.failures import as_error
from brain.framework.receivers.tracker import Tracker
from brain.framework.registry import owner_call
from indexer.apps.known import pack_dialect
from indexer.filters import Filters
from indexer.formats.limits import MB
from indexer.formats.opening import Unreadable, opened
from indexer.notes.links import Style
from indexer.notes.names import fold, folder_of, with_ancestors
from indexer.ranking.query.spelling import completion
from indexer.records import Entry, by_path
from indexer.view.view import View

_SURE_FROM = 4
_SVG_BYTES = 5 * MB
_PROCESS = secrets.token_hex(4)
"""The index counts its versions anew in each process."""
_ORDERS: dict[str, Callable[[Entry], Any]] = {
    "modified": lambda entry: -entry.mtime,
    "newest": lambda entry: -entry.date.toordinal(),
    "oldest": lambda entry: entry.date,
    "name": lambda entry: fold(entry.title),
}


@owner_call
def vault_version(owner: Tracker) -> VaultVersion:
    """The version differs whenever a file has changed, or what agents may read."""
    reach = None
    with suppress(BrainError):
        reach = hash(owner.services.rights(Grant()).can_read)
    with owner.vault() as vault:
        return {"version": f"{_PROCESS}:{vault.view.version}:{reach}"}


@owner_call
def finish_word(owner: Tracker, prefix: str) -> FinishedWord:
    """Complete a word. That is not `sure` if the prefix may be a whole word, as "cat" is beside "categories"."""
    with owner.vault() as vault:
        model = vault.view.model
        sure = len(prefix) >= _SURE_FROM and not (model and model.knows(prefix.lower()))
        return {"word": completion(vault.view, prefix), "sure": sure}


@owner_call
def outline(owner: Tracker) -> Outline:
    """List every folder and tag, each with the number of notes in and below it."""
    with owner.vault() as vault:
        view = vault.view
        return view.remember("outline", lambda: _outline(view))


def _outline(view: View) -> Outline:
    def counts(names_of: Callable[[Entry], Iterable[str]]) -> Counter[str]:
        """A note counts once for each of its names, and for each name above those."""
        found: Counter[str] = Counter()
        for note in view.notes:
            found.update(with_ancestors(names_of(note)))
        return found

    folders = counts(lambda note: [folder_of(note.path)])
    tags = counts(lambda note: note.tags)
    return {
        "folders": [(folder, folders[folder]) for folder in view.folders],
        "tags": [(tag, tags[tag]) for tag in sorted(tags, key=fold) if tag],
    }


@owner_call
def browse(
    owner: Tracker,
    filters: Filters,
    order: Literal["modified", "newest", "oldest", "name"],
    most: int,
) -> Browsed:
    """List the notes, documents and bases that pass the filters."""
    with owner.vault() as vault:
        entries = vault.view.where(filters).entries
    files = sorted((each for each in entries if each.format.has_text or each.format.is_query), key=by_path)

    def row(file: Entry) -> BrowsedFile:
        if order in ("newest", "oldest") or filters.since or filters.until:
            return {"path": file.path, "title": file.title, "date": file.date.isoformat()}
        return {"path": file.path, "title": file.title, "mtime": file.mtime}

    shown = sorted(files, key=_ORDERS[order])[:most]
    return {"hits": list(map(row, shown)), "total": len(files), "notes": sum(file.is_note for file in files)}


@owner_call
def whole_file(owner: Tracker, path: NotePath, revision: str = "") -> WholeFile:
    """Give a note or a document with its text, or another file without. A moved note is found by its `revision`."""
    with owner.vault() as vault:
        moved = []
        if revision and not vault.view.get(path):
            moved = [note for note in vault.view.notes if note.revision == revision]
        entry = moved[0] if len(moved) == 1 else vault.find(path)
        file: WholeFile = {"path": entry.path, "title": entry.title, "mtime": entry.mtime, "problem": entry.problem}
        if entry.is_note:
            file["revision"] = entry.revision
            file["dialect"] = pack_dialect(entry.dialect)
            file["flowing"] = vault.view.settings.strict_line_breaks
            file["text"] = vault.whole_text(entry).text
        elif is_closed(vault, entry):
            raise BrainError(Code.PERMISSION_DENIED, "Agents may not read documents. The page Agents has the switch.")
        elif entry.format.has_text and not (entry.format.paged or entry.format.has_links):
            file["text"] = whole_text(vault, entry)[1].text
        return file


@owner_call
def vault_dialect(owner: Tracker) -> VaultDialect:
    """Name the dialect in which the console is to read the cells of a base."""
    return {"dialect": pack_dialect(owner.services.index.disk.settings.dialect)}


@owner_call
def link_targets(owner: Tracker, links: list[tuple[str, str, Style]]) -> LinkTargets:
    """Resolve links, each given as its target, source and style."""
    with owner.vault() as vault:
        files = [vault.view.graph.resolve(*link) for link in links]
    return {"files": [(file.path, file.mtime) if file else None for file in files]}


@owner_call
def svg(owner: Tracker, path: FilePath) -> Image:
    with owner.vault() as vault:
        entry = attachment(vault, path)
    path = entry.path
    if not entry.format.browser_type:
        raise BrainError(Code.INVALID_REQUEST, "That is no SVG file. Use preview_file.")
    try:
        with opened(location_of(owner.services.index, path), _SVG_BYTES) as file:
            return {"data": base64.b64encode(file.read(_SVG_BYTES)).decode(), "mimeType": entry.format.browser_type}
    except Unreadable as error:
        raise as_error(error, path) from error
