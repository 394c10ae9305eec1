"""Reads plain text."""

from __future__ import annotations

import re

from indexer.formats.opening import Unreadable
from indexer.formats.reading import Source, Text
from indexer.notes.decode import decode
from indexer.notes.names import printable

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ufffe\uffff]")
_SAMPLED_CHARS = 4096
_MOST_CONTROLS = 12
"""A text may use a few different control characters, as separators or for a terminal. Encrypted bytes use them all."""
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def read(source: Source) -> Text:
    return Text([tidy(decoded(source.file.read()))])


def decoded(data: bytes, declared: str = "") -> str:
    """Return the text of a file, as a note's is read. Raises Unreadable if it is none."""
    text = decode(data, declared)[0]
    controls = set(_CONTROLS.findall(text, 0, _SAMPLED_CHARS))
    if len(controls) > _MOST_CONTROLS or text.count("\0") > max(len(text) // 100, 1):
        raise Unreadable(
            "It holds binary data, not text. It may be damaged, encrypted or under a wrong suffix; save it as UTF-8."
        )
    return text


def tidy(text: str) -> str:
    """Return the text with plain line ends, and without the characters that some library refuses."""
    colourless = _COLOURS.sub("", printable(text))
    return _CONTROLS.sub(" ", colourless.replace("\r\n", "\n").replace("\r", "\n"))
