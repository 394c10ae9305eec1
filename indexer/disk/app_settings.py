"""Keeps a vault's settings in step with the files of its app."""

from __future__ import annotations

from pathlib import Path

from indexer.apps.app import AppFiles
from indexer.apps.known import SETTINGS_FILES, read_settings
from indexer.apps.settings import AppSettings
from indexer.base.files import Stamp


class SettingsFiles:
    """Reads the settings again when one of their files has changed."""

    def __init__(self, root: Path) -> None:
        self._files = AppFiles(root)
        self._settings = AppSettings()
        self._stamps: list[Stamp | None] = []

    def read(self) -> AppSettings:
        """Return the same object for as long as the settings are the same. This never raises."""
        stamps = [self._files.stamp(name) for name in SETTINGS_FILES]
        if stamps != self._stamps:
            settings = read_settings(self._files)
            if settings != self._settings:
                self._settings = settings
            self._stamps = [stamp and stamp.to_keep() for stamp in stamps]
        return self._settings
