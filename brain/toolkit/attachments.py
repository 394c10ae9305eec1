"""What a handler that opens attachments gets."""

from __future__ import annotations

import os
from pathlib import Path

from brain.access.paths import denied
from brain.base.errors import BrainError, Code
from brain.toolkit.reader import Reader
from indexer.attachments.source import Unreadable
from indexer.attachments.texts import FileText, Preview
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
    """Raises Unreadable if a symlink has come into the path since it was indexed, as that may lead anywhere."""
    location = index.disk.location(path)
    if Path(os.path.realpath(location)) != location:
        raise Unreadable("It has been moved or replaced by a symlink; look it up again.", "stopped")
    return location


class Viewer(Reader):
    """A child process may take seconds, so these methods release the view. They raise Unreadable."""

    def _location(self, entry: Entry) -> Path:
        self.release()
        if not self.rights.can_read(entry.path):
            raise denied()
        return location_of(self._index, entry.path)

    def read_text(self, entry: Entry) -> FileText:
        return self._index.texts.read(self._location(entry), entry.path)

    def show(self, entry: Entry, page: int) -> Preview:
        """Attach an image of it to the reply."""
        preview = self._index.texts.preview(self._location(entry), entry.path, page)
        self._request.images.append({"data": preview.base64, "mimeType": preview.media_type})
        return preview

    @property
    def is_first_page(self) -> bool:
        return not self._request.arguments["cursor"]
