"""Edits to a note's text that leave every other character as it was."""

from __future__ import annotations

import difflib
import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import islice

from brain.base.errors import BrainError, Code
from brain.edits.diff import shared_start
from indexer.base import limits
from indexer.notes.decode import Encoding, decode
from indexer.notes.lines import Lines, Span, with_newlines
from indexer.notes.names import fold
from indexer.notes.parse import parse

_SHOWN = 30
_LIST_ITEM = re.compile(r"[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]")
_TABLE_ROW = re.compile(r"[ \t]*\|")
_LEADING_BLANK_LINES = re.compile(r"\A\s*\n")


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def line_end(text: str) -> str:
    """The line end that most of the text's lines have."""
    both = text.count("\r\n")
    counts = {"\n": text.count("\n") - both, "\r\n": both, "\r": text.count("\r") - both}
    return max(counts, key=counts.__getitem__)


def splice(text: str, edits: Iterable[tuple[Span, str]]) -> str:
    """Replace spans that do not overlap."""
    pieces, done = [], 0
    for (start, end), replacement in sorted(edits, key=lambda edit: edit[0]):
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])


def encoded(text: str, encoding: Encoding) -> bytes:
    """The bytes that read back as `text`, in a note's own encoding."""
    if encoding.lossy:
        message = (
            "Some of the note's bytes are not valid text, and an edit would lose them. Rewrite it with write_note."
        )
        raise BrainError(Code.INVALID_REQUEST, message)
    if encoding.mixed:
        raise BrainError(
            Code.INVALID_REQUEST,
            f"The note mixes UTF-8 with other bytes, so it was read as {encoding.codec} and an edit could garble it. "
            "Ask the owner to save it as UTF-8, or rewrite it with write_note, correcting the garbled characters.",
        )
    try:
        data = encoding.encode(text)
    except UnicodeEncodeError:
        data = None
    if data is None or decode(data)[0] != text:
        raise BrainError(
            Code.INVALID_REQUEST,
            f"The note is saved as {encoding.codec}, which cannot hold a character of the new text. Leave that "
            "character out, or rewrite the note with write_note, which then saves it as UTF-8.",
        )
    check_size(len(data))
    return data


def check_size(size: int) -> None:
    if size > limits.NOTE_BYTES:
        message = f"A note may hold at most {limits.NOTE_BYTES // 2**20} MB. Split it into several notes."
        raise BrainError(Code.TOO_LARGE, message)


def overwritten(old: str, content: str) -> str:
    """New content in the old text's line ends, unless it brings its own."""
    if "\r" in content:
        return content
    return old if content == with_lf(old) else content.replace("\n", line_end(old))


def appended(path: str, text: str, content: str, heading: str = "") -> str:
    """Add a paragraph at the end of the text or of a section. An item joins a list, and a row a table."""
    paragraph = _LEADING_BLANK_LINES.sub("", with_lf(content)).rstrip("\n")
    if not paragraph.strip():
        raise BrainError(Code.INVALID_REQUEST, "There is nothing to append. Give some text as content.")
    flat = with_newlines(text)
    end = _section_end(path, text, heading) if heading.strip() else len(text)
    last = len(flat[:end].rstrip(" \t\n"))
    last_line = flat[flat.rfind("\n", 0, last) + 1 : last]
    joins = any(kind.match(last_line) and kind.match(paragraph) for kind in (_LIST_ITEM, _TABLE_ROW))
    at = (flat.find("\n", last) + 1 or len(text)) if joins or end < len(text) else len(text)
    wanted = 1 if joins else 2 if last else int(bool(text) and not flat.endswith("\n"))
    gap = "\n" * (wanted - flat.count("\n", last, at)) if last else "\n" * wanted
    # Without a blank line, an underlined heading would swallow the paragraph.
    tail = "\n\n" if at == end < len(text) else "\n"
    return text[:at] + (gap + paragraph + tail).replace("\n", line_end(text)) + text[at:]


def _section_end(path: str, text: str, heading: str) -> int:
    note, lines = parse(path, text), Lines(text)
    sections = note.sections(heading)
    if not sections:
        names = list(dict.fromkeys(found.text for found in note.headings))
        near = difflib.get_close_matches(heading[:300], names[:2000], n=5)
        raise BrainError(
            Code.NOT_FOUND,
            "The note has no such heading. Use one of the candidates, or append a new heading as part of content.",
            path=path,
            candidates=list(dict.fromkeys([*near, *names]))[:_SHOWN],
        )
    if len(sections) > 1:
        raise BrainError(
            Code.AMBIGUOUS_TARGET,
            "Several headings have that name. Give its parent too, as Parent#Heading, or use edit_note.",
            path=path,
            candidates=[{"line": lines.at(start)} for start, _ in sections[:_SHOWN]],
        )
    end = sections[0][1]
    return end if end == len(text) else lines.span(lines.at(end), lines.at(end))[0]


def replaced(path: str, text: str, old: str, new: str, *, every: bool = False) -> tuple[str, int]:
    """Replace exact text, whichever line ends either side has. Returns the text and the number of replacements."""
    flat, old, new = with_lf(text), with_lf(old), with_lf(new)
    if not old:
        raise BrainError(Code.INVALID_REQUEST, "old_text is empty. Quote the text to replace, or use append_note.")
    count = flat.count(old)
    if not count:
        raise BrainError(
            Code.NOT_FOUND,
            "old_text is not in the note. Read the note, near the candidate lines if any, and copy the text exactly.",
            path=path,
            candidates=[{"line": line} for line in _near_misses(flat, old)],
        )
    if not every and flat.find(old) != flat.rfind(old):
        raise BrainError(
            Code.AMBIGUOUS_TARGET,
            "old_text is in the note more than once. Add some of the text around it, or set replace_all.",
            path=path,
            candidates=[{"line": flat.count("\n", 0, at) + 1} for at in islice(_places(flat, old, 1), _SHOWN)],
        )
    check_size(len(flat) + count * (len(new) - len(old)))
    ending = line_end(text)
    if flat.replace("\n", ending) == text:
        return flat.replace(old, new).replace("\n", ending), count
    # With mixed line ends, what the two texts share at either end must keep its own.
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    middle = new[head : len(new) - tail].replace("\n", ending)
    pairs = [found.start() - number for number, found in enumerate(re.finditer("\r\n", text))]
    spans = ((at + head, at + len(old) - tail) for at in _places(flat, old, len(old)))
    edits = (((start + bisect_left(pairs, start), end + bisect_left(pairs, end)), middle) for start, end in spans)
    return splice(text, edits), count


def _places(text: str, part: str, stride: int) -> Iterable[int]:
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + stride)


def _near_misses(text: str, old: str) -> list[int]:
    """The lines that share the most words with the longest line of `old`."""
    wanted = set(re.findall(r"\w+", fold(max(old.split("\n"), key=len))))
    shared = [len(wanted.intersection(re.findall(r"\w+", line))) for line in fold(text).split("\n")]
    best = max(shared)
    return [number for number, count in enumerate(shared, 1) if count == best and 2 * best >= len(wanted) > 0][:5]
