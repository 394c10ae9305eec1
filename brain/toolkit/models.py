"""Which model a vault's engine runs, as its clients and config.toml wish."""

from __future__ import annotations

import threading
from collections.abc import Callable

from brain.base.settings import Settings
from indexer.index import Index


class ModelSwitch:
    def __init__(self, index: Index, settings: Callable[[], Settings], chosen: str) -> None:
        """`chosen` is like BRAIN_MODEL."""
        self._index, self._settings, self._chosen, self._switching = index, settings, chosen, threading.Lock()

    def choose(self, chosen: str, *, shared: bool) -> str:
        """Follow a new client's BRAIN_MODEL and config.toml. Returns a notice if other clients keep it from that."""
        with self._switching:
            wanted, running = self._settings().model_settings(chosen), self._index.backlog
            if wanted != running.settings:
                if shared and chosen != self._chosen:
                    return f"The model stays {running.model}, which other clients use. Run `brain stop` to change it."
                self._index.use_model(wanted)
            self._chosen = chosen
            return ""

    def reload(self) -> None:
        """Read config.toml again, and load the model afresh."""
        with self._switching:
            self._index.use_model(self._settings().model_settings(self._chosen))
