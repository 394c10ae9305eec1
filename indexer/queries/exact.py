"""Search the notes' raw text line by line, as ripgrep does."""

from __future__ import annotations

import re
import time
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from itertools import compress, count

from indexer.base.patterns import BadPattern, compile_pattern, literal
from indexer.records import Entry
from indexer.view.lease import Lease

PATTERN_CHARS, PATTERN_REPEATS, SECONDS = 1000, 1000, 20
_BATCH_BYTES, _PIECE_BYTES, _SHOWN_CHARS = 2_000_000, 100_000, 240
# Whatever could match a line end, or tell a line from a whole text. A pattern without any needs no look at each line.
_MAY_CROSS_LINES = re.compile(r"\\[sWDxuUpPtrafvB]|\[\^|\[:|\(\?[a-zA-Z-]*[sx]|[\x00-\x1f]")
_ANCHORED = re.compile(r"\\[Az]|\(\?[a-zA-Z]*-[a-zA-Z]*[mR]")
_STRUCTURE = re.compile(r"\\[pPxuU]\{[^{}]*\}|\\.|\[(?:\\.|[^\\\]])*+\]|\{\s*(?:\d+\s*,\s*)?(\d+)[\s,]*\}|.", re.DOTALL)


class TooSlow(Exception):
    pass


class Pattern:
    """Raises BadPattern. Text may span lines, and a regular expression may not."""

    def __init__(self, query: str, *, regex: bool, case_sensitive: bool) -> None:
        self._extra_lines, self._is_text = 0, not regex
        if regex:
            _check(query)
            compile_pattern(source := query)  # Alone, so that a stray bracket cannot pair with one of ours.
        else:
            lines = re.split(r"\r\n|\n|\r", query)
            source, self._extra_lines = r"(?:\r\n|\n|\r)".join(map(_either_form, lines)), len(lines) - 1
        self._matches = compile_pattern(f"(?mR{'' if case_sensitive else 'i'}){source}")
        self._anchored = regex and bool(_ANCHORED.search(query))
        self._by_line = regex and bool(self._anchored or _MAY_CROSS_LINES.search(query) or self._matches(""))
        self._deadline = time.monotonic() + SECONDS

    def occurs_in(self, text: bytes) -> bool:
        if len(text) <= _PIECE_BYTES or self._extra_lines:
            return self._occurs_in(text)
        return any(map(self._occurs_in, _pieces(text)))

    def occurs_in_file(self, entry: Entry, text: bytes) -> bool:
        """Nobody knows where the lines of a PDF or a picture break, so there text may run across them."""
        reflows = self._is_text and entry.kind in ("pdf", "image")
        return self.occurs_in(text) or (reflows and self.occurs_in(b" ".join(text.split())))

    def _occurs_in(self, piece: bytes) -> bool:
        self._keep_time()
        if not (self._anchored or self._matches(piece)):
            return False
        return not self._by_line or any(map(self._matches, piece.splitlines()))

    def _keep_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise TooSlow

    def lines_in(self, text: bytes) -> list[tuple[int, bytes]]:
        """Each line on which a match starts, with its number."""
        lines, found = text.splitlines(), list[int]()
        for first in range(0, len(lines), 1000):
            self._keep_time()
            tried = lines[first : first + 1000]
            if extra := self._extra_lines:
                tried = [
                    b"\n".join(lines[n : n + extra + 1]) + b"\n" * (n + extra == len(lines))
                    for n in range(first, first + len(tried))
                ]
            found += compress(count(first), map(self._matches, tried))
        return [(number + 1, lines[number]) for number in found]

    def shown(self, line: bytes) -> str:
        """The line or, if it is long, the part of it where the first match ends."""
        text = line.decode().strip()
        if len(text) <= _SHOWN_CHARS:
            return text
        self._keep_time()
        end = bisect_left(range(len(text)), True, key=lambda length: self._matches(text[:length]))
        start = max(0, min(end - _SHOWN_CHARS * 2 // 3, len(text) - _SHOWN_CHARS))
        return "…" * (start > 0) + text[start : start + _SHOWN_CHARS] + "…" * (start + _SHOWN_CHARS < len(text))


def _either_form(text: str) -> str:
    """An accent may be saved as part of its letter, or after it."""
    spellings = dict.fromkeys([text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)])
    return f"(?:{'|'.join(map(literal, spellings))})"


def _check(pattern: str) -> None:
    """Matching is linear in the text, and also in the pattern with its repetitions written out."""
    if len(pattern) > PATTERN_CHARS:
        raise BadPattern(f"it is longer than {PATTERN_CHARS:,} characters")
    sizes, last = [0], 0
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


def _pieces(text: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + _PIECE_BYTES) + 1 or len(text)
        yield text[start:end]
        start = end


def matching(lease: Lease, files: list[Entry], pattern: Pattern) -> list[Entry]:
    """Those of `files` in which the pattern occurs. The view is held only while a batch of texts is copied."""
    found: list[Entry] = []
    for batch in _batches(sorted(files, key=lambda entry: entry.id)):
        view = lease.view
        present = {entry.id: entry for old in batch if (entry := view.get(old.path))}
        texts = view.texts(present)
        lease.release()
        found += [present[number] for number, text in texts.items() if pattern.occurs_in_file(present[number], text)]
    return found


def _batches(files: list[Entry]) -> Iterator[list[Entry]]:
    start, size = 0, 0
    for end, entry in enumerate(files, 1):
        size += entry.stamp.size
        if size >= _BATCH_BYTES or end == len(files):
            yield files[start:end]
            start, size = end, 0
