"""Bytes to text and back, without changing a byte."""

from __future__ import annotations

import codecs
import hashlib
import re
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from indexer.notes.stray_bytes import readable, with_strays

# Latin-1 takes the five bytes that Windows-1252 leaves unassigned, and so any file: nothing is left to a guess.
_CODECS = ("utf-8", "windows-1252", "latin-1")
_OFTEN_WRONG = re.compile(r"(?i)utf|unicode|(?:us-)?ascii|(?:iso.?8859.?|latin.?)1$")
"""Programs declare these for text that is in Windows-1252 or UTF-8."""


@dataclass(frozen=True, slots=True)
class Encoding:
    codec: str = "utf-8"
    bom: bytes = b""
    lossy: bool = False
    """Encoding the text again would not give the same bytes."""
    escaped: str = field(default="", repr=False)
    """If UTF-8 has stray bytes, this is the text as `surrogateescape` reads it, which tells where they are."""

    @property
    def is_unicode(self) -> bool:
        return self.codec.startswith("utf-")

    def encode(self, text: str) -> bytes:
        """Raises UnicodeEncodeError for a character that this encoding lacks."""
        if self.escaped:
            return self.bom + with_strays(self.escaped, text).encode(self.codec, "surrogateescape")
        return self.bom + text.encode(self.codec)


@cache
def _decoder() -> Any:
    """Import the decoder on first use, as that is slow and many commands read no text."""
    import logging

    from bs4 import UnicodeDammit

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # It warns of every empty file.
    return UnicodeDammit


def decode(data: bytes, declared: str = "") -> tuple[str, Encoding]:
    """Read UTF-8, even with stray bytes, UTF-16 with its BOM, and otherwise Windows-1252.

    Line ends are kept and the BOM is dropped. What a page or a mail has `declared` goes ahead of Windows-1252.
    """
    stated = [declared] if declared and not _OFTEN_WRONG.match(declared) else []
    # ISO-2022 is all ASCII, and so would pass for UTF-8.
    tried = [*stated, *_CODECS] if stated and data.isascii() else [_CODECS[0], *stated, *_CODECS[1:]]
    read = _decoder()(data, user_encodings=tried)
    text = read.unicode_markup or ""
    codec = read.original_encoding or "utf-8"
    bom = "\ufeff".encode(codec, "ignore")
    encoding = Encoding(codec, bom if data.startswith(bom) else b"")
    if codec in _CODECS[1:] and _holds_utf8(data):
        escaped = data.decode("utf-8-sig", "surrogateescape")
        bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        return readable(escaped), Encoding(bom=bom, escaped=escaped)
    return text, replace(encoding, lossy=encoding.encode(text) != data)


def _holds_utf8(data: bytes) -> bool:
    has_other_bom = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
    return not has_other_bom and not data.decode("utf-8", "ignore").isascii()


def revision_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
