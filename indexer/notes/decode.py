"""Bytes to text and back, without changing a byte."""

from __future__ import annotations

import codecs
import hashlib
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from indexer.notes.stray_bytes import readable, with_strays

# Latin-1 takes the five bytes that Windows-1252 leaves unassigned, and so any file: nothing is left to a guess.
_CODECS = ("utf-8", "windows-1252", "latin-1")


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


def decode(data: bytes) -> tuple[str, Encoding]:
    """Read UTF-8, even with stray bytes, UTF-16 with its BOM, and otherwise Windows-1252.

    Line ends are kept and the BOM is dropped.
    """
    read = _decoder()(data, user_encodings=_CODECS)
    text = read.unicode_markup or ""
    codec = read.original_encoding or "utf-8"
    bom = "\ufeff".encode(codec, "ignore")
    encoding = Encoding(codec, bom if data.startswith(bom) else b"")
    if not encoding.is_unicode and _holds_utf8(data):
        escaped = data.decode("utf-8-sig", "surrogateescape")
        bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        return readable(escaped), Encoding(bom=bom, escaped=escaped)
    return text, replace(encoding, lossy=encoding.encode(text) != data)


def _holds_utf8(data: bytes) -> bool:
    has_other_bom = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
    return not has_other_bom and not data.decode("utf-8", "ignore").isascii()


def revision_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
