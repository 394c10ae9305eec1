"""What .brainignore and .gitignore files put out of reach."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from pathspec import GitIgnoreSpec

from indexer.notes.names import fold, folder_of, lineage

IGNORE_FILE = ".brainignore"
GIT_IGNORE_FILE = ".gitignore"
_BACKEND: Final = "simple"  # pathspec would pick RE2, which refuses some patterns that git accepts
PACKAGES = "node_modules"
"""This folder is ignored unless a line takes it back, as its thousands of READMEs are nobody's notes."""
_GIT_IGNORES_CASE = sys.platform in ("darwin", "win32")


class Ignore:
    """The patterns of all ignore files that bear on a vault.

    The patterns of a .brainignore match in any letter case, as the vault may move between systems.
    """

    def __init__(self, root: Path, files: Mapping[str, str]) -> None:
        """`files` has each ignore file's text by its path, which is absolute for a file above the root."""
        self.files = files
        self.problems: dict[str, str] = {}
        self._above: list[tuple[str, GitIgnoreSpec]] = []
        """The patterns of each .brainignore above the root, with the way from there to the root."""
        self._own: dict[str, GitIgnoreSpec] = {}
        self._git: dict[str, GitIgnoreSpec] = {}
        """Patterns by the folder of their file."""
        self._reopened: set[str] = set()
        """The folders, folded, that lead to what a `!` line names."""
        for path, text in files.items():
            if path.endswith(GIT_IGNORE_FILE):
                lines = _as_git_compares(text).splitlines()
                self._git[folder_of(path)] = _spec(list(filter(_is_pattern, lines)))
            elif os.path.isabs(path):
                way = root.relative_to(Path(path).parent).as_posix()
                self._above.append((f"{way}/", _spec(_read(text)[0])))
            else:
                self._add_own(path, text)

    def _add_own(self, path: str, text: str) -> None:
        lines, problems = _read(text)
        self._own[folder_of(path)] = _spec(lines)
        if problems:
            self.problems[path] = " ".join(problems[:3])
        for line in lines:
            if line.startswith("!"):
                named = f"{fold(folder_of(path))}/{line[1:].strip('/')}".removeprefix("/")
                self._reopened.update(lineage(folder_of(named)))

    @property
    def obeys_git(self) -> bool:
        return bool(self._git)

    @property
    def hides_root(self) -> bool:
        """Whether a .brainignore above the vault names the vault's folder, or one around it."""
        return any(spec.match_file(fold(way)) for way, spec in self._above)

    def skips(self, path: str, *, folder: bool = False) -> bool:
        """Whether a file or folder is out of reach, given that the folder around it is not."""
        name = path.rpartition("/")[2]
        if name.startswith("."):
            return True
        verdict = self._verdict(path, folder)
        if folder and name.lower() == PACKAGES:
            is_named = any(PACKAGES in text.lower() for file, text in self.files.items() if file.endswith(IGNORE_FILE))
            return not (is_named and verdict is False)
        return self.git_skips(path, folder=folder) if verdict is None else verdict

    def hides(self, path: str, *, folder: bool = False) -> bool:
        """Whether the path, or any folder above it, is out of reach."""
        above = lineage(folder_of(path))[:-1]
        return self.skips(path, folder=folder) or any(self.skips(parent, folder=True) for parent in above)

    def names(self, path: str, *, folder: bool = False) -> bool:
        """Whether a pattern of a .brainignore hides the path."""
        return self._verdict(path, folder) is True

    def git_skips(self, path: str, *, folder: bool = False) -> bool:
        """Whether a .gitignore hides the path, and no .brainignore has a say on it."""
        if not self._git or self._verdict(path, folder) is not None or (folder and fold(path) in self._reopened):
            return False
        for spec, relative in _governing(self._git, path, folder):
            if (is_ignored := spec.check_file(_as_git_compares(relative)).include) is not None:
                return is_ignored
        return False

    def _verdict(self, path: str, folder: bool) -> bool | None:
        """Return True if any .brainignore hides the path, else False if a `!` line takes it back, else None."""
        if not self._own and not self._above:
            return None
        above = [(spec, way + path + ("/" if folder else "")) for way, spec in self._above]
        governing = [*above, *_governing(self._own, path, folder)]
        verdicts = {spec.check_file(fold(relative)).include for spec, relative in governing} - {None}
        return any(verdicts) if verdicts else None


def _governing(specs: Mapping[str, GitIgnoreSpec], path: str, folder: bool) -> list[tuple[GitIgnoreSpec, str]]:
    """Return the patterns of each folder above the path, nearest first, with the path as they see it."""
    spelled = f"{path}/" if folder else path
    homes = (home for home in lineage(folder_of(path)) if home in specs)
    return [(specs[home], spelled.removeprefix(f"{home}/")) for home in homes]


def _as_git_compares(text: str) -> str:
    return fold(text) if _GIT_IGNORES_CASE else text


def _read(text: str) -> tuple[list[str], list[str]]:
    """Return the patterns of a .brainignore, and what is wrong with its lines.

    A line counts as git reads it and, since a pattern that misses exposes notes, as it was plainly meant.
    """
    patterns: list[str] = []
    problems: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        meant = _as_meant(line)
        readings = [line] if meant.startswith(("!", "#")) else list(dict.fromkeys((line, meant)))
        valid = [fold(reading) for reading in readings if _is_pattern(reading)]
        if not valid:
            problems.append(f"Line {number} is not a gitignore pattern and was skipped; correct it.")
        elif re.match(r"[^#].*\s#\s", meant):
            problems.append(f"On line {number}, # is part of the name; put a comment on a line of its own.")
        patterns += valid
    return patterns, problems


def _as_meant(line: str) -> str:
    """Return the line without indentation, quotes or a leading `./`, and with forward slashes."""
    line = re.sub(r"\\(?=\w|\Z)", "/", line).strip()
    return re.sub(r"\A\./(?=.)", "/", re.sub(r'\A"(.+)"\Z', r"\1", line))


def _spec(lines: list[str]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(lines, backend=_BACKEND)


def _is_pattern(line: str) -> bool:
    try:
        _spec([line])
    except (ValueError, re.error):
        return False
    return True
