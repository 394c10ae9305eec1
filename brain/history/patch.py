"""The lines that differ between two versions of a file: enough to make either from the other, and to show a diff."""

from __future__ import annotations

import codecs
import struct
import zlib
from dataclasses import dataclass

from brain.edits.diff import CONTEXT, hunks, shared_start
from indexer.notes.decode import decode

_HEADER = struct.Struct("<III")


@dataclass(frozen=True, slots=True)
class Patch:
    """The stretch from the first changed line to the last, in both versions. An append to a long note costs little."""

    offset: int
    lines_before: int
    old: bytes
    new: bytes

    @classmethod
    def between(cls, before: bytes, after: bytes) -> Patch:
        if before == after:
            return cls(0, 0, b"", b"")
        if any(data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) for data in (before, after)):
            return cls(0, 0, before, after)  # A stretch of UTF-16 cannot be read without its BOM.
        old = before.splitlines(keepends=True)
        new = after.splitlines(keepends=True)
        same_at_start = shared_start(old, new)
        same_at_end = shared_start(old[same_at_start:][::-1], new[same_at_start:][::-1])
        head = max(same_at_start - CONTEXT, 0)
        tail = max(same_at_end - CONTEXT, 0)
        return cls(
            offset=sum(map(len, old[:head])),
            lines_before=head,
            old=b"".join(old[head : len(old) - tail]),
            new=b"".join(new[head : len(new) - tail]),
        )

    def forward(self, before: bytes) -> bytes:
        return before[: self.offset] + self.new + before[self.offset + len(self.old) :]

    def backward(self, after: bytes) -> bytes:
        return after[: self.offset] + self.old + after[self.offset + len(self.new) :]

    def pack(self) -> bytes:
        return zlib.compress(_HEADER.pack(self.offset, self.lines_before, len(self.old)) + self.old + self.new)

    @classmethod
    def unpack(cls, packed: bytes) -> Patch:
        """Read what `pack` wrote. Raises zlib.error if a byte was damaged."""
        data = zlib.decompress(packed)
        offset, lines_before, length = _HEADER.unpack_from(data)
        stretches = data[_HEADER.size :]
        return cls(offset, lines_before, stretches[:length], stretches[length:])

    def diff(self, source: str | None, target: str | None) -> str:
        """Return a unified diff, with the line numbers of the whole file."""
        names = [
            f"--- a/{source}" if source else "--- /dev/null",
            f"+++ b/{target}" if target else "+++ /dev/null",
        ]
        lines = hunks(decode(self.old)[0], decode(self.new)[0], self.lines_before)
        return "\n".join([*names, *(line.rstrip("\r\n") for line in lines), ""])
