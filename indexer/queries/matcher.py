"""Match a pattern without keeping other threads from running.

The matcher holds the interpreter's lock until it returns, and at worst its work is the text's length times the
pattern's. A line cannot be cut, as a match may span all of it. So a text that could take long goes to a child process,
which is this module.
"""

from __future__ import annotations

import json
import sys
import time
import weakref
from collections.abc import Callable

from indexer.base.child import Child, ChildError, Message, serve
from indexer.base.patterns import compile_pattern

_QUICK_STEPS = 10_000_000
"""A match takes about 0.1 s at worst while the text's bytes times the pattern's characters stay below this."""


class TooSlow(Exception):
    """A search did not end within its time."""


class YieldingMatcher:
    """It matches one pattern against many texts, until its time is up. Raises BadPattern."""

    def __init__(self, pattern: str, size: int, seconds: float) -> None:
        """`size` is the pattern's length with its repetitions written out."""
        self._pattern = pattern
        self._matches_here = compile_pattern(pattern)
        self._deadline = time.monotonic() + seconds
        self._child: Child | None = None
        self.quick_bytes = _QUICK_STEPS // max(size, 10)
        """A text of up to so many bytes is matched in this process."""

    def matches(self, text: bytes) -> bool:
        """Return whether the pattern occurs in a text in UTF-8. Raises TooSlow."""
        if time.monotonic() > self._deadline:
            raise TooSlow
        return self._matches_here(text) if len(text) <= self.quick_bytes else self._matches_in_child(text)

    def _matches_in_child(self, text: bytes) -> bool:
        if self._child is None:
            self._child = Child(__name__, {})
            weakref.finalize(self, self._child.close)
            self._child.send({"pattern": self._pattern})
        self._child.send({"text": text.decode()})
        try:
            return bool(self._child.receive(seconds=self._deadline - time.monotonic())["matches"])
        except ChildError as error:
            self._child.kill()
            raise TooSlow from error


def _answer(job: Message, send: Callable[[Message], None]) -> None:
    messages = map(json.loads, sys.stdin.buffer)
    matches = compile_pattern(next(messages)["pattern"])
    for message in messages:
        send({"matches": matches(message["text"])})


if __name__ == "__main__":
    serve(_answer)
