"""How two notes are alike, and where they differ."""

import re
from collections.abc import Iterator

from rapidfuzz.distance import Indel, Opcode

from brain.base.errors import Json
from brain.toolkit.arguments import NotePath
from brain.toolkit.reader import Reader
from brain.toolkit.registry import tool
from indexer.notes.names import fold
from indexer.ranking.topics import similarity

DIFF_LINES = 20_000
_AROUND = 3
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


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
    old, new = _LINE.findall(first.text), _LINE.findall(second.text)
    if old != new and len(old) * len(new) > DIFF_LINES**2:
        vault.warn(f"There is no diff of notes with more than {DIFF_LINES:,} lines. Use read_note on their parts.")
        return answer | {"diff": None}
    diff = "".join(_unified(old, new, notes[0].path, notes[1].path))
    start, end = vault.page.take_text("diff", diff, (notes[0].revision[:16] + notes[1].revision[:16]))
    return answer | {"diff": diff[start:end]}


def _unified(old: list[str], new: list[str], old_name: str, new_name: str) -> Iterator[str]:
    # difflib takes minutes on long notes with many equal lines, such as tables and logs.
    hunks: list[list[Opcode]] = []
    for change in (code for code in Indel.opcodes(old, new) if code.tag != "equal"):
        if not hunks or change.src_start - hunks[-1][-1].src_end > 2 * _AROUND:
            hunks.append([])
        hunks[-1].append(change)
    if hunks:
        yield f"--- {old_name}\n+++ {new_name}\n"
    for hunk in hunks:
        before, after = min(_AROUND, hunk[0].src_start), min(_AROUND, len(old) - hunk[-1].src_end)
        done, end = hunk[0].src_start - before, hunk[-1].src_end + after
        yield f"@@ -{_range(done, end)} +{_range(hunk[0].dest_start - before, hunk[-1].dest_end + after)} @@\n"
        added: list[str] = []
        for change in hunk:
            if change.src_start > done:
                yield from (*_marked("+", added), *_marked(" ", old[done : change.src_start]))
                added = []
            yield from _marked("-", old[change.src_start : change.src_end])
            added += new[change.dest_start : change.dest_end]
            done = change.src_end
        yield from (*_marked("+", added), *_marked(" ", old[done:end]))


def _range(start: int, end: int) -> str:
    return f"{start + 1}" if end - start == 1 else f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> list[str]:
    return [mark + line + ("" if line.endswith(("\n", "\r")) else "\n\\ No newline at end of file\n") for line in lines]
