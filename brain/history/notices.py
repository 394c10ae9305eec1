"""Notices to the owner about past changes. They are stored, as the owner may not look for days."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from brain.base.errors import BrainError
from brain.base.storage import read_own_json, write_json

SHOWN_DAYS = 14
_MOST = 50


class Notices:
    """The notices of one vault. A caller that changes them must hold the write lock."""

    def __init__(self, data: Path) -> None:
        self._file = data / "notices.json"
        self._notices: list[tuple[float, str]] = []
        with suppress(BrainError, KeyError, TypeError, ValueError):
            stored = read_own_json(self._file) or {}
            self._notices = [(float(at), str(text)) for at, text in stored["notices"]]

    def add(self, text: str) -> None:
        self._keep([*self._notices, (time.time(), text)][-_MOST:])

    def withdraw(self, advice: str) -> None:
        """Drop the notices that give that advice, as it has been followed."""
        others = [(at, text) for at, text in self._notices if advice not in text]
        if others != self._notices:
            self._keep(others)

    def _keep(self, notices: list[tuple[float, str]]) -> None:
        self._notices = notices
        with suppress(BrainError):  # On a full disk, it is shown for as long as the engine runs.
            write_json(self._file, {"notices": self._notices})

    def recent(self) -> list[str]:
        return [text for at, text in self._notices if time.time() - at < SHOWN_DAYS * 24 * 3600]
