"""Show any text on one line, or as words for a shell, so that it stays text."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys


def one_line(text: str) -> str:
    """Write every control or invisible character as an escape."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else json.dumps(character)[1:-1] for character in text)


def command_line(words: list[str], *, windows: bool = sys.platform == "win32") -> str:
    """Write one line that this platform's shells split back into `words`."""
    return " ".join(map(_windows_word if windows else _posix_word, words))


def _posix_word(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(map(_posix_byte, os.fsencode(word))) + "'"


def _posix_byte(byte: int) -> str:
    is_plain = 32 <= byte < 127 and byte not in b"'\\"
    return chr(byte) if is_plain else f"\\{byte:03o}"


def _windows_word(word: str) -> str:
    # Double quotes are the only kind that both cmd and PowerShell read. PowerShell swallows a bare `--`.
    if re.fullmatch(r"[\w.:\\/=-]+", word) and word != "--":
        return word
    return '"' + re.sub(r"(\\+)\Z", r"\1\1", word) + '"'
