"""Find the files of conversations in an export: a zip, a folder or a JSON file. A zip is read, and never unpacked."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

from brain.base.errors import BrainError, Code

MOST_ENTRIES = 200_000
MOST_BYTES = 4 * 2**30
"""The files of conversations in one zip may unpack to this much. Pictures and recordings do not count."""
MOST_RATIO = 200
_ANY_RATIO_BYTES = 64 * 2**20
_CONVERSATIONS = re.compile(r"(?i)conversations[^/]*\.json")
_INNER_ZIP = re.compile(r"(?i)conversations[^/]*\.zip")
_FOLDER_DEPTH = 3
ZIP_FAULTS = (zipfile.BadZipFile, NotImplementedError, EOFError)


class ExportFile(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes]]


def refusal(path: Path, cause: str, code: Code = Code.INVALID_REQUEST) -> BrainError:
    return BrainError(code, f"Nothing was imported, as {path.name or path} {cause}")


def files_of(export: Path, stack: ExitStack) -> list[ExportFile]:
    """Return the files that may hold conversations. `stack` keeps the zips open."""
    if not export.exists():
        raise refusal(export, "does not exist. Give the export's zip, its folder or its JSON file.", Code.NOT_FOUND)
    files = list(_in_folder(export, stack) if export.is_dir() else _in_file(export, stack))
    if not files:
        raise refusal(export, "has no conversations.json. Give the part of the export that is named conversations.")
    return files


def _in_file(path: Path, stack: ExitStack) -> Iterator[ExportFile]:
    if path.suffix.lower() == ".zip" or zipfile.is_zipfile(path):
        try:
            yield from _in_zip(path, stack.enter_context(zipfile.ZipFile(path)), stack)
        except ZIP_FAULTS:
            raise refusal(path, "is a damaged or unfinished zip. Download it again.") from None
    else:
        yield ExportFile(path.name, path.stat().st_size, lambda: path.open("rb"))


def _in_folder(folder: Path, stack: ExitStack) -> Iterator[ExportFile]:
    found = [path for depth in range(_FOLDER_DEPTH) for path in sorted(folder.glob("*/" * depth + "*"))]
    files = [path for path in found if not path.name.startswith(".") and path.is_file()]
    named = [path for path in files if _CONVERSATIONS.fullmatch(path.name) or _INNER_ZIP.fullmatch(path.name)]
    # The files may have been renamed. Other zips beside named ones are attachments, or other parts of the export.
    for path in named or [path for path in files if path.parent == folder and path.suffix.lower() in (".zip", ".json")]:
        yield from _in_file(path, stack)


def _in_zip(path: Path, archive: zipfile.ZipFile, stack: ExitStack, *, is_inner: bool = False) -> Iterator[ExportFile]:
    entries = archive.infolist()
    if len(entries) > MOST_ENTRIES:
        raise refusal(path, f"has over {MOST_ENTRIES:,} files. Give its conversations.json alone.", Code.TOO_LARGE)
    if any(_leads_outside(entry.filename) for entry in entries):
        raise refusal(path, "has a path that leads outside it, as no real export does. Download the export again.")
    names = {entry: entry.filename.replace("\\", "/").rpartition("/")[2] for entry in entries}
    wanted = [entry for entry in entries if _CONVERSATIONS.fullmatch(names[entry])]
    # OpenAI's privacy portal packs the export into another zip.
    inner = [] if is_inner else [entry for entry in entries if _INNER_ZIP.fullmatch(names[entry])]
    if not (wanted or inner):
        wanted = [entry for entry in entries if names[entry].lower().endswith(".json") and names[entry][0] != "."]
    _check_entries(path, wanted, inner)
    for entry in sorted(wanted, key=lambda entry: entry.filename):
        yield ExportFile(names[entry], entry.file_size, partial(archive.open, entry))
    for entry in inner:
        packed = stack.enter_context(archive.open(entry))
        yield from _in_zip(path, stack.enter_context(zipfile.ZipFile(packed)), stack, is_inner=True)


def _check_entries(path: Path, wanted: list[zipfile.ZipInfo], inner: list[zipfile.ZipInfo]) -> None:
    """zipfile reads no more than an entry's stated size, so the limits can go by that."""
    entries = [*wanted, *inner]
    if any(entry.flag_bits & 1 for entry in entries):
        raise refusal(path, "has a password. Unpack it, and give the folder.")
    size = sum(entry.file_size for entry in entries)
    is_dense = size > max(_ANY_RATIO_BYTES, MOST_RATIO * sum(entry.compress_size for entry in entries))
    if is_dense or sum(entry.file_size for entry in wanted) > MOST_BYTES:
        limits = f"{MOST_BYTES // 2**30} GB of conversations, or {MOST_RATIO} times their packed size"
        raise refusal(path, f"would unpack to over {limits}. If you trust it, unpack it yourself.", Code.TOO_LARGE)


def _leads_outside(name: str) -> bool:
    path = PureWindowsPath(name)
    return bool(path.anchor) or ".." in path.parts
