"""Edits to a note's text that leave every other character as it was."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable
from itertools import islice

from brain.base.errors import BrainError, Code, Json
from brain.edits.diff import shared_start
from indexer.base import limits
from indexer.notes.decode import Encoding, decode
from indexer.notes.lines import Lines, Span
from indexer.notes.names import fold

SHOWN = 30
"""The most candidates that an error lists."""
Edit = tuple[Span, str]


def is_blank(text: str) -> bool:
    """Whether the text holds only white space and characters that show nothing."""
    return all(char.isspace() or unicodedata.category(char) in ("Cc", "Cf") for char in text)


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def line_end(text: str) -> str:
    """Return the line end that most of the text's lines have."""
    both = text.count("\r\n")
    counts = {"\n": text.count("\n") - both, "\r\n": both, "\r": text.count("\r") - both}
    return max(counts, key=counts.__getitem__)


def splice(text: str, edits: Iterable[Edit]) -> str:
    """Replace spans that do not overlap."""
    pieces = []
    done = 0
    for (start, end), replacement in sorted(edits, key=lambda edit: edit[0]):
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])


def encoded(text: str, encoding: Encoding) -> bytes:
    """Return the bytes that read back as `text`, in a note's own encoding."""
    if encoding.lossy:
        message = (
            "Some of the note's bytes are not valid text, and an edit would lose them. Rewrite it with write_note."
        )
        raise BrainError(Code.INVALID_REQUEST, message)
    try:
        data = encoding.encode(text)
    except UnicodeEncodeError:
        data = None
    if encoding.escaped and data is not None and decode(data)[0] != text:
        # The edit has brought stray bytes together that would read as another character.
        data = encoding.bom + text.encode()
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
    """Give new content the old text's line ends, unless it brings its own."""
    if "\r" in content:
        return content
    return old if content == with_lf(old) else content.replace("\n", line_end(old))


def replaced(
    path: str,
    text: str,
    old: str,
    new: str,
    *,
    every: bool = False,
    within: Span | None = None,
    line: int | None = None,
) -> tuple[str, int]:
    """Replace exact text, whichever line ends either side has. Returns the text and the number of replacements.

    Only matches `within` a span count, and with `line` only those that start on it, or else those that run over it.
    """
    flat = with_lf(text)
    old, new = with_lf(old), with_lf(new)
    if not old:
        message = "old_text is empty. Quote the text to replace, give a `heading` to replace, or use append_note."
        raise BrainError(Code.INVALID_REQUEST, message)
    start, end = (len(with_lf(text[:offset])) for offset in within or (0, len(text)))
    if flat.find(old, start, end) < 0:
        elsewhere = _lines_of(flat, _places(flat, old, (0, len(flat)), 1))
        raise BrainError(
            Code.NOT_FOUND,
            "old_text is in the note, but not in that section. Correct `heading`, or leave it out."
            if elsewhere
            else "old_text is not in the note. Read the note, near the candidate lines if any, and copy it exactly.",
            path=path,
            candidates=elsewhere or [{"line": number} for number in _near_misses(flat, old)],
        )
    if line:
        start, end = _around_line(path, flat, old, (start, end), line)
    if not every and flat.find(old, start, end) != flat.rfind(old, start, end):
        raise several_matches(path, flat, _places(flat, old, (start, end), 1), line)
    count = flat.count(old, start, end)
    check_size(len(flat) + count * (len(new) - len(old)))
    ending = line_end(text)
    if flat.replace("\n", ending) == text:
        return (flat[:start] + flat[start:end].replace(old, new) + flat[end:]).replace("\n", ending), count
    # With mixed line ends, what the two texts share at either end must keep its own.
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    middle = new[head : len(new) - tail]
    spans = ((at + head, at + len(old) - tail) for at in _places(flat, old, (start, end), len(old)))
    return splice_flat(text, ((span, middle) for span in spans)), count


def splice_flat(text: str, edits: Iterable[Edit]) -> str:
    """Make edits that were worked out on `with_lf(text)`. New lines get the text's own line end."""
    ending = line_end(text)
    # An offset there lies one further in `text` for each CRLF before it.
    pairs = [found.start() - earlier for earlier, found in enumerate(re.finditer("\r\n", text))]

    def in_text(offset: int) -> int:
        return offset + bisect_left(pairs, offset)

    return splice(text, (((in_text(start), in_text(end)), new.replace("\n", ending)) for (start, end), new in edits))


def several_matches(path: str, flat: str, offsets: Iterable[int], line: int | None) -> BrainError:
    return BrainError(
        Code.AMBIGUOUS_TARGET,
        f"old_text is {'on that line' if line else 'there'} more than once. Add some of the text around it, "
        f"{'' if line else 'give a candidate as `line`, '}or set replace_all.",
        path=path,
        candidates=_lines_of(flat, offsets),
    )


def _around_line(path: str, flat: str, old: str, within: Span, line: int) -> Span:
    lines = Lines(flat)
    first, last = lines.span(line, line) if line <= len(lines) else (len(flat) + len(old), 0)
    for start in (first, first - len(old) + 1):
        span = (max(within[0], start), min(within[1], last + len(old) - 1))
        if flat.find(old, *span) >= 0:
            return span
    raise BrainError(
        Code.NOT_FOUND,
        "old_text is not on that line. Use a candidate's.",
        path=path,
        candidates=_lines_of(flat, _places(flat, old, within, 1)),
    )


def _lines_of(flat: str, offsets: Iterable[int]) -> list[Json]:
    return [{"line": flat.count("\n", 0, at) + 1} for at in islice(offsets, SHOWN)]


def _places(text: str, part: str, within: Span, stride: int) -> Iterable[int]:
    at = text.find(part, *within)
    while at >= 0:
        yield at
        at = text.find(part, at + stride, within[1])


def _near_misses(text: str, old: str) -> list[int]:
    """Return the lines that share the most words with the longest line of `old`."""
    wanted = set(re.findall(r"\w+", fold(max(old.split("\n"), key=len))))
    shared = [len(wanted.intersection(re.findall(r"\w+", line))) for line in fold(text).split("\n")]
    best = max(shared)
    if not wanted or best < len(wanted) / 2:
        return []
    return [line for line, count in enumerate(shared, 1) if count == best][:5]
