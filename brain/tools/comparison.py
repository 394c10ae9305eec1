"""How two notes are alike, and where they differ."""

from brain.base.errors import Json
from brain.edits.diff import DIFF_LINES, unified
from brain.toolkit.arguments import NotePath
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from indexer.notes.names import fold
from indexer.ranking.topics import similarity


@tool(cursor=True)
def compare_notes(vault: Reader, a: NotePath, b: NotePath) -> Json:
    """Compare two notes: their similarity in meaning, the headings that both have, and a unified diff from a to b."""
    notes = [vault.note(a), vault.note(b)]
    first, second = (vault.whole_text(note) for note in notes)
    vault.wants_vectors()
    alike = similarity(vectors, *notes) if (vectors := vault.view.vectors) else None
    vault.release()
    theirs = {fold(text) for _, _, text in second.headings}
    shared = list(dict.fromkeys(text for _, _, text in first.headings if text and fold(text) in theirs))
    answer: Json = vault.page.reserve({"a": notes[0].path, "b": notes[1].path, "similarity": alike and round(alike, 3)})
    answer["shared_headings"] = vault.page.take("headings", shared, str, str, limit=200, share=0.25)
    if (diff := unified(first.text, second.text, notes[0].path, notes[1].path)) is None:
        vault.warn(f"There is no diff of notes with more than {DIFF_LINES:,} lines. Use read_note on their parts.")
        return answer | {"diff": None}
    start, end = vault.page.take_text("diff", diff, (notes[0].revision[:16] + notes[1].revision[:16]))
    return answer | {"diff": diff[start:end]}
