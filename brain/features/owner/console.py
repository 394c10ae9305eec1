"""What the console asks of the engine, beyond the agents' own tools. With `as_agent`, the agents' rules apply."""

import base64
import secrets
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from brain.access.grants import OWNER, Grant
from brain.base.errors import BrainError, Code, Json
from brain.features.attachments.opening import attachment, location_of
from brain.framework.arguments import FilePath, NotePath
from brain.framework.failures import as_error
from brain.framework.receivers.reader import Reader
from brain.framework.receivers.tracker import Tracker
from brain.framework.registry import owner_call
from indexer.apps.known import pack_dialect
from indexer.attachments.formats.limits import MB
from indexer.attachments.formats.opening import Unreadable, opened
from indexer.filters import Filters
from indexer.notes.links import Style
from indexer.notes.names import fold, folder_of, lineage
from indexer.ranking.query.spelling import completion
from indexer.records import Entry, by_path
from indexer.view.view import View

_SURE_FROM, _SVG_BYTES = 4, 5 * MB
_RUN = secrets.token_hex(4)
"""The index counts its versions anew in each process."""
_ORDERS: dict[str, Callable[[Entry], Any]] = {
    "modified": lambda entry: -entry.mtime,
    "newest": lambda entry: -entry.date.toordinal(),
    "oldest": lambda entry: entry.date,
    "name": lambda entry: fold(entry.title),
}


@owner_call
def vault_version(owner: Tracker) -> Json:
    """It differs whenever a file has changed, or what agents may read."""
    reach = None
    with suppress(BrainError):
        reach = hash(owner.services.rights(Grant()).can_read)
    with owner.vault() as vault:
        return {"version": f"{_RUN}:{vault.view.version}:{reach}"}


@owner_call
def finish_word(owner: Tracker, prefix: str, as_agent: bool = False) -> Json:
    """`sure` unless the prefix may be a whole word that the notes lack, as "cat" is beside "categories"."""
    with _vault(owner, as_agent) as vault:
        model = vault.view.model
        sure = len(prefix) >= _SURE_FROM and not (model and model.knows(prefix.lower()))
        return {"word": completion(vault.view, prefix), "sure": sure}


@owner_call
def outline(owner: Tracker, as_agent: bool = False) -> Json:
    """Every folder and tag, each with the number of notes in and below it."""
    with _vault(owner, as_agent) as vault:
        view = vault.view
        return view.remember("outline", lambda: _outline(view))


def _outline(view: View) -> Json:
    def counts(names_of: Callable[[Entry], Iterable[str]]) -> Counter[str]:
        return Counter(name for entry in view.notes for name in {up for n in names_of(entry) for up in lineage(n)})

    folders, tags = counts(lambda note: [folder_of(note.path)]), counts(lambda note: note.tags)
    return {
        "folders": [[folder, folders[folder]] for folder in view.folders],
        "tags": [[tag, tags[tag]] for tag in sorted(tags, key=fold) if tag],
    }


@owner_call
def browse(
    owner: Tracker,
    filters: Filters,
    order: Literal["modified", "newest", "oldest", "name"],
    most: int,
    as_agent: bool = False,
) -> Json:
    """The notes and bases that pass the filters."""
    with _vault(owner, as_agent) as vault:
        entries = vault.view.where(filters).entries
    files = sorted((each for each in entries if each.is_note or each.format.is_query), key=by_path)
    by_date = order in ("newest", "oldest")
    rows = [
        {"path": file.path, "title": file.title}
        | ({"date": file.date.isoformat()} if by_date else {"mtime": file.mtime})
        for file in sorted(files, key=_ORDERS[order])[:most]
    ]
    return {"hits": rows, "total": len(files), "bases": sum(not file.is_note for file in files)}


@owner_call
def whole_file(owner: Tracker, path: NotePath, revision: str = "", as_agent: bool = False) -> Json:
    """A note with its text, or an attachment without. A note that has been moved is found by its `revision`."""
    with _vault(owner, as_agent) as vault:
        moved = [] if vault.view.get(path) or not revision else [n for n in vault.view.notes if n.revision == revision]
        entry = moved[0] if len(moved) == 1 else vault.find(path)
        about = {"path": entry.path, "title": entry.title, "mtime": entry.mtime, "problem": entry.problem}
        if not entry.is_note:
            return about
        note = {
            "revision": entry.revision,
            "dialect": pack_dialect(entry.dialect),
            "flowing": vault.view.settings.strict_line_breaks,
        }
        return about | note | {"text": vault.whole_text(entry).text}


@owner_call
def link_targets(owner: Tracker, links: list[tuple[str, str, Style]], as_agent: bool = False) -> Json:
    """For each target, source and style, the path and mtime of the file that it leads to, or null."""
    with _vault(owner, as_agent) as vault:
        return {"files": [(file := vault.view.graph.resolve(*link)) and (file.path, file.mtime) for link in links]}


@owner_call
def svg(owner: Tracker, path: FilePath, as_agent: bool = False) -> Json:
    with _vault(owner, as_agent) as vault:
        entry = attachment(vault, path)
    path = entry.path
    if not entry.format.browser_type:
        raise BrainError(Code.INVALID_REQUEST, "That is no SVG file. Use preview_file.")
    try:
        with opened(location_of(owner.services.index, path), _SVG_BYTES) as file:
            return {"data": base64.b64encode(file.read(_SVG_BYTES)).decode(), "mimeType": entry.format.browser_type}
    except Unreadable as error:
        raise as_error(error, path) from error


def _vault(owner: Tracker, as_agent: bool) -> Reader:
    return Reader(owner.services, replace(owner.request, grant=Grant() if as_agent else OWNER))
