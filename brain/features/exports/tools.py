"""Copy notes out of the vault, as a zip."""

from brain.access.grants import Pack
from brain.base.errors import BrainError, Code
from brain.base.replies.changes import Exported
from brain.features.exports import archive
from brain.framework.arguments import ApprovalId, Names
from brain.framework.coverage import told
from brain.framework.receivers.editor import Editor
from brain.framework.registry import tool
from indexer.filters import Filters
from indexer.queries.gaps import Needs, Part


@tool(pack=Pack.OPERATIONS, read_only=False, idempotent=False)
def export_notes(
    editor: Editor, filters: Filters, paths: Names = (), approval_id: ApprovalId = "", idempotency_key: str = ""
) -> Exported:
    """Zip the notes with these paths or filters, and the attachments they link to, into brain's data folder.

    The first call gives an approval_id for the owner to approve; then repeat it with that id.
    """
    with editor.vault(synced=True) as vault:
        vault.check_folders(refuse=True)
        notes = vault.view.where(filters).notes
        if paths:
            named = {vault.note(path).id for path in paths}
            notes = [note for note in notes if note.id in named]
        elif gaps := vault.gaps(Needs(Part.NAME, filters)):
            vault.warn(told(gaps))
        if not notes:
            raise BrainError(Code.NOT_FOUND, "No note matches. Check the filters with list_notes.", candidates=[])
        graph = vault.view.graph.leaving(notes)
    ends = (file for note in notes for _, file in graph.outgoing(note))
    linked = {file.path for file in ends if file and not file.is_note}
    return archive.export(editor, [*(note.path for note in notes), *sorted(linked)])
