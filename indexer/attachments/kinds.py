"""What kind of file an attachment is, by its name."""

from __future__ import annotations

from typing import Literal

Kind = Literal["pdf", "text", "canvas", "image", "audio", "video", "other"]

_SUFFIXES: dict[Kind, str] = {
    "pdf": "pdf",
    "text": "txt text",
    "canvas": "canvas excalidraw",
    "image": "png jpg jpeg jfif gif webp bmp tif tiff avif heic heif svg",
    "audio": "m4a mp3 wav ogg oga opus flac aac aif aiff amr caf wma 3gp weba",
    "video": "mp4 m4v mov mkv webm ogv avi",
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

WRITTEN: frozenset[Kind] = frozenset({"pdf", "text", "canvas"})
"""Kinds that hold text of their own."""
RECORDED: frozenset[Kind] = frozenset({"audio", "video"})
ENRICHABLE: frozenset[Kind] = RECORDED | {"pdf", "image"}


def is_base(path: str) -> bool:
    return path.lower().endswith(".base")


def kind_of(path: str) -> Kind:
    _, dot, suffix = path.rpartition(".")
    return _KINDS.get(suffix.lower(), "other") if dot else "other"
