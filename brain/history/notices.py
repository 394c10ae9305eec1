"""What the owner is to be told of past changes. It outlasts the engine, as they may not look for days."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from brain.base.errors import BrainError
from brain.base.storage import read_own_json, write_json

SHOWN_DAYS, _MOST = 14, 50


class Notices:
    """Added to under the write turn."""

    def __init__(self, data: Path) -> None:
        self._file = data / "notices.json"
        self._told: list[tuple[float, str]] = []
        with suppress(BrainError, KeyError, TypeError, ValueError):
            self._told = [(float(at), str(text)) for at, text in (read_own_json(self._file) or {})["notices"]]

    def add(self, text: str) -> None:
        self._told = [*self._told[1 - _MOST :], (time.time(), text)]
        with suppress(BrainError):  # On a full disk, it is told for as long as the engine runs.
            write_json(self._file, {"notices": self._told})

    def recent(self) -> list[str]:
        return [text for at, text in self._told if time.time() - at < SHOWN_DAYS * 24 * 3600]
