"""Copy notes out of the vault, as a zip."""

import hashlib
import os
import zipfile
from datetime import datetime
from pathlib import Path

from brain.access.grants import Pack
from brain.base.errors import BrainError, Code, Json, io_error
from brain.history import disk
from brain.history.changes import new_id
from brain.toolkit.arguments import Names
from brain.toolkit.editor import Editor
from brain.toolkit.registry import tool
from brain.tools.edits import ApprovalId
from indexer.base.files import flush_folder, private_folder
from indexer.filters import Filters
from indexer.notes.names import is_note


@tool(pack=Pack.OPERATIONS, read_only=False, idempotent=False)
def export_notes(
    editor: Editor, filters: Filters, paths: Names = (), approval_id: ApprovalId = "", idempotency_key: str = ""
) -> Json:
    """Zip the notes with these paths or filters, and the attachments they link to, into brain's data folder.

    The first call gives an approval_id for the owner to approve; then repeat it with that id.
    """
    editor.index.sync()
    files = _chosen(editor, paths, filters)
    revisions = {path: _revision(file) for path, file in files.items()}
    editor.terms.authorise([{"action": "export", "path": path, "revision": revisions[path]} for path in files])
    folder = private_folder(editor.data / "exports")
    disk.sweep(editor.data, ["exports/"])
    staged, archive = folder / f".brain-{new_id()}.tmp", folder / f"{datetime.now():%Y%m%d-%H%M%S}-{new_id()}.zip"
    notes = sum(map(is_note, files))
    try:
        _pack(staged, files, revisions)
        staged.rename(archive)
        flush_folder(folder)
        reply = {"file": str(archive), "notes": notes, "attachments": len(files) - notes}
        return editor.conclude(reply | {"bytes": archive.stat().st_size}, list(files))
    except (BrainError, OSError) as error:
        staged.unlink(missing_ok=True)
        archive.unlink(missing_ok=True)
        raise io_error(error, "write the export") if isinstance(error, OSError) else error from None


def _chosen(editor: Editor, paths: tuple[str, ...], filters: Filters) -> dict[str, Path]:
    with editor.vault() as vault:
        notes = vault.view.where(filters).notes
        if paths:
            named = {vault.note(path).id for path in paths}
            notes = [note for note in notes if note.id in named]
        if not notes:
            raise BrainError(Code.NOT_FOUND, "No note matches. Check the filters with list_notes.", candidates=[])
        linked = {file.path for note in notes for _, file in vault.view.outgoing(note) if file and not file.is_note}
        return {path: vault.location(path) for path in [*(note.path for note in notes), *sorted(linked)]}


def _revision(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _pack(staged: Path, files: dict[str, Path], revisions: dict[str, str]) -> None:
    """Raises unless every file goes in exactly as it was approved."""
    staged.touch(0o600)
    with zipfile.ZipFile(staged, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path, file in files.items():
            # Attachments are mostly compressed already.
            archive.write(file, path, zipfile.ZIP_DEFLATED if is_note(path) else zipfile.ZIP_STORED)
            with archive.open(archive.infolist()[-1]) as packed:
                if hashlib.file_digest(packed, "sha256").hexdigest() != revisions[path]:  # type: ignore[call-overload]
                    raise disk.Overtaken(path)
    with staged.open("r+b") as written:
        os.fsync(written.fileno())
