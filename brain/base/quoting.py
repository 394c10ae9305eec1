"""Show any text on one line, or as words for a shell, so that it stays text."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys


def one_line(text: str) -> str:
    """The text with every control or invisible character written as an escape."""
    return text if text.isprintable() else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def command_line(words: list[str], *, windows: bool = sys.platform == "win32") -> str:
    """One line that this platform's shells split back into `words`."""
    return " ".join(map(_windows_word if windows else _posix_word, words))


def _posix_word(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    return (
        "$'" + "".join(chr(b) if 32 <= b < 127 and b not in b"'\\" else f"\\{b:03o}" for b in os.fsencode(word)) + "'"
    )


def _windows_word(word: str) -> str:
    # Double quotes are the only kind that both cmd and PowerShell read. PowerShell swallows a bare `--`.
    if re.fullmatch(r"[\w.:\\/=-]+", word) and word != "--":
        return word
    return '"' + re.sub(r"(\\+)\Z", r"\1\1", word) + '"'
