"""A JSON file as ijson needs it: in UTF-8, and without half characters, at which its parser would stop for good."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable
from typing import IO

_BLOCK_CHARS = 2**16
_SURROGATE = re.compile(r"(?i)\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))")
"""It also matches an escaped backslash and a whole pair, so that neither is taken for a half."""


class JsonSource:
    def __init__(self, stream: IO[bytes], advance: Callable[[int], None]) -> None:
        """`advance` is told how many bytes have been read."""
        encoding = json.detect_encoding(stream.read(4))
        stream.seek(0)
        self._stream = stream
        self._text = io.TextIOWrapper(stream, encoding, errors="replace", newline="")
        self._advance = advance
        self._position = 0
        self._held = ""
        self.start = self._next_block()
        self._block = io.BytesIO(self.start)

    def read(self, size: int) -> bytes:
        if data := self._block.read(size):
            return data
        if size:
            self._block = io.BytesIO(self._next_block())
        return self._block.read(size)

    def _next_block(self) -> bytes:
        """A block ends after a quotation mark, and so never within an escape."""
        pieces = [self._held]
        self._held = ""
        while text := self._text.read(_BLOCK_CHARS):
            before, quote, after = text.rpartition('"')
            if quote:
                pieces.append(before + quote)
                self._held = after
                break
            pieces.append(text)
        self._advance(self._stream.tell() - self._position)
        self._position = self._stream.tell()
        return _SURROGATE.sub(lambda found: "\ufffd" if found[1] else found[0], "".join(pieces)).encode()
