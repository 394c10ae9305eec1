"""A vault's folder: whether it is there, what it ignores, and where its files lie."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Collection
from pathlib import Path

from indexer.apps.settings import AppSettings
from indexer.base.errors import VaultAway
from indexer.base.files import Stamp
from indexer.disk.app_settings import SettingsFiles
from indexer.disk.ignore import Ignore
from indexer.disk.ignore_files import IgnoreFiles
from indexer.disk.ignored import Ignored
from indexer.disk.scan import Listing, scan
from indexer.notes.dialect import Dialect


class VaultFolder:
    def __init__(self, root: Path, identity: object, is_indexed: Callable[[], bool], data: Path) -> None:
        """`identity` is that of the folder that was last indexed, and `is_indexed` says whether any file was."""
        self.root = root
        self._identity = identity
        self._is_indexed = is_indexed
        self.spellings: dict[str, str] = {}
        """The names on disk of paths that are not valid Unicode."""
        self.ignore_files = IgnoreFiles(root, data)
        self.ignore = self.ignore_files.read()
        self.ignored = Ignored(root)
        """What scans have passed over."""
        self._ignored_lock = threading.Lock()
        self.applied: Ignore | None = None
        """The rules by which the whole index was last sifted."""
        self._settings_files = SettingsFiles(root)
        self.settings = self._settings_files.read()
        """The app's settings, as the last sync found them."""
        self.dialect: Dialect | None = None
        """The dialect in which the whole index was last read."""

    def location(self, path: str) -> Path:
        return self.root / self.spellings.get(path, path)

    def stamp(self, path: str) -> Stamp | None:
        """Return None if no file is there."""
        location = self.location(path)
        return Stamp.of(location.stat()) if location.is_file() else None

    def read_ignore(self) -> Ignore:
        """Return the rules as they are now: the same object for as long as their text is the same."""
        self.ignore = self.ignore_files.read()
        return self.ignore

    def scan(self, ignore: Ignore, places: Collection[str]) -> Listing:
        """List what is at or below each place. If that finds a new ignore file, `read_ignore` gives other rules."""
        listing = scan(self.root, ignore, places)
        self.check()  # A drive that left during the scan must not look like a mass deletion.
        self.ignore_files.learn(listing.control_files)
        with self._ignored_lock:
            self.ignored = self.ignored.after_scan(listing.ignored, listing.inodes, ignore, whole="" in places)
        return listing

    def list_ignored(self, places: Collection[str]) -> None:
        """Take the names and sizes of the files at these hidden places again."""
        with self._ignored_lock:
            self.ignored = self.ignored.listed_again(self.ignore, places)

    def read_settings(self) -> AppSettings:
        self.settings = self._settings_files.read()
        return self.settings

    @property
    def is_link(self) -> bool:
        """Whether the folder, or one above it, has been moved, and a symlink that leads to it left in its place."""
        return os.path.realpath(self.root) != os.fspath(self.root) and self.root.is_dir()

    def check(self) -> bool:
        """Whether the folder is another than the one last indexed. Raises VaultAway if it holds nothing."""
        if self.is_link:
            raise VaultAway(None, f"the vault's folder has moved to {os.path.realpath(self.root)}; open it there")
        try:
            status = os.stat(self.root)
            if [status.st_dev, status.st_ino] == self._identity and status.st_nlink:
                return False
            if not self._is_indexed() or any(name[0] != "." for name in os.listdir(self.root)):
                return True
        except OSError as error:
            raise VaultAway(error.errno, "the vault's folder cannot be opened") from error
        raise VaultAway(None, "the vault's folder is empty, and is not the one that was indexed")

    def adopt(self) -> object:
        """Take the folder that is there now for the one that is indexed, and return its identity."""
        status = os.stat(self.root)
        self.check()  # An empty mount point must never pass for the vault.
        self._identity = [status.st_dev, status.st_ino]
        return self._identity
