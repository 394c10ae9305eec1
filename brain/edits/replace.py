"""Replace the matches of a pattern, or only those in prose. `text.replaced` does the plain case."""

from __future__ import annotations

from typing import NamedTuple

from brain.base.errors import BrainError, Code
from brain.edits.patterns import replacements
from brain.edits.prose import Prose
from brain.edits.text import SHOWN, Edit, check_size, several_matches, splice_flat, with_lf
from indexer.notes.dialect import Dialect
from indexer.notes.lines import Lines, Span
from indexer.notes.parse import parse

_MOST_MATCHES = 100_000


class Replacement(NamedTuple):
    old: str
    new: str
    is_regex: bool
    prose_only: bool
    every: bool


class Replaced(NamedTuple):
    text: str
    replacements: int
    spared: int


def replaced_matches(
    path: str, text: str, dialect: Dialect, wanted: Replacement, within: Span | None, line: int | None
) -> Replaced:
    """Only matches `within` a span count, and with `line` only those that touch it."""
    flat = with_lf(text)
    start, end = (len(with_lf(text[:offset])) for offset in within or (0, len(text)))
    matches = _matches(flat, wanted, (start, end))
    if line:
        lines = Lines(flat)
        matches = [edit for edit in matches if lines.at(edit[0][0]) <= line <= lines.around(edit[0])[1]]
    prose = Prose(parse(path, flat, dialect)) if wanted.prose_only and matches else None
    edits = [edit for edit in matches if prose.holds(edit[0])] if prose else matches
    spared = len(matches) - len(edits)
    if spared and not edits:
        message = "old_text is only in links, tags, addresses, code or the names of properties. Set prose_only: false."
        raise BrainError(Code.NOT_FOUND, message, path=path, candidates=[], spared=spared)
    if not edits:
        place = "on that line" if line else "in that section" if within else "in the note"
        raise BrainError(Code.NOT_FOUND, f"old_text has no match {place}. Read it again.", path=path, candidates=[])
    if len(edits) > 1 and not wanted.every:
        raise several_matches(path, flat, (first for (first, _), _ in edits[:SHOWN]), line)
    return Replaced(splice_flat(text, prose.fitted(edits) if prose else edits), len(edits), spared)


def _matches(flat: str, wanted: Replacement, within: Span) -> list[Edit]:
    matches: list[Edit] = []
    size = 0
    for edit in replacements(flat, wanted.old, wanted.new, within, is_regex=wanted.is_regex):
        matches.append(edit)
        size += len(edit[1])
        check_size(size)
        if len(matches) > _MOST_MATCHES:
            raise BrainError(Code.TOO_LARGE, f"old_text matches over {_MOST_MATCHES:,} times in one note. Narrow it.")
    return matches
