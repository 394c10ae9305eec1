"""The names of tokens that have been revoked, so that the log can say whose attempts it refuses."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from brain.base.errors import BrainError
from brain.base.storage import read_own_json, write_json

_MOST_HASHES = 500


class EndedTokens:
    """The file opens nothing, so one that is damaged or cannot be written only costs the names."""

    def __init__(self, config: Path) -> None:
        self._file = config / "ended-tokens.json"

    def add(self, names: Mapping[str, str]) -> None:
        """Remember a token's name for the hash of each of its secrets. The caller holds the lock of the tokens."""
        if names:
            latest = list({**self._read(), **names}.items())[-_MOST_HASHES:]
            with suppress(BrainError):
                write_json(self._file, {"names": dict(latest)})

    def name_of(self, hashed: str) -> str | None:
        name = self._read().get(hashed)
        return name if isinstance(name, str) else None

    def _read(self) -> dict[str, object]:
        with suppress(BrainError):
            names = (read_own_json(self._file) or {}).get("names")
            if isinstance(names, dict):
                return names
        return {}
