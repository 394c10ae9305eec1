"""Search the notes' raw text line by line, as ripgrep does."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import compress, count

from indexer.base.patterns import BadPattern, Matcher, compile_pattern, literal
from indexer.notes.lines import Span
from indexer.queries.matcher import YieldingMatcher
from indexer.records import Entry
from indexer.text.matches import match_finder
from indexer.view.lease import Lease

PATTERN_CHARS = 1000
PATTERN_REPEATS = 1000
SECONDS = 20
_LEAST_SHOWN_CHARS = 200
"""A part of a long line has at least so many characters."""
_WORD_CHARS = 20
# Whatever could match a line end, or tell a line from a whole text. A pattern without any needs no look at each line.
_MAY_CROSS_LINES = re.compile(r"\\[sWDxuUpPtrafvB]|\[\^|\[:|\(\?[a-zA-Z-]*[sx]|[\x00-\x1f]")
_ANCHORED = re.compile(r"\\[Az]|\(\?[a-zA-Z]*-[a-zA-Z]*[mR]")
_AT_LINE_START = re.compile(r"(?<![\[\\])\^|\\A")
_QUOTE_MARKERS = re.compile(rb"(?m)^[ \t>]+")
_STRUCTURE = re.compile(r"\\[pPxuU]\{[^{}]*\}|\\.|\[(?:\\.|[^\\\]])*+\]|\{\s*(?:\d+\s*,\s*)?(\d+)[\s,]*\}|.", re.DOTALL)


class Pattern:
    """A text or a regular expression to find. Text may span lines, and an expression may not. Raises BadPattern."""

    def __init__(self, query: str, *, regex: bool, case_sensitive: bool, across_lines: bool = False) -> None:
        """With `across_lines`, a space in a text also matches a line end of a note."""
        self._is_text = not regex
        self._across_lines = across_lines and not regex and " " in query
        self._words = query.split()
        self._at_line_start = regex and bool(_AT_LINE_START.search(query))
        self._size = len(unicodedata.normalize("NFD", query).encode(errors="replace"))
        if regex:
            size = _checked_size(query)
            compile_pattern(query)  # It must be valid alone, so that a stray bracket cannot pair with one of ours.
            source = query
            self._extra_lines = 0
        else:
            size = len(query)
            lines = re.split(r"\r\n|\n|\r", query)
            source = r"(?:\r\n|\n|\r)".join(map(_either_form, lines))
            self._extra_lines = len(lines) - 1
        flags = "mR" if case_sensitive else "mRi"
        self._source = f"(?{flags}){source}"
        self._matcher = YieldingMatcher(self._source, size, SECONDS)
        self._matches = self._matcher.matches
        self._anchored = regex and bool(_ANCHORED.search(query))
        self._by_line = regex and bool(self._anchored or _MAY_CROSS_LINES.search(query) or self._matches(b""))

    def occurs_in(self, text: bytes) -> bool:
        if len(text) <= self._matcher.quick_bytes or self._extra_lines:
            return self._occurs_in(text)
        return any(map(self._occurs_in, _pieces(text, self._matcher.quick_bytes // 2)))

    def occurs_in_file(self, entry: Entry, text: bytes) -> bool:
        """Nobody knows where the lines of a PDF or a picture break, so there text may run across them."""
        if self.occurs_in(text):
            return True
        return self._may_reflow(entry) and self._has_longest_word(text) and self.occurs_in(_reflowed(entry, text))

    @cached_property
    def _has_longest_word(self) -> Matcher:
        """This spares most files the joining of their lines."""
        return compile_pattern(f"(?i){_either_form(max(self._words, key=len, default=''))}")

    def _may_reflow(self, entry: Entry) -> bool:
        return self._across_lines if entry.is_note else self._is_text and entry.format.reflows

    def lines_in_file(self, entry: Entry, text: bytes) -> list[tuple[int, bytes]]:
        """Do as `lines_in` does. A match that runs across lines, where it may, comes with those lines as one."""
        found = dict(self.lines_in(text))
        if not self._may_reflow(entry) or self._extra_lines:
            return list(found.items())
        lines = [_reflowed(entry, line) for line in text.splitlines()]
        for first, line in enumerate(lines):
            if line and first + 1 not in found:
                # A match in the rest alone belongs to a later line.
                rest = _start_of(lines, first + 1, self._size)
                if self._matches(line + b" " + rest) and not self._matches(rest):
                    found[first + 1] = line + b" " + rest
        return sorted(found.items())

    def _occurs_in(self, piece: bytes) -> bool:
        if not (self._anchored or self._matches(piece)):
            return False
        return not self._by_line or any(map(self._matches, piece.splitlines()))

    def lines_in(self, text: bytes) -> list[tuple[int, bytes]]:
        """Return each line on which a match starts, with its number."""
        lines = text.splitlines()
        tried = (self._lines_from(lines, first) for first in range(len(lines))) if self._extra_lines else lines
        return [(index + 1, lines[index]) for index in compress(count(), map(self._matches, tried))]

    def _lines_from(self, lines: list[bytes], first: int) -> bytes:
        """Join as many lines as the query has. The query may end in the line end of the text's last line."""
        last = first + self._extra_lines
        joined = b"\n".join(lines[first : last + 1])
        return joined + b"\n" if last == len(lines) else joined

    def shown(self, line: bytes, width: int) -> str:
        """Return the line or, of a longer one, `width` characters around its first matches. `…` marks each cut."""
        text = line.decode().strip()
        if len(text) <= width:
            return text
        ends = self._match_ends(line.decode(), most=max(width // _LEAST_SHOWN_CHARS, 1))
        parts = [_around(text, ends[0], width)]
        if ends[-1] > parts[0][1]:
            parts = _joined([_around(text, end, width // len(ends)) for end in ends])
        before = "…" if parts[0][0] > 0 else ""
        after = "…" if parts[-1][1] < len(text) else ""
        return before + " … ".join(text[start:end] for start, end in parts) + after

    def around_first(self, line: bytes, width: int) -> str:
        """Return one unbroken part of the line, of up to `width` characters, that holds its first match."""
        text = line.decode().strip()
        if len(text) <= width:
            return text
        start, end = _around(text, self._match_ends(line.decode(), most=1)[0], width)
        return text[start:end]

    def spans_in(self, line: str) -> list[Span]:
        """Return where the matches lie in a short line."""
        spans = self._find_spans(line)
        # The finder takes the end of each match for the start of a line.
        return spans[:1] if self._at_line_start else spans

    @cached_property
    def _find_spans(self) -> Callable[[str], list[Span]]:
        return match_finder(self._source)

    def _match_ends(self, line: str, most: int) -> list[int]:
        """Find where the first matches end, counted from the end of the indentation, which a match may include.

        Those just after another are passed over, as its part shows them.
        """
        ends = [self._match_end(line)]
        while len(ends) < most:
            start = ends[-1] + _LEAST_SHOWN_CHARS // 4
            rest = line[start:]
            if not rest or not self._matches(rest.encode()):
                break
            ends.append(start + self._match_end(rest))
        indentation = len(line) - len(line.lstrip())
        return [end - indentation for end in ends]

    def _match_end(self, text: str) -> int:
        """The matcher only says whether there is a match, so look for the shortest beginning that has one."""

        def has_match(length: int) -> bool:
            # A cut can make a match for `\b` or `$`. One that is real outlasts the next character.
            return self._matches(text[:length].encode()) and self._matches(text[: length + 1].encode())

        return bisect_left(range(len(text)), True, key=has_match)


def _around(text: str, middle: int, width: int) -> Span:
    """Return a part of the text around an offset, of whole words where they are short."""
    start = max(0, min(middle - width // 2, len(text) - width))
    end = start + width
    if start > 0:
        start = text.find(" ", start - 1, start + _WORD_CHARS) + 1 or start
    if end < len(text) and (space := text.rfind(" ", end - _WORD_CHARS, end + 1)) >= 0:
        end = space
    return start, end


def _joined(spans: list[Span]) -> list[Span]:
    joined = spans[:1]
    for start, end in spans[1:]:
        if start <= joined[-1][1] + len(" "):
            joined[-1] = (joined[-1][0], end)
        else:
            joined.append((start, end))
    return joined


def _reflowed(entry: Entry, text: bytes) -> bytes:
    """Return the text on one line, without the times of subtitles and the markers of a note's quotations."""
    if entry.is_note and b">" in text:
        text = _QUOTE_MARKERS.sub(b"", text)
    places = entry.format.places
    return b" ".join((places.removed_from(text) if places else text).split())


def _start_of(lines: list[bytes], first: int, size: int) -> bytes:
    """Join the lines from that one on, up to so many bytes."""
    joined = b""
    while first < len(lines) and len(joined) < size:
        joined = (joined + b" " + lines[first]).strip()
        first += 1
    return joined[:size].decode(errors="ignore").encode()


def _either_form(text: str) -> str:
    """Return a pattern for the text in which an accent may be part of its letter, or follow it."""
    spellings = dict.fromkeys([text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)])
    return f"(?:{'|'.join(map(literal, spellings))})"


def _checked_size(pattern: str) -> int:
    """Return the pattern's length with its repetitions written out, in which the cost of matching is linear."""
    if len(pattern) > PATTERN_CHARS:
        raise BadPattern(f"it is longer than {PATTERN_CHARS:,} characters")
    sizes = [0]  # There is one for each group that is open.
    last = 0
    for token in _STRUCTURE.finditer(pattern):
        if token[0] in ("\\n", "\n"):
            raise BadPattern("a pattern matches within one line; for text that spans lines, use the mode exact")
        if token[0] == "(":
            sizes.append(0)
            continue
        if token[1]:
            sizes[-1] -= last
            last *= int(token[1][:9])
        else:
            last = sizes.pop() if token[0] == ")" and len(sizes) > 1 else 1
        sizes[-1] += last
        if sum(sizes) > PATTERN_CHARS + PATTERN_REPEATS:
            raise BadPattern(f"it repeats more than {PATTERN_REPEATS:,} times; use * or +")
    return sum(sizes)


def _pieces(text: bytes, size: int) -> Iterator[bytes]:
    """Cut a text at the first line end after every `size` bytes."""
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + size) + 1 or len(text)
        yield text[start:end]
        start = end


def matching(lease: Lease, files: list[Entry], pattern: Pattern) -> list[Entry]:
    """Return those of `files` in which the pattern occurs."""
    paths = [entry.path for entry in sorted(files, key=lambda entry: entry.id)]
    return [entry for entry, text in lease.texts(paths) if pattern.occurs_in_file(entry, text)]
