"""The lines that differ between two versions of a file: enough to make either from the other, and to show a diff."""

from __future__ import annotations

import codecs
import difflib
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from indexer.notes.decode import decode

CONTEXT = 3
# difflib's time grows with the product of the two lengths. Past this, the stretch is shown as replaced whole.
_COMPARISONS = 25_000_000
_HEADER = struct.Struct("<III")


@dataclass(frozen=True, slots=True)
class Patch:
    """One stretch, from the first changed line to the last, so that an append to a long note costs little."""

    offset: int
    lines_before: int
    old: bytes
    new: bytes

    @classmethod
    def between(cls, before: bytes, after: bytes) -> Patch:
        if before == after:
            return cls(0, 0, b"", b"")
        if any(data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) for data in (before, after)):
            return cls(0, 0, before, after)  # a stretch of UTF-16 cannot be read without its mark
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
        same = shared_start(old, new)
        head, tail = max(same - CONTEXT, 0), max(shared_start(old[same:][::-1], new[same:][::-1]) - CONTEXT, 0)
        offset = sum(map(len, old[:head]))
        return cls(offset, head, b"".join(old[head : len(old) - tail]), b"".join(new[head : len(new) - tail]))

    def forward(self, before: bytes) -> bytes:
        return before[: self.offset] + self.new + before[self.offset + len(self.old) :]

    def backward(self, after: bytes) -> bytes:
        return after[: self.offset] + self.old + after[self.offset + len(self.new) :]

    def pack(self) -> bytes:
        return zlib.compress(_HEADER.pack(self.offset, self.lines_before, len(self.old)) + self.old + self.new)

    @classmethod
    def unpack(cls, packed: bytes) -> Patch:
        """Raises zlib.error if a byte was damaged."""
        data = zlib.decompress(packed)
        offset, lines_before, length = _HEADER.unpack_from(data)
        return cls(offset, lines_before, data[_HEADER.size : _HEADER.size + length], data[_HEADER.size + length :])

    def diff(self, source: str | None, target: str | None) -> str:
        """A unified diff, with the line numbers of the whole file."""
        names = [f"--- a/{source}" if source else "--- /dev/null", f"+++ b/{target}" if target else "+++ /dev/null"]
        return "\n".join([*names, *self._hunks(), ""])

    def _hunks(self) -> Iterator[str]:
        old, new = (decode(data)[0].encode().splitlines(keepends=True) for data in (self.old, self.new))
        groups: list[list[tuple[str, int, int, int, int]]] = [[("replace", 0, len(old), 0, len(new))]]
        if len(old) * len(new) <= _COMPARISONS:
            groups = [list(group) for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT)]
        for group in groups:
            yield f"@@ -{self._range(group[0][1], group[-1][2])} +{self._range(group[0][3], group[-1][4])} @@"
            for kind, old_start, old_end, new_start, new_end in group:
                yield from _marked(" " if kind == "equal" else "-", old[old_start:old_end])
                yield from _marked("+", [] if kind == "equal" else new[new_start:new_end])

    def _range(self, start: int, end: int) -> str:
        return f"{self.lines_before + start + (end > start)},{end - start}"


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _marked(mark: str, lines: list[bytes]) -> Iterator[str]:
    for line in lines:
        yield mark + line.rstrip(b"\r\n").decode()
        if not line.endswith((b"\n", b"\r")):
            yield "\\ No newline at end of file"
