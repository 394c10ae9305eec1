"""Copy files out of the vault, as a zip in brain's data folder."""

from __future__ import annotations

import hashlib
import os
import zipfile
from datetime import datetime
from pathlib import Path

from brain.base.errors import BrainError, io_error
from brain.base.replies.changes import Exported
from brain.framework.receivers.editor import Editor
from brain.history import disk, leftovers
from brain.history.changes import new_id
from indexer.base.files import flush, flush_folder, private_folder, retry_while_in_use
from indexer.notes.names import is_note


def export(editor: Editor, paths: list[str]) -> Exported:
    """Zip those files. Other changes go on meanwhile, and one that touches such a file starts the export again."""
    editor.let_others_write()
    files = {path: editor.services.index.disk.location(editor.files.readable(path)) for path in paths}
    revisions = {path: _revision(file) for path, file in files.items()}
    editor.safeguards.authorise([{"action": "export", "path": path, "revision": revisions[path]} for path in files])
    notes = [path for path in files if is_note(path)]
    folder = private_folder(editor.services.data / "exports")
    staged = folder / f".brain-{new_id()}.tmp"
    archive = folder / f"{datetime.now():%Y%m%d-%H%M%S}-{new_id()}.zip"
    try:
        with editor.services.export_lock:  # The sweep must not meet another export's staged file.
            for leftover in folder.glob(leftovers.PATTERN):
                leftover.unlink(missing_ok=True)
            _pack(staged, files, revisions)
            retry_while_in_use(os.rename, staged, archive)
        flush_folder(folder)
        reply: Exported = {
            "file": str(archive),
            "notes": len(notes),
            "attachments": len(files) - len(notes),
            "bytes": archive.stat().st_size,
        }
        return editor.end_without_change(reply, paths)
    except (BrainError, OSError) as error:
        staged.unlink(missing_ok=True)
        archive.unlink(missing_ok=True)
        raise io_error(error, "write the export") if isinstance(error, OSError) else error from None


def _revision(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _pack(staged: Path, files: dict[str, Path], revisions: dict[str, str]) -> None:
    """Write the zip. Raises unless every file goes in exactly as it was approved."""
    staged.touch(0o600)
    with zipfile.ZipFile(staged, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path, file in files.items():
            # Attachments are mostly compressed already.
            archive.write(file, path, zipfile.ZIP_DEFLATED if is_note(path) else zipfile.ZIP_STORED)
            with archive.open(archive.infolist()[-1]) as packed:
                if hashlib.file_digest(packed, "sha256").hexdigest() != revisions[path]:  # type: ignore[call-overload]
                    raise disk.WriteConflict(path)
    with staged.open("r+b") as written:
        flush(written.fileno())
