"""What a client can attach without a tool call. Resources cannot page, so they come whole."""

from brain.base.errors import Json
from brain.toolkit.arguments import NotePath
from brain.toolkit.reader import Reader
from brain.toolkit.registry import EVERY_SET, tool
from indexer.notes.names import fold

_MOST_PATHS = 100


@tool(name="vault://tree", resource=True, sets=EVERY_SET, stands_for=("list_notes", "list_pages"))
def tree(vault: Reader) -> Json:
    """The paths of the folders and notes that may be read, as JSON `{folders, notes}`."""
    return {"folders": vault.view.folders, "notes": [note.path for note in vault.view.notes]}


@tool(name="vault://note", resource=True, sets=EVERY_SET, stands_for=("read_note", "get_page", "fetch"))
def note(vault: Reader, path: NotePath) -> Json:
    """One note's Markdown, by its percent-encoded path."""
    entry = vault.note(path)
    document = vault.whole_text(entry)
    vault.seen.read(entry, document, (0, len(document.text)))
    return {"content": document.text}


@tool(name="vault://paths", resource=True, sets=EVERY_SET, stands_for=("list_notes", "list_pages"))
def paths(vault: Reader, query: str = "") -> Json:
    """The first 100 paths that complete what was typed, as JSON `{paths, total}`."""
    typed = fold(query)
    folded = vault.view.remember("folded paths", lambda: {note.path: fold(note.path) for note in vault.view.notes})
    found = sorted(
        (not key.startswith(typed), f"/{typed}" not in key, key, path) for path, key in folded.items() if typed in key
    )
    return {"paths": [path for *_, path in found[:_MOST_PATHS]], "total": len(found)}
