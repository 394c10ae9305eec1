"""Open an attachment that the caller may read."""

from __future__ import annotations

import os
from pathlib import Path

from brain.access.paths import denied
from brain.base.errors import BrainError, Code
from brain.framework.receivers.reader import Reader
from indexer.attachments.texts import FileText, Preview
from indexer.formats.opening import Unreadable
from indexer.index import Index
from indexer.records import Entry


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


def show(vault: Reader, entry: Entry, page: int) -> Preview:
    """Attach an image of the file to the reply. Raises Unreadable."""
    preview = vault.services.index.texts.preview(_location(vault, entry), entry.path, page)
    vault.request.images.append({"data": preview.base64, "mimeType": preview.media_type})
    return preview


def is_first_page(vault: Reader) -> bool:
    return not vault.request.arguments["cursor"]
