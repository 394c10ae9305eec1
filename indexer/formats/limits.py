"""The stated limits on attachments."""

from __future__ import annotations

import os
from dataclasses import dataclass

from indexer.base.limits import NOTE_BYTES

MB = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Limits:
    text_bytes: int = NOTE_BYTES
    document_bytes: int = 512 * MB
    markup_bytes: int = 128 * MB
    """The limit of a page, a mail, a notebook or a CSV file, whose text takes several times its size to convert."""
    expanded_bytes: int = 256 * MB
    """An office file or an e-book is a zip, which may grow by this much when it is unpacked."""
    recording_bytes: int = 4096 * MB
    characters: int = 8_000_000
    pages: int = 5000
    scanned_pages: int = 500
    pixels: int = 120_000_000
    recording_seconds: int = 4 * 3600
    read_seconds: float = 120
    preview_seconds: float = 30
    step_seconds: float = 300
    """One page of OCR, or half a minute of speech, may take this long."""
    download_seconds: float = 3600
    memory: int = 1536 * MB
    model_memory: int = 8192 * MB
    idle_seconds: float = 30
    """How long a child process waits for another file."""


def model_threads() -> int:
    """Half the cores, so that searches stay quick while a model reads."""
    return min(max((os.cpu_count() or 1) // 2, 1), 8)
