"""Make a message fit for a note. Its formatting stays, but it adds no task, tag, link or script to the vault."""

from __future__ import annotations

import re

from brain.edits.text import splice, with_lf
from indexer.notes.lines import Span, blank
from indexer.notes.markdown import Structure, read_structure
from indexer.notes.markers import FENCE_MARKER

_TOP_LEVEL = 4
"""A message's own headings go below those of the days and the speakers."""
_DEEPEST_LEVEL = 6
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
_ACTIVE = re.compile(
    r"""(?mx)
      \[(?=\[)                                                  # a wikilink
    | (?<=!)\[                                                  # a picture, which the app would fetch
    | (?<![\w&/\#])\#(?=[^\s\#])                                # a tag
    | %(?=%) | (?<=<)%                                          # a comment, or a command of Templater's
    | <(?=[A-Za-z/!?])(?![a-z]+://[^\s<>]*>)                    # HTML
    | (?<=:):(?=\s)                                             # a property
    """
)
_TASK = re.compile(r"(?m)^[ \t>]*+(?:(?:[-*+]|\d+[.)])[ \t]++)++(?=\[.\](?!\())")
_SCRIPT = re.compile(r"(?i)[ \t]*(dataviewjs|datacorejsx?|js-engine)\b")
_HASHES = re.compile(r"#+(?=\s|$)")
_END = "\n\nend"


def as_note_text(message: str) -> str:
    text = without_controls(with_lf(message)).strip("\n").rstrip()
    structure = read_structure(text + _END, 0)
    # HTML hides the Markdown within it, so what is code shows only once that is escaped.
    if structure.html:
        text = splice(text, _escapes(text, structure))
        structure = read_structure(text + _END, 0)
    closing = _closing_fence(text, structure)
    edits = [*_escapes(text, structure), *_lower_headings(text, structure), *_plain_fences(text, structure)]
    return splice(text, sorted(edits)) + closing


def without_controls(text: str) -> str:
    return _CONTROLS.sub("", text)


def _escapes(text: str, structure: Structure) -> list[tuple[Span, str]]:
    prose = blank(text, [*structure.code_blocks, *structure.literals], "\0")
    places = {*(found.start() for found in _ACTIVE.finditer(prose)), *(found.end() for found in _TASK.finditer(prose))}
    return [((place, place), "\\") for place in sorted(places) if not _is_escaped(text, place)]


def _is_escaped(text: str, place: int) -> bool:
    start = place
    while start and text[start - 1] == "\\":
        start -= 1
    return (place - start) % 2 == 1


def _lower_headings(text: str, structure: Structure) -> list[tuple[Span, str]]:
    """No heading of a message may pass for a speaker's."""
    edits: list[tuple[Span, str]] = []
    highest = min((level for level, _ in structure.headings), default=_TOP_LEVEL)
    for level, (start, end) in structure.headings:
        if hashes := _HASHES.match(text, start):
            edits.append((hashes.span(), "#" * min(level + max(_TOP_LEVEL - highest, 0), _DEEPEST_LEVEL)))
        elif underline := re.search(r"[=-]+\s*\Z", text[start:end]):
            edits.append(((start + underline.start(),) * 2, "\\"))
    return edits


def _plain_fences(text: str, structure: Structure) -> list[tuple[Span, str]]:
    """Some plugins run the code in a block of their own language."""
    markers = filter(None, (FENCE_MARKER.search(text, start) for start, _ in structure.fences))
    scripts = filter(None, (_SCRIPT.match(text, marker.end()) for marker in markers))
    return [(script.span(1), "js") for script in scripts]


def _closing_fence(text: str, structure: Structure) -> str:
    """An answer that was cut off within its code would otherwise swallow all later messages."""
    for start, end in structure.fences[-1:]:
        if end >= len(text + _END) and (marker := FENCE_MARKER.search(text, start)):
            return f"\n{marker[0]}"
    return ""
