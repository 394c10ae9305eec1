"""What every notes app's class provides, beyond its dialect of Markdown."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from indexer.apps.settings import AppSettings
from indexer.base.files import Stamp
from indexer.notes.decode import decode
from indexer.notes.dialect import Dialect
from indexer.notes.frontmatter import Refused

_MOST_BYTES = 2**20


class AppFiles:
    """The files that apps keep in one vault. No method raises."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._last_sound: dict[str, dict[str, Any]] = {}

    def stamp(self, name: str) -> Stamp | None:
        with suppress(OSError):
            return Stamp.of((self._root / name).stat())
        return None

    def has(self, name: str) -> bool:
        return self.stamp(name) is not None

    def text(self, name: str) -> str:
        """Return "" for a file that is missing or cannot be read."""
        file = self._root / name
        with suppress(OSError):
            if file.is_file():
                with file.open("rb") as opened:
                    return decode(opened.read(_MOST_BYTES))[0]
        return ""

    def mapping(self, name: str, load: Callable[[str], Any] = json.loads) -> tuple[dict[str, Any], bool]:
        """Return a file's settings, and whether it is sound. One that is half written keeps what it last said."""
        try:
            self._last_sound[name] = dict(load(self.text(name)).items()) if self.has(name) else {}
        except (ValueError, AttributeError, RecursionError, Refused):
            return self._last_sound.get(name, {}), False
        return self._last_sound[name], True


class App(Dialect):
    """To add an app, subclass this in a module of its own, and list the class in `known.APPS`."""

    config: ClassVar[str]
    """The file or folder whose presence settles that a vault is this app's."""
    markers: ClassVar[tuple[str, ...]]
    """Only this app puts these in a folder, so any of them shows that the folder is a vault."""
    settings_files: ClassVar[tuple[str, ...]]
    """The settings are read again when one of these changes."""
    path_settings: ClassVar[tuple[str, ...]] = ()
    """The settings files that name folders or notes, and so follow a move."""
    backup_folder: ClassVar[str] = ""
    """The folder, at a vault's root, in which the app keeps old copies of notes."""

    @classmethod
    def has_first_pages(cls, files: AppFiles) -> bool:
        """Whether the vault holds what the app puts in a new one. The config may lie outside, or not be copied."""
        return False

    @classmethod
    def read_settings(cls, files: AppFiles, settings: AppSettings) -> AppSettings:
        """Return `settings` with what the owner has set in this app."""
        return settings

    @classmethod
    def with_moved_paths(cls, name: str, text: str, moved: Callable[[str], str]) -> str:
        """Return the new text of one of `path_settings`. `moved` gives each path's new form."""
        return text

    @classmethod
    def read_bookmarks(cls, root: Path, warn: Callable[[str], None]) -> set[str]:
        """Return the folded paths of bookmarked files and folders. They need not exist or be readable."""
        return set()
