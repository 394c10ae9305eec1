"""The tools that list attachments, look at one, and make one searchable."""

import re
from typing import Annotated

from pydantic import Field

from brain.access.grants import Pack
from brain.base.cursors import checksum
from brain.base.errors import BrainError, Code
from brain.base.replies.attachments import FilePreview, Files, ListedFile
from brain.base.replies.operations import OperationReport
from brain.features.attachments import enrichment, opening
from brain.features.attachments.opening import attachment
from brain.framework.arguments import FilePath, Folders
from brain.framework.failures import as_error
from brain.framework.receivers.reader import Reader
from brain.framework.receivers.tracker import Tracker
from brain.framework.registry import tool
from brain.framework.rows import Rows, in_path_order
from indexer.filters import Filters
from indexer.formats.opening import Unreadable
from indexer.formats.table import Kind, format_of, suffix_of
from indexer.formats.text import tidy
from indexer.queries.gaps import Needs, Part
from indexer.records import Entry, by_path

_SHOWN_NOTES = 10
_PAGE_ANCHOR = re.compile(r"(?i)#page=([1-9]\d{0,5})[^|\]]*")
DESCRIPTION_CHARS = 100_000


@tool(limit=(50, 500), finds=("files",), joining="rows")
def list_files(vault: Reader, scope: Folders = (), kind: Kind | None = None) -> Files:
    """List attachments (every file but notes), the notes that embed or link to each, and whether its text is
    searchable."""
    within = vault.view.where(Filters(scope)).entries
    files = sorted((entry for entry in within if not entry.is_note and kind in (None, entry.kind)), key=by_path)

    def row(entry: Entry) -> ListedFile:
        with vault.copying() as view:
            graph = view.graph.around([entry.path])
        present = graph.files.get(entry.path)
        backlinks = graph.backlinks(present) if present else []
        notes = list(dict.fromkeys(source.path for _, source in backlinks))
        shown: ListedFile = {
            "path": entry.path,
            "kind": entry.kind,
            "format": suffix_of(entry.path),
            "bytes": entry.stamp.size,
            "mtime": entry.mtime,
            "embedded_in": notes[:_SHOWN_NOTES],
            "has_text": entry.has_text,
        }
        if len(notes) > _SHOWN_NOTES:
            shown["embedded_in_total"] = len(notes)
        if entry.origin:
            shown["origin"] = entry.origin
        return shown

    vault.depends_on(Needs(Part.NAME, Filters(scope), notes=False, attachments=True))
    if files:  # Any note may embed them.
        vault.depends_on(Needs(Part.LINKS))
    rows = Rows(files, row, identity=lambda entry: entry.path, order=lambda entry: in_path_order(entry.path))
    return {"files": rows, "total": len(files)}


@tool(cursor=True, tells_coverage=False)
def preview_file(
    vault: Reader, path: FilePath, page: Annotated[int, Field(ge=1, description="Of a PDF")] = 1
) -> FilePreview:
    """Read an attachment's text (of a PDF, one page's), and see a picture or that page as an image."""
    anchor = _PAGE_ANCHOR.search(path)
    if anchor and format_of(path[: anchor.start()]).paged:
        path = path[: anchor.start()] + path[anchor.end() :]
        page = page if page > 1 else int(anchor[1])
    with vault.copying():
        entry = attachment(vault, path)
        found, _ = opening.text_of(vault, entry)
    preview = None
    try:
        if entry.format.has_preview and opening.is_first_page(vault):
            preview = opening.show(vault, entry, page)
        elif page > max(len(found.pages), 1):
            raise Unreadable(f"It has no page {page}; leave out `page`.", "no_such_page")
    except Unreadable as error:
        if error.cause == "no_such_page" or not found.text_of(page):
            raise as_error(error, entry.path) from error
        vault.warn(f"There is no image of it. {error}")
    text = found.text_of(page)
    if found.text and not (text or found.problem) and entry.format.recogniser:
        vault.warn(opening.NO_TEXT_YET)
    opening.tell_what_lacks(vault, entry, found, has_some=bool(text or preview))
    reply: FilePreview = {
        "path": entry.path,
        "kind": entry.kind,
        "format": suffix_of(entry.path),
        "bytes": entry.stamp.size,
        "mtime": entry.mtime,
        "text": "",
    }
    if text:
        reply["origin"] = found.origin
    if found.pages:
        reply["page"] = page
        reply["pages"] = len(found.pages)
    if preview:
        reply["image"] = {"width": preview.width, "height": preview.height}
        if entry.format.paged or preview.pages > 1:
            reply["page"] = page
            reply["pages"] = preview.pages
    start, end = vault.page.text_span(text, checksum(text), beside=reply)
    reply["text"] = text[start:end]
    return reply


@tool(pack=Pack.OPERATIONS, read_only=False)
def enrich_file(
    tracker: Tracker,
    path: FilePath,
    describe: Annotated[bool, Field(description="Skip the models: add or replace your own description")] = False,
) -> OperationReport:
    """Make a picture, a scanned PDF or a recording searchable, by OCR or transcription; the file is not changed.
    Starts an operation: follow it with operation_status. If its state is awaiting_agent, look with preview_file and
    give a description to operation_continue."""
    with tracker.vault() as vault:
        entry = attachment(vault, path)
    if entry.format.is_plain and entry.format.indexed and not entry.format.is_document:
        raise BrainError(
            Code.INVALID_REQUEST, "The text of this kind of file is searchable as it is. Use search_notes."
        )
    if not (entry.format.recogniser or describe):
        message = "No model reads this kind of file. To describe it yourself, call again with describe=true."
        raise BrainError(Code.INVALID_REQUEST, message)
    return enrichment.enrich(tracker, entry, describe=describe)


@tool(pack=Pack.OPERATIONS, read_only=False, idempotent=False)
def operation_continue(tracker: Tracker, operation_id: str, token: str, text: str) -> OperationReport:
    """Complete an operation that is awaiting_agent: `text` becomes the file's searchable description. The token
    works once."""
    description = tidy(text).strip()
    if len(description) > DESCRIPTION_CHARS:
        raise BrainError(Code.TOO_LARGE, f"`text` is longer than {DESCRIPTION_CHARS:,} characters. Shorten it.")
    if not description:
        raise BrainError(Code.INVALID_REQUEST, "`text` is empty. Describe the file, or use operation_cancel.")
    return enrichment.describe(tracker, operation_id, token, description)
