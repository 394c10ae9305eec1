"""What a client can attach without a tool call. Resources cannot page, so they come whole."""

from brain.base.errors import Json
from brain.toolkit.arguments import NotePath
from brain.toolkit.reader import Reader
from brain.toolkit.registry import BOTH, tool


@tool(name="vault://tree", resource=True, sets=BOTH, stands_for=("list_notes", "list_pages"))
def tree(vault: Reader) -> Json:
    """The paths of the folders and notes that may be read, as JSON `{folders, notes}`."""
    return {"folders": vault.view.folders, "notes": [note.path for note in vault.view.notes]}


@tool(name="vault://note", resource=True, sets=BOTH, stands_for=("read_note", "get_page"))
def note(vault: Reader, path: NotePath) -> Json:
    """One note's Markdown, by its percent-encoded path."""
    return {"content": vault.whole_text(vault.note(path)).text}
