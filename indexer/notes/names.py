"""Vault-relative paths, and how names are compared."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

NOTE_SUFFIX = ".md"
READ_ONLY_NOTE_SUFFIXES = (".markdown", ".mdx")
RULES_FOLDER = ".brain"
_NOTE_SUFFIXES = (NOTE_SUFFIX, *READ_ONLY_NOTE_SUFFIXES)
_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]) *(?=\.|$)")


def fold(text: str) -> str:
    """Return the form in which names are equal whatever their letter case, Unicode form or no-break spaces."""
    if text.isascii():
        return text.lower()
    # Turkish İ folds to an i with a second dot.
    bare = unicodedata.normalize("NFD", text).casefold().replace("i\u0307", "i")
    return unicodedata.normalize("NFC", bare).replace("\u00a0", " ")


def fold_loosely(text: str) -> str:
    """Fold a name for looking it up. I is also the capital of the Turkish ı."""
    return fold(text).replace("ı", "i")


def is_note(path: str) -> bool:
    """Whether a file is Markdown. Every other file is an attachment."""
    return path.lower().endswith(_NOTE_SUFFIXES)


def is_device(name: str) -> bool:
    """Whether Windows takes a file's or folder's name for a device, as it does `NUL` and `com1.md`."""
    return _DEVICE.match(name) is not None


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def file_name(path: str) -> str:
    """Return the last part of a path, folded."""
    return fold(path.rpartition("/")[2])


def without_suffix(path: str) -> str:
    """Return a note's path as links spell it. Attachments keep their suffix."""
    return path.rpartition(".")[0] if is_note(path) else path


def name_of(path: str) -> str:
    return without_suffix(path.rpartition("/")[2])


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it; "" is the root."""
    return not folder or path == folder or path.startswith(folder + "/")


def lineage(folder: str) -> list[str]:
    """Return the folder and each one above it, nearest first, ending with the root."""
    folders = [folder]
    while folder:
        folder = folder_of(folder)
        folders.append(folder)
    return folders


def with_ancestors(folders: Iterable[str]) -> set[str]:
    """Return the folders and every folder above one of them, the root included."""
    return {above for folder in set(folders) for above in lineage(folder)}


def printable(text: str) -> str:
    """Replace the lone surrogates that stand for undecodable bytes, which no library accepts."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
