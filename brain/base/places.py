"""Where brain keeps its own files."""

from __future__ import annotations

import hashlib
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from brain.base.errors import BrainError, Code
from indexer.notes.names import fold

_FOLDER_BYTES = 460
"""SQLite opens no path of more than 512 bytes. This leaves room for a file's name."""
VAULT_FOLDER = re.compile(r"[a-z0-9-]{1,24}-[0-9a-f]{12}")
"""It matches the name of a vault's folder under data/ and index/."""


class NoHome(BrainError):
    def __init__(self, fix: str = "Set HOME to a folder that you may write to.") -> None:
        super().__init__(Code.IO_ERROR, f"This user has no home folder. {fix}")


@dataclass(frozen=True, slots=True)
class Places:
    config: Path
    data: Path
    index: Path

    @classmethod
    def under(cls, home: Path) -> Places:
        return cls(home / "config", home / "data", home / "index")

    @classmethod
    def find(cls) -> Places:
        """They lie under BRAIN_HOME if it is set, and else in the platform's own folders."""
        if home := os.environ.get("BRAIN_HOME", "").strip():
            return cls.under(real_path(home))
        import platformdirs

        folders = platformdirs.PlatformDirs("brain", appauthor=False)
        try:
            return cls(
                folders.user_config_path / "config", folders.user_data_path / "data", folders.user_cache_path / "index"
            )
        except RuntimeError:
            raise NoHome("Set BRAIN_HOME to a folder for brain's own files.") from None

    @property
    def access_file(self) -> Path:
        return self.config / "mcp-access.json"

    @property
    def kept_access_file(self) -> Path:
        """A copy of the access file as it was last read. It lies apart, so that it outlasts the config folder."""
        return self.data / "access-last-read.json"

    @property
    def log_file(self) -> Path:
        return self.config / "mcp-log.jsonl"

    @property
    def settings_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def auth_file(self) -> Path:
        return self.config / "auth.json"

    def data_of(self, vault: Path) -> Path:
        return self.data / _folder_name(vault)

    def index_of(self, vault: Path) -> Path:
        return self.index / _folder_name(vault)

    def check_length(self, vault: Path) -> None:
        """Raise BrainError if the vault's databases would have paths that are too long to open."""
        folders = (self.data_of(vault), self.index_of(vault))
        excess = max(len(os.fsencode(os.path.realpath(folder))) for folder in folders) - _FOLDER_BYTES
        if excess > 0:
            message = f"The path of brain's own folder is {excess} bytes too long. Set BRAIN_HOME to a shorter one."
            raise BrainError(Code.IO_ERROR, message)


def home_folder() -> Path:
    """Return the user's home folder. Raises NoHome."""
    try:
        return Path.home()
    except RuntimeError:
        raise NoHome from None


def real_path(path: str | os.PathLike[str]) -> Path:
    """Return the one spelling of a path that the user gave: absolute, with `~` and symlinks resolved."""
    real = os.path.realpath(os.path.expanduser(path))
    if sys.platform == "darwin":
        import fcntl

        # There, realpath keeps the letter case that was typed, and file events have that of the disk.
        with suppress(OSError):
            handle = os.open(real, os.O_RDONLY | os.O_NONBLOCK)
            try:
                spelled = os.fsdecode(fcntl.fcntl(handle, fcntl.F_GETPATH, bytes(1024)).partition(b"\0")[0])
            finally:
                os.close(handle)
            real = spelled if fold(spelled) == fold(real) else real
    return Path(real)


def _folder_name(vault: Path) -> str:
    label = re.sub(r"[^a-z0-9]+", "-", vault.name.lower())[:24].strip("-") or "vault"
    return f"{label}-{path_checksum(vault)}"


def path_checksum(vault: Path) -> str:
    return hashlib.sha256(os.fsencode(os.path.normcase(vault))).hexdigest()[:12]
