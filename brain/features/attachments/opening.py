"""Open an attachment that the caller may read."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from brain.access.paths import denied
from brain.base.errors import BrainError, Code
from brain.framework.failures import as_error
from brain.framework.receivers.reader import Reader
from indexer.attachments.texts import FileText, Preview
from indexer.base.problems import ProblemKind
from indexer.describe import describe
from indexer.formats.opening import Unreadable
from indexer.index import Index
from indexer.queries.gaps import Part
from indexer.records import Document, Entry

NO_TEXT_YET = "No text is known for this. enrich_file, in the operations pack, or `brain enrich` can add some."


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
    """Return where a file lies. Raises Unreadable if a symlink, which may lead anywhere, has come into its path."""
    location = index.disk.location(path)
    if Path(os.path.realpath(location)) != location:
        raise Unreadable("It has been moved or replaced by a symlink; look it up again.", "stopped")
    return location


def _location(vault: Reader, entry: Entry) -> Path:
    """Return where the file lies. The view is released, as a child process may take seconds to read it."""
    vault.release()
    if not vault.rights.can_read(entry.path):
        raise denied()
    return location_of(vault.services.index, entry.path)


def read_text(vault: Reader, entry: Entry) -> FileText:
    """Read the file itself, not the index's copy of its text. Raises Unreadable."""
    return vault.services.index.texts.read(_location(vault, entry), entry.path)


def text_of(vault: Reader, entry: Entry) -> tuple[FileText, Document]:
    """Return what a file in the open view says, and the index's copy. One that the index lacks is read now.

    The view is released.
    """
    document = vault.view.document(entry)
    vault.depends_on_file(entry, Part.TEXT)
    vault.release()
    if entry.awaits_text or not entry.format.indexed:
        try:
            return read_text(vault, entry), Document()
        except Unreadable as error:
            raise as_error(error, entry.path) from error
    is_withheld = entry.problem_kinds == ProblemKind.HARMLESS and entry.format.is_document
    return FileText(document.text, entry.revision, entry.origin, document.pages, entry.problem, is_withheld), document


def text_to_read(vault: Reader, entry: Entry) -> tuple[Entry, Document]:
    """Return an attachment with its text, to be read like a note. It raises if the file has no text of that kind."""
    # A canvas's text is its cards in a row, whose lines mean nothing.
    if not entry.format.has_text or entry.format.has_links:
        raise BrainError(Code.INVALID_REQUEST, "That is an attachment, not a note. Use preview_file.", path=entry.path)
    if is_closed(vault, entry):
        raise BrainError(Code.INVALID_REQUEST, f"That is an attachment, not a note. {closed(vault)}", path=entry.path)
    return whole_text(vault, entry)


def whole_text(vault: Reader, entry: Entry) -> tuple[Entry, Document]:
    """Return an attachment in the open view with whatever text it has, and tell the caller what that lacks."""
    found, document = text_of(vault, entry)
    tell_what_lacks(vault, entry, found, has_some=bool(found.text))
    entry = replace(entry, revision=found.revision, origin=found.origin)
    if found.text and not document.text:
        document = describe(entry, found.text, found.pages).document or document
    return entry, document


def is_closed(vault: Reader, entry: Entry) -> bool:
    """Whether the file is a document, and the caller may not read those."""
    return entry.format.is_document and not vault.rights.can_read.documents


def closed(vault: Reader) -> str:
    """Say how the caller can come to read documents."""
    command = vault.services.rules.command("access", "on", "--documents")
    token = ", and then give you a new token" if vault.request.grant.ceiling else ""
    return f"You may not read the text of documents. The owner can run `{command}`{token}."


def tell_what_lacks(vault: Reader, entry: Entry, found: FileText, *, has_some: bool) -> None:
    """Warn if some or all of a file's text is missing. It raises if a fault has left nothing to show."""
    if found.problem and not (has_some or found.is_withheld):
        raise BrainError(Code.IO_ERROR, f"The file cannot be used. {found.problem}", path=entry.path)
    if found.problem:
        vault.warn(found.problem)
    elif is_closed(vault, entry):
        vault.warn(closed(vault))
    elif found.text or not entry.stamp.size:
        return
    elif entry.format.recogniser:
        vault.warn(NO_TEXT_YET)
    elif entry.format.origin:
        vault.warn("brain found no text in it. Whatever it shows is in pictures, or in parts that are not read.")
    else:
        vault.warn(
            "brain cannot read this kind of file, which is not empty. "
            "If it is plain text, the owner can add its suffix to text_suffixes in config.toml."
        )


def show(vault: Reader, entry: Entry, page: int) -> Preview:
    """Attach an image of the file to the reply. Raises Unreadable."""
    preview = vault.services.index.texts.preview(_location(vault, entry), entry.path, page)
    vault.request.images.append({"data": preview.base64, "mimeType": preview.media_type})
    return preview


def is_first_page(vault: Reader) -> bool:
    return not vault.request.arguments["cursor"]
