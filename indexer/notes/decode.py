"""Bytes to text and back, without changing a byte."""

from __future__ import annotations

import hashlib
import logging
from dataclasses import dataclass, replace

# Latin-1 takes the five bytes that Windows-1252 leaves unassigned, and so any file: nothing is left to a guess.
_CODECS = ("utf-8", "windows-1252", "latin-1")
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # It warns of every empty file.


@dataclass(frozen=True, slots=True)
class Encoding:
    codec: str = "utf-8"
    bom: bytes = b""
    lossy: bool = False
    """Encoding the text again would not give the same bytes."""
    mixed: bool = False
    """Not Unicode, yet it holds characters in UTF-8, as when one stray byte has got into a note."""

    @property
    def is_unicode(self) -> bool:
        return self.codec.startswith("utf-")

    def encode(self, text: str) -> bytes:
        """Raises UnicodeEncodeError for a character that this encoding lacks."""
        return self.bom + text.encode(self.codec)


def decode(data: bytes) -> tuple[str, Encoding]:
    """Read UTF-8, UTF-16 with its BOM, and otherwise Windows-1252. Line ends are kept and the BOM is dropped."""
    from bs4 import UnicodeDammit  # Slow to import, and many commands read no text.

    read = UnicodeDammit(data, user_encodings=_CODECS)
    text, codec = read.unicode_markup or "", read.original_encoding or "utf-8"
    bom = "\ufeff".encode(codec, "ignore")
    encoding = Encoding(codec, bom if data.startswith(bom) else b"")
    mixed = not encoding.is_unicode and not data.decode("utf-8", "ignore").isascii()
    return text, replace(encoding, lossy=encoding.encode(text) != data, mixed=mixed)


def revision_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
