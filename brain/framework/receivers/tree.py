"""All that planning a change asks of the disk. A batch answers these questions from its earlier steps too."""

from __future__ import annotations

import os
import stat
from pathlib import Path

from brain.history import disk
from indexer.disk.folder import VaultFolder
from indexer.notes.decode import revision_of
from indexer.notes.names import file_name, fold, folder_of


class Tree:
    """The vault's files and folders, by their real paths. It knows nothing of rights."""

    def __init__(self, folder: VaultFolder) -> None:
        self.folder = folder
        self._by_folded_name: dict[str, dict[str, list[str]]] = {}

    def location(self, path: str) -> Path:
        return self.folder.location(path)

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.location(path))

    def is_file(self, path: str) -> bool:
        return os.path.isfile(self.location(path))

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(self.location(path))

    def is_symlink(self, path: str) -> bool:
        return os.path.islink(self.location(path))

    def size(self, path: str) -> int:
        return self.location(path).stat().st_size

    def mode(self, path: str) -> int:
        return stat.S_IMODE(self.location(path).stat().st_mode)

    def is_read_only(self, path: str) -> bool:
        return not self.mode(path) & 0o222 or not os.access(self.location(path), os.W_OK)

    def is_open_folder(self, path: str) -> bool:
        """Whether files can be listed, made and removed there."""
        return os.access(self.location(path), os.R_OK | os.W_OK | os.X_OK)

    def read(self, path: str, *, carried: bool = False) -> bytes | None:
        """Do as `disk.read` does."""
        return disk.read(self.location(path), carried=carried)

    def has_revision(self, path: str, data: bytes, revision: str) -> bool:
        """Whether a caller who read that revision of the file, whose bytes are `data`, is up to date."""
        return revision_of(data) == revision

    def children(self, folder: str) -> list[str]:
        """Return the paths of all that is in a folder, hidden files too."""
        location = self.folder.location(folder)
        names = os.listdir(location) if os.path.isdir(location) else []
        return sorted(f"{folder}/{name}".removeprefix("/") for name in names)

    def twins(self, path: str) -> list[str]:
        """Return the paths that this one would open on a disk that ignores letter case."""
        folder = folder_of(path)
        if folder not in self._by_folded_name:
            named = self._by_folded_name[folder] = {}
            for child in self.children(folder):
                named.setdefault(fold(child.rpartition("/")[2]), []).append(child)
        return self._by_folded_name[folder].get(file_name(path), [])
