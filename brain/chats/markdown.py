"""Make a message fit for a note. Its formatting stays, but it adds no task, tag, link or script to the vault."""

from __future__ import annotations

import re
from typing import Any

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
    | \](?=\((?!<?[A-Za-z][\w+.-]+:))                           # a link to a file, which is none of the vault's
    | (?<![\w&/\#])\#(?=[^\s\#])                                # a tag
    | %(?=%) | (?<=<)%                                          # a comment, or a command of Templater's
    | <(?=[A-Za-z/!?])(?![a-z]+://[^\s<>]*>)                    # HTML
    | (?<=:):(?=\s)                                             # a property
    """
)
_FILE_DEFINITION = re.compile(
    r"""(?mx) ^ (?: [ \t>] | [-*+][ \t] | \d+[.)][ \t] )*+
    (?= \[ [^\]^\n]++ \]: [ \t]*+ (?!<?[A-Za-z][\w+.-]+:) \S++ [ \t]*+ (?: $ | ["'(] ) )   # [label]: file "title"
    """
)
_TASK = re.compile(r"(?m)^[ \t>]*+(?:(?:[-*+]|\d+[.)])[ \t]++)++(?=\[.\](?!\())")
_SCRIPT = re.compile(r"(?i)[ \t]*(dataviewjs|datacorejsx?|js-engine)\b")
_INLINE_SCRIPT = re.compile(r"`++\s*+(?=\$=)")
_ZERO_WIDTH_SPACE = "\u200b"
_HASHES = re.compile(r"#+(?=\s|$)")
_END = "\n\nend"


def as_note_text(message: str) -> str:
    text = without_controls(with_lf(message)).strip("\n").rstrip()
    structure, maths = _read(text)
    # HTML and definitions hide the Markdown within them, so what is code shows only once they are escaped.
    if structure.html or _FILE_DEFINITION.search(text):
        text = splice(text, _escapes(text, structure, maths))
        structure, maths = _read(text)
    closing = _closing_fence(text, structure)
    edits = [
        *_escapes(text, structure, maths),
        *_lower_headings(text, structure),
        *_plain_fences(text, structure),
        *_plain_literals(text, structure),
    ]
    # Templater also runs the commands that stand in code, where a backslash would show.
    return splice(text, sorted(edits)).replace("<%", f"<{_ZERO_WIDTH_SPACE}%") + closing


def without_controls(text: str) -> str:
    return _CONTROLS.sub("", text)


def _read(text: str) -> tuple[Structure, set[int]]:
    """Return the message's structure, and the offsets that lie in its inline maths."""
    maths: set[int] = set()

    def observe(event: Any, span: Span) -> None:
        if isinstance(event, dict) and "InlineMath" in event:
            maths.update(range(*span))

    return read_structure(text + _END, 0, observe if "$" in text else None), maths


def _escapes(text: str, structure: Structure, maths: set[int]) -> list[tuple[Span, str]]:
    prose = blank(text, [*structure.code_blocks, *structure.literals], "\0")
    places = {found.start() for found in _ACTIVE.finditer(prose)}
    places.update(found.end() for opening in (_TASK, _FILE_DEFINITION) for found in opening.finditer(prose))
    return [_escape(text, place, maths) for place in sorted(places) if not _is_escaped(text, place)]


def _escape(text: str, place: int, maths: set[int]) -> tuple[Span, str]:
    """In a formula a backslash would start a command. A space means nothing there, and parts the signs too."""
    if place in maths and text[place] in "<[]" and text[place - 1] != "!":
        return (place + 1, place + 1), " "
    return (place, place), "\\"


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


def _plain_literals(text: str, structure: Structure) -> list[tuple[Span, str]]:
    """Dataview runs inline code that starts with `$=`, and a backslash would show there."""
    scripts = filter(None, (_INLINE_SCRIPT.match(text, start) for start, _ in structure.literals))
    return [((script.end(), script.end()), _ZERO_WIDTH_SPACE) for script in scripts]


def _closing_fence(text: str, structure: Structure) -> str:
    """An answer that was cut off within its code would otherwise swallow all later messages."""
    for start, end in structure.fences[-1:]:
        if end >= len(text + _END) and (marker := FENCE_MARKER.search(text, start)):
            return f"\n{marker[0]}"
    return ""
