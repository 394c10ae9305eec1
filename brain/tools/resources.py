"""What a client can attach without a tool call. Resources cannot page, so they come whole."""

from brain.base.errors import Json
from brain.toolkit.reader import Reader
from brain.toolkit.registry import BOTH, tool
from brain.tools.reading import text_of


@tool(name="vault://tree", resource=True, sets=BOTH)
def tree(vault: Reader) -> Json:
    """The paths of the folders and notes that may be read, as JSON `{folders, notes}`."""
    return {"folders": vault.view.folders, "notes": [note.path for note in vault.view.notes]}


@tool(name="vault://note", resource=True, sets=BOTH)
def note(vault: Reader, path: str) -> Json:
    """One note's Markdown, by its percent-encoded path."""
    return {"content": text_of(vault, vault.note(path)).text}
