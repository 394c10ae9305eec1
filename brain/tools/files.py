"""List attachments, and look at one."""

import json
import os
from pathlib import Path
from typing import Annotated

from pydantic import Field

from brain.base.errors import BrainError, Code, Json
from brain.toolkit.arguments import Folders
from brain.toolkit.paging import digest
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from brain.toolkit.request import Call
from indexer.attachments.kinds import ENRICHABLE, Kind
from indexer.attachments.source import Cause, Unreadable
from indexer.attachments.texts import FileText
from indexer.filters import Filters
from indexer.index import Index
from indexer.records import Entry
from indexer.view.view import by_path

FilePath = Annotated[str, Field(description="Path, file name or ![[link]]")]
_SHOWN_NOTES = 10
_CODES: dict[Cause, Code] = {
    "broken": Code.IO_ERROR,
    "unavailable": Code.IO_ERROR,
    "too_large": Code.TOO_LARGE,
    "timeout": Code.TOO_LARGE,
    "no_such_page": Code.INVALID_REQUEST,
    "no_model": Code.PROVIDER_UNAVAILABLE,
    "stopped": Code.BUSY,
}


def attachment(vault: Reader, reference: str) -> Entry:
    try:
        entry = vault.find(reference)
    except BrainError as error:
        if error.code != Code.NOT_FOUND:
            raise
        message = "No attachment has that path or name. Try a candidate, or list_files."
        raise BrainError(Code.NOT_FOUND, message, **error.details) from None
    if entry.is_note:
        raise BrainError(Code.INVALID_REQUEST, "That is a note, not an attachment. Use read_note.", path=entry.path)
    return entry


def location_of(index: Index, path: str) -> Path:
    """Raises Unreadable if a symlink has come into the path since it was indexed, as that may lead anywhere."""
    location = index.disk.location(path)
    if Path(os.path.realpath(location)) != location:
        raise Unreadable("It has been moved or replaced by a symlink; look it up again.", "stopped")
    return location


def as_error(error: Unreadable, path: str) -> BrainError:
    return BrainError(_CODES[error.cause], f"The file cannot be used. {error}", path=path)


@tool(limit=(50, 500))
def list_files(vault: Reader, scope: Folders = (), kind: Kind | None = None) -> Json:
    """List attachments (every file but notes), the notes that embed or link to each, and whether its text is
    searchable."""
    within = vault.view.where(Filters(scope)).entries
    files = sorted((entry for entry in within if not entry.is_note and kind in (None, entry.kind)), key=by_path)

    def row(entry: Entry) -> Json:
        notes = list(dict.fromkeys(source.path for _, source in vault.view.backlinks(entry)))
        more = {"embedded_in_total": len(notes)} if len(notes) > _SHOWN_NOTES else {}
        shown = _about(entry) | {"embedded_in": notes[:_SHOWN_NOTES], **more, "has_text": entry.has_text}
        return shown | ({"origin": entry.origin} if entry.origin else {})

    if not files:
        vault.found_nothing()
    return {"files": vault.page.take("files", files, row, lambda entry: entry.path), "total": len(files)}


def _about(entry: Entry) -> Json:
    return {"path": entry.path, "kind": entry.kind, "bytes": entry.stamp.size, "mtime": entry.mtime}


@tool(cursor=True)
def preview_file(call: Call, path: FilePath, page: Annotated[int, Field(ge=1, description="Of a PDF")] = 1) -> Json:
    """Read an attachment's text (of a PDF, one page's), and see a picture or that page as an image."""
    index = call.engine.index
    with Reader(call) as vault:
        entry = attachment(vault, path)
        document = vault.view.document(entry)
    found = FileText(
        document.text, entry.revision, entry.origin, tuple(json.loads(document.packed_pages)), entry.problem
    )
    shown: Json = {}
    # The child process may take seconds, so the index is not held meanwhile.
    try:
        location = location_of(index, entry.path)
        if entry.awaits_text:
            found = index.texts.read(location, entry.path)
        if entry.kind in ("pdf", "image") and not call.arguments["cursor"]:
            preview = index.texts.preview(location, entry.path, page)
            call.attach_image(preview.base64, preview.media_type)
            shown = {"image": {"width": preview.width, "height": preview.height}}
            shown |= {"page": page, "pages": preview.pages} if entry.kind == "pdf" or preview.pages > 1 else {}
        elif page > max(len(found.pages), 1):
            raise Unreadable(f"It has no page {page}; leave out `page`.", "no_such_page")
    except Unreadable as error:
        if error.cause == "no_such_page" or not found.text_of(page):
            raise as_error(error, entry.path) from error
        call.warn(f"There is no image of it. {error}")
    text = found.text_of(page)
    if found.problem and not (text or shown):
        raise BrainError(Code.IO_ERROR, f"The file cannot be used. {found.problem}", path=entry.path)
    if found.problem:
        call.warn(found.problem)
    elif not text and entry.kind in ENRICHABLE:
        call.warn("No text is known for this. enrich_file, in the operations pack, or `brain enrich` can add some.")
    about = _about(entry) | ({"origin": found.origin} if text else {})
    call.page.reserve(about := about | ({"page": page, "pages": len(found.pages)} if found.pages else {}) | shown)
    start, end = call.page.take_text("text", text, digest(text))
    return about | {"text": text[start:end]}
