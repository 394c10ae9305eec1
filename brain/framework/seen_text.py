"""Tell a connection which texts a call has shown it, and refuse to replace one that it has not seen."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path

from brain.base.errors import BrainError, Code
from brain.base.seen import CallHashes
from brain.edits.diff import shared_start
from brain.edits.sections import section_of
from brain.history.plan import Step
from indexer.notes.decode import revision_of
from indexer.notes.lines import Span
from indexer.notes.parse import Heading, Note
from indexer.records import Document, Entry

_MOST_SECTIONS = 200
"""This bound keeps one note from pushing all others out of a connection's memory."""


class SeenText:
    """A note is known by its revision. A section is known by its text, which a save elsewhere leaves as it is."""

    def __init__(self, root: Path, hashes: CallHashes) -> None:
        self._root = root
        self._hashes = hashes

    def read(self, note: Entry, document: Document, given: Span, asked_from: int = 0) -> None:
        """The reply holds that span. It continues what was read before, from the note's start or from `asked_from`."""
        start, end = given
        outline = [(offset, level) for offset, level, _ in document.headings]
        ending_here = [span for span in _parent_sections(outline, len(document.text)) if start < span[1] <= end]
        for origin in {0, asked_from}:
            earlier = "" if start == origin else self._hash(note.path, note.revision, origin, start)
            hashes = self._sections(note.path, document.text, ending_here, (origin, end))
            if (origin, end) == (0, len(document.text)):
                hashes.append(self._hash(note.path, note.revision))
            else:
                hashes.append(self._hash(note.path, note.revision, origin, end))
            self._hashes.gains.append((earlier, hashes))

    def wrote(self, step: Step) -> None:
        """The caller gave all the text that the step leaves."""
        self._hashes.gains.append(("", [self._hash(step.path, revision_of(step.after))]))

    def wrote_section(self, note: Note, start: int) -> None:
        """The caller gave all the text of the section that starts there."""
        sections = _parent_sections_of(note)
        for span in sections:
            if span[0] == start:
                self._hashes.gains.append(("", self._sections(note.path, note.text, sections, span)))

    def changed(self, step: Step) -> None:
        """Whoever had seen the note before its own change has seen it after."""
        if step.source and step.target and not step.carried:
            before = self._hash(step.source, revision_of(step.before))
            self._hashes.gains.append((before, [self._hash(step.target, revision_of(step.after))]))

    def changed_sections(self, step: Step, before: Note, after: Note) -> None:
        """The same holds for each section that the edit lies in. A note that is seen has all its sections seen."""
        path = step.path
        sections = _parent_sections_of(after)
        everything = self._sections(path, after.text, sections, (0, len(after.text)))
        self._hashes.gains.append((self._hash(path, revision_of(step.after)), everything))
        same_until = shared_start(before.text, after.text)
        same_from = len(before.text) - shared_start(before.text[::-1], after.text[::-1])
        growth = len(after.text) - len(before.text)
        for start, end in _parent_sections_of(before):
            if start <= same_until and same_from <= end:
                hashes = self._sections(path, after.text, sections, (start, end + growth))
                self._hashes.gains.append((self._section(path, before.text[start:end]), hashes))

    def check_note(self, path: str, data: bytes) -> None:
        """Raise unless the connection has seen that version of the note."""
        self._require(
            [self._hash(path, revision_of(data))],
            "The note exists, and this connection has not read all of its present text, so nothing was replaced. "
            "Read it first with read_note, to its last page, and give that `revision` as base_revision. "
            "append_note and edit_note change a part with no read.",
            path,
        )

    def check_section(self, note: Note, data: bytes, heading: Heading) -> None:
        """Raise if the section has subsections, unless the connection has seen it."""
        blocks = section_of(note, heading).blocks
        end = blocks[-1].end if blocks else heading.end
        if not any(heading.start < other.start < end for other in note.headings):
            return
        end = max(end, dict(_parent_sections_of(note)).get(heading.start, 0))
        hashes = [self._hash(note.path, revision_of(data)), self._section(note.path, note.text[heading.start : end])]
        self._require(
            hashes,
            "The section has subsections, which would be replaced too, and this connection has not read their "
            "present text. Read it first with read_note and this `heading`, and give that `revision` as "
            "base_revision. To keep the subsections, quote the text to replace as old_text.",
            note.path,
        )

    def _require(self, hashes: list[str], refusal: str, path: str) -> None:
        """Refuse unless the connection has one of the hashes."""
        self._hashes.wanted = hashes
        if not any(text_hash in self._hashes.known for text_hash in hashes):
            raise BrainError(Code.CONFLICT, refusal, path=path)

    def _sections(self, path: str, text: str, spans: list[Span], within: Span) -> list[str]:
        inside = [(start, end) for start, end in spans if within[0] <= start and end <= within[1]]
        return [self._section(path, text[start:end]) for start, end in inside[:_MOST_SECTIONS]]

    def _section(self, path: str, text: str) -> str:
        return self._hash(path, "section", text.rstrip())

    def _hash(self, *parts: object) -> str:
        named = "\0".join(map(str, (self._root, *parts)))
        return hashlib.sha256(named.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def _parent_sections_of(note: Note) -> list[Span]:
    return _parent_sections([(heading.start, heading.level) for heading in note.headings], len(note.text))


def _parent_sections(outline: Sequence[tuple[int, int]], length: int) -> list[Span]:
    """Find the sections that have subsections, from each heading's offset and level."""
    spans = []
    unclosed: list[tuple[int, int]] = []
    previous = 0
    for offset, level in [*outline, (length, 0)]:
        while unclosed and unclosed[-1][1] >= level:
            start, _ = unclosed.pop()
            if start != previous:
                spans.append((start, offset))
        unclosed.append((offset, level))
        previous = offset
    return sorted(spans)
