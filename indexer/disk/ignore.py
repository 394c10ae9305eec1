"""What .brainignore puts out of reach."""

from __future__ import annotations

import errno
import re
from contextlib import suppress
from pathlib import Path
from typing import Final

from pathspec import GitIgnoreSpec

from indexer.base.files import private_folder, why_away, write_atomically
from indexer.notes.decode import decode
from indexer.notes.names import fold, folder_of, lineage

IGNORE_FILE = ".brainignore"
_BACKEND: Final = "simple"  # pathspec would pick RE2, which refuses some patterns that git accepts
_PACKAGES = "node_modules"
"""Ignored unless a line takes it back, as its thousands of READMEs are nobody's notes."""


def read_patterns(root: Path, kept: Path) -> tuple[str, str]:
    """The text of .brainignore, or while it is away, its `kept` copy and the cause.

    Raises OSError if neither can be read: going on without it would expose what it hides.
    """
    try:
        data = (root / IGNORE_FILE).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        if cause := why_away(root / IGNORE_FILE):
            if not kept.exists():
                raise OSError(errno.EIO, cause, IGNORE_FILE) from None
            return decode(kept.read_bytes())[0], cause
        with suppress(OSError):
            if root.is_dir():
                kept.unlink()
        return "", ""
    with suppress(OSError):  # A full disk must not stop reading.
        if not kept.exists() or kept.read_bytes() != data:
            write_atomically(private_folder(kept.parent) / kept.name, data)
    return decode(data)[0], ""


class Ignore:
    """The rules of a vault's .brainignore. They match in any letter case, as the vault may move between systems."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.problems: list[str] = []
        lines = [each for number, line in enumerate(self.text.splitlines(), 1) for each in self._read(number, line)]
        self._spec = GitIgnoreSpec.from_lines(lines, backend=_BACKEND) if lines else None

    def _read(self, number: int, line: str) -> list[str]:
        """The line as git reads it and, since a pattern that misses exposes notes, as it was plainly meant."""
        meant = _as_meant(line)
        readings = [line] if meant.startswith(("!", "#")) else list(dict.fromkeys((line, meant)))
        if not (valid := [fold(reading) for reading in readings if _is_pattern(reading)]):
            self.problems.append(f"Line {number} is not a gitignore pattern and was skipped; correct it.")
        elif re.match(r"[^#].*\s#\s", meant):
            self.problems.append(f"On line {number}, # is part of the name; put a comment on a line of its own.")
        return valid

    def skips(self, path: str, *, folder: bool = False) -> bool:
        """Judge the last part of a path alone."""
        if (name := path.rpartition("/")[2]).startswith("."):
            return True
        if folder and name.lower() == _PACKAGES:
            named = self._spec and _PACKAGES in self.text.lower()
            return not (named and self._spec and self._spec.check_file(f"{fold(path)}/").include is False)
        return self._spec is not None and self._spec.match_file(fold(path) + "/" * folder)

    def hides(self, path: str, *, folder: bool = False) -> bool:
        """Whether the path, or any folder above it, is out of reach."""
        above = lineage(folder_of(path))[:-1]
        return self.skips(path, folder=folder) or any(self.skips(parent, folder=True) for parent in above)


def _as_meant(line: str) -> str:
    """Without indentation, quotes or a leading `./`, and with forward slashes."""
    line = re.sub(r"\\(?=\w|\Z)", "/", line).strip()
    return re.sub(r"\A\./(?=.)", "/", re.sub(r'\A"(.+)"\Z', r"\1", line))


def _is_pattern(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line], backend=_BACKEND)
    except (ValueError, re.error):
        return False
    return True
